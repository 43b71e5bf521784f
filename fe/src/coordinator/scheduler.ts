/** Decides which backend runs each slot of each fragment, and so which replicas are read. */

import { readableReplicas } from '#compiler/cluster/health';
import { type ClusterView, isAlive } from '#compiler/cluster/view';
import type { DistributedPlan } from '#compiler/physical/planner';
import { describePlace, goodReplicas, type Rowset, replicaBackends, type TabletPlace } from '#compiler/schema/model';
import { findTablet } from '#compiler/schema/tablet-search';
import { getOrCreate, groupBy, minBy, range, seededRandom } from '#shared/collections';
import { refused } from '#shared/errors';
import {
  type ExchangeRoute,
  exchangeIdOf,
  FRONTEND_ID,
  type Fragment,
  type QueryAssignment,
  RESULT_EXCHANGE,
  type ScannedRowset,
  type TabletScan,
} from '#shared/plan/fragments';
import type { PlanNode } from '#shared/plan/nodes';
import { packFragment } from '#shared/plan/packed-fragment';
import { inputsOf } from '#shared/plan/tree';

export type Share = Pick<QueryAssignment, 'fragments' | 'tablets' | 'slotTablets'>;

interface OpenShare {
  readonly fragments: Share['fragments'][number][];
  readonly tablets: Map<number, TabletScan>;
  readonly slotTablets: Map<number, Map<number, readonly number[]>>;
}

export interface Schedule {
  /** By backend. */
  readonly shares: ReadonlyMap<number, Share>;
  readonly routes: ReadonlyMap<number, ExchangeRoute>;
  /** The backends of each fragment, by its id. */
  readonly hosts: ReadonlyMap<number, readonly number[]>;
}

/** The nodes that share a node's slots. A union whose inputs follow one another ends the region. */
function regionOf(node: PlanNode): PlanNode[] {
  return [node, ...(node.kind === 'union' && node.slotCounts ? [] : inputsOf(node).flatMap(regionOf))];
}

function slotCountOf(node: PlanNode): number {
  if (node.kind === 'scan') return node.slotTablets!.length;
  if (node.kind === 'union' && node.slotCounts) return node.slotCounts.reduce((a, b) => a + b);
  if (node.kind === 'receive') return 'slotCount' in node.routing ? node.routing.slotCount : 1;
  const [first] = inputsOf(node);
  return first ? slotCountOf(first) : 1;
}

function noReplicaError(view: ClusterView, place: TabletPlace): Error {
  const good = goodReplicas(place.tablet);
  const states = replicaBackends(place.tablet).map(
    (id) =>
      `backend ${id} ${!isAlive(view, id) ? 'is dead' : good.includes(id) ? 'is up' : 'lacks the visible version'}`,
  );
  return refused(
    `No good replica of ${describePlace(place)} (tablet ${place.tablet.id}) is alive: ${states.join(', ')}`,
  );
}

const scanned = ({ id, rows, bytes, checksum, version }: Rowset): ScannedRowset => ({
  id,
  rows,
  bytes,
  checksum,
  version,
});

class Scheduler {
  readonly #view: ClusterView;
  readonly #aliveIds: readonly number[];
  readonly #rowsetsOf: (place: TabletPlace) => readonly Rowset[];
  readonly #pendingId: number | undefined;
  readonly shares = new Map<number, OpenShare>();
  /** By exchange id: the backend of each slot of the sending fragment. */
  readonly senderSlots = new Map<number, readonly number[]>();
  /** The same for shared results, with the slots that have nothing to do. */
  readonly #producerSlots = new Map<number, (number | undefined)[]>();
  readonly routes = new Map<number, ExchangeRoute>();

  constructor(view: ClusterView, rowsetsOf: (place: TabletPlace) => readonly Rowset[], pendingId: number | undefined) {
    this.#pendingId = pendingId;
    this.#view = view;
    this.#aliveIds = [...view.state.backends.keys()].filter((id) => isAlive(view, id));
    this.#rowsetsOf = rowsetsOf;
    if (this.#aliveIds.length === 0) throw refused('No backend is alive; SHOW BACKENDS says why');
  }

  /** Returns the backend of each slot; undefined for a slot that has nothing to do. Senders come before receivers. */
  place(fragment: Fragment, preferred: DistributedPlan['rootHosts']): (number | undefined)[] {
    // Each fragment breaks ties by itself, as in Doris. Choosing the replica next to a row's destination would make
    // a shuffle look free wherever every backend has every bucket.
    const random = seededRandom(fragment.id + 1);
    const slots = this.#placeRegion(fragment.root, new Map(), random, preferred);
    const [exchangeId, packed] = [exchangeIdOf(fragment), packFragment(fragment)];
    for (const [backendId, ownSlots] of groupBy(slots.keys(), (slot) => slots[slot])) {
      if (backendId !== undefined) this.#share(backendId).fragments.push({ exchangeId, packed, slots: ownSlots });
    }
    const { sink } = fragment;
    if (sink.kind === 'exchange' && sink.routing.kind === 'keep') {
      this.#producerSlots.set(sink.exchangeId, slots);
      this.routes.set(sink.exchangeId, { kind: 'keep', senders: [], receivers: [] });
    }
    return slots;
  }

  #share(backendId: number): OpenShare {
    return getOrCreate(this.shares, backendId, () => ({ fragments: [], tablets: new Map(), slotTablets: new Map() }));
  }

