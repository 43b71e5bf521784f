/** What the tables of information_schema say of one table or view, in Doris's spelling. */

import { range } from '#shared/collections';
import { isExact, isFloating, type SqlType, scaleOf, typeName } from '#shared/types';
import { type ColumnShape, livePartitions, namesAt, type Table, tabletTotal, type View } from '../schema/model.ts';
import { boundsToSql } from '../schema/partition-bounds.ts';
import { replicaAllocation } from '../schema/properties.ts';
import type { CatalogState } from '../schema/state.ts';
import { defaultText, shownProperties } from '../schema/table-sql.ts';
import { COLLATION } from './variables.ts';

/** By column name in lower case. A column that is left out is NULL. */
export type Row = Readonly<Record<string, string | number | undefined>>;

/** DATA_TYPE and COLUMN_TYPE, where they are not the type's plain name. */
const MYSQL_NAMES: Partial<Record<SqlType['kind'], readonly [dataType: string, columnType: string]>> = {
  boolean: ['tinyint', 'tinyint(1)'],
  tinyint: ['tinyint', 'tinyint(4)'],
  smallint: ['smallint', 'smallint(6)'],
  int: ['int', 'int(11)'],
  bigint: ['bigint', 'bigint(20)'],
  largeint: ['bigint unsigned', 'largeint'],
  string: ['varchar', 'string'],
};
const PRECISIONS: Partial<Record<SqlType['kind'], number>> = {
  tinyint: 3,
  smallint: 5,
  int: 10,
  bigint: 19,
  largeint: 39,
  float: 7,
  double: 15,
};
const STRING_LENGTH = 2 ** 31 - 5;

const modelCode = ({ model }: Table): string => model.slice(0, 3).toUpperCase();

export function tableRow(relation: Table | View): Row {
  if (relation.kind === 'view') return { table_type: 'VIEW', engine: 'View', table_comment: relation.comment ?? '' };
  const tablets = livePartitions(relation).flatMap((partition) => partition.tablets);
  return {
    table_type: 'BASE TABLE',
    engine: 'Doris',
    table_rows: tabletTotal(tablets, 'rows'),
    data_length: tabletTotal(tablets, 'bytes'),
    create_time: relation.createdAtMs,
    table_collation: COLLATION,
    table_comment: relation.comment ?? '',
  };
}

function typeFields(type: SqlType): Row {
  const written = type.kind === 'decimal' ? `decimalv3(${type.precision}, ${type.scale})` : typeName(type);
  const [dataType, columnType] = MYSQL_NAMES[type.kind] ?? [type.kind, written];
  const length = 'length' in type ? type.length : type.kind === 'string' ? STRING_LENGTH : undefined;
  const precision = type.kind === 'decimal' ? type.precision : PRECISIONS[type.kind];
  const scale = isFloating(type) ? precision : isExact(type) || type.kind === 'boolean' ? scaleOf(type) : undefined;
  return {
    data_type: dataType,
    column_type: columnType,
    character_maximum_length: length,
    character_octet_length: length && length * 4,
    numeric_precision: precision,
    numeric_scale: scale,
    datetime_precision: type.kind === 'datetime' ? type.scale : undefined,
    column_size: length ?? precision,
    decimal_digits: scale,
  };
}

export function columnRow(relation: Table | View, column: ColumnShape, index: number): Row {
  return {
    column_name: column.name,
    ordinal_position: index + 1,
    column_default: defaultText(column),
    is_nullable: column.isNullable ? 'YES' : 'NO',
    ...typeFields(column.type),
    column_key: relation.kind === 'table' && index < relation.keyCount ? modelCode(relation) : '',
    extra: '',
    privileges: '',
    column_comment: column.comment ?? '',
  };
}

export function partitionRows(table: Table | View): Row[] {
  if (table.kind === 'view') return [];
  const keyNames = namesAt(table, table.partitionColumns).join(', ');
  return livePartitions(table).map(({ id, name, bounds, tablets, replicaCount, version }, index) => ({
    partition_id: id,
    partition_name: name,
    partition_method: partitionMethod(table),
    ...(table.partitionKind !== 'all' && {
      partition_ordinal_position: index + 1,
      partition_expression: keyNames,
      partition_description: boundsToSql(table, bounds),
    }),
    table_rows: tabletTotal(tablets, 'rows'),
    data_length: tabletTotal(tablets, 'bytes'),
    state: 'NORMAL',
    replica_allocation: replicaAllocation(replicaCount),
    replica_num: replicaCount,
    bucket_num: tablets.length,
    committed_version: version,
    visible_version: version,
    partition_key: keyNames,
    distribution: namesAt(table, table.bucketColumns).join(', ') || 'RANDOM',
  }));
}

const partitionMethod = ({ partitionKind }: Table): string =>
  partitionKind === 'all' ? 'UNPARTITIONED' : partitionKind.toUpperCase();

/** One for each partition. */
export function optionRows(table: Table | View): Row[] {
  if (table.kind === 'view') return [];
  const bucketNames = namesAt(table, table.bucketColumns).join();
  return livePartitions(table).map(({ bounds }, _, all) => ({
    table_model: modelCode(table),
    table_model_key: namesAt(table, range(table.keyCount)).join(),
    distribute_key: bucketNames || 'RANDOM',
    distribute_type: bucketNames ? 'HASH' : 'RANDOM',
    buckets_num: table.bucketCount,
    partition_num: all.length,
    partition_method: partitionMethod(table),
    partition_expression: namesAt(table, table.partitionColumns).join(', ') || undefined,
    partition_key: boundsToSql(table, bounds),
  }));
}

/** Those that SHOW CREATE TABLE has. */
export function propertyRows(table: Table | View, state: CatalogState): Row[] {
  if (table.kind === 'view') return [];
  return shownProperties(table, state.groupOf(table)).map(([name, value]) => ({
    property_name: name,
    property_value: value,
  }));
}
