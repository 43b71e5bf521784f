/** What the functions on arrays, maps and structs share: their resolvers, and the opening and packing of values. */
import { sumOf } from '../collections.ts';
import { refused } from '../errors.ts';
import {
  type ArrayType,
  arrayType,
  isNested,
  isNumeric,
  isTemporal,
  isText,
  type NestedType,
  NULL_TYPE,
  type SqlType,
  textLength,
  type Value,
} from '../types.ts';
import { checkMemberCount, pack, unpack } from '../values/packed.ts';
import { commonTypeOf, type Resolver, type ScalarFunction, type Signature } from './definition.ts';
import { reserveResult } from './text-limits.ts';
import { spend } from './work.ts';

export type Members = readonly Value[];

/** Doris's limit on an array that a function makes from a count. */
export const MAX_MADE_ELEMENTS = 1_000_000;
/** About what it costs to unpack a member and work on it. */
const UNITS_PER_MEMBER = 16;

export function checkElementCount(count: number | bigint): number {
  if (count < 0 || count > MAX_MADE_ELEMENTS)
    throw refused(`An array is made of 0 up to the limit of ${MAX_MADE_ELEMENTS} elements, and not of ${count}`);
  return Number(count);
}

export function opened(value: string, type: SqlType): Value[] {
  const members = unpack(value, type as NestedType);
  spend(members.length * UNITS_PER_MEMBER);
  return members;
}

export function packed(members: Members, type: SqlType): string {
  reserveResult(sumOf(members, (member) => textLength(member) + 2));
  return pack(members, type as NestedType);
}

interface NestedFunction extends Pick<ScalarFunction, 'names' | 'resolve' | 'isVolatile'> {
  /** How many of the first arguments `evaluate` gets as lists of members. One unless given. */
  readonly opens?: number;
  /** Set when only a NULL in place of the first argument makes the result NULL. */
  readonly takesNulls?: boolean;
  /** A list is packed as the result's type. */
  readonly evaluate: (args: never, signature: Signature) => Value | Members;
}

export function nested({ opens = 1, takesNulls, evaluate, ...entry }: NestedFunction): ScalarFunction {
  return {
    ...entry,
    seesNulls: takesNulls,
    evaluate: (args: Value[], signature) => {
      if (opens > 0 && args[0] === null) return null;
      let memberCount = 0;
      const given = args.map((arg, index) => {
        if (index >= opens || arg === null) return arg;
        const members = opened(arg as string, signature.args[index]!);
        memberCount += members.length;
        checkMemberCount(memberCount);
        return members;
      });
      const result = evaluate(given as never, signature);
      return Array.isArray(result) ? packed(result, signature.result) : (result as Value);
    },
  };
}

/** A bare NULL stands for an array too. */
export const asArray = (type: SqlType | undefined): ArrayType | undefined =>
  type?.kind === 'array' ? type : type?.kind === 'null' ? arrayType(NULL_TYPE) : undefined;

export const elementType = (type: SqlType): SqlType => (type as ArrayType).element;

type ResultOf = SqlType | ((array: ArrayType) => SqlType | undefined);

export const SAME_ARRAY: ResultOf = (array) => array;

function signatureOf(args: readonly SqlType[], array: ArrayType, result: ResultOf): Signature | undefined {
  const type = typeof result === 'function' ? result(array) : result;
  return type && { args, result: type };
}

/** An array of any type, and then `others`, of which the last `optional` may be left out. */
export function takesArray(result: ResultOf, others: readonly SqlType[] = [], optional = 0): Resolver {
  return ([first, ...rest]) => {
    const array = asArray(first);
    if (!array || rest.length > others.length || rest.length < others.length - optional) return undefined;
    return signatureOf([array, ...others.slice(0, rest.length)], array, result);
  };
}

/** As in Doris, a value takes the members' type unless both are of one kind, such as two numbers. */
export function typeWithMembers(members: SqlType, value: SqlType): SqlType {
  const isAlike = [isNumeric, isTemporal, isText, isNested].some((is) => is(members) && is(value));
  return isAlike || members.kind === 'null' ? commonTypeOf([members, value]) : members;
}

/** An array and a value. */
export function takesElement(result: ResultOf): Resolver {
  return ([first, value, ...rest]) => {
    const given = asArray(first);
    if (!given || !value || rest.length > 0) return undefined;
    const array = arrayType(typeWithMembers(given.element, value));
    return signatureOf([array, array.element], array, result);
  };
}

export function allArrays(types: readonly SqlType[]): ArrayType[] | undefined {
  const arrays = types.flatMap((type) => asArray(type) ?? []);
  return arrays.length > 0 && arrays.length === types.length ? arrays : undefined;
}

/** Arrays that are all brought to one type. */
export function takesArrays(result: ResultOf, least: number, most = Infinity): Resolver {
  return (types) => {
    const arrays = allArrays(types);
    if (!arrays || types.length < least || types.length > most) return undefined;
    const common = arrayType(commonTypeOf(arrays.map(elementType)));
    return signatureOf(
      types.map(() => common),
      common,
      result,
    );
  };
}

export function checkLengths(name: string, lengths: readonly number[]): number {
  const [length] = lengths;
  const other = lengths.find((own) => own !== length);
  if (other !== undefined)
    throw refused(`The arrays of ${name} must be of one length, and have ${length} and ${other} elements`);
  return length!;
}

export const commonLength = (name: string, arrays: readonly Members[]): number =>
  checkLengths(
    name,
    arrays.map(({ length }) => length),
  );
