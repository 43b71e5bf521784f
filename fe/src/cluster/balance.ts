/**
 * Decides where buckets belong: off backends that are gone, and evenly over those that are there.
 *
 * Only the map changes here; `repair.ts` then brings the replicas in line with it. Every move lowers the sum of the
 * squared replica counts, so balancing ends, and a settled cluster makes no moves.
 */

import { resequence } from '#compiler/schema/groups';
import { type Group, livePartitions, type Partition, type Table } from '#compiler/schema/model';
import { countReplicas } from '#compiler/schema/placement';
import { type Edit, put } from '#compiler/schema/state';
import { minBy } from '#shared/collections';
import { availableBackends, type ClusterView, evictionCause, isAlive } from './view.ts';

/** A sequence under revision: a group's, or that of one partition outside any group. */
class Arrangement {
  readonly sequence: number[][];
  readonly counts: Map<number, number>;
  isChanged = false;
  readonly #view: ClusterView;
  readonly #loads: Map<number, number>;
  readonly #partitions: readonly Partition[];

  /** `loads` counts replicas over the whole cluster, and is kept up to date. */
  constructor(
    view: ClusterView,
    loads: Map<number, number>,
    sequence: Group['sequence'],
    partitions: readonly Partition[],
  ) {
    this.sequence = sequence.map((backendIds) => [...backendIds]);
    this.counts = countReplicas(sequence);
    this.#view = view;
    this.#loads = loads;
    this.#partitions = partitions;
  }

  countOn(backendId: number): number {
    return this.counts.get(backendId) ?? 0;
  }

