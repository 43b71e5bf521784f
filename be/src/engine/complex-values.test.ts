// The kernels of arrays, maps, structs and JSON against the definitions, and nested Arrow columns against the FE's reader.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cellReader } from '#shared/arrow/cells';
import { decodeBatchHeader } from '#shared/arrow/messages';
import { findFunction } from '#shared/functions/registry';
import {
  arrayType,
  BIGINT,
  BOOLEAN,
  DOUBLE,
  decimalType,
  INT,
  isNested,
  JSON_TYPE,
  mapType,
  memberTypes,
  STRING,
  structType,
  TINYINT,
  typeName,
} from '#shared/types';
import { convertValue } from '#shared/values/convert';
import { pack, withoutRepeatedKeys } from '#shared/values/packed';
import { expectSameAsDefinition, inScope, memory, presentValues, TYPES, text } from '../../../tests/support/kernels.ts';
import { decodeFrame } from '../exchange/frames.ts';
import { encodeBatch } from './arrow-codec.ts';
import { JSON_KERNELS } from './json-functions.ts';
import { NESTED_KERNELS } from './nested-functions.ts';
import { readValues, writeValues } from './values.ts';

fc.configureGlobal({ seed: 1, numRuns: 300 });

const flatTypes = fc.constantFrom(...TYPES, STRING, STRING);
const structOf = (types) => structType(types.map((type, index) => ({ name: `f${index}`, type })));
const nestedOf = (members) =>
  fc.oneof(
    members.map(arrayType),
    fc.tuple(flatTypes, members).map(([key, value]) => mapType(key, value)),
    fc.array(members, { minLength: 1, maxLength: 3 }).map(structOf),
  );
const anyTypes = fc.oneof(flatTypes, flatTypes, nestedOf(flatTypes));

/** Few distinct members, so that a value that is sought is often there. */
function valuesOf(type) {
  if (!isNested(type))
    return fc.option(fc.oneof(presentValues(type), fc.constantFrom(...fc.sample(presentValues(type), 2))));
  const entries = fc.array(
    fc.tuple(...memberTypes(type).map(valuesOf)),
    type.kind === 'struct' ? { minLength: 1, maxLength: 1 } : { maxLength: 4 },
  );
  return fc.option(
    entries.map((all) => pack(type.kind === 'map' ? withoutRepeatedKeys(all.flat()) : all.flat(), type)),
  );
}

const rowsOf = (cells) => fc.array(fc.tuple(...cells), { minLength: 1, maxLength: 4 });
const column = (type, cells = valuesOf(type)) => ({ type, cells });
const constant = (type, cells) => ({ type, cells, isConstant: true });
const places = fc.option(fc.oneof(fc.bigInt(-5n, 5n), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)));
const separators = fc.constantFrom('a', 'ab', '北', '\0', '', null);

const sought = anyTypes.map((type) => [column(arrayType(type)), column(type)]);
const byKey = fc.tuple(flatTypes, anyTypes).map(([key, value]) => [column(mapType(key, value)), column(key)]);
const byField = fc
  .array(anyTypes, { minLength: 2, maxLength: 3 })
  .map((types) => [column(structOf(types)), constant(STRING, fc.constantFrom('f0', 'F1'))]);
const arraysOf = (types) => types.map((type) => [column(arrayType(type))]);
const ARGUMENTS = {
  array: fc.tuple(anyTypes, fc.integer({ min: 1, max: 3 })).map(([type, count]) => Array(count).fill(column(type))),
  struct: fc.array(
    anyTypes.map((type) => column(type)),
    { minLength: 1, maxLength: 3 },
  ),
  named_struct: anyTypes.map((type) =>
    ['a', 'b'].flatMap((name) => [constant(STRING, fc.constant(name)), column(type)]),
  ),
  map: fc.tuple(anyTypes, fc.constantFrom(column, constant), fc.constantFrom(1, 2)).map(([type, key, pairs]) =>
    Array(pairs)
      .fill([key(STRING, separators), column(type)])
      .flat(),
  ),
  size: fc.oneof(sought, byKey).map(([first]) => [first]),
  array_position: sought,
  array_contains: sought,
  map_contains_key: byKey,
  element_at: fc.oneof(
    sought.map(([array]) => [array, column(BIGINT, places)]),
    byKey,
    byField,
  ),
  struct_element: byField,
  map_keys: byKey.map(([map]) => [map]),
  map_values: byKey.map(([map]) => [map]),
  array_filter: sought.map(([array]) => [array, column(arrayType(BOOLEAN))]),
  array_min: arraysOf(flatTypes),
  array_max: arraysOf(flatTypes),
  array_sum: arraysOf(fc.constantFrom(BIGINT, DOUBLE, decimalType(38, 10))),
  split_by_string: fc.constant([column(STRING), constant(STRING, separators)]),
  array_join: fc.constant([column(arrayType(STRING)), constant(STRING, separators)]),
};

