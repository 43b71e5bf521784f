/**
 * The nearest table that a cluster can create, for measuring a design with real rows.
 *
 * It has the same key, bucket columns, bucket count and group, so its rows land in the same buckets. Whatever else the
 * engine lacks is left out or replaced, and each such change is reported.
 */

import type { PartitionBounds } from '#shared/plan/load';
import { PartitionIndex } from '#shared/plan/partitions';
import { MAX_VARCHAR_BYTES, type SqlType, type Value } from '#shared/types';
import { valueOfText } from './columns.ts';
import { indexOfText } from './index-sql.ts';
import {
  effectiveBucketCount,
  type Group,
  listedPartitions,
  type Partition,
  type Table,
  type TableColumn,
} from './model.ts';
import { sameName } from './names.ts';
import { isDynamicProperty } from './partition-rule.ts';
import { MAX_PARTITIONS } from './partition-set.ts';
import { periodBounds, periodOf, timeOf } from './periods.ts';
import { RETENTION_COUNT, readTableProperties, WITHOUT_KEYS } from './properties.ts';
import { createTableSql } from './table-sql.ts';

export interface RunnableOptions {
  /** The table gets no more replicas than this. */
  readonly backendCount: number;
  /** The partition keys of the rows that will be loaded, in the types of the partition columns. */
  readonly partitionKeys?: Iterable<readonly Value[]>;
}

export type Substitution =
  /** Their types are opaque, or their values are computed. */
  | { readonly kind: 'columnsLeftOut'; readonly columns: readonly string[] }
  /** Key columns of opaque types. */
  | { readonly kind: 'columnsAsText'; readonly columns: readonly string[] }
  /** They had AUTO_INCREMENT or ON UPDATE, so the rows must have their values. */
  | { readonly kind: 'columnsNotFilled'; readonly columns: readonly string[] }
  /** In place of a rule or a default partition. */
  | { readonly kind: 'partitionsFixed'; readonly partitionCount: number }
  | { readonly kind: 'fewerReplicas'; readonly wanted: number; readonly actual: number }
  | { readonly kind: 'propertiesLeftOut'; readonly properties: readonly string[] };

export type RunnableTable =
  | { readonly kind: 'runnable'; readonly sql: string; readonly substitutions: readonly Substitution[] }
  /** The column decides where a row goes or which rows merge, and the engine can neither hold nor compute its values. */
  | { readonly kind: 'unrunnable'; readonly column: string };

type Partitioning = Pick<Table, 'partitionKind' | 'partitionColumns'> & {
  readonly bounds?: readonly PartitionBounds[];
};

const LONGEST_TEXT: SqlType = { kind: 'varchar', length: MAX_VARCHAR_BYTES };
/** Valid as a date, a time and an integer. */
const MIDDLE_BOUND = '20000101';

const isLacked = ({ type, generatedBy }: TableColumn): boolean => type.kind === 'opaque' || generatedBy !== undefined;

/** Two partitions where it can be, because a table of one is planned in another way. */
function coveringPartitions(table: Table): Partitioning {
  const column = table.columns[table.partitionColumns[0]!]!;
  if (!table.partitionRule?.unit || timeOf(valueOfText(MIDDLE_BOUND, column, 'The bound'), column.type) === undefined)
    return { partitionKind: 'all', partitionColumns: [] };
  const middle = [valueOfText(MIDDLE_BOUND, column, 'The bound')];
  const bounds = [
    { kind: 'range', lower: [], upper: middle },
    { kind: 'range', lower: middle, upper: [{ isMax: true }] },
  ] as const;
  return { partitionKind: 'range', partitionColumns: table.partitionColumns, bounds };
}

/** The partition that the table's rule would make for a key. */
function boundsFor(table: Table, key: readonly Value[]): PartitionBounds | undefined {
  const { unit, offsetDays = 0 } = table.partitionRule ?? {};
  if (!unit) return { kind: 'list', keys: [key] };
  const column = table.columns[table.partitionColumns[0]!]!;
  const time = timeOf(key[0] ?? null, column.type);
  if (time === undefined) return undefined;
  return periodBounds(periodOf(time, { unit, offsetDays }), { unit, offsetDays }, column.type);
}

function partitionsFor(table: Table, keys: Iterable<readonly Value[]>): Partitioning {
  const listed = listedPartitions(table)
    .map(({ bounds }) => bounds)
    .filter(({ kind }) => kind !== 'all');
  const index = new PartitionIndex(listed);
  const made: PartitionBounds[] = [];
  for (const key of keys) {
    if (index.find(key) !== undefined) continue;
    const bounds = boundsFor(table, key);
    if (!bounds || index.overlapping(bounds) !== undefined || listed.length + made.length >= MAX_PARTITIONS)
      return coveringPartitions(table);
    index.add(bounds);
    made.push(bounds);
  }
  // Without a rule, the keys are those of the one default partition.
  const merged: PartitionBounds[] = [
    { kind: 'list', keys: made.flatMap((bounds) => (bounds.kind === 'list' ? bounds.keys : [])) },
  ];
  const bounds = [...listed, ...(table.partitionRule || made.length === 0 ? made : merged)];
  return {
    partitionKind: table.partitionRule?.unit ? 'range' : 'list',
    partitionColumns: table.partitionColumns,
    bounds,
  };
}

