/**
 * Adding, dropping, changing and moving columns, each as a function from a table to the changed table.
 *
 * A bucket or partition column may move and may not change, so no such statement takes a table out of its group.
 */

import { refused } from '#shared/errors';
import { sameType, typeName } from '#shared/types';
import type { ColumnChange, ColumnDefinition, ColumnPosition } from '../syntax/ast-definitions.ts';
import { canChangeType, isStoredAlike } from './column-types.ts';
import { checkGeneratedColumns, checkRole, columnsNamedIn, resolveColumn } from './columns.ts';
import { findRollup, replacingRollup, rollupsOf } from './index-ddl.ts';
import { indexOfText, indexSql } from './index-sql.ts';
import type { Table, TableColumn } from './model.ts';
import { checkDistinctNames, checkName, idsOfNames, positionsOf, sameName } from './names.ts';
import { SEQUENCE_COLUMN } from './properties.ts';
import { checkCanBeRandom, checkColumnCount } from './table-schema.ts';
import { defaultText } from './table-sql.ts';

type ChangeOf<Kind extends ColumnChange['kind']> = ColumnChange & { readonly kind: Kind };

/** The properties whose values are lists of column names. */
const COLUMN_PROPERTIES = [SEQUENCE_COLUMN, 'bloom_filter_columns', 'row_store_columns'];

const findColumn = (table: Table, name: string): TableColumn =>
  table.columns[positionsOf(table.columns, [name], `table ${table.name}`)[0]!]!;
const keyIdsOf = (table: Table): number[] => table.columns.slice(0, table.keyCount).map(({ id }) => id);
const isSequence = (table: Table, { name }: TableColumn): boolean =>
  sameName(table.properties.get(SEQUENCE_COLUMN) ?? '', name);
const replacing = (table: Table, column: TableColumn): TableColumn[] =>
  table.columns.map((old) => (old.id === column.id ? column : old));

/** The table with other columns. Whatever it holds by position follows the columns' ids. */
function withColumns(
  table: Table,
  columns: readonly TableColumn[],
  keyIds: readonly number[] = keyIdsOf(table),
): Table {
  checkColumnCount(columns.length);
  checkDistinctNames(columns.map(({ name }) => name));
  checkGeneratedColumns(columns);
  const keyCount = columns.filter(({ id }) => keyIds.includes(id)).length;
  const misplaced = columns.slice(keyCount).find(({ id }) => keyIds.includes(id));
  if (misplaced) throw refused(`Key column ${misplaced.name} cannot come after a value column`);
  if (keyCount === 0 && table.keyCount > 0) throw refused(`Table ${table.name} would have no key column left`);
  const follow = (position: number): number => columns.findIndex(({ id }) => id === table.columns[position]!.id);
  return {
    ...table,
    columns,
    keyCount,
    bucketColumns: table.bucketColumns.map(follow),
    partitionColumns: table.partitionColumns.map(follow),
  };
}

function inserted<Item>(items: readonly Item[], item: Item, at: number): Item[] {
  return [...items.slice(0, at), item, ...items.slice(at)];
}

const indexFor = (columns: readonly TableColumn[], position: ColumnPosition): number =>
  position === 'first' ? 0 : positionsOf(columns, [position.after], 'AFTER')[0]! + 1;

/** Follows a column's new name, or its loss, in the indexes and properties that name it. */
function withNameReplaced(table: Table, from: string, to: string | undefined): Table {
  const follow = (names: readonly string[]): string[] =>
    names.flatMap((name) => (sameName(name, from) ? (to ?? []) : name));
  const indexes = table.indexes.flatMap((text) => {
    const index = indexOfText(text);
    if (!index.columns.some((name) => sameName(name, from))) return text;
    return to === undefined ? [] : indexSql({ ...index, columns: follow(index.columns) });
  });
  const properties = [...table.properties].flatMap(([key, value]): [string, string][] => {
    if (!COLUMN_PROPERTIES.includes(key)) return [[key, value]];
    const names = follow(value.split(',').map((name) => name.trim()));
    return names.length > 0 ? [[key, names.join(', ')]] : [];
  });
  return { ...table, indexes, properties: new Map(properties) };
}

