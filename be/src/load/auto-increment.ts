/** Fills the NULLs of an AUTO_INCREMENT column. The FE hands out the numbers, so no two backends use the same. */
import type { Column } from '#shared/plan/expr';
import { BIGINT } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import { castVector } from '../engine/casts.ts';
import type { Arena } from '../engine/memory.ts';
import { readValues, writeValues } from '../engine/values.ts';

/** The batch with `source` as a BIGINT. A value that is no number stays NULL, and so makes a bad row. */
export async function withNumbers(
  arena: Arena,
  batch: Batch,
  source: Column,
  takeNumbers: (count: number) => Promise<bigint>,
): Promise<Batch> {
  const { count } = batch;
  const given = batch.column(source);
  const missingCount = given.nulls === 0 ? 0 : arena.kernels.countFlags(given.nulls, count);
  if (missingCount === 0) return batch;
  let next = await takeNumbers(missingCount);
  const values = readValues(arena.memory, castVector(arena, '$try_cast', given, BIGINT, count), count);
  for (let row = 0; row < count; row++) if (arena.memory.bytes[given.nulls + row]) values[row] = next++;
  const filled = writeValues(arena, BIGINT, values);
  return new Batch(count, (column) => (column.id === source.id ? filled : batch.column(column)));
}
