/** When a migration puts a copy in a table's place, what was stated of the table's size holds for the copy. */
import type { Table } from '#compiler/schema/model';
import { sameName } from '#compiler/schema/names';
import { propertyListSql } from '#compiler/schema/properties';
import type { Properties } from '#compiler/syntax/ast';
import type { PlanNode } from '#shared/plan/nodes';
import { nodesOf } from '#shared/plan/tree';
import { sameType } from '#shared/types';
import { quoteName } from '#shared/values/format';
import type { NotedSize } from './size-notes.ts';

/** The figures that are values of the column, and so may not fit another type. */
const VALUE_STATISTICS = ['min_value', 'max_value', 'hot_values'];

/** Whether each row that is written is one row of one table. */
export const isRowByRow = (rows: PlanNode): boolean =>
  nodesOf(rows).every(({ kind }) => kind === 'scan' || kind === 'filter' || kind === 'project');

/** A copy with a size of its own keeps it. */
export const carriedNotes = (own: NotedSize, original: NotedSize): NotedSize =>
  own.rows !== undefined || own.partitions.size > 0 ? own : { ...original, bytes: own.bytes ?? original.bytes };

/** The SET STATS statements for the copy. `stated` has what was last stated of each column of the original, by its id. */
export function carriedStatistics(
  original: Table,
  stated: ReadonlyMap<number, Properties>,
  copy: Table,
  copySql: string,
): string[] {
  const { injected } = original;
  if (!injected || copy.injected) return [];
  const stating = (subject: string, properties: Iterable<readonly [string, string]>): string =>
    `ALTER TABLE ${copySql} ${subject}SET STATS (${propertyListSql(properties).join(', ')})`;
  const ofColumns = original.columns.flatMap(({ id, name, type }) => {
    const [properties, twin] = [stated.get(id), copy.columns.find((column) => sameName(column.name, name))];
    if (!properties || !twin || !injected.columns.has(id)) return [];
    const fitting = [...properties].filter(([key]) => sameType(type, twin.type) || !VALUE_STATISTICS.includes(key));
    return stating(`MODIFY COLUMN ${quoteName(twin.name)} `, fitting);
  });
  return [...ofColumns, stating('', [['row_count', String(injected.rows)]])];
}
