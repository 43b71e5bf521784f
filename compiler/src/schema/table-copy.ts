/** The definition of an empty table that has another layout than a table, and can take all its rows. */

import { isNumeric, isText, type SqlType, typeName } from '#shared/types';
import { canShareGroup } from '#shared/values/bucket-hash';
import { quoteName } from '#shared/values/format';
import { listedPartitions, type Table, type TableColumn, type TimeUnit } from './model.ts';
import { isDynamicOn, MAX_DYNAMIC_PARTITIONS } from './partition-rule.ts';
import { AUTO_BUCKET_PROPERTIES, DYNAMIC_BUCKETS, HISTORY_COUNT, type Replicas } from './properties.ts';

export interface LayoutChange {
  readonly table: Table;
  /** Positions in the table's columns; empty for RANDOM. */
  readonly bucketColumns: readonly number[];
  readonly bucketCount: number;
  /** Left out for no group. */
  readonly group?: string;
  /** The table's size, which decides how many statements copy it. */
  readonly rows: number;
  /** Where a bucket column has to change its type. In the order of `bucketColumns`. */
  readonly bucketTypes?: readonly SqlType[];
  /** Where the table has to change its replicas. */
  readonly replicas?: Replicas;
}

const CREATES_HISTORY = 'dynamic_partition.create_history_partition';
/** Ten years: how far back a copy reaches when nothing says how old its table is. */
const GUESSED_HISTORY: Partial<Record<TimeUnit, number>> = { month: 120, year: 10 };
/** A week or more: how long after a schema was captured its migration can be run, at the least. */
const LEAST_CATCH_UP: Partial<Record<TimeUnit, number>> = { hour: 168, day: 14, week: 2 };
/** Far more ids than a table hands out, and small enough for clients that hold an id in a double. */
const COUNTER_STEP = 10n ** 12n;

interface History {
  /** How many periods before the present one the copy needs. */
  readonly count: number;
  /** Set when the table may have older partitions. */
  readonly isGuessed: boolean;
}

const periodsAhead = ({ properties }: Table): number => Number(properties.get('dynamic_partition.end') ?? 0);

/** A dynamic rule starts a new table at the present, so the past has to be asked for. */
function historyOf(table: Table): History | undefined {
  const rule = table.partitionRule;
  if (!isDynamicOn(table) || !rule?.unit || table.automaticPartitioning) return undefined;
  const most = Math.max(0, MAX_DYNAMIC_PARTITIONS - periodsAhead(table));
  const start = Number(table.properties.get('dynamic_partition.start') ?? -Infinity);
  const keptCount = start > -(2 ** 31) ? -start : undefined;
  const prefix = table.properties.get('dynamic_partition.prefix') ?? '';
  const made = listedPartitions(table).filter(
    ({ name }) => name.startsWith(prefix) && /^\d[\d_]{3,}$/.test(name.slice(prefix.length)),
  );
  // A schema that lists the rule's partitions leaves only the time since it was written to be filled.
  if (made.length > periodsAhead(table)) {
    const sinceWritten = Math.max(made.length, LEAST_CATCH_UP[rule.unit] ?? 1);
    return { count: Math.min(keptCount ?? Infinity, sinceWritten, most), isGuessed: false };
  }
  if (keptCount === undefined) return { count: Math.min(GUESSED_HISTORY[rule.unit] ?? most, most), isGuessed: true };
  return { count: keptCount, isGuessed: rule.partitionCount === undefined };
}

/** The properties that the copy has only while it is created, with the values that it gets afterwards. */
export function propertiesToRestore(table: Table): [string, string][] {
  if (!historyOf(table)) return [];
  return [
    [CREATES_HISTORY, table.properties.get(CREATES_HISTORY) ?? 'false'],
    [HISTORY_COUNT, table.properties.get(HISTORY_COUNT) ?? '-1'],
  ];
}

/** Those that every partition must have. Outside a group, partitions may differ. */
export const replicasOf = ({ table, group, replicas }: LayoutChange): Replicas | undefined =>
  replicas ?? (group === undefined ? undefined : table);

function propertiesOfCopy(change: LayoutChange): Table['properties'] {
  const [{ table, bucketCount }, replicas] = [change, replicasOf(change)];
  const isLeftOut = (key: string): boolean =>
    AUTO_BUCKET_PROPERTIES.includes(key) ||
    (replicas !== undefined && key.startsWith('dynamic_partition.replication_'));
  const properties = new Map([...table.properties].filter(([key]) => !isLeftOut(key)));
  if (properties.has(DYNAMIC_BUCKETS)) properties.set(DYNAMIC_BUCKETS, String(bucketCount));
  const leastReplicas = Number(properties.get('min_load_replica_num'));
  if (replicas && leastReplicas > replicas.replicaCount)
    properties.set('min_load_replica_num', String(replicas.replicaCount));
  const history = historyOf(table);
  if (history) properties.set(CREATES_HISTORY, 'true').set(HISTORY_COUNT, String(history.count));
  return properties;
}

