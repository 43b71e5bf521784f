/** A server's statistics as the SET STATS statements of a captured schema. */
import { hotValuesText } from '#compiler/statistics/hot-values';
import { quoteName, quoteString } from '#shared/values/format';
import type { StatedColumn } from '#shared/values/stated-column';

export function columnStatisticsSql(table: string, column: StatedColumn): string {
  const figures = {
    row_count: column.rows,
    ndv: column.distinct,
    num_nulls: column.nulls,
    min_value: column.min,
    max_value: column.max,
    data_size: column.bytes,
    hot_values: column.hotValues.length > 0 ? hotValuesText(column.hotValues) : undefined,
  };
  const entries = Object.entries(figures).flatMap(([name, value]) =>
    // A bare carriage return would be read as a line end.
    value === undefined ? [] : `'${name}' = ${quoteString(String(value)).replaceAll('\r', '\\r')}`,
  );
  return `ALTER TABLE ${quoteName(table)} MODIFY COLUMN ${quoteName(column.name)} SET STATS (${entries.join(', ')})`;
}

export const rowCountSql = (table: string, rows: number): string =>
  `ALTER TABLE ${quoteName(table)} SET STATS ('row_count' = '${rows}')`;
