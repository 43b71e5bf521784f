import { expect, test } from 'vitest';
import { compile } from '../compile.ts';
import { OfflineSchema } from '../ddl/offline-schema.ts';
import { parseStatements } from '../syntax/parse-statement.ts';

const offline = new OfflineSchema({ backendCount: 3, database: 'test', nowMs: 0, onGap: () => {} });
const layout = 'DISTRIBUTED BY HASH(k) BUCKETS 2';
const schemaSql = `
  CREATE TABLE ranged (p INT, k INT) PARTITION BY RANGE(p) (FROM (0) TO (10) INTERVAL 1) ${layout};
  CREATE TABLE listed (p VARCHAR(1), k INT) PARTITION BY LIST(p)
    (PARTITION a VALUES IN ('a'), PARTITION b VALUES IN ('b'), PARTITION others) ${layout}`;
for (const { statement } of parseStatements(schemaSql)) offline.apply(statement);

test.each([
  ['INTO ranged VALUES (3, 1)', 1],
  ["INTO ranged (k, p) VALUES (1, 3), (2, '7'), (3, 3)", 2],
  ["INTO listed VALUES ('b', 1)", 1],
  ['INTO ranged VALUES (3, 1), (10, 1)', 10],
  ["INTO ranged VALUES (3, 1), ('x', 1)", 10],
  ['INTO ranged (k) VALUES (1)', 10],
  ['INTO ranged SELECT k, p FROM ranged', 10],
  ['OVERWRITE TABLE ranged VALUES (3, 1)', 10],
  ["INTO listed VALUES ('ab', 1)", 3],
])('INSERT %s lists %i partitions', (rest, count) => {
  const session = { schema: offline.state, database: offline.database, nowMs: 0 };
  const { plan } = compile(parseStatements(`INSERT ${rest}`)[0], { ...session, cluster: { backends: 3, threads: 3 } });
  expect(plan.fragments[0].sink.partitions).toHaveLength(count);
});
