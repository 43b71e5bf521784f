/** Window functions: sorts a slot's rows by partition and order, then computes each call over its frames. */
import { overflow } from '#shared/functions/arithmetic';
import { argsOf, type WindowCall, type WindowFrame, type WindowNode } from '#shared/plan/nodes';
import { BIGINT, INT, Lane } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import { castVector, narrowSums } from '../engine/casts.ts';
import { ColumnStore } from '../engine/column-store.ts';
import type { Pointer } from '../engine/kernels.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { ascending, flagKeyStarts, sortedRows } from '../engine/sorting.ts';
import { chunksOf, gather, gatherPadded, sliceVector, type Vector, vectorOf } from '../engine/vector.ts';
import type { Batches, Operation } from './context.ts';
import { momentsOfFrames } from './moments.ts';
import { reduceFrames } from './registered-aggregates.ts';
import { sortVectors, storedRows } from './sort.ts';

/** For each row, where its span starts and ends (exclusive). Neither ever decreases from row to row. */
interface Spans {
  readonly starts: Int32Array;
  readonly ends: Int32Array;
}

/** A typed array's own `map` is several times slower. */
function eachRow(count: number, numberOf: (row: number) => number): Int32Array {
  const numbers = new Int32Array(count);
  for (let row = 0; row < count; row++) numbers[row] = numberOf(row);
  return numbers;
}

function spansBetween(arena: Arena, startFlags: Pointer, count: number): Spans {
  const flags = arena.memory.slice(startFlags, count + 1);
  const [starts, ends] = [new Int32Array(count), new Int32Array(count)];
  for (let row = 0; row < count; row++) starts[row] = flags[row] ? row : starts[row - 1]!;
  for (let row = count - 1; row >= 0; row--) ends[row] = flags[row + 1] ? row + 1 : ends[row + 1]!;
  return { starts, ends };
}

function framesOf({ unit, start, end }: WindowFrame, partitions: Spans, peers: Spans): Spans {
  const bound = (offset: number | null, side: keyof Spans): Int32Array => {
    if (offset === null) return partitions[side];
    if (unit === 'range') return peers[side];
    const shift = side === 'ends' ? offset + 1 : offset;
    const { starts, ends } = partitions;
    const bounds = new Int32Array(starts.length);
    for (let row = 0; row < bounds.length; row++)
      bounds[row] = Math.max(starts[row]!, Math.min(row + shift, ends[row]!));
    return bounds;
  };
  return { starts: bound(start, 'starts'), ends: bound(end, 'ends') };
}

function numberRows(name: WindowCall['name'], partitions: Spans, peers: Spans): Int32Array {
  let denseRank = 0;
  return eachRow(partitions.starts.length, (row) => {
    const first = partitions.starts[row]!;
    denseRank = row === first ? 1 : denseRank + Number(peers.starts[row] === row);
    return name === 'dense_rank' ? denseRank : (name === 'rank' ? peers.starts[row]! : row) - first + 1;
  });
}

function countPresent(arena: Arena, arg: Vector | undefined, { starts, ends }: Spans): Int32Array {
  const nullsBefore = new Int32Array(starts.length + 1);
  const nulls = arena.memory.slice(arg?.nulls ?? 0, arg?.nulls ? starts.length : 0);
  for (let row = 0; row < nulls.length; row++) nullsBefore[row + 1] = nullsBefore[row]! + nulls[row]!;
  return eachRow(
    starts.length,
    (row) => ends[row]! - starts[row]! - (nullsBefore[ends[row]!]! - nullsBefore[starts[row]!]!),
  );
}

/** Each frame's least value (`order` -1) or greatest (1). */
function bestOfFrames(arena: Arena, arg: Vector, order: number, frames: Spans): Vector {
  const count = frames.starts.length;
  const [starts, ends] = [arena.copyInInts(frames.starts), arena.copyInInts(frames.ends)];
  const [queue, rows] = [arena.allocate(count * 4), arena.allocate(count * 4)];
  arena.kernels.bestOfFrames(arg.lane, order, arg.values, arg.nulls, starts, ends, count, queue, rows);
  return gatherPadded(arena, arg, { rows, count });
}

/** The first or last row of each frame, or -1. */
function edgeRows(
  arena: Arena,
  { name, skipsNulls, offset = 0 }: WindowCall,
  arg: Vector,
  { starts, ends }: Spans,
): Int32Array {
  const nulls = arena.memory.slice(arg.nulls, skipsNulls && arg.nulls ? starts.length : 0);
  let [first, last, scanned] = [0, -1, 0];
  return eachRow(starts.length, (row) => {
    const start = starts[row]!;
    const end = ends[row]!;
    if (name === 'first_value') {
      first = Math.max(first, start + offset);
      while (nulls.length > first && nulls[first]) first++;
      return first < end ? first : -1;
    }
    for (; scanned < end; scanned++) if (nulls.length === 0 || !nulls[scanned]) last = scanned;
    return last >= start ? last : -1;
  });
}

