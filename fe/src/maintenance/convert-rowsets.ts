/**
 * Writes a table's rows again for a change of a column's type.
 *
 * Each rowset is converted by itself and takes the place of its original, so versions, the order of writes and pending
 * writes stay as they are. Only the visible rowsets of a UNIQUE tablet go together, as in a compaction, so that a row
 * which has been replaced or deleted has no say. The new files are in no catalog until one record has them all together with the new type: a
 * kill before that leaves only files to collect. No write to the table may run meanwhile.
 */

import { withDeletedRows } from '#compiler/bind/hidden-fields';
import type { ClusterView } from '#compiler/cluster/view';
import { Columns, projectOf } from '#compiler/logical/builders';
import { makeCall } from '#compiler/logical/expressions';
import {
  allTablets,
  livePartitions,
  positionOfId,
  type Rowset,
  type Table,
  type Tablet,
  type TabletPlace,
  tabletPlaces,
  visibleRowsets,
} from '#compiler/schema/model';
import { type Edit, put, withTablets } from '#compiler/schema/state';
import { range, sumOf } from '#shared/collections';
import { assert, refused } from '#shared/errors';
import { type Expr, literal } from '#shared/plan/expr';
import { DELETE_SIGN, VERSION_COLUMN } from '#shared/plan/hidden-columns';
import { type ColumnStatistics, describeBadRow, type WriteReport } from '#shared/plan/load';
import { mergeStatistics } from '#shared/plan/merge';
import { isInteger, isText, sameType } from '#shared/types';
import type { Catalog } from '../catalog/catalog.ts';
import { acceptedRowset, writtenTable } from '../coordinator/commit.ts';
import type { Coordinator } from '../coordinator/coordinator.ts';
import type { RunOptions, RunResult } from '../coordinator/query-run.ts';
import { planTabletRewrite, scanOfTablet } from './tablet-rewrite.ts';

const MAX_CONVERSIONS_AT_ONCE = 4;
const NOTHING = { rowsets: [], statistics: [] };

interface Services {
  readonly catalog: Catalog;
  readonly coordinator: Coordinator;
}

/** Rowsets of one tablet that are converted together. The last one's place and version go to the result. */
interface Run {
  readonly partitionId: number;
  readonly bucket: number;
  readonly ids: readonly string[];
}

function runsOf({ table, partition, bucket, tablet }: TabletPlace): Run[] {
  const together = table.model === 'unique' ? visibleRowsets(tablet) : [];
  const alone = tablet.rowsets.filter((rowset) => !together.includes(rowset)).map((rowset) => [rowset]);
  return [together, ...alone]
    .filter((rowsets) => rowsets.length > 0)
    .map((rowsets) => ({ partitionId: partition.id, bucket, ids: rowsets.map(({ id }) => id) }));
}

/** Otherwise the key of a deleted row might not convert, or might become that of a live one. */
function keepsKeysApart(table: Table, target: Table): boolean {
  return table.columns.slice(0, table.keyCount).every(({ id, type }) => {
    const after = target.columns.find((column) => column.id === id)?.type;
    return after !== undefined && (sameType(type, after) || isText(after) || (isInteger(type) && isInteger(after)));
  });
}

export class Conversion {
  readonly #services: Services;
  readonly #target: Table;
  /** By the id of the original rowset. All but the last of a run have nothing. */
  readonly #converted = new Map<string, Pick<WriteReport, 'rowsets' | 'statistics'>>();

  /** `target` is the table with its new columns. */
  constructor(services: Services, target: Table) {
    this.#services = services;
    this.#target = target;
  }

