/**
 * Calls that are planned and never computed: of functions that the engine lacks, or on types that it lacks.
 *
 * Nothing is folded or concluded through one. A comparison stays a comparison, so that it can be a join's key.
 */
import type { ScalarFunction } from '#shared/functions/definition';
import { type Call, type Expr, literal } from '#shared/plan/expr';
import { BOOLEAN, DATE, INT, isOpaque, type SqlType, STRING, sameType, UNKNOWN_TYPE } from '#shared/types';

export const opaqueCall = (
  name: string,
  args: readonly Expr[],
  type: SqlType,
  opaque: Call['opaque'] = 'stable',
): Call => ({ kind: 'call', name, args, type, opaque });

export const hasOpaqueType = ({ type }: Expr): boolean => isOpaque(type);

export function opaqueCast(expr: Expr, type: SqlType): Expr {
  if (sameType(expr.type, type)) return expr;
  return expr.kind === 'literal' && expr.value === null ? literal(null, type) : opaqueCall('$cast', [expr], type);
}

/**
 * Two columns of one type stay plain, so that they can be bucket columns. Otherwise the side that gives way is cast:
 * a literal if there is one, and else an opaque side, since nothing says that its values hash as the other's do.
 */
export function opaqueComparison(name: string, left: Expr, right: Expr): Expr {
  const { type } = right.kind === 'literal' || (left.kind !== 'literal' && !hasOpaqueType(left)) ? left : right;
  return opaqueCall(name, [opaqueCast(left, type), opaqueCast(right, type)], BOOLEAN);
}

/** One of the engine's functions on an opaque type. Its result is known if it does not depend on that type. */
export function callOnOpaque(entry: ScalarFunction, args: readonly Expr[]): Expr {
  const constants = args.map((arg) => (arg.kind === 'literal' ? arg.value : undefined));
  const resultWith = (standIn?: SqlType): SqlType | undefined =>
    entry.resolve(
      args.map(({ type }) => (isOpaque(type) ? (standIn ?? type) : type)),
      constants,
    )?.result;
  const [own, first, ...others] = [undefined, STRING, INT, DATE].map(resultWith);
  const isFixed = first !== undefined && others.every((other) => other === undefined || sameType(other, first));
  return opaqueCall(entry.names[0]!, args, own && isOpaque(own) ? own : isFixed ? first : UNKNOWN_TYPE);
}