/** Never subtracts, which would lose small values: a frame is a stored suffix sum plus a running sum. */
function sumDoubles(arena: Arena, arg: Vector, { starts, ends }: Spans, out: Pointer): boolean {
  const count = starts.length;
  const [values, sums] = [arena.memory.doubles(arg.values, count), arena.memory.doubles(out, count)];
  const valueAt = (row: number): number => (arg.nulls && arena.memory.bytes[arg.nulls + row] ? 0 : values[row]!);
  const suffixes = new Float64Array(count + 1);
  let [pivot, end, running] = [0, 0, 0];
  for (let row = 0; row < count; row++) {
    const start = starts[row]!;
    for (; end < ends[row]!; end++) running += valueAt(end);
    if (start > pivot) {
      pivot = end;
      running = 0;
      suffixes[end] = 0;
      for (let at = end - 1; at >= start; at--) suffixes[at] = suffixes[at + 1]! + valueAt(at);
    }
    sums[row] = suffixes[start]! + running;
    if (!Number.isFinite(sums[row])) return true;
  }
  return false;
}

function flagEmptyFrames(arena: Arena, arg: Vector, frames: Spans): Pointer {
  const present = countPresent(arena, arg, frames);
  const flags = new Uint8Array(present.length);
  for (let row = 0; row < flags.length; row++) flags[row] = present[row] === 0 ? 1 : 0;
  return arena.copyIn(flags);
}

function sumFrames(arena: Arena, { column }: WindowCall, arg: Vector, frames: Spans): Vector {
  const count = frames.starts.length;
  const nulls = flagEmptyFrames(arena, arg, frames);
  const [starts, ends, sums] = [
    arena.copyInInts(frames.starts),
    arena.copyInInts(frames.ends),
    arena.allocate(count * 16),
  ];
  const isFloat = arg.lane === Lane.float64;
  const overflowed = isFloat
    ? sumDoubles(arena, arg, frames, sums)
    : arena.kernels.sumFramesExact(arg.lane, arg.values, arg.nulls, starts, ends, count, sums);
  if (overflowed) throw overflow(column.type, 'a sum');
  return isFloat ? vectorOf(column.type, sums, nulls) : narrowSums(arena, sums, nulls, column.type, count);
}

function compute(
  scope: Scope,
  arena: Arena,
  call: WindowCall,
  args: readonly Vector[],
  partitions: Spans,
  peers: Spans,
): Vector {
  const [arg] = args;
  const count = partitions.starts.length;
  const frames = framesOf(call.frame, partitions, peers);
  arena.memory.checkStop();
  const asBigint = (numbers: Int32Array): Vector =>
    castVector(arena, '$cast', vectorOf(INT, arena.copyInInts(numbers)), BIGINT, count);
  const valuesAt = (rows: Int32Array): Vector => gatherPadded(arena, arg!, { rows: arena.copyInInts(rows), count });
  switch (call.name) {
    case 'count':
      return asBigint(countPresent(arena, arg, frames));
    case 'sum':
      return sumFrames(arena, call, arg!, frames);
    case 'm2':
      return vectorOf(
        call.column.type,
        momentsOfFrames(arena, arg!, frames.starts, frames.ends),
        flagEmptyFrames(arena, arg!, frames),
      );
    case 'registered':
      return reduceFrames(scope, arena, call.call!, args, frames.starts, frames.ends);
    case 'opaque':
      throw new Error('an opaque window call can only be planned');
    case 'min':
    case 'max':
      return bestOfFrames(arena, arg!, call.name === 'max' ? 1 : -1, frames);
    case 'first_value':
    case 'last_value':
      return valuesAt(edgeRows(arena, call, arg!, frames));
    default:
      return asBigint(numberRows(call.name, partitions, peers));
  }
}

export async function* window(node: WindowNode, { context, scope, arena, open }: Operation): Batches {
  const columns = node.input.output;
  const store = new ColumnStore(
    scope,
    columns.map((column) => column.type),
  );
  for await (const batch of open(node.input)) store.append(batch.columns(columns), batch.count);
  if (store.count === 0) return;

  const all = storedRows(store, columns);
  const partitionKeys = all.columns(node.partitionBy);
  const sortKeys = [...partitionKeys.map(ascending), ...sortVectors(all, node.orderBy)];
  const order = sortedRows(scope, arena, sortKeys, store.count);
  const partitions = spansBetween(arena, flagKeyStarts(arena, partitionKeys, order), store.count);
  const peers = spansBetween(
    arena,
    flagKeyStarts(
      arena,
      sortKeys.map((key) => key.vector),
      order,
    ),
    store.count,
  );
  const results = new Map<number, Vector>();
  for (const call of node.calls) {
    await context.checkpoint();
    const args = argsOf(call).map((arg) => gather(arena, all.column(arg), order));
    results.set(call.column.id, compute(scope, arena, call, args, partitions, peers));
  }

  const batchArena = new Arena(scope);
  for (const rows of chunksOf(order)) {
    batchArena.reset();
    yield new Batch(rows.count, (column) => {
      const result = results.get(column.id);
      return result ? sliceVector(result, (rows.rows - order.rows) / 4) : gather(batchArena, all.column(column), rows);
    });
  }
}
