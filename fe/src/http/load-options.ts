/** The headers of a Stream Load request. One that would change the rows, and that Colo lacks, is refused. */

import type { Expression } from '#compiler/syntax/ast';
import { parseExpression } from '#compiler/syntax/parse-expression';
import { parseFragment } from '#compiler/syntax/parse-statement';
import type { Parser } from '#compiler/syntax/parser';
import { messageOf, refused, unsupported } from '#shared/errors';
import type { JsonFormat, LoadFormat } from '#shared/plan/load';
import { isJsonArray, parseJson } from '#shared/values/json';
import { type JsonPath, parseJsonPath } from '#shared/values/json-path';

/** An entry of the `columns` header: a field of the file, or with an expression a column derived from the fields. */
export interface ColumnMapping {
  readonly name: string;
  readonly expression?: Expression;
}

export interface LoadOptions {
  readonly format: LoadFormat;
  readonly columns?: readonly ColumnMapping[];
  readonly where?: Expression;
  readonly partitions?: readonly string[];
  readonly temporaryPartitions?: readonly string[];
  /** The hidden columns that follow the table's own among the fields, where `columns` names none. */
  readonly hiddenColumns: readonly string[];
  /** Which rows delete their key. */
  readonly deletes?: Expression;
  /** The field with the sequence of a table that keeps it in a hidden column. */
  readonly sequenceField?: string;
  readonly partial?: { readonly refusesNewKeys: boolean };
  /** Whether the rows are subtracted from an AGGREGATE table. */
  readonly isNegative: boolean;
  readonly isEmptyNull: boolean;
  readonly timeZone?: string;
  readonly isTwoPhase: boolean;
  readonly maxFilterRatio: number;
  readonly isStrict: boolean;
  readonly isToSingleTablet: boolean;
  readonly timeoutSeconds: number;
  readonly memoryLimitBytes?: number;
}

const DEFAULT_TIMEOUT_SECONDS = 259_200;
const HEADER_LINES: ReadonlyMap<string, number> = new Map([
  ['csv_with_names', 1],
  ['csv_with_names_and_types', 2],
]);

/**
 * Doris's headers that Colo lacks, each with the values that ask for what Colo does anyway. Those that are neither
 * here nor read below, such as `send_batch_parallelism`, only tune how Doris does its work.
 */
const UNSUPPORTED_HEADERS: Readonly<Record<string, RegExp>> = {
  unique_key_update_mode: /^(?:upsert|update_fixed_columns)$/i,
  // A commit of its own keeps the promise of each mode.
  group_commit: /^(?:off|sync|async)_mode$/i,
  sql: /^$/,
  'transfer-encoding': /^chunked$/i,
};
/** Spellings of UTC, some of which are in no list of time zones. */
const UTC = /^(?:etc\/)?(?:(?:utc|uct|ut|gmt|z|zulu|universal|greenwich)(?:[+-]?0)?|(?:utc|gmt)?[+-]00?(?::?00)?)$/i;

/** `\x01` gives bytes in hex; `\t`, `\n` and `\r` may be spelled out, since a header cannot hold them. */
function separatorBytes(text: string, header: string): Buffer {
  const hex = /^(?:\\+x[0-9a-f]+)+$/i.test(text) ? text.replace(/\\+x/gi, '') : undefined;
  const escapes: Record<string, string> = { t: '\t', n: '\n', r: '\r', '\\': '\\' };
  const bytes = hex
    ? Buffer.from(hex, 'hex')
    : Buffer.from(text.replace(/\\([tnr\\])/g, (_, letter: string) => escapes[letter]!));
  if (bytes.length === 0 || (hex && hex.length % 2 === 1))
    throw refused(`The header ${header} must be some characters, or bytes in hex such as \\x01; '${text}' is neither`);
  return bytes;
}

class Headers {
  readonly #headers: ReadonlyMap<string, string>;

