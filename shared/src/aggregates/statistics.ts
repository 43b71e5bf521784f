/**
 * Correlation, regression and the shape of a distribution.
 *
 * The states hold sums of distances from the mean, merged by the formulas of Chan and of Pébay. One row is a state of
 * its own. Sums of powers would lose the digits of values far from zero.
 */
import { overflow } from '../functions/arithmetic.ts';
import { takes } from '../functions/definition.ts';
import { DOUBLE } from '../types.ts';
import { type AggregateFunction, defineAggregate, numbersOnly } from './definition.ts';

const TWO_DOUBLES = takes([DOUBLE, DOUBLE], DOUBLE);

function finite(result: number | null): number | null {
  if (result !== null && !Number.isFinite(result)) throw overflow(DOUBLE, 'an aggregate');
  return result;
}

/** As in SQL's `regr_` functions, the first argument is y. */
interface Pairs {
  count: number;
  meanX: number;
  meanY: number;
  xx: number;
  yy: number;
  xy: number;
}

function mergePairs(state: Pairs, other: Pairs): void {
  if (other.count === 0) return;
  const share = other.count / (state.count + other.count);
  const [dx, dy, weight] = [other.meanX - state.meanX, other.meanY - state.meanY, state.count * share];
  state.count += other.count;
  state.meanX += dx * share;
  state.meanY += dy * share;
  state.xx += other.xx + weight * dx * dx;
  state.yy += other.yy + weight * dy * dy;
  state.xy += other.xy + weight * dx * dy;
}

const ofPairs = (names: readonly string[], result: (pairs: Pairs) => number | null): AggregateFunction =>
  defineAggregate<Pairs>({
    names,
    resolve: names[0]!.startsWith('regr_') ? numbersOnly(TWO_DOUBLES) : TWO_DOUBLES,
    create: () => ({ count: 0, meanX: 0, meanY: 0, xx: 0, yy: 0, xy: 0 }),
    add: (state, [meanY, meanX]: [number, number]) =>
      mergePairs(state, { count: 1, meanX, meanY, xx: 0, yy: 0, xy: 0 }),
    merge: mergePairs,
    finish: (state) => (state.count === 0 ? null : finite(result(state))),
  });

interface Moments {
  count: number;
  mean: number;
  m2: number;
  m3: number;
  m4: number;
}

function mergeMoments(a: Moments, b: Moments): void {
  if (b.count === 0) return;
  const count = a.count + b.count;
  const [p, q, d] = [a.count / count, b.count / count, b.mean - a.mean];
  const spread = count * p * q * d * d;
  a.m4 +=
    b.m4 +
    spread * d * d * (p * p - p * q + q * q) +
    6 * d * d * (p * p * b.m2 + q * q * a.m2) +
    4 * d * (p * b.m3 - q * a.m3);
  a.m3 += b.m3 + spread * d * (p - q) + 3 * d * (p * b.m2 - q * a.m2);
  a.m2 += b.m2 + spread;
  a.mean += d * q;
  a.count = count;
}

const ofMoments = (names: readonly string[], result: (moments: Moments) => number | null): AggregateFunction =>
  defineAggregate<Moments>({
    names,
    resolve: takes([DOUBLE], DOUBLE),
    create: () => ({ count: 0, mean: 0, m2: 0, m3: 0, m4: 0 }),
    add: (state, [mean]: [number]) => mergeMoments(state, { count: 1, mean, m2: 0, m3: 0, m4: 0 }),
    merge: mergeMoments,
    finish: (state) => (state.count === 0 ? null : finite(result(state))),
  });

export const STATISTICS: readonly AggregateFunction[] = [
  defineAggregate<{ sum: number; weight: number }>({
    names: ['avg_weighted'],
    resolve: TWO_DOUBLES,
    create: () => ({ sum: 0, weight: 0 }),
    add(state, [value, weight]: [number, number]) {
      state.sum += value * weight;
      state.weight += weight;
    },
    merge(state, other) {
      state.sum += other.sum;
      state.weight += other.weight;
    },
    finish: ({ sum, weight }) => (weight === 0 ? null : finite(sum / weight)),
  }),
  // Where the standard has NULL for want of a spread, Doris has 0 in the first three.
  ofPairs(['corr', 'corr_welford'], ({ xx, yy, xy }) => (xx === 0 || yy === 0 ? 0 : xy / Math.sqrt(xx * yy))),
  ofPairs(['covar_samp'], ({ count, xy }) => (count === 1 ? 0 : xy / (count - 1))),
  ofMoments(['sem'], ({ count, m2 }) => (count === 1 ? 0 : Math.sqrt(m2 / (count * (count - 1))))),
  ofPairs(['covar', 'covar_pop'], ({ count, xy }) => xy / count),
  ofPairs(['regr_slope'], ({ xx, xy }) => (xx === 0 ? null : xy / xx)),
  ofPairs(['regr_intercept'], ({ meanX, meanY, xx, xy }) => (xx === 0 ? null : meanY - (meanX * xy) / xx)),
  ofPairs(['regr_sxx'], ({ xx }) => xx),
  ofPairs(['regr_syy'], ({ yy }) => yy),
  ofPairs(['regr_sxy'], ({ xy }) => xy),
  ofMoments(['skew', 'skew_pop', 'skewness'], ({ count, m2, m3 }) =>
    m2 === 0 ? null : m3 / count / (m2 / count) ** 1.5,
  ),
  ofMoments(['kurt', 'kurt_pop', 'kurtosis'], ({ count, m2, m4 }) => (m2 === 0 ? null : (count * m4) / (m2 * m2) - 3)),
];