  /** Replaces unavailable backends, then adds or removes replicas until each bucket has `replicaCount`. */
  relocate(availableIds: readonly number[], replicaCount: number): void {
    this.sequence.forEach((backendIds, bucket) => {
      const emptiest = (): number | undefined => this.#emptiest(availableIds.filter((id) => !backendIds.includes(id)));
      while (backendIds.length > replicaCount)
        this.#move(
          bucket,
          minBy(backendIds, (id) => (isAlive(this.#view, id) ? -this.#weight(id) : -Infinity)),
          undefined,
        );
      for (const id of backendIds.filter((candidate) => evictionCause(this.#view, candidate))) {
        // A dead backend keeps a bucket that nobody could copy: it may yet come back.
        const mayReturn = this.#view.state.backends.get(id)!.state === 'active' && !this.#canCopy(bucket);
        if (!mayReturn && emptiest() !== undefined) this.#move(bucket, id, emptiest());
      }
      while (backendIds.length < replicaCount && emptiest() !== undefined) this.#move(bucket, undefined, emptiest());
    });
  }

  /** Until the counts on the available backends differ by at most one. */
  balance(availableIds: readonly number[]): void {
    for (let hasMoved = availableIds.length > 0; hasMoved; ) {
      const to = this.#emptiest(availableIds)!;
      const fuller = availableIds
        .filter((id) => this.countOn(id) > this.countOn(to) + 1)
        .sort((a, b) => this.#weight(b) - this.#weight(a));
      hasMoved = fuller.some((from) => this.moveOne(from, to));
    }
  }

  moveOne(from: number, to: number): boolean {
    const bucket = this.sequence.findLastIndex(
      (backendIds, index) => backendIds.includes(from) && !backendIds.includes(to) && this.#canCopy(index),
    );
    if (bucket >= 0) this.#move(bucket, from, to);
    return bucket >= 0;
  }

  /** The count here, with the load on the whole cluster to break ties. */
  #weight(backendId: number): number {
    return this.countOn(backendId) * 2 ** 32 + (this.#loads.get(backendId) ?? 0);
  }

  #emptiest(backendIds: readonly number[]): number | undefined {
    return minBy(backendIds, (id) => this.#weight(id));
  }

  #canCopy(bucket: number): boolean {
    return this.#partitions.every(
      ({ tablets }) =>
        tablets[bucket]?.rowsets.every(({ holders }) => holders.some((id) => isAlive(this.#view, id))) ?? true,
    );
  }

  #move(bucket: number, from: number | undefined, to: number | undefined): void {
    const backendIds = this.sequence[bucket]!;
    backendIds.splice(
      from === undefined ? backendIds.length : backendIds.indexOf(from),
      from === undefined ? 0 : 1,
      ...(to === undefined ? [] : [to]),
    );
    for (const counts of [this.counts, this.#loads]) {
      if (from !== undefined) counts.set(from, counts.get(from)! - 1);
      if (to !== undefined) counts.set(to, (counts.get(to) ?? 0) + 1);
    }
    this.isChanged = true;
  }
}

/** Moving a bucket from a group's fuller backend to its emptier one keeps that group even. The newest group moves first. */
function balanceAcross(arrangements: readonly Arrangement[], availableIds: readonly number[]): void {
  const totalOn = (id: number): number =>
    arrangements.reduce((total, arrangement) => total + arrangement.countOn(id), 0);
  for (let hasMoved = availableIds.length > 0; hasMoved; ) {
    const to = minBy(availableIds, totalOn)!;
    const fuller = availableIds.filter((id) => totalOn(id) > totalOn(to) + 1).sort((a, b) => totalOn(b) - totalOn(a));
    hasMoved = fuller.some((from) =>
      arrangements.toReversed().some((group) => group.countOn(from) > group.countOn(to) && group.moveOne(from, to)),
    );
  }
}

/** Rows in the recycle bin follow their bucket, but do not hold it back. */
const partitionsOf = (view: ClusterView, group: Group): Partition[] =>
  view.state.membersOf(group).flatMap((table) => (table.droppedAtMs === undefined ? livePartitions(table) : []));

/** A group's sequence with another replica count, for ALTER COLOCATE GROUP. */
export function withReplicaCount(view: ClusterView, group: Group, replicaCount: number): Group['sequence'] {
  const arrangement = new Arrangement(
    view,
    new Map(view.state.bucketLoads()),
    group.sequence,
    partitionsOf(view, group),
  );
  arrangement.relocate(availableBackends(view), replicaCount);
  arrangement.balance(availableBackends(view));
  return arrangement.sequence;
}

export function planPlacement(view: ClusterView, mayBalanceAcrossGroups: boolean): Edit[] {
  const { state, config } = view;
  const availableIds = availableBackends(view);
  const loads = new Map(state.bucketLoads());
  const arrange = (
    sequence: Group['sequence'],
    partitions: readonly Partition[],
    replicaCount: number,
  ): Arrangement => {
    const arrangement = new Arrangement(view, loads, sequence, partitions);
    arrangement.relocate(availableIds, replicaCount);
    arrangement.balance(availableIds);
    return arrangement;
  };

  const groups = config.disable_colocate_balance ? [] : [...state.groups.values()];
  const arrangements = groups.map((group) => arrange(group.sequence, partitionsOf(view, group), group.replicaCount));
  const isMoving = arrangements.some((arrangement) => arrangement.isChanged);
  if ((mayBalanceAcrossGroups || isMoving) && !config.disable_colocate_balance_between_groups)
    balanceAcross(arrangements, availableIds);
  const edits = groups.flatMap((group, index) =>
    arrangements[index]!.isChanged ? resequence(state, group, arrangements[index]!.sequence) : [],
  );
  if (edits.length > 0) return edits;

  return [...state.tables.values()].flatMap((table: Table) => {
    const bucketCount = state.groupOf(table)?.sequence.length;
    const partitions = table.partitions.map((partition) => {
      if (partition.tablets.length === bucketCount) return partition;
      const { sequence, isChanged } = arrange(
        partition.tablets.map((tablet) => tablet.backendIds),
        [partition],
        partition.replicaCount,
      );
      return isChanged
        ? {
            ...partition,
            tablets: partition.tablets.map((tablet, bucket) => ({ ...tablet, backendIds: sequence[bucket]! })),
          }
        : partition;
    });
    return partitions.some((partition, index) => partition !== table.partitions[index])
      ? [put({ ...table, partitions })]
      : [];
  });
}
