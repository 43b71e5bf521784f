import { setImmediate } from 'node:timers/promises';
import { getOrCreate } from '#shared/collections';
import type { OperatorProfile } from '#shared/plan/fragments';
import type { PlanNode } from '#shared/plan/nodes';
import type { Batch } from '../engine/batch.ts';
import type { ColumnStore } from '../engine/column-store.ts';
import { Evaluator } from '../engine/evaluator.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { BadRowLog } from '../load/bad-rows.ts';
import { SpillFile } from '../spill/spill-file.ts';
import type { SpillSite } from '../spill/spilled-rows.ts';
import type { JoinTable } from './join-table.ts';
import { RuntimeFilters } from './runtime-filters.ts';
import type { DriverTask, HostApi, NoApi, PortChannel, ThreadTask } from './task.ts';
import type { TopBound } from './top-bound.ts';

export type Batches = AsyncGenerator<Batch, void>;

/** How long a driver may keep its thread before other queries, and its own cancellation, get a turn. */
const TIME_SLICE_MS = 20;

export interface Profile {
  rows: number;
  timeMs: number;
  spilledBytes?: number;
}

/** What all operators of one driver share. */
export class DriverContext {
  readonly task: DriverTask;
  readonly thread: ThreadTask;
  readonly host: PortChannel<HostApi, NoApi>;
  readonly scope: Scope;
  readonly evaluator: Evaluator;
  readonly filters = new RuntimeFilters();
  readonly badRows = new BadRowLog();
  /** The build sides of broadcast joins, by node id: every slot probes the same one. */
  readonly broadcastTables = new Map<number, JoinTable>();
  /** By node id, the rows that the rounds of a recursion read: those of the round before, and those of exchanges. */
  readonly keptRows = new Map<number, ColumnStore>();
  /** By the id of a scan, the bound of the top-N above it, while that runs. */
  readonly topBounds = new Map<number, TopBound>();
  readonly #profiles = new Map<number, Profile>();
  #running: Profile | undefined;
  #runningSinceMs = 0;
  #sliceStartMs = performance.now();

  constructor(task: DriverTask, thread: ThreadTask, host: PortChannel<HostApi, NoApi>, scope: Scope) {
    this.task = task;
    this.thread = thread;
    this.host = host;
    this.scope = scope;
    this.evaluator = new Evaluator(scope);
  }

  profileOf(node: PlanNode): Profile {
    return getOrCreate(this.#profiles, node.id!, () => ({ rows: 0, timeMs: 0 }));
  }

  profiles(): OperatorProfile[] {
    return [...this.#profiles].map(([nodeId, profile]) => ({ nodeId, ...profile }));
  }

  /** From now on time counts for `profile`, or for nobody. Returns the one that it counted for. */
  chargeTo(profile: Profile | undefined): Profile | undefined {
    const [previous, now] = [this.#running, performance.now()];
    if (previous) previous.timeMs += now - this.#runningSinceMs;
    this.#running = profile;
    this.#runningSinceMs = now;
    return previous;
  }

  /** Awaits something outside the driver, with the clock stopped. */
  async wait<T>(promise: Promise<T>): Promise<T> {
    const running = this.chargeTo(undefined);
    const result = await promise;
    this.chargeTo(running);
    return result;
  }

  /** Spares a tight loop the cost of awaiting a checkpoint that would do nothing. */
  get isDueForBreak(): boolean {
    return performance.now() - this.#sliceStartMs > TIME_SLICE_MS;
  }

  /** Every loop that may run long awaits this. It throws once the query has ended. */
  async checkpoint(): Promise<void> {
    if (this.isDueForBreak) {
      await this.wait(setImmediate());
      this.#sliceStartMs = performance.now();
    }
    if (this.host.isClosed) throw new Error('the query has ended');
  }
}

/** What one operator has for one slot. Its memory is freed when it ends. */
export class Operation {
  readonly context: DriverContext;
  readonly scope: Scope;
  /** For the current batch: reset it before starting on the next. */
  readonly arena: Arena;
  readonly slot: number;
  readonly open: (input: PlanNode, slot?: number) => Batches;

  constructor(context: DriverContext, slot: number, open: (input: PlanNode, slot: number) => Batches) {
    this.context = context;
    this.scope = context.scope.child();
    this.arena = new Arena(this.scope);
    this.slot = slot;
    this.open = (input, inputSlot = slot) => open(input, inputSlot);
  }
}

/** Spill files that end with the operation, and count in the node's profile. */
export function spillSiteOf(node: PlanNode, { context, scope }: Operation): SpillSite {
  const profile = context.profileOf(node);
  return {
    scope,
    checkpoint: () => context.checkpoint(),
    newFile: () => {
      const file = new SpillFile(context.thread.spillDir, (bytes) => {
        profile.spilledBytes = (profile.spilledBytes ?? 0) + bytes;
      });
      scope.onDispose(() => file.dispose());
      return file;
    },
  };
}
