/** A table's DDL, laid out as Doris's SHOW CREATE TABLE does. */
import { scaleOf, typeName } from '#shared/types';
import { quoteName, quoteString } from '#shared/values/format';
import type { ColumnDefinition } from '../syntax/ast-definitions.ts';
import { type Group, livePartitions, namesAt, type Partition, type Table } from './model.ts';
import { boundsToSql } from './partition-bounds.ts';
import { replicaAllocation } from './properties.ts';

const quoted = (text: string): string => quoteString(text, '"');
const property = (key: string, value: string): string => `${quoted(key)} = ${quoted(value)}`;

export function defaultText({ default: fallback, type }: ColumnDefinition): string | undefined {
  if (fallback?.kind !== 'now') return fallback?.text;
  return type.kind === 'date' ? 'CURRENT_DATE' : `CURRENT_TIMESTAMP${scaleOf(type) > 0 ? `(${scaleOf(type)})` : ''}`;
}

function columnSql(column: ColumnDefinition): string {
  const { name, type, aggregation, isNullable, comment } = column;
  const fallback = defaultText(column);
  return [
    quoteName(name),
    typeName(type),
    aggregation?.toUpperCase(),
    isNullable ? 'NULL' : 'NOT NULL',
    fallback !== undefined && `DEFAULT ${column.default?.kind === 'now' ? fallback : quoted(fallback)}`,
    comment && `COMMENT ${quoted(comment)}`,
  ]
    .filter(Boolean)
    .join(' ');
}

export function createTableSql(table: Table, group: Pick<Group, 'name'> | undefined): string {
  const names = (positions: readonly number[]): string => namesAt(table, positions).map(quoteName).join(', ');
  const partitionSql = ({ name, bounds, replicaCount }: Partition): string => {
    const own =
      replicaCount === table.replicaCount
        ? ''
        : ` (${property('replication_allocation', replicaAllocation(replicaCount))})`;
    return `PARTITION ${/^p\w{0,3}[\d_]\w*$/.test(name) ? name : quoteName(name)} VALUES ${boundsToSql(table, bounds)}${own}`;
  };
  const properties = [
    property('replication_allocation', replicaAllocation(table.replicaCount)),
    ...(group ? [property('colocate_with', group.name)] : []),
    ...[...table.properties].map(([key, value]) => property(key, value)),
  ];
  const distribution = table.bucketColumns.length === 0 ? 'RANDOM' : `HASH(${names(table.bucketColumns)})`;
  return [
    `CREATE TABLE ${quoteName(table.name)} (`,
    [...table.columns.map(columnSql), ...table.indexes].map((line) => `  ${line}`).join(',\n'),
    ') ENGINE=OLAP',
    table.keyCount > 0 &&
      `${table.model.toUpperCase()} KEY(${names([...table.columns.keys()].slice(0, table.keyCount))})`,
    table.comment && `COMMENT ${quoteString(table.comment)}`,
    table.partitionKind !== 'all' &&
      `PARTITION BY ${table.partitionKind.toUpperCase()}(${names(table.partitionColumns)})\n(${livePartitions(table).map(partitionSql).join(',\n')})`,
    `DISTRIBUTED BY ${distribution} BUCKETS ${table.isAutoBucketed ? 'AUTO' : table.bucketCount}`,
    `PROPERTIES (\n${properties.join(',\n')}\n);`,
  ]
    .filter(Boolean)
    .join('\n');
}
