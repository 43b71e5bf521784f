// Drives repair and balance through random histories, with a clock and a cluster that exist only here.
// COLO_SIMULATION_HISTORIES sets how many.
import { expect, test } from 'vitest';
import { planPlacement, withReplicaCount } from '#compiler/cluster/balance';
import { groupHealth } from '#compiler/cluster/health';
import { forgetHolder, isInUse, planCopies, planTrims, recordCopies } from '#compiler/cluster/repair';
import { availableBackends, isAlive } from '#compiler/cluster/view';
import { alterTable } from '#compiler/ddl/alter-table';
import { targetOf } from '#compiler/physical/table-sink';
import { countReplicas } from '#compiler/schema/bucket-loads';
import { resequence } from '#compiler/schema/groups';
import { goodReplicas, livePartitions, tabletPlaces } from '#compiler/schema/model';
import { checkEnoughBackends } from '#compiler/schema/placement';
import { binEntries, dropTable, erase, recoverTable } from '#compiler/schema/recycle-bin';
import { CatalogState, put } from '#compiler/schema/state';
import { createTable, truncateTable } from '#compiler/schema/table-ddl';
import { refuseGap } from '#compiler/syntax/gaps';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { range, seededRandom } from '#shared/collections';
import { ColoError } from '#shared/errors';
import { commitEdits } from '../coordinator/commit.ts';
import { defaultConfig } from './config.ts';

const HISTORIES = Number(process.env.COLO_SIMULATION_HISTORIES ?? 10_000);
const parse = (sql) => parseStatements(sql)[0].statement;

function check(condition, problem) {
  if (!condition) throw new Error(problem);
}

class World {
  state = new CatalogState();
  config = defaultConfig();
  nowMs = 0;
  deadSince = new Map();

  constructor(seed) {
    this.random = seededRandom(seed);
    this.database = { kind: 'database', id: this.state.allocateId(), name: 'db' };
    this.state.commit([put(this.database)]);
    for (const _ of range(this.pick([1, 2, 3, 3, 4, 6]))) this.addBackend();
  }

  deadSinceMs = (id) => this.deadSince.get(id);
  pick = (items) => items[Math.floor(this.random() * items.length)];
  places = () => [...this.state.tables.values()].flatMap((table) => tabletPlaces(table));
  ddl = () => ({
    state: this.state,
    availableIds: availableBackends(this),
    nowMs: this.nowMs,
    warn: () => {},
    onGap: refuseGap,
  });

  addBackend() {
    this.state.commit([
      put({ kind: 'backend', id: this.state.allocateId(), host: 'h', rpcPort: 1, httpPort: 2, state: 'active' }),
    ]);
  }

  /** One thing that a user or the world does. The catalog may refuse it. */
  event() {
    const { state, pick } = this;
    const backend = pick(state.knownBackends());
    const table = pick(state.relationsOf(this.database.id));
    const group = pick([...state.groups.values()]);
    const alter = (change) => alterTable(this.ddl(), table, parse(`ALTER TABLE t ${change}`).changes);
    const create = () => {
      const shape =
        group && this.random() < 0.5
          ? [group.sequence.length, group.replicaCount, group.name]
          : [pick([1, 2, 3, 4, 7]), pick([1, 2, 3]), pick(['', 'a', 'b', 'c', 'd'])];
      const sql = `CREATE TABLE t (k INT) PARTITION BY LIST(k) (PARTITION p VALUES IN (-1)) DISTRIBUTED BY HASH(k) BUCKETS ${shape[0]}
        PROPERTIES ("replication_num" = "${shape[1]}", "colocate_with" = "${shape[2]}")`;
      return createTable(this.ddl(), this.database, `t${state.allocateId()}`, parse(sql).definition);
    };
    const write = () => {
      const rowsets = tabletPlaces(table, livePartitions(table))
        .filter(() => this.random() < 0.6)
        .map(({ tablet }) => ({
          id: `r${state.allocateId()}`,
          rows: 1,
          bytes: 1,
          tabletId: tablet.id,
          holders: targetOf((id) => isAlive(this, id), tablet).backendIds,
          failures: [],
        }));
      return commitEdits(state, { tableId: table.id, write: { rowsets, statistics: [] } });
    };
    const changeReplicas = (count) => {
      checkEnoughBackends(count, availableBackends(this).length);
      return resequence(state, group, withReplicaCount(this, group, count));
    };
    const ofBackends = [
      () => void this.deadSince.set(backend.id, this.deadSinceMs(backend.id) ?? this.nowMs),
      () => void this.deadSince.delete(backend.id),
      () => [
        put({ ...backend, state: backend.state === 'active' && this.random() < 0.6 ? 'decommissioning' : 'active' }),
      ],
      () => this.random() < 0.2 && this.drop(backend),
    ];
    const ofTables = [
      ...Array(4).fill(write),
      () => alter(`SET ("colocate_with" = "${pick(['', 'a', 'b', 'c'])}")`),
      () => alter(`ADD PARTITION p${state.allocateId()} VALUES IN (${state.allocateId()})`),
      () =>
        pick([
          () => truncateTable(this.ddl(), table, { isForced: this.random() < 0.5 }),
          () => dropTable(state, table, this.random() < 0.3, this.nowMs),
          () => alter('DROP PARTITION p'),
        ])(),
    ];
    const binned = pick(binEntries(state));
    const events = [
      create,
      create,
      () => this.addBackend(),
      ...(backend ? ofBackends : []),
      ...(table ? ofTables : []),
      ...(group ? [() => changeReplicas(pick([1, 2, 3]))] : []),
      ...(binned
        ? [() => (this.random() < 0.5 ? erase(state, [binned]) : recoverTable(state, this.database, binned.name, {}))]
        : []),
    ];
    try {
      state.commit(pick(events)() || []);
    } catch (error) {
      if (!(error instanceof ColoError)) throw error;
    }
  }

