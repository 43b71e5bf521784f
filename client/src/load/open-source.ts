/** Tells a file's format by its content, and opens it with the right reader. */
import { ARROW_START, PARQUET_START } from '#shared/files/columnar';
import { openColumnar } from './columnar-source.ts';
import type { Column } from './columns.ts';
import { openCsv } from './csv-source.ts';
import { detectEncoding, TextFile } from './encoding.ts';
import type { Input } from './input.ts';
import { JsonKeys, JsonScanner, jsonShapeOf } from './json-scanner.ts';
import type { Format, ReadOptions } from './options.ts';
import { refusedAt, type Source } from './source.ts';

/** By their first bytes, in hex. */
const BINARY_FORMATS: readonly [RegExp, Format][] = [
  [PARQUET_START, 'parquet'],
  [ARROW_START, 'arrow'],
];
const UNREADABLE: readonly [RegExp, string][] = [
  [/^504b0304|^d0cf11e0/, 'a zip archive or a spreadsheet; unpack it, or save it as CSV'],
  [
    /^28b52ffd|^425a683.314159|^fd377a585a|^04224d18/,
    'compressed, and not with gzip; unpack it into `colo load DB.TABLE -`',
  ],
  [/^fffe0000|^0000feff/, 'UTF-32 text; save it as UTF-8'],
];
const JSON_START = /^\s*(?:\[\s*(?:\{|\]\s*$)|\{\s*(?:"(?:[^"\\]|\\.)*"\s*:|\}\s*[{\r\n]))/;

function openJson(file: TextFile, head: string): Source {
  const { name, size } = file.input;
  const shape = jsonShapeOf(head);
  const keys = new JsonKeys();
  return {
    name,
    kind: 'json',
    bytes: size,
    description: { lines: 'JSON Lines', array: 'a JSON array', sequence: 'JSON objects' }[shape],
    fields: keys.fields,
    async *read(onBytes) {
      const scanner = new JsonScanner(name, shape, keys);
      for await (const chunk of file.read(onBytes)) yield scanner.scan(chunk);
      yield scanner.scan(null);
    },
  };
}

async function openText(input: Input, options: ReadOptions, table?: readonly Column[]): Promise<Source> {
  const file = new TextFile(input, options.encoding ?? (await detectEncoding(input)));
  const head = await file.head(65_536);
  // A table's JSON Lines file has no header, so with no rows it has no text.
  const mayBeEmpty = table && /\.(?:ndjson|jsonl)(?:\.gz)?$/i.test(input.name);
  if (head.trim() === '' && head.length < 65_536 && !mayBeEmpty)
    throw refusedAt(input.name, undefined, 'the file is empty');
  const looksLikeJson = JSON_START.test(head) || /\.(?:nd)?jsonl?(?:\.gz)?$/i.test(input.name);
  const isJson = options.format ? options.format === 'json' : looksLikeJson && !options.separator;
  const source = isJson ? openJson(file, head) : await openCsv(file, options, table);
  return { ...source, description: `${file.encoding.toUpperCase()}, ${source.description}` };
}

/** `table` is left out when the table is to be made from the file. */
export async function openSource(input: Input, options: ReadOptions, table?: readonly Column[]): Promise<Source> {
  const start = (await input.slice(0, 8)).toString('hex');
  const isNamedParquet = start.startsWith('50415231') && /\.parquet$/i.test(input.name);
  const format =
    options.format ?? (isNamedParquet ? 'parquet' : BINARY_FORMATS.find(([magic]) => magic.test(start))?.[1]);
  if (format === 'parquet' || format === 'arrow') return openColumnar(input, format);
  const unreadable = UNREADABLE.find(([magic]) => magic.test(start));
  if (unreadable && !format) throw refusedAt(input.name, undefined, `the file is ${unreadable[1]}`);
  return openText(input, options, table);
}
