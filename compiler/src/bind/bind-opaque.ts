/** Calls that the engine cannot compute: of Doris's other functions, and of a user's own. */
import { ColoError } from '#shared/errors';
import { type Call, type Expr, literal } from '#shared/plan/expr';
import { STRING, UNKNOWN_TYPE } from '#shared/types';
import { opaqueCall } from '../logical/opaque-calls.ts';
import type { CallExpression } from '../syntax/ast.ts';
import { isAggregateName } from './aggregates.ts';
import { bindExpression, type Clause } from './bind-expression.ts';
import { type DorisFunction, findDorisFunction } from './doris-functions.ts';

export const builtInOf = (name: string): DorisFunction | undefined => findDorisFunction(name, isAggregateName);

export const missingFunction = (name: string, isBuiltIn: boolean): ColoError =>
  new ColoError(isBuiltIn ? 'unsupportedFunction' : 'unknownFunction', `Colo does not support the function ${name}`);

/** The arguments, and after them the keys of any ORDER BY among them. */
export function bindOpaqueArgs({ args, orderBy = [] }: CallExpression, clause: Clause): Expr[] {
  const written = [...args, ...orderBy.map((item) => item.expression)];
  return written.map((arg) => {
    if (arg.kind !== 'interval') return bindExpression(arg, clause);
    return opaqueCall('$interval', [bindExpression(arg.amount, clause), literal(arg.unit, STRING)], UNKNOWN_TYPE);
  });
}

/** The call, typed as far as Doris's function of that name is known. */
export function typedOpaqueCall({ name, isOpaque: isSyntax }: CallExpression, args: readonly Expr[]): Call {
  const builtIn = builtInOf(name);
  if (!builtIn) return opaqueCall(name, args, UNKNOWN_TYPE, isSyntax || isAggregateName(name) ? 'stable' : 'user');
  return opaqueCall(
    name,
    args,
    builtIn.resultOf(args.map((arg) => arg.type)),
    builtIn.isVolatile ? 'volatile' : 'stable',
  );
}
