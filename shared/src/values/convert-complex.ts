/** Conversions to and from ARRAY, MAP, STRUCT, JSON and VARBINARY. A member that does not convert becomes NULL. */
import { refused } from '../errors.ts';
import {
  DOUBLE,
  isComplex,
  isExact,
  isFloating,
  isNested,
  isSketch,
  isText,
  memberTypes,
  type NestedType,
  type SqlType,
  STRING,
  sameType,
  type Value,
} from '../types.ts';
import { formatValue } from './format.ts';
import {
  decodeJson,
  encodeJson,
  isJsonArray,
  isJsonObject,
  type Json,
  JsonNumber,
  MAX_KEY_BYTES,
  parseJson,
  showJson,
} from './json.ts';
import { splitMembers, unquoted } from './nested-text.ts';
import { bytesOfText, pack, unpack, withoutRepeatedKeys } from './packed.ts';

type Present = NonNullable<Value>;
type Convert = (value: Present, from: SqlType, to: SqlType) => Present | undefined;

/** Whether a cast between two types, of which one at least is complex, has a meaning. */
export function canConvertComplex(from: SqlType, to: SqlType): boolean {
  if (from.kind === 'null' || sameType(from, to) || !(isComplex(from) || isComplex(to))) return true;
  if (isSketch(from) || isSketch(to)) return false;
  if (isText(from) || isText(to)) return true;
  if (from.kind === 'varbinary' || to.kind === 'varbinary') return false;
  if (to.kind === 'json') return true;
  if (from.kind === 'json') return isNested(to) || isExact(to) || isFloating(to) || to.kind === 'boolean';
  if (!isNested(from) || !isNested(to) || from.kind !== to.kind) return false;
  const [sources, targets] = [memberTypes(from), memberTypes(to)];
  return sources.length === targets.length && sources.every((type, index) => canConvertComplex(type, targets[index]!));
}

function packAs<Source>(
  sources: readonly Source[],
  type: NestedType,
  convert: (source: Source, to: SqlType, index: number) => Value | undefined,
): string {
  const types = memberTypes(type);
  const members = sources.map(
    (source, index) => convert(source, types[index % types.length]!, index % types.length) ?? null,
  );
  return pack(type.kind === 'map' ? withoutRepeatedKeys(members) : members, type);
}

export function checkedKey(key: Json): string {
  if (typeof key !== 'string') throw refused('The key of a JSON object cannot be NULL');
  if (Buffer.byteLength(key) > MAX_KEY_BYTES)
    throw refused(`The key of a JSON object cannot exceed ${MAX_KEY_BYTES} bytes`);
  return key;
}

/** Text stays a JSON string; only a cast parses it. */
export function jsonOf(value: Value, type: SqlType): Json {
  if (value === null || typeof value === 'boolean') return value;
  if (type.kind === 'json') return decodeJson(value as string);
  if (isExact(type)) return new JsonNumber(formatValue(value, type));
  if (isFloating(type)) return JsonNumber.ofDouble(value as number);
  if (!isNested(type)) return formatValue(value, type);
  const types = memberTypes(type);
  const items = unpack(value as string, type).map((member, index) => jsonOf(member, types[index % types.length]!));
  if (type.kind === 'array') return items;
  if (type.kind === 'struct') return new Map(items.map((item, index) => [type.fields[index]!.name, item]));
  const keyOf = (key: Json): string => checkedKey(key === null || typeof key === 'string' ? key : showJson(key));
  return new Map(items.flatMap((key, index) => (index % 2 === 0 ? [[keyOf(key), items[index + 1]!] as const] : [])));
}

/** NULL for JSON's null, and undefined for what does not convert. */
export function valueOfJson(json: Json, to: SqlType, convert: Convert): Value | undefined {
  if (to.kind === 'json') return encodeJson(json);
  if (json === null) return null;
  if (typeof json === 'string') return convert(json, STRING, to);
  if (isText(to)) return showJson(json);
  if (typeof json === 'boolean') return convert(json, { kind: 'boolean' }, to);
  if (json instanceof JsonNumber)
    return json.text.includes('e') || to.kind === 'boolean'
      ? convert(Number(json.text), DOUBLE, to)
      : convert(json.text, STRING, to);
  const member = (item: Json, type: SqlType): Value | undefined => valueOfJson(item, type, convert);
  if (to.kind === 'array') return isJsonArray(json) ? packAs(json, to, member) : undefined;
  if (!isJsonObject(json)) return undefined;
  if (to.kind === 'map') return packAs([...json].flat() as Json[], to, member);
  return to.kind === 'struct'
    ? packAs(
        to.fields.map(({ name }) => json.get(name) ?? null),
        to,
        member,
      )
    : undefined;
}

function parseNested(text: string, to: NestedType, convert: Convert): string | undefined {
  const texts = splitMembers(text, to);
  return (
    texts &&
    packAs(texts, to, (one, type) =>
      one === 'null' ? null : convert(type.kind === 'json' ? one : unquoted(one), STRING, type),
    )
  );
}

export function convertComplex(value: Present, from: SqlType, to: SqlType, convert: Convert): Present | undefined {
  if (sameType(from, to)) return value;
  if (!canConvertComplex(from, to)) return undefined;
  if (to.kind === 'varbinary') return bytesOfText(value as string);
  if (to.kind === 'json') {
    const json = isText(from) ? parseJson(value as string) : jsonOf(value, from);
    return json === undefined ? undefined : encodeJson(json);
  }
  if (from.kind === 'json' && isText(to) && value === 'null') return value;
  if (from.kind === 'json') return valueOfJson(decodeJson(value as string), to, convert) ?? undefined;
  if (!isNested(to)) return undefined;
  if (!isNested(from)) return parseNested(value as string, to, convert);
  const sources = memberTypes(from);
  return packAs(unpack(value as string, from), to, (member, type, index) =>
    member === null || sameType(sources[index]!, type) ? member : convert(member, sources[index]!, type),
  );
}
