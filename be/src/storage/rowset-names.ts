/** Apart from the format, so that a backend's main thread starts without loading Arrow. */
import { join } from 'node:path';

export function rowsetFileName(tabletId: number, rowsetId: string): string {
  if (!/^[\w-]+$/.test(rowsetId) || !Number.isSafeInteger(tabletId)) throw new Error('a rowset has a malformed id');
  return `${tabletId}.${rowsetId}.arrow`;
}

export const rowsetPath = (dir: string, tabletId: number, rowsetId: string): string =>
  join(dir, rowsetFileName(tabletId, rowsetId));
