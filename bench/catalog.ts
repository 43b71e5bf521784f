/** What a large catalog costs the FE, in processor time: to repair, to keep while idle, and to insert one row. */
import { strictEqual } from 'node:assert';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { instability, type Obstacle, outwait } from '#client/connection/waiting';
import { range } from '#shared/collections';
import { type Bench, type SuiteOptions, withBench } from './bench.ts';
import { cpuMs } from './processes.ts';
import type { Report, Result } from './report.ts';

interface Options extends SuiteOptions {
  readonly tablets: number;
  readonly repairedTablets: number;
  readonly idleSeconds: number;
  readonly only?: RegExp;
}

const REPAIRED_BUCKETS = 100;
const LARGE_BUCKETS = 256;
/** Enough that no bucket stays empty. */
const ROWS_PER_TABLET = 30;
const REPAIR_TIMEOUT_MS = 600_000;
/** For the first rounds of maintenance after a change, and for collecting its garbage. */
const SETTLE_MS = 3000;

const createSql = (name: string, partitions: number, buckets: number, group: string): string =>
  `CREATE TABLE ${name} (p INT, k INT) PARTITION BY RANGE(p) (FROM (0) TO (${partitions}) INTERVAL 1)
  DISTRIBUTED BY HASH(k) BUCKETS ${buckets} PROPERTIES ('replication_num' = '2', 'colocate_with' = '${group}')`;

async function frontendMs({ cluster }: Bench, work: () => Promise<unknown>): Promise<number> {
  const beforeMs = cpuMs([cluster.frontendPid]);
  await work();
  return cpuMs([cluster.frontendPid]) - beforeMs;
}

async function checkCount({ client }: Bench, table: string, rows: number): Promise<void> {
  strictEqual((await client.query(`SELECT count(*) AS n FROM ${table}`))[0]!.n, String(rows));
}

/** One of three backends dies, and the other two end with a replica of every tablet. */
function repair(tablets: number, { config = [] }: Options): Promise<{ tabletCount: number; ms: number }> {
  const partitions = Math.ceil(tablets / REPAIRED_BUCKETS);
  const tabletCount = partitions * REPAIRED_BUCKETS;
  const settings = [
    ['colocate_group_relocate_delay_second', '0'],
    ['disable_auto_compaction', 'true'],
  ] as const;
  return withBench({ config: [...settings, ...config] }, async (bench) => {
    const { client, cluster } = bench;
    const rows = tabletCount * ROWS_PER_TABLET;
    await client.query(createSql('t', partitions, REPAIRED_BUCKETS, 'g'));
    await client.query(`INSERT INTO t SELECT number % ${partitions}, number FROM numbers('number' = '${rows}')`);
    await delay(SETTLE_MS);
    const [victim, ...others] = cluster.backends;
    // Asking the FE again and again would count as its work.
    const missingFiles = async (): Promise<Obstacle> => {
      await delay(200);
      return others.some(({ dataDir }) => readdirSync(join(dataDir, 'rowsets')).length < tabletCount) && 'no copies';
    };
    const ms = await frontendMs(bench, async () => {
      await cluster.stopBackend(victim!.id, 'SIGKILL');
      const obstacle = await outwait(async () => (await missingFiles()) || instability(client), REPAIR_TIMEOUT_MS);
      if (obstacle) throw new Error(`The repair did not end: ${obstacle}`);
    });
    await checkCount(bench, 't', rows);
    return { tabletCount, ms };
  });
}

async function repairs(options: Options): Promise<Result[]> {
  const runs = [await repair(options.repairedTablets / 10, options), await repair(options.repairedTablets, options)];
  return runs.map(({ tabletCount, ms }) => ({
    case: 'repair',
    contestant: `${tabletCount} tablets`,
    figures: { frontendMs: ms, timesFirst: ms / runs[0]!.ms },
  }));
}

/** The first table is the only one when it is first measured. */
function largeTable(name: string, group: string, options: Options): Promise<Result[]> {
  const { tablets, idleSeconds, rounds, config } = options;
  const partitions = Math.ceil(tablets / LARGE_BUCKETS);
  return withBench({ config }, async (bench) => {
    const insertMs = async (table: string, partitionCount: number): Promise<number> => {
      const ms = await frontendMs(bench, async () => {
        for (const k of range(rounds))
          await bench.client.query(`INSERT INTO ${table} VALUES (${k % partitionCount}, ${k})`);
      });
      return ms / rounds;
    };
    await bench.client.query(createSql('small', 1, 8, ''));
    await insertMs('small', 1);
    const inserts = new Map([['alone', await insertMs('small', 1)]]);
    await bench.client.query(createSql('large', partitions, LARGE_BUCKETS, group));
    await delay(SETTLE_MS);
    const idleMs = await frontendMs(bench, () => delay(idleSeconds * 1000));
    inserts.set('beside it', await insertMs('small', 1));
    inserts.set('into it', await insertMs('large', partitions));
    await checkCount(bench, 'small', 3 * rounds);
    await checkCount(bench, 'large', rounds);

    const title = `${partitions * LARGE_BUCKETS} tablets ${name}`;
    return [
      { case: title, contestant: 'idle', figures: { frontendMs: idleMs, percentOfCore: idleMs / idleSeconds / 10 } },
      ...[...inserts].map(([where, ms]) => ({
        case: title,
        contestant: `insert ${where}`,
        figures: { frontendMs: ms, timesFirst: ms / inserts.get('alone')! },
      })),
    ];
  });
}

export async function catalog(options: Options): Promise<Report> {
  const cases = {
    repair: () => repairs(options),
    'in a group': () => largeTable('in a group', 'g', options),
    'in no group': () => largeTable('in no group', '', options),
  };
  const results: Result[] = [];
  for (const [name, run] of Object.entries(cases)) if (options.only?.test(name) ?? true) results.push(...(await run()));
  return {
    title: "The FE's processor time with many tablets",
    results,
    notes: [
      'A repair follows the death of one of three BEs, under a table with two replicas and a rowset in every tablet.',
      `The large table starts empty. Idle is ${options.idleSeconds} s; an insert is the mean of ${options.rounds}, with the maintenance that they cause.`,
      'Every table was checked by counting its rows.',
    ],
    charted: 'frontendMs',
  };
}
