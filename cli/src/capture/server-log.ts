/** A server's recent queries: from Doris's `audit_log` table, or from the history that a Colo keeps in memory. */

import { ask, refusalIn } from '#client/connection/ask';
import type { Endpoint, SqlClient } from '#client/connection/sql-client';
import { type HistoryRun, tallyRun } from '#design/workload/audit/colo-history';
import { AUDIT_COLUMNS, entryReader } from '#design/workload/audit/entry';
import { QueryTally } from '#design/workload/audit/tally';
import type { QueryLog } from '#design/workload/query-log';
import { messageOf } from '#shared/errors';
import { basicAuthorization } from '#shared/net/access';
import { counted, quoteName, quoteString } from '#shared/values/format';

/** `lack` says why there is no log. */
export type ServerLog = { readonly log: QueryLog; readonly lack?: undefined } | { readonly lack: string };

const AUDIT_TABLE = '__internal_schema.audit_log';
const USE_FILE = "Give --queries the FE's fe.audit.log instead";
const DAY_MS = 86_400_000;
const HISTORY_TIMEOUT_MS = 30_000;

export async function readAuditTable(client: SqlClient, database: string, days: number): Promise<ServerLog> {
  const unreadable = (cause: string): ServerLog => ({ lack: `${AUDIT_TABLE} cannot be read: ${cause}. ${USE_FILE}` });
  // Its columns differ from release to release.
  const { rows: fields, refusal } = await ask(client, `DESC ${AUDIT_TABLE}`);
  if (refusal !== undefined) return unreadable(refusal);
  const columns = AUDIT_COLUMNS.filter((column) => fields.some(({ Field }) => Field === column));
  const entryOf = entryReader(columns);
  const name = quoteString(database);
  // The table is partitioned by `time`, so only those days are read.
  const sql = `SELECT ${columns.map(quoteName).join(', ')} FROM ${AUDIT_TABLE}
    WHERE \`time\` >= date_sub(now(), INTERVAL ${days} DAY) AND (\`db\` = ${name} OR instr(\`stmt\`, ${name}) > 0)`;
  const tally = new QueryTally(`the last ${counted(days, 'day')} of ${AUDIT_TABLE}`);
  let line = 0;
  try {
    for await (const cells of client.rawRows(sql))
      tally.add(AUDIT_TABLE, { line: ++line, entry: entryOf(cells.map((cell) => cell?.toString())) });
  } catch (error) {
    const cause = refusalIn(error);
    if (cause === undefined) throw error;
    return unreadable(cause);
  }
  const { log } = tally;
  return line > 0
    ? { log }
    : { lack: `${log.name} have nothing on ${database}. Doris fills it only with enable_audit_plugin. ${USE_FILE}` };
}

/** What is read of the console's answer. */
interface HistoryEntry extends HistoryRun {
  readonly startedAtMs: number;
}

export async function readColoHistory({ host, httpPort, user }: Endpoint, days: number): Promise<ServerLog> {
  let entries: readonly HistoryEntry[];
  try {
    const response = await fetch(`http://${host.includes(':') ? `[${host}]` : host}:${httpPort}/api/console/history`, {
      method: 'POST',
      headers: { authorization: basicAuthorization(user), 'content-type': 'application/json' },
      body: '{}',
      signal: AbortSignal.timeout(HISTORY_TIMEOUT_MS),
    });
    if (!response.ok) throw new Error(`status ${response.status}`);
    entries = (await response.json()) as HistoryEntry[];
  } catch (error) {
    return { lack: `the cluster's history cannot be read from --http-port ${httpPort}: ${messageOf(error)}` };
  }
  const tally = new QueryTally("the cluster's history of its latest queries");
  for (const run of entries) if (run.startedAtMs >= Date.now() - days * DAY_MS) tallyRun(tally, run);
  return { log: tally.log };
}
