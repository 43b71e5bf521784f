/** Aggregates that gather a group's values into text, an ARRAY or a MAP. */
import { type Resolver, takes } from '../functions/definition.ts';
import { reserveResult, TextBuilder } from '../functions/text-limits.ts';
import { arrayType, INT, mapType, type NestedType, STRING, textLength, type Value } from '../types.ts';
import { pack, unpack } from '../values/packed.ts';
import { type AggregateCall, type AggregateFunction, defineAggregate, isComparable, keeping } from './definition.ts';

export function packResult(members: readonly Value[], { result }: AggregateCall): string {
  reserveResult(members.reduce((length: number, member) => length + 1 + textLength(member), 0));
  return pack(members, result as NestedType);
}

const valueAndLimit: Resolver = ([value, ...rest]) =>
  value && rest.length <= 1 ? { args: [value, ...rest.map(() => INT)], result: arrayType(value) } : undefined;
const limitOf = ({ constants: [, limit] }: AggregateCall): number =>
  typeof limit === 'bigint' && limit >= 0n ? Number(limit) : Infinity;

const sameArray: Resolver = (args) =>
  args.length === 1 && args[0]!.kind === 'array' && isComparable(args[0]!) ? { args, result: args[0]! } : undefined;
const membersOf = (array: string, call: AggregateCall): Value[] => unpack(array, call.result as NestedType);

function addUpTo(limit: number, set: Set<Value>, values: Iterable<Value>): void {
  for (const value of values) if (set.size < limit) set.add(value);
}

function intersect(state: { common?: Set<Value> }, values: readonly Value[]): void {
  const { common } = state;
  state.common = new Set(common ? values.filter((value) => common.has(value)) : values);
}

export const COLLECTIONS: readonly AggregateFunction[] = [
  defineAggregate<{ texts: string[]; separator: string }>({
    names: ['group_concat'],
    resolve: takes([STRING, STRING], STRING, 1),
    dependsOnOrder: true,
    takesOrder: true,
    create: () => ({ texts: [], separator: '' }),
    // Where the separator is a column, the first row's is used throughout.
    add(state, [text, separator = ',']: [string, string?]) {
      if (state.texts.push(text) === 1) state.separator = separator;
    },
    merge(state, other) {
      if (state.texts.length === 0) state.separator = other.separator;
      for (const text of other.texts) state.texts.push(text);
    },
    finish({ texts, separator }) {
      const joined = new TextBuilder();
      for (const [index, text] of texts.entries()) joined.add(index === 0 ? text : separator + text);
      return texts.length === 0 ? null : joined.toString();
    },
  }),
  defineAggregate<Value[]>({
    names: ['array_agg'],
    resolve: (args) => (args.length === 1 ? { args, result: arrayType(args[0]!) } : undefined),
    seesNulls: true,
    dependsOnOrder: true,
    ...keeping(([value]: [Value]) => value),
    finish: packResult,
  }),
  defineAggregate<Value[]>({
    names: ['collect_list', 'group_array'],
    resolve: valueAndLimit,
    constantArgs: [1],
    dependsOnOrder: true,
    create: () => [],
    add(values, [value]: [Value], call) {
      if (values.length < limitOf(call)) values.push(value);
    },
    merge(values, others, call) {
      for (const value of others.slice(0, limitOf(call) - values.length)) values.push(value);
    },
    finish: packResult,
  }),
  defineAggregate<Set<Value>>({
    names: ['collect_set', 'group_uniq_array'],
    resolve: (types, constants) => (types.every(isComparable) ? valueAndLimit(types, constants) : undefined),
    constantArgs: [1],
    dependsOnOrder: true,
    create: () => new Set(),
    add: (values, [value]: [Value], call) => addUpTo(limitOf(call), values, [value]),
    merge: (values, others, call) => addUpTo(limitOf(call), values, others),
    finish: (values, call) => packResult([...values], call),
  }),
  defineAggregate<Set<Value>>({
    names: ['group_array_union'],
    resolve: sameArray,
    dependsOnOrder: true,
    create: () => new Set(),
    add: (values, [array]: [string], call) => addUpTo(Infinity, values, membersOf(array, call)),
    merge: (values, others) => addUpTo(Infinity, values, others),
    finish: (values, call) => packResult([...values], call),
  }),
  defineAggregate<{ common?: Set<Value> }>({
    names: ['group_array_intersect'],
    // As in Doris, a NULL has nothing in common with any array.
    seesNulls: true,
    resolve: sameArray,
    dependsOnOrder: true,
    create: () => ({}),
    add: (state, [array]: [string | null], call) => intersect(state, membersOf(array ?? '', call)),
    merge: (state, { common }) => common && intersect(state, [...common]),
    finish: ({ common = [] }, call) => packResult([...common], call),
  }),
  ...[['map_agg', 'map_agg_v2'], ['map_agg_v1']].map((names) =>
    defineAggregate<Map<Value, Value>>({
      names,
      resolve: (args) =>
        args.length === 2 && isComparable(args[0]!) ? { args, result: mapType(args[0]!, args[1]!) } : undefined,
      seesNulls: true,
      dependsOnOrder: true,
      create: () => new Map(),
      add(entries, [key, value]: [Value, Value], { name }) {
        if (!entries.has(key) && (key !== null || name !== 'map_agg_v1')) entries.set(key, value);
      },
      merge(entries, others) {
        for (const [key, value] of others) if (!entries.has(key)) entries.set(key, value);
      },
      finish: (entries, call) => packResult([...entries].flat(), call),
    }),
  ),
];
