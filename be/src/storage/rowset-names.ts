/** Apart from the format, so that a backend's main thread starts without loading Arrow. */
import { sep } from 'node:path';
import type { RowsetRef } from '#shared/rpc/api';

function rowsetFileName(tabletId: number, rowsetId: string): string {
  if (!/^[\w-]+$/.test(rowsetId) || !Number.isSafeInteger(tabletId)) throw new Error('a rowset has a malformed id');
  return `${tabletId}.${rowsetId}.arrow`;
}

export function parseRowsetFileName(name: string): RowsetRef | undefined {
  const [, tabletId, rowsetId] = /^([1-9]\d{0,14})\.([\w-]+)\.arrow$/.exec(name) ?? [];
  return rowsetId === undefined ? undefined : { tabletId: Number(tabletId), rowsetId };
}

export const rowsetPath = (dir: string, tabletId: number, rowsetId: string): string =>
  dir + sep + rowsetFileName(tabletId, rowsetId);
