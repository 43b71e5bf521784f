/** Percentiles. All keep every value, so the two that Doris estimates from a sketch or a sample do not vary here. */
import { sumOf } from '../collections.ts';
import { takes } from '../functions/definition.ts';
import { spend } from '../functions/work.ts';
import { arrayType, DOUBLE, type Value } from '../types.ts';
import { unpack } from '../values/packed.ts';
import { packResult } from './collections.ts';
import {
  type AggregateCall,
  type AggregateFunction,
  checkConstant,
  defineAggregate,
  keeping,
  numbersOnly,
} from './definition.ts';

const DOUBLES = arrayType(DOUBLE);
const numbers = keeping(([value]: [number]) => value);

function sorted(values: readonly number[]): Float64Array {
  spend(values.length);
  return new Float64Array(values).sort();
}

/** Interpolates between the two values around the rank. */
function percentileOf(values: Float64Array, level: number): number | null {
  if (values.length === 0) return null;
  const rank = (values.length - 1) * level;
  const below = Math.floor(rank);
  return rank === below ? values[below]! : values[below]! + (rank - below) * (values[below + 1]! - values[below]!);
}

type Weighted = readonly [value: number, weight: number];

/**
 * What a t-digest answers while it is too small to merge any values: each value stands at the middle of its weight.
 * Doris's digest computes in FLOAT, which shows in the digits of its results.
 */
function digestPercentile(values: ArrayLike<number>, level: number, weights?: readonly number[]): number | null {
  const { fround } = Math;
  const rank = fround(fround(level) * (weights ? sumOf(weights, (weight) => weight) : values.length));
  let before = 0;
  let previous: { readonly value: number; readonly middle: number } | undefined;
  for (let index = 0; index < values.length; index++) {
    const [exact, weight] = [values[index]!, weights?.[index] ?? 1];
    const [value, middle] = [fround(exact), before + weight / 2];
    if (rank <= middle) {
      if (!previous) return value;
      const [past, short] = [fround(rank - previous.middle), fround(middle - rank)];
      const between = fround(fround(fround(previous.value * short) + fround(value * past)) / fround(past + short));
      return Math.max(previous.value, Math.min(between, value));
    }
    previous = { value, middle };
    before += weight;
  }
  return previous?.value ?? null;
}

const isLevel = (level: Value | undefined): boolean => typeof level === 'number' && level >= 0 && level <= 1;

const checkLevelAt =
  (position: number) =>
  (call: AggregateCall): void =>
    checkConstant(call, call.constants[position] === null || isLevel(call.constants[position]), 'a level from 0 to 1');

const levelsOf = ({ constants: [, levels] }: AggregateCall): Value[] =>
  typeof levels === 'string' ? unpack(levels, DOUBLES) : [];

export const PERCENTILES: readonly AggregateFunction[] = [
  defineAggregate<number[]>({
    names: ['median'],
    resolve: numbersOnly(takes([DOUBLE], DOUBLE)),
    ...numbers,
    finish: (values) => percentileOf(sorted(values), 0.5),
  }),
  defineAggregate<number[]>({
    names: ['percentile', 'percentile_cont', 'percentile_reservoir'],
    resolve: takes([DOUBLE, DOUBLE], DOUBLE),
    constantArgs: [1],
    check: checkLevelAt(1),
    ...numbers,
    finish: (values, { constants }) => percentileOf(sorted(values), constants[1] as number),
  }),
  defineAggregate<number[]>({
    names: ['percentile_array'],
    resolve: takes([DOUBLE, DOUBLES], DOUBLES),
    constantArgs: [1],
    check: (call) => checkConstant(call, levelsOf(call).every(isLevel), 'levels from 0 to 1'),
    ...numbers,
    finish(values, call) {
      const inOrder = sorted(values);
      const levels = values.length === 0 ? [] : levelsOf(call);
      return packResult(
        levels.map((level) => percentileOf(inOrder, level as number)),
        call,
      );
    },
  }),
  defineAggregate<number[]>({
    names: ['percentile_approx'],
    resolve: takes([DOUBLE, DOUBLE, DOUBLE], DOUBLE, 1),
    constantArgs: [1, 2],
    check: checkLevelAt(1),
    ...numbers,
    finish: (values, { constants }) => digestPercentile(sorted(values), constants[1] as number),
  }),
  defineAggregate<Weighted[]>({
    names: ['percentile_approx_weighted'],
    resolve: takes([DOUBLE, DOUBLE, DOUBLE, DOUBLE], DOUBLE, 1),
    constantArgs: [2, 3],
    check: checkLevelAt(2),
    ...keeping(([value, weight]: Weighted): Weighted => [value, weight]),
    finish(points, { constants }) {
      spend(points.length);
      const inOrder = points.filter(([, weight]) => weight > 0).sort(([a], [b]) => a - b);
      return digestPercentile(
        inOrder.map(([value]) => value),
        constants[2] as number,
        inOrder.map(([, weight]) => weight),
      );
    },
  }),
];
