/** The connection of a command that reads one database into files. */
import { type Endpoint, SqlClient } from '#client/connection/sql-client';
import type { Undo } from '#client/connection/undo';
import { quoteName } from '#shared/values/format';
import { undoOnSignals } from './signals.ts';

/** The default of 15 minutes would cut off a large table. */
const QUERY_TIMEOUT_SECONDS = 86_400;

export async function readingDatabase(
  endpoint: Endpoint,
  database: string,
  job: (client: SqlClient, undo: Undo) => Promise<void>,
): Promise<void> {
  const client = await SqlClient.connect(endpoint);
  try {
    await client.query(`USE ${quoteName(database)}`);
    await client.query(`SET query_timeout = ${QUERY_TIMEOUT_SECONDS}`);
    await undoOnSignals().after((undo) => job(client, undo));
  } finally {
    client.close();
  }
}
