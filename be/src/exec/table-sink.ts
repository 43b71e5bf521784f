/**
 * Stores rows in a table: for Stream Load, INSERT, UPDATE, DELETE and compaction alike.
 *
 * Rows are buffered per tablet. A buffer is folded, sorted and encoded once, and the same bytes go to every replica.
 * Nothing written here is visible until the FE commits the report.
 */
import { crc32 } from 'node:zlib';
import { getOrCreate, minBy } from '#shared/collections';
import type { TableSink, WriteReport, WrittenRowset } from '#shared/plan/load';
import { ColumnStore } from '../engine/column-store.ts';
import { crcRows } from '../engine/hashing.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { BATCH_ROWS, selectFlagged, sliceVector, splitByDestination } from '../engine/vector.ts';
import { withNumbers } from '../load/auto-increment.ts';
import { type CheckedRows, checkRows } from '../load/row-checks.ts';
import { StatisticsCollector } from '../load/statistics.ts';
import { TargetPartitions } from '../load/target-partitions.ts';
import { Reservation } from '../spill/reservation.ts';
import { encodeRowset } from '../storage/rowset-writer.ts';
import type { Batches, DriverContext } from './context.ts';
import { foldRows } from './fold-rows.ts';

/** Bounds a load's memory, whatever its size. More gives fewer, better sorted rowsets. */
const MAX_BUFFERED_BYTES = 64 * 1024 * 1024;
const MAX_ROWSET_BYTES = 64 * 1024 * 1024;
const MAX_UNSYNCED_BYTES = 16 * 1024 * 1024;
const MAX_UNSYNCED_ROWSETS = 64;
/** RANDOM distribution deals rows to the buckets in runs of this many. */
const RANDOM_RUN_ROWS = 64;

class TabletWriter {
  /** Of the columns that are not hidden. They describe the rows that are stored. */
  readonly collectors: readonly StatisticsCollector[];
  readonly #context: DriverContext;
  readonly #sink: TableSink;
  readonly #targets: TargetPartitions;
  readonly #reservation: Reservation;
  readonly #buffers = new Map<number, { readonly scope: Scope; readonly store: ColumnStore }>();
  readonly #written: Promise<WrittenRowset>[] = [];
  readonly #unsynced: { readonly bytes: number; readonly synced: Promise<unknown> }[] = [];
  #bufferedBytes = 0;
  #unsyncedBytes = 0;
  #dealtRows = Math.floor(Math.random() * 1024) * RANDOM_RUN_ROWS;

  constructor(context: DriverContext, sink: TableSink, targets: TargetPartitions) {
    this.#context = context;
    this.#sink = sink;
    this.#targets = targets;
    this.#reservation = new Reservation(context.scope);
    this.collectors = sink.columns
      .filter(({ isHidden }) => !isHidden)
      .map(() => new StatisticsCollector(context.scope));
  }

