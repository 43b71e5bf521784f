/** A process's data folder: its format version, its identity and its lock. */
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ColoError, messageOf, refused, systemCodeOf } from '../errors.ts';
import { replaceFile } from './durable-files.ts';

/** Raise it with any change that an older release could misread, and migrate the older folders. */
const FORMAT_VERSION = 2;

const MANIFEST = 'colo.json';
const LOCK = 'lock';

export interface Manifest {
  readonly formatVersion: number;
  readonly role: 'fe' | 'be';
  readonly clusterId?: string;
  readonly instanceId?: string;
  readonly backendId?: number;
}

/** Tells a running process from a later one with the same id. Undefined when it does not run. */
function processStamp(pid: number): string | undefined {
  try {
    if (!existsSync('/proc/self/stat')) {
      process.kill(pid, 0);
      return String(pid);
    }
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ');
    const [state, startTicks] = [fields[0], fields[19]];
    return state === 'Z' ? undefined : `${pid} ${startTicks}`;
  } catch (error) {
    return systemCodeOf(error) === 'EPERM' ? String(pid) : undefined;
  }
}

/** Earlier releases keep the stamp inside a file named `lock`. */
function stampOfLock(dir: string, name: string): string | undefined {
  if (name === LOCK) return readFileSync(join(dir, name), 'utf8');
  return name.startsWith(`${LOCK}.`) ? name.slice(LOCK.length + 1).replace('-', ' ') : undefined;
}

/**
 * A lock is an empty file with its process's stamp in the name, which even a full disk has room for. Each process
 * makes its own before it looks for others, so of two that start together at least one sees the other.
 */
function lock(dir: string): void {
  const ownName = `${LOCK}.${processStamp(process.pid)!.replace(' ', '-')}`;
  const unlock = (): void => rmSync(join(dir, ownName), { force: true });
  writeFileSync(join(dir, ownName), '');
  for (const name of readdirSync(dir)) {
    const stamp = name === ownName ? undefined : stampOfLock(dir, name);
    if (stamp === undefined) continue;
    const pid = Number.parseInt(stamp, 10);
    if (processStamp(pid) === stamp) {
      unlock();
      throw refused(`The data folder ${dir} is locked by process ${pid}`);
    }
    rmSync(join(dir, name), { force: true });
  }
  process.once('exit', unlock);
}

function readManifest(dir: string, role: Manifest['role']): Manifest | undefined {
  const path = join(dir, MANIFEST);
  if (!existsSync(path)) return undefined;
  const manifest = JSON.parse(readFileSync(path, 'utf8')) as Manifest;
  if (!(manifest.formatVersion <= FORMAT_VERSION)) {
    throw refused(
      `The data folder ${dir} has format version ${manifest.formatVersion}, newer than this release's ${FORMAT_VERSION}; upgrade Colo`,
    );
  }
  if (manifest.role !== role) throw refused(`The data folder ${dir} belongs to a \`colo ${manifest.role}\` process`);
  return manifest;
}

/** Opening creates the folder if need be, and locks it until the process ends. */
export class DataFolder {
  readonly dir: string;
  manifest: Manifest;

  constructor(dir: string, role: Manifest['role']) {
    this.dir = resolve(dir);
    try {
      mkdirSync(this.dir, { recursive: true });
      const existing = readManifest(this.dir, role);
      lock(this.dir);
      this.manifest = existing ?? { formatVersion: FORMAT_VERSION, role };
    } catch (error) {
      throw error instanceof ColoError
        ? error
        : refused(`The data folder ${this.dir} cannot be opened: ${messageOf(error)}`);
    }
  }

  /**
   * Also migrates an older folder, so call it before anything else is written. All that version 1 holds is read as it
   * is, which makes the migration this one rename: a kill leaves the folder whole, in one version or the other.
   */
  update(changes: Partial<Manifest>): void {
    const manifest = { ...this.manifest, ...changes, formatVersion: FORMAT_VERSION };
    if (JSON.stringify(manifest) === JSON.stringify(this.manifest)) return;
    replaceFile(join(this.dir, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`);
    this.manifest = manifest;
  }
}
