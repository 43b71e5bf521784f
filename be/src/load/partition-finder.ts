import type { PartitionBounds, RangeBound } from '#shared/plan/load';
import { isMaxBound, PartitionIndex } from '#shared/plan/partitions';
import { isText, type SqlType, type Value } from '#shared/types';
import { compareValues } from '#shared/values/format';
import type { Pointer } from '../engine/kernels.ts';
import { KeyTable } from '../engine/key-table.ts';
import { Arena, GrowingBuffer, type Scope } from '../engine/memory.ts';
import { rowReader, writeValues } from '../engine/values.ts';
import { gatherValues, sliceVector, type Vector } from '../engine/vector.ts';

/** Gives each row the position of its partition, or -1 when it has none. */
export type PartitionFinder = (arena: Arena, keys: readonly Vector[], count: number) => Pointer;

const MAX_REMEMBERED_KEYS = 64 * 1024;

/** One range column: a binary search among all the bounds. */
function byRank(scope: Scope, partitions: readonly PartitionBounds[], type: SqlType): PartitionFinder {
  const isValue = (bound: RangeBound | undefined): boolean =>
    bound !== undefined && bound !== null && !isMaxBound(bound);
  const ends = partitions.flatMap((bounds) => (bounds.kind === 'range' ? [bounds.lower[0], bounds.upper[0]] : []));
  const points = ([...new Set(ends.filter(isValue))] as Value[]).sort(compareValues);
  const index = new PartitionIndex(partitions);
  const constants = new Arena(scope);
  const bounds = writeValues(constants, type, points);
  // Rank r covers the values from point r - 1 up to point r, which all share a partition.
  const byRank = constants.copyInInts([null, ...points].map((point) => index.find([point]) ?? -1));
  return (arena, [key], count) => {
    const ranks = arena.allocate(count * 4);
    arena.kernels.rankAmongBounds(key!.lane, key!.values, key!.nulls, count, bounds.values, points.length, ranks);
    return gatherValues(arena, 4, byRank, { rows: ranks, count });
  };
}

/** Any other partitioning: each distinct key is looked up once. */
function byDistinctKey(
  parent: Scope,
  partitions: readonly PartitionBounds[],
  types: readonly SqlType[],
): PartitionFinder {
  const fresh = (scope = parent.child()) => ({
    scope,
    table: new KeyTable(scope, types),
    found: new GrowingBuffer(scope),
  });
  const index = new PartitionIndex(partitions);
  let known = fresh();
  return (arena, keys, count) => {
    if (known.table.size > MAX_REMEMBERED_KEYS) {
      known.scope.dispose();
      known = fresh();
    }
    const { table, found } = known;
    const firstNew = table.size;
    const ids = table.add(arena, keys, count);
    const newCount = table.size - firstNew;
    const newPositions = found.ensure(table.size * 4) + firstNew * 4;
    const readers = table.keys
      .vectors()
      .map((vector) => rowReader(arena.memory, sliceVector(vector, firstNew), newCount));
    const positions = arena.memory.ints(newPositions, newCount);
    for (let row = 0; row < newCount; row++) {
      const key = readers.map((read) => read(row));
      positions[row] = index.find(key) ?? -1;
    }
    return gatherValues(arena, 4, found.pointer, { rows: ids, count });
  };
}

export function partitionFinder(
  scope: Scope,
  partitions: readonly PartitionBounds[],
  types: readonly SqlType[],
): PartitionFinder {
  if (types.length === 0) return (arena, _, count) => arena.filled(count * 4, 0);
  const isSimpleRange = types.length === 1 && !isText(types[0]!) && partitions[0]?.kind === 'range';
  return isSimpleRange ? byRank(scope, partitions, types[0]!) : byDistinctKey(scope, partitions, types);
}
