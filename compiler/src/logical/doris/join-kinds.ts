/** Rules that change the kind or the conditions of a join. */
import { type ColumnId, columnsOf, type Expr, exprKey, idsOf, isCall, literal } from '#shared/plan/expr';
import type { JoinKind, JoinNode, PlanNode } from '#shared/plan/nodes';
import { mapInputs, nodesOf } from '#shared/plan/tree';
import { definitionsOf, exprsOf, filterOf, hasColumn, projectOf } from '../builders.ts';
import { makeCall } from '../expressions.ts';
import { isNeverNull, rejectsNulls } from '../predicates.ts';
import { withInputs } from './projections.ts';
import { constantOf, equalPairs } from './traits.ts';

const isInnerOrSemi = ({ joinKind }: JoinNode): boolean => joinKind === 'inner' || joinKind.endsWith('Semi');

const operandsOf = (expr: Expr): Expr[] => (isCall(expr, '$and', '$or') ? expr.args.flatMap(operandsOf) : [expr]);

/** To a filter, an IN that is unknown is as good as one that is false, so it needs no NULL-aware join (InApplyToJoin). */
export function relaxFilteredMarks(root: PlanNode): PlanNode {
  const valuesIn = (node: PlanNode): readonly Expr[] =>
    node.kind === 'filter'
      ? node.predicates.flatMap(operandsOf).filter(({ kind }) => kind !== 'column')
      : exprsOf(node);
  const usedAsValues = idsOf(columnsOf([...root.output, ...nodesOf(root).flatMap(valuesIn)]));
  const relaxed = (node: PlanNode): PlanNode => {
    const join = mapInputs(node, relaxed);
    if (join.kind !== 'join' || !join.mark || !join.isNullAware || usedAsValues.has(join.mark.id)) return join;
    const conditions = join.keys.map(({ left, right }) => makeCall('=', left, right));
    return { ...join, isNullAware: false, keys: [], conditions };
  };
  return relaxed(root);
}

const rejectedBy = (conditions: readonly Expr[]): ColumnId[] =>
  [...idsOf(columnsOf(conditions))].filter((id) => conditions.some((one) => rejectsNulls(one, new Set([id]))));

/**
 * An outer join whose padded rows a later join would drop pads none (InferJoinNotNull and EliminateOuterJoin).
 * `notNull` are the columns in which a NULL costs a row its place further up.
 */
export function dropUnusedPadding(node: PlanNode, notNull: readonly ColumnId[] = []): PlanNode {
  switch (node.kind) {
    case 'filter':
    case 'generate':
      return { ...node, input: dropUnusedPadding(node.input, notNull) };
    case 'aggregate': {
      const ofGroups = notNull.filter((id) => node.groups.some((group) => group.id === id));
      return { ...node, input: dropUnusedPadding(node.input, ofGroups) };
    }
    case 'project': {
      const definitions = definitionsOf(node);
      const sources = notNull.flatMap((id) => definitions.get(id) ?? []);
      const tests = sources.map((source) => makeCall('$not', makeCall('isnull', source)));
      return { ...node, input: dropUnusedPadding(node.input, rejectedBy(tests)) };
    }
    case 'union': {
      const positions = node.recursion ? [] : node.output.flatMap(({ id }, at) => (notNull.includes(id) ? at : []));
      const inputs = node.inputs.map((input, index) =>
        dropUnusedPadding(
          input,
          positions.map((at) => node.sources[index]![at]!.id),
        ),
      );
      return { ...node, inputs };
    }
    case 'join': {
      const mayBePadded = (side: PlanNode): boolean => !side.output.some(({ id }) => notNull.includes(id));
      const padsRight = ['left', 'full'].includes(node.joinKind) && mayBePadded(node.right);
      const padsLeft = ['right', 'full'].includes(node.joinKind) && mayBePadded(node.left);
      const outerKind: JoinKind = padsRight ? (padsLeft ? 'full' : 'left') : padsLeft ? 'right' : 'inner';
      const join = ['left', 'right', 'full'].includes(node.joinKind) ? { ...node, joinKind: outerKind } : node;
      const below = isInnerOrSemi(join) ? [...notNull, ...rejectedBy(join.conditions)] : notNull;
      return mapInputs(join, (input) => dropUnusedPadding(input, below));
    }
    default:
      return mapInputs(node, (input) => dropUnusedPadding(input));
  }
}

/** An outer join of which only the padded rows are wanted is an anti join (ConvertOuterJoinToAntiJoin). */
export function outerToAnti(node: PlanNode): PlanNode {
  const below = mapInputs(node, outerToAnti);
  if (below.kind !== 'filter' || below.input.kind !== 'join') return below;
  const join = below.input;
  if (join.joinKind !== 'left' && join.joinKind !== 'right') return below;
  const padded = join.joinKind === 'left' ? join.right : join.left;
  const asksForPadding = (predicate: Expr): boolean => {
    const [subject] = isCall(predicate, 'isnull') ? predicate.args : [];
    return subject?.kind === 'column' && hasColumn(padded, subject) && isNeverNull(padded, subject);
  };
  if (!below.predicates.some(asksForPadding)) return below;
  const anti = withInputs({ ...join, joinKind: `${join.joinKind}Anti` }, join.left, join.right);
  const exprs = join.output.map((column) => (hasColumn(padded, column) ? literal(null, column.type) : column));
  const others = below.predicates.filter((predicate) => !asksForPadding(predicate));
  return filterOf(projectOf(anti, join.output, exprs), others);
}

/** An equality of two columns that hold the same constant is dropped (EliminateConstHashJoinCondition). */
export function dropConstantKeys(node: PlanNode): PlanNode {
  const join = mapInputs(node, dropConstantKeys);
  if (join.kind !== 'join' || !isInnerOrSemi(join) || join.setOperator) return join;
  const isIdle = (condition: Expr): boolean =>
    equalPairs({ ...join, conditions: [condition] }, join.left).some(([left, right]) => {
      const [a, b] = [constantOf(join.left, left), constantOf(join.right, right)];
      return a !== undefined && b !== undefined && a.value !== null && exprKey(a) === exprKey(b);
    });
  return { ...join, conditions: join.conditions.filter((condition) => !isIdle(condition)) };
}
