/** The names that Doris gives automatic partitions, and the function that tells them. */

import { refused } from '../errors.ts';
import { DATETIME_MICROS, STRING } from '../types.ts';
import { formatDateTime } from '../values/calendar.ts';
import { convertValue } from '../values/convert.ts';
import { type ScalarFunction, takesMany } from './definition.ts';
import { spend } from './work.ts';

/** A longer name is cut here, and gets a hash. */
const MAX_LIST_NAME_LENGTH = 50;
/** How many digits of a time each unit keeps. */
const UNIT_DIGITS: ReadonlyMap<string, number> = new Map(
  ['year', 'month', 'day', 'hour', 'minute', 'second'].map((unit, index) => [unit, 4 + 2 * index]),
);
/** Coding a character takes about as long as copying this many. */
const CODING_WORK = 50;
const EARLIEST_NAME = 'p00000101000000';

/** Java's hash of a string. */
function nameHash(name: string): string {
  let hash = 0;
  for (let index = 0; index < name.length; index++) hash = (Math.imul(hash, 31) + name.charCodeAt(index)) | 0;
  return (hash >>> 0).toString(16);
}

/** Each value and its length, or X for NULL, with other than letters and digits as hexadecimal codes. */
export function listPartitionName(texts: readonly (string | null)[]): string {
  const joined = texts.map((text) => (text === null ? 'X' : `${text}${text.length}`)).join('');
  spend(joined.length * CODING_WORK);
  const coded = joined.replace(/[^a-z\d]/gi, (_, at: number) => joined.codePointAt(at)!.toString(16));
  const name = `p${joined.startsWith('-') ? '_' : ''}${coded}`;
  return name.length > MAX_LIST_NAME_LENGTH ? `${name.slice(0, MAX_LIST_NAME_LENGTH)}_${nameHash(name)}` : name;
}

export const rangePartitionName = (start: bigint): string => `p${formatDateTime(start, 0).replace(/\D/g, '')}`;

function partitionName([kind, ...rest]: (string | null)[]): string {
  if (kind?.toLowerCase() === 'list') return listPartitionName(rest);
  const [unit, text] = rest;
  const digits = UNIT_DIGITS.get(unit?.toLowerCase() ?? '');
  const time = text && convertValue(text, STRING, DATETIME_MICROS, true);
  if (kind?.toLowerCase() !== 'range' || rest.length !== 2 || digits === undefined || typeof time !== 'bigint')
    throw refused(
      "auto_partition_name takes 'list' and the key's values, or 'range', a unit from year to second and a date",
    );
  return rangePartitionName(time).slice(0, 1 + digits) + EARLIEST_NAME.slice(1 + digits);
}

export const PARTITION_NAMES: readonly ScalarFunction[] = [
  { names: ['auto_partition_name'], resolve: takesMany(STRING, STRING, 2), seesNulls: true, evaluate: partitionName },
];
