import fc from 'fast-check';
import { expect, test } from 'vitest';
import { columnsOf, literal } from '#shared/plan/expr';
import { BIGINT, DATE, DATETIME_MICROS, INT, STRING } from '#shared/types';
import { MAX_DAY, MICROS_PER_DAY, MIN_DAY } from '#shared/values/calendar';
import { castTo, conjunctsOf, makeCall, substitute } from './expressions.ts';
import { withTimeBounds } from './time-bounds.ts';

const SECONDS = { kind: 'datetime', scale: 0 };
const text = (value) => literal(value, STRING);
const FUNCTIONS = [
  (x) => makeCall('date', x),
  (x) => castTo(x, x.type.kind === 'date' ? SECONDS : DATE),
  (x) => castTo(castTo(x, DATETIME_MICROS), SECONDS),
  (x) => makeCall('year', x),
  (x) => makeCall('to_monday', x),
  (x) => makeCall('last_day', x),
  (x) => makeCall('to_days', x),
  (x) => makeCall('datediff', literal(20_000, DATE), x),
  (x) => makeCall('days_add', x, literal(40n, INT)),
  (x) => makeCall('date', makeCall('hours_sub', x, literal(8n, BIGINT))),
  ...['hour', 'day', 'week', 'month', 'year'].map((unit) => (x) => makeCall('date_trunc', x, text(unit))),
  ...['%Y', '%Y%m%d', '%Y-%m', '%Y-%m-%d %H'].map((pattern) => (x) => makeCall('date_format', x, text(pattern))),
];

const columnOf = (type) => ({ kind: 'column', id: 1, name: 'x', type });
const at = (expr, value) => substitute(expr, new Map([[1, literal(value, columnsOf([expr])[0]?.type ?? DATE)]]));

test('the bounds let the same values through as the comparison does', () => {
  // The ends of the calendar, the start of 1970, and the turn of a year.
  const days = fc.constantFrom(MIN_DAY + 3, MAX_DAY - 3, 0, 20_089);
  const moments = fc.tuple(
    fc.integer({ min: -3, max: 3 }),
    fc.constantFrom(0n, 1n, 499_999n, 500_000n, 28_800_000_000n, MICROS_PER_DAY - 1n),
  );
  const cases = fc.record({
    type: fc.constantFrom(DATE, SECONDS, DATETIME_MICROS),
    apply: fc.constantFrom(...FUNCTIONS),
    operator: fc.constantFrom('=', '<', '<=', '>', '>=', '$in'),
    day: days,
    near: fc.array(moments, { minLength: 12, maxLength: 12 }),
  });
  fc.assert(
    fc.property(cases, ({ type, apply, operator, day, near }) => {
      const values = near.map(([shift, micros]) => {
        const time = type === SECONDS ? micros - (micros % 1_000_000n) : micros;
        return type === DATE ? day + shift : BigInt(day + shift) * MICROS_PER_DAY + time;
      });
      const subject = apply(columnOf(type));
      const bounds = values.slice(0, operator === '$in' ? 2 : 1).map((value) => at(subject, value));
      const written = makeCall(operator, subject, ...bounds);
      const bounded = withTimeBounds(written);
      for (const value of [...values, null])
        expect(at(bounded, value).value === true).toBe(at(written, value).value === true);
    }),
    { seed: 1, numRuns: 1500 },
  );
});

test('each of these functions leaves only comparisons of the column', () => {
  const column = columnOf(SECONDS);
  for (const apply of FUNCTIONS) {
    const subject = apply(column);
    const bounded = withTimeBounds(makeCall('=', subject, at(subject, 20_089n * MICROS_PER_DAY)));
    for (const { args } of conjunctsOf(bounded)) expect(args[0]).toBe(column);
  }
});

test.each([
  makeCall('month', columnOf(DATE)),
  makeCall('months_add', columnOf(SECONDS), literal(1n, INT)),
  makeCall('date_format', columnOf(DATE), text('%d.%m.%Y')),
])('$name is left as it is, since it can fall as well as rise', (subject) => {
  const predicate = makeCall('>', subject, at(subject, subject.args[0].type === DATE ? 0 : 0n));
  expect(withTimeBounds(predicate)).toBe(predicate);
});
