/**
 * JSON documents. A value of the type JSON is compact text in which every number keeps its kind: an integer has only
 * digits, a DECIMAL has a point, and a DOUBLE has an exponent. Keys stay in the order in which they were written.
 */

import { refused } from '../errors.ts';

export class JsonNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  get isInteger(): boolean {
    return !/[.e]/.test(this.text);
  }

  static ofDouble(value: number): JsonNumber {
    return new JsonNumber(value.toExponential());
  }
}

export type Json = null | boolean | string | JsonNumber | readonly Json[] | ReadonlyMap<string, Json>;

export const isJsonArray = (json: Json | undefined): json is readonly Json[] => Array.isArray(json);
export const isJsonObject = (json: Json | undefined): json is ReadonlyMap<string, Json> => json instanceof Map;

/** Doris's limits. */
const MAX_DEPTH = 100;
export const MAX_KEY_BYTES = 255;
const SHOWN_DIGITS = 15;
const LARGEINT_LIMIT = 2n ** 127n;

/** Twice what Doris stores by default. Read, a document takes many times its length. */
const MAX_LENGTH = 2 * 1024 * 1024;

function withinLimit(text: string): string {
  if (text.length > MAX_LENGTH) throw refused(`A JSON document cannot exceed the limit of ${MAX_LENGTH} characters`);
  return text;
}

/** Thrown for a document that is past one of those limits. */
export class NotStorable extends Error {}

/** The tokens of valid JSON, without its commas and colons. */
function* tokensOf(text: string): Generator<string, void> {
  const start = /["[\]{}]|[^\s",:[\]{}]+/g;
  const quoteOrEscape = /["\\]/g;
  for (let match = start.exec(text); match; match = start.exec(text)) {
    if (match[0] === '"') {
      quoteOrEscape.lastIndex = start.lastIndex;
      while (quoteOrEscape.exec(text)![0] !== '"') quoteOrEscape.lastIndex++;
      start.lastIndex = quoteOrEscape.lastIndex;
    }
    yield text.slice(match.index, start.lastIndex);
  }
}

/** JSON.parse would round long integers and move keys that look like numbers, so it only reads the strings. */
function treeOf(text: string, numberOf: (token: string) => JsonNumber): Json {
  const tokens = tokensOf(text);
  const next = (): string => tokens.next().value as string;
  const read = (token: string, depth: number): Json => {
    if (depth > MAX_DEPTH) throw new NotStorable();
    if (token === '[') {
      const items: Json[] = [];
      for (let item = next(); item !== ']'; item = next()) items.push(read(item, depth + 1));
      return items;
    }
    if (token !== '{') return /^["tfn]/.test(token) ? (JSON.parse(token) as Json) : numberOf(token);
    const entries = new Map<string, Json>();
    for (let keyToken = next(); keyToken !== '}'; keyToken = next()) {
      const [key, value] = [JSON.parse(keyToken) as string, read(next(), depth + 1)];
      if (Buffer.byteLength(key) > MAX_KEY_BYTES) throw new NotStorable();
      if (!entries.has(key)) entries.set(key, value);
    }
    return entries;
  };
  return read(next(), 0);
}

function writtenNumber(token: string): JsonNumber {
  const integer = /^-?\d{1,39}$/.test(token) ? BigInt(token) : undefined;
  if (integer !== undefined && integer < LARGEINT_LIMIT && integer >= -LARGEINT_LIMIT)
    return new JsonNumber(String(integer));
  if (!Number.isFinite(Number(token))) throw new NotStorable();
  return JsonNumber.ofDouble(Number(token));
}

/** Reads a user's text. Undefined if it is not JSON, or is past Doris's limits. */
export function parseJson(text: string): Json | undefined {
  try {
    JSON.parse(withinLimit(text));
    return treeOf(text, writtenNumber);
  } catch (error) {
    if (error instanceof SyntaxError || error instanceof NotStorable) return undefined;
    throw error;
  }
}

export const decodeJson = (value: string): Json => treeOf(value, (token) => new JsonNumber(token));

function printJson(json: Json, printNumber: (number: JsonNumber) => string): string {
  if (json instanceof JsonNumber) return printNumber(json);
  if (isJsonArray(json)) return `[${json.map((item) => printJson(item, printNumber))}]`;
  if (!isJsonObject(json)) return JSON.stringify(json);
  return `{${[...json].map(([key, item]) => `${JSON.stringify(key)}:${printJson(item, printNumber)}`)}}`;
}

function depthOf(json: Json): number {
  if (!isJsonArray(json) && !isJsonObject(json)) return 0;
  let deepest = 0;
  for (const item of json.values()) deepest = Math.max(deepest, depthOf(item) + 1);
  return deepest;
}

/** Undefined if functions have nested it more deeply than it could be read again. */
export const encodeJson = (json: Json): string | undefined =>
  depthOf(json) > MAX_DEPTH ? undefined : withinLimit(printJson(json, ({ text }) => text));

/** Doris shows a DOUBLE in JSON as C's `%.15g` does. */
function shownNumber({ text }: JsonNumber): string {
  if (!text.includes('e')) return text;
  const rounded = Number(Number(text).toPrecision(SHOWN_DIGITS));
  const [digits, exponent] = rounded.toExponential().split('e') as [string, string];
  if (Number(exponent) >= -4 && Number(exponent) < SHOWN_DIGITS) return String(rounded);
  return `${digits}e${exponent[0]}${exponent.slice(1).padStart(2, '0')}`;
}

export const showJson = (json: Json): string => printJson(json, shownNumber);

/** Text that reads back as the same document: a DOUBLE keeps all its digits, and a whole one gets a point. */
export const exactJson = (json: Json): string =>
  printJson(json, ({ text }) => (text.includes('e') ? String(Number(text)).replace(/^-?\d+$/, '$&.0') : text));

/** A value as clients see it. */
export const displayJson = (value: string): string => (/\de[+-]/.test(value) ? showJson(decodeJson(value)) : value);
