/** A process's data folder: its format version, its identity and its lock. */
import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { ColoError, messageOf, refused, systemCodeOf } from '../errors.ts';

/** Raise it with any change that an older release could misread, and migrate the older folders. */
const FORMAT_VERSION = 1;

const MANIFEST = 'colo.json';
const LOCK = 'lock';

export interface Manifest {
  readonly formatVersion: number;
  readonly role: 'fe' | 'be';
  readonly clusterId?: string;
  readonly instanceId?: string;
  readonly backendId?: number;
}

function syncPath(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** After a crash the file holds either all the old bytes or all the new ones. */
export function replaceFile(path: string, bytes: string | Uint8Array, onReplaced?: () => void): void {
  const temporary = `${path}.part`;
  try {
    writeFileSync(temporary, bytes);
    syncPath(temporary);
    renameSync(temporary, path);
    onReplaced?.();
  } finally {
    rmSync(temporary, { force: true });
  }
  syncPath(dirname(path));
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

function lock(dir: string): void {
  const path = join(dir, LOCK);
  const claim = `${path}.${process.pid}`;
  if (existsSync(path)) {
    const stamp = readFileSync(path, 'utf8');
    const pid = Number.parseInt(stamp, 10);
    if (processStamp(pid) === stamp) throw refused(`The data folder ${dir} is locked by process ${pid}`);
    rmSync(path, { force: true });
  }
  writeFileSync(claim, processStamp(process.pid)!);
  try {
    // A link appears with its contents, and fails if another process was faster.
    linkSync(claim, path);
  } catch (error) {
    throw systemCodeOf(error) === 'EEXIST' ? refused(`The data folder ${dir} is locked by another process`) : error;
  } finally {
    rmSync(claim);
  }
  process.once('exit', () => rmSync(path, { force: true }));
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

  update(changes: Partial<Manifest>): void {
    const manifest = { ...this.manifest, ...changes };
    if (JSON.stringify(manifest) === JSON.stringify(this.manifest)) return;
    replaceFile(join(this.dir, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`);
    this.manifest = manifest;
  }
}
