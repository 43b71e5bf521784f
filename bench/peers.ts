/** Joins by each strategy against DuckDB: the click join, and then keys of other kinds. */
import { createReadStream } from 'node:fs';
import { ClickData, clickSchema, JOIN_CLAUSE, JOIN_QUERY, loadCsv } from '#cli/demo/click-data';
import { formatCount } from '#shared/values/format';
import { type Rows, type SuiteOptions, settle, withBench } from './bench.ts';
import { writeClickFile } from './click-files.ts';
import { duckQuerying, duckRows, openDuckDb, PEER_NOTE } from './duckdb.ts';
import { type JoinShape, joinShape, joinSql, loadJoin } from './join-workload.ts';
import { raceQueries } from './queries.ts';
import type { Report, Result } from './report.ts';
import { raceStrategies } from './strategies.ts';

const CLICK_QUERIES = {
  'clicks: count and sum': JOIN_QUERY,
  'clicks: grouped by city': `SELECT c.city, count(*), sum(u.points) ${JOIN_CLAUSE} GROUP BY c.city ORDER BY c.city`,
};

const OTHER_KEYS: Record<string, Partial<JoinShape>> = {
  'sparse BIGINT': {},
  'sparse BIGINT, unsorted': { isSortedByKey: false },
  'four build rows a key': { rowsPerKey: 4 },
  'a fifth of keys NULL': { nullShare: 0.2 },
  '32-byte unique strings': { keyType: 'VARCHAR(40)' },
  'dense INT': { keyType: 'INT' },
  'DECIMAL(24, 4)': { keyType: 'DECIMAL(24, 4)' },
  'DATETIME(6)': { keyType: 'DATETIME(6)' },
};

const RANGE_CASE = 'BETWEEN, a tenth of the rows';
const RANGE_QUERY = 'SELECT count(*), sum(d.v) FROM fact f JOIN dim d ON f.k BETWEEN d.k AND d.k + 2';

export function peers({ rows, rounds, only, config }: SuiteOptions & { rows: number; only?: RegExp }): Promise<Report> {
  const chosen = <T>(cases: Record<string, T>): [string, T][] =>
    Object.entries(cases).filter(([name]) => only?.test(name) ?? true);
  return withBench({ config }, async (bench) => {
    const duck = await openDuckDb();
    const results: Result[] = [];
    const race = async (name: string, sql: (hint: string) => string): Promise<void> => {
      const [expected, peer] = [await duckRows(duck, sql('')), duckQuerying(duck, sql(''))];
      results.push(...(await raceStrategies(bench, { case: name, sql, expected, rounds, peer })));
    };

    const data = new ClickData(rows);
    if (chosen(CLICK_QUERIES).length > 0) {
      for (const ddl of clickSchema(3)) await bench.client.query(ddl);
      for (const table of ['user_live', 'click'] as const) {
        const file = await writeClickFile(bench.scratchDir, data, table);
        await loadCsv(
          bench.endpoint,
          bench.database,
          table,
          createReadStream(file.path, { highWaterMark: 1024 * 1024 }),
        );
        await duck.run(file.duckDbSql);
      }
      await settle(bench);
    }
    for (const [name, sql] of chosen(CLICK_QUERIES))
      await race(name, (hint) => sql.replace(' JOIN ', ` JOIN ${hint} `));
    for (const [name, changes] of chosen(OTHER_KEYS)) {
      const shape = joinShape(rows, { buckets: 8, ...changes });
      await loadJoin(bench, duck, shape, 3);
      await race(name, (hint) => joinSql(shape, hint));
    }
    if (only?.test(RANGE_CASE) ?? true) {
      await loadJoin(bench, duck, joinShape(rows / 10, { buckets: 8, keyType: 'INT' }), 3);
      const expected = await duckRows(duck, RANGE_QUERY);
      const differenceFrom = (answer: Rows) => (String(answer) === String(expected) ? undefined : `it gave ${answer}`);
      const cases = [{ name: RANGE_CASE, sql: RANGE_QUERY, differenceFrom }];
      results.push(...(await raceQueries(bench, duck, cases, rounds)).results);
    }
    return {
      title: `${formatCount(data.clickCount)} rows joined to ${formatCount(data.userCount)}, against DuckDB`,
      results,
      notes: [
        'Three BEs, three replicas, 8 buckets. Query memory is the peak on one BE.',
        PEER_NOTE,
        "Every answer equalled DuckDB's.",
      ],
    };
  });
}