function withFixedPartitions(table: Table, keys: RunnableOptions['partitionKeys']): Table | undefined {
  const listed = listedPartitions(table);
  const hasDefault = table.partitionKind === 'list' && listed.some(({ bounds }) => bounds.kind === 'all');
  if (!table.partitionRule && !hasDefault) return undefined;
  const { bounds = [{ kind: 'all' }], ...partitioning } = keys ? partitionsFor(table, keys) : coveringPartitions(table);
  const partitions = bounds.map((one, index): Partition => {
    const name = listed.find((partition) => partition.bounds === one)?.name ?? `p_made_${index + 1}`;
    return { id: index, name, bounds: one, replicaCount: table.replicaCount, version: 1, versionAtMs: 0, tablets: [] };
  });
  return { ...table, ...partitioning, partitions, automaticPartitioning: undefined };
}

function isPropertyRunnable(key: string, value: string): boolean {
  let isRunnable = !isDynamicProperty(key) && key !== RETENTION_COUNT;
  readTableProperties(new Map([[key, value]]), () => {
    isRunnable = false;
  });
  return isRunnable;
}

export function nearestRunnableTable(
  original: Table,
  group: Pick<Group, 'name'> | undefined,
  { backendCount, partitionKeys }: RunnableOptions,
): RunnableTable {
  const keys = original.columns.slice(0, original.keyCount);
  const placing = [...original.bucketColumns, ...original.partitionColumns].map(
    (position) => original.columns[position]!,
  );
  const blocking =
    placing.find(isLacked) ??
    keys.find(({ generatedBy }) => generatedBy !== undefined && original.model !== 'duplicate');
  const leftOut = original.columns.filter((column) => isLacked(column) && !keys.includes(column));
  if (blocking || leftOut.length === original.columns.length)
    return { kind: 'unrunnable', column: (blocking ?? leftOut[0]!).name };

  const fixed = withFixedPartitions(original, partitionKeys);
  const table = fixed ?? original;
  const kept = table.columns.filter((column) => !leftOut.includes(column));
  const follow = (position: number): number => kept.indexOf(table.columns[position]!);
  const plain = ({
    id,
    name,
    type,
    isNullable,
    aggregation,
    default: fallback,
    autoIncrementFrom,
  }: TableColumn): TableColumn =>
    type.kind === 'opaque'
      ? { id, name, type: LONGEST_TEXT, isNullable }
      : { id, name, type, isNullable: isNullable && autoIncrementFrom === undefined, aggregation, default: fallback };
  const properties = new Map(
    table.external
      ? [[WITHOUT_KEYS, 'true']]
      : [...table.properties].filter(([key, value]) => isPropertyRunnable(key, value)),
  );
  const wanted = table.partitionRule?.replicaCount ?? table.replicaCount;
  const replicaCount = Math.min(wanted, backendCount);
  const runnable: Table = {
    ...table,
    columns: kept.map(plain),
    bucketColumns: table.bucketColumns.map(follow),
    partitionColumns: table.partitionColumns.map(follow),
    bucketCount: effectiveBucketCount(table),
    isAutoBucketed: false,
    replicaCount,
    partitions: table.partitions.map((partition) => ({ ...partition, replicaCount })),
    indexes: table.indexes.filter((text) =>
      indexOfText(text).columns.every((name) => kept.some((column) => sameName(column.name, name))),
    ),
    properties,
    taggedAllocation: undefined,
    sortColumnIds: undefined,
    rollups: undefined,
    viewSource: undefined,
    external: undefined,
    isTemporary: undefined,
  };

  const substitutions: Substitution[] = [];
  const note = (
    kind: 'columnsLeftOut' | 'columnsAsText' | 'columnsNotFilled',
    columns: readonly TableColumn[],
  ): void => {
    if (columns.length > 0) substitutions.push({ kind, columns: columns.map(({ name }) => name) });
  };
  note('columnsLeftOut', leftOut);
  note(
    'columnsAsText',
    keys.filter(({ type }) => type.kind === 'opaque'),
  );
  note(
    'columnsNotFilled',
    kept.filter(
      (column) => column.autoIncrementFrom !== undefined || column.isSetOnUpdate || column.generatedBy !== undefined,
    ),
  );
  if (fixed) substitutions.push({ kind: 'partitionsFixed', partitionCount: fixed.partitions.length });
  if (replicaCount < wanted) substitutions.push({ kind: 'fewerReplicas', wanted, actual: replicaCount });
  const lost = [...table.properties.keys()].filter((key) => !properties.has(key) && !isDynamicProperty(key));
  if (lost.length > 0 && !table.external) substitutions.push({ kind: 'propertiesLeftOut', properties: lost });
  return { kind: 'runnable', sql: createTableSql(runnable, group), substitutions };
}
