// Window functions over random frames, against DuckDB.
import { expect, test } from 'vitest';
import { range } from '#shared/collections';
import { table, useSharedCluster } from '../support/cluster.ts';
import { Dice } from '../support/dice.ts';
import { comparable, openOracle } from '../support/duckdb.ts';

const COLUMNS = 'g INT, id INT, o INT, v DECIMAL(9,2), f DOUBLE, s VARCHAR(30)';
const cluster = useSharedCluster();

function randomCall(dice) {
  const partition = dice.pick(['', 'PARTITION BY g', 'PARTITION BY o', 'PARTITION BY g, o % 2']);
  const ties = `ORDER BY o ${dice.pick(['ASC', 'DESC'])} NULLS ${dice.pick(['FIRST', 'LAST'])}`;
  const bound = (offset) =>
    offset === 0
      ? 'CURRENT ROW'
      : `${Math.abs(offset) > 4 ? 'UNBOUNDED' : Math.abs(offset)} ${offset < 0 ? 'PRECEDING' : 'FOLLOWING'}`;
  const start = dice.between(-6, 3);
  const rows = `${ties}, id ROWS BETWEEN ${bound(start)} AND ${bound(dice.between(Math.max(start, -4), 6))}`;
  const aggregate = dice.pick(['count(*)', 'count(v)', 'sum(v)', 'sum(f)', 'sum(id)', 'min(s)', 'max(v)', 'avg(o)']);
  const [call, order] = dice.pick([
    [dice.pick(['rank()', 'dense_rank()', 'percent_rank()', 'cume_dist()']), ties],
    [
      dice.pick(['row_number()', `ntile(${dice.between(1, 9)})`, 'lag(s)', 'lead(v, 2)', 'lag(v, 3, -1)']),
      `${ties}, id`,
    ],
    [dice.pick(['first_value(s)', 'last_value(v)']), rows],
    [aggregate, rows],
    [aggregate, dice.pick(['', ties, `${ties} RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING`])],
  ]);
  return `${call} OVER (${partition} ${order})`;
}

test("random window calls give DuckDB's rows", async () => {
  const dice = new Dice(1);
  const [db, oracle] = [await cluster.fresh(), await openOracle()];
  const orNull = (value) => (dice.chance(0.15) ? 'NULL' : value);
  const row = (id) => [
    orNull(dice.between(0, 5)),
    id,
    orNull(dice.between(0, 6)),
    orNull(dice.between(-999, 999) / 100),
    orNull(dice.between(-99, 99) / 4),
    orNull(`'${'ab'.repeat(dice.between(0, 12))}'`),
  ];
  const insert = `INSERT INTO t VALUES ${range(80).map((id) => `(${row(id)})`)}`;
  await db.run(table('t', COLUMNS), insert);
  await oracle.run(`CREATE TABLE t (${COLUMNS}); ${insert}`);
  for (let round = 0; round < 120; round++) {
    const sql = `SELECT id, ${randomCall(dice)}, ${randomCall(dice)} FROM t ORDER BY id`;
    expect(comparable(await db.cells(sql)), sql).toEqual(comparable(await oracle.cells(sql)));
  }
});
