/** A table's DDL, laid out as Doris's SHOW CREATE TABLE does. */
import { familyOf, typeName } from '#shared/types';
import { quoteName, quoteString } from '#shared/values/format';
import { defaultScale } from './columns.ts';
import { constraintsOf } from './constraints.ts';
import { asDorisTakesIt } from './doris-rules.ts';
import { rollupsOf } from './index-ddl.ts';
import {
  type ColumnShape,
  type Constraint,
  type Group,
  listedPartitions,
  namesAt,
  namesOfIds,
  type Partition,
  type Rollup,
  type Table,
  temporaryPartitions,
  type ViewSource,
} from './model.ts';
import { boundsToSql } from './partition-bounds.ts';
import { allocationOf, propertyListSql, replicaAllocation } from './properties.ts';
import type { CatalogState } from './state.ts';

type Line = string | false | undefined;

const quoted = (text: string): string => quoteString(text, '"');
const joined = (parts: readonly Line[], separator: string): string => parts.filter(Boolean).join(separator);
const nameList = (names: readonly string[]): string => `(${names.map(quoteName).join(', ')})`;
export const propertiesSql = (properties: Iterable<readonly [string, string]>): string =>
  `PROPERTIES (\n${propertyListSql(properties).join(',\n')}\n)`;
const currentTimestamp = (column: ColumnShape): string =>
  `CURRENT_TIMESTAMP${defaultScale(column) > 0 ? `(${defaultScale(column)})` : ''}`;

export function defaultText(column: ColumnShape): string | undefined {
  if (column.default?.kind !== 'now') return column.default?.text;
  return column.type.kind === 'date' ? 'CURRENT_DATE' : currentTimestamp(column);
}

function defaultSql(column: ColumnShape): Line {
  const [fallback, family] = [defaultText(column), familyOf(column.type)];
  if (fallback === undefined || family === 'hll') return undefined;
  return `DEFAULT ${family === 'bitmap' ? 'BITMAP_EMPTY' : column.default?.kind === 'now' ? fallback : quoted(fallback)}`;
}

function columnSql(column: ColumnShape): string {
  const { name, type, aggregation, generatedBy, isNullable, autoIncrementFrom, isSetOnUpdate, comment } = column;
  return joined(
    [
      quoteName(name),
      typeName(type),
      aggregation?.toUpperCase(),
      generatedBy !== undefined && `AS (${generatedBy})`,
      isNullable ? 'NULL' : 'NOT NULL',
      autoIncrementFrom !== undefined && `AUTO_INCREMENT(${autoIncrementFrom})`,
      defaultSql(column),
      isSetOnUpdate && `ON UPDATE ${currentTimestamp(column)}`,
      comment && `COMMENT ${quoted(comment)}`,
    ],
    ' ',
  );
}

function partitionSql(table: Table, { name, bounds, replicaCount }: Partition): string {
  return joined(
    [
      `PARTITION ${/^p\w{0,3}[\d_]\w*$/.test(name) ? name : quoteName(name)}`,
      bounds.kind !== 'all' && `VALUES ${boundsToSql(table, bounds)}`,
      replicaCount !== table.replicaCount &&
        `(${propertyListSql([['replication_allocation', replicaAllocation(replicaCount)]])})`,
    ],
    ' ',
  );
}

function partitionKeySql(table: Table): string {
  const [names, unit] = [namesAt(table, table.partitionColumns), table.automaticPartitioning?.unit];
  return unit ? `(date_trunc(${quoteName(names[0]!)}, '${unit}'))` : nameList(names);
}

export function distributionSql(
  table: Table,
  buckets: number | 'AUTO' = table.isAutoBucketed ? 'AUTO' : table.bucketCount,
): string {
  const method = table.bucketColumns.length === 0 ? 'RANDOM' : `HASH${nameList(namesAt(table, table.bucketColumns))}`;
  return `DISTRIBUTED BY ${method} BUCKETS ${buckets}`;
}

function rollupSql(table: Table, { name, columnIds, keyColumnIds }: Rollup): string {
  const keys = keyColumnIds?.length ? ` DUPLICATE KEY${nameList(namesOfIds(table, keyColumnIds))}` : '';
  return `${quoteName(name)} ${nameList(namesOfIds(table, columnIds))}${keys}`;
}

const keySql = (table: Table): Line =>
  table.keyCount > 0 &&
  `${table.model.toUpperCase()} KEY${nameList(table.columns.slice(0, table.keyCount).map(({ name }) => name))}`;
const commentSql = ({ comment }: Table): Line => comment && `COMMENT ${quoteString(comment)}`;

