/** The entry point of a backend's worker threads: runs one driver to its end. */
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { ColoError, type ErrorData, toErrorData } from '#shared/errors';
import { Memory, MemoryBudget, Scope } from '../engine/memory.ts';
import { writeTable } from '../load/table-sink.ts';
import { DriverContext } from './context.ts';
import { sendFrames } from './frame-sink.ts';
import { EVERY_SLOT, run } from './operators.ts';
import { type DriverResult, type DriverTask, type HostApi, type NoApi, PortChannel } from './task.ts';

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
  const { root, sink, sent } = context.task.fragment;
  const batches = run(root, context, EVERY_SLOT);
  if (sink.kind === 'table') {
    const write = await writeTable(context, batches, sink);
    return { write, filters: new Map(), operators: context.profiles() };
  }
  const { routing, runtimeFilters } =
    sink.kind === 'exchange' ? sink : ({ routing: { kind: 'gather' }, runtimeFilters: [] } as const);
  const filters = await sendFrames(context, batches, sent, routing, runtimeFilters);
  return { filters, operators: context.profiles() };
}

/** An error comes back as data, because piscina would drop its kind. */
export default async function runDriver(task: DriverTask): Promise<DriverResult & { readonly error?: ErrorData }> {
  const memory = idleMemories.pop() ?? new Memory();
  const scope = new Scope(memory, new MemoryBudget(task.memoryLimitBytes, task.memoryCounters));
  const host = new PortChannel<HostApi, NoApi>(task.port, {});
  const context = new DriverContext(task, host, scope);
  let isMemorySound = true;
  try {
    return await drive(context);
  } catch (error) {
    isMemorySound = host.isClosed || (error instanceof ColoError && !error.message.startsWith('MEM_LIMIT'));
    return { error: toErrorData(error), filters: new Map(), operators: context.profiles() };
  } finally {
    host.close();
    scope.dispose();
    if (isMemorySound && idleMemories.length < MAX_IDLE_MEMORIES) {
      idleMemories.push(memory);
      // The largest goes out first, so that one memory serves every large task and the others stay small.
      idleMemories.sort((a, b) => a.bytes.length - b.bytes.length);
    }
    idleTimer.refresh();
  }
}
