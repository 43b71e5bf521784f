import { forgetHolder } from '#compiler/cluster/repair';
import { type ClusterView, isAlive } from '#compiler/cluster/view';
import { type Bound, type ClusterShape, planStatement } from '#compiler/compile';
import type { DistributedPlan } from '#compiler/physical/planner';
import { targetPartition } from '#compiler/physical/table-sink';
import { partitionsForKeys } from '#compiler/schema/automatic-partitions';
import { describePlace, type Rowset, type Tablet, type TabletPlace, visibleRowsets } from '#compiler/schema/model';
import { findTablet, StampedMemo } from '#compiler/schema/tablet-search';
import { deferred, getOrCreate, groupBy, sumOf } from '#shared/collections';
import { ColoError, refused } from '#shared/errors';
import type { TargetPartition, TargetTablet } from '#shared/plan/load';
import type { Value } from '#shared/types';
import type { Catalog } from '../catalog/catalog.ts';
import type { ConfigValues } from '../cluster/config.ts';
import { clusterDdlContext } from '../cluster/ddl-context.ts';
import type { Membership } from '../cluster/membership.ts';
import { Admission } from './admission.ts';
import { AutoIncrement } from './auto-increment.ts';
import { QueryRun, type RunOptions, type RunResult } from './query-run.ts';
import { RewriteLocks } from './rewrite-locks.ts';
import { schedule } from './scheduler.ts';
import { StalePlanError, WriteGates } from './write-gates.ts';

/** Each attempt rules out a backend or a file, so this is reached only when a disk has many bad files. */
const MAX_ATTEMPTS = 64;
/** One death may be chance. A statement that ends backends would go on to end them all. */
const MAX_DEATHS = 2;

export interface ExecuteOptions extends RunOptions {
  /** For a compaction or a change of type, which reads only some of a tablet's rowsets. */
  readonly rowsetsOf?: (place: TabletPlace) => readonly Rowset[];
  /** The pending write whose rowsets the plan reads. */
  readonly pendingId?: number;
  /** Called with a write's result while its files are still safe from collection. */
  readonly commit?: (result: RunResult) => void;
}

function targetsOf({ tableSink, drafts }: QueryRun): TargetTablet[] {
  const partitions = [...(tableSink?.partitions ?? []), ...[...drafts.values()].map(({ target }) => target)];
  return partitions.flatMap((partition) => partition.tablets);
}

const targetsByRun = new StampedMemo<QueryRun, ReadonlyMap<number, readonly TargetTablet[]>>();

/** Runs plans on the cluster, and knows which files the running ones need. */
export class Coordinator {
  endedQueries = 0;
  readonly admission: Admission;
  readonly autoIncrement: AutoIncrement;
  readonly rewriteLocks = new RewriteLocks();
  readonly writeGates = new WriteGates();
  /** Rowsets that an ended query has written, and that a later change is to commit. */
  readonly stagedRowsetIds = new Set<string>();
  readonly #catalog: Catalog;
  readonly #membership: Membership;
  readonly #running = new Map<
    string,
    { readonly run: QueryRun; readonly ended: Promise<void>; readonly readRowsets: ReadonlySet<string> }
  >();
  #nextId = 0;
  #lastUsedAtMs = Date.now();

  constructor(catalog: Catalog, membership: Membership, config: ConfigValues) {
    this.admission = new Admission(config);
    this.autoIncrement = new AutoIncrement(catalog);
    this.#catalog = catalog;
    this.#membership = membership;
  }

  /** For how long nothing but compaction has run. */
  get idleMs(): number {
    return this.#running.size > 0 ? 0 : Date.now() - this.#lastUsedAtMs;
  }

  find(queryId: string): QueryRun | undefined {
    return this.#running.get(queryId)?.run;
  }

  /** For a running write to a table with automatic partitions. */
  partitionsFor(queryId: string, keys: readonly (readonly Value[])[]): TargetPartition[] {
    const run = this.find(queryId);
    const table = run?.tableSink && this.#catalog.tables.get(run.tableSink.tableId);
    if (!table) throw refused('Nothing was written: the write has ended, or its table was dropped meanwhile');
    const drafts = [...this.#running.values()].flatMap(({ run: other }) =>
      other.tableSink?.tableId === table.id ? [...other.drafts.values()].map(({ partition }) => partition) : [],
    );
    const view = this.#membership.view();
    const maxCount = view.config.max_auto_partition_num;
    return partitionsForKeys(clusterDdlContext(view), table, keys, drafts, maxCount).map((partition) => {
      const target = targetPartition((backendId) => isAlive(view, backendId), partition);
      return getOrCreate(run.drafts, partition.id, () => ({ partition, target })).target;
    });
  }