export const shownProperties = (
  table: Table,
  group: Pick<Group, 'name'> | undefined,
): (readonly [string, string])[] => [
  ['replication_allocation', allocationOf(table)],
  ...(group ? [['colocate_with', group.name] as const] : []),
  ...table.properties,
];

function asyncViewLines(
  table: Table,
  { query, refresh }: ViewSource,
  group: Pick<Group, 'name'> | undefined,
  nameSql: string,
): Line[] {
  return [
    `CREATE MATERIALIZED VIEW ${nameSql} ${nameList(table.columns.map(({ name }) => name))}`,
    joined([refresh.build, (refresh.method ?? refresh.trigger) && 'REFRESH', refresh.method, refresh.trigger], ' '),
    keySql(table),
    commentSql(table),
    table.partitionKind !== 'all' && `PARTITION BY ${partitionKeySql(table)}`,
    distributionSql(table),
    propertiesSql(shownProperties(table, group)),
    `AS ${query}`,
  ];
}

function tableLines(table: Table, group: Pick<Group, 'name'> | undefined, nameSql: string): Line[] {
  const { external, sortColumnIds } = table;
  const head = [
    joined(['CREATE', external && 'EXTERNAL', table.isTemporary && 'TEMPORARY', `TABLE ${nameSql} (`], ' '),
    [...table.columns.map(columnSql), ...table.indexes].map((line) => `  ${line}`).join(',\n'),
    `) ENGINE=${external?.engine.toUpperCase() ?? 'OLAP'}`,
    keySql(table),
    sortColumnIds && `CLUSTER BY ${nameList(namesOfIds(table, sortColumnIds))}`,
    commentSql(table),
  ];
  if (external) {
    const { brokerProperties } = external;
    return [
      ...head,
      table.properties.size > 0 && propertiesSql(table.properties),
      brokerProperties && `BROKER ${propertiesSql(brokerProperties)}`,
    ];
  }
  const partitions = listedPartitions(table).map((partition) => partitionSql(table, partition));
  const rollups = rollupsOf(table).flatMap((rollup) => (rollup.query === undefined ? rollupSql(table, rollup) : []));
  return [
    ...head,
    table.partitionKind !== 'all' &&
      `${table.automaticPartitioning ? 'AUTO ' : ''}PARTITION BY ${table.partitionKind.toUpperCase()}${partitionKeySql(table)}\n(${partitions.join(',\n')})`,
    distributionSql(table),
    rollups.length > 0 && `ROLLUP (\n${rollups.join(',\n')}\n)`,
    propertiesSql(shownProperties(table, group)),
  ];
}

/** One statement. What no clause of it can say is in `tableScript`. */
export function createTableSql(
  table: Table,
  group: Pick<Group, 'name'> | undefined,
  nameSql = quoteName(table.name),
): string {
  return `${joined(table.viewSource ? asyncViewLines(table, table.viewSource, group, nameSql) : tableLines(asDorisTakesIt(table), group, nameSql), '\n')};`;
}

export function constraintSql(
  state: CatalogState,
  table: Table,
  constraint: Constraint,
  nameSql: (referenced: Table) => string,
): string {
  const columns = nameList(namesOfIds(table, constraint.columnIds));
  if (constraint.kind !== 'foreignKey') return `${constraint.kind === 'unique' ? 'UNIQUE' : 'PRIMARY KEY'} ${columns}`;
  const referenced = state.tables.get(constraint.referencedTableId)!;
  return `FOREIGN KEY ${columns} REFERENCES ${nameSql(referenced)} ${nameList(namesOfIds(referenced, constraint.referencedColumnIds))}`;
}

/** The CREATE statement, then those that add the table's temporary partitions, synchronous views and constraints. */
export function tableScript(state: CatalogState, table: Table): string[] {
  const alter = `ALTER TABLE ${quoteName(table.name)} ADD`;
  const nameSql = ({ databaseId, name }: Table): string =>
    (databaseId === table.databaseId ? [name] : [state.databases.get(databaseId)!.name, name]).map(quoteName).join('.');
  return [
    createTableSql(table, state.groupOf(table)),
    ...temporaryPartitions(table).map(
      (one) => `${alter} TEMPORARY ${partitionSql(table, one)} ${distributionSql(table, one.tablets.length)};`,
    ),
    ...rollupsOf(table).flatMap(({ name, query }) =>
      query === undefined ? [] : `CREATE MATERIALIZED VIEW ${quoteName(name)} AS ${query};`,
    ),
    ...constraintsOf(state, table).map(
      (one) => `${alter} CONSTRAINT ${quoteName(one.name)} ${constraintSql(state, table, one, nameSql)};`,
    ),
  ];
}
