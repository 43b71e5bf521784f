/** For the functions that work on bytes: those of text in UTF-8, or of a VARBINARY. */
import { isUtf8 } from 'node:buffer';
import { refused } from '../errors.ts';
import { type SqlType, STRING } from '../types.ts';
import { encodingOf } from '../values/packed.ts';
import type { Resolver } from './definition.ts';

export const textOrBinary = (type: SqlType | undefined): SqlType => (type?.kind === 'varbinary' ? type : STRING);

/** From one to `most` arguments. */
export const takesBytes =
  (result: SqlType, most = 1): Resolver =>
  (types) =>
    types.length >= 1 && types.length <= most ? { args: types.map(textOrBinary), result } : undefined;

export const bytesOf = (value: string, type: SqlType): Buffer => Buffer.from(value, encodingOf(type));

/** Doris's strings hold any bytes. Colo's hold text, and to mend other bytes would give a wrong answer. */
export function decodedText(bytes: Buffer, name: string): string {
  if (!isUtf8(bytes)) throw refused(`The result of ${name} is not UTF-8 text`);
  return bytes.toString();
}
