/** The functions of LATERAL VIEW, which make rows of their arguments. Each has a twin whose name ends in `_outer`. */
import {
  arrayType,
  BIGINT,
  BITMAP,
  DOUBLE,
  INT,
  JSON_TYPE,
  type SqlType,
  STRING,
  type StructType,
  type Value,
} from '../types.ts';
import { decodeBitmap } from '../values/bitmap.ts';
import { convertValue } from '../values/convert.ts';
import { isJsonObject } from '../values/json.ts';
import { documentOf, stored } from './json.ts';
import { asMap, numberedStruct } from './maps.ts';
import { allArrays, elementType, opened } from './nested.ts';
import { signed } from './sketches.ts';
import { splitBy } from './splitting.ts';

export interface GeneratorSignature {
  readonly args: readonly SqlType[];
  readonly columns: StructType['fields'];
}

export interface RowGenerator {
  readonly resolve: (types: readonly SqlType[]) => GeneratorSignature | undefined;
  /** NULL arguments give no rows. The cast to a tuple is the author's. */
  readonly rows: (args: never, types: readonly SqlType[]) => Iterable<readonly Value[]>;
}

const columnsOf = (types: readonly SqlType[]): StructType['fields'] => numberedStruct(types).fields;

const fixed =
  (args: readonly SqlType[], ...columns: SqlType[]): RowGenerator['resolve'] =>
  (types) =>
    types.length === args.length ? { args, columns: columnsOf(columns) } : undefined;

function* counted(count: number, rowAt: (index: number) => readonly Value[]): Iterable<readonly Value[]> {
  for (let index = 0; index < count; index++) yield rowAt(index);
}

const singly = (values: ArrayLike<Value>): Iterable<readonly Value[]> =>
  counted(values.length, (index) => [values[index]!]);

/** Several arrays run side by side, and the shorter ones are padded with NULL. */
function ofArrays(hasPosition: boolean): RowGenerator {
  return {
    resolve: (types) => {
      const args = allArrays(types);
      const position = hasPosition ? [{ name: 'pos', type: INT }] : [];
      return args && { args, columns: [...position, ...columnsOf(args.map(elementType))] };
    },
    rows: (args: (string | null)[], types) => {
      const arrays = args.map((arg, index) => opened(arg ?? '', types[index]!));
      return counted(Math.max(...arrays.map(({ length }) => length)), (index) => [
        ...(hasPosition ? [BigInt(index)] : []),
        ...arrays.map((array) => array[index] ?? null),
      ]);
    },
  };
}

function ofJsonArray(element: SqlType): RowGenerator {
  const array = arrayType(element);
  return {
    resolve: fixed([JSON_TYPE], element),
    rows: ([value]: [string | null]) =>
      singly(opened((convertValue(value ?? '[]', JSON_TYPE, array) as string | undefined) ?? '', array)),
  };
}

const GENERATORS = new Map<string, RowGenerator>(
  Object.entries({
    explode: ofArrays(false),
    posexplode: ofArrays(true),
    explode_map: {
      resolve: (types) => {
        const map = asMap(types[0]);
        return map && types.length === 1 ? { args: [map], columns: columnsOf([map.key, map.value]) } : undefined;
      },
      rows: ([value]: [string | null], [type]) => {
        const members = opened(value ?? '', type!);
        return counted(members.length / 2, (index) => members.slice(2 * index, 2 * index + 2));
      },
    },
    explode_numbers: {
      resolve: fixed([INT], INT),
      rows: ([count]: [bigint | null]) => counted(Number(count), (index) => [BigInt(index)]),
    },
    explode_split: {
      resolve: fixed([STRING, STRING], STRING),
      rows: ([text, separator]: [string | null, string | null]) =>
        singly(text === null || separator === null ? [] : splitBy(text, separator)),
    },
    explode_bitmap: {
      resolve: fixed([BITMAP], BIGINT),
      rows: ([value]: [string | null]) => {
        const members = decodeBitmap(value ?? '');
        return counted(members.length, (index) => [signed(members[index]!)]);
      },
    },
    explode_json_array_int: ofJsonArray(BIGINT),
    explode_json_array_double: ofJsonArray(DOUBLE),
    explode_json_array_string: ofJsonArray(STRING),
    explode_json_array_json: ofJsonArray(JSON_TYPE),
    explode_json_object: {
      resolve: fixed([JSON_TYPE], STRING, JSON_TYPE),
      rows: ([value]: [string | null]) => {
        const json = documentOf(value ?? 'null');
        return isJsonObject(json) ? [...json].map(([key, item]) => [key, item === null ? null : stored(item)]) : [];
      },
    },
  } satisfies Record<string, RowGenerator>),
);

export const GENERATOR_NAMES: readonly string[] = [...GENERATORS.keys()];

/** An outer generator gives one row of NULLs in place of none. */
export const isOuterGenerator = (name: string): boolean => name.endsWith('_outer');

export const findGenerator = (name: string): RowGenerator | undefined => GENERATORS.get(name.replace(/_outer$/, ''));