  /** Whether a running query reads the rowset or has written it. */
  isUsing(rowsetId: string): boolean {
    return (
      this.#running.has(rowsetId.split('-')[0]!) ||
      this.stagedRowsetIds.has(rowsetId) ||
      [...this.#running.values()].some(({ readRowsets }) => readRowsets.has(rowsetId))
    );
  }

  /** Resolves once the writes to the table that are running now have committed or failed. */
  writesEnded(tableId: number): Promise<unknown> {
    const writes = [...this.#running.values()].filter(({ run }) => run.tableSink?.tableId === tableId);
    return Promise.all(writes.map(({ ended }) => ended));
  }

  /** Whether a query of this FE process wrote the rowset. */
  hasWritten(rowsetId: string): boolean {
    return rowsetId.startsWith(`${this.#catalog.runId}_`);
  }

  /** Whether a running query works on the backend or writes to it. */
  isBusy(backendId: number): boolean {
    return [...this.#running.values()].some(
      ({ run }) =>
        run.schedule.shares.has(backendId) || targetsOf(run).some(({ backendIds }) => backendIds.includes(backendId)),
    );
  }

  /** Whether a running write to the tablet leaves out a backend on which it now belongs. */
  isAwaitingWrite(tablet: Tablet): boolean {
    const targets = [...this.#running.values()].flatMap(({ run }) => {
      const byId = targetsByRun.get(run, String(run.drafts.size), () => groupBy(targetsOf(run), ({ id }) => id));
      return byId.get(tablet.id) ?? [];
    });
    return targets.some((target) => !tablet.backendIds.every((id) => target.backendIds.includes(id)));
  }

  clusterShape(view: ClusterView): Required<ClusterShape> {
    const aliveIds = this.#membership.aliveIds().filter((id) => isAlive(view, id));
    const instabilities = new Map<number, string | undefined>();
    return {
      backends: aliveIds.length,
      threads: sumOf(aliveIds, (id) => this.#membership.status(id)!.registration.threads),
      isAlive: (backendId) => isAlive(view, backendId),
      instabilityOf: (group) =>
        getOrCreate(instabilities, group.id, () => {
          const { isStable, message } = this.#membership.health(group, view);
          return isStable ? undefined : message;
        }),
    };
  }

  plan(bound: Bound, view: ClusterView): DistributedPlan {
    return planStatement(bound, { schema: this.#catalog, cluster: this.clusterShape(view) });
  }

  /** Call it in the same tick as the planner: the query reads the rowsets that are visible now. */
  async execute(plan: DistributedPlan, view: ClusterView, options: ExecuteOptions): Promise<RunResult> {
    const { sink } = plan.fragments[0]!;
    if (sink.kind === 'table' && !options.rowsetsOf && this.writeGates.isClosed(sink.tableId)) {
      await this.writeGates.opened(sink.tableId, options.signal);
      throw new StalePlanError();
    }
    const scheduled = schedule(
      plan,
      view,
      options.rowsetsOf ?? ((place) => visibleRowsets(place.tablet)),
      options.pendingId,
    );
    // Query ids name new rowsets, so they must differ from those of every other FE process.
    const run = new QueryRun(
      `${this.#catalog.runId}_${(this.#nextId++).toString(36)}`,
      plan,
      scheduled,
      this.#membership,
      options,
    );
    const tablets = [...scheduled.shares.values()].flatMap((share) => [...share.tablets.values()]);
    const ended = deferred();
    this.#running.set(run.id, {
      run,
      ended: ended.promise,
      readRowsets: new Set(
        tablets.flatMap(({ rowsets, pendingRowsets = [] }) => [...rowsets, ...pendingRowsets].map(({ id }) => id)),
      ),
    });
    try {
      const result = await run.run(this.#catalog);
      options.commit?.(result);
      await this.notedBy(result.write.rowsets.flatMap((rowset) => rowset.holders));
      return result;
    } catch (error) {
      if (!(error instanceof ColoError && error.kind === 'backendLost' && run.hasLostWorkingBackend)) throw error;
      throw new ColoError(error.kind, error.message, { ...error.fault, diedAtWork: true });
    } finally {
      this.#running.delete(run.id);
      ended.resolve();
      this.endedQueries++;
      if (!options.rowsetsOf) this.#lastUsedAtMs = Date.now();
    }
  }

  /** Await it before acknowledging a write: whichever backend has its rows can then tell an FE that lacks it. */
  async notedBy(backendIds: readonly number[]): Promise<void> {
    await Promise.all([...new Set(backendIds)].map((backendId) => this.#membership.status(backendId)?.positionNoted));
  }

  /** Plans and runs again without a backend or replica that has failed, for as long as `mayRetry` says so. */
  async withRetries<T>(attempt: (view: ClusterView) => Promise<T>, mayRetry: () => boolean = () => true): Promise<T> {
    const suspects = new Set<number>();
    let deaths = 0;
    for (let attempts = 1; ; attempts++) {
      try {
        return await attempt(this.#membership.view(suspects));
      } catch (error) {
        if (error instanceof StalePlanError) continue;
        const backendId = error instanceof ColoError ? error.fault?.backendId : undefined;
        if (!(error instanceof ColoError) || backendId === undefined) throw error;
        if (error.fault!.diedAtWork && ++deaths >= MAX_DEATHS) {
          throw new ColoError(
            'endsBackends',
            `A backend was lost under each of ${deaths} attempts at this statement, so it is not tried again: it may be the cause. ${error.message}`,
          );
        }
        if (error.kind === 'badReplica') this.#setAside(error, backendId);
        else suspects.add(backendId);
        if (attempts >= MAX_ATTEMPTS || !mayRetry()) throw error;
      }
    }
  }

  /** Stops reading a damaged file, which has it replaced from a good one. Throws if there is no other. */
  #setAside({ fault, message }: ColoError, backendId: number): void {
    const [place] = [...this.#catalog.tables.values()].flatMap((table) => findTablet(table, fault!.tabletId!) ?? []);
    const holders = place?.tablet.rowsets.find(({ id }) => id === fault!.rowsetId)?.holders;
    if (place && holders?.length === 1 && holders[0] === backendId) {
      throw refused(
        `No good replica of ${describePlace(place)} is left: the last one, on backend ${backendId}, is damaged. ${message}`,
      );
    }
    this.#catalog.commit(
      forgetHolder(this.#catalog, backendId, ({ id }) => id === fault!.rowsetId),
      'upkeep',
    );
  }
}
