import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Writable } from 'node:stream';

const REMOVE_AT_END_OF_INPUT = `process.stdin.resume().on('close', () =>
  require('node:fs').rmSync(process.argv[1], { recursive: true, force: true, maxRetries: 10 }))`;

/** A folder that goes even if this process is killed: a watcher removes it once nobody holds its `lease`. */
export class TemporaryFolder {
  readonly dir = mkdtempSync(join(tmpdir(), 'colo-'));
  readonly #watcher: ChildProcess;
  readonly #watcherEnded: Promise<unknown>;

  constructor() {
    // Detached, so that it survives a signal to the whole process group.
    this.#watcher = spawn(process.execPath, ['-e', REMOVE_AT_END_OF_INPUT, this.dir], {
      detached: true,
      windowsHide: true,
      env: { ...process.env, NODE_OPTIONS: '' },
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.#watcherEnded = once(this.#watcher, 'close').catch(() => {});
    this.#watcher.unref();
  }

  /** For the `stdio` of a child that writes to the folder, which then stays until that child has ended too. */
  get lease(): Writable {
    return this.#watcher.stdin!;
  }

  async remove(): Promise<void> {
    // Windows may hold a file for a moment after its process has ended.
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 10 });
    this.#watcher.ref();
    this.#watcher.kill();
    await this.#watcherEnded;
  }
}
