/** Writes into a folder without replacing any file, and takes it all back if the job fails. */
import { lstatSync, statSync } from 'node:fs';
import { type FileHandle, mkdir, open, rm, rmdir } from 'node:fs/promises';
import { refused, systemCodeOf } from '#shared/errors';
import type { Undo } from '../connection/undo.ts';

const inTheWay = (path: string): Error => refused(`${path} already exists; remove it, or name another folder`);

/** Before the work, so that none of it is lost to a file that is in the way. */
export async function prepareFolder(dir: string, paths: readonly string[], undo: Undo): Promise<void> {
  if (statSync(dir, { throwIfNoEntry: false })?.isFile()) throw inTheWay(dir);
  if (await mkdir(dir, { recursive: true })) undo.add(`remove ${dir}`, () => rmdir(dir));
  for (const path of paths) if (lstatSync(path, { throwIfNoEntry: false })) throw inTheWay(path);
}

export async function writeNew<T>(path: string, undo: Undo, write: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await open(path, 'wx').catch((error) => {
    throw systemCodeOf(error) === 'EEXIST' ? inTheWay(path) : error;
  });
  try {
    undo.add(`remove ${path}`, () => rm(path));
    const result = await write(file);
    await file.sync();
    return result;
  } finally {
    await file.close();
  }
}
