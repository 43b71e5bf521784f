/** What is assumed about tables when there is no data: their `-- rows:` notes, and guesses from the joins. */
import { groupBy, mergeClasses } from '#shared/collections';
import type { AssumedSize, PlanSummary, TableFacts } from '#shared/design';
import type { SqlType } from '#shared/types';
import type { Schema } from './schema.ts';

export const UNNOTED_ROWS = 1_000_000;
const UNJOINED_DISTINCT = 1000;
const MOST_VALUES: Partial<Record<SqlType['kind'], number>> = { boolean: 2, tinyint: 16, smallint: 65_536, date: 1000 };

export interface TableColumn {
  readonly table: string;
  readonly position: number;
}

export const columnId = ({ table, position }: TableColumn): string => `${table} ${position}`;

/** Sets of columns that the queries equate, directly or by way of others. */
export function joinedColumns(plans: readonly PlanSummary[]): TableColumn[][] {
  const links = plans.flatMap(({ scans }) => {
    const joined = scans.flatMap(({ table, joined }) => joined.map((column) => ({ table, ...column })));
    return [...groupBy(joined, ({ link }) => link).values()];
  });
  return mergeClasses<TableColumn>(links, columnId);
}

/** A schema may fill its tables itself, but its notes come first. */
export function hasData(dataDir: string | undefined, schema: Schema, tables: readonly TableFacts[]): boolean {
  const isNoted = [...schema.tables.values()].some(({ notedRows }) => notedRows !== undefined);
  return dataDir !== undefined || (!isNoted && tables.some(({ rows }) => rows > 0));
}

export function assumeSizes(
  schema: Schema,
  tables: readonly TableFacts[],
  plans: readonly PlanSummary[],
): Record<string, AssumedSize> {
  const byId = new Map(tables.map((table) => [table.id, table]));
  const rowsOf = (id: string): number => schema.tables.get(id)!.notedRows ?? UNNOTED_ROWS;
  const isUnique = ({ table, position }: TableColumn): boolean =>
    position === 0 && byId.get(table)!.uniqueKeyCount === 1;
  // Joined columns are taken to refer to one table: the one with that unique key, or else the smallest with rows.
  const guesses = new Map(
    joinedColumns(plans).flatMap((columns) => {
      const [owners, all] = [columns.filter(isUnique), columns].map((some) =>
        some.map(({ table }) => rowsOf(table)).filter((rows) => rows > 0),
      );
      const distinct = owners!.length > 0 ? Math.max(...owners!) : Math.min(...all!);
      return columns.map((column) => [columnId(column), distinct] as const);
    }),
  );
  return Object.fromEntries(
    tables.map(({ id, columns }) => {
      const rows = rowsOf(id);
      const distinct = columns.map(({ type }, position) => {
        const column = { table: id, position };
        const guess = isUnique(column) ? rows : (guesses.get(columnId(column)) ?? UNJOINED_DISTINCT);
        return Math.max(1, Math.min(rows, guess, MOST_VALUES[type.kind] ?? Infinity));
      });
      return [id, { rows, distinct }];
    }),
  );
}
