// Random schemas, layouts, rows and queries: every strategy must give DuckDB's rows.
// COLO_FUZZ_QUERIES sets how many queries to run, and COLO_FUZZ_SEED the seed of the first schema.
import { expect, test } from 'vitest';
import { STRATEGIES, useCluster } from './support/cluster.ts';
import { Dice } from './support/dice.ts';
import { comparable, openOracle } from './support/duckdb.ts';
import { inDialect, QueryMaker } from './support/random-queries.ts';
import { randomTables } from './support/random-tables.ts';

const QUERIES_PER_SCHEMA = 20;
const queryCount = Number(process.env.COLO_FUZZ_QUERIES ?? 400);
const firstSeed = Number(process.env.COLO_FUZZ_SEED ?? 1);
const cluster = useCluster();

test(`${queryCount} random join queries give DuckDB's rows under every strategy`, {
  timeout: 60_000 + queryCount * 1000,
}, async () => {
  const [oracle, db] = [await openOracle(), await cluster.connect()];
  const seen = { withRows: 0, COLOCATE: 0, BUCKET_SHUFFLE: 0, BROADCAST: 0, PARTITIONED: 0, NESTED_LOOP: 0 };
  for (let seed = firstSeed; seed < firstSeed + queryCount / QUERIES_PER_SCHEMA; seed++) {
    const dice = new Dice(seed);
    const tables = randomTables(dice);
    await db.run('CREATE DATABASE fuzz', 'USE fuzz', ...tables.flatMap((table) => table.colo));
    for (const sql of tables.flatMap((table) => table.duck)) await oracle.run(sql);

    const maker = new QueryMaker(dice, tables);
    for (let count = 0; count < QUERIES_PER_SCHEMA; count++) {
      const query = maker.make();
      const sql = inDialect(query, 'colo');
      const expected = comparable(await oracle.cells(inDialect(query, 'duck'))).sort();
      for (const strategy of STRATEGIES.toReversed()) {
        await db.query(`SET colo_join_strategy = '${strategy}'`);
        const rows = await db.cells(sql).catch((error) => [[error.message]]);
        expect.soft(comparable(rows).sort(), `seed ${seed}, ${strategy}: ${sql}`).toEqual(expected);
      }
      for (const strategy of new Set(await db.joins(sql).catch(() => []))) seen[strategy]++;
      seen.withRows += Number(expected.length > 0);
    }
    await db.query('DROP DATABASE fuzz FORCE');
  }
  // The generator must not drift into queries that prove nothing.
  expect(seen.withRows).toBeGreaterThan(queryCount / 2);
  expect(seen.COLOCATE).toBeGreaterThan(queryCount / 10);
  console.log(seen);
});
