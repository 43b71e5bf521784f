import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { DuckDBConnection } from '@duckdb/node-api';
import * as arrow from 'apache-arrow';
import type { ClickData } from '#cli/demo/click-data';

const COLUMNS = {
  click: "{user_id: 'BIGINT', click_date: 'DATE', city: 'VARCHAR', url: 'VARCHAR'}",
  user_live: "{user_id: 'BIGINT', city: 'VARCHAR', name: 'VARCHAR', points: 'INT'}",
};
/** The tables' keys in Colo. */
const SORT_KEYS = { click: 'user_id, click_date, city', user_live: 'user_id, city' };
/** As pyarrow cuts a table. */
const ARROW_BATCH_ROWS = 65_536;

export interface ClickFile {
  readonly table: keyof typeof COLUMNS;
  readonly path: string;
  /** What DuckDB selects the rows from. */
  readonly source: string;
  /** Reads the file into a DuckDB table that is sorted as Colo's is. */
  readonly duckDbSql: string;
}

const sortedTableSql = (table: ClickFile['table'], source: string): string =>
  `CREATE OR REPLACE TABLE ${table} AS SELECT * FROM ${source} ORDER BY ${SORT_KEYS[table]}`;

export async function writeClickFile(dir: string, data: ClickData, table: ClickFile['table']): Promise<ClickFile> {
  const path = join(dir, `${table}.csv`);
  await pipeline(table === 'click' ? data.clicks() : data.users(), createWriteStream(path));
  const source = `read_csv('${path}', header = false, auto_detect = false, columns = ${COLUMNS[table]})`;
  return { table, path, source, duckDbSql: sortedTableSql(table, source) };
}

/** The same rows, in the same order, as DuckDB writes them by default. */
export async function writeAsParquet(
  duck: DuckDBConnection,
  { table, path: csvPath, source: csv }: ClickFile,
): Promise<ClickFile> {
  const path = csvPath.replace(/csv$/, 'parquet');
  await duck.run(`COPY (SELECT * FROM ${csv}) TO '${path}' (FORMAT parquet)`);
  const source = `read_parquet('${path}')`;
  return { table, path, source, duckDbSql: sortedTableSql(table, source) };
}

async function* clickBatches(duck: DuckDBConnection, source: string): AsyncGenerator<arrow.RecordBatch> {
  const result = await duck.stream(`SELECT user_id, (click_date - DATE '1970-01-01')::INT, city, url FROM ${source}`);
  const texts = (values: unknown[]): arrow.Data => arrow.vectorFromArray(values, new arrow.Utf8()).data[0]!;
  for (let isAtEnd = false; !isAtEnd; ) {
    const [ids, days, cities, urls]: [unknown[], unknown[], unknown[], unknown[]] = [[], [], [], []];
    while (ids.length < ARROW_BATCH_ROWS && !isAtEnd) {
      const chunk = await result.fetchChunk();
      isAtEnd = !chunk?.rowCount;
      if (!isAtEnd)
        for (const [index, values] of [ids, days, cities, urls].entries())
          values.push(...chunk!.getColumnValues(index));
    }
    if (ids.length === 0) return;
    yield new arrow.RecordBatch({
      user_id: arrow.makeData({ type: new arrow.Int64(), data: BigInt64Array.from(ids as bigint[]) }),
      click_date: arrow.makeData({ type: new arrow.DateDay(), data: Int32Array.from(days as number[]) }),
      city: texts(cities),
      url: texts(urls),
    });
  }
}

/** An uncompressed stream of the clicks. DuckDB reads Arrow only with an extension, so it keeps reading `clicks`. */
export async function writeAsArrow(duck: DuckDBConnection, clicks: ClickFile): Promise<ClickFile> {
  const path = clicks.path.replace(/\w+$/, 'arrow');
  const writer = new arrow.RecordBatchStreamWriter();
  await Promise.all([pipeline(writer, createWriteStream(path)), writer.writeAll(clickBatches(duck, clicks.source))]);
  return { ...clicks, path };
}
