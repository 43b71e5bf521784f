/** The column statistics that a server has already, from SHOW COLUMN STATS. */
import { quoteName } from '#shared/values/format';
import type { StatedColumn } from '#shared/values/stated-column';
import { ask, countIn } from '../connection/ask.ts';
import type { SqlClient, TextRow } from '../connection/sql-client.ts';

export interface ColumnStatistics extends StatedColumn {
  /** How and by whom it was collected, in the server's words. */
  readonly method: string;
  readonly trigger: string;
}

export interface TableStatistics {
  readonly columns: readonly ColumnStatistics[];
  /** The rows that SET STATS has given the table, which its server then plans with. */
  readonly injectedRows?: number;
  readonly refusal?: string;
}

const BOOLEANS: Readonly<Record<string, string>> = { TRUE: '1', FALSE: '0' };
const bareValue = (text: string): string => (Object.hasOwn(BOOLEANS, text) ? BOOLEANS[text]! : text);

/** Text and dates are in quotes, with a quote doubled and a backslash as it is. */
function boundIn(cell: string | null | undefined): string | undefined {
  if (!cell || cell === 'N/A' || cell === 'NULL') return undefined;
  return cell.startsWith("'") ? cell.slice(1, -1).replaceAll("''", "'") : bareValue(cell);
}

/** `7:0.31;9:0.12` or `'a':0.31;'b':0.12`, where nothing within the quotes is escaped. It is not what SET STATS takes. */
function hotValuesIn(cell: string | null | undefined): ColumnStatistics['hotValues'] {
  const entry = cell?.startsWith("'") ? /'(.*?)':(\d[\d.eE-]*)(?:;(?=')|$)/gsy : /([^;]+):(\d[\d.eE-]*)(?:;|$)/gy;
  return [...(cell ?? '').matchAll(entry)]
    .map(([, value = '', share]) => ({ value: cell?.startsWith("'") ? value : bareValue(value), share: Number(share) }))
    .filter(({ share }) => share > 0 && share <= 1);
}

function columnOf(row: TextRow): ColumnStatistics | [] {
  const rows = countIn(row.count);
  if (!row.column_name || rows === undefined) return [];
  return {
    name: row.column_name,
    rows,
    distinct: countIn(row.ndv),
    nulls: countIn(row.num_null),
    bytes: countIn(row.data_size),
    min: boundIn(row.min),
    max: boundIn(row.max),
    hotValues: hotValuesIn(row.hot_values),
    method: row.method ?? '',
    trigger: row.trigger ?? '',
  };
}

export async function readStatistics(client: SqlClient, table: string): Promise<TableStatistics> {
  const { rows, refusal } = await ask(client, `SHOW COLUMN STATS ${quoteName(table)}`);
  // The other rows are those of rollups. An older release names no index, or calls the table's own N/A.
  const isOwn = ({ index_name: index }: TextRow): boolean =>
    !index || index === 'N/A' || index.toLowerCase() === table.toLowerCase();
  const [summary] = (await ask(client, `SHOW TABLE STATS ${quoteName(table)}`)).rows;
  return {
    columns: rows.filter(isOwn).flatMap(columnOf),
    injectedRows: summary?.user_inject === 'true' ? countIn(summary.row_count) : undefined,
    refusal,
  };
}
