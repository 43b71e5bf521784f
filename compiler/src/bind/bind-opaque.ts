/** Calls that the engine cannot compute: of Doris's other functions, of a user's own, and with lambdas. */
import { ColoError } from '#shared/errors';
import { type Call, type Expr, literal } from '#shared/plan/expr';
import { isOpaque, STRING, UNKNOWN_TYPE } from '#shared/types';
import { opaqueCall } from '../logical/opaque-calls.ts';
import { sameName } from '../schema/names.ts';
import type { CallExpression, Expression } from '../syntax/ast.ts';
import { isAggregateName } from './aggregates.ts';
import { bindExpression, type Clause } from './bind-expression.ts';
import { type DorisFunction, findDorisFunction, memberOf } from './doris-functions.ts';

export const builtInOf = (name: string): DorisFunction | undefined => findDorisFunction(name, isAggregateName);

export const missingFunction = (name: string, isBuiltIn: boolean): ColoError =>
  new ColoError(isBuiltIn ? 'unsupportedFunction' : 'unknownFunction', `Colo does not support the function ${name}`);

/** A subscript, or a field of a struct. */
export function elementOf(subject: Expr, key: Expr): Call {
  const { type } = subject;
  const fields =
    type.kind === 'struct' ? type.fields : isOpaque(type) && type.family === 'struct' ? type.members : undefined;
  const wanted = key.kind === 'literal' ? key.value : undefined;
  const field = fields?.find(({ name }, index) =>
    typeof wanted === 'string' ? sameName(name, wanted) : wanted === BigInt(index + 1),
  );
  return opaqueCall('element_at', [subject, key], field?.type ?? builtInOf('element_at')!.resultOf([type]));
}

/** Each parameter stands for an element of the array at its position. */
function bindLambda(
  { parameters, body }: Expression & { kind: 'lambda' },
  arrays: readonly Expr[],
  clause: Clause,
): Expr {
  const alias: Clause['alias'] = (name, isInAggregate) => {
    const position = parameters.findIndex((parameter) => sameName(parameter, name));
    if (position < 0) return clause.alias?.(name, isInAggregate);
    return opaqueCall(
      '$parameter',
      [literal(parameters[position]!, STRING)],
      memberOf((arrays[position] ?? arrays[0])?.type),
    );
  };
  return opaqueCall('$lambda', [bindExpression(body, { ...clause, alias })], UNKNOWN_TYPE);
}

/** The arguments, and after them the keys of any ORDER BY among them. */
export function bindOpaqueArgs({ args, orderBy = [] }: CallExpression, clause: Clause): Expr[] {
  const written = [...args, ...orderBy.map((item) => item.expression)];
  const values = written.map((arg) => {
    if (arg.kind === 'lambda') return undefined;
    if (arg.kind !== 'interval') return bindExpression(arg, clause);
    return opaqueCall('$interval', [bindExpression(arg.amount, clause), literal(arg.unit, STRING)], UNKNOWN_TYPE);
  });
  const others = values.filter((value) => value !== undefined);
  return written.map((arg, index) => (arg.kind === 'lambda' ? bindLambda(arg, others, clause) : values[index]!));
}

/** The call, typed as far as Doris's function of that name is known. */
export function typedOpaqueCall({ name, isOpaque: isSyntax }: CallExpression, args: readonly Expr[]): Call {
  if ((name === 'element_at' || name === 'struct_element') && args.length === 2) return elementOf(args[0]!, args[1]!);
  const builtIn = builtInOf(name);
  if (!builtIn) return opaqueCall(name, args, UNKNOWN_TYPE, isSyntax || isAggregateName(name) ? 'stable' : 'user');
  return opaqueCall(
    name,
    args,
    builtIn.resultOf(args.map((arg) => arg.type)),
    builtIn.isVolatile ? 'volatile' : 'stable',
  );
}