function check(name, argumentLists, result) {
  const calls = argumentLists.chain((args) =>
    fc.record({
      types: fc.constant(args.map(({ type }) => type)),
      areConstant: fc.constant(args.map(({ isConstant }) => isConstant)),
      rows: rowsOf(args.map(({ cells }) => cells)),
    }),
  );
  fc.assert(
    fc.property(calls, ({ types, areConstant, rows }) => {
      const constants = [...rows[0]];
      for (const index of types.keys()) if (!areConstant[index]) delete constants[index];
      const signature = result ? { args: types, result } : findFunction(name).resolve(types, constants);
      for (const some of [rows, rows.slice(0, 1)]) expectSameAsDefinition(name, signature, some, constants);
    }),
  );
}

test.each(NESTED_KERNELS.map(([name]) => name))('%s computes what its definition does', (name) =>
  check(name, ARGUMENTS[name]),
);

test('nested values go to Arrow and back, and the FE reads the same from it', () => {
  const columns = nestedOf(anyTypes).chain((type) =>
    fc.tuple(fc.constant(type), fc.array(valuesOf(type), { maxLength: 9 })),
  );
  fc.assert(
    fc.property(columns, ([type, values]) =>
      inScope((_, arena) => {
        const { bytes } = encodeBatch(arena, [writeValues(arena, type, values)], values.length);
        expect(readValues(memory, decodeFrame(arena, bytes, [type]).vectors[0], values.length)).toEqual(values);
        const [layout] = decodeBatchHeader(bytes, [type]).columns;
        const cells = cellReader(type, layout, ({ offset, length }) => bytes.subarray(offset, offset + length));
        expect(values.map((_, row) => (cells.isNull(row) ? null : cells.value(row)))).toEqual(values);
      }),
    ),
  );
});

const joined = (...parts) => fc.tuple(...parts).map((all) => all.join(''));
const oneOf = (words) => fc.constantFrom(...words.split('|'));
const numbers = joined(
  oneOf('||-'),
  fc.oneof(oneOf('0|7|120|300|123456789012345|9007199254740993|01|'), fc.bigInt(0n, 10n ** 40n)),
  oneOf('|||.0|.5|.050|.000001|.1234567890123|.'),
  oneOf('|||e0|E+2|e-7|e21|e288|e-310|e400|e'),
);
const strings = fc.oneof(text.map(JSON.stringify), oneOf(String.raw`"1e+2"|"12"|"\u0041"|"\/"|"\x"|"\n\"\\"|"],}"`));
const keys = oneOf(String.raw`"a"|"b"|"a"|"\u0061"|"北 \""|""`);
const space = oneOf('||| |\n\t');
const { documents } = fc.letrec((tie) => ({
  documents: joined(
    space,
    fc.oneof(
      { maxDepth: 3 },
      fc.oneof(numbers, strings, oneOf('true|false|null')),
      fc.array(tie('documents'), { maxLength: 3 }).map((items) => `[${items}]`),
      fc
        .array(joined(space, keys, space, fc.constant(':'), tie('documents')), { maxLength: 3 })
        .map((items) => `{${items}}`),
    ),
    space,
  ),
}));
const damaged = fc
  .tuple(documents, fc.nat(12), oneOf('|,|]|}|"|x'))
  .map(([all, at, mark]) => all.slice(0, at) + mark + all.slice(at + 1));
const deep = fc.constantFrom(64, 65, 100, 101, 102).map((depth) => `${'['.repeat(depth)}1${']'.repeat(depth)}`);
const written = column(
  STRING,
  fc.option(fc.oneof(documents, documents, damaged, deep).map((all) => all.toWellFormed())),
);
const stored = column(
  JSON_TYPE,
  fc.oneof(
    documents.map((all) => convertValue(all, STRING, JSON_TYPE) ?? null),
    presentValues(decimalType(9, 2)).map((value) => convertValue(value, decimalType(9, 2), JSON_TYPE)),
  ),
);
const paths = fc
  .array(oneOf(String.raw`.a|.b|."北 \""|[0]|[0]|[1]|[2]|[last]|.*|[`), { maxLength: 2 })
  .map((steps) => `$${steps.join('')}`);

test.each(JSON_KERNELS.map(([name]) => name))('%s computes what its definition does', (name) =>
  check(name, fc.constant(name.includes('parse') ? [written] : [stored, constant(STRING, paths)])),
);

test.each(
  [
    [written, JSON_TYPE],
    [column(STRING, numbers), JSON_TYPE],
    [column(STRING, numbers), DOUBLE],
    ...[STRING, TINYINT, BIGINT, DOUBLE, decimalType(9, 2)].map((to) => [stored, to]),
    ...[BIGINT, DOUBLE, TINYINT].map((to) => [column(arrayType(INT)), arrayType(to)]),
    [column(arrayType(STRING)), arrayType({ kind: 'varchar', length: 3 })],
  ].map(([from, to]) => [typeName(from.type), typeName(to), from, to]),
)('a cast of %s to %s gives what its definition does', (_from, _to, from, to) =>
  check('$cast', fc.constant([from]), to),
);