/** The value columns of a UNIQUE table are replaced anyway, and a statement may say so. */
const withoutImpliedAggregation = (table: Table, definition: ColumnDefinition): ColumnDefinition =>
  table.model === 'unique' && definition.aggregation?.startsWith('replace')
    ? { ...definition, aggregation: undefined }
    : definition;

function addColumn(table: Table, definition: ColumnDefinition, { position, rollup }: ChangeOf<'addColumns'>): Table {
  const column = resolveColumn(withoutImpliedAggregation(table, definition), table.nextColumnId);
  const { id, name } = column;
  const isKey = table.model === 'aggregate' && !column.aggregation ? true : definition.isMarkedKey === true;
  if (!table.external) checkRole(column, table.model, isKey);
  if (column.autoIncrementFrom !== undefined || column.generatedBy !== undefined)
    throw refused(`Column ${name} cannot be added: only CREATE TABLE can define a generated or AUTO_INCREMENT column`);
  if (!column.isNullable && !column.default)
    throw refused(`Column ${name} is NOT NULL, so it needs a default for the rows that are there`);
  if (column.aggregation === 'sum' && column.default?.kind === 'text' && Number(column.default.text) !== 0)
    throw refused(`Column ${name} has SUM, so its default must be 0`);
  if (isKey && table.keyCount === 0) throw refused(`Table ${table.name} has no key, so it cannot get a key column`);

  const at = position ? indexFor(table.columns, position) : isKey ? table.keyCount : table.columns.length;
  const changed = {
    ...withColumns(table, inserted(table.columns, column, at), [...keyIdsOf(table), ...(isKey ? [id] : [])]),
    nextColumnId: id + 1,
  };
  if (table.bucketColumns.length === 0 && !table.external) checkCanBeRandom(changed);
  if (rollup === undefined || rollup === table.name) return changed;
  const old = findRollup(table, rollup);
  return replacingRollup(changed, old, { ...old, columnIds: [...old.columnIds, id] });
}

function checkDoesNotPlaceRows(table: Table, column: TableColumn, verb: string): void {
  const position = table.columns.indexOf(column);
  const role = table.partitionColumns.includes(position)
    ? 'partition'
    : table.bucketColumns.includes(position)
      ? 'bucket'
      : undefined;
  if (role) throw refused(`Column ${column.name} cannot be ${verb}, because it is a ${role} column`);
}

function checkIsNotRead(table: Table, column: TableColumn, verb: string): void {
  const reader =
    rollupsOf(table).find(({ query, columnIds }) => query !== undefined && columnIds.includes(column.id)) ??
    table.columns.find(
      ({ generatedBy }) => generatedBy !== undefined && columnsNamedIn(generatedBy, [column]).length > 0,
    );
  if (reader) throw refused(`Column ${column.name} cannot be ${verb}, because ${reader.name} is computed from it`);
}

function checkIsNotOrdering(table: Table, column: TableColumn, verb: string): void {
  if (isSequence(table, column) || table.sortColumnIds?.includes(column.id))
    throw refused(`Column ${column.name} cannot be ${verb}, because it orders the table's rows`);
}

function dropColumn(table: Table, { name, rollup }: ChangeOf<'dropColumn'>): Table {
  const column = findColumn(table, name);
  const others = (ids: readonly number[]): number[] => ids.filter((id) => id !== column.id);
  const thinned = rollupsOf(table).map((one) =>
    rollup === undefined || rollup === table.name || one === findRollup(table, rollup)
      ? { ...one, columnIds: others(one.columnIds), keyColumnIds: one.keyColumnIds && others(one.keyColumnIds) }
      : one,
  );
  if (rollup !== undefined && rollup !== table.name) {
    if (!findRollup(table, rollup).columnIds.includes(column.id))
      throw refused(`Rollup ${rollup} has no column ${name}`);
    return { ...table, rollups: thinned.filter(({ columnIds }) => columnIds.length > 0) };
  }

  const isReplacedByKey =
    table.model === 'unique' || table.columns.some(({ aggregation }) => aggregation?.startsWith('replace'));
  if (isReplacedByKey && keyIdsOf(table).includes(column.id))
    throw refused(`Key column ${column.name} cannot be dropped, because the table's rows replace each other by key`);
  for (const check of [checkDoesNotPlaceRows, checkIsNotRead, checkIsNotOrdering]) check(table, column, 'dropped');
  return {
    ...withColumns(
      withNameReplaced(table, column.name, undefined),
      table.columns.filter((other) => other !== column),
    ),
    rollups: table.rollups && thinned.filter(({ columnIds }) => columnIds.length > 0),
    constraints: table.constraints?.filter(({ columnIds }) => !columnIds.includes(column.id)),
  };
}

