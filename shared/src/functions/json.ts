/** Parsing JSON and reading from it. Text in place of a document is cast, so one that is not JSON gives NULL. */
import { ColoError, refused } from '../errors.ts';
import {
  arrayType,
  BIGINT,
  BOOLEAN,
  DOUBLE,
  fitsExact,
  INT,
  JSON_TYPE,
  LARGEINT,
  type SqlType,
  STRING,
  type Value,
} from '../types.ts';
import { convertValue } from '../values/convert.ts';
import { excerpt } from '../values/format.ts';
import {
  decodeJson,
  encodeJson,
  exactJson,
  isJsonArray,
  isJsonObject,
  type Json,
  JsonNumber,
  parseJson,
} from '../values/json.ts';
import { childrenOf, findAll, findAt, hasWildcard, type JsonPath, parseJsonPath } from '../values/json-path.ts';
import { type Resolver, type ScalarFunction, type Signature, takes } from './definition.ts';
import { matchesLike } from './like.ts';
import { packed } from './nested.ts';
import { spend } from './work.ts';

/** Reading a document costs about this many times as much as copying its text. */
const UNITS_PER_CHARACTER = 8;

export function documentOf(value: string): Json {
  spend(value.length * UNITS_PER_CHARACTER);
  return decodeJson(value);
}

export function stored(json: Json | undefined): string | null {
  if (json === undefined) return null;
  const value = encodeJson(json);
  if (value === undefined) throw refused('A JSON document cannot be nested this deeply');
  return value;
}

export function exactPath(text: string): JsonPath {
  const path = parseJsonPath(text);
  if (hasWildcard(path)) throw refused(`The JSON path '${excerpt(text)}' cannot have * or ** here`);
  return path;
}

/** Doris knows most of these under two names. */
export const jsonNames = (stem: string): string[] => [`json_${stem}`, `jsonb_${stem}`];

/** A document and one path or more. */
export const takesPaths: Resolver = (types) =>
  types.length >= 2
    ? { args: types.map((_, index) => (index === 0 ? JSON_TYPE : STRING)), result: JSON_TYPE }
    : undefined;

function extracted([value, ...paths]: [string, ...string[]]): Json | undefined {
  const json = documentOf(value);
  if (paths.length === 1) return findAt(json, parseJsonPath(paths[0]!));
  const found = paths.flatMap((path) => findAll(json, parseJsonPath(path)));
  return found.length > 0 ? found : undefined;
}

function atPath(names: string[], result: SqlType, read: (found: Json, signature: Signature) => Value): ScalarFunction {
  return {
    names,
    resolve: takes([JSON_TYPE, STRING], result),
    evaluate: (args: [string, string], signature) => {
      const found = extracted(args);
      return found === undefined ? null : read(found, signature);
    },
  };
}

const extractedAs = (suffix: string, type: SqlType, hasOldName = true): ScalarFunction =>
  atPath(
    [...jsonNames(`extract_${suffix}`), ...(hasOldName ? [`get_json_${suffix}`] : [])],
    type,
    (found) => convertValue(stored(found)!, JSON_TYPE, type) ?? null,
  );

function numberTypeName(number: JsonNumber): string {
  if (!number.isInteger) return number.text.includes('e') ? 'double' : 'Decimal128';
  return [INT, BIGINT].find((type) => fitsExact(BigInt(number.text), type))?.kind ?? 'largeint';
}

function typeNameOf(json: Json): string {
  if (json === null) return 'null';
  if (json instanceof JsonNumber) return numberTypeName(json);
  if (typeof json === 'object') return isJsonArray(json) ? 'array' : 'object';
  return typeof json === 'string' ? 'string' : 'bool';
}

/** As in Doris, two arrays are compared by counting the elements of the first that hold any of the second. */
function contains(whole: Json, part: Json): boolean {
  spend(1);
  if (isJsonArray(whole)) {
    if (!isJsonArray(part)) return whole.some((item) => contains(item, part));
    return whole.filter((item) => part.some((sought) => contains(item, sought))).length === part.length;
  }
  if (isJsonObject(whole))
    return isJsonObject(part) && [...part].every(([key, item]) => whole.has(key) && contains(whole.get(key)!, item));
  return whole instanceof JsonNumber ? part instanceof JsonNumber && whole.text === part.text : whole === part;
}

