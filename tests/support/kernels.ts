// Random values, and the means to hold a kernel to its function's definition.
import fc from 'fast-check';
import { expect } from 'vitest';
import { Batch } from '#be/engine/batch';
import { Evaluator } from '#be/engine/evaluator';
import { Arena, Memory, Scope } from '#be/engine/memory';
import { MemoryBudget } from '#be/engine/memory-budget';
import { readValues, writeValues } from '#be/engine/values';
import { applyFunction, findFunction } from '#shared/functions/registry';
import { literal } from '#shared/plan/expr';
import {
  BIGINT,
  BOOLEAN,
  DATE,
  DATETIME,
  DATETIME_MICROS,
  DOUBLE,
  decimalType,
  exactMax,
  exactMin,
  FLOAT,
  INT,
  isExact,
  isText,
  LARGEINT,
  STRING,
  TIME_MICROS,
  TINYINT,
} from '#shared/types';
import { MAX_DAY, MAX_TIME, MIN_DAY, microsOfDays } from '#shared/values/calendar';
import { convertValue } from '#shared/values/convert';

export const TYPES = [
  BOOLEAN,
  TINYINT,
  INT,
  BIGINT,
  LARGEINT,
  decimalType(9, 2),
  decimalType(18, 6),
  decimalType(38, 10),
  FLOAT,
  DOUBLE,
  DATE,
  DATETIME,
  DATETIME_MICROS,
  TIME_MICROS,
  STRING,
];
export const memory = new Memory();
export const text = fc
  .array(fc.constantFrom('a', 'b', '%', '_', '\\', '\0', '北', '🙂', '\uffff', 'twelve bytes'), { maxLength: 6 })
  .map((parts) => parts.join(''));

export function presentValues(type) {
  if (isExact(type)) {
    const within = (bits) =>
      fc.bigInt(-(2n ** bits), 2n ** bits).filter((value) => value >= exactMin(type) && value <= exactMax(type));
    return fc.oneof(
      within(6n),
      fc.bigInt(exactMin(type), exactMax(type)),
      fc.bigInt(exactMin(type), exactMax(type)).map((value) => value % 2n ** 62n),
    );
  }
  if (type.kind === 'date') return fc.integer({ min: MIN_DAY, max: MAX_DAY });
  if (type.kind === 'datetime')
    return fc
      .bigInt(microsOfDays(MIN_DAY), microsOfDays(MAX_DAY))
      .map((micros) => convertValue(micros, DATETIME_MICROS, type));
  if (type.kind === 'time') return fc.bigInt(-MAX_TIME, MAX_TIME);
  if (type.kind === 'boolean') return fc.boolean();
  return isText(type)
    ? text
    : (type.kind === 'float' ? fc.float : fc.double)({ noNaN: true, noDefaultInfinity: true }).map(
        (value) => value + 0,
      );
}

export const values = (type) => fc.option(presentValues(type), { freq: 6 });
export const rowsOf = (types, maxLength = 3) =>
  fc.array(fc.tuple(...types.map(values)), { minLength: 1, maxLength, size: 'max' });

export function inScope(use) {
  const budget = new MemoryBudget(2 ** 30);
  const scope = new Scope(memory, budget);
  try {
    return use(scope, new Arena(scope), budget);
  } finally {
    scope.dispose();
    expect(budget.usedBytes).toBe(0);
  }
}

export const outcome = (compute) => {
  try {
    return compute();
  } catch (error) {
    return `error: ${error.kind}`;
  }
};

/** An argument with an entry in `constants` is that literal instead of a column. */
export function expectSameAsDefinition(name, signature, rows, constants = []) {
  const columns = signature.args.map((type, id) => ({ kind: 'column', id, name: 'c', type }));
  const args = columns.map((column, index) => (index in constants ? literal(constants[index], column.type) : column));
  const actual = inScope((scope, arena) => {
    const batch = Batch.of(rows.length, columns, (index) =>
      writeValues(
        arena,
        signature.args[index],
        rows.map((row) => row[index]),
      ),
    );
    return outcome(() =>
      readValues(
        memory,
        new Evaluator(scope).evaluate(
          arena,
          { kind: 'call', name, args, type: signature.result, settings: signature.settings },
          batch,
        ),
        rows.length,
      ),
    );
  });
  expect(actual).toEqual(
    outcome(() => rows.map((row) => applyFunction(findFunction(name), Object.assign([...row], constants), signature))),
  );
}
