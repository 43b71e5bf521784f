/**
 * The nearest table that a cluster can create and fill from files, for measuring a design with real rows.
 *
 * It has the same key, bucket columns, bucket count and group, so its rows land in the same buckets. Each other change
 * is reported.
 */
import { valueOfText } from '#compiler/schema/columns';
import { effectiveBucketCount, type Group, type Partition, type Table, type TableColumn } from '#compiler/schema/model';
import { isDynamicProperty } from '#compiler/schema/partition-rule';
import { timeOf } from '#compiler/schema/periods';
import { RETENTION_COUNT, readTableProperties, WITHOUT_KEYS } from '#compiler/schema/properties';
import { createTableSql } from '#compiler/schema/table-sql';
import type { PartitionBounds } from '#shared/plan/load';
import { isOpaque, MAX_VARCHAR_BYTES, type SqlType, STRING } from '#shared/types';
import { counted } from '#shared/values/format';

export type RunnableTable =
  /** Each change completes a sentence that starts with the table's name. */
  | { readonly kind: 'runnable'; readonly sql: string; readonly changes: readonly string[] }
  /** The column decides where a row goes or which rows merge, and the engine can neither hold nor compute its values. */
  | { readonly kind: 'unrunnable'; readonly column: TableColumn };

const LONGEST_KEY: SqlType = { kind: 'varchar', length: MAX_VARCHAR_BYTES };
/** Valid as a date, a time and an integer. */
const MIDDLE_BOUND = '20000101';

/**
 * Whether files cannot be loaded into the table as it is defined. A rule by the clock has no partitions for old rows, and
 * one by the rows could make thousands for a small sample.
 */
export const needsStandIn = (table: Table): boolean => table.partitionRule !== undefined;

/** Two partitions where it can be, because a table of one is planned in another way. */
function withCoveringPartitions(table: Table): Table {
  const column = table.columns[table.partitionColumns[0]!]!;
  const middle = table.partitionRule?.unit && [valueOfText(MIDDLE_BOUND, column, 'The bound')];
  const partitionsOf = (bounds: readonly PartitionBounds[]): Partition[] =>
    bounds.map((one, id) => ({
      ...{ id, name: `p_made_${id + 1}`, bounds: one, replicaCount: table.replicaCount },
      ...{ version: 1, versionAtMs: 0, tablets: [] },
    }));
  const fixed = { ...table, automaticPartitioning: undefined };
  if (!middle || timeOf(middle[0]!, column.type) === undefined)
    return { ...fixed, partitionKind: 'all', partitionColumns: [], partitions: partitionsOf([{ kind: 'all' }]) };
  const partitions = partitionsOf([
    { kind: 'range', lower: [], upper: middle },
    { kind: 'range', lower: middle, upper: [{ isMax: true }] },
  ]);
  return { ...fixed, partitionKind: 'range', partitions };
}

function isKept(key: string, value: string): boolean {
  let isRunnable = !isDynamicProperty(key) && key !== RETENTION_COUNT;
  readTableProperties(new Map([[key, value]]), () => {
    isRunnable = false;
  });
  return isRunnable;
}

/** A data file may have such a column or leave it out, and a query may pass it on, so the cluster keeps a place for it. */
function placeholderFor({ id, name, type, aggregation, isNullable }: TableColumn, isKey: boolean): TableColumn {
  if (isKey && isOpaque(type)) return { id, name, type: LONGEST_KEY, isNullable };
  // Any aggregation will do but REPLACE, which RANDOM distribution forbids.
  return { id, name, type: isOpaque(type) ? STRING : type, isNullable: true, aggregation: aggregation && 'max' };
}

/** `lacked` are the columns whose values the engine cannot hold or compute. */
export function nearestRunnableTable(
  original: Table,
  lacked: readonly TableColumn[],
  group: Pick<Group, 'name'> | undefined,
  backendCount: number,
): RunnableTable {
  const keys = original.columns.slice(0, original.keyCount);
  const placing = [...original.bucketColumns, ...original.partitionColumns].map((at) => original.columns[at]!);
  const merging = original.model === 'duplicate' ? [] : keys.filter(({ generatedBy }) => generatedBy !== undefined);
  const blocking = [...placing, ...merging].find((column) => lacked.includes(column));
  if (blocking) return { kind: 'unrunnable', column: blocking };

  const table = original.partitionRule ? withCoveringPartitions(original) : original;
  const properties = new Map(
    table.external ? [[WITHOUT_KEYS, 'true']] : [...table.properties].filter(([key, value]) => isKept(key, value)),
  );
  const wantedReplicas = table.partitionRule?.replicaCount ?? table.replicaCount;
  const replicaCount = Math.min(wantedReplicas, backendCount);
  const runnable: Table = {
    ...table,
    columns: table.columns.map((column) =>
      lacked.includes(column) ? placeholderFor(column, keys.includes(column)) : column,
    ),
    bucketCount: effectiveBucketCount(table),
    isAutoBucketed: false,
    replicaCount,
    partitions: table.partitions.map((partition) => ({ ...partition, replicaCount })),
    indexes: [],
    properties,
    taggedAllocation: undefined,
    sortColumnIds: undefined,
    rollups: undefined,
    viewSource: undefined,
    external: undefined,
    isTemporary: undefined,
  };

  const lost = [...table.properties.keys()].filter((key) => !properties.has(key) && !isDynamicProperty(key));
  const changes = [
    original.partitionRule &&
      `has ${counted(table.partitions.length, 'fixed partition')} here, to hold any row of the data`,
    replicaCount < wantedReplicas && `has ${replicaCount} of its ${wantedReplicas} replicas here`,
    lost.length > 0 && !table.external && `lacks ${lost.map((name) => `"${name}"`).join(', ')} here`,
  ];
  return {
    kind: 'runnable',
    sql: createTableSql(runnable, group),
    changes: changes.filter((one) => typeof one === 'string'),
  };
}
