/** The server of `colo check --against`. It is only asked for plans. */
import { SqlClient } from '#client/connection/sql-client';
import type { Server } from '#design/check/against';
import { useSql } from '#design/workload/session';
import { UNNAMED_DATABASE } from '#design/workload/workload';
import { refused } from '#shared/errors';

export interface ServerOptions {
  readonly against: { readonly host: string; readonly queryPort: number };
  readonly user: string;
  readonly clearPassword?: boolean;
  readonly database?: string;
}

export async function connectServer({
  against,
  user,
  clearPassword,
  database,
}: ServerOptions): Promise<Server & { backendCount: number }> {
  const withClient = async <T>(work: (client: SqlClient) => Promise<T>): Promise<T> => {
    const client = await SqlClient.connect({ ...against, user, clearPassword });
    return work(client).finally(() => client.close());
  };
  const { backendCount, isColo } = await withClient(async (client) => ({
    // Doris shows its backends to administrators only.
    backendCount: (await client.query('SHOW BACKENDS').catch(() => [])).filter(({ Alive }) => Alive === 'true').length,
    isColo: (await client.query("SHOW VARIABLES LIKE 'colo_planner'")).length > 0,
  }));
  return {
    name: `${against.host}:${against.queryPort}`,
    backendCount,
    shapeOf: (sql, session) =>
      withClient(async (client) => {
        if (database === undefined && session.database === UNNAMED_DATABASE)
          throw refused('the schema names no database, so give one with --database');
        await client.query(useSql(database ?? session.database));
        if (isColo) await client.query(`SET colo_planner = '${session.planner}'`);
        for (const setting of session.settings) await client.query(setting);
        return (await client.explain(`SHAPE PLAN ${sql}`)).split('\n');
      }),
  };
}
