import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { ClickData } from '#cli/demo/click-data';

const COLUMNS = {
  click: "{user_id: 'BIGINT', click_date: 'DATE', city: 'VARCHAR', url: 'VARCHAR'}",
  user_live: "{user_id: 'BIGINT', city: 'VARCHAR', name: 'VARCHAR', points: 'INT'}",
};
/** The tables' keys in Colo. */
const SORT_KEYS = { click: 'user_id, click_date, city', user_live: 'user_id, city' };

export interface ClickFile {
  readonly table: keyof typeof COLUMNS;
  readonly path: string;
  /** Reads the file into a DuckDB table that is sorted as Colo's is. */
  readonly duckDbSql: string;
}

export async function writeClickFile(dir: string, data: ClickData, table: ClickFile['table']): Promise<ClickFile> {
  const path = join(dir, `${table}.csv`);
  await pipeline(table === 'click' ? data.clicks() : data.users(), createWriteStream(path));
  const source = `read_csv('${path}', header = false, auto_detect = false, columns = ${COLUMNS[table]})`;
  return {
    table,
    path,
    duckDbSql: `CREATE OR REPLACE TABLE ${table} AS SELECT * FROM ${source} ORDER BY ${SORT_KEYS[table]}`,
  };
}
