/**
 * Hidden columns that a file has and its load does not name. They delete rows or order their versions, so a load that
 * left one out as an unknown field would write the rows that it was meant to delete. It fails whole instead.
 */
import { type ColoError, refused } from '../errors.ts';
import { DELETE_SIGN } from '../plan/hidden-columns.ts';

export const HIDDEN_PREFIX = '__doris_';

export const isHiddenName = (name: string): boolean => name.toLowerCase().startsWith(HIDDEN_PREFIX);
export const isDeleteSign = (name: string): boolean => name.toUpperCase() === DELETE_SIGN;

/** Those of a file's names that are hidden columns, and not fields of the load. */
export const strayHiddenNames = (found: readonly string[], fields: readonly string[]): string[] =>
  found.filter((name) => isHiddenName(name) && !fields.some((field) => field.toLowerCase() === name.toLowerCase()));

/** Connectors send the delete sign with every row, and such a value asks for a plain write. */
export const keepsRow = (sign: string | null): boolean => sign === null || /^\s*(?:0|false|)\s*$/i.test(sign);

const ADVICE = 'A Stream Load into a UNIQUE table takes it if the header columns or hidden_columns names it';

export const hiddenColumnError = (name: string, place: string): ColoError =>
  refused(`The hidden column ${name} is in ${place}, but the load does not write it. ${ADVICE}`);

export const deleteSignError = (place: string): ColoError =>
  refused(`${DELETE_SIGN} is set in ${place}, but the load does not delete rows. ${ADVICE}`);
