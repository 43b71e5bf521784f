// `--baseline` and `--markdown`.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { readInputs } from '../../dist/cli/src/design/files.js';
import { compareWithBaseline, parseBaseline } from '../../dist/design/src/check/baseline.js';
import { runCheck } from '../../dist/design/src/check/check.js';
import { markdownText } from '../../dist/design/src/report/markdown.js';
import { flagsOf, writeInputs } from '../support/design.ts';
import { colo } from '../support/processes.ts';

const tableOf = (name, { key = 'id', rows = '1B', buckets = 24 } = {}) => `-- rows: ${rows}
CREATE TABLE ${name} (id BIGINT, x BIGINT, y BIGINT) DISTRIBUTED BY HASH(${key}) BUCKETS ${buckets}
PROPERTIES ("colocate_with" = "g${buckets}");\n`;
const LOCAL = 'SELECT count(*) FROM a JOIN b USING (id);\n';
const MOVING = '-- expect: colocate\nSELECT count(*) FROM a JOIN b USING (x);\n';
const MAIN = { 'schema.sql': tableOf('a') + tableOf('b'), 'queries.sql': LOCAL + MOVING };

const reportOf = (files, flags) => runCheck(readInputs(writeInputs(files)).workload, undefined, flags);

async function against(main, branch, flags) {
  const baseline = parseBaseline('main.json', JSON.stringify(await reportOf(main)));
  const { ok, comparison, findings } = compareWithBaseline(
    await reportOf({ ...main, ...branch }, flags),
    'main.json',
    baseline,
  );
  const errors = findings.flatMap(({ severity, message }) => (severity === 'error' ? message : []));
  return { ok, verdicts: comparison.map(({ verdict }) => verdict), errors };
}

test('what failed on main too, moved down the file or grew with its table does not fail', async () => {
  expect((await reportOf(MAIN)).ok).toBe(false);
  const branch = {
    'schema.sql': tableOf('a', { rows: '3B' }) + tableOf('b', { rows: '3B' }),
    'queries.sql': `SELECT max(y) FROM a;\n${MOVING}\n${LOCAL.replace(' JOIN', '\n  JOIN')}`,
  };
  expect(await against(MAIN, branch)).toEqual({ ok: true, verdicts: ['new', 'same', 'same'], errors: [] });
});

test('a lost colocation fails without any note, and a gained one is told', async () => {
  const { verdicts, errors } = await against(MAIN, {
    'schema.sql': tableOf('a', { key: 'x' }) + tableOf('b', { key: 'x' }),
  });
  expect(verdicts).toEqual(['worse', 'better']);
  expect(errors).toEqual([
    expect.stringMatching(/^worse than the baseline: it has 0 colocated joins, down from 1: .*lacks/),
    expect.stringMatching(/it moves [\d.]+ GB, up from 0 B/),
  ]);
});

test.each([
  ['an edit that loses a colocation', LOCAL.replace('(id)', '(y)') + MOVING, ['worse', 'same']],
  ['an edit that moves more columns', LOCAL + MOVING.replace('count(*)', 'max(a.y + b.y)'), ['same', 'worse']],
  ['a query that no longer binds', LOCAL.replace('(id)', '(z)') + MOVING, ['worse', 'same']],
  ['a new query that fails its note', LOCAL + MOVING + MOVING.replace('(x)', '(y)'), ['same', 'same', 'new']],
])('%s fails', async (_, queries, verdicts) => {
  expect(await against(MAIN, { 'queries.sql': queries })).toMatchObject({ ok: false, verdicts });
});

test('an edited query is known beside a new one, and a query on other tables is not taken for it', async () => {
  const main = { 'schema.sql': MAIN['schema.sql'] + tableOf('c'), 'queries.sql': LOCAL };
  const edited = `SELECT max(a.y) FROM a JOIN b USING (x);\n${LOCAL.replace('(*)', '(*) AS n')}`;
  const rekeyed = tableOf('a') + tableOf('b', { key: 'x' }) + tableOf('c');
  expect((await against(main, { 'schema.sql': rekeyed, 'queries.sql': edited })).verdicts).toEqual(['new', 'worse']);
  expect(await against(main, { 'queries.sql': 'SELECT max(c.y) FROM a JOIN c USING (x);' })).toMatchObject({
    ok: true,
    verdicts: ['new'],
  });
});

test('the growth of a tiny table does not hide a worse plan', async () => {
  const queries = 'SELECT max(a.y) FROM a JOIN b USING (id) JOIN c ON c.id = a.x;';
  const schemaWith = (key, rows) =>
    tableOf('a', { key }) + tableOf('b', { key: 'y' }) + tableOf('c', { rows, buckets: 1 });
  const main = { 'schema.sql': schemaWith('id', '10'), 'queries.sql': queries };
  expect((await against(main, { 'schema.sql': schemaWith('y', '500') })).verdicts).toEqual(['worse']);
});