  constructor(headers: ReadonlyMap<string, string>) {
    this.#headers = headers;
  }

  text(name: string): string | undefined {
    return this.#headers.get(name) || undefined;
  }

  flag(name: string): boolean {
    const text = this.text(name)?.toLowerCase() ?? 'false';
    if (text !== 'true' && text !== 'false') throw refused(`The header ${name} must be true or false, not '${text}'`);
    return text === 'true';
  }

  oneOf<Word extends string>(name: string, ...words: [Word, ...Word[]]): Word {
    const text = this.text(name) ?? words[0];
    const word = words.find((one) => one === text.toUpperCase());
    if (!word) throw refused(`The header ${name} must be one of ${words.join(', ')}, not '${text}'`);
    return word;
  }

  number(name: string, least: number, most: number): number | undefined {
    const text = this.text(name);
    const number = Number(text);
    const isWholeEnough = most <= 1 || Number.isInteger(number);
    if (text !== undefined && !(number >= least && number <= most && isWholeEnough))
      throw refused(`The header ${name} must be a number from ${least} to ${most}, not '${text}'`);
    return text === undefined ? undefined : number;
  }

  bytes(name: string, otherwise: string): Buffer {
    return separatorBytes(this.text(name) ?? otherwise, name);
  }

  byte(name: string): number | undefined {
    const bytes = this.text(name) === undefined ? undefined : this.bytes(name, '');
    if (bytes && bytes.length !== 1) throw refused(`The header ${name} must be one byte`);
    return bytes?.[0];
  }

  sql<T>(name: string, parse: (parser: Parser) => T): T | undefined {
    const text = this.text(name);
    try {
      return text === undefined ? undefined : parseFragment(text, parse);
    } catch (error) {
      throw refused(`The header ${name} cannot be read: ${messageOf(error)}`);
    }
  }
}

/** Here Doris also takes `$.` for the whole object. */
const pathOf = (text: string): JsonPath => parseJsonPath(text.trim() === '$.' ? '$' : text);

function readJsonPaths(headers: Headers): JsonPath[] | undefined {
  const text = headers.text('jsonpaths');
  if (text === undefined) return undefined;
  const list = parseJson(text);
  if (!isJsonArray(list) || !list.every((path) => typeof path === 'string'))
    throw refused(`The header jsonpaths must be a JSON array of paths, such as ["$.id", "$.user.name"], not ${text}`);
  return list.length === 0 ? undefined : list.map(pathOf);
}

function readJsonFormat(headers: Headers): JsonFormat {
  if (!/^\r?\n$/.test(headers.bytes('line_delimiter', '\n').toString()))
    throw unsupported('a line_delimiter other than \\n or \\r\\n with the format json');
  const [isArray, rootText] = [headers.flag('strip_outer_array'), headers.text('json_root')];
  const path = rootText === undefined ? undefined : pathOf(rootText);
  // The outer array is then the one at the root.
  const root = path && path.steps.length > 0 ? { path, isArray } : undefined;
  const layout = isArray && !root ? 'array' : headers.flag('read_json_by_line') ? 'lines' : 'objects';
  return { kind: 'json', layout, root, paths: readJsonPaths(headers) };
}

function readDeletes(headers: Headers): Expression | undefined {
  const [mergeType, condition] = [
    headers.oneOf('merge_type', 'APPEND', 'DELETE', 'MERGE'),
    headers.sql('delete', parseExpression),
  ];
  if ((mergeType === 'MERGE') !== (condition !== undefined))
    throw refused('The header delete and merge_type:MERGE go together, and neither without the other');
  return mergeType === 'DELETE' ? parseFragment('TRUE', parseExpression) : condition;
}

function readPartial(headers: Headers): LoadOptions['partial'] {
  const mode = headers.text('unique_key_update_mode');
  const refusesNewKeys = headers.oneOf('partial_update_new_key_behavior', 'APPEND', 'ERROR') === 'ERROR';
  return (mode ? /fixed/i.test(mode) : headers.flag('partial_columns')) ? { refusesNewKeys } : undefined;
}

