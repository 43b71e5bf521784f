import { DuckDBInstance } from '@duckdb/node-api';

/** The oracle. Its optimizer is off: the plainest way to run a query is the one least likely to be wrong. */
export async function openOracle() {
  const duck = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
  await duck.run('PRAGMA disable_optimizer');
  const cells = async (sql) =>
    (await duck.runAndReadAll(sql)).getRows().map((row) => row.map((cell) => (cell === null ? null : String(cell))));
  return { run: (sql) => duck.run(sql), cells };
}

/** Rows as text, without the differences in how the two systems print equal values. */
export function comparable(rows) {
  const plain = (cell) =>
    ({ true: '1', false: '0' })[cell] ??
    (/^[[{]/.test(cell) ? JSON.stringify(JSON.parse(cell)) : cell)
      .replace(/^(-?\d+)(?:(\.\d*[1-9])0*|\.0+)$/, '$1$2')
      .replace(/ 00:00:00$/, '');
  return rows.map((row) => row.map((cell) => (cell === null ? 'NULL' : `'${plain(cell)}'`)).join(' '));
}
