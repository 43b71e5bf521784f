// examples/walkthrough.sql, with the outputs that its comments describe.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { statementsOf } from '#client/connection/statements';
import { withCluster } from '../support/cluster.ts';
import { findProgram, start, temporaryDir } from '../support/processes.ts';

const script = readFileSync(new URL('../../examples/walkthrough.sql', import.meta.url), 'utf8');
const statements = statementsOf(script).map(({ sql }) => sql);
const firstQuery = statements.findIndex((sql) => sql.startsWith('explain'));
const [explain, join, status, groups, moveToGroup2, explainAgain, leaveGroup, groupsAgain] =
  statements.slice(firstQuery);

const JOINED = [
  '1 | 2021-06-01 | beijing | /a | 1 | beijing | new name',
  '1 | 2022-06-01 | beijing | /b | 1 | beijing | new name',
  '2 | 2022-03-05 | 上海 | /c | 2 | 上海 | 李雷',
  '9007199254740993 | 2022-01-01 | oslo | /d | 9007199254740993 | oslo | Åse',
];

async function checkColocated(db) {
  const plan = (await db.lines(explain)).join('\n');
  expect(plan).toContain('join op: INNER JOIN(COLOCATE[])[]');
  expect(plan.match(/equal join conjunct/g)).toHaveLength(2);
  expect(plan.slice(plan.indexOf('VHASH JOIN'))).toMatch(/^VHASH JOIN(?![\s\S]*EXCHANGE)/);
  expect((await db.lines(join)).sort()).toEqual(JOINED);
  expect(await db.lines(status)).toContain('Last_query_shuffle_bytes | 0');

  const [group, ...others] = await db.query(groups);
  expect(others).toEqual([]);
  expect(group).toEqual({
    GroupId: expect.stringMatching(/^\d+\.\d+$/),
    GroupName: `${group.GroupId.split('.')[0]}_group1`,
    TableIds: expect.stringMatching(/^\d+, \d+$/),
    BucketsNum: '8',
    ReplicaAllocation: 'tag.location.default: 3',
    DistCols: 'bigint(20), varchar(32)',
    IsStable: 'true',
    ErrorMsg: '',
  });
  const buckets = await db.query(`show proc '/colocation_group/${group.GroupId}'`);
  expect(buckets.map((row) => row.BucketIndex)).toEqual([...'01234567']);
  for (const row of buckets)
    expect(row['{"location" : "default"}'].split(', ').sort()).toEqual(['10001', '10002', '10003']);
  return { group, buckets };
}

async function checkMoved(db) {
  await db.query(moveToGroup2);
  const plan = (await db.lines(explainAgain)).join('\n');
  expect(plan).toMatch(/join op: INNER JOIN\((BUCKET_SHUFFLE|BROADCAST|PARTITIONED)\)/);
  expect(plan).toContain('not colocated: the tables are in different groups');
  expect((await db.lines(join)).sort()).toEqual(JOINED);
  expect((await db.counters()).shuffle_bytes).toBeGreaterThan(0);

  await db.query(leaveGroup);
  expect(await db.query(groupsAgain)).toMatchObject([
    { GroupName: expect.stringMatching(/_group1$/), TableIds: expect.stringMatching(/^\d+$/) },
  ]);
}

test('the walk-through passes, and again after a restart', async () => {
  const dataDir = temporaryDir();
  const before = await withCluster({ dataDir }, async (cluster) => {
    const db = await cluster.connect();
    await db.run(...statements.slice(0, firstQuery));
    const layout = await checkColocated(db);
    await checkMoved(db);
    await db.query("alter table user_live set ('colocate_with' = 'group1')");
    return layout;
  });
  await withCluster({ dataDir }, async (cluster) => {
    const db = await cluster.connect('demo');
    expect(await checkColocated(db)).toEqual(before);
    await checkMoved(db);
  });
});

const client = findProgram('mysql', 'mariadb');

test.skipIf(!client)('the walk-through runs in the mysql or mariadb client', async () => {
  await withCluster({}, async ({ ports }) => {
    const args = ['--no-defaults', '-h127.0.0.1', `-P${ports.queryPort}`, '-uroot', '--default-character-set=utf8mb4'];
    const { status, stdout } = await start(client, args, { input: script }).ended;
    expect(status).toBe(0);
    expect(stdout.split('\n')).toEqual(
      expect.arrayContaining([...JOINED.map((row) => row.replaceAll(' | ', '\t')), 'Last_query_shuffle_bytes\t0']),
    );
  });
});