  async add(arena: Arena, { count, vectors, partitions }: CheckedRows): Promise<void> {
    const { bucketColumns, columns, folds } = this.#sink;
    if (!folds)
      for (const [index, collector] of this.collectors.entries()) collector.add(arena, vectors[index]!, count);
    const tablets = crcRows(
      arena,
      bucketColumns.map((index) => vectors[index]!),
      count,
    );
    if (bucketColumns.length === 0) {
      const turns = arena.memory.ints(tablets, count);
      for (let row = 0; row < count; row++) turns[row] = this.#dealtRows++ / RANDOM_RUN_ROWS;
    }
    arena.kernels.crcsToTablets(tablets, partitions, count, this.#targets.firstTablets);

    for (const [tablet, rows] of splitByDestination(arena, tablets, count, this.#targets.tablets.length)) {
      const { store } = getOrCreate(this.#buffers, tablet, () => {
        const scope = this.#context.scope.child();
        return {
          scope,
          store: new ColumnStore(
            scope,
            columns.map((column) => column.type),
          ),
        };
      });
      this.#bufferedBytes -= store.usedBytes;
      store.append(vectors, rows);
      this.#bufferedBytes += store.usedBytes;
      if (store.usedBytes >= MAX_ROWSET_BYTES) await this.#flush(tablet);
    }
    const maxBytes = Math.min(MAX_BUFFERED_BYTES, this.#context.scope.budget.capacityBytes / 8);
    // Sorting and encoding a buffer takes about twice its size again, and its folded rows at most once more.
    while (!this.#reservation.hasRoomAfter((folds ? 3 : 2) * this.#bufferedBytes) || this.#bufferedBytes > maxBytes) {
      await this.#flush(minBy([...this.#buffers], ([, { store }]) => -store.usedBytes)![0]);
    }
  }

  /** The rowsets of each tablet are in the order of their rows. */
  async finish(): Promise<WrittenRowset[]> {
    for (const tablet of [...this.#buffers.keys()]) await this.#flush(tablet);
    return Promise.all(this.#written);
  }

  #folded(scope: Scope, store: ColumnStore): ColumnStore {
    if (!this.#sink.folds) return store;
    const [folded, arena] = [foldRows(scope, store, this.#sink.folds), new Arena(scope)];
    for (let start = 0; start < folded.count; start += BATCH_ROWS) {
      arena.reset();
      for (const [index, collector] of this.collectors.entries())
        collector.add(arena, sliceVector(folded.vector(index), start), Math.min(BATCH_ROWS, folded.count - start));
    }
    return folded;
  }

  async #flush(tablet: number): Promise<void> {
    const { host, task } = this.#context;
    const { scope, store } = this.#buffers.get(tablet)!;
    const { bytes, rows } = encodeRowset(scope, this.#folded(scope, store), this.#sink);
    this.#bufferedBytes -= store.usedBytes;
    this.#buffers.delete(tablet);
    scope.dispose();

    const rowset = { id: `${task.name}-${this.#written.length}`, rows, bytes: bytes.length, checksum: crc32(bytes) };
    const synced = host.call('storeRowset', { tablet: this.#targets.tablets[tablet]!, rowset, bytes });
    this.#written.push(synced);
    this.#unsynced.push({ bytes: rowset.bytes, synced });
    this.#unsyncedBytes += rowset.bytes;
    while (this.#unsyncedBytes > MAX_UNSYNCED_BYTES || this.#unsynced.length > MAX_UNSYNCED_ROWSETS) {
      const oldest = this.#unsynced.shift()!;
      await oldest.synced;
      this.#unsyncedBytes -= oldest.bytes;
    }
    await this.#context.checkpoint();
  }
}

export async function writeTable(context: DriverContext, input: Batches, sink: TableSink): Promise<WriteReport> {
  const { scope, badRows } = context;
  const arena = new Arena(scope);
  const targets = new TargetPartitions(scope, sink, (keys) =>
    context.wait(context.host.call('partitionsFor', { keys })),
  );
  const writer = new TabletWriter(context, sink, targets);
  const takeNumbers = (count: number): Promise<bigint> =>
    context.wait(context.host.call('takeNumbers', { tableId: sink.tableId, count }));
  let acceptedRows = 0;
  let deletedRows = 0;

  for await (const batch of input) {
    arena.reset();
    const dropFlags = sink.dropFlag && batch.column(sink.dropFlag).values;
    const kept = dropFlags ? batch.select(arena, selectFlagged(arena, dropFlags, batch.count, 0)) : batch;
    deletedRows += batch.count - kept.count;
    if (kept.count === 0) continue;
    const rows = await checkRows(arena, await withNumbers(arena, kept, sink, takeNumbers), sink, targets, badRows);
    await writer.add(arena, rows);
    acceptedRows += rows.count;
  }
  return {
    rowsets: await writer.finish(),
    readRows: badRows.readRows,
    acceptedRows,
    deletedRows,
    badRowCount: badRows.count,
    badRows: badRows.listed,
    statistics: writer.collectors.map((collector) => collector.result()),
  };
}
