/** Tells what kind of function a call names, and binds it as one of that kind. */
import { findAggregate } from '#shared/aggregates/registry';
import { ColoError, refused, unsupported } from '#shared/errors';
import { findGenerator } from '#shared/functions/generators';
import { findFunction } from '#shared/functions/registry';
import { type Expr, literal } from '#shared/plan/expr';
import { BIGINT, DATETIME_MICROS } from '#shared/types';
import { castTo, makeCallOf } from '../logical/expressions.ts';
import { hasOpaqueType } from '../logical/opaque-calls.ts';
import type { CallExpression, Expression, WindowSpec } from '../syntax/ast.ts';
import { type AggregateCollector, isAggregateName } from './aggregates.ts';
import { bindExpression, type Clause } from './bind-expression.ts';
import { callOfUnit } from './bind-interval.ts';
import { bindLambdaCall, bindRange } from './bind-lambda.ts';
import { bindNestedCall } from './bind-nested.ts';
import { bindOpaqueArgs, builtInOf, missingFunction, typedOpaqueCall } from './bind-opaque.ts';
import type { Context } from './environment.ts';
import { bindRowComparison } from './row-values.ts';
import { SESSION_FUNCTIONS, takesScale } from './session-functions.ts';
import { joinsWithPipes } from './sql-mode.ts';
import { WINDOW_NAMES } from './windows.ts';

/** The bits of a BIGINT, without its sign. */
const MAX_GROUPING_ARGS = 63;

export function bindCall(call: CallExpression, clause: Clause): Expr {
  const { name } = call;
  if (call.isPipes && joinsWithPipes(clause.context))
    return bindCall({ ...call, name: 'concat', isPipes: false }, clause);
  const ofRows = bindRowComparison(call, clause);
  if (ofRows) return ofRows;
  if (call.over) return bindWindowCall(call, call.over, clause);
  if (name === 'grouping' || name === 'grouping_id') return bindGrouping(call, clause);
  if (isAggregateName(name) && !call.isOpaque) {
    const aggregates = aggregatesOf(name, clause);
    const args = bindOperands(call, withinAggregate(clause));
    return isOnlyPlanned(call, args)
      ? aggregates.addOpaque(typedOpaqueCall(call, args), call.isDistinct)
      : aggregates.add(call, args);
  }
  if (call.orderBy && (findFunction(name) || SESSION_FUNCTIONS.has(name)))
    throw refused(`The function ${name} cannot take ORDER BY`);
  const ofUnit = callOfUnit(call);
  if (ofUnit) return bindCall(ofUnit, clause);
  const mapped = bindLambdaCall(call, clause) ?? bindRange(call, clause);
  if (mapped) return mapped;
  if (call.isOpaque || !(findFunction(name) || SESSION_FUNCTIONS.has(name))) return bindOpaqueCall(call, clause);

  const args = call.args.map((arg) => bindExpression(arg, clause));
  const result =
    bindSessionCall(name, args, clause.context) ??
    bindNestedCall(name, args) ??
    makeCallOf(name, args, clause.context.environment.settings);
  if (call.isStar || call.isDistinct)
    throw refused(`The function ${name} cannot take ${call.isStar ? '*' : 'DISTINCT'}`);
  return result;
}

/** The arguments, and after them the keys of any ORDER BY among them. */
const bindOperands = ({ args, orderBy = [] }: CallExpression, clause: Clause): Expr[] =>
  [...args, ...orderBy.map((item) => item.expression)].map((arg) => bindExpression(arg, clause));

/** An entry of the registry cannot be resolved for a value that the engine lacks, whose gap has been reported. */
const isOnlyPlanned = ({ name }: CallExpression, args: readonly Expr[]): boolean =>
  findAggregate(name) !== undefined && args.some(hasOpaqueType);

const withinAggregate = (clause: Clause): Clause => ({
  ...clause,
  aggregates: undefined,
  windows: undefined,
  isInAggregate: true,
});

function aggregatesOf(name: string, clause: Clause): AggregateCollector {
  if (clause.aggregates) return clause.aggregates;
  throw new ColoError(
    'misplacedAggregate',
    `The aggregate ${name} is not allowed ${clause.isInAggregate ? 'within another' : `in the ${clause.name}`}`,
  );
}

function bindGrouping({ name, args, isDistinct }: CallExpression, clause: Clause): Expr {
  const aggregates = aggregatesOf(name, clause);
  if (isDistinct || args.length === 0 || args.length > (name === 'grouping' ? 1 : MAX_GROUPING_ARGS))
    throw refused(`The function ${name} cannot take these arguments`);
  return aggregates.addGrouping(args.map((arg) => bindExpression(arg, withinAggregate(clause))));
}

function bindWindowCall(call: CallExpression, spec: WindowSpec, clause: Clause): Expr {
  const { name } = call;
  const { windows, context } = clause;
  if (!windows)
    throw refused(
      `The window function ${name} is not allowed in the ${clause.name}, nor within an aggregate or another window`,
    );
  const inner = { ...clause, windows: undefined };
  const bind = (arg: Expression): Expr => bindExpression(arg, inner);
  if ((isAggregateName(name) || WINDOW_NAMES.includes(name)) && !call.isOpaque) {
    const args = bindOperands(call, inner);
    return isOnlyPlanned(call, args)
      ? windows.addOpaque(typedOpaqueCall(call, args), spec, bind)
      : windows.add(call, args, spec, bind);
  }
  context.environment.onGap(unsupported(`the window function ${name}`));
  if (!builtInOf(name)) context.environment.onGap(missingFunction(name, false));
  return windows.addOpaque(typedOpaqueCall(call, bindOpaqueArgs(call, inner)), spec, bind);
}

function bindOpaqueCall(call: CallExpression, clause: Clause): Expr {
  const { name } = call;
  const builtIn = builtInOf(name);
  // Only an aggregate takes DISTINCT, `*` or ORDER BY.
  const isAggregate = builtIn
    ? builtIn.family === 'aggregate'
    : call.isDistinct || call.isStar || call.orderBy !== undefined;
  const args = bindOpaqueArgs(call, isAggregate ? withinAggregate(clause) : clause);
  if (WINDOW_NAMES.includes(name)) throw refused(`The window function ${name} needs OVER`);
  if (findGenerator(name)) throw refused(`The function ${name} makes rows, so it can only follow LATERAL VIEW`);
  if (!call.isOpaque) clause.context.environment.onGap(missingFunction(name, builtIn !== undefined));
  const typed = typedOpaqueCall(call, args);
  return isAggregate ? aggregatesOf(name, clause).addOpaque(typed, call.isDistinct) : typed;
}

function bindSessionCall(name: string, args: readonly Expr[], context: Context): Expr | undefined {
  const { utcNowMs, settings } = context.environment;
  if (name === 'unix_timestamp' && args.length === 0) return literal(BigInt(Math.floor(utcNowMs / 1000)), BIGINT);
  if (name === 'unix_timestamp' && args.length === 2)
    return makeCallOf(name, [castTo(makeCallOf('str_to_date', args), DATETIME_MICROS)], settings);
  const compute = SESSION_FUNCTIONS.get(name);
  if (!compute) return undefined;
  const scale = args[0]?.kind === 'literal' ? Number(args[0].value) : args.length === 0 ? 0 : -1;
  if (args.length > (takesScale(name) ? 1 : 0) || ![0, 1, 2, 3, 4, 5, 6].includes(scale))
    throw refused(`The function ${name} cannot take these arguments`);
  return compute(context, scale);
}
