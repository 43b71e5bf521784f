/** The tables of information_schema, made from the catalog whenever they are read. */
import { unsupported } from '#shared/errors';
import { asDecimal } from '#shared/functions/definition';
import { BIGINT, isExact, STRING, scaleOf, typeName, type Value } from '#shared/types';
import type { RowSet } from '../binder/environment.ts';
import { livePartitions, type Table, tabletTotal, type View } from '../catalog/model.ts';
import type { CatalogState } from '../catalog/state.ts';
import { defaultText } from '../catalog/table-sql.ts';

type Cell = string | number | undefined;

/** A name that ends in `#` is a number. */
function rowSet(names: string, rows: readonly Cell[][]): RowSet {
  const columns = names
    .split(/\s+/)
    .map((name) => ({ name: name.replace('#', ''), type: name.endsWith('#') ? BIGINT : STRING }));
  return {
    columns,
    rows: rows.map((row) => row.map((cell): Value => (typeof cell === 'number' ? BigInt(cell) : (cell ?? null)))),
  };
}

function relations(catalog: CatalogState): [string, Table | View][] {
  return catalog
    .liveDatabases()
    .flatMap((database) =>
      catalog.relationsOf(database.id).map((relation): [string, Table | View] => [database.name, relation]),
    );
}

function tableRow([database, relation]: [string, Table | View]): Cell[] {
  if (relation.kind === 'view') return ['internal', database, relation.name, 'VIEW', 'View', undefined, undefined, ''];
  const tablets = livePartitions(relation).flatMap((partition) => partition.tablets);
  return [
    'internal',
    database,
    relation.name,
    'BASE TABLE',
    'Doris',
    tabletTotal(tablets, 'rows'),
    tabletTotal(tablets, 'bytes'),
    relation.comment ?? '',
  ];
}

function columnRows([database, relation]: [string, Table | View]): Cell[][] {
  if (relation.kind === 'view') return [];
  return relation.columns.map((column, index) => {
    const { name, type, isNullable, comment = '' } = column;
    const sizes = [
      'length' in type ? type.length : undefined,
      isExact(type) ? asDecimal(type).precision : undefined,
      isExact(type) ? scaleOf(type) : undefined,
    ];
    const key = index < relation.keyCount ? relation.model.slice(0, 3).toUpperCase() : '';
    return [
      'internal',
      database,
      relation.name,
      name,
      index + 1,
      defaultText(column),
      isNullable ? 'YES' : 'NO',
      typeName(type).replace(/\(.*/, ''),
      ...sizes,
      typeName(type),
      key,
      '',
      comment,
    ];
  });
}

export function systemTable(catalog: CatalogState, database: string, name: string): RowSet | undefined {
  if (database.toLowerCase() !== 'information_schema') return undefined;
  switch (name.toLowerCase()) {
    case 'schemata':
      return rowSet(
        'CATALOG_NAME SCHEMA_NAME DEFAULT_CHARACTER_SET_NAME DEFAULT_COLLATION_NAME SQL_PATH',
        ['information_schema', ...catalog.liveDatabases().map((entry) => entry.name)].map((schema) => [
          'internal',
          schema,
          'utf8mb4',
          'utf8mb4_0900_bin',
          undefined,
        ]),
      );
    case 'tables':
      return rowSet(
        'TABLE_CATALOG TABLE_SCHEMA TABLE_NAME TABLE_TYPE ENGINE TABLE_ROWS# DATA_LENGTH# TABLE_COMMENT',
        relations(catalog).map(tableRow),
      );
    case 'columns':
      return rowSet(
        `TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COLUMN_NAME ORDINAL_POSITION# COLUMN_DEFAULT IS_NULLABLE DATA_TYPE
        CHARACTER_MAXIMUM_LENGTH# NUMERIC_PRECISION# NUMERIC_SCALE# COLUMN_TYPE COLUMN_KEY EXTRA COLUMN_COMMENT`,
        relations(catalog).flatMap(columnRows),
      );
    default:
      throw unsupported(`information_schema.${name}`);
  }
}
