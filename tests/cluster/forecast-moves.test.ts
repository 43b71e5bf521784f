// What real processes move, against the forecast; and `colo drill` on a user's tables.
import { expect, test } from 'vitest';
import { movedBetween, readSizes, settledPlacement } from '#cli/drill/placement';
import { REHEARSAL_CONFIG } from '#cli/drill/rehearsal';
import { forecastChange, simulateChange } from '#design/forecast/cluster-change';
import { SimulatedCluster } from '#design/forecast/simulated-cluster';
import { placeSchema } from '#design/forecast/simulated-layout';
import { Schema } from '#design/workload/schema';
import { range } from '#shared/collections';
import { table, withCluster } from '../support/cluster.ts';
import { csv, flagsOf, writeInputs } from '../support/design.ts';
import { colo } from '../support/processes.ts';

const COLUMNS = 'k INT, d INT';
const BY_DAY = 'PARTITION BY RANGE(d) (FROM (0) TO (3) INTERVAL 1)';
const ROWS = range(3000).map((row) => `${row}\t${row % 3}\n`);

test('adding, decommissioning and losing backends move the buckets that are forecast', async () => {
  const definitions = [
    table('facts', COLUMNS, { buckets: 7, replicas: 3, group: 'a', clauses: BY_DAY }),
    table('events', COLUMNS, { buckets: 6, replicas: 2, clauses: BY_DAY }),
    table('users', COLUMNS, { buckets: 7, replicas: 3, group: 'a' }),
    table('single', COLUMNS, { buckets: 6, replicas: 1, group: 'b' }),
    table('lookup', COLUMNS, { buckets: 3, replicas: 1 }),
    table('pairs', COLUMNS, { buckets: 5, replicas: 2, group: 'c' }),
    table('few', COLUMNS, { buckets: 1, replicas: 2, group: 'd' }),
  ];
  await withCluster({ backends: 5, threads: 1, config: Object.fromEntries(REHEARSAL_CONFIG) }, async (cluster) => {
    const db = await cluster.fresh();
    const schema = new Schema({ name: 'schema.sql', text: definitions.join(';\n') }, db.name);
    await db.run(...definitions);
    for (const { name } of schema.tables) await db.load(name, ROWS.join(''));
    await db.run('ADMIN SET FRONTEND CONFIG ("colo_group_balance_delay_second" = "0")');
    const bytesOf = await readSizes(db.client, schema);
    const simulated = new SimulatedCluster(placeSchema(schema, 5, bytesOf));
    const idOf = (number) => cluster.backends[number - 1].id;
    const sequences = () => Promise.all(['facts', 'single', 'pairs', 'few'].map((name) => db.sequence(name)));
    let placement = await settledPlacement(db.client, schema.tables);

    const compare = async (change, carryOut) => {
      const forecast = simulateChange(schema, simulated, { ...change, copyMbps: 100 });
      const [before, sequencesBefore] = [placement, await sequences()];
      await carryOut(forecast);
      placement = await settledPlacement(db.client, schema.tables);
      const { bucketsMoved, bytesMoved } = movedBetween(before, placement);
      const byGroup = (await sequences()).map(
        (sequence, group) =>
          sequence.flatMap((ids, bucket) => ids.filter((id) => !sequencesBefore[group][bucket].includes(id))).length,
      );
      expect(bucketsMoved).toBeGreaterThan(5);
      expect([forecast.bucketsMoved, forecast.groups.map((group) => group.bucketsMoved)]).toEqual([
        bucketsMoved,
        byGroup,
      ]);
      // A forecast takes a partition's buckets to be of one size.
      expect(Math.abs(forecast.bytesMoved / bytesMoved - 1)).toBeLessThan(0.1);
      expect(forecast.groups.map(({ reason }) => reason === undefined)).toEqual(
        (await db.groups()).map(({ IsStable }) => IsStable === 'true'),
      );
      return forecast;
    };

    const growth = await compare({ toBackends: 6 }, () => cluster.addBackend());
    expect(growth).toEqual(forecastChange(schema, 5, { toBackends: 6, copyMbps: 100 }, bytesOf));
    await compare({ toBackends: 4 }, async ({ decommissioned }) => {
      await db.run(`ALTER SYSTEM DECOMMISSION BACKEND ${decommissioned.map((one) => `"${idOf(one)}"`).join(', ')}`);
    });
    const loss = await compare({ lose: 1 }, async ({ lost }) => {
      await cluster.stopBackend(idOf(lost[0]), 'SIGKILL');
      await expect.poll(async () => (await db.query('SHOW BACKENDS')).map(({ Alive }) => Alive)).toContain('false');
      await db.run('ADMIN SET FRONTEND CONFIG ("colocate_group_relocate_delay_second" = "0")');
    });
    const unreadable = [];
    for (const { name } of schema.tables)
      await db.query(`SELECT sum(k) FROM ${name}`).catch(() => unreadable.push(name));
    const lostTables = loss.risks.filter(({ kind, isSimulated }) => kind === 'data' && isSimulated);
    expect(unreadable).toContain('single');
    expect(lostTables.map(({ name }) => name).sort()).toEqual(unreadable.sort());
  });
});

test('a drill on tables with one replica, and with one on every backend, tells what happens to each', async () => {
  const inputs = writeInputs({
    'schema.sql': [
      table('orders', COLUMNS, { replicas: 3, group: 'g', clauses: BY_DAY }),
      table('users', COLUMNS, { replicas: 3, group: 'g' }),
      table('single', COLUMNS, { buckets: 3 }),
    ].join(';\n'),
    'queries.sql': `SELECT count(*) FROM orders JOIN users USING (k);
      SELECT sum(k) FROM single;
      SELECT now(6), count(*) FROM users;
      SELECT absent FROM users;`,
    ...Object.fromEntries(
      ['orders', 'users', 'single'].map((name) => [`data/${name}.csv`, csv('k,d', 600, (row) => [row, row % 3])]),
    ),
  });
  const { status, stdout } = await colo(['drill', ...flagsOf(inputs), '--json']);
  const { ok, findings, timeline } = JSON.parse(stdout);
  expect([status, ok, findings.map(({ line }) => line)]).toEqual([0, true, [4]]);
  const story = timeline.map(({ event, groups: [group], queries: [join, ...others] }) => [
    event.replace(/\d{5}/, 'N'),
    group.isStable,
    join.joins.join() === 'COLOCATE' && join.shuffleBytes === 0,
    [join, ...others].map(({ answer }) => answer).join(' '),
  ]);
  expect(story).toEqual([
    ['all 3 backends are alive', true, true, 'right right varies'],
    ['backend N is killed', true, true, 'right unavailable varies'],
    ['the wait for backend N is over; nothing is copied', true, true, 'right unavailable varies'],
    ['backend N is added; the copies are held back', false, false, 'right unavailable varies'],
    ['the copies are done', true, true, 'right unavailable varies'],
    ['backend N returns', true, true, 'right right varies'],
  ]);
  expect(timeline[1].risks.map(({ name, kind }) => `${name} ${kind}`)).toEqual([
    'orders replicas',
    'users replicas',
    'single data',
  ]);
  const counts = timeline.flatMap(({ moved }) =>
    moved ? [moved.measured.bucketsMoved, moved.forecast.bucketsMoved] : [],
  );
  expect(counts).toEqual([0, 0, 4, 4]);
});

test('a drill needs all three inputs or none', async () => {
  const { status, stderr } = await colo(['drill', '--schema', 'schema.sql']);
  expect([status, stderr]).toEqual([2, expect.stringContaining('also needs --queries and --data')]);
});
