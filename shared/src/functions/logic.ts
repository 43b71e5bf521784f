/** Comparisons, three-valued logic, conditionals and casts. */

import { ColoError, refused, unsupported } from '../errors.ts';
import { BIGINT, BOOLEAN, INT, isText, STRING, typeName, type Value } from '../types.ts';
import { convertValue } from '../values/convert.ts';
import { compareValues, excerpt, formatValue } from '../values/format.ts';
import { overflow } from './arithmetic.ts';
import {
  commonTypeOf,
  comparisonTypeOf,
  type Resolver,
  type ScalarFunction,
  type Signature,
  takes,
  takesMany,
} from './definition.ts';
import { NUMBER_KEY } from './number-key.ts';
import { ROW_KEY } from './row-key.ts';

type Present = NonNullable<Value>;

const comparing: Resolver = (types) => {
  const type = comparisonTypeOf(types);
  return types.length >= 2 ? { args: types.map(() => type), result: BOOLEAN } : undefined;
};

const choosing =
  (least: number, most: number): Resolver =>
  (types) => {
    const result = commonTypeOf(types);
    return types.length >= least && types.length <= most ? { args: types.map(() => result), result } : undefined;
  };

/** Arguments are: condition, value, condition, value, ..., else value. */
const branching: Resolver = (types) => {
  const isCondition = (index: number): boolean => index % 2 === 0 && index < types.length - 1;
  const result = commonTypeOf(types.filter((_, index) => !isCondition(index)));
  return { args: types.map((_, index) => (isCondition(index) ? BOOLEAN : result)), result };
};

function chooseBranch(args: Value[]): Value {
  for (let index = 0; index + 1 < args.length; index += 2) if (args[index]) return args[index + 1]!;
  return args.at(-1)!;
}

function comparison(name: string, holds: (order: number) => boolean): ScalarFunction {
  return { names: [name], resolve: comparing, evaluate: ([a, b]: [Value, Value]) => holds(compareValues(a, b)) };
}

function connective(name: string, decisive: boolean): ScalarFunction {
  return {
    names: [name],
    resolve: takesMany(BOOLEAN, BOOLEAN),
    seesNulls: true,
    evaluate: (args: Value[]) => (args.includes(decisive) ? decisive : args.includes(null) ? null : !decisive),
  };
}

function extreme(name: string, direction: number): ScalarFunction {
  return {
    names: [name],
    resolve: (types, constants) => {
      const args = comparing(types, constants)?.args ?? types;
      return args[0] && { args, result: args[0] };
    },
    evaluate: (args: Present[]) =>
      args.reduce((best, value) => (compareValues(value, best) * direction > 0 ? value : best)),
  };
}

