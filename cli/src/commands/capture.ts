/** `colo capture`. It reads only what the server has recorded: it scans no table of the user's, and analyzes none. */
import { join } from 'node:path';
import { ask, isColo } from '#client/connection/ask';
import type { Endpoint, SqlClient } from '#client/connection/sql-client';
import type { Undo } from '#client/connection/undo';
import { describeContents } from '#client/dump/definitions';
import { SCHEMA_FILE } from '#client/dump/folder';
import { prepareFolder, writeNew } from '#client/dump/new-files';
import { remark } from '#client/dump/notes';
import { captureQueries } from '#design/workload/captured-queries';
import { type CapturedSchema, captureSchema } from '../capture/schema.ts';
import { readAuditTable, readColoHistory } from '../capture/server-log.ts';
import { analyzeSql } from '../capture/statistics.ts';
import { readingDatabase } from './reading-database.ts';

export interface CaptureOptions extends Endpoint {
  readonly tables?: readonly string[];
  /** How far back queries are read. 0 reads none. */
  readonly days: number;
}

const QUERIES_FILE = 'queries.sql';

function reportSchema({ leftOut, caveats, unanalyzed }: CapturedSchema): void {
  for (const { name, reason } of leftOut) console.error(`Left out ${name}: ${reason}`);
  for (const caveat of caveats) console.error(caveat);
  if (unanalyzed.length > 0) console.error('For better figures, run these on the server and capture again:');
  for (const { name, reason } of unanalyzed) console.error(`  ${analyzeSql(name)}; ${remark(reason)}`);
}

async function writeCapture(client: SqlClient, database: string, dir: string, options: CaptureOptions, undo: Undo) {
  const [schemaPath, queriesPath] = [join(dir, SCHEMA_FILE), join(dir, QUERIES_FILE)];
  const { days } = options;
  await prepareFolder(dir, days > 0 ? [schemaPath, queriesPath] : [schemaPath], undo);
  const onColo = await isColo(client);
  const schema = await captureSchema(client, database, onColo, options.tables);
  const { text } = schema;
  reportSchema(schema);
  const backends = (await ask(client, 'SHOW BACKENDS')).rows.filter(({ Alive }) => Alive === 'true');

  let queryCount = 0;
  if (days > 0) {
    const found = await (onColo ? readColoHistory(options, days) : readAuditTable(client, database, days));
    const queries = found.lack === undefined ? captureQueries(text, database, found.log) : undefined;
    for (const line of queries?.report ?? []) console.error(line);
    queryCount = queries?.count ?? 0;
    if (queries?.text) await writeNew(queriesPath, undo, (file) => file.writeFile(queries.text));
    else
      console.error(`There is no ${QUERIES_FILE}: ${found.lack ?? 'no recent query can be planned on these tables'}`);
  }
  await writeNew(schemaPath, undo, (file) => file.writeFile(text));
  undo.keep();

  const queries = queryCount === 0 ? 'no queries' : `${queryCount} ${queryCount === 1 ? 'query' : 'queries'}`;
  console.log(`Captured ${describeContents(schema.definitions)} from ${database} to ${dir}, with ${queries}`);
  if (backends.length > 0) console.log(`Plan for this cluster with --backends ${backends.length}`);
}

export const capture = (database: string, dir: string, options: CaptureOptions): Promise<void> =>
  readingDatabase(options, database, (client, undo) => writeCapture(client, database, dir, options, undo));