/** Rows that bring their ids do not advance the counter, so the copy's has to start above them all. */
function counterStartOfCopy(table: Table, { id, autoIncrementFrom = 0n }: TableColumn): bigint {
  const statedMax = table.injected?.columns.get(id)?.max ?? '';
  const highest =
    /^\d+$/.test(statedMax) && BigInt(statedMax) > autoIncrementFrom ? BigInt(statedMax) : autoIncrementFrom;
  return ((highest + COUNTER_STEP / 2n) / COUNTER_STEP + 1n) * COUNTER_STEP;
}

/** A column that stays as it is, is the same object. */
export function columnsOfCopy({ table, bucketColumns, bucketTypes }: LayoutChange): TableColumn[] {
  return table.columns.map((column, position) => {
    const type = bucketTypes?.[bucketColumns.indexOf(position)];
    return type === undefined || canShareGroup(column.type, type) ? column : { ...column, type };
  });
}

/** Only for printing: it has the table's ids and tablets. */
export function copyOf(change: LayoutChange, name: string): Table {
  const [{ table, bucketColumns, bucketCount }, replicas] = [change, replicasOf(change)];
  const { replicaCount, taggedAllocation } = replicas ?? table;
  return {
    ...table,
    ...{ name, bucketColumns, bucketCount, replicaCount, taggedAllocation },
    isAutoBucketed: false,
    columns: columnsOfCopy(change).map((column) =>
      column.autoIncrementFrom === undefined
        ? column
        : { ...column, autoIncrementFrom: counterStartOfCopy(table, column) },
    ),
    partitions: replicas ? table.partitions.map((partition) => ({ ...partition, replicaCount })) : table.partitions,
    properties: propertiesOfCopy(change),
  };
}

function partitionCaution(table: Table): string | undefined {
  const [history, rule] = [historyOf(table), table.partitionRule];
  const remedy = 'list its partitions in the schema, as colo capture does';
  const madeCount = (history?.count ?? 0) + periodsAhead(table);
  if (history && madeCount > MAX_DYNAMIC_PARTITIONS)
    return `Doris makes the partitions of the copy of ${table.name} only if its max_dynamic_partition_num is at least ${madeCount}: raise it, or ${remedy}`;
  if (history?.isGuessed)
    return `the copy of ${table.name} gets partitions for the last ${history.count} ${rule?.unit}s: if the table has older ones, ${remedy}`;
  const isUnlisted = !history && !table.automaticPartitioning && listedPartitions(table).length === 0;
  return isUnlisted ? `the copy of ${table.name} gets no partitions: if the table has any, ${remedy}` : undefined;
}

/** What the statements that copy a table cannot settle, for the person who runs them. */
export function copyCautions(table: Table): string[] {
  const counter = table.columns.find(({ autoIncrementFrom }) => autoIncrementFrom !== undefined);
  const viewCount = table.rollups?.filter(({ query }) => query !== undefined).length ?? 0;
  return [
    partitionCaution(table),
    counter && `new values of ${table.name}.${counter.name} will start at ${counterStartOfCopy(table, counter)}`,
    viewCount > 1 &&
      `Doris builds one materialized view of ${table.name} at a time, so wait for each before you create the next`,
    table.viewSource &&
      `Doris fills the copy of ${table.name} in the background, so create it with its database as the current one, and wait before you run the rest`,
  ].filter((caution) => typeof caution === 'string');
}

/** Text that becomes a number or a date loses how it was written, and the check of the copy cannot see that. */
export function typeCautions(change: LayoutChange): string[] {
  const { table } = change;
  return columnsOfCopy(change).flatMap(({ name, type }, position) => {
    if (!isText(table.columns[position]!.type) || isText(type)) return [];
    const example = isNumeric(type) ? "'007' becomes 7" : 'text loses how it was written';
    const column = quoteName(name);
    const query = `SELECT ${column} FROM ${quoteName(table.name)} WHERE NOT (CAST(CAST(${column} AS ${typeName(type).toUpperCase()}) AS STRING) <=> ${column})`;
    return `this changes the values of ${table.name}.${name}: ${example}, and text that does not convert stops the rebuild (${query} lists those that change)`;
  });
}
