/** `array_map`: the elements of many rows' arrays are laid out as columns, and the body is evaluated on those. */
import { commonLength, opened, packed } from '#shared/functions/nested';
import { namingTooLong } from '#shared/functions/registry';
import { type Call, type Expr, type Lambda, slotIndex } from '#shared/plan/expr';
import type { Value } from '#shared/types';
import { Batch } from './batch.ts';
import type { Arena } from './memory.ts';
import { MAX_PENDING_LENGTH, writeInParts } from './reference.ts';
import { readValues, selectionOf, writeValues } from './values.ts';
import { BATCH_ROWS, gather, sliceVector, type Vector, vectorOf } from './vector.ts';

export function evaluateLambda(
  arena: Arena,
  { type }: Call,
  { arrayCount, body }: Lambda,
  args: readonly Vector[],
  count: number,
  evaluate: (body: Expr, elements: Batch) => Vector,
): Vector {
  const { memory } = arena;
  const arrays = args.slice(0, arrayCount).map((arg) => vectorOf(arg.type, arg.values, arg.nulls));

  /** `owners` has the row of each element. */
  const mapped = (elements: readonly Value[][], owners: readonly number[]): Value[] => {
    const parts: Value[][] = [];
    for (let start = 0; start < owners.length; start += BATCH_ROWS) {
      const rows = selectionOf(arena, owners.slice(start, start + BATCH_ROWS));
      const batch = new Batch(rows.count, (slot) => {
        const own = elements[slotIndex(slot)];
        return own
          ? writeValues(arena, slot.type, own.slice(start, start + BATCH_ROWS))
          : gather(arena, args[slotIndex(slot)]!, rows);
      });
      const { values, nulls } = evaluate(body, batch);
      parts.push(readValues(memory, vectorOf(body.type, values, nulls), rows.count));
    }
    return parts.flat();
  };

  return writeInParts(arena, type, count, (start) => {
    const elements = arrays.map((): Value[] => []);
    const owners: number[] = [];
    const lengths: (number | null)[] = [];
    for (
      let [row, readLength] = [start, 0];
      row < count && owners.length < BATCH_ROWS && readLength < MAX_PENDING_LENGTH;
      row++
    ) {
      const values = arrays.map((array) => readValues(memory, sliceVector(array, row), 1)[0] as string | null);
      if (values.includes(null)) {
        lengths.push(null);
        continue;
      }
      const lists = values.map((value, index) => opened(value!, arrays[index]!.type));
      lengths.push(commonLength('a lambda', lists));
      for (const [index, list] of lists.entries()) for (const element of list) elements[index]!.push(element);
      for (const _ of lists[0]!) owners.push(row);
      readLength += values[0]!.length;
    }
    const results = mapped(elements, owners);
    let end = 0;
    return lengths.map((length) => {
      if (length === null) return null;
      end += length;
      return namingTooLong('array_map', () => packed(results.slice(end - length, end), type));
    });
  });
}
