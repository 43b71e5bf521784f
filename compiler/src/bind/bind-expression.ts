/** Resolves the names in an expression and gives every part of it a type. */
import { refused, unsupported } from '#shared/errors';
import { type Expr, literal } from '#shared/plan/expr';
import { familyOf, STRING, textLength } from '#shared/types';
import { checkConstantText } from '../logical/evaluate.ts';
import type { Expression, VariableScope } from '../syntax/ast.ts';
import type { AggregateCollector } from './aggregates.ts';
import { bindCall } from './bind-call.ts';
import { bindCast } from './bind-cast.ts';
import { elementOf } from './bind-nested.ts';
import type { Context } from './environment.ts';
import { bindOperand } from './row-values.ts';
import { Scope, unknownColumn } from './scope.ts';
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

export function bindExpression(expression: Expression, clause: Clause): Expr {
  switch (expression.kind) {
    case 'literal':
      return literal(expression.value, expression.type);
    case 'name':
      return bindName(expression.parts, clause);
    case 'variable':
      return bindVariable(expression.scope, expression.name, clause.context);
    case 'cast':
      return bindCast(
        bindExpression(expression.operand, clause),
        expression.type,
        expression.isTry === true,
        clause.context.environment,
      );
    case 'call':
      return bindCall(expression, clause);
    case 'subquery':
      return subqueriesOf(clause).scalar(expression.query, clause);
    case 'exists':
      return subqueriesOf(clause).test(expression.query, undefined, clause);
    case 'inQuery':
      return subqueriesOf(clause).test(expression.query, bindOperand(expression.operand, clause), clause);
    case 'row':
      throw refused('A row value such as (a, b) can only be compared, or stand before IN');
    case 'interval':
      throw refused('An INTERVAL can only be added to or subtracted from a date');
    case 'lambda':
      throw refused('A lambda is only allowed as an argument of a function on arrays');
    case 'default':
      throw refused('DEFAULT is only allowed as a whole value of INSERT ... VALUES');
  }
}

/** A name that is no column may be a field of one, as in `address.city`. */
function bindName(parts: readonly string[], clause: Clause): Expr {
  for (let length = parts.length; length > 0; length--) {
    const found =
      (length === 1 && clause.alias?.(parts[0]!, clause.isInAggregate === true)) ||
      clause.scope.find(parts.slice(0, length), clause.name);
    if (found && length === parts.length) return found;
    if (!found || !familyOf(found.type)) continue;
    return parts.slice(length).reduce((value, name) => elementOf(value, literal(name, STRING)), found);
  }
  throw unknownColumn(parts, clause.name);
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
