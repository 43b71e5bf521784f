// Random schemas, layouts, rows and queries: every strategy and both planners must give DuckDB's rows.
// COLO_FUZZ_QUERIES sets how many queries to run, and COLO_FUZZ_SEED the seed of the first schema.
import { beforeAll, expect, test } from 'vitest';
import { PLANNINGS, useSharedCluster } from '../support/cluster.ts';
import { Dice } from '../support/dice.ts';
import { comparable, openOracle } from '../support/duckdb.ts';
import { complexQuery, complexTables, complexWrite, wholeTable } from '../support/random-complex.ts';
import { inDialect, QueryMaker } from '../support/random-queries.ts';
import { largeTables, randomTables } from '../support/random-tables.ts';

const QUERIES_PER_SCHEMA = 20;
const WRITES_PER_SCHEMA = 12;
const queryCount = Number(process.env.COLO_FUZZ_QUERIES ?? 400);
const firstSeed = Number(process.env.COLO_FUZZ_SEED ?? 1);
const timeout = 120_000 + queryCount * 1000;
const cluster = useSharedCluster();
const MAX_LARGE_RESULT_ROWS = 100_000;

/** A connection for each way to plan, so that they run a query side by side. */
const connections = [];
beforeAll(async () => {
  for (const planning of PLANNINGS) {
    connections.push(await cluster.fresh());
    await connections.at(-1).query(planning);
  }
});
const useOn = (db) => Promise.all(connections.map((connection) => connection.query(`USE ${db.name}`)));

async function compareStrategies(oracle, query, label) {
  const sql = inDialect(query, 'colo');
  const expected = comparable(await oracle.cells(inDialect(query, 'duck'))).sort();
  const answers = await Promise.all(connections.map((one) => one.cells(sql).catch((error) => [[error.message]])));
  for (const [index, planning] of PLANNINGS.entries()) {
    const rows = comparable(answers[index]).sort();
    // A diff of many thousand rows would take minutes to print.
    const from =
      expected.length > 1000
        ? Math.max(
            0,
            expected.findIndex((row, index) => row !== rows[index]),
          )
        : 0;
    const around = (all) => ({ count: all.length, rows: all.slice(from, from + 1000) });
    expect.soft(around(rows), `${label}, ${planning}: ${sql}`).toEqual(around(expected));
  }
  return expected.length;
}

test(`${queryCount} random join queries give DuckDB's rows under every strategy`, { timeout }, async () => {
  const oracle = await openOracle();
  const seen = { withRows: 0, COLOCATE: 0, BUCKET_SHUFFLE: 0, BROADCAST: 0, PARTITIONED: 0, NESTED_LOOP: 0 };
  for (let seed = firstSeed; seed < firstSeed + queryCount / QUERIES_PER_SCHEMA; seed++) {
    const dice = new Dice(seed);
    const tables = randomTables(dice);
    const db = await cluster.fresh();
    await db.run(...tables.flatMap((table) => table.colo));
    for (const sql of tables.flatMap((table) => table.duck)) await oracle.run(sql);

    await useOn(db);
    const maker = new QueryMaker(dice, tables);
    for (let count = 0; count < QUERIES_PER_SCHEMA; count++) {
      const query = maker.make();
      seen.withRows += Number((await compareStrategies(oracle, query, `seed ${seed}`)) > 0);
      for (const strategy of new Set(await db.joins(inDialect(query, 'colo')).catch(() => []))) seen[strategy]++;
    }
    await db.query(`DROP DATABASE ${db.name} FORCE`);
    db.client.close();
  }
  // The generator must not drift into queries that prove nothing.
  expect(seen.withRows).toBeGreaterThan(queryCount / 2);
  expect(seen.COLOCATE).toBeGreaterThan(queryCount / 10);
});

test('so do queries over complex values, between random writes', { timeout }, async () => {
  const oracle = await openOracle();
  let withRows = 0;
  const schemaCount = Math.ceil(queryCount / 200);
  for (let seed = firstSeed; seed < firstSeed + schemaCount; seed++) {
    const [dice, db] = [new Dice(seed), await cluster.fresh()];
    const write = async (connection, sql) => {
      await connection
        .query(inDialect(sql, 'colo'))
        .catch((error) => expect.fail(`seed ${seed}: ${error.message}: ${sql}`));
      await oracle.run(inDialect(sql, 'duck'));
    };
    for (const sql of complexTables(dice)) await write(db, sql);
    await useOn(db);
    for (let round = 0; round < WRITES_PER_SCHEMA; round++) {
      for (const query of [complexQuery(dice), complexQuery(dice)])
        withRows += Number((await compareStrategies(oracle, query, `seed ${seed}`)) > 0);
      const { target, sql } = complexWrite(dice);
      await write(dice.pick(connections), sql);
      await compareStrategies(oracle, wholeTable(target), `seed ${seed}, after ${inDialect(sql, 'colo')}`);
    }
    await db.query(`DROP DATABASE ${db.name} FORCE`);
    db.client.close();
  }
  expect(withRows).toBeGreaterThan(schemaCount * WRITES_PER_SCHEMA);
});

test.each([1, 10])('so do queries over tables of many batches, with %i rows a key', { timeout }, async (rowsPerKey) => {
  const dice = new Dice(firstSeed);
  const [oracle, db] = [await openOracle(), await cluster.fresh()];
  const tables = largeTables(dice, rowsPerKey);
  await db.run(...tables.flatMap((table) => table.colo));
  for (const sql of ['PRAGMA enable_optimizer', ...tables.flatMap((table) => table.duck)]) await oracle.run(sql);
  await useOn(db);
  const maker = new QueryMaker(dice, tables);
  for (let count = 0; count < queryCount / QUERIES_PER_SCHEMA / 2; ) {
    const query = maker.make();
    if ((await db.joins(inDialect(query, 'colo'))).includes('NESTED_LOOP')) continue;
    const [[rows]] = await oracle.cells(`SELECT count(*) FROM (${inDialect(query, 'duck')})`);
    if (Number(rows) > MAX_LARGE_RESULT_ROWS) continue;
    await compareStrategies(oracle, query, `large query ${++count}`);
  }
});
