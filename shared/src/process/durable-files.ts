/** Writing files so that they survive a crash. */
import { closeSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { systemCodeOf } from '../errors.ts';

export const isDiskFull = (error: unknown): boolean => ['ENOSPC', 'EDQUOT'].includes(systemCodeOf(error) ?? '');

/** Windows and some network file systems cannot sync a directory. There a rename is as durable as they make it. */
function throwUnlessUnsupported(error: unknown): void {
  if (!['EPERM', 'EISDIR', 'EINVAL', 'ENOTSUP'].includes(systemCodeOf(error) ?? '')) throw error;
}

export async function syncDirectory(dir: string): Promise<void> {
  try {
    const directory = await open(dir, 'r');
    await directory.sync().finally(() => directory.close());
  } catch (error) {
    throwUnlessUnsupported(error);
  }
}

function syncDirectorySync(dir: string): void {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(dir, 'r');
    fsyncSync(descriptor);
  } catch (error) {
    throwUnlessUnsupported(error);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** After a crash the file holds either all the old bytes or all the new ones. On Windows it must not be open. */
export function replaceFile(path: string, bytes: string | Uint8Array, onReplaced?: () => void): void {
  const temporary = `${path}.part`;
  try {
    writeFileSync(temporary, bytes, { flush: true });
    renameSync(temporary, path);
    onReplaced?.();
  } finally {
    rmSync(temporary, { force: true });
  }
  syncDirectorySync(dirname(path));
}
