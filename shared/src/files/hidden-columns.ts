/**
 * Doris's hidden columns, by which a load deletes rows or orders their versions. Colo has none. A load that left one
 * out as an unknown field would write the rows that it was meant to delete, so it fails whole.
 */
import { type ColoError, unsupported } from '../errors.ts';
import { DELETE_SIGN } from '../plan/hidden-columns.ts';

export const HIDDEN_PREFIX = '__doris_';

export const isHiddenName = (name: string): boolean => name.toLowerCase().startsWith(HIDDEN_PREFIX);
export const isDeleteSign = (name: string): boolean => name.toUpperCase() === DELETE_SIGN;

/** Those of a file's names that are hidden columns, and not fields of the load. */
export const strayHiddenNames = (found: readonly string[], fields: readonly string[]): string[] =>
  found.filter((name) => isHiddenName(name) && !fields.some((field) => field.toLowerCase() === name.toLowerCase()));

/** Connectors send the delete sign with every row, and such a value asks for a plain write. */
export const keepsRow = (sign: string | null): boolean => sign === null || /^\s*(?:0|false|)\s*$/i.test(sign);

export const hiddenColumnError = (name: string, place: string): ColoError =>
  unsupported(`Doris's hidden column ${name}, in ${place}`);

export const deleteSignError = (place: string): ColoError =>
  unsupported(`deleting rows by a load: ${DELETE_SIGN} is set in ${place}`);
