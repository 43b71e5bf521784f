/** Maps and structs, and the subscript and size that they share with arrays. */
import { refused } from '../errors.ts';
import {
  arrayType,
  BIGINT,
  BOOLEAN,
  isComplex,
  type MapType,
  mapType,
  NULL_TYPE,
  type SqlType,
  STRING,
  type StructType,
  structType,
  typeName,
  type Value,
} from '../types.ts';
import { excerpt } from '../values/format.ts';
import { withoutRepeatedKeys } from '../values/packed.ts';
import { commonTypeOf, type Resolver, type ScalarFunction, type Signature } from './definition.ts';
import { asArray, elementType, type Members, nested, packed, typeWithMembers } from './nested.ts';

const keysOf = <Item>(members: readonly Item[]): Item[] => members.filter((_, index) => index % 2 === 0);
const valuesOf = <Item>(members: readonly Item[]): Item[] => members.filter((_, index) => index % 2 === 1);

/** A bare NULL stands for a map too. */
export const asMap = (type: SqlType | undefined): MapType | undefined =>
  type?.kind === 'map' ? type : type?.kind === 'null' ? mapType(NULL_TYPE, NULL_TYPE) : undefined;

/** A map, and then a key or a value, or both, to look for in it. */
function takesMap(result: (map: MapType) => SqlType, ...sought: ('key' | 'value')[]): Resolver {
  return ([first, ...rest]) => {
    const given = asMap(first);
    if (!given || rest.length !== sought.length) return undefined;
    const met = (part: 'key' | 'value'): SqlType =>
      typeWithMembers(given[part], rest[sought.indexOf(part)] ?? NULL_TYPE);
    const map = mapType(met('key'), met('value'));
    return { args: [map, ...sought.map((part) => map[part])], result: result(map) };
  };
}

/** A field goes by its name, in any letter case, or by its position from 1. */
export function fieldIndex(struct: StructType, key: Value): number {
  const index = struct.fields.findIndex(({ name }, position) =>
    typeof key === 'string' ? name.toLowerCase() === key.toLowerCase() : key === BigInt(position + 1),
  );
  if (index < 0) throw refused(`There is no field ${excerpt(String(key))} in ${typeName(struct)}`);
  return index;
}

const takesField: Resolver = ([struct, key, ...rest], [, constant]) => {
  if (struct?.kind === 'null' && key) return { args: [arrayType(NULL_TYPE), BIGINT], result: NULL_TYPE };
  if (struct?.kind !== 'struct' || !key || rest.length > 0 || constant === undefined) return undefined;
  return { args: [struct, key], result: struct.fields[fieldIndex(struct, constant)]!.type };
};

const takesSubscript: Resolver = (types, constants) => {
  const array = asArray(types[0]);
  if (array) return types.length === 2 ? { args: [array, BIGINT], result: array.element } : undefined;
  return takesMap((map) => map.value, 'key')(types, constants) ?? takesField(types, constants);
};

/** An array's elements count from 1, or from -1 at its end. */
function subscripted([members, key]: [Members, Value], { args: [type] }: Signature): Value {
  if (type!.kind === 'struct') return members[fieldIndex(type!, key)]!;
  if (type!.kind === 'map') return valuesOf(members)[keysOf(members).indexOf(key)] ?? null;
  const position = Number(key);
  return position === 0 ? null : (members.at(position > 0 ? position - 1 : position) ?? null);
}

const takesPairs: Resolver = (types) => {
  const map = mapType(commonTypeOf(keysOf(types)), commonTypeOf(valuesOf(types)));
  if (types.length % 2 === 1 || isComplex(map.key)) return undefined;
  return { args: types.map((_, index) => (index % 2 === 0 ? map.key : map.value)), result: map };
};

const takesNamedFields: Resolver = (types, constants) => {
  const names = keysOf(constants).filter((name) => typeof name === 'string');
  if (types.length === 0 || types.length !== 2 * names.length) return undefined;
  const fields = names.map((name, index) => ({ name: name.toLowerCase(), type: types[2 * index + 1]! }));
  if (new Set(fields.map(({ name }) => name)).size < fields.length)
    throw refused('A struct cannot have two fields of one name');
  return { args: fields.flatMap(({ type }) => [STRING, type]), result: structType(fields) };
};

export const numberedStruct = (types: readonly SqlType[]): StructType =>
  structType(types.map((type, index) => ({ name: `col${index + 1}`, type })));

const entriesType = ({ key, value }: MapType): SqlType =>
  arrayType(
    structType([
      { name: 'key', type: key },
      { name: 'value', type: value },
    ]),
  );

const making = (name: string, resolve: Resolver, evaluate: (args: Members) => Members): ScalarFunction =>
  nested({ names: [name], resolve, opens: 0, takesNulls: true, evaluate });

const ofMap = (
  name: string,
  resolve: Resolver,
  compute: (members: Members, ...sought: Value[]) => Value | Members,
): ScalarFunction =>
  nested({
    names: [name],
    resolve,
    takesNulls: true,
    evaluate: ([members, ...sought]: [Members, ...Value[]]) => compute(members, ...sought),
  });

export const MAPS: readonly ScalarFunction[] = [
  nested({ names: ['element_at'], resolve: takesSubscript, takesNulls: true, evaluate: subscripted }),
  nested({ names: ['struct_element'], resolve: takesField, evaluate: subscripted }),
  nested({
    names: ['size', 'array_size', 'cardinality', 'map_size'],
    resolve: (types) => {
      const type = asArray(types[0]) ?? asMap(types[0]);
      return type && types.length === 1 ? { args: [type], result: BIGINT } : undefined;
    },
    evaluate: ([{ length }]: [Members], { args }) => BigInt(args[0]!.kind === 'map' ? length / 2 : length),
  }),
  making('map', takesPairs, withoutRepeatedKeys),
  making(
    'struct',
    (types) => (types.length > 0 ? { args: types, result: numberedStruct(types) } : undefined),
    (fields) => fields,
  ),
  making('named_struct', takesNamedFields, valuesOf),
  ofMap(
    'map_keys',
    takesMap((map) => arrayType(map.key)),
    keysOf,
  ),
  ofMap(
    'map_values',
    takesMap((map) => arrayType(map.value)),
    valuesOf,
  ),
  ofMap(
    'deduplicate_map',
    takesMap((map) => map),
    withoutRepeatedKeys,
  ),
  ofMap(
    'map_contains_key',
    takesMap(() => BOOLEAN, 'key'),
    (members, key) => keysOf(members).includes(key),
  ),
  ofMap(
    'map_contains_value',
    takesMap(() => BOOLEAN, 'value'),
    (members, value) => valuesOf(members).includes(value),
  ),
  ofMap(
    'map_contains_entry',
    takesMap(() => BOOLEAN, 'key', 'value'),
    (members, key, value) => keysOf(members).some((one, index) => one === key && members[2 * index + 1] === value),
  ),
  nested({
    names: ['map_entries'],
    resolve: takesMap(entriesType),
    evaluate: ([members]: [Members], { result }) =>
      keysOf(members).map((key, index) => packed([key, members[2 * index + 1]!], elementType(result))),
  }),
];
