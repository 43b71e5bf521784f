/** The four strategies while one thing changes at a time. */
import type { Endpoint } from '#client/connection/sql-client';
import { groupBy } from '#shared/collections';
import { type Server, type SuiteOptions, withBench, withServer } from './bench.ts';
import { duckRows, openDuckDb } from './duckdb.ts';
import { type JoinShape, joinShape, joinSql, loadJoin } from './join-workload.ts';
import type { Report, Result } from './report.ts';
import { raceStrategies } from './strategies.ts';

interface JoinCase {
  readonly name: string;
  readonly shape: JoinShape;
  /** These two need a cluster of our own. */
  readonly backends?: number;
  readonly linkMbps?: number;
}

export interface JoinsOptions extends SuiteOptions {
  readonly rows: number;
  readonly only?: RegExp;
  readonly endpoint?: Endpoint;
}

const USUAL_BACKENDS = 3;

function casesOf(rows: number): JoinCase[] {
  const shape = joinShape(rows);
  const shaped = (name: string, changes: Partial<JoinShape>): JoinCase => ({ name, shape: joinShape(rows, changes) });
  return [
    { name: 'base, loopback', shape },
    { name: 'link: 10 Gbit/s (simulated)', shape, linkMbps: 10_000 },
    { name: 'link: 1 Gbit/s (simulated)', shape, linkMbps: 1000 },
    { name: 'link: 100 Mbit/s (simulated)', shape, linkMbps: 100 },
    { name: 'rows: a tenth', shape: joinShape(Math.ceil(rows / 10)) },
    { name: 'rows: three times', shape: joinShape(rows * 3) },
    { name: 'backends: 1', shape, backends: 1 },
    { name: 'backends: 6', shape, backends: 6 },
    shaped('buckets: 1', { buckets: 1 }),
    shaped('buckets: 192', { buckets: 192 }),
    shaped('buckets: 1, 40 matches a row', { buckets: 1, rowsPerKey: 40 }),
    shaped('width: 100 more bytes', { padBytes: 100 }),
    shaped('skew: one key in 50% of rows', { hotShare: 0.5 }),
    shaped('skew: one key in 90% of rows', { hotShare: 0.9 }),
  ];
}

async function runCases(server: Server, cases: readonly JoinCase[], rounds: number): Promise<Result[]> {
  const duck = await openDuckDb();
  const replicaCount = Math.min(USUAL_BACKENDS, (await server.client.query('SHOW BACKENDS')).length);
  const setLink = (mbps: number) => server.client.query(`ADMIN SET FRONTEND CONFIG ("colo_link_mbps" = "${mbps}")`);
  const results: Result[] = [];
  for (const [index, { name, shape, linkMbps }] of cases.entries()) {
    if (shape !== cases[index - 1]?.shape) await loadJoin(server, duck, shape, replicaCount);
    const expected = await duckRows(duck, joinSql(shape));
    if (linkMbps) await setLink(linkMbps);
    results.push(
      ...(await raceStrategies(server, { case: name, sql: (hint) => joinSql(shape, hint), expected, rounds })),
    );
    if (linkMbps) await setLink(0);
  }
  return results;
}

export async function joins({ rows, rounds, only, endpoint, config }: JoinsOptions): Promise<Report> {
  const cases = casesOf(rows).filter(({ name }) => only?.test(name) ?? true);
  const results: Result[] = [];
  if (endpoint) {
    const portable = cases.filter(({ backends, linkMbps }) => !backends && !linkMbps);
    results.push(...(await withServer(endpoint, (server) => runCases(server, portable, rounds))));
  } else {
    for (const [backends, own] of groupBy(cases, (one) => one.backends ?? USUAL_BACKENDS))
      results.push(...(await withBench({ backends, config }, (bench) => runCases(bench, own, rounds))));
  }
  const { dimRows, buckets } = joinShape(rows);
  return {
    title: 'The four join strategies',
    results,
    notes: [
      `The base case joins ${rows} rows to ${dimRows} on a BIGINT, in ${buckets} buckets${endpoint ? '' : ' on three BEs'} with up to three replicas.`,
      "Query memory is the peak on one BE. Every answer equalled DuckDB's.",
    ],
  };
}
