/** A copy of the catalog in which tables have other sizes and distributions. It is only ever planned with. */
import { LRUCache } from 'lru-cache';
import { bucketTypesOf, livePartitions, type Partition, type Table, tabletTotal } from '#compiler/schema/model';
import { CatalogState, put } from '#compiler/schema/state';
import { getOrCreate, range } from '#shared/collections';
import { type AssumedLayout, type AssumedSize, type PlanRequest, tableId } from '#shared/design';
import { type ColumnStatistics, SKETCH_REGISTERS } from '#shared/plan/load';

const TYPICAL_TEXT_BYTES = 16;
const BUCKETS_PER_BACKEND = 2;

export const idOf = (catalog: CatalogState, table: Table): string =>
  tableId(catalog.databases.get(table.databaseId)!.name, table.name);

/** For a number of distinct values, the registers that they would leave, each at its own quantile. */
const sketches = new LRUCache<number, Uint8Array>({
  max: 4096,
  memoMethod: (distinct) =>
    Uint8Array.from(range(SKETCH_REGISTERS), (register) => {
      const quantile = (register + 0.5) / SKETCH_REGISTERS;
      return Math.max(0, Math.ceil(Math.log2(distinct / SKETCH_REGISTERS / -Math.log(quantile))));
    }),
});

function withEvenRows(partition: Partition, rows: number, bucketCount = partition.tablets.length): Partition {
  const rowset = { id: '', version: 1, holders: [], rows: rows / bucketCount, bytes: 0, checksum: 0 };
  const tablets = range(bucketCount).map((bucket) => ({
    id: -bucket - 1 - partition.id * 2 ** 16,
    backendIds: [],
    rowsets: [rowset],
  }));
  return { ...partition, tablets };
}

function resized(table: Table, { rows, distinct }: AssumedSize): Table {
  const partitions = livePartitions(table);
  const statistics = table.columns.map(({ type }, position): ColumnStatistics => {
    const textBytes = Math.min(TYPICAL_TEXT_BYTES, 'length' in type ? type.length : Infinity);
    return {
      min: null,
      max: null,
      nulls: 0,
      bytes: rows * textBytes,
      sketch: sketches.memo(distinct[position] ?? rows),
    };
  });
  return { ...table, statistics, partitions: partitions.map((one) => withEvenRows(one, rows / partitions.length)) };
}

export class WhatIfCatalog extends CatalogState {
  /** By `tableId`, before any layout is assumed. */
  readonly #originals = new Map<string, Table>();
  readonly #groupIds = new Map<string, number>();
  readonly #bucketCount: number;

  constructor(real: CatalogState, sizes: PlanRequest['sizes'], backendCount: number) {
    super();
    this.#bucketCount = backendCount * BUCKETS_PER_BACKEND;
    this.commit([...real.databases.values(), ...real.groups.values(), ...real.views.values()].map(put));
    for (const table of real.tables.values()) {
      const id = idOf(real, table);
      const sized = sizes[id] ? resized(table, sizes[id]) : table;
      this.commit([put(sized)]);
      if (table.droppedAtMs === undefined) this.#originals.set(id, sized);
    }
  }

  assume(id: string, { bucketColumns, group, fewBuckets = Infinity }: AssumedLayout): void {
    const original = this.#originals.get(id)!;
    const bucketCount = Math.min(fewBuckets, this.#bucketCount);
    const partitions = livePartitions(original).map((partition) =>
      withEvenRows(partition, tabletTotal(partition.tablets, 'rows'), bucketCount),
    );
    const table = { ...original, bucketColumns, bucketCount, partitions };
    this.tables.set(table.id, { ...table, groupId: group === undefined ? undefined : this.#groupFor(group, table) });
  }

  #groupFor(name: string, table: Table): number {
    return getOrCreate(this.#groupIds, name, () => {
      const id = -this.#groupIds.size - 1;
      const { databaseId, replicaCount } = table;
      const sequence = range(table.bucketCount).map(() => []);
      const bucketTypes = bucketTypesOf(table);
      this.groups.set(id, { kind: 'group', id, databaseId, name, bucketTypes, replicaCount, sequence, tableIds: [] });
      return id;
    });
  }
}