function pathsMatching(json: Json, pattern: string, path: string): string[] {
  spend(path.length);
  if (typeof json === 'string') return matchesLike(json, pattern) ? [path] : [];
  if (isJsonArray(json)) return json.flatMap((item, index) => pathsMatching(item, pattern, `${path}[${index}]`));
  if (!isJsonObject(json)) return [];
  const stepTo = (key: string): string => (/[\s.["]/.test(key) ? JSON.stringify(key) : key);
  return [...json].flatMap(([key, item]) => pathsMatching(item, pattern, `${path}.${stepTo(key)}`));
}

function searched([value, mode, pattern]: [string, string, string]): Value {
  if (!/^(one|all)$/i.test(mode))
    throw refused(`The function json_search takes 'one' or 'all', not '${excerpt(mode)}'`);
  const paths = pathsMatching(documentOf(value), pattern, '$');
  return stored(paths.length > 1 && mode.toLowerCase() === 'all' ? paths : paths[0]);
}

function parsed(text: string): string | null {
  spend(text.length * UNITS_PER_CHARACTER);
  return stored(parseJson(text));
}

function notJson(text: string): never {
  throw new ColoError('badValue', `'${excerpt(text)}' is not valid JSON`);
}

const isQuoted = (text: string): boolean => text.length > 1 && text.startsWith('"') && text.endsWith('"');

function unquoted(text: string): string {
  const json = isQuoted(text) ? parseJson(text) : text;
  return typeof json === 'string' ? json.toWellFormed() : notJson(text);
}

export const JSON_READING: readonly ScalarFunction[] = [
  {
    // For dumps: like Doris, Colo shows a DOUBLE in a document with only 15 digits.
    names: ['colo_exact_json'],
    resolve: takes([JSON_TYPE], STRING),
    evaluate: ([value]: [string]) => exactJson(documentOf(value)),
  },
  {
    names: jsonNames('parse'),
    resolve: takes([STRING], JSON_TYPE),
    evaluate: ([text]: [string]) => parsed(text) ?? notJson(text),
  },
  {
    names: jsonNames('parse_error_to_null'),
    resolve: takes([STRING], JSON_TYPE),
    evaluate: ([text]: [string]) => parsed(text),
  },
  {
    names: jsonNames('parse_error_to_value'),
    resolve: takes([STRING, JSON_TYPE], JSON_TYPE, 1),
    seesNulls: true,
    evaluate: ([text, fallback = '{}']: [string | null, (string | null)?]) =>
      text === null ? null : (parsed(text) ?? fallback),
  },
  {
    names: jsonNames('valid'),
    resolve: (types) =>
      types.length === 1 ? { args: [types[0]!.kind === 'json' ? JSON_TYPE : STRING], result: INT } : undefined,
    evaluate: ([text]: [string]) => BigInt(parsed(text) !== null),
  },
  { names: ['json_quote'], resolve: takes([STRING], STRING), evaluate: ([text]: [string]) => JSON.stringify(text) },
  { names: ['json_unquote'], resolve: takes([STRING], STRING), evaluate: ([text]: [string]) => unquoted(text) },
  { names: jsonNames('extract'), resolve: takesPaths, evaluate: (args: [string, string]) => stored(extracted(args)) },
  {
    names: ['json_extract_no_quotes'],
    resolve: takesPaths,
    evaluate: (args: [string, string]) => {
      const found = extracted(args);
      return stored(typeof found === 'string' && isQuoted(found) ? found.slice(1, -1) : found);
    },
  },
  extractedAs('string', STRING),
  extractedAs('int', INT),
  extractedAs('bigint', BIGINT),
  extractedAs('double', DOUBLE),
  extractedAs('largeint', LARGEINT, false),
  extractedAs('bool', BOOLEAN, false),
  atPath(jsonNames('extract_isnull'), BOOLEAN, (found) => found === null),
  atPath(jsonNames('type'), STRING, typeNameOf),
  {
    names: jsonNames('exists_path'),
    resolve: takes([JSON_TYPE, STRING], BOOLEAN),
    evaluate: (args: [string, string]) => extracted(args) !== undefined,
  },
  {
    names: ['json_length'],
    resolve: takes([JSON_TYPE, STRING], INT, 1),
    evaluate: ([value, path = '$']: [string, string?]) => {
      const found = extracted([value, path]);
      if (found === undefined) return null;
      return BigInt(isJsonArray(found) || isJsonObject(found) ? childrenOf(found).length : 1);
    },
  },
  {
    names: jsonNames('keys'),
    resolve: takes([JSON_TYPE, STRING], arrayType(STRING), 1),
    evaluate: ([value, path = '$']: [string, string?], { result }) => {
      const found = findAt(documentOf(value), exactPath(path));
      return isJsonObject(found) ? packed([...found.keys()], result) : null;
    },
  },
  {
    names: ['json_contains'],
    resolve: takes([JSON_TYPE, JSON_TYPE, STRING], BOOLEAN, 1),
    evaluate: ([value, part, path = '$']: [string, string, string?]) => {
      const found = extracted([value, path]);
      return found === undefined ? null : contains(found, documentOf(part));
    },
  },
  { names: ['json_search'], resolve: takes([JSON_TYPE, STRING, STRING], JSON_TYPE), evaluate: searched },
  {
    names: ['strip_null_value'],
    resolve: takes([JSON_TYPE], JSON_TYPE),
    evaluate: ([value]: [string]) => (value === 'null' ? null : value),
  },
];
