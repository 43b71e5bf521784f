/**
 * The processes that do the Design page's work. They are processes and not threads so that they can run at a low
 * priority, and so that a schema that uses up their memory ends nothing else.
 */
import { type ChildProcess, fork } from 'node:child_process';
import { constants, setPriority } from 'node:os';
import { deferred } from '#shared/collections';
import { refused } from '#shared/errors';
import type { FromWorker, Task, ToWorker } from './messages.ts';

/** One each for the layout, the advice and the forecast of a page. */
const MAX_WORKERS = 3;
const MAX_WAITING = 16;
/** Twice what the `warehouse` benchmark's 1,000 tables and 1,000 queries take. */
const HEAP_MB = 2048;
const IDLE_MS = 10 * 60_000;
/** A process that heeds a cancellation keeps its plans. One that does not is killed after this long. */
const CANCEL_MS = 2000;

class Worker {
  state: 'idle' | 'busy' | 'cancelling' | 'ended' = 'idle';
  readonly #child: ChildProcess;
  #timer: NodeJS.Timeout | undefined;

  constructor(onEnd: () => void) {
    this.#child = fork(new URL('./worker.js', import.meta.url), {
      execArgv: [`--max-old-space-size=${HEAP_MB}`],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    for (const event of ['exit', 'error'])
      this.#child.on(event, () => {
        this.#end();
        onEnd();
      });
    try {
      if (this.#child.pid !== undefined) setPriority(this.#child.pid, constants.priority.PRIORITY_BELOW_NORMAL);
    } catch {
      // The FE may have a lower one already.
    }
  }

  async run(task: Task, onLine: (line: string) => void, signal: AbortSignal): Promise<void> {
    const [child, finished] = [this.#child, deferred()];
    const onMessage = ({ line, isLast }: FromWorker): void => {
      onLine(line);
      if (isLast) finished.resolve();
    };
    const onLoss = (): void =>
      finished.reject(refused(`The process that did the work has ended. It may have needed more than ${HEAP_MB} MB.`));
    const cancel = (): void => {
      this.#enter('cancelling', CANCEL_MS);
      this.#send('cancel');
    };
    this.#enter('busy');
    child.on('message', onMessage).on('exit', onLoss).on('error', onLoss);
    signal.addEventListener('abort', cancel);
    try {
      this.#send(task);
      await finished.promise;
    } finally {
      child.off('message', onMessage).off('exit', onLoss).off('error', onLoss);
      signal.removeEventListener('abort', cancel);
      this.#enter('idle', IDLE_MS);
    }
  }

  #send(message: ToWorker): void {
    this.#child.send(message);
  }

  /** The process is ended if it stays in the state for `limitMs`. */
  #enter(state: Worker['state'], limitMs?: number): void {
    if (this.state === 'ended') return;
    this.state = state;
    clearTimeout(this.#timer);
    if (limitMs !== undefined) this.#timer = setTimeout(() => this.#end(), limitMs).unref();
  }

  #end(): void {
    this.#enter('ended');
    this.#child.kill('SIGKILL');
  }
}

export class WorkerPool {
  #workers: Worker[] = [];
  #changed = deferred();
  #waitingCount = 0;

  /** `onWait` is called if every process has other work. */
  async run(task: Task, onLine: (line: string) => void, onWait: () => void, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    let worker = this.#free();
    while (!worker) {
      if (this.#waitingCount >= MAX_WAITING) throw refused('Too much design work is waiting; try again later');
      onWait();
      this.#waitingCount++;
      await this.#changed.promise;
      this.#waitingCount--;
      signal.throwIfAborted();
      worker = this.#free();
    }
    try {
      await worker.run(task, onLine, signal);
    } finally {
      this.#announce();
    }
  }

  /** A new edit follows the cancellation of the last, and is better off waiting for the process that has its plans. */
  #free(): Worker | undefined {
    this.#workers = this.#workers.filter(({ state }) => state !== 'ended');
    const first = this.#workers.find(({ state }) => state !== 'busy');
    if (first) return first.state === 'idle' ? first : undefined;
    if (this.#workers.length >= MAX_WORKERS) return undefined;
    this.#workers.push(new Worker(() => this.#announce()));
    return this.#workers.at(-1);
  }

  #announce(): void {
    this.#changed.resolve();
    this.#changed = deferred();
  }
}
