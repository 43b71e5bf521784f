/** What `startCluster` returns: a launcher, the user's session, and a second session that leaves the first untouched. */

import { mkdtemp, open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { refused } from '#shared/errors';
import { PLANNER_NAMES } from '#shared/plan/strategies';
import { namedCounters } from '../connection/counters.ts';
import { joinStrategies, SqlClient } from '../connection/sql-client.ts';
import { statementsOf } from '../connection/statements.ts';
import { instability, type Obstacle, outwait } from '../connection/waiting.ts';
import { LocalCluster } from '../launcher/launcher.ts';
import { loadFiles } from '../load/job.ts';
import { qualifiedTable, type TableName } from '../load/options.ts';
import type { Backend, Cluster, ClusterOptions, JoinStrategy, LoadOptions, LoadSource } from './api.ts';
import { bind, cellOf, jsonLineOf } from './values.ts';

const MAX_COUNT = 256;
/** Shorter than a server's, so that a test waits less for the balancer. */
const CHECK_INTERVAL_MS = 200;
const TIMEOUT_MS = 30_000;
const WRITE_LENGTH = 256 * 1024;

const LOAD_OPTIONS: readonly (keyof LoadOptions)[] = [
  'maxFilterRatio',
  'label',
  'format',
  'encoding',
  'separator',
  'header',
  'skipLines',
  'columns',
  'ignoreExtraColumns',
  'null',
  'decimal',
  'dateOrder',
  'create',
  'distributedBy',
  'buckets',
  'colocateWith',
  'replicas',
];

const backendOf = ({ id, pid }: Backend): Backend => ({ id, pid });
const idOf = (backend: number | Backend): number => (typeof backend === 'object' ? backend.id : backend);

async function waitFor(obstacle: () => Promise<Obstacle>, timeoutMs: number): Promise<void> {
  const cause = await outwait(obstacle, timeoutMs);
  if (cause) throw refused(`After ${timeoutMs} ms, ${cause}`);
}

async function waitUntilStable(admin: SqlClient, timeoutMs: number): Promise<void> {
  // A group is also stable just before the balancer first sees a new backend.
  const [interval] = await admin.query("SHOW FRONTEND CONFIG LIKE 'tablet_checker_interval_ms'");
  const checkedAtMs = Date.now() + Math.min(timeoutMs / 2, 1.5 * Number(interval!.Value));
  await waitFor(async () => {
    const isChecked = Date.now() >= checkedAtMs;
    return (await instability(admin)) || (!isChecked && 'the balancer has not had its turn');
  }, timeoutMs);
}

async function tableNamed(text: string, session: SqlClient, admin: SqlClient): Promise<TableName> {
  const qualified = qualifiedTable(text);
  if (qualified) return qualified;
  // SELECT DATABASE() would replace the session's counters.
  const own = (await admin.query('SHOW PROCESSLIST')).find(({ Id }) => Number(Id) === session.connection.threadId);
  if (!own?.Db) throw refused(`No database is in use: write DB.${text}, or run USE first`);
  return { database: own.Db, table: text.replace(/^`(.*)`$/, '$1') };
}

/** Rows go to a file in `dir`, since a load may read its input more than once. */
async function pathsOf(source: LoadSource, dir: string): Promise<string[]> {
  const isPath = (item: unknown) => typeof item === 'string' || item instanceof URL;
  const paths: string[] = [];
  const rowsPath = join(dir, 'rows.jsonl');
  const rows = await open(rowsPath, 'wx');
  let [pending, hasRows] = ['', false];
  try {
    for await (const item of isPath(source) ? [source] : source) {
      if (isPath(item)) paths.push(item instanceof URL ? fileURLToPath(item) : item);
      else [pending, hasRows] = [pending + jsonLineOf(item), true];
      if (pending.length < WRITE_LENGTH) continue;
      await rows.appendFile(pending);
      pending = '';
    }
    await rows.appendFile(pending);
  } finally {
    await rows.close();
  }
  return hasRows || paths.length === 0 ? [...paths, rowsPath] : paths;
}

function clusterOf(nodes: LocalCluster, ...clients: [SqlClient, SqlClient]): Cluster {
  const { endpoint } = nodes;
  const ifRunning = (client: SqlClient): SqlClient => {
    if (nodes.isStopping) throw refused('The cluster has been stopped');
    return client;
  };
  const session = (): SqlClient => ifRunning(clients[0]);
  const admin = (): SqlClient => ifRunning(clients[1]);
  const explain: Cluster['explain'] = async (sql, params) => session().explain(bind(sql, params));
  return {
    host: endpoint.host,
    queryPort: endpoint.queryPort,
    httpPort: endpoint.httpPort,
    get backends() {
      return nodes.backends.map(backendOf);
    },
    async query<Result>(script: string, params?: readonly unknown[]) {
      let result: unknown;
      for (const { sql } of statementsOf(bind(script, params)))
        [result] = await session().connection.query({ sql, typeCast: cellOf });
      return (Array.isArray(result) ? result : []) as Result[];
    },
    explain,
    joins: async (sql, params) => joinStrategies(await explain(sql, params)) as JoinStrategy[],
    counters: async () => namedCounters(await session().counters()),
    async load(table, source, { maxFilterRatio = 0, ...options } = {}) {
      const unknown = Object.keys(options).find((key) => !LOAD_OPTIONS.includes(key as keyof LoadOptions));
      if (unknown) throw refused(`load has no option ${unknown}; it takes ${LOAD_OPTIONS.join(', ')}`);
      const name = await tableNamed(table, session(), admin());
      const dir = await mkdtemp(join(nodes.dataDir, 'load-'));
      try {
        return await loadFiles(admin(), name, await pathsOf(source, dir), { ...options, ...endpoint, maxFilterRatio });
      } finally {
        await rm(dir, { recursive: true, force: true });
      }
    },
    async stopBackend(backend) {
      const id = idOf(backend);
      await nodes.stopBackend(id);
      await waitFor(async () => {
        const row = (await admin().query('SHOW BACKENDS')).find(({ BackendId }) => Number(BackendId) === id);
        return row?.Alive === 'true' && `the FE still holds backend ${id} for alive`;
      }, TIMEOUT_MS);
    },
    restartBackend: async (backend) => backendOf(await nodes.restartBackend(idOf(backend))),
    addBackend: async () => backendOf(await nodes.addBackend()),
    waitUntilStable: async ({ timeoutMs = TIMEOUT_MS } = {}) => waitUntilStable(admin(), timeoutMs),
    async stop() {
      // The servers first, so that a query under way fails instead of waiting for ever.
      await nodes.stop();
      for (const client of clients) client.close();
    },
  };
}

export async function start({ backends, threads, planner, config, ...others }: ClusterOptions): Promise<Cluster> {
  const [unknown] = Object.keys(others);
  if (unknown) throw refused(`startCluster has no option ${unknown}; it takes backends, threads, planner and config`);
  if (planner !== undefined && !PLANNER_NAMES.includes(planner))
    throw refused(`The option planner must be ${PLANNER_NAMES.join(' or ')}, not ${planner}`);
  for (const [name, count = 1] of Object.entries({ backends, threads }))
    if (!Number.isInteger(count) || count < 1 || count > MAX_COUNT)
      throw refused(`The option ${name} must be a whole number from 1 to ${MAX_COUNT}, not ${count}`);

  const settings = Object.entries({ tablet_checker_interval_ms: CHECK_INTERVAL_MS, ...config });
  const nodes = await new LocalCluster({
    backends,
    threads,
    planner,
    config: settings.map(([key, value]) => [key, String(value)]),
    logLevel: 'error',
  }).start();
  try {
    const { endpoint } = nodes;
    return clusterOf(nodes, await SqlClient.connect(endpoint), await SqlClient.connect(endpoint));
  } catch (error) {
    await nodes.stop();
    throw error;
  }
}
