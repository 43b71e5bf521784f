/**
 * Decides where buckets belong: off backends that are gone, and evenly over those that are there.
 *
 * Only the map changes here; `repair.ts` then brings the replicas in line with it. Every move lowers the sum of the
 * squared replica counts, so balancing ends, and a settled cluster makes no moves.
 */

import { minBy } from '#shared/collections';
import { resequence } from '../schema/groups.ts';
import { type Group, type Partition, type Table, undroppedPartitions } from '../schema/model.ts';
import { placedOn } from '../schema/placement.ts';
import { type Edit, put } from '../schema/state.ts';
import { availableBackends, type ClusterView, conditionsOf, evictionCause, isAlive } from './view.ts';

/**
 * The backends as one round sees them. Here a backend is its position in `ids`, so that counts can be arrays: a forecast
 * makes a million moves, and each looks at every backend.
 */
class Backends {
  readonly view: ClusterView;
  readonly ids: readonly number[];
  readonly available: readonly number[];
  readonly isEvicted: readonly boolean[];
  /** Replicas over the whole cluster. Every move keeps them up to date. */
  readonly loads: Float64Array;
  readonly #positions: ReadonlyMap<number, number>;

  constructor(view: ClusterView) {
    const loads = view.state.bucketLoads();
    this.view = view;
    this.ids = [...view.state.backends.keys()];
    this.#positions = new Map(this.ids.map((id, position) => [id, position]));
    this.available = availableBackends(view).map(this.positionOf);
    this.isEvicted = this.ids.map((id) => evictionCause(view, id) !== undefined);
    this.loads = Float64Array.from(this.ids, (id) => loads.get(id) ?? 0);
  }

  readonly positionOf = (id: number): number => this.#positions.get(id)!;
}

/** Tries the backends that are too full, from the heaviest down, until one gives up a bucket. The first nearly always does. */
function moveFromHeaviest(
  backends: readonly number[],
  weights: ArrayLike<number>,
  leastWeight: number,
  tryMove: (from: number) => boolean,
): boolean {
  let heaviest = backends[0]!;
  for (const backend of backends) if (weights[backend]! > weights[heaviest]!) heaviest = backend;
  if (weights[heaviest]! < leastWeight) return false;
  if (tryMove(heaviest)) return true;
  const tooFull = backends.filter((backend) => weights[backend]! >= leastWeight);
  return tooFull.sort((a, b) => weights[b]! - weights[a]!).some(tryMove);
}

/** Above any load on the whole cluster, so that a load only breaks ties between counts. */
const COUNT_WEIGHT = 2 ** 32;

/** A sequence under revision: a group's, or that of one partition outside any group. */
class Arrangement {
  /** By backend. */
  readonly counts: Int32Array;
  isChanged = false;
  readonly #backends: Backends;
  /** By bucket, the backends of its replicas. */
  readonly #buckets: number[][];
  readonly #partitions: readonly Partition[];
  /** By backend: the count here, with its load to break ties. They hold until another arrangement moves a bucket. */
  readonly #weights: Float64Array;

  constructor(backends: Backends, sequence: Group['sequence'], partitions: readonly Partition[]) {
    this.#backends = backends;
    this.#buckets = sequence.map((backendIds) => backendIds.map(backends.positionOf));
    this.#partitions = partitions;
    this.counts = new Int32Array(backends.ids.length);
    for (const replicas of this.#buckets) for (const backend of replicas) this.counts[backend]!++;
    this.#weights = backends.loads.map((load, backend) => this.counts[backend]! * COUNT_WEIGHT + load);
  }

  sequence(): Group['sequence'] {
    return this.#buckets.map((replicas) => replicas.map((backend) => this.#backends.ids[backend]!));
  }

  /** Replaces unavailable backends, then adds or removes replicas until each bucket has `replicaCount`. */
  relocate(replicaCount: number): void {
    const { view, ids, isEvicted } = this.#backends;
    this.#buckets.forEach((replicas, bucket) => {
      while (replicas.length > replicaCount)
        this.#move(
          bucket,
          minBy(replicas, (backend) => (isAlive(view, ids[backend]!) ? -this.#weights[backend]! : -Infinity)),
          undefined,
        );
      for (const from of replicas.filter((backend) => isEvicted[backend])) {
        // A dead backend keeps a bucket that nobody could copy: it may yet come back.
        const mayReturn = view.state.backends.get(ids[from]!)!.state === 'active' && !this.#canCopy(bucket);
        const to = mayReturn ? undefined : this.#emptiest(replicas);
        if (to !== undefined) this.#move(bucket, from, to);
      }
      while (replicas.length < replicaCount) {
        const to = this.#emptiest(replicas);
        if (to === undefined) break;
        this.#move(bucket, undefined, to);
      }
    });
  }

  /** Until the counts on the available backends differ by at most one. */
  balance(): void {
    const { available } = this.#backends;
    for (let hasMoved = available.length > 0; hasMoved; ) {
      const to = this.#emptiest([])!;
      // A count that is higher by two or more, whatever the load.
      const leastWeight = (this.counts[to]! + 1.5) * COUNT_WEIGHT;
      hasMoved = moveFromHeaviest(available, this.#weights, leastWeight, (from) => this.moveOne(from, to));
    }
  }

  /** If so, `balance` moves nothing, whatever the loads on the whole cluster are. */
  get isEven(): boolean {
    const counts = this.#backends.available.map((backend) => this.counts[backend]!);
    return Math.max(...counts) - Math.min(...counts) <= 1;
  }

  moveOne(from: number, to: number): boolean {
    const bucket = this.#buckets.findLastIndex(
      (replicas, index) => replicas.includes(from) && !replicas.includes(to) && this.#canCopy(index),
    );
    if (bucket >= 0) this.#move(bucket, from, to);
    return bucket >= 0;
  }

