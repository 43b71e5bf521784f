/** Making and changing JSON documents. Text among the values becomes a JSON string, and NULL becomes JSON's null. */
import { range } from '../collections.ts';
import { isSketch, JSON_TYPE, type SqlType, STRING, type Value } from '../types.ts';
import { checkedKey, jsonOf } from '../values/convert-complex.ts';
import { compareValues } from '../values/format.ts';
import { isJsonArray, isJsonObject, type Json, JsonNumber } from '../values/json.ts';
import { follow, type Step } from '../values/json-path.ts';
import { type Resolver, type ScalarFunction, type Signature, takes } from './definition.ts';
import { documentOf, exactPath, jsonNames, stored, takesPaths } from './json.ts';
import { spend } from './work.ts';

/** `typeAt` gives the type of an argument that is not a value. */
function takesValues(fits: (count: number) => boolean, typeAt?: (index: number) => SqlType | undefined): Resolver {
  return (types) =>
    fits(types.length) && !types.some(isSketch)
      ? { args: types.map((type, index) => typeAt?.(index) ?? type), result: JSON_TYPE }
      : undefined;
}

const valuesOf = (args: readonly Value[], { args: types }: Signature): Json[] =>
  args.map((arg, index) => jsonOf(arg, types[index]!));

const objectOf = (pairs: readonly Json[]): Json =>
  new Map(range(pairs.length / 2).map((index) => [checkedKey(pairs[2 * index]!), pairs[2 * index + 1]!]));

/** Gives what stands in place of the value at a path, or undefined for nothing. It gets undefined if none is there. */
type Edit = (old: Json | undefined) => Json | undefined;

/** An index past an array's end appends, and one past a single value makes an array of the two. */
function edited(json: Json, [step, ...rest]: readonly Step[], edit: Edit): Json | undefined {
  if (!step) return edit(json);
  const [old] = follow(json, step);
  const child = old !== undefined ? edited(old, rest, edit) : rest.length === 0 ? edit(undefined) : undefined;
  if (child === old) return json;
  if (step.kind === 'key' && isJsonObject(json)) {
    spend(json.size);
    const entries = new Map(json);
    if (child === undefined) entries.delete(step.key);
    else entries.set(checkedKey(step.key), child);
    return entries;
  }
  if (step.kind !== 'index') return json;
  if (!isJsonArray(json)) return old === undefined ? [json, child!] : child;
  spend(json.length);
  if (old === undefined) return [...json, child!];
  return child === undefined ? json.toSpliced(step.index, 1) : json.with(step.index, child);
}

function modifying(stem: string, choose: (old: Json | undefined, value: Json) => Json | undefined): ScalarFunction {
  return {
    names: jsonNames(stem),
    resolve: takesValues(
      (count) => count >= 3 && count % 2 === 1,
      (index) => (index === 0 ? JSON_TYPE : index % 2 === 1 ? STRING : undefined),
    ),
    seesNulls: true,
    evaluate: (args: Value[], signature) => {
      if (args.some((arg, index) => arg === null && (index === 0 || index % 2 === 1))) return null;
      const values = valuesOf(args, signature);
      let json = values[0]!;
      for (let index = 1; index < args.length; index += 2)
        json = edited(json, exactPath(args[index] as string).steps, (old) => choose(old, values[index + 1]!))!;
      return stored(json);
    },
  };
}

function removed([value, ...paths]: [string, ...string[]]): Value {
  const without = (json: Json, path: string): Json => edited(json, exactPath(path).steps, () => undefined) ?? json;
  return stored(paths.reduce(without, documentOf(value)));
}

/** Applies `change` to every value in a document, from the innermost on. */
function throughout(names: string[], change: (json: Json) => Json): ScalarFunction {
  const visit = (json: Json): Json => {
    if (isJsonArray(json)) return change(json.map(visit));
    return change(isJsonObject(json) ? new Map([...json].map(([key, item]) => [key, visit(item)])) : json);
  };
  return {
    names,
    resolve: takes([JSON_TYPE], JSON_TYPE),
    evaluate: ([value]: [string]) => stored(visit(documentOf(value))),
  };
}

export const JSON_EDITING: readonly ScalarFunction[] = [
  {
    names: ['to_json'],
    resolve: takesValues((count) => count === 1),
    evaluate: (args: Value[], signature) => stored(valuesOf(args, signature)[0]),
  },
  {
    names: jsonNames('array'),
    resolve: takesValues(() => true),
    seesNulls: true,
    evaluate: (args: Value[], signature) => stored(valuesOf(args, signature)),
  },
  {
    names: jsonNames('array_ignore_null'),
    resolve: takesValues(() => true),
    seesNulls: true,
    evaluate: (args: Value[], signature) =>
      stored(valuesOf(args, signature).filter((_, index) => args[index] !== null)),
  },
  {
    names: jsonNames('object'),
    resolve: takesValues(
      (count) => count % 2 === 0,
      (index) => (index % 2 === 0 ? STRING : undefined),
    ),
    seesNulls: true,
    evaluate: (args: Value[], signature) => stored(objectOf(valuesOf(args, signature))),
  },
  modifying('set', (_, value) => value),
  modifying('insert', (old, value) => (old === undefined ? value : old)),
  modifying('replace', (old, value) => (old === undefined ? undefined : value)),
  { names: ['json_remove'], resolve: takesPaths, evaluate: removed },
  throughout(['sort_json_object_keys', 'sort_jsonb_object_keys'], (json) =>
    isJsonObject(json) ? new Map([...json].sort(([a], [b]) => compareValues(a, b))) : json,
  ),
  throughout(['normalize_json_numbers_to_double', 'normalize_jsonb_numbers_to_double'], (json) =>
    json instanceof JsonNumber ? JsonNumber.ofDouble(Number(json.text)) : json,
  ),
];
