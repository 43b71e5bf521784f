/** Numbers the writes, and takes a pending one to its end: it is published, merged with the table's rows, or discarded. */
import { bindPartialMerge } from '#compiler/bind/bind-partial-update';
import type { ClusterView } from '#compiler/cluster/view';
import { planWithinTablets } from '#compiler/physical/planner';
import { writeSink } from '#compiler/physical/table-sink';
import type { PendingWrite } from '#compiler/schema/model';
import type { Edit } from '#compiler/schema/state';
import { bindingContext, type SessionState } from '#compiler/session/state';
import { ColoError, refused } from '#shared/errors';
import { summarizeBadRows } from '#shared/plan/load';
import type { Catalog } from '../catalog/catalog.ts';
import { commitEdits } from './commit.ts';
import type { Coordinator } from './coordinator.ts';
import { discardEdits, pendingPlaces, prepareEdits, publishEdits } from './pending-writes.ts';
import type { RunOptions, RunResult, Written } from './query-run.ts';

export interface CommitOptions extends RunOptions {
  /** Its variables give the defaults of new keys their time zone. */
  readonly session: SessionState;
  /** Edits for the record that makes the rows visible. */
  readonly along: () => Edit[];
}

export class Transactions {
  readonly #catalog: Catalog;
  readonly #coordinator: Coordinator;
  /** The pending writes that a statement or a request of this process is at work on. */
  readonly #activeIds = new Set<number>();
  #lastId: number;

  constructor(catalog: Catalog, coordinator: Coordinator) {
    this.#catalog = catalog;
    this.#coordinator = coordinator;
    this.#lastId = [...catalog.pendingWrites.keys()].reduce((a, b) => Math.max(a, b), 0);
  }

  /** Ids follow the clock, so that a client's id from before a restart names no later write. */
  nextId(): number {
    this.#lastId = Math.max(this.#lastId + 1, Date.now());
    return this.#lastId;
  }

  /** Stores a write's rowsets as pending. Unless it has two phases, `commit` or `abandon` must follow. */
  prepare(pending: Omit<PendingWrite, 'rowsetCount'>, report: Written): void {
    this.#catalog.commit(prepareEdits(this.#catalog, pending, report));
    if (!pending.twoPhase) this.#activeIds.add(pending.id);
  }

  /** Leaves a write of one phase for `expire` to discard, if it is still pending. */
  abandon(id: number): void {
    this.#activeIds.delete(id);
  }

  /** Makes the rows visible. For a partial update that takes a query, whose result is returned. */
  async commit(id: number, options: CommitOptions): Promise<RunResult | undefined> {
    const [catalog, coordinator, pending] = [this.#catalog, this.#coordinator, this.#pending(id)];
    if (!pending.partial) {
      const backendIds = pendingPlaces(catalog, pending).flatMap(({ tablet }) => tablet.backendIds);
      catalog.commit([...publishEdits(catalog, pending), ...options.along()]);
      await coordinator.notedBy(backendIds);
      return undefined;
    }
    const merge = () => coordinator.withRetries((view) => this.#merge(id, options, view));
    return coordinator.rewriteLocks.holding(pending.tableId, merge, options.signal);
  }

  abort(id: number): void {
    this.#catalog.commit(discardEdits(this.#catalog, this.#pending(id)).edits, 'removal');
  }

  /** Discards the writes that nobody can commit any more. */
  expire(): void {
    for (const { id, twoPhase } of [...this.#catalog.pendingWrites.values()])
      if (twoPhase ? twoPhase.expiresAtMs <= Date.now() : !this.#activeIds.has(id)) this.abort(id);
  }

  #pending(id: number): PendingWrite {
    const pending = this.#catalog.pendingWrites.get(id);
    if (!pending) throw refused(`Transaction ${id} has ended meanwhile`);
    return pending;
  }

  async #merge(id: number, options: CommitOptions, view: ClusterView): Promise<RunResult | undefined> {
    const catalog = this.#catalog;
    const pending = this.#pending(id);
    const places = pendingPlaces(catalog, pending);
    if (places.length === 0) {
      catalog.commit([...discardEdits(catalog, pending).edits, ...options.along()]);
      return undefined;
    }
    const { table } = places[0]!;
    const context = bindingContext(options.session);
    const partitions = [...new Set(places.map(({ partition }) => partition))];
    const write = bindPartialMerge(table, partitions, pending.partial!, context);
    const plan = planWithinTablets(write.rows, catalog, writeSink(this.#coordinator.clusterShape(view).isAlive, write));
    return this.#coordinator.execute(plan, view, {
      signal: options.signal,
      memoryLimitBytes: options.memoryLimitBytes,
      pendingId: id,
      commit: ({ write: report }) => {
        if (report.badRowCount > 0)
          throw new ColoError('rowsRejected', `Nothing was written: ${summarizeBadRows(report, 'row')}`);
        pendingPlaces(catalog, this.#pending(id));
        const discarded = discardEdits(catalog, pending);
        const change = { tableId: table.id, write: report, readAs: table };
        catalog.commit([...discarded.edits, ...commitEdits(catalog, change, discarded.table), ...options.along()]);
      },
    });
  }
}
