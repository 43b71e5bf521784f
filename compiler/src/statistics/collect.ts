import { isText } from '#shared/types';
import { quoteName } from '#shared/values/format';
import type { TableColumn } from '../schema/model.ts';

/** As many as Doris keeps. */
const MAX_HOT_VALUES = 10;

const valueCountsSql = (tableSql: string, name: string): string =>
  `(SELECT ${quoteName(name)} AS v, count(*) AS n FROM ${tableSql} GROUP BY 1) t`;

/**
 * A query of one row with a column's exact figures, in the order of their names here. `bytes` is for text alone, and
 * `most` is the rows of the most frequent value.
 */
export const columnFiguresSql = (tableSql: string, { name, type }: Pick<TableColumn, 'name' | 'type'>): string =>
  `SELECT coalesce(sum(n), 0) AS total, count(v) AS \`distinct\`, coalesce(sum(if(v IS NULL, n, 0)), 0) AS nulls,
  min(v) AS min, max(v) AS max, ${isText(type) ? 'sum(length(v) * n)' : 'NULL'} AS bytes,
  max(if(v IS NULL, 0, n)) AS most FROM ${valueCountsSql(tableSql, name)}`;

/** A query of a column's most frequent values, each with its rows. */
export const frequentValuesSql = (tableSql: string, name: string): string =>
  `SELECT v, n FROM ${valueCountsSql(tableSql, name)} WHERE v IS NOT NULL ORDER BY n DESC, v LIMIT ${MAX_HOT_VALUES}`;