  /** Converts every rowset, those in the recycle bin too. Throws if a value does not fit its new type. */
  async run(options: RunOptions): Promise<void> {
    const { coordinator } = this.#services;
    const waiting = tabletPlaces(this.#target).flatMap(runsOf);
    const work = async (): Promise<void> => {
      for (let next = waiting.pop(); next; next = waiting.pop()) {
        const run = next;
        await coordinator
          .withRetries((view) => this.#convert(run, view, options))
          .catch((error) => {
            waiting.length = 0;
            throw error;
          });
      }
    };
    // All must have ended before `release`, or one could still stage its files.
    const outcomes = await Promise.allSettled(range(MAX_CONVERSIONS_AT_ONCE).map(work));
    const failure = outcomes.find((outcome) => outcome.status === 'rejected');
    if (failure) throw failure.reason;
  }

  /** `table` has the new columns, and its partitions as they are now. */
  edits(table: Table): Edit[] {
    const convertedOf = (place: TabletPlace, { id, version, pendingIn }: Rowset): Rowset[] => {
      const report = this.#converted.get(id);
      assert(report, 'no write has added a rowset behind a closed gate');
      const pending = pendingIn === undefined ? {} : { pendingIn };
      return report.rowsets.map((written) => ({ ...acceptedRowset(place, written, version), ...pending }));
    };
    const tablets = tabletPlaces(table).map((place) => ({
      ...place.tablet,
      rowsets: place.tablet.rowsets.flatMap((rowset) => convertedOf(place, rowset)),
    }));
    const live = tabletPlaces(table, livePartitions(table)).flatMap(({ tablet }) => visibleRowsets(tablet));
    const statistics = live
      .map(({ id }): readonly ColumnStatistics[] => this.#converted.get(id)!.statistics.slice(0, table.columns.length))
      .reduce(mergeStatistics, []);
    // A large rowset may have become two.
    const countIn = (all: readonly Tablet[], id: number): number =>
      sumOf(all, ({ rowsets }) => rowsets.filter(({ pendingIn }) => pendingIn === id).length);
    const recounted = [...this.#services.catalog.pendingWrites.values()]
      .filter(({ tableId }) => tableId === table.id)
      .map((write): Edit => {
        const rowsetCount = write.rowsetCount + countIn(tablets, write.id) - countIn(allTablets([table]), write.id);
        return { op: 'pendingWrite', write: { ...write, rowsetCount } };
      });
    return [put(withTablets(table, { op: 'tablets', tableId: table.id, tablets, statistics })), ...recounted];
  }

  /** Lets the files be collected, unless they have been committed. */
  release(): void {
    for (const { rowsets } of this.#converted.values())
      for (const { id } of rowsets) this.#services.coordinator.stagedRowsetIds.delete(id);
  }

  async #convert({ partitionId, bucket, ids }: Run, view: ClusterView, options: RunOptions): Promise<void> {
    const { catalog, coordinator } = this.#services;
    const table = writtenTable(catalog, this.#target.id);
    const partition = table.partitions.find((one) => one.id === partitionId);
    const tablet = partition?.tablets[bucket];
    const rowsets = tablet?.rowsets.filter(({ id }) => ids.includes(id)) ?? [];
    // It has been erased meanwhile.
    if (!partition || !tablet || rowsets.length === 0) return;

    const [place, columns] = [{ table, partition, bucket, tablet }, new Columns()];
    const live = scanOfTablet(place, columns);
    const isPending = rowsets[0]!.pendingIn !== undefined;
    // A row that deletes its key stays while it is pending, or may have to hold off a lower sequence.
    const scan = isPending || (live.sequence && keepsKeysApart(table, this.#target)) ? withDeletedRows(live) : live;
    // A pending row gets its version when it is committed.
    const hidden = scan.columns.slice(table.columns.length).filter(({ name }) => !isPending || name !== VERSION_COLUMN);
    const isDeleted = hidden.find(({ name }) => name === DELETE_SIGN);
    const values = this.#target.columns.map(({ id, type, fill = null }): Expr => {
      if (!table.columns.some((old) => old.id === id)) return literal(fill, type);
      const position = positionOfId(table, id);
      const stored = scan.columns[position]!;
      const mayNotFit = isDeleted && position >= table.keyCount && !sameType(stored.type, type);
      return mayNotFit ? makeCall('if', isDeleted, literal(null, stored.type), stored) : stored;
    });
    const output = values.map(({ type }, position) => columns.create(this.#target.columns[position]!.name, type));
    const rows = projectOf(scan, [...output, ...hidden], [...values, ...hidden]);
    // A row that deletes its key, or that a partial update has left pending, may have NULL anywhere.
    const target = {
      ...this.#target,
      columns: this.#target.columns.map((column) => ({ ...column, isNullable: true })),
    };
    const plan = planTabletRewrite(catalog, coordinator.clusterShape(view), place, { rows, columns, target });
    const commit = ({ write }: RunResult): void => {
      const [bad] = write.badRows;
      const where = partition.droppedAtMs === undefined ? '' : ` of partition ${partition.name}, in the recycle bin,`;
      if (bad)
        throw refused(
          `The table is unchanged, because a row${where} does not fit its new type: ${describeBadRow(bad)}`,
        );
      assert(
        table.model === 'unique' || write.acceptedRows === rowsets[0]!.rows,
        'a converted rowset has all its rows',
      );
      for (const { id } of rowsets) this.#converted.set(id, id === rowsets.at(-1)!.id ? write : NOTHING);
      for (const written of write.rowsets) coordinator.stagedRowsetIds.add(written.id);
    };
    await coordinator.execute(plan, view, { ...options, rowsetsOf: () => rowsets, commit });
  }
}
