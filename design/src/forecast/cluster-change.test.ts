import { expect, test } from 'vitest';
import { planPlacement } from '#compiler/cluster/balance';
import { planCopies, planTrims, recordCopies } from '#compiler/cluster/repair';
import { OfflineSchema } from '#compiler/ddl/offline-schema';
import { allTablets } from '#compiler/schema/model';
import { put } from '#compiler/schema/state';
import { range, seededRandom, sumOf } from '#shared/collections';
import { changeLines } from '../report/change-text.ts';
import { Schema } from '../workload/schema.ts';
import { forecastChange, simulateChange } from './cluster-change.ts';
import { SimulatedCluster } from './simulated-cluster.ts';
import { placeSchema } from './simulated-layout.ts';

function table(name, { buckets, replicas, group = '', partitions = 1, properties = '' }) {
  return `CREATE TABLE ${name} (k INT) PARTITION BY RANGE(k) (FROM (0) TO (${partitions}) INTERVAL 1)
    DISTRIBUTED BY HASH(k) BUCKETS ${buckets}
    PROPERTIES ("replication_num" = "${replicas}", "colocate_with" = "${group}" ${properties});`;
}

const schemaOf = (...tables) => new Schema({ name: 'schema.sql', text: tables.join('\n') }, 'db');
/** At 8 Mbit/s, a bucket of one partition takes a second. */
const BUCKET_BYTES = 1e6;
const bytesOf = (_, { tablets }) => tablets.length * BUCKET_BYTES;
const forecast = (schema, backends, change) => forecastChange(schema, backends, { copyMbps: 8, ...change }, bytesOf);

/** Every tablet of every table, placed by the DDL itself and moved as the FE's maintenance moves it. */
class WholeCluster {
  config = { colocate_group_relocate_delay_second: 0 };
  nowMs = 0;
  deadIds = [];
  deadSinceMs = (id) => (this.deadIds.includes(id) ? 0 : undefined);

  constructor(sql, backendCount) {
    this.state = new OfflineSchema({ backendCount, database: 'db' }).run(sql).state;
    for (const one of this.state.tables.values()) {
      const tablets = allTablets([one]).map((tablet) => ({
        ...tablet,
        rowsets: [{ id: `r${tablet.id}`, bytes: BUCKET_BYTES, holders: tablet.backendIds }],
      }));
      this.state.commit([{ op: 'tablets', tableId: one.id, tablets }]);
    }
    this.settle();
  }

  replicas() {
    const ungrouped = allTablets([...this.state.tables.values()].filter(({ groupId }) => groupId === undefined));
    const sequences = [...this.state.groups.values()].flatMap(({ sequence }) => sequence);
    return [...sequences, ...ungrouped.map(({ backendIds }) => backendIds)].flatMap((ids, at) =>
      ids.map((id) => `${at} ${id}`),
    );
  }

  settle() {
    const before = new Set(this.replicas());
    let bytesMoved = 0;
    for (let edits = planPlacement(this, true); edits.length > 0; edits = planPlacement(this, true)) {
      this.state.commit(edits);
      const copies = planCopies(this);
      bytesMoved += sumOf(copies, ({ rowset }) => rowset.bytes);
      this.state.commit(recordCopies(this.state, copies));
      this.state.commit(planTrims(this, () => false));
    }
    return { bucketsMoved: this.replicas().filter((replica) => !before.has(replica)).length, bytesMoved };
  }

  follow({ addedCount, decommissioned, lost }) {
    const { state } = this;
    const backendAt = (number) => [...state.backends.values()][number - 1];
    state.commit(range(addedCount).map(() => put({ ...backendAt(1), id: state.allocateId() })));
    state.commit(decommissioned.map((number) => put({ ...backendAt(number), state: 'decommissioning' })));
    const resizing = this.settle();
    this.deadIds = lost.map((number) => backendAt(number).id);
    const repair = this.settle();
    return {
      bucketsMoved: resizing.bucketsMoved + repair.bucketsMoved,
      bytesMoved: resizing.bytesMoved + repair.bytesMoved,
    };
  }
}

test('a stand-in for each group moves what the group itself moves, in random schemas', () => {
  let movingCount = 0;
  for (const seed of range(60)) {
    const random = seededRandom(seed);
    const below = (count) => Math.floor(random() * count);
    const shape = () => ({ buckets: 1 + below(12), replicas: 1 + below(3) });
    const groups = range(3).map((index) => ({ ...shape(), group: `g${index}` }));
    const tables = range(1 + below(7)).map((index) =>
      table(`t${index}`, { ...(groups[below(5)] ?? shape()), partitions: 1 + below(4) }),
    );
    const backends = 3 + below(6);
    const expected = forecast(schemaOf(...tables), backends, { toBackends: 3 + below(8), lose: below(3) });
    const { bucketsMoved, bytesMoved } = expected;
    expect(new WholeCluster(tables.join('\n'), backends).follow(expected), `seed ${seed}`).toEqual({
      bucketsMoved,
      bytesMoved,
    });
    movingCount += Number(bucketsMoved > 0);
  }
  expect(movingCount).toBeGreaterThan(45);
});

