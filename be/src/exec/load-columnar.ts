/** The rows of a Parquet or Arrow body, as a `Decoder` gives them. */
import { setTimeout } from 'node:timers/promises';
import type { ColumnarFormat } from '#shared/files/columnar';
import type { LoadNode } from '#shared/plan/nodes';
import { INT, STRING } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import type { Arena } from '../engine/memory.ts';
import { writeValues } from '../engine/values.ts';
import { selectFlagged, type Vector, vectorOf, widthOf } from '../engine/vector.ts';
import type { DecodedBatch } from '../load/columnar-batches.ts';
import { Decoder } from '../load/decoder.ts';
import type { PackedColumn } from '../load/packed-column.ts';
import { batchRowsFor, MAX_RECORD_BYTES } from '../load/record-reader.ts';
import type { Batches, DriverContext, Operation } from './context.ts';

/** How soon a load that has ended stops waiting for its decoder. */
const CHECK_MS = 100;

async function whileRunning<T>(context: DriverContext, promise: Promise<T>): Promise<T> {
  const isDone = promise.then(() => true);
  do await context.checkpoint();
  while (!(await context.wait(Promise.race([isDone, setTimeout(CHECK_MS, false)]))));
  return promise;
}

function unpacked(arena: Arena, { type, values, offsets, nulls }: PackedColumn, count: number): Vector {
  const [bytes, flags] = [arena.copyIn(values), nulls ? arena.copyIn(nulls) : 0];
  if (!offsets) return vectorOf(type, bytes, flags);
  const views = arena.allocate(count * widthOf(type));
  arena.kernels.textFromArrow(arena.copyInInts(offsets), bytes, count, views);
  return vectorOf(type, views, flags);
}

function batchOf({ output }: LoadNode, { context, arena }: Operation, decoded: DecodedBatch): Batch {
  const { firstLine, rowCount, fields, badRows } = decoded;
  arena.reset();
  const isBad = new Uint8Array(rowCount);
  for (const badRow of badRows) {
    context.badRows.add(() => badRow);
    isBad[badRow.line - firstLine] = 1;
  }
  context.badRows.readRows += rowCount;
  const lines = vectorOf(INT, arena.allocate(rowCount * 4));
  arena.kernels.sequence(firstLine, rowCount, lines.values);
  const vectors = [
    lines,
    ...fields.map((field) =>
      Array.isArray(field) ? writeValues(arena, STRING, field) : unpacked(arena, field, rowCount),
    ),
  ];
  const good = selectFlagged(arena, arena.copyIn(isBad), rowCount, 0);
  return Batch.of(rowCount, output, (index) => vectors[index]!).select(arena, good);
}

export async function* readColumnar(
  node: LoadNode,
  operation: Operation,
  format: ColumnarFormat,
  path: string,
): Batches {
  const { output, missing, storedAs = [], hasNamedFields } = node;
  const names = output.slice(1).map((column) => column.name);
  const limits = { batchRows: batchRowsFor(names.length), maxRowBytes: MAX_RECORD_BYTES };
  const decoder = Decoder.open({ format, path, names, missing, storedAs, hasNamedFields, ...limits });
  // Nobody awaits the batch that was asked for ahead if the one before ends the load.
  const askAhead = (): Promise<{ decoded?: DecodedBatch; error?: unknown }> =>
    decoder.next().then(
      (decoded) => ({ decoded }),
      (error) => ({ error }),
    );
  let isAtEnd = false;
  try {
    for (let next = askAhead(); ; ) {
      const { decoded, error } = await whileRunning(operation.context, next);
      if (error) throw error;
      if (!decoded) break;
      next = askAhead();
      yield batchOf(node, operation, decoded);
    }
    isAtEnd = true;
  } finally {
    if (isAtEnd) decoder.release();
    else await decoder.kill();
  }
}
