/** Finds Doris's hidden columns in a body. One that is a field of the load has been checked by the FE. */
import {
  deleteSignError,
  HIDDEN_PREFIX,
  hiddenColumnError,
  isDeleteSign,
  keepsRow,
  strayHiddenNames,
} from '#shared/files/hidden-columns';
import type { Column } from '#shared/plan/expr';
import { JsonNumber } from '#shared/values/json';
import type { Batch } from '../engine/batch.ts';
import type { Memory } from '../engine/memory.ts';
import { readValues } from '../engine/values.ts';

const HIDDEN_KEY = new RegExp(`"${HIDDEN_PREFIX}`, 'i');

/** A quick test that spares nearly all JSON a second parse. */
export const mayHoldHiddenKey = (json: Buffer): boolean =>
  json.includes('__') && HIDDEN_KEY.test(json.toString('latin1'));

export function checkHiddenKeys(object: ReadonlyMap<string, unknown>, fields: readonly string[], line: number): void {
  for (const key of strayHiddenNames([...object.keys()], fields)) {
    const written = object.get(key);
    const value = written instanceof JsonNumber ? written.text : written;
    if (!isDeleteSign(key)) throw hiddenColumnError(key, `line ${line}`);
    if (value !== null && (typeof value === 'object' || !keepsRow(String(value))))
      throw deleteSignError(`line ${line}`);
  }
}

export function checkDeleteSigns(memory: Memory, batch: Batch, signs: Column, lines: Column): void {
  const row = readValues(memory, batch.column(signs), batch.count).findIndex(
    (sign) => !keepsRow(sign as string | null),
  );
  if (row >= 0) throw deleteSignError(`line ${readValues(memory, batch.column(lines), batch.count)[row]}`);
}