test.each([{ toBackends: 24 }, { toBackends: 15 }, { lose: 1 }])(
  'a sample of partitions comes near all: %o',
  (change) => {
    const schema = schemaOf(
      ...[16, 32, 50, 7].map((buckets, index) =>
        table(`t${index}`, { buckets, replicas: 3, partitions: 150 + 30 * index }),
      ),
    );
    const [whole, sampled] = [Infinity, 1500].map((maxTablets) =>
      simulateChange(schema, new SimulatedCluster(placeSchema(schema, 20, bytesOf, maxTablets)), {
        ...change,
        copyMbps: 8,
      }),
    );
    expect([whole.ungrouped.isSampled, sampled.ungrouped.isSampled]).toEqual([false, true]);
    const errorIn = (figure) => Math.abs(sampled[figure] / whole[figure] - 1);
    expect(Math.max(errorIn('bucketsMoved'), errorIn('bytesMoved'))).toBeLessThan(0.02);
    expect(errorIn('seconds')).toBeLessThan(0.25);
  },
);

test('a new backend receives everything, so groups take turns at it, and ahead of other tables', () => {
  const schema = schemaOf(
    table('a', { buckets: 4, replicas: 3, group: 'small' }),
    table('b', { buckets: 4, replicas: 3, group: 'large', partitions: 9 }),
    table('c', { buckets: 4, replicas: 3, group: 'large' }),
    table('d', { buckets: 4, replicas: 3, partitions: 2 }),
  );
  expect(forecast(schema, 3, { toBackends: 4 })).toMatchObject({
    ...{ bucketsMoved: 3 + 3 + 6, tabletsMoved: 3 + 30 + 6, bytesMoved: 39e6, seconds: 39, waitSeconds: 0 },
    groups: [
      { name: 'small', bucketsMoved: 3, bytesMoved: 3e6, leastUnstableSeconds: 3, unstableSeconds: 33 },
      { name: 'large', bucketsMoved: 3, bytesMoved: 30e6, leastUnstableSeconds: 30, unstableSeconds: 33 },
    ],
    ungrouped: { bucketsMoved: 6, bytesMoved: 6e6, evenShareBytes: 6e6 },
  });
});

test('a decommissioned backend with the only replicas sends everything', () => {
  const change = forecast(schemaOf(table('a', { buckets: 12, replicas: 1, group: 'g' })), 4, { toBackends: 3 });
  expect(change).toMatchObject({ decommissioned: [4], bucketsMoved: 3, seconds: 3, waitSeconds: 0, risks: [] });
});

test('the wait for a dead backend is kept apart from the copying', () => {
  const change = forecast(schemaOf(table('a', { buckets: 4, replicas: 3, group: 'g' })), 4, { lose: 1 });
  expect(change).toMatchObject({ backendsAfter: 3, bucketsMoved: 3, seconds: 1, waitSeconds: 1800, risks: [] });
  expect(change.groups).toMatchObject([{ unstableSeconds: 1, waitSeconds: 1800 }]);
  expect(changeLines(change).slice(0, 2)).toEqual([
    'Forecast of losing backend 4, from 4 backends to 3',
    '  3 bucket replicas, 2.9 MB; 1 s of copying at 8 Mbit/s for each backend',
  ]);
});

test('a loss tells which tables lose rows, a quorum or replicas, and which groups do not recover', () => {
  const schema = schemaOf(
    table('one', { buckets: 3, replicas: 1, group: 'a' }),
    table('two', { buckets: 3, replicas: 2 }),
    table('lenient', { buckets: 3, replicas: 2, properties: ', "min_load_replica_num" = "1"' }),
    table('three', { buckets: 3, replicas: 3, group: 'b' }),
  );
  const risksOf = (change) => change.risks.map(({ name, kind }) => `${name} ${kind}`);
  const change = forecast(schema, 3, { lose: 1 });
  expect(risksOf(change)).toEqual(['one data', 'two writes', 'three replicas']);
  expect(change.groups.map(({ unstableSeconds, reason }) => [unstableSeconds, reason])).toEqual([
    [undefined, 'no replica is left of 1 of its 3 buckets'],
    [undefined, expect.stringContaining('2 backends cannot hold its 3 replicas')],
  ]);
  expect(risksOf(forecast(schema, 3, { lose: 2 }))).toContain('three writesForGood');
});

test('a table that the simulated death spares is still said to be at risk', () => {
  const schema = schemaOf(table('a', { buckets: 1, replicas: 1 }), table('b', { buckets: 1, replicas: 1 }));
  const change = forecast(schema, 2, { lose: 1 });
  expect(change.risks.map(({ name, kind, isSimulated }) => [name, kind, isSimulated])).toEqual([
    ['a', 'data', false],
    ['b', 'data', true],
  ]);
  expect(changeLines(change).at(-1)).toMatch(/if other backends die instead.*: a$/);
});

test.each([
  [2, { toBackends: 4 }, 'has 3 replicas, which 2 backends cannot hold, so it cannot be created'],
  [4, { toBackends: 2 }, 'Doris would refuse the decommission'],
  [4, { toBackends: 3, lose: 3 }, '--lose must be a whole number that leaves one of the 3 backends'],
  [4, { toBackends: 0 }, '--to-backends must be'],
  [4, { lose: 1, copyMbps: 0 }, '--copy-mbps must be above 0'],
])('on %i backends, %o is refused', (backends, change, message) => {
  expect(() => forecast(schemaOf(table('a', { buckets: 3, replicas: 3 })), backends, change)).toThrow(message);
});
