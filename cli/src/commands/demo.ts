/** `colo demo`: one join by each strategy, side by side. */
import { createServer } from 'node:net';
import { type Endpoint, SqlClient } from '#client/connection/sql-client';
import { outwait } from '#client/connection/waiting';
import { DEFAULT_BACKEND_COUNT, LocalCluster, stopOnSignals } from '#client/launcher/launcher';
import { sumOf } from '#shared/collections';
import { refused } from '#shared/errors';
import { listen } from '#shared/net/listen';
import { formatCount } from '#shared/values/format';
import { ClickData, clickSchema, JOIN_QUERY, loadCsv } from '../demo/click-data.ts';
import { type Bucket, bucketMap, strategyBars } from '../demo/pictures.ts';
import { compareStrategies } from '../demo/strategies.ts';
import { progressBar } from '../shell/progress.ts';
import { DEFAULT_HOST, DEFAULT_HTTP_PORT, DEFAULT_QUERY_PORT } from './default-address.ts';
import { connectionHints, consoleUrl, serveUntilStopped } from './nodes.ts';

export interface DemoOptions extends Partial<Omit<Endpoint, 'user'>> {
  readonly rows: number;
  readonly keep?: boolean;
  readonly json?: boolean;
}

const DATABASE = 'demo';
const TIMED_ROUNDS = 5;
const BACKENDS_TIMEOUT_MS = 60_000;

/** The port if it is free, else 0. */
async function ifFree(port: number): Promise<number> {
  const server = createServer();
  const taken = await listen(server, DEFAULT_HOST, port, '').catch(() => 0);
  await new Promise((resolve) => server.close(resolve));
  return taken;
}

async function waitForBackends(client: SqlClient): Promise<void> {
  const shortage = await outwait(async () => {
    const alive = (await client.query('SHOW BACKENDS')).filter((backend) => backend.Alive === 'true');
    return alive.length < DEFAULT_BACKEND_COUNT && `The demo needs ${DEFAULT_BACKEND_COUNT} live backends`;
  }, BACKENDS_TIMEOUT_MS);
  if (shortage) throw refused(shortage);
}

/** Keeps rows that a cluster has from an earlier demo, and never drops anything. */
async function prepareTables(client: SqlClient, endpoint: Endpoint, data: ClickData): Promise<void> {
  await client.query(`CREATE DATABASE IF NOT EXISTS ${DATABASE}`);
  await client.query(`USE ${DATABASE}`);
  for (const ddl of clickSchema(DEFAULT_BACKEND_COUNT))
    await client.query(ddl.replace('CREATE TABLE', '$& IF NOT EXISTS'));
  for (const table of ['user_live', 'click'] as const) {
    if ((await client.query(`SELECT 1 FROM ${table} LIMIT 1`)).length > 0) {
      console.error(`  ${table} already has rows, which are kept`);
      continue;
    }
    const progress = progressBar(
      table.padEnd(9),
      table === 'click' ? data.clickCount : data.userCount,
      (rows) => `${formatCount(rows)} rows`,
    );
    await loadCsv(
      endpoint,
      DATABASE,
      table,
      table === 'click' ? data.clicks(progress.add) : data.users(progress.add),
    ).finally(progress.stop);
  }
}

async function readBuckets(client: SqlClient): Promise<Bucket[]> {
  const [tablet] = await client.query('SHOW TABLETS FROM click');
  const groups = await client.query("SHOW PROC '/colocation_group'");
  const group = groups.find((candidate) => candidate.TableIds!.split(', ').includes(tablet!.SchemaHash!));
  if (!group) throw refused(`${DATABASE}.click is in no colocation group`);
  const [clicks, users] = [
    await client.query('SHOW DATA SKEW FROM click'),
    await client.query('SHOW DATA SKEW FROM user_live'),
  ];
  return (await client.query(`SHOW PROC '/colocation_group/${group.GroupId}'`)).map((row, bucket) => {
    const [clickRows, userRows] = [clicks, users].map((skew) =>
      sumOf(skew, (entry) => (Number(entry.BucketIdx) === bucket ? Number(entry.AvgRowCount) : 0)),
    ) as [number, number];
    return { bucket, backends: Object.values(row)[1]!.split(', ').map(Number), clickRows, userRows };
  });
}

