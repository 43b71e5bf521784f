/** Row values such as `(a, b)`. Doris's grammar has none, so each use draws a warning. They become plain comparisons. */
import { refused } from '#shared/errors';
import { type Expr, isCall } from '#shared/plan/expr';
import { UNKNOWN_TYPE } from '#shared/types';
import type { SessionSettings } from '#shared/values/convert';
import { allOf, anyOf, makeCallOf } from '../logical/expressions.ts';
import { opaqueCall } from '../logical/opaque-calls.ts';
import type { CallExpression, Expression } from '../syntax/ast.ts';
import { dorisWouldRefuse } from '../syntax/doris-refusals.ts';
import { bindExpression, type Clause } from './bind-expression.ts';

const ORDERINGS = ['<', '<=', '>', '>='];
const TAKES_ROWS = ['=', '!=', '<=>', '$in', ...ORDERINGS];
/** An ordering nests one level for each member. */
const MAX_MEMBERS = 64;

/** A row lasts only until it is compared, so no plan has one. A single value stays as it is. */
export const rowOf = (members: readonly Expr[]): Expr =>
  members.length === 1 ? members[0]! : opaqueCall('$row', members, UNKNOWN_TYPE);

export const membersOf = (operand: Expr): readonly Expr[] => (isCall(operand, '$row') ? operand.args : [operand]);

/** One side of a comparison or of IN. */
export function bindOperand(operand: Expression, clause: Clause): Expr {
  if (operand.kind !== 'row') return bindExpression(operand, clause);
  if (operand.items.length > MAX_MEMBERS) throw refused(`A row value cannot have more than ${MAX_MEMBERS} members`);
  const { warnings } = clause.context.environment.notes;
  const warning = dorisWouldRefuse('it has no row values such as (a, b)');
  if (!warnings.includes(warning)) warnings.push(warning);
  return rowOf(operand.items.map((item) => bindExpression(item, clause)));
}

/** Rows are ordered by their first members that differ. */
export function compareRows(name: string, left: Expr, right: Expr, settings: SessionSettings): Expr {
  const [a, b] = [membersOf(left), membersOf(right)];
  if (a.length !== b.length) throw refused(`A row of ${a.length} values cannot be compared with one of ${b.length}`);
  const at = (operator: string, index: number): Expr => makeCallOf(operator, [a[index]!, b[index]!], settings);
  if (!ORDERINGS.includes(name)) return (name === '!=' ? anyOf : allOf)(a.map((_, index) => at(name, index)));
  const from = (index: number): Expr =>
    index === a.length - 1 ? at(name, index) : anyOf([at(name[0]!, index), allOf([at('=', index), from(index + 1)])]);
  return from(0);
}

/** Undefined unless the call compares rows. */
export function bindRowComparison({ name, args }: CallExpression, clause: Clause): Expr | undefined {
  if (!TAKES_ROWS.includes(name) || !args.some((arg) => arg.kind === 'row')) return undefined;
  const [left, ...others] = args.map((arg) => bindOperand(arg, clause));
  return anyOf(
    others.map((right) => compareRows(name === '$in' ? '=' : name, left!, right, clause.context.environment.settings)),
  );
}
