/** Fills the NULLs of an AUTO_INCREMENT column. The FE hands out the numbers, so no two backends use the same. */
import type { TableSink } from '#shared/plan/load';
import { BIGINT } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import { castVector } from '../engine/casts.ts';
import type { Arena } from '../engine/memory.ts';
import { readValues, writeValues } from '../engine/values.ts';

/** In a strict write, a value that is no number gets none either, and so makes a bad row. */
export async function withNumbers(
  arena: Arena,
  batch: Batch,
  { autoIncrementColumn, sources, isStrict, settings }: TableSink,
  takeNumbers: (count: number) => Promise<bigint>,
): Promise<Batch> {
  if (autoIncrementColumn === undefined) return batch;
  const { count } = batch;
  const source = sources[autoIncrementColumn]!;
  const given = batch.column(source);
  const converted = castVector(arena, '$try_cast', given, BIGINT, count, settings);
  const missing = isStrict ? given.nulls : converted.nulls;
  const missingCount = missing === 0 ? 0 : arena.kernels.countFlags(missing, count);
  if (missingCount === 0) return batch;
  let next = await takeNumbers(missingCount);
  const values = readValues(arena.memory, converted, count);
  for (let row = 0; row < count; row++) if (arena.memory.bytes[missing + row]) values[row] = next++;
  const filled = writeValues(arena, BIGINT, values);
  return new Batch(count, (column) => (column.id === source.id ? filled : batch.column(column)));
}
