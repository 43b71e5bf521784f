// What the Design page and `--html` draw, before any browser has it.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runCheck } from '#design/check/check';
import { Explorer } from '#design/explore/explorer';
import { readWorkload } from '#design/workload/workload';
import { sumOf } from '#shared/collections';
import { csv, flagsOf, randomWorkload, writeInputs } from '../support/design.ts';
import { colo, temporaryDir } from '../support/processes.ts';

const goOn = async () => {};
const idOf = (name) => JSON.stringify(['colo_design', name]);
const open = (schema, queries) =>
  Explorer.open({ schema: [{ name: 's.sql', text: schema }], queries: [{ name: 'q.sql', text: queries }] }, goOn);
const editsOf = (layouts, backends) => ({
  layouts: Object.fromEntries(Object.entries(layouts).map(([name, layout]) => [idOf(name), layout])),
  backends,
});
const explore = (explorer, layouts = {}, backends = undefined) =>
  explorer.layout(editsOf(layouts, backends), goOn, () => {});

const table = (name, rows, key, group = '', rest = '') => `-- rows: ${rows}
CREATE TABLE ${name} (id BIGINT, ref BIGINT, kind INT, price DOUBLE) ${rest} DISTRIBUTED BY HASH(${key}) BUCKETS 12
PROPERTIES ("replication_num" = "1", "colocate_with" = "${group}");\n`;
const SCHEMA = table('a', '9M', 'id', 'g') + table('b', '3M', 'id', 'g') + table('c', '1M', 'id');

test('the page is told of no flag of the commands', async () => {
  const inserted = 'INSERT INTO c VALUES (1, 1, 1, 1); ANALYZE TABLE c;';
  const explorer = await open(SCHEMA + inserted, 'SELECT max(a.price), max(b.price) FROM a JOIN b ON a.ref = b.ref');
  const pictures = [await explore(explorer), await explorer.advice(1, goOn), await explorer.advice(3, goOn)];
  const text = JSON.stringify(pictures);
  for (const part of ['ANALYZE is passed', 'schema inserts', 'are estimates', 'One backend', 'ndv and hot_values with'])
    expect(text).toContain(part);
  expect(text.match(/--[a-z]+/g)).toBeNull();
});

test('a schema without queries has tables and a forecast, but no advice', async () => {
  const explorer = await open(SCHEMA, '-- none yet');
  expect((await explore(explorer)).layout).toMatchObject({ tables: { length: 3 }, edges: [], queries: [] });
  const { summary, change } = await explorer.forecast(editsOf({}), { toBackends: 4, lose: 0, copyMbps: 100 }, goOn);
  expect(summary.join()).not.toContain('shuffle');
  expect(change.bucketsMoved).toBeGreaterThan(0);
  await expect(explorer.advice(3, goOn)).rejects.toThrow('Advice needs queries');
  await expect(open('', '')).rejects.toThrow('has no CREATE TABLE');
});

describe('the graph', () => {
  const edgesFor = async (queries) =>
    (await explore(await open(SCHEMA, queries))).layout.edges.map(({ ends, cases }) =>
      [
        ...ends.map(({ name }) => name),
        ...cases.map(({ verdict, isDirect }) => (isDirect ? verdict : `~${verdict}`)),
      ].join(' '),
    );

  test.each([
    [
      'SELECT max(a.price), max(c.price) FROM a JOIN b ON a.id = b.id JOIN c ON b.ref = c.id',
      ['b c moves', 'a b colocated'],
    ],
    [
      'SELECT count(*) FROM a JOIN b ON a.id = b.id; SELECT count(*) FROM b JOIN a ON a.ref = b.id',
      ['a b moves colocated'],
    ],
    ['SELECT count(*) FROM a x JOIN a y ON x.ref = y.id', ['a a moves']],
    ['SELECT count(*) FROM c JOIN (SELECT ref FROM a UNION ALL SELECT ref FROM b) u ON u.ref = c.id', ['a c ~moves']],
    [
      'WITH w AS (SELECT ref, sum(kind) n FROM a GROUP BY ref) SELECT count(*) FROM w x JOIN w y ON x.n = y.n',
      ['a a ~moves'],
    ],
    ['SELECT count(*) FROM c JOIN (SELECT 1 AS n UNION ALL SELECT 2) v ON v.n = c.ref', ['(no table) c ~small']],
  ])('%s', async (queries, edges) => expect(await edgesFor(queries)).toEqual(edges));
});

