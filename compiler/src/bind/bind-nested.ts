/** Where a function or an operator treats arrays, maps, structs, JSON and sketches in another way than plain values. */
import { refused } from '#shared/errors';
import { type Expr, literal } from '#shared/plan/expr';
import { familyOf, isComplex, isOpaque, isSketch, type SqlType, STRING, typeName, UNKNOWN_TYPE } from '#shared/types';
import { makeCall, makeCallOf } from '../logical/expressions.ts';
import { opaqueCall } from '../logical/opaque-calls.ts';
import { sameName } from '../schema/names.ts';
import { memberOf } from './doris-functions.ts';

const COMPARISONS = ['=', '!=', '<', '<=', '>', '>=', '<=>', '$in'];

function isComparable(type: SqlType, takesStruct: boolean): boolean {
  if (type.kind === 'array') return isComparable(type.element, takesStruct);
  return !isComplex(type) || (takesStruct && type.kind === 'struct');
}

export function checkComparable(expr: Expr, takesStruct = false): Expr {
  if (isComparable(expr.type, takesStruct)) return expr;
  throw refused(`Values of ${typeName(expr.type).toUpperCase()} cannot be compared`);
}

export function checkKeys(keys: readonly Expr[], clause: string): void {
  const sketch = keys.find(({ type }) => isSketch(type));
  if (sketch)
    throw refused(`${clause} cannot take a ${typeName(sketch.type).toUpperCase()}; count or merge it with a function`);
}

function opaqueMemberType(type: SqlType, key: Expr): SqlType {
  const family = familyOf(type);
  if (family === 'variant') return type;
  if (family !== 'struct' || !isOpaque(type)) return memberOf(type, family === 'map' ? 1 : 0);
  const wanted = key.kind === 'literal' ? key.value : undefined;
  const field = type.members?.find(({ name }, index) =>
    typeof wanted === 'string' ? sameName(name, wanted) : wanted === BigInt(index + 1),
  );
  return field?.type ?? UNKNOWN_TYPE;
}

/** A subscript, or a field of a struct. */
export function elementOf(subject: Expr, key: Expr): Expr {
  if (!isOpaque(subject.type)) return makeCall('element_at', subject, key);
  return opaqueCall('element_at', [subject, key], opaqueMemberType(subject.type, key));
}

/** Undefined where the registry's function of that name does the work. */
export function bindNestedCall(name: string, args: readonly Expr[]): Expr | undefined {
  const [first, second] = args;
  if (COMPARISONS.includes(name)) for (const arg of args) checkComparable(arg, name === '$in');
  if (name === 'reverse' && first?.type.kind === 'array') return makeCallOf('$array_reverse', args);
  if (name === 'concat_ws' && second?.type.kind === 'array') {
    const arrays = args.slice(1).map((array) => makeCall('coalesce', array, makeCall('array')));
    return makeCall('array_join', makeCallOf('array_concat', arrays), first!, literal('', STRING));
  }
  const isSubscript = (name === 'element_at' || name === 'struct_element') && args.length === 2;
  return isSubscript && isOpaque(first!.type) ? elementOf(first!, second!) : undefined;
}
