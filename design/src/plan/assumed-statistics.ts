/** What is assumed about tables when there is no data: their `-- rows:` notes, and guesses from the joins. */

import { groupBy, mergeClasses } from '#shared/collections';
import type { SqlType } from '#shared/types';
import type { ColumnKnowledge, TableKnowledge } from '../estimate/knowledge.ts';
import type { TableFacts, TableKey } from '../workload/tables.ts';
import type { PlanSummary, ScanSummary } from './summary.ts';

export const UNNOTED_ROWS = 1_000_000;
/** Left unknown, the column would count as unique, and an equality on it would seem to leave a single row. */
const UNJOINED_DISTINCT = 1000;
const MOST_VALUES: Partial<Record<SqlType['kind'], number>> = { boolean: 2, tinyint: 16, smallint: 65_536, date: 1000 };
/** By length: flags and grades, codes of countries, codes of currencies and airports. */
const MOST_CODES = [1, 16, 250, 10_000];
/** A declared length says more than the planner's own guess at a width only if it is below this. */
const SHORT_TEXT_BYTES = 12;

export type StatisticsByTable = ReadonlyMap<TableKey, TableKnowledge>;

export interface TableColumn {
  readonly table: TableKey;
  readonly position: number;
}

export const columnId = ({ table, position }: TableColumn): string => `${table} ${position}`;

function mostValuesOf(type: SqlType): number {
  if (type.kind === 'decimal') return 10 ** type.precision;
  return ('length' in type ? MOST_CODES[type.length] : MOST_VALUES[type.kind]) ?? Infinity;
}

/** Sets of columns that the queries equate, directly or by way of others. */
export function joinedColumns(scansByQuery: readonly (readonly ScanSummary[])[]): TableColumn[][] {
  const links = scansByQuery.flatMap((scans) => {
    const joined = scans.flatMap(({ table, joined }) => joined.map((column) => ({ table, ...column })));
    return [...groupBy(joined, ({ link }) => link).values()];
  });
  return mergeClasses<TableColumn>(links, columnId);
}

/** `plans` tell which columns are joined, or written to one another. Bounds and NULLs are left unknown. */
export function assumedStatistics(tables: readonly TableFacts[], plans: readonly PlanSummary[]): StatisticsByTable {
  const byId = new Map(tables.map((table) => [table.id, table]));
  const rowsOf = (id: TableKey): number => byId.get(id)!.notedRows ?? UNNOTED_ROWS;
  const isUnique = ({ table, position }: TableColumn): boolean =>
    position === 0 && byId.get(table)!.uniqueKeyCount === 1;
  // Joined columns are taken to refer to one table: the one with that unique key, or else the smallest with rows.
  const guesses = new Map(
    joinedColumns(plans.map(({ uses }) => uses)).flatMap((columns) => {
      const [owners, all] = [columns.filter(isUnique), columns].map((some) =>
        some.map(({ table }) => rowsOf(table)).filter((rows) => rows > 0),
      );
      const distinct = owners!.length > 0 ? Math.max(...owners!) : Math.min(...all!);
      return columns.map((column) => [columnId(column), distinct] as const);
    }),
  );
  return new Map(
    tables.map(({ id, columns, notedRows }) => {
      const rows = rowsOf(id);
      const figures = columns.map(({ type }, position): ColumnKnowledge => {
        const column = { table: id, position };
        const guess = isUnique(column) ? rows : (guesses.get(columnId(column)) ?? UNJOINED_DISTINCT);
        return {
          distinct: Math.max(1, Math.min(rows, guess, mostValuesOf(type))),
          bytes: 'length' in type && type.length < SHORT_TEXT_BYTES ? rows * type.length : undefined,
          isGuessed: !isUnique(column),
        };
      });
      return [id, { rows, columns: figures, isGuessed: notedRows === undefined }];
    }),
  );
}
