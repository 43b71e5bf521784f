import { setTimeout as delay } from 'node:timers/promises';
import type { DistributedPlan } from '#compiler/physical/planner';
import type { Partition } from '#compiler/schema/model';
import type { CatalogState } from '#compiler/schema/state';
import { type Deferred, deferred, getOrCreate } from '#shared/collections';
import {
  FRONTEND_ID,
  RESULT_EXCHANGE,
  type RunReport,
  type RuntimeFilterData,
  type Traffic,
} from '#shared/plan/fragments';
import type { TableSink, TargetColumn, TargetPartition, WriteReport } from '#shared/plan/load';
import { mergeRuntimeFilters, mergeWriteReports } from '#shared/plan/merge';
import { nodesOf } from '#shared/plan/tree';
import { batchedGrants } from '#shared/rpc/credit';
import type { SendOptions } from '#shared/rpc/socket';
import { TrafficLog } from '#shared/rpc/traffic';
import type { BackendSocket, Membership } from '../cluster/membership.ts';
import type { Schedule } from './scheduler.ts';

export interface RunOptions {
  readonly memoryLimitBytes: number;
  readonly signal?: AbortSignal;
  /** Takes the result's frames in order. The backends run ahead of it by no more than their credit. */
  readonly onFrame?: (frame: Uint8Array) => Promise<void>;
}

export interface Written extends WriteReport {
  /** The automatic partitions that it asked for. The table may not have them yet. */
  readonly drafts?: readonly Partition[];
  /** The table's columns when it was planned. */
  readonly columns?: readonly TargetColumn[];
}

export interface RunResult {
  readonly report: RunReport;
  readonly write: Written;
}

/** A stopped query's driver may be waiting for a thread that another query holds. It does nothing more once it has it. */
const STOP_GRACE_MS = 500;

/** One attempt at one query, as the FE sees it. The FE hands out the work and passes on the answer; it computes nothing. */
export class QueryRun {
  readonly id: string;
  readonly plan: DistributedPlan;
  readonly schedule: Schedule;
  /** By id: the partitions that its sink has been given since it was planned. */
  readonly drafts = new Map<number, { readonly partition: Partition; readonly target: TargetPartition }>();
  readonly #options: RunOptions;
  /** Fixed at the start: a backend that has reconnected knows nothing of this query. */
  readonly #sockets: ReadonlyMap<number, BackendSocket>;
  readonly #traffic = new TrafficLog(FRONTEND_ID);
  readonly #ended: Deferred<void> = deferred();
  readonly #writes: WriteReport[] = [];
  readonly #filterParts = new Map<number, RuntimeFilterData[]>();
  readonly #grant: (consumedBytes: number) => void;
  #delivery: Promise<void> = Promise.resolve();
  readonly #startedSockets: BackendSocket[] = [];
  #isOver = false;

