/** Resolves the names in an expression and gives every part of it a type. */
import { ColoError, refused, unsupported } from '#shared/errors';
import { type Expr, literal } from '#shared/plan/expr';
import { INT, isText, type SqlType, textLength } from '#shared/types';
import { checkConstantText } from '../logical/evaluate.ts';
import { castTo, makeCall, makeCallOf } from '../logical/expressions.ts';
import type { CallExpression, Expression, VariableScope } from '../syntax/ast.ts';
import { type AggregateCollector, isAggregateName } from './aggregates.ts';
import type { Context } from './environment.ts';
import { Scope } from './scope.ts';
import { currentTime, SESSION_FUNCTIONS, takesScale } from './session-functions.ts';
import type { Subqueries } from './subqueries.ts';
import type { WindowCollector } from './windows.ts';

/** A clause allows aggregates, windows and subqueries when it has a collector for them. */
export interface Clause {
  readonly name: string;
  readonly context: Context;
  readonly scope: Scope;
  readonly aggregates?: AggregateCollector;
  readonly windows?: WindowCollector;
  readonly subqueries?: Subqueries;
  /** Tried first for an unqualified name, except within an aggregate. */
  readonly alias?: (name: string, isInAggregate: boolean) => Expr | undefined;
  readonly isInAggregate?: boolean;
}

export const constantClause = (context: Context, name: string): Clause => ({ name, context, scope: new Scope([]) });

const DATE_SHIFTS: Readonly<Record<string, 'add' | 'sub'>> = {
  '+': 'add',
  date_add: 'add',
  adddate: 'add',
  '-': 'sub',
  date_sub: 'sub',
  subdate: 'sub',
};

export function bindExpression(expression: Expression, clause: Clause): Expr {
  switch (expression.kind) {
    case 'literal':
      return literal(expression.value, expression.type);
    case 'name': {
      const { parts } = expression;
      return (
        (parts.length === 1 && clause.alias?.(parts[0]!, clause.isInAggregate === true)) ||
        clause.scope.resolve(parts, clause.name)
      );
    }
    case 'variable':
      return bindVariable(expression.scope, expression.name, clause.context);
    case 'cast':
      return explicitCast(bindExpression(expression.operand, clause), expression.type);
    case 'call':
      return bindCall(expression, clause);
    case 'subquery':
      return subqueriesOf(clause).scalar(expression.query, clause);
    case 'exists':
      return subqueriesOf(clause).test(expression.query, undefined, clause);
    case 'inQuery':
      return subqueriesOf(clause).test(expression.query, bindExpression(expression.operand, clause), clause);
    case 'interval':
      throw refused('An INTERVAL can only be added to or subtracted from a date');
    case 'lambda':
      throw unsupported('lambdas');
    case 'default':
      throw refused('DEFAULT is only allowed as a whole value of INSERT ... VALUES');
  }
}

function bindVariable(scope: VariableScope, name: string, { environment }: Context): Expr {
  const constant = environment.variable(scope, name);
  environment.expanded.variableText += textLength(constant.value);
  checkConstantText(environment.expanded.variableText, 'The variables that the statement reads');
  return constant;
}

function subqueriesOf(clause: Clause): Subqueries {
  if (!clause.subqueries) throw unsupported(`a subquery in the ${clause.name}`);
  return clause.subqueries;
}

/** A cast to CHAR(n) or VARCHAR(n) cuts the text to n characters. */
function explicitCast(operand: Expr, type: SqlType): Expr {
  const converted = castTo(operand, type);
  if (!('length' in type) || (isText(operand.type) && 'length' in operand.type && operand.type.length <= type.length))
    return converted;
  return { ...makeCall('left', converted, literal(BigInt(type.length), INT)), type };
}

function bindCall(call: CallExpression, clause: Clause): Expr {
  const { name } = call;
  if (call.over) {
    if (!clause.windows)
      throw refused(
        `The window function ${name} is not allowed in the ${clause.name}, nor within an aggregate or another window`,
      );
    return clause.windows.add(call, call.over, (arg) => bindExpression(arg, { ...clause, windows: undefined }));
  }
  if (isAggregateName(name)) {
    if (!clause.aggregates)
      throw new ColoError(
        'misplacedAggregate',
        `The aggregate ${name} is not allowed ${clause.isInAggregate ? 'within another' : `in the ${clause.name}`}`,
      );
    const inner = { ...clause, aggregates: undefined, windows: undefined, isInAggregate: true };
    return clause.aggregates.add(
      call,
      call.args.map((arg) => bindExpression(arg, inner)),
    );
  }

  const intervalAt = call.args.findIndex((arg) => arg.kind === 'interval');
  const interval = call.args[intervalAt];
  if (
    interval?.kind === 'interval' &&
    Object.hasOwn(DATE_SHIFTS, name) &&
    call.args.length === 2 &&
    (intervalAt === 1 || name === '+')
  ) {
    return makeCall(
      `${interval.unit}s_${DATE_SHIFTS[name]}`,
      bindExpression(call.args[1 - intervalAt]!, clause),
      bindExpression(interval.amount, clause),
    );
  }

  const args = call.args.map((arg) => bindExpression(arg, clause));
  const result = bindSessionCall(name, args, clause.context) ?? makeCallOf(name, args);
  if (call.isStar || call.isDistinct)
    throw refused(`The function ${name} cannot take ${call.isStar ? '*' : 'DISTINCT'}`);
  return result;
}

function bindSessionCall(name: string, args: readonly Expr[], context: Context): Expr | undefined {
  if (name === 'unix_timestamp' && args.length === 0) return makeCall(name, currentTime(context.environment.nowMs, 0));
  if (name === 'unix_timestamp' && args.length === 2) return makeCall(name, makeCallOf('str_to_date', args));
  const compute = SESSION_FUNCTIONS.get(name);
  if (!compute) return undefined;
  const scale = args[0]?.kind === 'literal' ? Number(args[0].value) : args.length === 0 ? 0 : -1;
  if (args.length > (takesScale(name) ? 1 : 0) || ![0, 1, 2, 3, 4, 5, 6].includes(scale))
    throw refused(`The function ${name} cannot take these arguments`);
  return compute(context, scale);
}