  drop(backend) {
    this.deadSince.set(backend.id, this.nowMs);
    this.state.commit([put({ ...backend, state: 'dropped' }), ...forgetHolder(this.state, backend.id, () => true)]);
  }

  /** One round of maintenance, in which each copy succeeds with the given chance. Returns how much it did. */
  round(copyChance) {
    const { state } = this;
    const readable = (tablet) => goodReplicas(tablet).some((id) => isAlive(this, id));
    const before = new Map(this.places().map(({ tablet }) => [tablet.id, tablet]));
    const moves = planPlacement(this, true);
    state.commit(moves);
    const copies = planCopies(this).filter(() => this.random() < copyChance);
    for (const copy of copies) {
      check(
        copy.rowset.holders.includes(copy.from) && isAlive(this, copy.from) && isAlive(this, copy.to),
        'a copy cannot be made',
      );
      state.commit(recordCopies(state, [copy]));
    }
    const trims = planTrims(this, () => false);
    state.commit(trims);
    for (const backend of state.knownBackends())
      if (backend.state === 'decommissioning' && !isInUse(state, backend.id)) this.drop(backend);

    for (const { tablet } of this.places()) {
      const old = before.get(tablet.id);
      check(new Set(tablet.backendIds).size === tablet.backendIds.length, 'two replicas share a backend');
      check(
        tablet.rowsets.length === 0 || !readable(old) || readable(tablet),
        'the last live good replica was deleted',
      );
      check(
        tablet.rowsets.every(
          ({ holders }, index) =>
            holders.length >= Math.min(old.rowsets[index].holders.length, tablet.backendIds.length),
        ),
        'a replica was deleted early',
      );
    }
    return moves.length + copies.length + trims.length;
  }

  /** Returns whether every group ended stable. */
  checkSettled() {
    const availableIds = availableBackends(this);
    const spread = (sequence) => {
      const counts = availableIds.map((id) => countReplicas(sequence).get(id) ?? 0);
      return Math.max(...counts) - Math.min(...counts);
    };
    const hasLostRows = (table) =>
      tabletPlaces(table).some(({ tablet }) =>
        tablet.rowsets.some(({ holders }) => !holders.some((id) => isAlive(this, id))),
      );
    const groups = [...this.state.groups.values()];
    for (const group of groups) {
      const { isStable, message } = groupHealth(this, group);
      const members = this.state.membersOf(group);
      for (const { tablet, bucket } of members.flatMap((table) => tabletPlaces(table)))
        check(tablet.backendIds.join() === group.sequence[bucket].join(), 'a tablet is off its sequence');
      check(isStable || /add a backend|restart backend/.test(message), `unstable without advice: ${message}`);
      if (members.some(hasLostRows)) continue;
      check(spread(group.sequence) <= 1, 'a group is unbalanced');
      if (availableIds.length >= group.replicaCount)
        check(
          isStable && message === '' && group.sequence.flat().every((id) => availableIds.includes(id)),
          `not repaired: ${message}`,
        );
    }
    if (![...this.state.tables.values()].some(hasLostRows)) {
      check(spread(groups.flatMap((group) => group.sequence)) <= 1, 'the groups are unbalanced together');
      for (const { tablet, partition } of this.places()) {
        const isRepaired = tablet.backendIds.every(
          (id) => availableIds.includes(id) && goodReplicas(tablet).includes(id),
        );
        check(isRepaired || availableIds.length < partition.replicaCount, 'a tablet was not repaired');
      }
    }
    return groups.every((group) => groupHealth(this, group).isStable);
  }
}

function runHistory(seed) {
  const world = new World(seed);
  for (const _ of range(25)) {
    world.event();
    world.nowMs += world.pick([0, 1000, 30_000, 70_000]);
    if (world.random() < 0.4) world.round(world.random());
  }
  world.nowMs += 100_000;
  for (let rounds = 0; world.round(1) > 0; rounds++) check(rounds < 20, 'it never settles');
  world.nowMs += 1e9;
  check(world.round(1) === 0, 'a settled cluster moves again');
  return world.checkSettled();
}

test(`${HISTORIES} random histories end stable and balanced, or with advice`, () => {
  let stable = 0;
  for (let seed = 1; seed <= HISTORIES; seed++) {
    try {
      stable += Number(runHistory(seed));
    } catch (error) {
      throw new Error(`seed ${seed}: ${error.message}`, { cause: error });
    }
  }
  // Both endings must be common, or the histories are too tame or too wild.
  expect(stable / HISTORIES).toBeGreaterThan(0.5);
  expect(stable / HISTORIES).toBeLessThan(0.98);
}, 300_000);
