/** A join, a GROUP BY, a sort and a rebuild, in memory and under a tenth of the memory that they take there. */
import { deepStrictEqual } from 'node:assert';
import { type Bench, inspect, querying, type SuiteOptions, settle, withBench } from './bench.ts';
import { type Contestant, inTurns } from './measure.ts';
import { cpuMs, forgetPeak, peakResidentBytes, pidsOf } from './processes.ts';
import type { Report, Result } from './report.ts';

/** How many times the limit a statement takes when it has room. */
const OVERSIZE = 10;
const NO_LIMIT = 2 ** 33;
const COLUMNS = 'k BIGINT, other BIGINT, amount INT, note VARCHAR(40)';
const CHECKSUM = 'SELECT count(*), sum(k), sum(other), sum(amount), sum(crc32(note)) FROM';

/** The tables have two buckets, so that a slot is large: many small ones would seldom need to spill. */
const statements = (rows: number): Record<string, string> => ({
  join: 'SELECT count(*), sum(a.amount * b.amount), max(a.note), max(b.note) FROM facts a JOIN facts b ON a.k = b.k',
  'GROUP BY': `SELECT count(*), sum(total), max(latest)
    FROM (SELECT k, other, sum(amount) AS total, max(note) AS latest FROM facts GROUP BY k, other) t`,
  sort: `SELECT k, amount, note FROM facts ORDER BY other, k LIMIT 5 OFFSET ${rows - 5}`,
  rebuild: 'INSERT INTO rebuilt SELECT * FROM facts',
});

async function contestantFor(bench: Bench, sql: string): Promise<(limitBytes: number) => Contestant> {
  const { client, cluster } = bench;
  const answer = async (query: string) => (await client.query(query)).map(Object.values);
  const isRebuild = sql.startsWith('INSERT');
  const expected = await answer(isRebuild ? `${CHECKSUM} facts` : sql);
  if (!isRebuild) return (limitBytes) => querying(bench, sql, expected, `exec_mem_limit = ${limitBytes}`);
  return (limitBytes) => ({
    prepare: async () => {
      await client.query('TRUNCATE TABLE rebuilt FORCE');
      await client.query(`SET exec_mem_limit = ${limitBytes}`);
    },
    run: async () => {
      await client.query(sql);
      deepStrictEqual(await answer(`${CHECKSUM} rebuilt`), expected);
    },
    cpuMs: () => cpuMs(pidsOf(cluster)),
  });
}

async function measure(bench: Bench, name: string, sql: string, rounds: number): Promise<Result[]> {
  const { client, cluster } = bench;
  await client.query(`SET exec_mem_limit = ${NO_LIMIT}`);
  const underLimit = await contestantFor(bench, sql);
  const { queryMemoryBytes } = await inspect(bench, sql);
  const limits = { 'in memory': NO_LIMIT, spilling: Math.floor(queryMemoryBytes! / OVERSIZE) };
  const turns = await inTurns(Object.values(limits).map(underLimit), rounds, 1);

  const results: Result[] = [];
  for (const [index, [contestant, limitBytes]] of Object.entries(limits).entries()) {
    // A new process, since a thread keeps the memory that it has had.
    const { pid } = await cluster.restartBackend(cluster.backends[0]!.id);
    await underLimit(limitBytes).prepare!();
    forgetPeak(pid);
    const { plan, queryMemoryBytes } = await inspect(bench, sql);
    const figures = {
      cpuMs: turns[index]!.cpuMs,
      limitBytes,
      queryMemoryBytes,
      backendPeakBytes: peakResidentBytes(pid),
      spilled: /spilled to disk: (.*)/.exec(plan)?.[1],
    };
    results.push({ case: name, contestant, timing: turns[index]!.timing, figures });
  }
  return results;
}

export function spill({ rows, rounds, only, config }: SuiteOptions & { rows: number; only?: RegExp }): Promise<Report> {
  return withBench({ config, backends: 1 }, async (bench) => {
    const { client } = bench;
    const create = (name: string, key: string, buckets: number) =>
      client.query(`CREATE TABLE ${name} (${COLUMNS}) DISTRIBUTED BY HASH(${key}) BUCKETS ${buckets}
        PROPERTIES ("replication_num" = "1")`);
    await create('facts', 'k', 2);
    await create('rebuilt', 'other', 16);
    await client.query(`INSERT INTO facts SELECT number * 1009, number * 2654435761 % 4294967291, number % 1000,
      concat('a note about the row ', number) FROM numbers("number" = "${rows}")`);
    await settle(bench);

    const results: Result[] = [];
    for (const [name, sql] of Object.entries(statements(rows)))
      if (only?.test(name) ?? true) results.push(...(await measure(bench, name, sql, rounds)));
    const notes = [
      `One BE and ${rows} rows. The limit is a tenth of the query memory that the statement takes without one.`,
      "The backend's peak is the resident size of a new process over one run. A rebuild's time includes its check.",
    ];
    return { title: 'Statements that are ten times larger than exec_mem_limit', results, notes };
  });
}
