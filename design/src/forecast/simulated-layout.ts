/**
 * Places a schema on imaginary backends, as a cluster places it when the tables are created in order.
 *
 * A warehouse has tens of millions of tablets, so one partition here stands in for many. A group has a single stand-in,
 * which loses nothing, since its bucket moves for all its tables and partitions together. Outside groups each partition
 * has its own until there are too many tablets. From then on, one stands in for a run of a table's like partitions.
 */
import { imaginaryCluster } from '#compiler/ddl/offline-schema';
import { type Group, livePartitions, type Partition, type Table } from '#compiler/schema/model';
import { Placer } from '#compiler/schema/placement';
import { type CatalogState, put } from '#compiler/schema/state';
import { refuseGap } from '#compiler/syntax/gaps';
import { groupBy, range, sumOf } from '#shared/collections';
import { refused } from '#shared/errors';
import { counted } from '#shared/values/format';
import { FLAG_HINTS } from '../workload/flag-hints.ts';
import type { Schema } from '../workload/schema.ts';
import { replicaCountOf } from '../workload/tables.ts';

/** The stored bytes of one replica of a live partition. They count as even over its buckets. */
export type BytesOf = (table: Table, partition: Partition) => number;

/** Outside groups. For the tables of `bench/warehouse.ts`, twelve times as many change no figure by more than 2%. */
const MAX_SIMULATED_TABLETS = 50_000;

/** Partitions of the schema that are placed and moved as one. */
interface Stock {
  /** The id of the group, or of the first partition. Ids tell the order of creation. */
  readonly order: number;
  readonly group?: Group;
  readonly tables: readonly Table[];
  readonly partitionCount: number;
  readonly bucketCount: number;
  readonly replicaCount: number;
  /** Of one replica of one bucket, over all the partitions. */
  readonly bucketBytes: number;
}

export interface StandIn extends Stock {
  /** Of the simulated table, which has one partition. */
  readonly tableId: number;
}

/** The tables whose rows are on the backends. */
export const storedTables = (schema: Schema): Table[] =>
  schema.tables.map(({ id }) => schema.tableAt(id)).filter(({ external }) => !external);

function groupStock(group: Group, tables: readonly Table[], bytesOf: BytesOf): Stock {
  const bucketCount = group.sequence.length;
  const bytes = sumOf(tables, (table) => sumOf(livePartitions(table), (partition) => bytesOf(table, partition)));
  return {
    order: group.id,
    group,
    tables,
    partitionCount: sumOf(tables, (table) => livePartitions(table).length),
    bucketCount,
    replicaCount: group.replicaCount,
    bucketBytes: bytes / bucketCount,
  };
}

function ungroupedStocks(table: Table, runLength: number, bytesOf: BytesOf): Stock[] {
  const byShape = groupBy(livePartitions(table), ({ tablets, replicaCount }) => `${tablets.length} ${replicaCount}`);
  const runs = [...byShape.values()].flatMap((alike) =>
    range(0, alike.length, runLength).map((start) => alike.slice(start, start + runLength)),
  );
  return runs.map((run) => {
    const { id, tablets, replicaCount } = run[0]!;
    return {
      order: id,
      tables: [table],
      partitionCount: run.length,
      bucketCount: tablets.length,
      replicaCount,
      bucketBytes: sumOf(run, (partition) => bytesOf(table, partition)) / tablets.length,
    };
  });
}

function stocksOf(schema: Schema, bytesOf: BytesOf, maxTablets: number): Stock[] {
  const byGroup = groupBy(storedTables(schema), (table) => schema.catalog.groupOf(table));
  const tabletCount = sumOf(byGroup.get(undefined) ?? [], (table) =>
    sumOf(livePartitions(table), ({ tablets }) => tablets.length),
  );
  const runLength = Math.max(1, Math.ceil(tabletCount / maxTablets));
  return [...byGroup]
    .flatMap(([group, tables]) =>
      group
        ? groupStock(group, tables, bytesOf)
        : tables.flatMap((table) => ungroupedStocks(table, runLength, bytesOf)),
    )
    .sort((a, b) => a.order - b.order);
}

function place(state: CatalogState, placer: Placer, stock: Stock): StandIn {
  const { group, tables, bucketBytes } = stock;
  const table = tables[0]!;
  const empty = placer.partition({ name: table.name, bounds: { kind: 'all' } }, stock, undefined, 0);
  const tablets = empty.tablets.map(({ id, backendIds }) => {
    const rowset = { id: String(id), rows: 1, bytes: bucketBytes, checksum: 0, version: 1, holders: backendIds };
    return { id, backendIds, rowsets: bucketBytes > 0 ? [rowset] : [] };
  });
  const tableId = state.allocateId();
  const sequence = tablets.map(({ backendIds }) => backendIds);
  const own = group && { ...group, id: state.allocateId(), sequence, tableIds: [tableId] };
  state.commit([
    put({ ...table, id: tableId, groupId: own?.id, partitions: [{ ...empty, tablets }] }),
    ...(own ? [put(own)] : []),
  ]);
  return { ...stock, tableId };
}

/** Throws unless every table's replicas fit on so many backends. `consequence` says what follows for the user. */
export function checkReplicasFit(schema: Schema, backendCount: number, consequence: string): void {
  const table = storedTables(schema).find((one) => replicaCountOf(one) > backendCount);
  if (table)
    throw refused(
      `Table ${table.name} has ${replicaCountOf(table)} replicas, which ${counted(backendCount, 'backend')} cannot hold, so ${consequence}`,
    );
}

export interface SimulatedLayout {
  readonly state: CatalogState;
  readonly standIns: readonly StandIn[];
}

export function placeSchema(
  schema: Schema,
  backendCount: number,
  bytesOf: BytesOf,
  maxTablets = MAX_SIMULATED_TABLETS,
): SimulatedLayout {
  checkReplicasFit(schema, backendCount, FLAG_HINTS.tooFewBackends.command);
  const state = imaginaryCluster(backendCount);
  const availableIds = [...state.backends.keys()];
  const placer = new Placer({ state, availableIds, nowMs: 0, warn: () => {}, onGap: refuseGap });
  return { state, standIns: stocksOf(schema, bytesOf, maxTablets).map((stock) => place(state, placer, stock)) };
}
