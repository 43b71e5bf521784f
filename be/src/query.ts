import { MessageChannel } from 'node:worker_threads';
import { type Deferred, deferred, getOrCreate, range } from '#shared/collections';
import { type ErrorData, fromErrorData, refused, toErrorData } from '#shared/errors';
import {
  FRONTEND_ID,
  type Fragment,
  type OperatorProfile,
  type QueryAssignment,
  type QueryReport,
  RESULT_EXCHANGE,
  type RuntimeFilterData,
} from '#shared/plan/fragments';
import { mergeRuntimeFilters, mergeWriteReports } from '#shared/plan/merge';
import { TrafficLog } from '#shared/rpc/traffic';
import { MemoryBudget } from './engine/memory.ts';
import { QueryLinks } from './exchange/query-links.ts';
import { type DriverResult, type DriverTask, type HostApi, type NoApi, PortChannel } from './exec/task.ts';
import type { RequestBody } from './load/request-body.ts';
import type { Services } from './services.ts';

const exchangeIdOf = ({ sink }: Fragment): number => (sink.kind === 'exchange' ? sink.exchangeId : RESULT_EXCHANGE);

/** One query on one backend. It runs on the main thread, starts the drivers and does their input and output. */
export class RunningQuery {
  readonly links: QueryLinks;
  readonly traffic: TrafficLog;
  readonly budget: MemoryBudget;
  readonly #assignment: QueryAssignment;
  readonly #services: Services;
  readonly #filters = new Map<number, Deferred<RuntimeFilterData>>();
  readonly #channels: PortChannel<NoApi, HostApi>[] = [];
  readonly #drivers: Promise<unknown>[] = [];
  readonly #operators: OperatorProfile[] = [];
  #isStopped = false;

  constructor(assignment: QueryAssignment, services: Services) {
    this.#assignment = assignment;
    this.#services = services;
    this.traffic = new TrafficLog(services.backendId);
    this.budget = new MemoryBudget(assignment.memoryLimitBytes);
    this.links = new QueryLinks(assignment, services, this.traffic, this.budget, (error) => this.#fail(error));
  }

  start(): void {
    for (const { fragment, slots } of this.#assignment.fragments)
      this.#runFragment(fragment, slots).catch((error) => this.#fail(error));
  }

  filter(id: number): Deferred<RuntimeFilterData> {
    return getOrCreate(this.#filters, id, () => deferred());
  }

  /** Resolves when every driver has ended and freed its memory. */
  async finish(): Promise<QueryReport> {
    this.#stop();
    await Promise.allSettled(this.#drivers);
    return { traffic: this.traffic.entries(), operators: this.#operators, peakMemoryBytes: this.budget.peakBytes };
  }

  #stop(): void {
    this.#isStopped = true;
    this.links.close();
    for (const channel of this.#channels) channel.close();
  }

  #fail(error: unknown): void {
    if (this.#isStopped) return;
    this.#stop();
    const { fault, ...data } = toErrorData(error);
    const { backendId, frontend } = this.#services;
    const failure = { queryId: this.#assignment.queryId, error: { ...data, fault: fault && { backendId, ...fault } } };
    frontend.notify('queryFailed', failure, { count: this.traffic.counter('control', FRONTEND_ID) });
  }

  async #runFragment(fragment: Fragment, slots: readonly number[]): Promise<void> {
    const { queryId } = this.#assignment;
    const { frontend, threads } = this.#services;
    const nextSlot = new Int32Array(new SharedArrayBuffer(4));
    const results = await Promise.all(
      range(Math.min(threads, slots.length)).map(() => this.#runDriver(fragment, slots, nextSlot)),
    );
    if (this.#isStopped) return;

    const options = { count: this.traffic.counter('control', FRONTEND_ID) };
    if (fragment.sink.kind === 'table') {
      frontend.notify(
        'tableWritten',
        { queryId, report: mergeWriteReports(results.map((result) => result.write!)) },
        options,
      );
      return;
    }
    for (const id of results[0]!.filters.keys()) {
      frontend.notify(
        'filterPart',
        { queryId, id, data: results.map((result) => result.filters.get(id)!).reduce(mergeRuntimeFilters) },
        options,
      );
    }
    await this.links.endStream(exchangeIdOf(fragment));
  }

  async #runDriver(fragment: Fragment, slots: readonly number[], nextSlot: Int32Array): Promise<DriverResult> {
    const { backendId, pool, store } = this.#services;
    const { port1, port2 } = new MessageChannel();
    this.#channels.push(
      new PortChannel<NoApi, HostApi>(port1, {
        takeFrames: ({ exchangeId, slot, taken }) => this.links.inbox(exchangeId).take(slot, taken),
        sendFrame: ({ slot, rows, bytes }) => this.links.sendFrame(exchangeIdOf(fragment), slot, rows, bytes),
        awaitFilter: async ({ id }) => structuredClone(await this.filter(id).promise),
        readBody: ({ bodyId, maxBytes }) => this.#body(bodyId).read(maxBytes),
        spoolBody: ({ bodyId, maxBytes }) => this.#body(bodyId).spool(store.temporaryPath(), maxBytes),
        storeRowset: ({ tablet, rowset, bytes }) => this.links.storeRowset(tablet, rowset, bytes),
      }),
    );
    const task: DriverTask = {
      fragment,
      slots,
      nextSlot,
      tablets: this.#assignment.tablets,
      rowsetDir: store.dir,
      name: `${this.#assignment.queryId}-${backendId}-${this.#drivers.length}`,
      memoryLimitBytes: this.budget.limitBytes,
      memoryCounters: this.budget.counters,
      port: port2,
    };
    const running = (pool.run(task, { transferList: [port2] }) as Promise<DriverResult & { error?: ErrorData }>).then(
      (result) => {
        this.#operators.push(...result.operators);
        if (result.error) throw fromErrorData(result.error);
        return result;
      },
    );
    this.#drivers.push(running);
    return running;
  }

  #body(bodyId: number): RequestBody {
    const body = this.#services.bodies.get(bodyId);
    if (!body) throw refused('The connection of the load has closed');
    return body;
  }
}
