/** Indexes, rollups and synchronous materialized views. All have their table's buckets, so none changes where rows go. */
import { refused } from '#shared/errors';
import { quoteName, quoteString } from '#shared/values/format';
import type { IndexChange, IndexDefinition, RollupDefinition } from '../syntax/ast-definitions.ts';
import { INDEX_METHODS, parseIndex } from '../syntax/parse-column.ts';
import { parseFragment } from '../syntax/parse-statement.ts';
import type { Rollup, Table } from './model.ts';
import { checkName, idsOfNames, positionsOf, sameName } from './names.ts';
import { propertyListSql } from './properties.ts';

/** The catalog keeps each index as the text of its clause. */
export const indexOfText = (text: string): IndexDefinition => parseFragment(text, parseIndex);

export function indexSql({ name, columns, method, properties, comment }: IndexDefinition): string {
  return [
    `INDEX ${quoteName(name)} (${columns.map(quoteName).join(', ')}) USING ${method}`,
    ...(properties.size > 0 ? [`PROPERTIES (${propertyListSql(properties).join(', ')})`] : []),
    ...(comment ? [`COMMENT ${quoteString(comment)}`] : []),
  ].join(' ');
}

/** As it was written, unless Doris would refuse that. */
export const indexTextForDoris = (text: string): string =>
  parseFragment(text, (parser) => {
    const index = parseIndex(parser);
    if (parser.dorisRefusals.length === 0) return text;
    return indexSql({ ...index, method: INDEX_METHODS.includes(index.method) ? index.method : 'INVERTED' });
  });

export const rollupsOf = (table: Table): readonly Rollup[] => table.rollups ?? [];

export function findRollup(table: Table, name: string): Rollup {
  const rollup = rollupsOf(table).find((candidate) => candidate.name === name);
  if (!rollup) throw refused(`Table ${table.name} has no rollup or materialized view '${name}'`);
  return rollup;
}

export const replacingRollup = (table: Table, old: Rollup, ...replacements: Rollup[]): Table => ({
  ...table,
  rollups: rollupsOf(table).flatMap((rollup) => (rollup === old ? replacements : rollup)),
});

function checkRollupNameIsFree(table: Table, name: string): void {
  checkName(name, 'rollup');
  if (name === table.name || rollupsOf(table).some((rollup) => rollup.name === name))
    throw refused(`Table ${table.name} already has a rollup or materialized view '${name}'`);
}

export function withRollup(table: Table, rollup: Rollup): Table {
  checkRollupNameIsFree(table, rollup.name);
  return { ...table, rollups: [...rollupsOf(table), rollup] };
}

export function addRollup(table: Table, { name, columns, keyColumns }: RollupDefinition): Table {
  const idsOf = (names: readonly string[]): number[] => idsOfNames(table.columns, names, `rollup ${name}`);
  return withRollup(table, { name, columnIds: idsOf(columns), keyColumnIds: keyColumns && idsOf(keyColumns) });
}

export function changeIndexes(table: Table, change: IndexChange): Table {
  const findIndex = (name: string): string | undefined =>
    table.indexes.find((text) => sameName(indexOfText(text).name, name));
  const unknownIndex = (name: string): Error => refused(`Table ${table.name} has no index '${name}'`);
  switch (change.kind) {
    case 'addIndex': {
      const { index } = change;
      positionsOf(table.columns, index.columns, `index ${index.name}`);
      if (findIndex(index.name) === undefined) return { ...table, indexes: [...table.indexes, indexSql(index)] };
      if (index.ifNotExists) return table;
      throw refused(`Table ${table.name} already has an index '${index.name}'`);
    }
    case 'dropIndex': {
      const dropped = findIndex(change.name);
      if (dropped === undefined && !change.ifExists) throw unknownIndex(change.name);
      return { ...table, indexes: table.indexes.filter((text) => text !== dropped) };
    }
    case 'buildIndex':
      if (change.name !== undefined && findIndex(change.name) === undefined) throw unknownIndex(change.name);
      return table;
    case 'addRollup':
      return addRollup(table, change.rollup);
    case 'dropRollup':
      if (change.ifExists && !rollupsOf(table).some(({ name }) => name === change.name)) return table;
      return replacingRollup(table, findRollup(table, change.name));
    case 'renameRollup': {
      const rollup = findRollup(table, change.from);
      checkRollupNameIsFree(table, change.to);
      return replacingRollup(table, rollup, { ...rollup, name: change.to });
    }
  }
}