  constructor(id: string, plan: DistributedPlan, schedule: Schedule, membership: Membership, options: RunOptions) {
    this.id = id;
    this.plan = plan;
    this.schedule = schedule;
    this.#options = options;
    this.#sockets = new Map([...schedule.shares.keys()].map((backendId) => [backendId, membership.socket(backendId)]));
    const rootId = schedule.hosts.get(0)![0]!;
    this.#grant = batchedGrants((bytes) => {
      this.#sockets
        .get(rootId)!
        .notify(
          'credit',
          { queryId: id, exchangeId: RESULT_EXCHANGE, receiverId: FRONTEND_ID, bytes },
          this.#counted(rootId),
        );
    });
  }

  /** Whether it succeeds or fails, every backend has been told to drop the query when this settles. */
  async run(catalog: CatalogState): Promise<RunResult> {
    const { signal, memoryLimitBytes } = this.#options;
    const queryId = this.id;
    const abort = (): void => this.fail(signal!.reason);
    signal?.throwIfAborted();
    signal?.addEventListener('abort', abort);
    const unwatch = [...this.#sockets.values()].map((socket) => socket.onClose((error) => this.fail(error)));

    const addresses = new Map(catalog.knownBackends().map(({ id, host, rpcPort }) => [id, { host, rpcPort }]));
    const { shares, routes } = this.schedule;
    const openLinks = (): void => {
      if (!this.#isOver)
        for (const [backendId, socket] of this.#sockets)
          socket.notify('openLinks', { queryId }, this.#counted(backendId));
    };
    const started = [...this.#sockets].map(([backendId, socket]) =>
      socket
        .call(
          'start',
          { queryId, backendId, memoryLimitBytes, routes, addresses, ...shares.get(backendId)! },
          this.#counted(backendId),
        )
        .then(() => this.#startedSockets.push(socket)),
    );
    Promise.all(started).then(openLinks, (error) => this.fail(error));

    try {
      await this.#ended.promise;
      const drafts = [...this.drafts.values()].map(({ partition }) => partition);
      const write = { ...mergeWriteReports(this.#writes), drafts, columns: this.tableSink?.columns };
      return { report: await this.#finish(), write };
    } catch (error) {
      await Promise.race([this.#finish(), delay(STOP_GRACE_MS, undefined, { ref: false })]);
      throw error;
    } finally {
      signal?.removeEventListener('abort', abort);
      for (const stop of unwatch) stop();
    }
  }

  get tableSink(): TableSink | undefined {
    const { sink } = this.plan.fragments[0]!;
    return sink.kind === 'table' ? sink : undefined;
  }

  /** Backends that were dead or hung before the query reached them do not count. */
  get hasLostWorkingBackend(): boolean {
    return this.#startedSockets.some((socket) => socket.isClosed);
  }

  fail(error: unknown): void {
    this.#isOver = true;
    this.#ended.reject(error);
  }

  frame(bytes: Uint8Array): void {
    this.#afterDelivery(async () => {
      await this.#options.onFrame?.(bytes);
      if (!this.#isOver) this.#grant(bytes.length);
    });
  }

  endOfStream(): void {
    this.#afterDelivery(() => this.#ended.resolve());
  }

  tableWritten(report: WriteReport): void {
    if (this.#writes.push(report) === this.schedule.hosts.get(0)!.length) this.#ended.resolve();
  }

  /** When every sender of the build side has given its part, the scans get the whole. */
  filterPart(id: number, data: RuntimeFilterData): void {
    const { fragments } = this.plan;
    const source = fragments.find(
      ({ sink }) => sink.kind === 'exchange' && sink.runtimeFilters.some((filter) => filter.id === id),
    )!;
    const parts = getOrCreate(this.#filterParts, id, () => []);
    if (parts.push(data) < this.schedule.hosts.get(source.id)!.length || this.#isOver) return;
    const takers = fragments.filter(({ root }) =>
      nodesOf(root).some(
        (node) => node.kind === 'scan' && node.runtimeFilters?.some((use) => use.id === id && use.isGlobal),
      ),
    );
    const merged = parts.reduce(mergeRuntimeFilters);
    for (const backendId of new Set(takers.flatMap((fragment) => this.schedule.hosts.get(fragment.id)!))) {
      this.#sockets.get(backendId)!.notify('filter', { queryId: this.id, id, data: merged }, this.#counted(backendId));
    }
  }

  #afterDelivery(step: () => void | Promise<void>): void {
    this.#delivery = this.#delivery.then(() => (this.#isOver ? undefined : step())).catch((error) => this.fail(error));
  }

  #counted(backendId: number): SendOptions {
    return { count: this.#traffic.counter('control', backendId) };
  }

  /** A backend that dies now takes its counters along, but the answer is already whole. */
  async #finish(): Promise<RunReport> {
    this.#isOver = true;
    const finishing = [...this.#sockets].map(([backendId, socket]) =>
      socket.call('finish', { queryId: this.id }, this.#counted(backendId)).catch(() => undefined),
    );
    const answers = await Promise.all(finishing);
    const reports = answers.filter((report) => report !== undefined);
    const silentIds = [...this.#sockets.keys()].filter((_, index) => answers[index] === undefined);
    return {
      traffic: [...reports.flatMap((report): readonly Traffic[] => report.traffic), ...this.#traffic.entries()],
      operators: reports.flatMap((report) => report.operators),
      peakMemoryBytes: Math.max(0, ...reports.map((report) => report.peakMemoryBytes)),
      spilledFrames: reports.flatMap((report) => report.spilledFrames ?? []),
      incomplete: silentIds.map((id) => `backend ${id} was lost before it reported`).join(', ') || undefined,
    };
  }
}
