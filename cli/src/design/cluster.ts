/** A throwaway cluster on which the design tools measure: their connections, and the loading of the data files. */
import { statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { type Endpoint, joinStrategies, SqlClient } from '#client/connection/sql-client';
import { instability, outwait } from '#client/connection/waiting';
import { type LaunchOptions, type LocalCluster, withThrowawayCluster } from '#client/launcher/launcher';
import { loadFiles } from '#client/load/job';
import type { Connection, LoadedFiles, LoadOptions, MeasuringCluster, TableName } from '#design/measure/cluster';
import { messageOf, refused } from '#shared/errors';
import { counted } from '#shared/values/format';
import { matchDataFiles } from './data-files.ts';

const STABLE_TIMEOUT_MS = 120_000;
const LOAD_HINT = 'To load it with flags, use `colo load`, and give --data a `colo dump` of the result.';

function connectionOf(client: SqlClient, allowsDeadBackends: boolean): Connection {
  return {
    query: (sql) => client.query(sql),
    joinStrategies: async (sql) => joinStrategies(await client.explain(sql)),
    measure: async (sql, onRow) => {
      for await (const cells of client.rawRows(sql)) onRow(cells);
      const shuffleBytes = (await client.counters()).shuffle_bytes!;
      if (allowsDeadBackends) return shuffleBytes;
      // Fewer backends move fewer bytes, and a single one moves none.
      const dead = (await client.query('SHOW BACKENDS')).find(({ Alive }) => Alive !== 'true');
      if (dead)
        throw refused(`Backend ${dead.BackendId} is down, so the bytes would not be those of the whole cluster`);
      return shuffleBytes;
    },
  };
}

export class ClusterWithFiles implements MeasuringCluster {
  readonly threadCount: number;
  readonly #endpoint: Endpoint;
  readonly #folder: string;
  readonly #allowsDeadBackends: boolean;
  #hasLoaded = false;

  constructor(endpoint: Endpoint, threadCount: number, folder: string, allowsDeadBackends = false) {
    this.#allowsDeadBackends = allowsDeadBackends;
    this.#endpoint = endpoint;
    this.threadCount = threadCount;
    this.#folder = folder;
  }

  connected<T>(setup: readonly string[], work: (connection: Connection) => Promise<T>): Promise<T> {
    return this.#withClient(async (client) => {
      for (const sql of setup) await client.query(sql);
      return work(connectionOf(client, this.#allowsDeadBackends));
    });
  }

  async load<Table extends TableName>(
    tables: readonly Table[],
    { mayLackFiles, isLoaded }: LoadOptions<Table>,
  ): Promise<LoadedFiles<Table>> {
    const folder = this.#folder;
    const { byTable, unused } = matchDataFiles(folder, tables);
    if (byTable.size === 0 && !mayLackFiles)
      throw refused(`No file in ${folder} is named after a table, as ${tables[0]!.name}.csv would be`);
    // What was detected is worth saying once.
    const note = this.#hasLoaded ? () => {} : console.error;
    this.#hasLoaded = true;
    const options = { ...this.#endpoint, maxFilterRatio: 0, mayLackSequence: true };
    await this.#withClient(async (client) => {
      for (const table of tables.filter(isLoaded)) {
        const paths = byTable.get(table)?.filter((path) => statSync(path).size > 0) ?? [];
        if (paths.length === 0) continue;
        await loadFiles(client, { database: table.database, table: table.name }, paths, options, { note }).catch(
          (error) => Promise.reject(refused(`${messageOf(error)}\n${LOAD_HINT}`)),
        );
      }
    });
    return { folder, tablesWithFiles: new Set(byTable.keys()), unusedFiles: unused };
  }

  async waitUntilStable(): Promise<void> {
    const obstacle = await this.#withClient((client) => outwait(() => instability(client), STABLE_TIMEOUT_MS));
    if (obstacle) throw refused(`Nothing can be measured, because ${obstacle}`);
  }

  async #withClient<T>(work: (client: SqlClient) => Promise<T>): Promise<T> {
    const client = await SqlClient.connect(this.#endpoint);
    try {
      return await work(client);
    } finally {
      client.close();
    }
  }
}

export function withMeasuringCluster<T>(
  backends: number,
  folder: string,
  work: (cluster: MeasuringCluster, processes: LocalCluster) => Promise<T>,
  { config, allowsDeadBackends }: { config?: LaunchOptions['config']; allowsDeadBackends?: boolean } = {},
): Promise<T> {
  console.error(`Starting one FE and ${counted(backends, 'BE')}`);
  const threads = Math.ceil(availableParallelism() / backends);
  return withThrowawayCluster({ backends, threads, config }, (processes) =>
    work(new ClusterWithFiles(processes.endpoint, backends * threads, folder, allowsDeadBackends), processes),
  );
}
