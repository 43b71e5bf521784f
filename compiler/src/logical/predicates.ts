/** What can be concluded from predicates. All of it holds where NULL counts as FALSE, as in WHERE and ON. */

import { groupBy, mergeClasses } from '#shared/collections';
import { findFunction } from '#shared/functions/registry';
import {
  type Column,
  type ColumnId,
  columnsOf,
  type Expr,
  exprKey,
  isCall,
  isVolatile,
  literal,
  readsOnly,
} from '#shared/plan/expr';
import { keepsUnmatchedLeft, keepsUnmatchedRight } from '#shared/plan/join-kinds';
import type { PlanNode } from '#shared/plan/nodes';
import { NULL_TYPE, sameType } from '#shared/types';
import { definitionsOf } from './builders.ts';
import {
  allOf,
  anyOf,
  conjunctsOf,
  distinctExprs,
  isComparison,
  makeCallOf,
  rewrite,
  substitute,
} from './expressions.ts';
import { withTimeBounds } from './time-bounds.ts';

const NULL = literal(null, NULL_TYPE);

/** Whether the expression is NULL whenever all the given columns are. */
function isNullWith(expr: Expr, ids: ReadonlySet<ColumnId>): boolean {
  if (expr.kind !== 'call') return expr.kind === 'column' && ids.has(expr.id);
  if (expr.name === '$in') return isNullWith(expr.args[0]!, ids);
  const entry = findFunction(expr.name);
  return entry !== undefined && !entry.seesNulls && expr.args.some((arg) => isNullWith(arg, ids));
}

/** Whether the predicate drops every row in which an outer join has padded the given columns. */
export function rejectsNulls(predicate: Expr, ids: ReadonlySet<ColumnId>): boolean {
  if (predicate.kind !== 'call') return isNullWith(predicate, ids);
  if (predicate.name === '$and') return predicate.args.some((arg) => rejectsNulls(arg, ids));
  if (predicate.name === '$or') return predicate.args.every((arg) => rejectsNulls(arg, ids));
  const negated = predicate.name === '$not' ? predicate.args[0]! : undefined;
  return isNullWith(negated && isCall(negated, 'isnull') ? negated.args[0]! : predicate, ids);
}

/** True only when no row of the plan can have a NULL there. */
export function isNeverNull(node: PlanNode, expr: Expr): boolean {
  if (expr.kind !== 'column') return false;
  const isRejectedBy = (predicates: readonly Expr[]): boolean =>
    predicates.some((predicate) => rejectsNulls(predicate, new Set([expr.id])));
  switch (node.kind) {
    case 'scan':
      return node.notNullIds.includes(expr.id) || isRejectedBy(node.predicates);
    case 'project':
      return isNeverNull(node.input, definitionsOf(node).get(expr.id) ?? NULL);
    case 'join':
      return (
        (!keepsUnmatchedRight(node.joinKind) && isNeverNull(node.left, expr)) ||
        (!keepsUnmatchedLeft(node.joinKind) && isNeverNull(node.right, expr))
      );
    default:
      return 'input' in node && isNeverNull(node.input, expr);
  }
}

/** `x = 1 OR x = 2` as `x IN (1, 2)`, which prunes buckets and costs one lookup. */
function mergeEqualities(branches: readonly Expr[]): Expr {
  const isListing = (branch: Expr): boolean =>
    isCall(branch, '=', '$in') && branch.args[0]!.kind === 'column' && branch.args[1]!.kind === 'literal';
  const groups = groupBy(branches, (branch) =>
    branch.kind === 'call' && isListing(branch) ? exprKey(branch.args[0]!) : branch,
  );
  return anyOf(
    [...groups.values()].map((group) => {
      const calls = group.filter((branch) => branch.kind === 'call');
      return group.length === 1 || !isListing(group[0]!)
        ? group[0]!
        : makeCallOf('$in', [calls[0]!.args[0]!, ...calls.flatMap((call) => call.args.slice(1))]);
    }),
  );
}

/** Splits into conjuncts, taking what all branches of an OR share out of it: that is often the join's key. */
export function normalized(predicates: readonly Expr[]): Expr[] {
  const factored = predicates
    .map(withTimeBounds)
    .flatMap(conjunctsOf)
    .flatMap((predicate) => {
      if (!isCall(predicate, '$or') || isVolatile(predicate)) return [predicate];
      const branches = predicate.args.map(
        (branch) => new Map(conjunctsOf(branch).map((conjunct) => [exprKey(conjunct), conjunct])),
      );
      const shared = new Map([...branches[0]!].filter(([key]) => branches.every((branch) => branch.has(key))));
      const rests = branches.map((branch) =>
        allOf([...branch].flatMap(([key, conjunct]) => (shared.has(key) ? [] : [conjunct]))),
      );
      return [...shared.values(), ...conjunctsOf(mergeEqualities(rests))];
    });
  return distinctExprs(factored);
}

/** What an OR over several tables says about the given columns alone, if anything. */
export function impliedFor(predicate: Expr, ids: ReadonlySet<ColumnId>): Expr[] {
  if (!isCall(predicate, '$or') || isVolatile(predicate) || readsOnly(predicate, ids)) return [];
  return conjunctsOf(
    anyOf(predicate.args.map((branch) => allOf(conjunctsOf(branch).filter((conjunct) => readsOnly(conjunct, ids))))),
  );
}

/** The two columns of `a = b`. */
export function equalColumns(predicate: Expr): [Column, Column] | undefined {
  if (!isCall(predicate, '=')) return undefined;
  const [a, b] = predicate.args;
  return a?.kind === 'column' && b?.kind === 'column' && a.id !== b.id ? [a, b] : undefined;
}

export function equalityClasses(predicates: readonly Expr[]): Column[][] {
  return mergeClasses(
    predicates.map(equalColumns).filter((pair) => pair !== undefined),
    (column) => column.id,
  );
}

/** From `a = b` among `equalities` and `a < 5` among `facts`, concludes `b < 5`. */
export function inferred(facts: readonly Expr[], equalities: readonly Expr[]): Expr[] {
  const classes = equalityClasses(equalities);
  return facts.flatMap((fact) => {
    const isAboutOneColumn =
      (isComparison(fact) || isCall(fact, '$in')) &&
      fact.args[0]!.kind === 'column' &&
      fact.args[1]!.kind === 'literal';
    const [column] = isAboutOneColumn ? columnsOf([fact]) : [];
    const equals = column && classes.find((members) => members.some((member) => member.id === column.id));
    return (equals ?? [])
      .filter((member) => member.id !== column!.id)
      .map((member) => substitute(fact, new Map([[column!.id, member]])));
  });
}

/** `coalesce(k, 0)` is `k` if no input has a NULL there, and only then can it be the key of a colocated join. */
export const withoutIdleDefaults = (expr: Expr, inputs: readonly PlanNode[]): Expr =>
  rewrite(expr, (part) => {
    const [first] = isCall(part, 'coalesce') ? part.args : [];
    const isIdle = first && sameType(first.type, part.type) && inputs.some((input) => isNeverNull(input, first));
    return isIdle ? first : undefined;
  });
