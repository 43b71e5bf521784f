/** Converts a batch to a table's types and sets aside the rows that the table cannot take. */
import { NOT_FINITE, NOT_FINITE_CAUSE } from '#shared/files/cell-text';
import { DELETE_SIGN } from '#shared/plan/hidden-columns';
import type { BadRow, TableSink, TargetColumn } from '#shared/plan/load';
import { INT, isFloating, isText, Lane, typeName } from '#shared/types';
import { formatValue } from '#shared/values/format';
import type { Batch } from '../engine/batch.ts';
import { castVector } from '../engine/casts.ts';
import { ORDERS } from '../engine/kernel-call.ts';
import type { Pointer } from '../engine/kernels.ts';
import type { Arena } from '../engine/memory.ts';
import { readValues, writeValues } from '../engine/values.ts';
import {
  eitherFlag,
  flagsExcept,
  gather,
  selectFlagged,
  sliceVector,
  type Vector,
  vectorOf,
} from '../engine/vector.ts';
import type { BadRowLog } from './bad-rows.ts';
import type { TargetPartitions } from './target-partitions.ts';

/** Doris's `string_type_length_soft_limit_bytes`. */
const MAX_STRING_BYTES = 1024 * 1024;

export interface CheckedRows {
  readonly count: number;
  readonly vectors: readonly Vector[];
  /** The position of each row's partition. */
  readonly partitions: Pointer;
}

/** Doris cuts by characters although the limit is in bytes, so some text is still too long. */
function truncated(arena: Arena, text: Vector, count: number, length: number): Vector {
  const cut = (value: string): string =>
    value.length <= length ? value : [...value.slice(0, 2 * length)].slice(0, length).join('');
  const values = readValues(arena.memory, text, count).map((value) => (value === null ? null : cut(value as string)));
  return writeValues(arena, text.type, values);
}

export async function checkRows(
  arena: Arena,
  batch: Batch,
  sink: TableSink,
  targets: TargetPartitions,
  log: BadRowLog,
): Promise<CheckedRows> {
  const { count } = batch;
  const { kernels, memory } = arena;
  const textAt = (vector: Vector, row: number): string | undefined => {
    const [value = null] = readValues(memory, sliceVector(vector, row), 1);
    return value === null ? undefined : formatValue(value, vector.type);
  };
  const flagCompared = (ints: Pointer, order: number, bound: number): Pointer => {
    const [flags, constant] = [arena.allocate(count), arena.copyInInts([bound])];
    kernels.compare(Lane.int32, order, ints, constant, 0, count, flags);
    return flags;
  };

  const flagLonger = (text: Vector, maxBytes: number): Pointer => {
    const lengths = arena.allocate(count * 4);
    kernels.textLengths(text.values, count, false, lengths);
    return flagsExcept(arena, flagCompared(lengths, ORDERS.greater, maxBytes), text.nulls, count);
  };

  let bad = 0;
  /** A row is reported once, for its first fault. */
  const reject = (flags: Pointer, describe: (row: number) => BadRow): void => {
    if (flags === 0 || kernels.countFlags(flags, count) === 0) return;
    const fresh = selectFlagged(arena, flagsExcept(arena, flags, bad, count), count);
    const lines = sink.lineColumn && batch.column(sink.lineColumn);
    for (const row of [...memory.ints(fresh.rows, fresh.count)]) {
      log.add(() => ({ line: lines && Number(textAt(lines, row)), ...describe(row) }));
    }
    bad = eitherFlag(arena, bad, flags, count);
  };

  const convert = ({ name, type, isNullable }: TargetColumn, source: Vector, exempt: Pointer): Vector => {
    const fault = (cause: string) => (row: number) => ({ column: name, value: textAt(source, row), cause });
    let vector = castVector(arena, '$try_cast', source, type, count, sink.settings);
    if (vector.nulls !== source.nulls && isFloating(type)) {
      // Doris stores these, so even without strict mode they must not pass as NULL.
      const failed = flagsExcept(arena, vector.nulls, source.nulls, count);
      const { rows, count: failedCount } = selectFlagged(arena, failed, count);
      const notFinite = arena.filled(count, 0);
      for (const row of [...memory.ints(rows, failedCount)])
        if (NOT_FINITE.test(textAt(source, row) ?? '')) memory.bytes[notFinite + row] = 1;
      reject(notFinite, fault(NOT_FINITE_CAUSE));
    }
    if (vector.nulls !== source.nulls && (sink.isStrict || !isNullable)) {
      reject(
        flagsExcept(arena, vector.nulls, source.nulls, count),
        fault(`not a valid ${typeName(type).toUpperCase()}`),
      );
    }
    if (!isNullable) reject(flagsExcept(arena, vector.nulls, exempt, count), fault('NULL in a NOT NULL column'));
    if (isText(type)) {
      const maxBytes = 'length' in type ? type.length : MAX_STRING_BYTES;
      let tooLong = flagLonger(vector, maxBytes);
      if (!sink.isStrict && 'length' in type && kernels.countFlags(tooLong, count) > 0) {
        vector = truncated(arena, vector, count, type.length);
        tooLong = flagLonger(vector, maxBytes);
      }
      reject(tooLong, fault(`too long for ${typeName(type).toUpperCase()}, which holds ${maxBytes} bytes`));
    }
    return vector;
  };

  if (sink.rejection) {
    const { flag, cause } = sink.rejection;
    const keys = sink.sources.slice(0, sink.keyCount);
    reject(batch.column(flag).values, (row) => ({
      column: keys.map(({ name }) => name).join(', '),
      value: keys.map((key) => textAt(batch.column(key), row) ?? 'NULL').join(', '),
      cause,
    }));
  }
  // A row that deletes its key needs no other values.
  const signAt = sink.columns.findIndex(({ name, isHidden }) => isHidden && name === DELETE_SIGN);
  const deletions = signAt < 0 ? 0 : batch.column(sink.sources[signAt]!).values;
  const vectors = sink.columns.map((column, index) =>
    convert(column, batch.column(sink.sources[index]!), index < sink.keyCount || column.isHidden ? 0 : deletions),
  );
  const keys = sink.partitionColumns.map((index) => vectors[index]!);
  const partitions = await targets.find(arena, keys, count, bad);
  reject(flagCompared(partitions, ORDERS.less, 0), (row) => ({
    column: sink.partitionColumns.map((index) => sink.columns[index]!.name).join(', '),
    value: keys.map((key) => textAt(key, row) ?? 'NULL').join(', '),
    cause: 'no partition holds this value',
  }));
  if (bad === 0) return { count, vectors, partitions };

  const good = selectFlagged(arena, bad, count, 0);
  return {
    count: good.count,
    vectors: vectors.map((vector) => gather(arena, vector, good)),
    partitions: gather(arena, vectorOf(INT, partitions), good).values,
  };
}
