import { MessageChannel } from 'node:worker_threads';
import { type Deferred, deferred, getOrCreate, range } from '#shared/collections';
import { fromErrorData, refused, toErrorData } from '#shared/errors';
import {
  FRONTEND_ID,
  type OperatorProfile,
  type QueryAssignment,
  type QueryReport,
  type RuntimeFilterData,
} from '#shared/plan/fragments';
import { mergeRuntimeFilters, mergeWriteReports } from '#shared/plan/merge';
import { TrafficLog } from '#shared/rpc/traffic';
import { MemoryBudget } from './engine/memory-budget.ts';
import { QueryLinks } from './exchange/query-links.ts';
import {
  type DriverResult,
  type DriverTask,
  type HostApi,
  type NoApi,
  PortChannel,
  type ThreadTask,
} from './exec/task.ts';
import type { RequestBody } from './load/request-body.ts';
import type { Services } from './services.ts';
import { VerifiedFiles } from './storage/verified-files.ts';

const verifiedFiles = new VerifiedFiles();

interface RunningFragment {
  readonly driverCount: number;
  readonly results: Pick<DriverResult, 'write' | 'filters'>[];
}

/** One query on one backend. It runs on the main thread, starts the drivers and does their input and output. */
export class RunningQuery {
  readonly links: QueryLinks;
  readonly traffic: TrafficLog;
  readonly budget: MemoryBudget;
  readonly #assignment: QueryAssignment;
  readonly #services: Services;
  readonly #filters = new Map<number, Deferred<RuntimeFilterData>>();
  readonly #channels: PortChannel<NoApi, HostApi>[] = [];
  /** By the id of its exchange. */
  readonly #fragments = new Map<number, RunningFragment>();
  readonly #tasks: Promise<unknown>[] = [];
  readonly #operators: OperatorProfile[] = [];
  readonly #stopFlag = new Int32Array(new SharedArrayBuffer(4));
  #isStopped = false;

  constructor(assignment: QueryAssignment, services: Services) {
    this.#assignment = assignment;
    this.#services = services;
    this.traffic = new TrafficLog(services.backendId);
    this.budget = new MemoryBudget(assignment.memoryLimitBytes, services.budget);
    this.links = new QueryLinks(assignment, services, this.traffic, this.budget, (error) => this.#fail(error));
  }

  start(): void {
    const { queryId, backendId, fragments } = this.#assignment;
    const { threads } = this.#services;
    const byThread = range(threads).map((): DriverTask[] => []);
    let driverNumber = 0;
    for (const fragment of fragments) {
      const driverCount = Math.min(threads, fragment.slots.length);
      const nextSlot = new Int32Array(new SharedArrayBuffer(4));
      this.#fragments.set(fragment.exchangeId, { driverCount, results: [] });
      for (const end = driverNumber + driverCount; driverNumber < end; driverNumber++)
        byThread[driverNumber % threads]!.push({
          ...fragment,
          nextSlot,
          name: `${queryId}-${backendId}-${driverNumber}`,
        });
    }
    for (const drivers of byThread)
      if (drivers.length > 0) this.#tasks.push(this.#runTask(drivers).catch((error) => this.#fail(error)));
  }

  filter(id: number): Deferred<RuntimeFilterData> {
    return getOrCreate(this.#filters, id, () => deferred());
  }

  /** Resolves when every driver has ended and freed its memory. */
  async finish(): Promise<QueryReport> {
    this.#stop();
    await Promise.allSettled(this.#tasks);
    this.budget.settle();
    const spilledFrames = this.links.spilledFrames();
    return {
      traffic: this.traffic.entries(),
      operators: this.#operators,
      peakMemoryBytes: this.budget.peakBytes,
      ...(spilledFrames.length > 0 && { spilledFrames }),
    };
  }

  #stop(): void {
    this.#isStopped = true;
    Atomics.store(this.#stopFlag, 0, 1);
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

  async #driverEnded(exchangeId: number, result: DriverResult): Promise<void> {
    const { queryId } = this.#assignment;
    const { frontend } = this.#services;
    const { driverCount, results } = this.#fragments.get(exchangeId)!;
    if (this.#isStopped) return;
    const { write, filters } = result;
    if (results.push({ write, filters }) < driverCount) return this.links.sendFrames(exchangeId, result, false);

    const options = { count: this.traffic.counter('control', FRONTEND_ID) };
    if (write) {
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
    await this.links.sendFrames(exchangeId, result, true);
  }

  async #runTask(drivers: readonly DriverTask[]): Promise<void> {
    const { frontend, pool, store, spillDir } = this.#services;
    const { port1, port2 } = new MessageChannel();
    this.#channels.push(
      new PortChannel<NoApi, HostApi>(port1, {
        driverEnded: (result) => this.#driverEnded(result.exchangeId, result).catch((error) => this.#fail(error)),
        driverFailed: (error) => this.#fail(fromErrorData(error)),
        takeFrames: ({ exchangeId, slot, taken }) => this.links.inbox(exchangeId).take(slot, taken),
        abandonFrames: ({ exchangeId, slot }) => this.links.inbox(exchangeId).abandon(slot),
        // The driver may have ended by the time of a failure: it does not wait for its last frames.
        sendFrames: (request) =>
          this.links.sendFrames(request.exchangeId, request, false).catch((error) => this.#fail(error)),
        awaitFilter: async ({ id }) => structuredClone(await this.filter(id).promise),
        readBody: ({ bodyId, maxBytes }) => this.#body(bodyId).read(maxBytes),
        spoolBody: ({ bodyId, maxBytes }) => this.#body(bodyId).spool(store.temporaryPath(), maxBytes),
        partitionsFor: ({ keys }) =>
          frontend.call(
            'partitionsFor',
            { queryId: this.#assignment.queryId, keys },
            { count: this.traffic.counter('control', FRONTEND_ID) },
          ),
        takeNumbers: (request) =>
          frontend.call('takeNumbers', request, { count: this.traffic.counter('control', FRONTEND_ID) }),
        storeRowset: ({ tablet, rowset, bytes }) => this.links.storeRowset(tablet, rowset, bytes),
      }),
    );
    const task: ThreadTask = {
      drivers,
      tablets: this.#assignment.tablets,
      slotTablets: this.#assignment.slotTablets,
      rowsetDir: store.dir,
      verifiedFiles: verifiedFiles.slots,
      budget: this.budget,
      spillDir,
      stopFlag: this.#stopFlag,
      port: port2,
    };
    const operators: OperatorProfile[] = await pool.run(task, { transferList: [port2] });
    this.#operators.push(...operators);
  }

  #body(bodyId: number): RequestBody {
    const body = this.#services.bodies.get(bodyId);
    if (!body) throw refused('The connection of the load has closed');
    return body;
  }
}
