/** A scan after many single-row inserts and compaction, against the same rows loaded at once. */
import { deepStrictEqual } from 'node:assert';
import { setTimeout as delay } from 'node:timers/promises';
import { range } from '#shared/collections';
import { describeTiming, inTurns, printTable, ratio, withBench } from './measure.ts';

export function compaction(rows: number, rounds: number): Promise<void> {
  return withBench(async ({ client }) => {
    const tables = ['at_once', 'row_by_row'];
    const values = range(rows).map((k) => `(${k}, ${k % 97}, 'row ${k}')`);
    for (const name of tables)
      await client.query(`CREATE TABLE ${name} (k BIGINT, v INT, s VARCHAR(20)) DISTRIBUTED BY HASH(k) BUCKETS 8`);
    await client.query(`INSERT INTO at_once VALUES ${values}`);
    const startMs = performance.now();
    for (const value of values) await client.query(`INSERT INTO row_by_row VALUES ${value}`);
    const insertedMs = performance.now();
    while ((await client.query('SHOW TABLETS FROM row_by_row WHERE VersionCount > 1')).length > 0) await delay(50);
    console.log(
      `${rows} inserts took ${Math.round(insertedMs - startMs)} ms; ${Math.round(performance.now() - insertedMs)} ms later each tablet was one rowset.`,
    );

    const scan = (name: string) => client.query(`SELECT count(*), sum(v), max(s) FROM ${name}`);
    const expected = await scan('at_once');
    const timings = await inTurns(
      tables.map((name) => async () => deepStrictEqual(await scan(name), expected)),
      rounds,
      10,
    );
    printTable(
      ['table', 'median ms (range)', 'ratio'],
      tables.map((name, index) => [name, describeTiming(timings[index]!), ratio(timings[index]!, timings[0]!)]),
    );
  });
}
