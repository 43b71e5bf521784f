// The design tools with no data, and so with no cluster.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { readInputs } from '../../dist/cli/src/design/files.js';
import { adviceFrom } from '../../dist/design/src/advise/advice.js';
import { advise } from '../../dist/design/src/advise/advisor.js';
import { runCheck } from '../../dist/design/src/check/check.js';
import { adviceText } from '../../dist/design/src/report/advice-text.js';
import { flagsOf, writeInputs } from '../support/design.ts';
import { colo } from '../support/processes.ts';

const pathOf = (path) => fileURLToPath(new URL(path, import.meta.url));
const fixture = (path) => pathOf(`../fixtures/design/${path}`);
const workloadOf = (options) => readInputs(options).workload;
const check = async (options) => runCheck(workloadOf(options));
const strategiesOf = ({ queries }) => queries.map(({ joins }) => joins.map(({ strategy }) => strategy).join());
const SHOP = { schema: pathOf('../../examples/shop/schema.sql'), queries: pathOf('../../examples/shop/queries.sql') };

test.each(['check', 'advise'])('%s plans for 1,000 backends where no process may be started', async (command) => {
  const permission = process.allowedNodeEnvironmentFlags.has('--permission') ? 'permission' : 'experimental-permission';
  const env = { ...process.env, NODE_OPTIONS: `--${permission} --allow-fs-read=*` };
  const { stdout } = await colo([command, '--json', ...flagsOf({ ...SHOP, backends: 1000 })], { env });
  expect(JSON.parse(stdout)).toMatchObject({ backends: 1000, measured: false, queries: [{}, {}, {}] });
});

test('with data, so many backends are a mistake of usage', async () => {
  const { status, stderr } = await colo(['check', ...flagsOf({ ...SHOP, data: pathOf('.'), backends: 1000 })]);
  expect([status, stderr]).toEqual([2, expect.stringContaining('Leave out --data')]);
});

test.each(['schema.sql', 'migrated.sql'])('each statement of a job is planned or passed over on %s', async (name) => {
  const result = await check({ schema: fixture(`migration/${name}`), queries: fixture('migration/queries.sql') });
  expect(strategiesOf(result)).toEqual(Array(5).fill('COLOCATE'));
  expect(result.findings).toMatchObject([
    { severity: 'warning', line: 5, message: expect.stringContaining('TRUNCATE is passed over') },
  ]);
});

const DYNAMIC = { schema: fixture('dynamic-buckets/schema.sql'), queries: fixture('dynamic-buckets/queries.sql') };

test("dynamic partitions have their rule's bucket count, and a fix says that it changes one", async () => {
  const { tables, queries } = await check(DYNAMIC);
  expect(tables.map(({ buckets }) => buckets)).toEqual([32, 16]);
  const { advice, statements } = queries[0].joins[0].fix;
  expect(advice).toMatch(/rebuild p .*with 32 buckets in place of 16/);
  const { schema } = writeInputs({ 'schema.sql': readFileSync(DYNAMIC.schema, 'utf8') + statements.join('\n') });
  expect(await check({ ...DYNAMIC, schema })).toMatchObject({ ok: true });
});

test('advice makes the bucket counts of dynamic partitions equal, and says so', async () => {
  const outcome = await advise(workloadOf(DYNAMIC));
  expect(adviceText(adviceFrom(outcome))).toMatch(
    /^p\n +was +HASH\(id\) BUCKETS 16\n +now +HASH\(id\) BUCKETS 32, group/m,
  );
  const { text } = outcome.after.workload.schema.source;
  expect(text.match(/(?<="dynamic_partition.buckets"=")\d+/g)).toEqual(['32', '32']);
  expect(await check({ ...DYNAMIC, schema: writeInputs({ 'schema.sql': text }).schema })).toMatchObject({ ok: true });
});

test("a group refuses a rule whose bucket count is not the group's", async () => {
  await expect(check({ ...DYNAMIC, schema: fixture('dynamic-buckets/mismatch.sql') })).rejects.toThrow(
    /mismatch\.sql, line 5: .*16/,
  );
});