describe('an edit', () => {
  test('gives, from the plans that it has kept, what a fresh check of its DDL gives', async () => {
    const files = randomWorkload(5, 8, 14);
    const explorer = await open(files['schema.sql'], files['queries.sql']);
    const [byId, byReference] = [['id'], ['r0']].map((columns) => ({ columns, buckets: 6, group: 'g' }));
    for (const [layouts, backends] of [
      [{}],
      [{ t0: byId, t1: byReference }],
      [{ t0: byId, t1: byReference, t2: byReference }],
      [{ t0: byId, t1: byReference, t2: byReference }, 9],
      [{ t1: { columns: [], buckets: 1 } }],
      [{}],
    ]) {
      let draft;
      const { layout, schemaSql } = await explorer.layout(editsOf(layouts, backends), goOn, (one) => (draft = one));
      const source = {
        schema: { name: 's.sql', text: schemaSql },
        queries: [{ name: 'q.sql', text: files['queries.sql'] }],
      };
      const { queries } = await runCheck(readWorkload({ ...source, queriesName: 'q.sql', backendCount: backends }));
      for (const picture of [draft.layout, layout])
        expect(
          picture.queries.map(({ bytes, joins }) => [bytes.value, bytes.basis, joins.map((one) => one.strategy)]),
        ).toEqual(
          queries.map(({ forecast, joins }) => [
            forecast.shuffleBytes,
            forecast.basis,
            joins.map((one) => one.strategy),
          ]),
        );
      expect(layout.queries.map(({ remarks }) => remarks)).toEqual(
        queries.map(({ closeCall }) => (closeCall ? [`close call: ${closeCall}`] : [])),
      );
      expect(sumOf(layout.edges, ({ bytes }) => bytes.value)).toBe(
        sumOf(queries, ({ weight, joins }) => weight * sumOf(joins, ({ bytes }) => bytes)),
      );
      const fixes = queries.flatMap(({ joins }) => joins.map(({ fix }) => fix?.statements.join('\n')));
      for (const { fix } of layout.edges.flatMap(({ cases }) => cases)) if (fix) expect(fixes).toContain(fix.sql);
    }
  });

  test('tells gains from losses, and counts a lookup that no longer skips buckets as a loss', async () => {
    const queries = [
      'SELECT count(*) FROM a JOIN b ON a.ref = b.id',
      'SELECT count(*) FROM a JOIN b ON a.id = b.id',
      'SELECT * FROM a WHERE id = 7',
      'SELECT * FROM a WHERE ref = 7',
      'SELECT max(b.price) FROM a JOIN b ON a.ref = b.id WHERE a.id IN (1, 2)',
      'SELECT count(*) FROM c',
    ];
    const { comparison } = await explore(await open(SCHEMA, queries.join(';\n')), {
      a: { columns: ['ref'], buckets: 12, group: 'g' },
    });
    expect(comparison.queries.map(({ verdict }) => verdict)).toEqual([
      'gains',
      'loses',
      'loses',
      'gains',
      'mixed',
      'same',
    ]);
    expect(comparison.cautions).toEqual([expect.stringContaining('nothing tells how evenly (ref) spreads a')]);
  });

  test.each([
    [
      { a: { columns: ['kind'], buckets: 12, group: 'g' } },
      'a cannot be in group g with b: its key (kind int) does not have the types of (id bigint)',
    ],
    [{ a: { columns: ['id'], buckets: 6, group: 'g' } }, 'it has 6 buckets, and not 12'],
    [{ a: { columns: [], buckets: 12, group: 'g' } }, 'a needs a key to be in group g'],
    [{ c: { columns: ['price'], buckets: 12 } }, 'c cannot be bucketed by price'],
    [{ c: { columns: ['id', 'id'], buckets: 12 } }, 'has a column twice'],
    [{ u: { columns: [], buckets: 12 } }, 'This layout cannot be made'],
    [{ d: { columns: ['id'], buckets: 12 } }, 'The schema has no table'],
  ])('is refused if Doris would refuse it: %j', async (layouts, message) => {
    const explorer = await open(SCHEMA + table('u', 10, 'id', '', 'UNIQUE KEY(id)'), 'SELECT * FROM a');
    await expect(explore(explorer, layouts)).rejects.toThrow(message);
  });
});

