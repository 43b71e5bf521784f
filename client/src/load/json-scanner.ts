/** Splits JSON into objects, however the text is cut into chunks. Numbers keep their own digits. */
import { messageOf } from '#shared/errors';
import {
  type Cell,
  countLineFeeds,
  type Field,
  MAX_RECORD_LENGTH,
  RECORD_TOO_LONG,
  type Row,
  refusedAt,
  rescanLength,
} from './source.ts';

/** An object on each line; one array of objects; or objects one after another, laid out in any way. */
export type JsonShape = 'lines' | 'array' | 'sequence';

const MAX_KEYS = 10_000;
const STRUCTURE = /["{}[\]]/g;
const SCALAR_END = /[\s,}]/g;
const NOT_SPACE = /\S/g;
const LINE_END = /\r\n|\n|\r(?!$)/g;

function search(pattern: RegExp, text: string, from: number): number {
  pattern.lastIndex = from;
  return pattern.test(text) ? pattern.lastIndex - 1 : -1;
}

/** Just after the string, object or array that starts at `start`, or -1 if it does not end. */
function endOfValue(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at >= 0; at = search(STRUCTURE, text, at + 1)) {
    if (text[at] === '"') {
      for (at++; at < text.length && text[at] !== '"'; at++) if (text[at] === '\\') at++;
      if (at >= text.length) break;
    } else depth += text[at] === '{' || text[at] === '[' ? 1 : -1;
    if (depth === 0) return at + 1;
  }
  return -1;
}

const unquoted = (json: string): string => (json.includes('\\') ? JSON.parse(json) : json.slice(1, -1));

/** The keys seen so far, in order. They outlive a scanner, so that every reading numbers them alike. */
export class JsonKeys {
  readonly fields: Field[] = [];
  readonly #positions = new Map<string, number>();

  positionOf(key: string): number {
    const folded = key.trim().toLowerCase();
    let position = this.#positions.get(folded);
    if (position === undefined) {
      position = this.fields.push({ name: key.trim() || `column_${this.fields.length + 1}` }) - 1;
      this.#positions.set(folded, position);
    }
    return position;
  }
}

export class JsonScanner {
  readonly #name: string;
  readonly #shape: JsonShape;
  readonly #keys: JsonKeys;
  #rest = '';
  #rescanLength = 0;
  #line = 1;
  /** What may come next between objects; `{` stands for a whole one. */
  #expected: string;

  constructor(name: string, shape: JsonShape, keys: JsonKeys) {
    this.#name = name;
    this.#shape = shape;
    this.#keys = keys;
    this.#expected = shape === 'array' ? '[' : '{';
  }

  /** The rows that `chunk` completes. Null ends the text. */
  scan(chunk: string | null): Row[] {
    const rows: Row[] = [];
    this.#rest += chunk ?? '\n';
    const text = this.#rest;
    if (chunk !== null && text.length < this.#rescanLength) return rows;
    this.#rest = text.slice(this.#shape === 'lines' ? this.#takeLines(text, rows) : this.#takeObjects(text, rows));
    this.#rescanLength = rescanLength(this.#rest.length);
    const isOpen = this.#rest !== '' || (this.#shape === 'array' && this.#expected !== '');
    if (this.#rest.length > MAX_RECORD_LENGTH) throw this.#refusal(`${RECORD_TOO_LONG}, or an object never closes`);
    if (chunk === null && isOpen)
      throw this.#refusal(`the JSON ${this.#rest === '' ? 'array' : 'object'} never closes; the file may be cut off`);
    if (this.#keys.fields.length > MAX_KEYS)
      throw this.#refusal(`the objects have more than the limit of ${MAX_KEYS} different keys`);
    return rows;
  }

  #refusal(cause: string): Error {
    return refusedAt(this.#name, this.#line, cause);
  }

  #takeLines(text: string, rows: Row[]): number {
    let start = 0;
    for (let end = search(LINE_END, text, 0); end >= 0; end = search(LINE_END, text, start)) {
      const line = text.slice(start, end).trim();
      if (line !== '') rows.push(this.#rowOf(line));
      this.#line++;
      start = end + 1;
    }
    return start;
  }

  #takeObjects(text: string, rows: Row[]): number {
    for (let position = 0; ; ) {
      const start = search(NOT_SPACE, text, position);
      this.#line += countLineFeeds(text.slice(position, start < 0 ? undefined : start));
      if (start < 0) return text.length;
      const mark = text[start]!;
      if (!this.#expected.includes(mark)) {
        const wanted = [...this.#expected].map((one) => (one === '{' ? 'an object' : `"${one}"`)).join(' or ');
        throw this.#refusal(`the JSON has ${JSON.stringify(mark)} where ${wanted || 'the end'} should be`);
      }
      position = mark === '{' ? endOfValue(text, start) : start + 1;
      if (position < 0) return start;
      if (mark === '{') {
        const object = text.slice(start, position);
        const row = this.#rowOf(object);
        // Only line ends tell for sure where a broken object stops and the next starts.
        if (row.fault) throw this.#refusal(row.fault);
        rows.push(row);
        this.#line += countLineFeeds(object);
      }
      if (this.#shape === 'array') this.#expected = mark === '{' ? ',]' : mark === ']' ? '' : '{]';
    }
  }

  /** `JSON.parse` checks the syntax but rounds numbers, so the values are then cut out of the text. */
  #rowOf(json: string): Row {
    const line = this.#line;
    const cells: Cell[] = [];
    try {
      JSON.parse(json);
    } catch (error) {
      return { line, cells, fault: `not valid JSON (${messageOf(error).replace(/\s+/g, ' ')})` };
    }
    if (json[0] !== '{') return { line, cells, fault: 'not a JSON object' };
    for (let at = json.indexOf('"'); at >= 0; at = json.indexOf('"', at)) {
      const keyEnd = endOfValue(json, at);
      const key = unquoted(json.slice(at, keyEnd));
      const start = search(NOT_SPACE, json, json.indexOf(':', keyEnd) + 1);
      at = '"{['.includes(json[start]!) ? endOfValue(json, start) : search(SCALAR_END, json, start);
      const text = json.slice(start, at);
      const position = this.#keys.positionOf(key);
      if (cells[position] !== undefined) return { line, cells, fault: `the key ${JSON.stringify(key)} appears twice` };
      cells[position] = text[0] === '"' ? unquoted(text) : text === 'null' ? null : { text };
    }
    return { line, cells };
  }
}

export function jsonShapeOf(head: string): JsonShape {
  const text = head.trimStart();
  if (text[0] === '[') return 'array';
  const [first = '', second = ''] = text.split(/\s*[\r\n]\s*/, 2);
  const end = endOfValue(first, 0);
  return end === first.length || (end < 0 && second[0] === '{' && !/[[:,]$/.test(first)) ? 'lines' : 'sequence';
}