function nextSteps(cluster: LocalCluster | undefined, keep: boolean): string[] {
  const explain = `EXPLAIN ANALYZE ${JOIN_QUERY};`;
  const sql = [
    `USE ${DATABASE};`,
    explain,
    "ALTER TABLE user_live SET ('colocate_with' = '');",
    '-- Run the EXPLAIN again: it says why the join now moves rows.',
  ].map((line) => `    ${line}`);
  if (!cluster) return ['Try next, in a MySQL client:', ...sql];
  if (keep)
    return [
      'The cluster is still running; Ctrl-C stops it and removes its data. Try next:',
      `  the console at ${consoleUrl(cluster)}`,
      `  ${connectionHints(cluster).join('   or   ')}`,
      ...sql,
    ];
  return [
    'Try next (from a clone, write `npx colo`):',
    '  colo demo --keep    leave this cluster running, and explore it in a browser, `colo sql` or `mysql`',
    '  colo drill          see what a dead node does to this join',
    '  colo up             start a cluster for your own DDL, and fill it with `colo load`',
  ];
}

async function present(
  endpoint: Endpoint,
  cluster: LocalCluster | undefined,
  { rows, keep = false, json }: DemoOptions,
): Promise<void> {
  const client = await SqlClient.connect(endpoint);
  try {
    await waitForBackends(client);
    console.error('Loading through Stream Load');
    await prepareTables(client, endpoint, new ClickData(rows));
    const buckets = await readBuckets(client);
    const say = (lines: readonly string[]): void => (json ? undefined : console.log(`\n${lines.join('\n')}`));
    say([
      'Both tables are in one colocation group, so bucket i of each is on the same backends:',
      '',
      ...bucketMap(buckets),
    ]);

    const strategies = await compareStrategies(client, JOIN_QUERY, TIMED_ROUNDS);
    const [count, points] = strategies[0]!.answer[0]!.map((cell) => formatCount(Number(cell)));
    say([JOIN_QUERY, '', ...strategyBars(strategies)]);
    say([
      `All four answers are equal: ${count} rows, ${points} points.`,
      `Times are medians of ${TIMED_ROUNDS} runs; bytes are counted on the sockets between backends.`,
    ]);
    say(nextSteps(cluster, keep));
    const { queryPort, httpPort } = endpoint;
    if (json)
      console.log(
        JSON.stringify({
          query: JOIN_QUERY,
          rows: sumOf(buckets, (bucket) => bucket.clickRows),
          queryPort,
          httpPort,
          buckets,
          strategies,
          answersEqual: true,
        }),
      );
  } finally {
    client.close();
  }
}

export async function demo(options: DemoOptions): Promise<void> {
  const { host, keep } = options;
  if (host !== undefined)
    return present(
      {
        host,
        user: 'root',
        queryPort: options.queryPort ?? DEFAULT_QUERY_PORT,
        httpPort: options.httpPort ?? DEFAULT_HTTP_PORT,
      },
      undefined,
      options,
    );

  const portFor = async (asked: number | undefined, usual: number): Promise<number> =>
    asked ?? (keep ? ifFree(usual) : 0);
  const cluster = new LocalCluster({
    queryPort: await portFor(options.queryPort, DEFAULT_QUERY_PORT),
    httpPort: await portFor(options.httpPort, DEFAULT_HTTP_PORT),
  });
  let hasFinished = false;
  stopOnSignals(cluster, () => (hasFinished ? 0 : 1));
  try {
    console.error(`Starting one FE and ${DEFAULT_BACKEND_COUNT} BEs`);
    await cluster.start();
    await present(cluster.endpoint, cluster, options);
    hasFinished = true;
    if (keep) await serveUntilStopped(cluster);
  } finally {
    await cluster.stop();
  }
}