test('a histogram is forecast from statistics, and never drawn from a guess', async () => {
  const statistics = (column, figures) =>
    `ALTER TABLE c MODIFY COLUMN ${column} SET STATS ('row_count' = '1200000', ${figures});`;
  const schema =
    SCHEMA + statistics('ref', "'ndv' = '50000', 'hot_values' = '7 :0.5'") + statistics('kind', "'ndv' = '3'");
  const explorer = await open(schema, 'SELECT * FROM c');
  const histogramBy = async (column) =>
    (await explore(explorer, { c: { columns: [column], buckets: 6 } })).layout.tables[2].histogram;
  expect(await histogramBy('id')).toBe('Its skew is not known. Give ndv and hot_values of c.id, or data.');
  const hot = await histogramBy('ref');
  expect(hot).toMatchObject({ basis: 'forecast', isSkewed: true, largestOverMean: 3.5, remarks: ['hottest: 7 (50%)'] });
  expect(hot.bars.toSorted((a, b) => a - b)).toEqual([...Array(5).fill(100_000), 700_000]);
  // Nothing says which buckets three values fill, but they cannot fill six evenly.
  expect(await histogramBy('kind')).toMatchObject({
    isSkewed: true,
    largestOverMean: expect.toSatisfy((ratio) => ratio >= 2),
  });
});

describe('--html', () => {
  const dataOf = (file) =>
    JSON.parse(/<script type="application\/json" id="report">(.*?)<\/script>/.exec(readFileSync(file, 'utf8'))[1]);

  test('has what advise has measured, with the buckets before and after', async () => {
    const files = {
      'schema.sql': (table('a', 0, 'id') + table('b', 0, 'id')).replaceAll('-- rows: 0', ''),
      'queries.sql':
        '-- weight: 100\n-- expect: colocate\nSELECT sum(a.price), sum(b.price) FROM a JOIN b ON a.ref = b.id',
      'data/a.csv': csv('id,ref,kind,price', 6000, (row) => [row, row % 3000, 1, row]),
      'data/b.csv': csv('id,ref,kind,price', 3000, (row) => [row, row, 1, row]),
    };
    const html = join(temporaryDir(), 'new', 'advice.html');
    const { stdout, stderr } = await colo([
      'advise',
      ...flagsOf({ ...writeInputs(files), html, backends: 2 }),
      '--json',
    ]);
    expect(stdout, stderr).not.toBe('');
    const { before, after } = JSON.parse(stdout).shuffleBytes;
    const { layout, comparison } = dataOf(html).advice.advised;
    expect([comparison.bytesBefore, layout.bytes]).toEqual(
      [before, after].map((value) => ({ value, basis: 'measured' })),
    );
    const [old, now] = [comparison.tables[0].before.histogram, comparison.tables[0].after.histogram];
    expect([old, now].map(({ basis, bars }) => [basis, sumOf(bars, Number)])).toEqual(
      Array(2).fill(['measured', 6000]),
    );
    expect(now.bars).not.toEqual(old.bars);
    // A join's own bytes are never counted apart from its query's.
    expect(comparison.edgesBefore[0].bytes.basis).toBe('forecast');
  });

  test('of a run that fails says so, in place of the last report', async () => {
    const options = {
      ...writeInputs({ 'schema.sql': 'CREATE <b>', 'queries.sql': 'SELECT 1' }),
      html: join(temporaryDir(), 'r.html'),
    };
    writeFileSync(options.html, 'All is well');
    expect((await colo(['forecast', ...flagsOf(options)])).status).not.toBe(0);
    const html = readFileSync(options.html, 'utf8');
    expect(html).toMatch(/colo forecast could not run.*line 1: Syntax error/s);
    expect(html).not.toMatch(/<b>|<script/);
  });

  test('does not overwrite an input', async () => {
    const options = writeInputs({ 'schema.sql': SCHEMA, 'queries.sql': 'SELECT * FROM a' });
    expect((await colo(['check', ...flagsOf({ ...options, html: options.schema })])).stderr).toContain(
      'it is one of the inputs',
    );
    expect(readFileSync(options.schema, 'utf8')).toBe(SCHEMA);
  });
});
