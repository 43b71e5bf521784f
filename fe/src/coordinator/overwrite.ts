/**
 * INSERT OVERWRITE writes to tablets that are in no catalog yet. One journal record then puts their partitions in the
 * place of the old ones, so a reader sees the old rows or the new, and a crash leaves only files to collect.
 */
import type { BoundWrite } from '#compiler/bind/written-rows';
import type { DistributedPlan } from '#compiler/physical/planner';
import { type Partition, undroppedPartitions } from '#compiler/schema/model';
import { withoutPartitions, withPartitions } from '#compiler/schema/partition-ddl';
import { type CatalogState, type Edit, put } from '#compiler/schema/state';
import { refused } from '#shared/errors';
import type { TableSink } from '#shared/plan/load';
import { nodesOf } from '#shared/plan/tree';
import { commitEdits, writtenTable } from './commit.ts';
import type { Written } from './query-run.ts';

export class Overwrite {
  readonly plan: DistributedPlan;
  readonly #state: CatalogState;
  readonly #write: BoundWrite;
  /** By the id of the tablet that each succeeds. */
  readonly #newTabletIds = new Map<number, number>();

  constructor(state: CatalogState, write: BoundWrite, plan: DistributedPlan) {
    this.#state = state;
    this.#write = write;
    for (const { tablets } of write.partitions)
      for (const { id } of tablets) this.#newTabletIds.set(id, state.allocateId());
    const [root, ...others] = plan.fragments;
    const sink = root!.sink as TableSink;
    const partitions = sink.partitions.map((partition) => ({
      ...partition,
      tablets: partition.tablets.map((tablet) => ({ ...tablet, id: this.#newTabletIds.get(tablet.id)! })),
    }));
    this.plan = { ...plan, fragments: [{ ...root!, sink: { ...sink, partitions } }, ...others] };
  }

  /** With `onlyReached`, a partition that got no row stays as it is. */
  edits(report: Written, onlyReached: boolean): Edit[] {
    const state = this.#state;
    const table = writtenTable(state, this.#write.table.id);
    const writtenIds = new Set(report.rowsets.map(({ tabletId }) => tabletId));
    const replaced = this.#write.partitions.filter(
      ({ tablets }) => !onlyReached || tablets.some(({ id }) => writtenIds.has(this.#newTabletIds.get(id)!)),
    );
    const live = new Map(undroppedPartitions(table).map((partition) => [partition.id, partition]));
    const readIds = new Set(nodesOf(this.plan.root).flatMap((node) => (node.kind === 'scan' ? node.partitionIds : [])));
    const nowMs = Date.now();
    const successors = replaced.map((read): Partition => {
      const old = live.get(read.id);
      if (!old) throw refused(`Nothing was written: partition ${read.name} was dropped or replaced meanwhile`);
      // The new rows were made from the old, and would lose that write.
      if (readIds.has(old.id) && old.version !== read.version)
        throw refused(`Nothing was written: partition ${old.name}, which the statement reads, was written meanwhile`);
      // The buckets may have moved meanwhile. Repair then takes the new rowsets after them.
      const tablets = old.tablets.map(({ id, backendIds }) => ({
        id: this.#newTabletIds.get(id)!,
        backendIds,
        rowsets: [],
      }));
      return { ...old, id: state.allocateId(), version: 1, versionAtMs: nowMs, tablets };
    });
    const statistics = replaced.length === live.size ? [] : table.statistics;
    const emptied = withPartitions(
      withoutPartitions(
        { ...table, statistics },
        replaced.map(({ id }) => live.get(id)!),
        nowMs,
      ),
      successors,
    );
    return [put(emptied), ...commitEdits(state, { tableId: table.id, write: report }, emptied)];
  }
}
