/** The comments that the design tools act on, such as `-- weight: 10`. One that cannot be read is an error. */
import { type Place, refusedAt } from './findings.ts';

export type NoteName = 'expect' | 'max-shuffle-bytes' | 'weight' | 'rows' | 'bytes' | 'partition-size' | 'sampled-by';

const TABLE_NOTES: readonly NoteName[] = ['rows', 'bytes', 'partition-size', 'sampled-by'];
export const isTableNote = ({ name }: Note): boolean => TABLE_NOTES.includes(name);

export interface Note extends Place {
  readonly name: NoteName;
  /** 1 for `expect` and `sampled-by`, and the rows for `partition-size`. */
  readonly value: number;
  /** The partition, or the columns that a table was sampled by. */
  readonly names?: readonly string[];
  /** Those of the partition. */
  readonly bytes?: number;
  readonly bucketCount?: number;
}

type Content = Pick<Note, 'value' | 'names' | 'bytes' | 'bucketCount'>;

const BYTE_UNITS = { '': 1, b: 1, byte: 1, k: 2 ** 10, m: 2 ** 20, g: 2 ** 30, t: 2 ** 40 };
const COUNT_UNITS = { '': 1, k: 1e3, thousand: 1e3, m: 1e6, million: 1e6, b: 1e9, g: 1e9, billion: 1e9 };
const EXAMPLES: Readonly<Record<NoteName, string>> = {
  expect: 'colocate',
  'max-shuffle-bytes': '0, 65536 or 10 MB',
  weight: '10 or 0.5',
  rows: '2000000 or 2M',
  bytes: '65536 or 120 GB',
  'partition-size': 'a name and its size, as in p2026 4M rows 70 MB',
  'sampled-by': 'the names of columns',
};

const NAME = '(expect(?:s|ed)?|max[-_ ]shuffle[-_ ]bytes|weight|rows|bytes|partition-size|sampled-by)';
/** Without a colon, only a value that fits makes a note of it. */
const NOTE = new RegExp(String.raw`^\s*${NAME}\s*(?:[:=]|\s(?=colocat\w*\s*$|\d[\d_]*\s*$))\s*(.*?)\s*(?:\(.*)?$`, 'i');
/** Taken for prose, a misspelt note would let a check pass. */
const MISSPELT = /^\s*(max[-_]?s[\w-]*(?=\s*[:=]\s*\d)|ex\w*(?=\s*[:=]\s*colocate\s*$))/i;
const BETWEEN_NOTES = new RegExp(String.raw`--+|#+|/\*+|\*+/|^\s*\*|[,;](?=\s*${NAME}\s*[:=])`, 'gi');
const NUMBER = /^~?(\d{1,3}(?:[,_ ]\d{3})+(?:\.\d+)?|\d[\d_]*(?:\.\d+)?(?:e\+?\d+)?|\.\d+)\s*([a-z]*)$/;

function readValue(name: NoteName, text: string): number | undefined {
  if (name === 'expect') return /^colocat(e|ed|ion)$/.test(text) ? 1 : undefined;
  const [, digits, unit = ''] = NUMBER.exec(text) ?? [];
  const [units, key]: [Record<string, number>, string] = name.endsWith('bytes')
    ? [BYTE_UNITS, unit.replace(/(?<=.)i?b$|s$/, '')]
    : [COUNT_UNITS, unit];
  const value = Number(digits?.replace(/[,_ ]/g, '')) * (Object.hasOwn(units, key) ? units[key]! : NaN);
  return Number.isFinite(value) ? value : undefined;
}

const PARTITION_SIZE = /^(`[^`]+`|\S+)\s+(.+?)\s*rows?(?:,?\s+(\d.*?|[.~].*?))??(?:,?\s+in ([1-9]\d{0,3}) buckets?)?$/i;
const unquoted = (name: string): string =>
  name
    .trim()
    .replace(/^`(.*)`$/, '$1')
    .replaceAll('``', '`');

function readContent(name: NoteName, text: string): Content | undefined {
  if (name === 'sampled-by')
    return text ? { value: 1, names: text.match(/`(?:[^`]|``)+`|[^,\s]+/g)?.map(unquoted) } : undefined;
  if (name !== 'partition-size') {
    const value = readValue(name, text.toLowerCase());
    return value === undefined ? undefined : { value };
  }
  const [, partition = '', rowsText = '', bytesText, buckets] = PARTITION_SIZE.exec(text) ?? [];
  const value = readValue('rows', rowsText.toLowerCase());
  const bytes = bytesText === undefined ? undefined : readValue('bytes', bytesText.toLowerCase());
  const isRead = value !== undefined && (bytes !== undefined || bytesText === undefined);
  return isRead
    ? { value, names: [unquoted(partition)], bytes, ...(buckets && { bucketCount: Number(buckets) }) }
    : undefined;
}

/** `comment` starts at `place`. Among columns, it may describe one. */
export function notesIn(comment: string, { file, line: firstLine }: Place, isAmongColumns: boolean): Note[] {
  return comment.split('\n').flatMap((text, index) => {
    const line = firstLine + index;
    return text
      .replace(BETWEEN_NOTES, '\n')
      .split('\n')
      .flatMap((part) => {
        const [, written, value = ''] = NOTE.exec(part.trimEnd().replace(/[.;]$/, '')) ?? [];
        const [, misspelt] = (written === undefined && !isAmongColumns && MISSPELT.exec(part)) || [];
        if (misspelt)
          throw refusedAt(
            { file, line },
            `the note ${misspelt} is unknown; there are ${Object.keys(EXAMPLES).join(', ')}`,
          );
        if (written === undefined) return [];
        const spelled = written.toLowerCase().replace(/[_ ]/g, '-');
        const name = (spelled.startsWith('expect') ? 'expect' : spelled) as NoteName;
        const content = readContent(name, value);
        if (content) return [{ file, line, name, ...content }];
        // Prose such as "Rows: one per order" or "Expected: 3 rows" is no note.
        const isProse = name === 'rows' ? !/^[-~\d]/.test(value) : spelled !== name && !/^col/i.test(value);
        if (isProse || name === 'bytes' || isAmongColumns) return [];
        throw refusedAt({ file, line }, `the note ${name} takes ${EXAMPLES[name]}, not "${value}"`);
      });
  });
}

export const noteValue = (notes: readonly Note[], name: NoteName): number | undefined =>
  notes.findLast((note) => note.name === name)?.value;
