/**
 * Moves each predicate as far down the plan as is safe, into the scans where it can. On the way, outer joins whose
 * padded rows would be dropped anyway become inner joins, and a LIMIT over a sort makes it a top-N.
 */
import { split, sumOf } from '#shared/collections';
import { type ColumnId, type Expr, idsOf, isVolatile, readsOnly } from '#shared/plan/expr';
import { emitsLeft, emitsRight, keepsUnmatchedLeft, keepsUnmatchedRight } from '#shared/plan/join-kinds';
import type { JoinKind, JoinNode, PlanNode, UnaryNode } from '#shared/plan/nodes';
import { definitionsOf, filterOf } from './builders.ts';
import { substitute } from './expressions.ts';
import { inferredBounds, withSelectedConstants } from './join-bounds.ts';
import { impliedFor, inferred, isNeverNull, normalized, rejectsNulls, withoutIdleDefaults } from './predicates.ts';

/** Projections such as `k + k`, one above another, would double a predicate with each level. */
const MAX_GROWN_CALLS = 64;

const callCount = (expr: Expr): number => (expr.kind === 'call' ? 1 + sumOf(expr.args, callCount) : 0);

export function pushDown(node: PlanNode, fromAbove: readonly Expr[] = []): PlanNode {
  const predicates = normalized(fromAbove);
  /** Pushes the predicates over the given columns into the input, and filters by the others above the node. */
  const past = (unary: UnaryNode, ids: ReadonlySet<ColumnId> | undefined): PlanNode => {
    const [below, above] = split(predicates, (predicate) => ids !== undefined && readsOnly(predicate, ids));
    return filterOf({ ...unary, input: pushDown(unary.input, below) }, above);
  };

  switch (node.kind) {
    case 'filter': {
      // A predicate such as rand() < 0.5 must see each row exactly once, where it was written.
      const [volatile, stable] = split(node.predicates, isVolatile);
      return filterOf(pushDown(node.input, [...stable, ...predicates]), volatile);
    }
    case 'scan':
      return { ...node, predicates: [...node.predicates, ...predicates] };
    case 'project': {
      const definitions = definitionsOf(node);
      const [above, below]: [Expr[], Expr[]] = [[], []];
      for (const predicate of predicates) {
        const substituted = substitute(predicate, definitions);
        if (isVolatile(substituted) || callCount(substituted) > Math.max(MAX_GROWN_CALLS, callCount(predicate)))
          above.push(predicate);
        else below.push(substituted);
      }
      return filterOf({ ...node, input: pushDown(node.input, below) }, above);
    }
    case 'generate':
    case 'repeat':
      return past(node, idsOf(node.input.output));
    case 'union': {
      // A row that a predicate drops may still lead to rows that it keeps.
      if (node.recursion) return filterOf({ ...node, inputs: node.inputs.map((input) => pushDown(input)) }, predicates);
      const inputs = node.inputs.map((input, index) => {
        const sources = new Map(node.output.map((column, position) => [column.id, node.sources[index]![position]!]));
        return pushDown(
          input,
          predicates.map((predicate) => substitute(predicate, sources)),
        );
      });
      return { ...node, inputs };
    }
    case 'aggregate':
      return past(node, node.groups.length > 0 ? idsOf(node.groups) : undefined);
    case 'window':
      return past(node, idsOf(node.partitionBy));
    case 'sort':
      return past(node, node.limit === undefined ? idsOf(node.output) : undefined);
    case 'limit':
      return past(
        {
          ...node,
          input: node.input.kind === 'sort' ? { ...node.input, limit: node.offset + node.count } : node.input,
        },
        undefined,
      );
    case 'join':
      return pushIntoJoin(node, predicates);
    default:
      return filterOf(node, predicates);
  }
}

function simplifiedKind(node: JoinNode, predicates: readonly Expr[]): JoinKind {
  const { joinKind } = node;
  if (joinKind !== 'left' && joinKind !== 'right' && joinKind !== 'full') return joinKind;
  const survivesPadding = (side: PlanNode): boolean =>
    !predicates.some((predicate) => rejectsNulls(predicate, idsOf(side.output)));
  const keepsLeft = joinKind !== 'right' && survivesPadding(node.right);
  const keepsRight = joinKind !== 'left' && survivesPadding(node.left);
  return keepsLeft ? (keepsRight ? 'full' : 'left') : keepsRight ? 'right' : 'inner';
}

function pushIntoJoin(node: JoinNode, predicates: readonly Expr[]): PlanNode {
  const joinKind = simplifiedKind(node, predicates);
  const sides = [node.left, node.right];
  const written = joinKind === 'inner' ? [...node.conditions, ...predicates] : node.conditions;
  let conditions = normalized(
    withSelectedConstants(written, sides).map((condition) => withoutIdleDefaults(condition, sides)),
  );
  let above = joinKind === 'inner' ? [] : predicates;
  // Whatever holds of a pair of matching rows; only rows that can be part of a pair matter on a side that is not kept.
  const known = [
    ...conditions,
    ...above.filter((predicate) => joinKind !== 'full' && readsOnly(predicate, keptIds(node, joinKind))),
  ];
  const bounds = inferredBounds(known, conditions, sides);
  const ofPairs = [...known, ...inferred(known, conditions), ...bounds].filter((fact) => !isVolatile(fact));

  const pushInto = (side: PlanNode, isKept: boolean, isShownUnpadded: boolean): PlanNode => {
    const ids = idsOf(side.output);
    const about = (facts: readonly Expr[]): Expr[] =>
      facts.flatMap((fact) => (readsOnly(fact, ids) ? [fact] : impliedFor(fact, ids)));
    const pushed = [...(isShownUnpadded ? about(above) : []), ...(isKept || node.isNullAware ? [] : about(ofPairs))];
    if (isShownUnpadded) above = above.filter((predicate) => !readsOnly(predicate, ids));
    if (!isKept) conditions = conditions.filter((condition) => isVolatile(condition) || !readsOnly(condition, ids));
    return pushDown(side, pushed);
  };
  const left = pushInto(node.left, keepsUnmatchedLeft(joinKind), emitsLeft(joinKind) && !keepsUnmatchedRight(joinKind));
  const right = pushInto(
    node.right,
    keepsUnmatchedRight(joinKind),
    emitsRight(joinKind) && !keepsUnmatchedLeft(joinKind),
  );
  // Without NULLs, NOT IN is a plain anti join, which can be colocated.
  const isNullAware =
    node.isNullAware && !node.keys.every((key) => isNeverNull(left, key.left) && isNeverNull(right, key.right));
  return filterOf({ ...node, joinKind, left, right, conditions, isNullAware }, above);
}

/** The columns of the side whose rows a one-sided join shows as they are. */
function keptIds(node: JoinNode, joinKind: JoinKind): Set<ColumnId> {
  return idsOf((joinKind === 'right' || !emitsLeft(joinKind) ? node.right : node.left).output);
}
