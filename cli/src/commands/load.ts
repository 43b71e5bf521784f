import { SqlClient } from '#client/connection/sql-client';
import { loadFiles } from '#client/load/job';
import type { LoadOptions, TableName } from '#client/load/options';
import { counted } from '#shared/values/format';
import { progressBar } from '../shell/progress.ts';
import { undoOnSignals } from './signals.ts';

export async function load(name: TableName, paths: readonly string[], options: LoadOptions): Promise<void> {
  const client = await SqlClient.connect(options);
  const display = { note: console.error, progressBar };
  const loading = loadFiles(client, name, paths, options, display, undoOnSignals());
  const { loadedRows, skippedRows } = await loading.finally(() => client.close());
  const skipped = skippedRows > 0 ? `; skipped ${counted(skippedRows, 'bad row')}` : '';
  console.log(`Loaded ${counted(loadedRows, 'row')} into ${name.database}.${name.table}${skipped}`);
}
