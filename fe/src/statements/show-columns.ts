/** DESC and SHOW COLUMNS, which differ in their spelling as they do in Doris. */

import { resolveRelation } from '#compiler/bind/bind-relation';
import { syncViewShape, type ViewShape } from '#compiler/ddl/sync-views';
import { mergesOnWrite, sequenceOf } from '#compiler/schema/hidden-columns';
import { rollupsOf } from '#compiler/schema/index-ddl';
import { type ColumnShape, positionOfId, type Rollup, type Table, type TableModel } from '#compiler/schema/model';
import { sameName } from '#compiler/schema/names';
import { defaultKeyCount } from '#compiler/schema/table-schema';
import { defaultText } from '#compiler/schema/table-sql';
import { isSystemDatabase, relationColumns, systemColumns } from '#compiler/session/information-schema';
import type { TableName } from '#compiler/syntax/ast-query';
import { DELETE_SIGN, HIDDEN_SEQUENCE, VERSION_COLUMN } from '#shared/plan/hidden-columns';
import { BIGINT, type SqlType, TINYINT, typeName } from '#shared/types';
import { type Cell, type Listing, listing } from './listing.ts';
import type { Session } from './session.ts';

interface Described extends ColumnShape {
  readonly isKey: boolean;
}

export const KEYS_TYPES: Readonly<Record<TableModel, string>> = {
  duplicate: 'DUP_KEYS',
  unique: 'UNIQUE_KEYS',
  aggregate: 'AGG_KEYS',
};

/** With the version of the type, which Doris hides elsewhere. */
const internalTypeName = (type: SqlType): string =>
  typeName(type).replace(/\b(?:decimal(?=\()|date(?!\w|:)|datetime(?!\w|:)(\(\d\))?)/g, (name, scale = '(0)') =>
    name === 'decimal' ? 'decimalv3' : name === 'date' ? 'datev2' : `datetimev2${scale}`,
  );

export function aggregationText(table: Table | undefined, { aggregation, isKey }: Described): string {
  if (aggregation) return aggregation.toUpperCase();
  if (isKey || !table) return '';
  return table.model === 'unique' && !mergesOnWrite(table) ? 'REPLACE' : 'NONE';
}

function extraText(table: Table | undefined, column: Described): string {
  const filtered = table?.properties.get('bloom_filter_columns')?.split(',') ?? [];
  return [
    aggregationText(table, column),
    filtered.some((name) => sameName(name.trim(), column.name)) && 'BLOOM_FILTER',
    column.autoIncrementFrom !== undefined && 'AUTO_INCREMENT',
    column.generatedBy !== undefined && 'STORED GENERATED',
  ]
    .filter(Boolean)
    .join();
}

const ownColumns = ({ columns, keyCount }: Table): Described[] =>
  columns.map((column, position) => ({ ...column, isKey: position < keyCount }));

/** Doris lists a hidden sequence even where a column of the table holds it. */
function shownColumns(session: Session, table: Table): Described[] {
  if (table.model !== 'unique' || !session.variable('show_hidden_columns')) return ownColumns(table);
  const sequence = sequenceOf(table);
  const zero = { isKey: false, isNullable: false, default: { kind: 'text', text: '0' } } as const;
  return [
    ...ownColumns(table),
    { name: DELETE_SIGN, type: TINYINT, ...zero },
    { name: VERSION_COLUMN, type: BIGINT, ...zero },
    ...(sequence ? [{ name: HIDDEN_SEQUENCE, type: sequence.type, isKey: false, isNullable: true }] : []),
  ];
}

function columnsOfName(session: Session, name: TableName): { table?: Table; columns: Described[] } {
  if (isSystemDatabase(name.database ?? session.database))
    return { columns: systemColumns(name.name).map((column) => ({ ...column, isNullable: true, isKey: false })) };
  const relation = resolveRelation(session.state.schema, name, session.database);
  if (relation.kind === 'table') return { table: relation, columns: shownColumns(session, relation) };
  return {
    columns: relationColumns(relation, session.bindingContext()).map((column) => ({ ...column, isKey: false })),
  };
}

const describedCells = (table: Table | undefined, column: Described): Cell[] => [
  column.isNullable ? 'Yes' : 'No',
  column.isKey,
  defaultText(column),
  extraText(table, column),
];

export function describe(session: Session, name: TableName): Listing {
  const { table, columns } = columnsOfName(session, name);
  return listing(
    'Field Type Null Key Default Extra',
    columns.map((column) => [column.name, typeName(column.type), ...describedCells(table, column)]),
  );
}

export function showColumns(session: Session, name: TableName, isFull: boolean): Listing {
  const { table, columns } = columnsOfName(session, name);
  const yesOrNo = (isSo: boolean): string => (isSo ? 'YES' : 'NO');
  const rows = columns.map((column) => {
    const head = [column.name, typeName(column.type)];
    const rest = [
      yesOrNo(column.isNullable),
      yesOrNo(column.isKey),
      defaultText(column),
      aggregationText(table, column),
    ];
    return isFull ? [...head, '', ...rest, '', column.comment ?? ''] : [...head, ...rest];
  });
  return listing(
    isFull ? 'Field Type Collation Null Key Default Extra Privileges Comment' : 'Field Type Null Key Default Extra',
    rows,
  );
}

function rollupShape(session: Session, table: Table, { query, columnIds, keyColumnIds }: Rollup): ViewShape {
  if (query !== undefined) return syncViewShape(table, query, session.bindingContext());
  const own = ownColumns(table);
  const columns = columnIds.map((id) => ({ ...own[positionOfId(table, id)]!, definition: '' }));
  if (table.model !== 'duplicate') return { model: table.model, columns };
  const keyCount = keyColumnIds?.length || defaultKeyCount(columns);
  return { model: table.model, columns: columns.map((column, at) => ({ ...column, isKey: at < keyCount })) };
}

/** The table, and then each of its rollups after an empty row. */
export function describeAll(session: Session, table: Table): Listing {
  const header =
    'IndexName IndexKeysType Field Type InternalType Null Key Default Extra Visible DefineExpr WhereClause';
  const rowsOf = (name: string, { model, columns, where = '' }: ViewShape): Cell[][] =>
    columns.map((column, at) => [
      ...(at === 0 ? [name, KEYS_TYPES[model]] : ['', '']),
      ...[column.name, typeName(column.type), internalTypeName(column.type), ...describedCells(table, column)],
      ...[true, column.definition, at === 0 ? where : ''],
    ]);
  const own = { model: table.model, columns: ownColumns(table).map((column) => ({ ...column, definition: '' })) };
  const gap = header.split(' ').map(() => '');
  return listing(header, [
    ...rowsOf(table.name, own),
    ...rollupsOf(table).flatMap((rollup) => [gap, ...rowsOf(rollup.name, rollupShape(session, table, rollup))]),
  ]);
}