test('a new query does not make another worse by changing what is guessed', async () => {
  const main = {
    'schema.sql': MAIN['schema.sql'] + tableOf('c', { rows: '500M' }),
    'queries.sql': 'SELECT x, count(*) FROM a GROUP BY x;\n',
  };
  const more = `${main['queries.sql']}SELECT count(*) FROM a JOIN c ON a.x = c.id;`;
  expect((await against(main, { 'queries.sql': more })).verdicts).toEqual(['same', 'new']);
});

test('skew and bucket counts fail only when they are new', async () => {
  const hot = (share) =>
    `ALTER TABLE a MODIFY COLUMN id SET STATS ('row_count' = '1e9', 'ndv' = '1e8', 'hot_values' = '7 :${share}');`;
  const main = { ...MAIN, 'schema.sql': MAIN['schema.sql'] + hot(0.2) };
  expect((await against(main, {}, { maxSkew: 2 })).ok).toBe(true);
  expect((await against(main, { 'schema.sql': MAIN['schema.sql'] + hot(0.4) })).errors).toEqual([
    expect.stringContaining('largest bucket of a is 10.20 times the mean, up from 5.60'),
  ]);
  const many = { 'schema.sql': tableOf('a', { buckets: 2400 }) + tableOf('b', { buckets: 2400 }) };
  expect((await against(MAIN, many)).errors[0]).toContain('a has too many buckets with 2400, where it had 24');
  const withBuckets = (buckets) => ({
    ...MAIN,
    'schema.sql': ['a', 'b'].map((name) => tableOf(name, { rows: '90B', buckets })).join(''),
  });
  expect((await against(withBuckets(10), withBuckets(1))).errors[0]).toContain(
    'a has too few buckets with 1, where it had 10',
  );
  expect((await against(withBuckets(1), withBuckets(10))).errors).not.toContainEqual(
    expect.stringContaining('buckets with'),
  );
});

test.each(['', 'null', '{"queries": [{}], "tables": []}', '3 queries, 0 errors'])('%j is no baseline', (text) => {
  expect(() => parseBaseline('main.json', text)).toThrow('main.json is not what `colo check --json` prints');
});

test('the command reads a baseline as PowerShell saves it, and writes a before-and-after table', async () => {
  const { stdout } = await colo(['check', '--json', ...flagsOf(writeInputs(MAIN))]);
  const options = writeInputs({ ...MAIN, 'schema.sql': tableOf('a', { key: 'y' }) + tableOf('b') });
  const [baseline, markdown] = ['main.json', 'summary.md'].map((name) => join(dirname(options.schema), name));
  writeFileSync(baseline, Buffer.from(`\uFEFF${stdout.trim()}\r\n`, 'utf16le'));
  expect((await colo(['check', ...flagsOf({ ...options, baseline, markdown })])).status).toBe(1);
  expect(readFileSync(markdown, 'utf8')).toMatch(
    /^### colo check failed\n.*queries\.sql:1 \| worse \| 1 of 1 \| 0 of 1 \| 0 B \| [\d.]+ GB \|/s,
  );

  await colo(['check', ...flagsOf({ ...options, baseline: `${baseline}.gone`, markdown })]);
  expect(readFileSync(markdown, 'utf8')).toMatch(/^### colo check could not run\n\n.*does not exist/);
});

test.each(['check', 'advise', 'forecast'])("users' text stays text in the Markdown of %s", async (command) => {
  const column = '`<img src=x> | [a](http://b) @c`';
  const options = writeInputs({
    'schema.sql': (tableOf('a') + tableOf('b'))
      .replaceAll('x BIGINT', `${column} BIGINT`)
      .replaceAll('HASH(id)', `HASH(${column})`),
    'queries/*bold* <b>.sql': `-- expect: colocate\n${LOCAL}`,
  });
  const markdown = join(dirname(options.schema), 'summary.md');
  await colo([command, ...flagsOf({ ...options, markdown })]);
  const text = readFileSync(markdown, 'utf8');
  expect(text).toContain('&#60;img src=x&#62; &#124;');
  expect(text).not.toMatch(/[<[*@]|http:/);
});

test('ordinary names are left readable', () => {
  expect(['q/order_items.sql:5', '_x_', '- a\n# b', '1. a', 'www.b.c', ':tada:'].map(markdownText)).toEqual([
    'q/order_items.sql:5',
    '&#95;x&#95;',
    '&#45; a &#35; b',
    '1&#46; a',
    'www&#46;b.c',
    '&#58;tada:',
  ]);
});
