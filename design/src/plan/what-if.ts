/** A copy of a catalog in which tables have other distributions. It is only ever planned with. */
import { bucketTypesOf, livePartitions, type Table } from '#compiler/schema/model';
import { unplacedTablets } from '#compiler/schema/placement';
import { CatalogState } from '#compiler/schema/state';
import { rowsIn, type Statistics, type TableStatistics } from '#compiler/statistics/statistics';
import { getOrCreate, range } from '#shared/collections';
import type { TableKey } from '../workload/tables.ts';

const BUCKETS_PER_BACKEND = 2;

/** A distribution to plan with in place of a table's own. */
export interface AssumedLayout {
  readonly bucketColumns: readonly number[];
  readonly group?: string;
  readonly bucketCount: number;
}

export type AssumedLayouts = ReadonlyMap<TableKey, AssumedLayout>;

export class WhatIfCatalog extends CatalogState {
  readonly #real: CatalogState;
  readonly #realStatistics: Statistics;
  readonly #bucketCount: number;
  /** By table id and bucket count. The search asks for the same few again and again. */
  readonly #rebucketed = new Map<string, { table: Table; statistics: TableStatistics }>();
  /** By table id, for the layouts that are assumed now. */
  readonly #statistics = new Map<number, TableStatistics>();
  readonly #groupIds = new Map<string, number>();

  constructor(real: CatalogState, statistics: Statistics, backendCount: number) {
    super();
    this.commit(real.snapshot());
    this.#real = real;
    this.#realStatistics = statistics;
    this.#bucketCount = backendCount * BUCKETS_PER_BACKEND;
  }

  readonly statistics: Statistics = (table) => this.#statistics.get(table.id) ?? this.#realStatistics(table);

  assume(tableId: number, { bucketColumns, group, bucketCount: statedCount }: AssumedLayout): void {
    const bucketCount = Math.min(statedCount, this.#bucketCount);
    const rebucketed = getOrCreate(this.#rebucketed, `${tableId} ${bucketCount}`, () =>
      this.#withBucketCount(this.#real.tables.get(tableId)!, bucketCount),
    );
    // Doris does without a bucket shuffle to a table that has few buckets, so the count is stated although few are made.
    const partitionRule = rebucketed.table.partitionRule && {
      ...rebucketed.table.partitionRule,
      bucketCount: statedCount,
    };
    const table = { ...rebucketed.table, bucketColumns, bucketCount: statedCount, partitionRule };
    this.tables.set(tableId, {
      ...table,
      groupId: group === undefined ? undefined : this.#groupFor(group, table, bucketCount),
    });
    this.#statistics.set(tableId, rebucketed.statistics);
  }

  /** Each partition keeps its rows, spread evenly over the new buckets. */
  #withBucketCount(real: Table, bucketCount: number): { table: Table; statistics: TableStatistics } {
    const statistics = this.#realStatistics(real);
    const rowsOf = rowsIn(statistics, real);
    const tabletRows = statistics.tabletRows && new Map<number, number>();
    const partitions = livePartitions(real).map((partition) => {
      const rebucketed = { ...partition, tablets: unplacedTablets(this, bucketCount) };
      const rows = rowsOf(partition, partition.tablets) / bucketCount;
      if (tabletRows) for (const { id } of rebucketed.tablets) tabletRows.set(id, rows);
      return rebucketed;
    });
    return { table: { ...real, partitions }, statistics: { ...statistics, tabletRows } };
  }

  #groupFor(name: string, table: Table, bucketCount: number): number {
    return getOrCreate(this.#groupIds, name, () => {
      const id = this.allocateId();
      const { databaseId, replicaCount } = table;
      const sequence = range(bucketCount).map(() => []);
      const bucketTypes = bucketTypesOf(table);
      this.groups.set(id, { kind: 'group', id, databaseId, name, bucketTypes, replicaCount, sequence, tableIds: [] });
      return id;
    });
  }
}
