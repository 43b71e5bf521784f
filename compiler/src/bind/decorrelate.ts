/** Lifts the conditions that mention an outer query out of a subquery, so that it can be joined to that query. */
import { split } from '#shared/collections';
import { type ColoError, unsupported } from '#shared/errors';
import { type Column, columnsOf, type Expr, idsOf, isCall, literal, readsOnly } from '#shared/plan/expr';
import { emitsLeft, keepsUnmatchedRight } from '#shared/plan/join-kinds';
import type { JoinNode, LimitNode, PlanNode } from '#shared/plan/nodes';
import { BIGINT } from '#shared/types';
import {
  aggregateOf,
  type Columns,
  ComputedColumns,
  distinctColumns,
  exprsOf,
  filterOf,
  freeColumns,
  joinOutput,
  projectOf,
} from '../logical/builders.ts';
import { makeCall } from '../logical/expressions.ts';
import { normalized } from '../logical/predicates.ts';

/** The subquery's rows for one outer row are those of `plan` that satisfy `conditions`. */
export interface Lifted {
  readonly plan: PlanNode;
  readonly conditions: readonly Expr[];
}

const cannotDecorrelate = (place: string): ColoError =>
  unsupported(`a subquery that refers to the outer query ${place}`);

/**
 * Rewrites the conditions to compare plain columns with outer values for equality. Then the rows for one outer row
 * are exactly one group of those columns. Undefined when some condition is of another form.
 */
export function asGroups(
  { plan, conditions }: Lifted,
  columns: Columns,
): (Lifted & { readonly groups: Column[] }) | undefined {
  const innerIds = idsOf(plan.output);
  const isOuter = (expr: Expr): boolean => columnsOf([expr]).every((column) => !innerIds.has(column.id));
  const computed = new ComputedColumns(columns);
  const groups: Column[] = [];
  const rewritten: Expr[] = [];
  for (const condition of conditions) {
    if (isOuter(condition)) {
      rewritten.push(condition);
      continue;
    }
    if (!isCall(condition, '=', '<=>')) return undefined;
    const [[outer], [inner]] = split(condition.args, isOuter);
    if (!outer || !inner || !readsOnly(inner, innerIds)) return undefined;
    groups.push(computed.columnFor(inner));
    rewritten.push(makeCall(condition.name, outer, groups.at(-1)!));
  }
  return { plan: computed.addTo(plan), conditions: rewritten, groups: distinctColumns(groups) };
}

/** Conditions on the grouping columns alone keep or drop whole groups, so they can wait until after the GROUP BY. */
function keepingWholeGroups(lifted: Lifted, groups: readonly Column[]): (Lifted & { groups: Column[] }) | undefined {
  const [innerIds, groupIds] = [idsOf(lifted.plan.output), idsOf(groups)];
  const splitsGroups = columnsOf(lifted.conditions).some(({ id }) => innerIds.has(id) && !groupIds.has(id));
  return splitsGroups ? undefined : { ...lifted, groups: [] };
}

function liftFromJoin(node: JoinNode, columns: Columns): Lifted {
  const [left, right] = [lift(node.left, columns), lift(node.right, columns)];
  const ids = idsOf([...left.plan.output, ...right.plan.output]);
  const [own, outer] = split(node.conditions, (condition) => readsOnly(condition, ids));
  const hasOuterKey = node.keys.some((key) => !readsOnly(key.left, ids) || !readsOnly(key.right, ids));
  const losesLeft = keepsUnmatchedRight(node.joinKind) || !emitsLeft(node.joinKind);
  if (
    node.joinKind !== 'inner' &&
    (hasOuterKey || outer.length + right.conditions.length > 0 || (losesLeft && left.conditions.length > 0))
  ) {
    throw cannotDecorrelate('from within an outer join, or from a subquery of its own');
  }
  const plan = {
    ...node,
    left: left.plan,
    right: right.plan,
    conditions: own,
    output: joinOutput(node.joinKind, left.plan, right.plan, node.mark),
  };
  return { plan, conditions: [...left.conditions, ...right.conditions, ...outer] };
}

/** A LIMIT per outer row becomes a bound on the row number within each group. */
function liftFromLimit({ input, offset, count }: LimitNode, columns: Columns): Lifted {
  const grouped = asGroups(lift(input.kind === 'sort' ? input.input : input, columns), columns);
  if (!grouped) throw cannotDecorrelate('other than by equality below a LIMIT');
  const rowNumber = columns.create('row_number', BIGINT);
  const numbered: PlanNode = {
    kind: 'window',
    input: grouped.plan,
    partitionBy: grouped.groups,
    orderBy: input.kind === 'sort' ? input.keys : [],
    calls: [{ column: rowNumber, name: 'row_number', frame: { unit: 'rows', start: null, end: 0 } }],
    output: [...grouped.plan.output, rowNumber],
  };
  const bounds = [
    makeCall('>', rowNumber, literal(BigInt(offset), BIGINT)),
    makeCall('<=', rowNumber, literal(BigInt(offset) + BigInt(count), BIGINT)),
  ];
  return { plan: filterOf(numbered, bounds), conditions: grouped.conditions };
}

export function lift(node: PlanNode, columns: Columns): Lifted {
  if (freeColumns(node).length === 0) return { plan: node, conditions: [] };
  switch (node.kind) {
    case 'filter': {
      const { plan, conditions } = lift(node.input, columns);
      const ids = idsOf(plan.output);
      // A reference that every branch of an OR has can be lifted alone.
      const predicates = node.predicates.flatMap((one) => (readsOnly(one, ids) ? one : normalized([one])));
      const [own, outer] = split(predicates, (predicate) => readsOnly(predicate, ids));
      return { plan: filterOf(plan, own), conditions: [...conditions, ...outer] };
    }
    case 'project': {
      const { plan, conditions } = lift(node.input, columns);
      const [inputIds, outputIds] = [idsOf(plan.output), idsOf(node.output)];
      if (!node.exprs.every((expr) => readsOnly(expr, inputIds)))
        throw cannotDecorrelate('in an aggregate, a GROUP BY or a nested select list');
      const carried = distinctColumns(columnsOf(conditions)).filter(
        (column) => inputIds.has(column.id) && !outputIds.has(column.id),
      );
      return { plan: projectOf(plan, [...node.output, ...carried], [...node.exprs, ...carried]), conditions };
    }
    case 'aggregate': {
      const lifted = node.groups.length > 0 ? lift(node.input, columns) : undefined;
      const grouped = lifted && (asGroups(lifted, columns) ?? keepingWholeGroups(lifted, node.groups));
      if (!grouped) throw cannotDecorrelate('other than by equality below a GROUP BY, or from a nested aggregate');
      return {
        plan: aggregateOf(grouped.plan, distinctColumns([...node.groups, ...grouped.groups]), node.aggregates),
        conditions: grouped.conditions,
      };
    }
    case 'generate':
    case 'repeat': {
      const { plan, conditions } = lift(node.input, columns);
      if (!exprsOf(node).every((expr) => readsOnly(expr, idsOf(plan.output))))
        throw cannotDecorrelate('in a LATERAL VIEW');
      return { plan: { ...node, input: plan, output: [...plan.output, ...node.added] }, conditions };
    }
    case 'join':
      return liftFromJoin(node, columns);
    case 'sort':
      return lift(node.input, columns);
    case 'limit':
      return liftFromLimit(node, columns);
    default:
      throw cannotDecorrelate(node.kind === 'union' ? 'from within a UNION' : 'from below a window function');
  }
}
