/** The names of a dump's files. A table's name may hold anything, so it never becomes a path as it is. */
import { createHash } from 'node:crypto';

export const SCHEMA_FILE = 'schema.sql';
export const DATA_EXTENSION = '.jsonl';

/** What some file system forbids, a dot that would hide the file, and the escape itself. */
const UNSAFE = /^\.|[%/\\:*?"<>|\p{Cc}]/gu;
/** File systems allow 255 bytes. */
const MAX_STEM_BYTES = 240;
const KEPT_CHARACTERS = 50;

function stemOf(table: string): string {
  const stem = table.replace(UNSAFE, (character) =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
  if (Buffer.byteLength(stem) <= MAX_STEM_BYTES) return stem;
  const digest = createHash('sha256').update(table).digest('hex').slice(0, 16);
  return `${[...stem].slice(0, KEPT_CHARACTERS).join('')}~${digest}`;
}

export const dataFileName = (table: string): string => stemOf(table) + DATA_EXTENSION;

/** Its extension keeps it from being taken for the rows of any table. */
export const deletedKeysFileName = (table: string): string => `${stemOf(table)}.deleted`;
