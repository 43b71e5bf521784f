/** The user's schema file with other layouts, and otherwise to the letter. */
import type { StatementOf } from '#compiler/syntax/ast';
import {
  applyEdits,
  editPropertyList,
  setClauseDistribution,
  setDistribution,
  setProperties,
  type TextEdit,
} from '#compiler/syntax/table-edits';
import type { Schema, TableSource } from './schema.ts';
import { type Layout, layoutOf, type TableKey } from './tables.ts';

const DYNAMIC_BUCKETS = 'dynamic_partition.buckets';

function definitionEdits(
  sql: string,
  written: TableSource['written'],
  { columns, buckets, group }: Layout,
): TextEdit[] {
  const hasDynamicCount = written.definition.properties.has(DYNAMIC_BUCKETS);
  return [
    ...setDistribution(sql, written, columns, buckets),
    ...setProperties(sql, written, {
      colocate_with: group,
      ...(hasDynamicCount && { [DYNAMIC_BUCKETS]: String(buckets) }),
    }),
  ];
}

/** A later ALTER TABLE must not undo the layout, or contradict it. */
function alterationEdits(sql: string, { changes }: StatementOf<'alterTable'>, layout: Layout): TextEdit[] {
  const values = { colocate_with: layout.group ?? '', [DYNAMIC_BUCKETS]: String(layout.buckets) };
  return changes.flatMap((change) => {
    if (change.kind === 'setProperties' && change.spans) {
      const stated = Object.entries(values).filter(([name]) => change.properties.has(name));
      return editPropertyList(sql, change.spans, Object.fromEntries(stated));
    }
    return 'distribution' in change ? setClauseDistribution(change, layout.columns, layout.buckets) : [];
  });
}

/** Changes only the distribution and the group of the tables in `changes`. */
export function withLayouts(schema: Schema, changes: ReadonlyMap<TableKey, Layout>): string {
  const sql = schema.source.text;
  const changedStatements = new Set([...changes.keys()].map((key) => schema.sourceOf(key).create));
  const edits = schema.tables.flatMap((table): TextEdit[] => {
    const { create, written, alterations, created } = schema.sourceOf(table.id);
    if (!changes.has(table.id) && !changedStatements.has(written)) return [];
    const layout = changes.get(table.id) ?? layoutOf(table);
    // A bucket column that is renamed later has its first name in the CREATE TABLE.
    const firstName = (name: string): string => {
      const index = layoutOf(table).columns.indexOf(name);
      return created.columns[created.bucketColumns[index] ?? -1]?.name ?? name;
    };
    const own = definitionEdits(sql, written, { ...layout, columns: layout.columns.map(firstName) });
    const altered = alterations.flatMap((alteration) => alterationEdits(sql, alteration, layout));
    if (create === written) return [...own, ...altered];
    // LIKE would copy the other table's layout, so the definition is written out.
    const text = applyEdits(sql, own, { start: written.spans.name.end, end: written.spans.statement.end });
    return [{ start: create.spans.name.end, end: create.spans.statement.end, text }, ...altered];
  });
  return applyEdits(sql, edits);
}
