/** The bounds that a join's conditions carry from one side to the other, on whole numbers and times. */
import { type Column, type ColumnId, type Expr, isCall, isVolatile } from '#shared/plan/expr';
import type { PlanNode } from '#shared/plan/nodes';
import { isInteger, isTemporal, sameType } from '#shared/types';
import { isComparison, makeCallOf, substitute } from './expressions.ts';

const RANGE_NAMES = ['<', '<=', '>', '>='];

const isCountable = ({ type }: Expr): boolean => isInteger(type) || isTemporal(type);

/** A column's id with its one value. */
type Constant = readonly [ColumnId, Expr];

const asConstant = (column: Expr | undefined, value: Expr | undefined): Constant[] =>
  column?.kind === 'column' && value?.kind === 'literal' && sameType(column.type, value.type) && isCountable(column)
    ? [[column.id, value]]
    : [];

/** The constants that a side selects, such as a report's first and last day. */
function selectedConstants(side: PlanNode): Constant[] {
  if (side.kind !== 'project') return [];
  const below = new Map(selectedConstants(side.input));
  return side.output.flatMap((column, index) => {
    const expr = side.exprs[index]!;
    const value = expr.kind === 'column' ? below.get(expr.id) : expr;
    return value?.kind === 'literal' && value.value !== null ? asConstant(column, value) : [];
  });
}

/**
 * The bounds on one column that conditions between two give. From `b = a + 1` and `a = 5` follows `b = 6`, and from
 * `b > a` and `a >= 5` follows `b > 5`. They prune the partitions of the side that has no filter of its own.
 */
export function inferredBounds(
  facts: readonly Expr[],
  conditions: readonly Expr[],
  sides: readonly PlanNode[],
): Expr[] {
  const equated = facts.flatMap((fact) => (isCall(fact, '=') ? asConstant(fact.args[0], fact.args[1]) : []));
  const constants = new Map([...equated, ...sides.flatMap(selectedConstants)]);
  const isBound = (fact: Expr): boolean =>
    isComparison(fact) && fact.args[0]!.kind === 'column' && fact.args[1]!.kind === 'literal';
  const bounds = facts.filter(isComparison).filter(isBound);
  return conditions.flatMap((condition) => {
    if (!isComparison(condition) || isBound(condition) || isVolatile(condition)) return [];
    const substituted = substitute(condition, constants);
    if (isBound(substituted)) return [substituted];
    const [a, b] = condition.args as [Expr, Expr];
    if (!RANGE_NAMES.includes(condition.name) || a.kind !== 'column' || b.kind !== 'column' || !isCountable(a))
      return [];
    const [lower, upper] = condition.name.startsWith('<') ? [a, b] : [b, a];
    return bounds.flatMap(({ name, args: [column, value] }) => {
      const equal = condition.name.endsWith('=') && name.endsWith('=') ? '=' : '';
      const { id } = column as Column;
      if (id === lower.id && name.startsWith('>')) return [makeCallOf(`>${equal}`, [upper, value!])];
      return id === upper.id && /^<=?$/.test(name) ? [makeCallOf(`<${equal}`, [lower, value!])] : [];
    });
  });
}

/** Ranges only: an equality with a selected constant stays the key of a hash join. */
export function withSelectedConstants(conditions: readonly Expr[], sides: readonly PlanNode[]): Expr[] {
  const constants = new Map(sides.flatMap(selectedConstants));
  return conditions.map((condition) =>
    isCall(condition, ...RANGE_NAMES) ? substitute(condition, constants) : condition,
  );
}
