/** A scan after many single-row inserts and compaction, against the same rows loaded at once. */
import { setTimeout as delay } from 'node:timers/promises';
import { range } from '#shared/collections';
import { querying, type SuiteOptions, withBench } from './bench.ts';
import { inTurns } from './measure.ts';
import type { Report } from './report.ts';

export function compaction({ rows, rounds, config }: SuiteOptions & { rows: number }): Promise<Report> {
  return withBench({ config }, async (bench) => {
    const { client } = bench;
    const tables = ['at_once', 'row_by_row'];
    const values = range(rows).map((k) => `(${k}, ${k % 97}, 'row ${k}')`);
    for (const name of tables)
      await client.query(`CREATE TABLE ${name} (k BIGINT, v INT, s VARCHAR(20)) DISTRIBUTED BY HASH(k) BUCKETS 8`);
    await client.query(`INSERT INTO at_once VALUES ${values}`);
    const startMs = performance.now();
    for (const value of values) await client.query(`INSERT INTO row_by_row VALUES ${value}`);
    const insertedMs = performance.now();
    while ((await client.query('SHOW TABLETS FROM row_by_row WHERE VersionCount > 1')).length > 0) await delay(50);
    const note = `The inserts took ${Math.round(insertedMs - startMs)} ms; ${Math.round(performance.now() - insertedMs)} ms later each tablet was one rowset.`;

    const scan = (name: string): string => `SELECT count(*), sum(v), max(s) FROM ${name}`;
    const expected = (await client.query(scan('at_once'))).map(Object.values);
    const turns = await inTurns(
      tables.map((name) => querying(bench, scan(name), expected)),
      rounds,
      10,
    );
    const results = turns.map(({ timing }, index) => ({ case: `${rows} rows`, contestant: tables[index]!, timing }));
    return { title: 'A scan after single-row inserts and compaction', results, notes: [note] };
  });
}