function modifyColumn(table: Table, { column: definition, position }: ChangeOf<'modifyColumn'>): Table {
  const old = findColumn(table, definition.name);
  const stated = resolveColumn(withoutImpliedAggregation(table, definition), old.id);
  // Rows that are written again get the column, and need no fill.
  const column = { ...stated, name: old.name, fill: isStoredAlike(old.type, stated.type) ? old.fill : undefined };
  const refuseIf = (isWrong: boolean, what: string): void => {
    if (isWrong) throw refused(`Column ${old.name} cannot ${what}`);
  };
  refuseIf(!canChangeType(old.type, column.type), `change from ${typeName(old.type)} to ${typeName(column.type)}`);
  refuseIf(old.aggregation !== column.aggregation, 'change its aggregation');
  refuseIf(old.isNullable && !column.isNullable, 'become NOT NULL');
  refuseIf(defaultText(old) !== defaultText(column), 'change its default');
  refuseIf(old.generatedBy !== undefined || column.generatedBy !== undefined, 'be modified as a generated column');
  refuseIf(
    (old.autoIncrementFrom === undefined) !== (column.autoIncrementFrom === undefined),
    'gain or lose AUTO_INCREMENT',
  );
  if (!table.external) checkRole(column, table.model, keyIdsOf(table).includes(old.id));
  refuseIf(definition.isMarkedKey === true && !keyIdsOf(table).includes(old.id), 'become a key column');
  if (!sameType(old.type, column.type) || old.isNullable !== column.isNullable) {
    // A longer VARCHAR needs no row to be written again.
    const isLengthened = old.type.kind === 'varchar' && column.type.kind === 'varchar' && !position;
    if (!isLengthened) checkDoesNotPlaceRows(table, old, 'modified');
    for (const check of [checkIsNotRead, checkIsNotOrdering]) check(table, old, 'modified');
  }
  const others = table.columns.filter((other) => other !== old);
  return withColumns(table, position ? inserted(others, column, indexFor(others, position)) : replacing(table, column));
}

function renameColumn(table: Table, { from, to }: ChangeOf<'renameColumn'>): Table {
  const column = findColumn(table, from);
  checkName(to, 'column');
  if (sameName(from, to)) throw refused(`Column ${column.name} has that name already`);
  if (table.partitionColumns.includes(table.columns.indexOf(column)))
    throw refused(`Column ${column.name} cannot be renamed, because it is a partition column`);
  checkIsNotRead(table, column, 'renamed');
  return withColumns(withNameReplaced(table, from, to), replacing(table, { ...column, name: to }));
}

function orderColumns(table: Table, { names, rollup }: ChangeOf<'orderColumns'>): Table {
  const ids = idsOfNames(table.columns, names, 'ORDER BY');
  const target = rollup === undefined || rollup === table.name ? undefined : findRollup(table, rollup);
  const wanted = target?.columnIds ?? table.columns.map(({ id }) => id);
  if (ids.length !== wanted.length || ids.some((id) => !wanted.includes(id)))
    throw refused(`ORDER BY must name every column of ${target?.name ?? table.name} once`);
  if (target) return replacingRollup(table, target, { ...target, columnIds: ids });
  return withColumns(
    table,
    names.map((name) => findColumn(table, name)),
  );
}

export function changeColumns(table: Table, change: ColumnChange): Table {
  switch (change.kind) {
    case 'addColumns':
      return change.columns.reduce((changed, column) => addColumn(changed, column, change), table);
    case 'dropColumn':
      return dropColumn(table, change);
    case 'modifyColumn':
      return modifyColumn(table, change);
    case 'renameColumn':
      return renameColumn(table, change);
    case 'commentColumn':
      return { ...table, columns: replacing(table, { ...findColumn(table, change.name), comment: change.comment }) };
    case 'orderColumns':
      return orderColumns(table, change);
  }
}
