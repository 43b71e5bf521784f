/** Chooses backends for new tablets. */
import { range } from '#shared/collections';
import { computedArray } from '#shared/computed-array';
import { refused } from '#shared/errors';
import type { DdlContext } from './ddl-context.ts';
import type { Group, Partition, Table } from './model.ts';
import type { CatalogState } from './state.ts';

const NONE: readonly never[] = [];

/** For a partition that `isUnplaced`. */
export function unplacedTablets(state: CatalogState, bucketCount: number): Partition['tablets'] {
  const firstId = state.allocateIds(bucketCount);
  return computedArray(bucketCount, (bucket) => ({ id: firstId + bucket, backendIds: NONE, rowsets: NONE }));
}

/** The partition with its tablets assigned to the backends of a sequence. */
export function placedOn(partition: Partition, sequence: Group['sequence']): Partition {
  if (partition.isUnplaced) return partition;
  return {
    ...partition,
    tablets: partition.tablets.map((tablet, bucket) => ({ ...tablet, backendIds: sequence[bucket]! })),
  };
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
  readonly #allowsMissingReplicas: boolean;
  readonly #leavesUnplaced: boolean;
  /** Made at the first use, since a table that joins a group needs none. */
  #backends: { readonly id: number; load: number }[] | undefined;

  constructor({ state, availableIds, allowsMissingReplicas = false, leavesUnplaced = false }: DdlContext) {
    this.#leavesUnplaced = leavesUnplaced;
    this.#allowsMissingReplicas = allowsMissingReplicas;
    this.#state = state;
    this.#availableIds = availableIds;
  }

  checkCanPlace(replicaCount: number): void {
    if (!this.#allowsMissingReplicas) checkEnoughBackends(replicaCount, this.#availableIds.length);
  }

  sequence(bucketCount: number, wantedReplicaCount: number): number[][] {
    this.checkCanPlace(wantedReplicaCount);
    const replicaCount = Math.min(wantedReplicaCount, this.#availableIds.length);
    const loads = this.#leavesUnplaced ? undefined : this.#state.bucketLoads();
    this.#backends ??= this.#availableIds.map((id) => ({ id, load: loads?.get(id) ?? 0 }));
    // In place, because the last call has left them nearly in order.
    const order = this.#backends.sort((a, b) => a.load - b.load || a.id - b.id);
    const replicas = range(replicaCount);
    return range(bucketCount).map((bucket) => {
      // With a replica on every backend, the buckets still take turns at who comes first.
      const first = replicaCount === order.length ? bucket : bucket * replicaCount;
      return replicas.map((replica) => {
        const backend = order[(first + replica) % order.length]!;
        backend.load++;
        return backend.id;
      });
    });
  }

  /** An empty partition, on the given sequence or else on a new one. */
  partition(
    { name, bounds }: Pick<Partition, 'name' | 'bounds'>,
    { bucketCount, replicaCount }: Pick<Table, 'bucketCount' | 'replicaCount'>,
    groupSequence: readonly (readonly number[])[] | undefined,
    nowMs: number,
  ): Partition {
    const id = this.#state.allocateId();
    if (this.#leavesUnplaced) {
      const tablets = unplacedTablets(this.#state, bucketCount);
      return { id, name, bounds, replicaCount, version: 1, versionAtMs: nowMs, tablets, isUnplaced: true };
    }
    const sequence = groupSequence?.length === bucketCount ? groupSequence : this.sequence(bucketCount, replicaCount);
    const tablets = sequence.map((backendIds) => ({ id: this.#state.allocateId(), backendIds, rowsets: [] }));
    return { id, name, bounds, replicaCount, version: 1, versionAtMs: nowMs, tablets };
  }
}