  #emptiest(excluded: readonly number[]): number | undefined {
    let emptiest: number | undefined;
    let least = Infinity;
    for (const backend of this.#backends.available) {
      const weight = this.#weights[backend]!;
      if (weight < least && !excluded.includes(backend)) [emptiest, least] = [backend, weight];
    }
    return emptiest;
  }

  #canCopy(bucket: number): boolean {
    const { view } = this.#backends;
    return this.#partitions.every(
      ({ tablets }) => tablets[bucket]?.rowsets.every(({ holders }) => holders.some((id) => isAlive(view, id))) ?? true,
    );
  }

  #move(bucket: number, from: number | undefined, to: number | undefined): void {
    const replicas = this.#buckets[bucket]!;
    replicas.splice(
      from === undefined ? replicas.length : replicas.indexOf(from),
      from === undefined ? 0 : 1,
      ...(to === undefined ? [] : [to]),
    );
    if (from !== undefined) this.#count(from, -1);
    if (to !== undefined) this.#count(to, 1);
    this.isChanged = true;
  }

  #count(backend: number, change: 1 | -1): void {
    this.counts[backend]! += change;
    this.#backends.loads[backend]! += change;
    this.#weights[backend]! += change * (COUNT_WEIGHT + 1);
  }
}

/** Moving a bucket from a group's fuller backend to its emptier one keeps that group even. The newest group moves first. */
function balanceAcross(arrangements: readonly Arrangement[], { ids, available }: Backends): void {
  const totals = ids.map((_, backend) => arrangements.reduce((total, { counts }) => total + counts[backend]!, 0));
  const newestFirst = arrangements.toReversed();
  const tryMove = (from: number, to: number): boolean => {
    if (!newestFirst.some((group) => group.counts[from]! > group.counts[to]! && group.moveOne(from, to))) return false;
    totals[from]!--;
    totals[to]!++;
    return true;
  };
  for (let hasMoved = available.length > 0; hasMoved; ) {
    const to = minBy(available, (backend) => totals[backend]!)!;
    hasMoved = moveFromHeaviest(available, totals, totals[to]! + 2, (from) => tryMove(from, to));
  }
}

/** Rows in the recycle bin follow their bucket, but do not hold it back. */
const partitionsOf = (view: ClusterView, group: Group): Partition[] =>
  view.state.membersOf(group).flatMap((table) => (table.droppedAtMs === undefined ? undroppedPartitions(table) : []));

function arrange(
  backends: Backends,
  sequence: Group['sequence'],
  partitions: readonly Partition[],
  replicaCount: number,
): Arrangement {
  const arrangement = new Arrangement(backends, sequence, partitions);
  arrangement.relocate(replicaCount);
  arrangement.balance();
  return arrangement;
}

/** A group's sequence with another replica count, for ALTER COLOCATE GROUP. */
export function withReplicaCount(view: ClusterView, group: Group, replicaCount: number): Group['sequence'] {
  return arrange(new Backends(view), group.sequence, partitionsOf(view, group), replicaCount).sequence();
}

/** The conditions under which a partition was even and needed no move. It needs none for as long as they hold. */
const settledUnder = new WeakMap<Partition, string>();

/** The same partition, unless it must move. */
function placeAlone(backends: Backends, partition: Partition, conditions: string): Partition {
  if (settledUnder.get(partition) === conditions) return partition;
  const current = partition.tablets.map((tablet) => tablet.backendIds);
  const arrangement = arrange(backends, current, [partition], partition.replicaCount);
  if (arrangement.isChanged) return placedOn(partition, arrangement.sequence());
  if (arrangement.isEven) settledUnder.set(partition, conditions);
  return partition;
}

export function planPlacement(view: ClusterView, mayBalanceAcrossGroups: boolean): Edit[] {
  const { state, config } = view;
  const backends = new Backends(view);
  const groups = config.disable_colocate_balance ? [] : [...state.groups.values()];
  const arrangements = groups.map((group) =>
    arrange(backends, group.sequence, partitionsOf(view, group), group.replicaCount),
  );
  const isMoving = arrangements.some((arrangement) => arrangement.isChanged);
  if ((mayBalanceAcrossGroups || isMoving) && !config.disable_colocate_balance_between_groups)
    balanceAcross(arrangements, backends);
  const edits = groups.flatMap((group, index) =>
    arrangements[index]!.isChanged ? resequence(state, group, arrangements[index]!.sequence()) : [],
  );
  if (edits.length > 0) return edits;

  const conditions = conditionsOf(view);
  return [...state.tables.values()].flatMap((table: Table) => {
    const bucketCount = state.groupOf(table)?.sequence.length;
    const partitions = table.partitions.map((partition) =>
      partition.tablets.length === bucketCount ? partition : placeAlone(backends, partition, conditions),
    );
    return partitions.some((partition, index) => partition !== table.partitions[index])
      ? [put({ ...table, partitions })]
      : [];
  });
}
