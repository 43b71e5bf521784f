import { isText } from '#shared/types';
import { quoteName } from '#shared/values/format';
import type { TableColumn } from '../schema/model.ts';

/** A query of one row with a column's exact figures, in the order of their names here. `bytes` is for text alone. */
export const columnFiguresSql = (tableSql: string, { name, type }: Pick<TableColumn, 'name' | 'type'>): string =>
  `SELECT coalesce(sum(n), 0) AS total, count(v) AS \`distinct\`, coalesce(sum(if(v IS NULL, n, 0)), 0) AS nulls,
  min(v) AS min, max(v) AS max, ${isText(type) ? 'sum(length(v) * n)' : 'NULL'} AS bytes
  FROM (SELECT ${quoteName(name)} AS v, count(*) AS n FROM ${tableSql} GROUP BY 1) t`;
