// What the package exports, and what its cluster does. compatible.ts, among the fixtures, has the types.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { temporaryDir } from '../../support/processes.ts';
import { MANIFEST, PACKAGE_DIR, shapeOf } from './facts.ts';

export const exported = await import(pathToFileURL(join(PACKAGE_DIR, MANIFEST.exports['.'].default)).href);

const JOIN = 'SELECT count(*) FROM t a JOIN t b USING (k)';

async function loadFacts(cluster) {
  const file = join(temporaryDir(), 'rows.csv');
  writeFileSync(file, 'a title\nk;amount;day\n1;1,5;03/04/2022\n2;none;04/04/2022\n');
  const reading = {
    maxFilterRatio: 0,
    label: 'all_options',
    format: 'csv',
    encoding: 'utf-8',
    separator: ';',
    header: true,
    skipLines: 1,
    columns: ['k', 'amount', 'day'],
    ignoreExtraColumns: true,
    null: ['none'],
    decimal: 'comma',
    dateOrder: 'dmy',
  };
  const creating = { create: true, distributedBy: ['k'], buckets: 2, colocateWith: 'g', replicas: 1 };
  const result = await cluster.load('t', file, { ...reading, ...creating });
  await cluster.load('library.t', [{ k: 3, amount: null, day: '2022-04-05' }]);
  return [
    ...shapeOf('load()', result),
    `load() with every option gives ${JSON.stringify(await cluster.query('SELECT * FROM t ORDER BY k'))}`,
  ];
}

export async function library(cluster) {
  await cluster.query('CREATE DATABASE library; USE library');
  const facts = [
    `the package is ${MANIFEST.name}, of type ${MANIFEST.type}, for Node ${MANIFEST.engines.node}`,
    ...Object.keys(MANIFEST.exports).map((path) => `the package exports the path ${path}`),
    ...shapeOf('the package', { ...exported }),
    ...shapeOf('a cluster', { ...cluster }),
    ...(await loadFacts(cluster)),
    `joins() gives ${JSON.stringify(await cluster.joins(JOIN))}`,
    `explain() gives a ${typeof (await cluster.explain(JOIN))}`,
  ];
  await cluster.query(JOIN);
  facts.push(...shapeOf('counters()', await cluster.counters()));

  const types = 'BOOLEAN TINYINT SMALLINT INT BIGINT LARGEINT FLOAT DOUBLE DECIMAL(9,2) STRING'.split(' ');
  const cells = [...types.map((type) => `CAST(1 AS ${type})`), '9007199254740993', "DATE '2024-02-29'", 'NULL'];
  for (const cell of cells)
    facts.push(`query() gives ${cell} as ${JSON.stringify((await cluster.query(`SELECT ${cell} AS v`))[0].v)}`);
  const [bound] = await cluster.query('SELECT ? AS a, ? AS b, ? AS c, ? AS d, 2 IN (?) AS e', [
    "it's",
    2n,
    true,
    null,
    [1, 2],
  ]);
  const { errno, sqlState } = await cluster.query('SELECT * FROM missing').catch((error) => error);
  facts.push(`query() binds parameters as ${JSON.stringify(bound)}`, ...shapeOf('an error', { errno, sqlState }));

  const added = await cluster.addBackend();
  await cluster.stopBackend(added);
  const restarted = await cluster.restartBackend(added.id);
  await cluster.waitUntilStable({ timeoutMs: 30_000 });
  return [...facts, ...shapeOf('addBackend()', added), ...shapeOf('restartBackend()', restarted)];
}
