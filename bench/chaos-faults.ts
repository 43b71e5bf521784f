/** What the chaos run does to a cluster: kills and pauses, and the slips of an operator with its folders. */
import { cpSync, existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { LocalCluster } from '#client/launcher/launcher';
import { messageOf } from '#shared/errors';

/** What a fault may ask of the clients. */
export interface Clients {
  execute(sql: string): Promise<unknown>;
  /** Resolves once a write that began after the call has been acknowledged. */
  untilWritten(): Promise<void>;
  untilStable(): Promise<void>;
  /** No write is under way during `work`. */
  paused(work: () => Promise<void>): Promise<void>;
  violation(text: string): void;
}

const remove = (dir: string): void => rmSync(dir, { recursive: true, force: true });

function replace(dir: string, source: string): void {
  remove(dir);
  renameSync(source, dir);
}

function swap(first: string, second: string): void {
  renameSync(first, `${first}.swapped`);
  renameSync(second, first);
  renameSync(`${first}.swapped`, second);
}

export class Faults {
  /** How often each kind has been injected. */
  readonly counts: Record<string, number> = {};
  readonly #cluster: LocalCluster;
  readonly #clients: Clients;
  readonly #random: () => number;
  readonly #ids: readonly number[];
  readonly #deadIds = new Set<number>();
  readonly #frontendDir: string;

  constructor(cluster: LocalCluster, clients: Clients, random: () => number) {
    this.#cluster = cluster;
    this.#clients = clients;
    this.#random = random;
    this.#ids = cluster.backends.map(({ id }) => id);
    this.#frontendDir = join(cluster.dataDir, 'fe');
  }

  /** Deals the faults like cards, so that even a short run has every kind. */
  async inject(count: number): Promise<void> {
    const kinds: [name: string, share: number, fault: () => Promise<void>][] = [
      ['killOrRestartBackend', 6, () => this.#toggleBackend()],
      ['pauseBackend', 2, () => this.#pause(this.#backend(this.#pick(this.#aliveIds())).pid)],
      ['pauseFrontend', 1, () => this.#pause(this.#cluster.frontendPid)],
      ['killFrontend', 1, () => this.#cluster.restartFrontend('SIGKILL')],
      ['killAll', 1, () => this.#killAll()],
      ['oldFrontendFolder', 1, () => this.#oldFrontendFolder()],
      ['missingFrontendFolder', 1, () => this.#missingFrontendFolder()],
      ['missingBackendFolder', 1, () => this.#missingBackendFolder()],
      ['missingVolume', 1, () => this.#missingVolume()],
      ['lastCopyOnMissingVolume', 1, () => this.#lastCopyOnMissingVolume()],
      ['swappedFolders', 1, () => this.#swapBackends('.')],
      ['swappedVolumes', 1, () => this.#swapBackends('rowsets')],
      ['restoredBackendFolder', 1, () => this.#restoreBackend()],
    ];
    const deck: typeof kinds = [];
    for (let done = 0; done < count; done++) {
      if (deck.length === 0) deck.push(...kinds.flatMap((kind) => Array(kind[1]).fill(kind)));
      const [name, , fault] = deck.splice(Math.floor(this.#random() * deck.length), 1)[0]!;
      await this.#aWhile();
      await fault();
      this.counts[name] = (this.counts[name] ?? 0) + 1;
    }
    await this.#reviveAll();
  }

  #pick<T>(items: readonly T[]): T {
    return items[Math.floor(this.#random() * items.length)]!;
  }

  #aWhile(): Promise<void> {
    return delay(this.#random() * 1200);
  }

  #backend(backendId: number) {
    return this.#cluster.backends.find(({ id }) => id === backendId)!;
  }

  #aliveIds(): number[] {
    return this.#ids.filter((id) => !this.#deadIds.has(id));
  }

  async #kill(id: number): Promise<void> {
    await this.#cluster.stopBackend(id, 'SIGKILL');
    this.#deadIds.add(id);
  }

  async #revive(id: number): Promise<void> {
    await this.#cluster.restartBackend(id);
    this.#deadIds.delete(id);
  }

  async #reviveAll(): Promise<void> {
    await Promise.all([...this.#deadIds].map((id) => this.#revive(id)));
  }

  #toggleBackend(): Promise<void> {
    return this.#deadIds.size > this.#random() * 2
      ? this.#revive(this.#pick([...this.#deadIds]))
      : this.#kill(this.#pick(this.#aliveIds()));
  }

  async #pause(pid: number): Promise<void> {
    process.kill(pid, 'SIGSTOP');
    await delay(this.#random() * 2000);
    process.kill(pid, 'SIGCONT');
  }

  async #killAll(): Promise<void> {
    await Promise.all([...this.#aliveIds().map((id) => this.#kill(id)), this.#cluster.restartFrontend('SIGKILL')]);
    await this.#reviveAll();
  }

  async #restartFrontendAfter(change: () => void): Promise<void> {
    process.kill(this.#cluster.frontendPid, 'SIGKILL');
    await this.#cluster.frontendExited;
    change();
    await this.#cluster.restartFrontend();
  }

  /** Runs `during` while the FE has `wrongDir` for its folder, or no folder. */
  async #withWrongFrontend(wrongDir: string | undefined, during: () => Promise<void>): Promise<void> {
    const dir = this.#frontendDir;
    await this.#restartFrontendAfter(() => {
      renameSync(dir, `${dir}.right`);
      if (wrongDir) renameSync(wrongDir, dir);
    });
    await during();
    await this.#restartFrontendAfter(() => replace(dir, `${dir}.right`));
  }

  async #oldFrontendFolder(): Promise<void> {
    const dir = this.#frontendDir;
    await this.#reviveAll();
    await this.#restartFrontendAfter(() => cpSync(dir, `${dir}.old`, { recursive: true }));
    await this.#clients.untilWritten();
    await this.#aWhile();
    await this.#withWrongFrontend(`${dir}.old`, async () => {
      const outcome = await this.#clients.execute('SELECT count(*) FROM events').then(() => 'an answer', messageOf);
      if (!outcome.includes('behind its backends')) this.#clients.violation(`an old FE folder gave ${outcome}`);
      await this.#aWhile();
    });
  }

  /** The FE begins a new cluster, and backends that find it end. */
  async #missingFrontendFolder(): Promise<void> {
    await this.#withWrongFrontend(undefined, async () => {
      await this.#aWhile();
      await Promise.all(this.#ids.map((id) => this.#kill(id)));
    });
    await this.#reviveAll();
  }

  /** The backend joins as a new one, which the operator drops once the right folder is back. */
  async #missingBackendFolder(): Promise<void> {
    const { id, dataDir } = this.#backend(this.#pick(this.#ids));
    await this.#kill(id);
    renameSync(dataDir, `${dataDir}.right`);
    // The stand-in's folder is thrown away, so it must not come to hold the only copy of a write.
    await this.#clients.paused(async () => {
      const stranger = await this.#cluster.restartBackend(id);
      await this.#aWhile();
      await this.#cluster.stopBackend(stranger.id, 'SIGKILL');
      await this.#clients.execute(`ALTER SYSTEM DROPP BACKEND "${stranger.id}"`);
    });
    replace(dataDir, `${dataDir}.right`);
    await this.#revive(id);
  }

  /** Mounting the volume again hides whatever was written in its absence. */
  async #withoutVolume(id: number, during: () => Promise<void>): Promise<void> {
    const dir = join(this.#backend(id).dataDir, 'rowsets');
    await this.#kill(id);
    renameSync(dir, `${dir}.volume`);
    await this.#revive(id);
    await during();
    await this.#kill(id);
    replace(dir, `${dir}.volume`);
    await this.#revive(id);
  }

  #missingVolume(): Promise<void> {
    return this.#withoutVolume(this.#pick(this.#ids), () => this.#aWhile());
  }

  /** Two backends lose their files for good while a third, which has the last copy of some, lacks its volume. */
  async #lastCopyOnMissingVolume(): Promise<void> {
    await this.#clients.paused(async () => {
      await this.#reviveAll();
      await this.#clients.untilStable();
      const others = [...this.#ids];
      const [survivor, ...lost] = [0, 0, 0].map(() => others.splice(Math.floor(this.#random() * others.length), 1)[0]!);
      await Promise.all([survivor!, ...lost].map((id) => this.#kill(id)));
      for (const id of lost) remove(join(this.#backend(id).dataDir, 'rowsets'));
      await this.#withoutVolume(survivor!, () => this.#aWhile());
      await this.#reviveAll();
      await this.#clients.untilStable();
    });
  }

  /** A backend's identity goes with its whole folder, and not with its volume. */
  async #swapBackends(part: '.' | 'rowsets'): Promise<void> {
    const firstId = this.#pick(this.#ids);
    const ids = [firstId, this.#pick(this.#ids.filter((id) => id !== firstId))];
    const [first, second] = ids.map((id) => join(this.#backend(id).dataDir, part));
    await Promise.all(ids.map((id) => this.#kill(id)));
    swap(first!, second!);
    // Both before either has started: a restart by id looks up the process and the folder that the id last had.
    await Promise.all(ids.map((id) => this.#revive(id)));
  }

  /** A backup replaces a backend's folder for good, at a moment when all that it has is elsewhere too. */
  async #restoreBackend(): Promise<void> {
    const id = this.#pick(this.#ids);
    const backup = join(this.#cluster.dataDir, `backup-${id}`);
    if (!existsSync(backup)) {
      await this.#kill(id);
      cpSync(this.#backend(id).dataDir, backup, { recursive: true });
    }
    await this.#reviveAll();
    await this.#clients.untilWritten();
    await this.#clients.untilStable();
    await this.#kill(id);
    replace(this.#backend(id).dataDir, backup);
    await this.#revive(id);
    await this.#clients.untilStable();
  }
}