function checkCompression(headers: Headers): void {
  const compression = headers.text('compress_type')?.toLowerCase() ?? 'plain';
  if (!['plain', 'gz', 'gzip', 'deflate'].includes(compression))
    throw unsupported(`the compress_type '${compression}': it reads gz and deflate`);
  // Flink's sink gives both names to its one layer of gzip.
  const encoding = headers.text('content-encoding') ?? 'identity';
  if (!(compression.startsWith('gz') ? /^(?:identity|gzip)$/i : /^identity$/i).test(encoding))
    throw unsupported(`the Stream Load header content-encoding: ${encoding}`);
}

function readFormat(headers: Headers): LoadFormat {
  const name = headers.text('format')?.toLowerCase() ?? 'csv';
  if (name === 'parquet' || name === 'arrow') return { kind: name };
  if (name === 'json') return readJsonFormat(headers);
  if (name !== 'csv' && !HEADER_LINES.has(name))
    throw unsupported(
      `the format '${name}': it reads csv, csv_with_names, csv_with_names_and_types, json, parquet and arrow`,
    );
  return {
    kind: 'csv',
    columnSeparator: headers.bytes('column_separator', '\t'),
    lineDelimiter: headers.bytes('line_delimiter', '\n'),
    enclose: headers.byte('enclose'),
    escape: headers.byte('escape'),
    trimDoubleQuotes: headers.flag('trim_double_quotes'),
    skipLines: HEADER_LINES.get(name) ?? headers.number('skip_lines', 0, 2 ** 31 - 1) ?? 0,
    header: name === 'csv' ? undefined : headers.text('columns') ? 'ignored' : 'checked',
  };
}

export function readLoadOptions(raw: ReadonlyMap<string, string>): LoadOptions {
  const headers = new Headers(raw);
  for (const [name, idleValues] of Object.entries(UNSUPPORTED_HEADERS)) {
    const value = headers.text(name);
    if (value !== undefined && !idleValues.test(value)) throw unsupported(`the Stream Load header ${name}: ${value}`);
  }
  checkCompression(headers);
  const timeZone = headers.text('timezone') ?? headers.text('time_zone');
  const mapping = (parser: Parser): ColumnMapping => ({
    name: parser.anyName('a column name'),
    expression: parser.accept('=') && parseExpression(parser),
  });
  return {
    format: readFormat(headers),
    columns: headers.sql('columns', (parser) => parser.list(() => mapping(parser))),
    where: headers.sql('where', parseExpression),
    temporaryPartitions: headers.sql('temporary_partitions', (parser) => parser.list(() => parser.anyName())),
    partitions: headers.sql('partitions', (parser) => parser.list(() => parser.anyName())),
    hiddenColumns: headers.sql('hidden_columns', (parser) => parser.list(() => parser.anyName())) ?? [],
    deletes: readDeletes(headers),
    sequenceField: headers.sql('function_column.sequence_col', (parser) => parser.anyName()),
    partial: readPartial(headers),
    isNegative: headers.flag('negative'),
    isEmptyNull: headers.flag('empty_field_as_null'),
    timeZone: timeZone && UTC.test(timeZone) ? 'UTC' : timeZone,
    isTwoPhase: headers.flag('two_phase_commit'),
    maxFilterRatio: headers.number('max_filter_ratio', 0, 1) ?? 0,
    isStrict: headers.flag('strict_mode'),
    isToSingleTablet: headers.text('load_to_single_tablet')?.toLowerCase() === 'true',
    timeoutSeconds: headers.number('timeout', 1, DEFAULT_TIMEOUT_SECONDS) ?? DEFAULT_TIMEOUT_SECONDS,
    memoryLimitBytes: headers.number('exec_mem_limit', 1, Number.MAX_SAFE_INTEGER),
  };
}
