/** Chooses backends for new tablets. */
import { range } from '#shared/collections';
import { refused } from '#shared/errors';
import type { Partition, Table } from './model.ts';
import type { CatalogState } from './state.ts';

/** How many bucket replicas each backend has, counting a group's bucket once however many tables share it. */
export function bucketLoads(state: CatalogState): Map<number, number> {
  const ungrouped = [...state.tables.values()].filter((table) => table.groupId === undefined);
  const entries = [
    ...[...state.groups.values()].flatMap((group) => group.sequence),
    ...ungrouped.flatMap((table) =>
      table.partitions.flatMap((partition) => partition.tablets.map((tablet) => tablet.backendIds)),
    ),
  ];
  return countReplicas(entries);
}

export function countReplicas(sequence: readonly (readonly number[])[]): Map<number, number> {
  const counts = new Map<number, number>();
  for (const backendIds of sequence) for (const id of backendIds) counts.set(id, (counts.get(id) ?? 0) + 1);
  return counts;
}

export function checkEnoughBackends(replicaCount: number, availableCount: number): void {
  if (replicaCount <= availableCount) return;
  throw refused(
    `The replica count is ${replicaCount}, but only ${availableCount} backends are available. Add backends, or lower "replication_num"`,
  );
}

/** Deals buckets to the available backends in turn, the least loaded first. One placer serves one statement. */
export class Placer {
  readonly #state: CatalogState;
  readonly #availableIds: readonly number[];
  readonly #loads: Map<number, number>;

  constructor(state: CatalogState, availableIds: readonly number[]) {
    this.#state = state;
    this.#availableIds = availableIds;
    this.#loads = bucketLoads(state);
  }

  sequence(bucketCount: number, replicaCount: number): number[][] {
    checkEnoughBackends(replicaCount, this.#availableIds.length);
    const loadOf = (id: number): number => this.#loads.get(id) ?? 0;
    const order = this.#availableIds.toSorted((a, b) => loadOf(a) - loadOf(b) || a - b);
    const sequence = range(bucketCount).map((bucket) => {
      const backendIds = range(replicaCount).map((replica) => order[(bucket * replicaCount + replica) % order.length]!);
      return replicaCount === order.length
        ? [...backendIds.slice(bucket % replicaCount), ...backendIds.slice(0, bucket % replicaCount)]
        : backendIds;
    });
    for (const id of sequence.flat()) this.#loads.set(id, loadOf(id) + 1);
    return sequence;
  }

  /** An empty partition, on the given sequence or else on a new one. */
  partition(
    { name, bounds }: Pick<Partition, 'name' | 'bounds'>,
    { bucketCount, replicaCount }: Pick<Table, 'bucketCount' | 'replicaCount'>,
    groupSequence: readonly (readonly number[])[] | undefined,
    nowMs: number,
  ): Partition {
    const id = this.#state.allocateId();
    const sequence = groupSequence?.length === bucketCount ? groupSequence : this.sequence(bucketCount, replicaCount);
    const tablets = sequence.map((backendIds) => ({ id: this.#state.allocateId(), backendIds, rowsets: [] }));
    return { id, name, bounds, replicaCount, version: 1, versionAtMs: nowMs, tablets };
  }
}
