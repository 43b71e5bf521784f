/** What the user should know of the gaps in a table's captured statistics. */
import type { TableSize } from '#client/dump/server-sizes';
import type { ColumnStatistics, TableStatistics } from '#client/dump/server-statistics';
import { formatCount, quoteName } from '#shared/values/format';

/** Doris collects hot values only when it samples. This is the number of rows that its automatic analysis takes. */
export const analyzeSql = (table: string): string => `ANALYZE TABLE ${quoteName(table)} WITH SAMPLE ROWS 4194304`;

/** Figures count as stale once the table has grown or shrunk this many times. */
const STALE_FACTOR = 2;

/** Why the table should be analyzed, if it should. `columnNames` are those that can have statistics. */
export function statisticsGap(
  { columns, injectedRows, refusal }: TableStatistics,
  { rows }: TableSize,
  columnNames: readonly string[],
  isColo: boolean,
): string | undefined {
  if (refusal !== undefined) return `its statistics cannot be read: ${refusal}`;
  if (rows === 0 && injectedRows === undefined) return undefined;
  if (columns.length === 0) return 'no statistics';
  const known = new Set(columns.map(({ name }) => name.toLowerCase()));
  const lacking = columnNames.filter((name) => !known.has(name.toLowerCase()));
  if (lacking.length > 0) return `no statistics for ${lacking.join(', ')}`;
  if (injectedRows !== undefined) return undefined;
  const stale = rows && columns.find((column) => Math.max(rows / column.rows, column.rows / rows) >= STALE_FACTOR);
  if (stale) return `analyzed at ${formatCount(stale.rows)} rows, and it has ${formatCount(rows)}`;
  const lacksHotValues = ({ method, trigger }: ColumnStatistics): boolean =>
    isColo ? trigger === 'SYSTEM' : method === 'FULL';
  return columns.every(lacksHotValues) ? 'no hot values' : undefined;
}