/** Casts get their result type from the statement, so they are never resolved. */
/** Such text fails to become a FLOAT or DOUBLE only if it is no finite one. */
const FLOATING_TEXT = /^\s*[+-]?(nan|inf(inity)?|(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?)\s*$/i;

function caster(
  name: string,
  onFailure: (value: Present, signature: Signature) => null,
  isWrite = false,
): ScalarFunction {
  return {
    names: [name],
    resolve: () => undefined,
    evaluate: ([value]: [Present], signature) => {
      const { args, result, settings } = signature;
      const converted = convertValue(value, args[0]!, result, isWrite, settings);
      if (converted === undefined && settings?.refusesNonFinite && FLOATING_TEXT.test(value as string))
        throw unsupported(`NaN or Infinity, which the cast of '${excerpt(value as string)}' gives in Doris`);
      return converted ?? onFailure(value, signature);
    },
  };
}

function failCast(value: Present, { args, result }: Signature): never {
  const text = excerpt(formatValue(value, args[0]!));
  if (!isText(args[0]!)) throw overflow(result, text);
  throw new ColoError('badValue', `'${text}' is not a valid ${typeName(result).toUpperCase()}`);
}

export const LOGIC: readonly ScalarFunction[] = [
  comparison('=', (order) => order === 0),
  comparison('!=', (order) => order !== 0),
  comparison('<', (order) => order < 0),
  comparison('<=', (order) => order <= 0),
  comparison('>', (order) => order > 0),
  comparison('>=', (order) => order >= 0),
  { ...comparison('<=>', (order) => order === 0), seesNulls: true },
  {
    names: ['$in'],
    resolve: comparing,
    seesNulls: true,
    evaluate: ([value, ...list]: [Value, ...Value[]]) => {
      if (value === null) return null;
      return list.includes(value) || (list.includes(null) ? null : false);
    },
  },
  NUMBER_KEY,
  ROW_KEY,
  connective('$and', false),
  connective('$or', true),
  { names: ['$not'], resolve: takes([BOOLEAN], BOOLEAN), evaluate: ([value]: [boolean]) => !value },
  {
    names: ['isnull'],
    resolve: (types) => (types.length === 1 ? { args: types, result: BOOLEAN } : undefined),
    seesNulls: true,
    evaluate: ([value]: [Value]) => value === null,
  },
  { names: ['$case'], resolve: branching, seesNulls: true, evaluate: chooseBranch },
  {
    names: ['if'],
    resolve: (types, constants) => (types.length === 3 ? branching(types, constants) : undefined),
    seesNulls: true,
    evaluate: chooseBranch,
  },
  {
    names: ['coalesce', 'ifnull', 'nvl'],
    resolve: choosing(1, Infinity),
    seesNulls: true,
    evaluate: (args: Value[]) => args.find((value) => value !== null) ?? null,
  },
  {
    names: ['nullif'],
    resolve: choosing(2, 2),
    seesNulls: true,
    evaluate: ([a, b]: [Value, Value]) => (a === b ? null : a),
  },
  {
    names: ['field'],
    resolve: (types, constants) => {
      const signature = choosing(2, Infinity)(types, constants);
      return signature && { ...signature, result: INT };
    },
    seesNulls: true,
    evaluate: ([value, ...list]: [Value, ...Value[]]) => (value === null ? 0n : BigInt(list.indexOf(value) + 1)),
  },
  { names: ['xor'], resolve: takes([BOOLEAN, BOOLEAN], BOOLEAN), evaluate: ([a, b]: [boolean, boolean]) => a !== b },
  { names: ['nullable'], isNeverFolded: true, resolve: choosing(1, 1), evaluate: ([value]: [Value]) => value },
  {
    names: ['non_nullable'],
    resolve: choosing(1, 1),
    seesNulls: true,
    evaluate: ([value]: [Value]) => {
      if (value === null) throw refused('The argument of non_nullable is NULL');
      return value;
    },
  },
  { names: ['ignore'], resolve: (types) => ({ args: types, result: BOOLEAN }), seesNulls: true, evaluate: () => false },
  extreme('greatest', 1),
  extreme('least', -1),
  caster('$cast', () => null),
  // It converts a write's values, and is not TRY_CAST.
  caster('$try_cast', () => null, true),
  caster('$exact_cast', failCast),
  {
    // Arguments: how many rows a scalar subquery had, and the value of one of them.
    names: ['$single_row'],
    resolve: (types) => ({ args: [BIGINT, types[1]!], result: types[1]! }),
    seesNulls: true,
    evaluate: ([count, value]: [bigint | null, Value]) => {
      if (count !== null && count > 1n) throw new ColoError('subqueryRows', 'Subquery returns more than 1 row');
      return value;
    },
  },
  {
    names: ['assert_true'],
    resolve: takes([BOOLEAN, STRING], BOOLEAN),
    seesNulls: true,
    evaluate: ([holds, message]: [boolean | null, string | null]) => {
      if (!holds) throw refused(excerpt(message ?? 'assert_true has failed'));
      return true;
    },
  },
];
