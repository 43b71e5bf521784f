/** A cluster without processes, which the FE's own repair and balance functions drive. Its copies end at once. */
import { planPlacement } from '#compiler/cluster/balance';
import { type GroupHealth, groupHealth } from '#compiler/cluster/health';
import { planCopies, planTrims, recordCopies } from '#compiler/cluster/repair';
import { availableBackends, type ClusterView, isAlive, type PlacementConfig } from '#compiler/cluster/view';
import type { Tablet } from '#compiler/schema/model';
import { type CatalogState, put } from '#compiler/schema/state';
import { range, sumOf } from '#shared/collections';
import type { SimulatedLayout, StandIn } from './simulated-layout.ts';

/** Doris's default for `colocate_group_relocate_delay_second`. Colo's own is shorter. */
export const RELOCATE_DELAY_SECONDS = 1800;

/** One replica of one of a stand-in's buckets, copied to a backend. */
export interface BucketCopy {
  /** The live backends that have the bucket. */
  readonly sources: readonly number[];
  readonly to: number;
}

export interface Movement {
  readonly standIn: StandIn;
  /** The replicas of its buckets that got another backend. An empty one moves without a copy. */
  readonly moveCount: number;
  readonly copies: readonly BucketCopy[];
}

export class SimulatedCluster implements ClusterView {
  readonly state: CatalogState;
  readonly standIns: readonly StandIn[];
  readonly config: PlacementConfig = {
    colocate_group_relocate_delay_second: RELOCATE_DELAY_SECONDS,
    disable_colocate_balance: false,
    disable_colocate_balance_between_groups: false,
  };
  nowMs = 0;
  readonly #deadSinceMs = new Map<number, number>();

  /** It starts as a cluster that has run for a while, and so has evened out its groups. */
  constructor({ state, standIns }: SimulatedLayout) {
    this.state = state;
    this.standIns = standIns;
    this.settle();
  }

  deadSinceMs(backendId: number): number | undefined {
    return this.#deadSinceMs.get(backendId);
  }

  /** Backends are numbered from 1, in the order in which they joined. */
  numberOf(backendId: number): number {
    return [...this.state.backends.keys()].indexOf(backendId) + 1;
  }

  add(count: number): void {
    const [model] = this.state.backends.values();
    this.state.commit(range(count).map(() => put({ ...model!, id: this.state.allocateId(), state: 'active' })));
  }

  /** Of those that joined last. Returns their ids. */
  decommission(count: number): number[] {
    const ids = availableBackends(this).slice(-count);
    this.state.commit(ids.map((id) => put({ ...this.state.backends.get(id)!, state: 'decommissioning' })));
    return ids;
  }

  /** Those with the most buckets die, and among equals those that joined last. Returns their ids. */
  kill(count: number): number[] {
    const loads = this.state.bucketLoads();
    const ids = availableBackends(this)
      .sort((a, b) => (loads.get(a) ?? 0) - (loads.get(b) ?? 0))
      .slice(-count);
    for (const id of ids) this.#deadSinceMs.set(id, this.nowMs);
    return ids.sort((a, b) => a - b);
  }

  /** Lets the relocation delay pass, and runs rounds of maintenance until one finds nothing to do. */
  settle(): Movement[] {
    const { state } = this;
    this.nowMs += RELOCATE_DELAY_SECONDS * 1000;
    const before = this.standIns.map((standIn) => this.tabletsOf(standIn).map(({ backendIds }) => backendIds));
    const copies = new Map(this.standIns.map(({ tableId }): [number, BucketCopy[]] => [tableId, []]));
    for (let moves = planPlacement(this, true); moves.length > 0; moves = planPlacement(this, true)) {
      state.commit(moves);
      const planned = planCopies(this);
      for (const { tableId, rowset, to } of planned)
        copies.get(tableId)!.push({ sources: this.#aliveOf(rowset.holders), to });
      state.commit(recordCopies(state, planned));
      state.commit(planTrims(this, () => false));
    }
    return this.standIns.map((standIn, index) => {
      const newcomers = this.tabletsOf(standIn).map(
        ({ backendIds }, bucket) => backendIds.filter((id) => !before[index]![bucket]!.includes(id)).length,
      );
      return { standIn, moveCount: sumOf(newcomers, (count) => count), copies: copies.get(standIn.tableId)! };
    });
  }

  tabletsOf({ tableId }: StandIn): readonly Tablet[] {
    return this.state.tables.get(tableId)!.partitions[0]!.tablets;
  }

  /** For each bucket, how many of the backends that it belongs on are alive. */
  liveReplicaCounts(standIn: StandIn): number[] {
    return this.tabletsOf(standIn).map(({ backendIds }) => this.#aliveOf(backendIds).length);
  }

  #aliveOf(backendIds: readonly number[]): readonly number[] {
    return this.#deadSinceMs.size === 0 ? backendIds : backendIds.filter((id) => isAlive(this, id));
  }

  /** Of a stand-in for a group. */
  healthOf({ tableId }: StandIn): GroupHealth {
    return groupHealth(this, this.state.groupOf(this.state.tables.get(tableId)!)!);
  }
}
