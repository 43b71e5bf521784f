/** The entry point of a backend's worker threads: runs one query's drivers to their end. */
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { workerData } from 'node:worker_threads';
import { ColoError, toErrorData } from '#shared/errors';
import type { OperatorProfile } from '#shared/plan/fragments';
import { unpackFragment } from '#shared/plan/packed-fragment';
import { Memory, Scope } from '../engine/memory.ts';
import { MemoryBudget } from '../engine/memory-budget.ts';
import { DriverContext } from './context.ts';
import { sendFrames } from './frame-sink.ts';
import { EVERY_SLOT, run } from './operators.ts';
import { type Pulses, withPulse } from './pulse.ts';
import { writeTable } from './table-sink.ts';
import { type DriverResult, type HostApi, type NoApi, PortChannel, type ThreadTask } from './task.ts';

// A WebAssembly memory never shrinks. Emptied ones are reused, since touching fresh pages is slow, and are dropped
// when the thread has been idle for a while.
const MAX_IDLE_MEMORIES = 8;
const IDLE_RELEASE_MS = 3000;
const idleMemories: Memory[] = [];

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc') as () => void;
const idleTimer = setTimeout(() => {
  idleMemories.length = 0;
  collectGarbage();
}, IDLE_RELEASE_MS).unref();

async function drive(context: DriverContext): Promise<DriverResult> {
  const { root, sink, sent } = unpackFragment(context.task.packed);
  const batches = run(root, context, EVERY_SLOT);
  if (sink.kind === 'table')
    return { write: await writeTable(context, batches, sink), filters: new Map(), frames: [], labels: [] };
  const { routing, runtimeFilters } =
    sink.kind === 'exchange' ? sink : ({ routing: { kind: 'gather' }, runtimeFilters: [] } as const);
  return sendFrames(context, batches, sent, routing, runtimeFilters);
}

async function runTask(task: ThreadTask): Promise<OperatorProfile[]> {
  const memory = idleMemories.pop() ?? new Memory();
  memory.stopFlag = task.stopFlag;
  const scope = new Scope(memory, MemoryBudget.from(task.budget));
  const host = new PortChannel<HostApi, NoApi>(task.port, {});
  const contexts = task.drivers.map((driver) => new DriverContext(driver, task, host, scope.child()));
  let isMemorySound = true;
  const runDriver = async (context: DriverContext): Promise<void> => {
    try {
      // Drivers that started in one turn of the event loop would alternate batch by batch, and evict each other's data.
      await setImmediate();
      host.notify('driverEnded', { exchangeId: context.task.exchangeId, ...(await drive(context)) });
    } catch (error) {
      isMemorySound &&= host.isClosed || (error instanceof ColoError && error.kind !== 'memoryLimit');
      host.notify('driverFailed', toErrorData(error));
    }
    context.scope.dispose();
  };
  await Promise.all(contexts.map(runDriver));

  host.close();
  if (isMemorySound && idleMemories.length < MAX_IDLE_MEMORIES) {
    idleMemories.push(memory);
    // The largest goes out first, so that one memory serves every large task and the others stay small.
    idleMemories.sort((a, b) => a.bytes.length - b.bytes.length);
  }
  idleTimer.refresh();
  return contexts.flatMap((context) => context.profiles());
}

export default (task: ThreadTask): Promise<OperatorProfile[]> => withPulse(workerData as Pulses, () => runTask(task));