  #placeRegion(
    root: PlanNode,
    loads: Map<number, number>,
    random: () => number,
    preferred?: DistributedPlan['rootHosts'],
  ): (number | undefined)[] {
    const region = regionOf(root);
    const scans = region.filter((node) => node.kind === 'scan');
    const receives = region.filter((node) => node.kind === 'receive');
    const union = region.find((node) => node.kind === 'union' && node.slotCounts);
    const reader = region.find((node) => node.kind === 'sharedRead');
    const isScanOnly =
      !region.some(({ kind }) => kind === 'values' || kind === 'numbers' || kind === 'load') &&
      receives.every(({ routing }) => routing.kind === 'broadcast');

    const slotPlaces = range(union || reader ? 0 : slotCountOf(root)).map((slot) =>
      scans.flatMap(({ tableId, slotTablets }) =>
        slotTablets![slot]!.map((id) => findTablet(this.#view.state.tables.get(tableId)!, id)!),
      ),
    );
    const hasRows = (place: TabletPlace): boolean =>
      this.#visibleOf(place).length > 0 || this.#pendingOf(place).length > 0;
    const isAllEmpty = !slotPlaces.flat().some(hasRows);

    const chooseFor = (places: readonly TabletPlace[], slot: number): number | undefined => {
      const filled = places.filter(hasRows);
      // An aggregate of no rows still has a row to give, so one slot always runs.
      if (isScanOnly && filled.length === 0 && !(isAllEmpty && slot === 0)) return undefined;
      const gatherers = receives.flatMap(({ routing, id }) =>
        routing.kind === 'gather' ? [this.#busiest(this.senderSlots.get(id!)!)] : [],
      );
      const wishes = [preferred?.[slot], places[0]?.tablet.backendIds, gatherers];
      const candidates = wishes.reduce<readonly number[]>(
        (ids, wish) => (ids.some((id) => wish?.includes(id)) ? ids.filter((id) => wish!.includes(id)) : ids),
        this.#holdersOf(filled),
      );
      const backendId = minBy(candidates, (id) => (loads.get(id) ?? 0) + random())!;
      loads.set(backendId, (loads.get(backendId) ?? 0) + 1);
      for (const { id, slotTablets } of scans)
        getOrCreate(this.#share(backendId).slotTablets, id!, () => new Map()).set(slot, slotTablets![slot]!);
      for (const place of places)
        this.#share(backendId).tablets.set(place.tablet.id, {
          tabletId: place.tablet.id,
          rowsets: this.#visibleOf(place).map(scanned),
          ...(this.#pendingId === undefined ? {} : { pendingRowsets: this.#pendingOf(place).map(scanned) }),
        });
      return backendId;
    };

    const slots = union
      ? inputsOf(union).flatMap((input) => this.#placeRegion(input, loads, random))
      : reader
        ? this.#producerSlots.get(reader.sharedId)!
        : slotPlaces.map(chooseFor);
    const hosts = slots.filter((id) => id !== undefined);
    for (const { id, routing } of receives) {
      const senders = [...new Set(this.senderSlots.get(id!))];
      this.routes.set(id!, {
        kind: routing.kind,
        senders,
        receivers: routing.kind === 'broadcast' ? [...new Set(hosts)] : hosts,
      });
    }
    return slots;
  }

  /** A query that applies a pending write has no use for the tablets that the write leaves alone. */
  #visibleOf(place: TabletPlace): readonly Rowset[] {
    return this.#pendingId !== undefined && this.#pendingOf(place).length === 0 ? [] : this.#rowsetsOf(place);
  }

  #pendingOf({ tablet }: TabletPlace): readonly Rowset[] {
    return this.#pendingId === undefined ? [] : tablet.rowsets.filter(({ pendingIn }) => pendingIn === this.#pendingId);
  }

  #busiest(slots: readonly number[]): number {
    return minBy([...groupBy(slots, (id) => id)], ([, own]) => -own.length)![0];
  }

  /** The live backends that have all the tablets. */
  #holdersOf(places: readonly TabletPlace[]): readonly number[] {
    let holders = this.#aliveIds;
    for (const place of places) {
      const readable = readableReplicas(this.#view, place.tablet);
      if (readable.length === 0) throw noReplicaError(this.#view, place);
      holders = holders.filter((id) => readable.includes(id));
      if (holders.length === 0)
        throw refused(
          `No live backend has ${describePlace(place)} together with the same bucket of the other tables; is their group marked stable by hand?`,
        );
    }
    return holders;
  }
}

export function schedule(
  { fragments, rootHosts }: DistributedPlan,
  view: ClusterView,
  rowsetsOf: (place: TabletPlace) => readonly Rowset[],
  pendingId?: number,
): Schedule {
  const scheduler = new Scheduler(view, rowsetsOf, pendingId);
  const hosts = new Map<number, readonly number[]>();
  for (const fragment of fragments.toReversed()) {
    const slots = scheduler.place(fragment, fragment.id === 0 ? rootHosts : undefined).filter((id) => id !== undefined);
    hosts.set(fragment.id, [...new Set(slots)]);
    if (fragment.sink.kind === 'exchange') scheduler.senderSlots.set(fragment.sink.exchangeId, slots);
  }
  scheduler.routes.set(RESULT_EXCHANGE, { kind: 'gather', senders: hosts.get(0)!, receivers: [FRONTEND_ID] });
  return { shares: scheduler.shares, routes: scheduler.routes, hosts };
}
