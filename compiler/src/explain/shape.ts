/** EXPLAIN SHAPE PLAN: the plan as a tree, one operator to a line, with Doris's names for them. */
import type { Expr } from '#shared/plan/expr';
import { isVolatile } from '#shared/plan/expr';
import type { JoinKind, JoinNode, PlanNode, Routing } from '#shared/plan/nodes';
import { inputsOf } from '#shared/plan/tree';
import type { CatalogState } from '../schema/state.ts';
import { describeExprWith } from './describe-expr.ts';

const JOIN_TYPES: Readonly<Record<JoinKind, string>> = {
  inner: 'INNER_JOIN',
  left: 'LEFT_OUTER_JOIN',
  right: 'RIGHT_OUTER_JOIN',
  full: 'FULL_OUTER_JOIN',
  leftSemi: 'LEFT_SEMI_JOIN',
  leftAnti: 'LEFT_ANTI_JOIN',
  rightSemi: 'RIGHT_SEMI_JOIN',
  rightAnti: 'RIGHT_ANTI_JOIN',
  mark: 'LEFT_SEMI_JOIN',
};

const textOf = (expr: Expr): string => describeExprWith(expr, ({ name }) => name);
const conjunction = (texts: readonly string[]): string => `(${texts.toSorted().join(' and ')})`;

/**
 * Doris names a join by which of its inputs are exchanges, and not by where they go. So a join of two inputs that
 * earlier shuffles have placed alike is "colocated" here, and one input that follows the other is a "bucketShuffle".
 * A broadcast to rows that are dealt out first, as those of a shared WITH query are, is a "shuffle".
 */
function shuffleName({ left, right }: JoinNode): string {
  if (right.kind !== 'exchange') return left.kind === 'exchange' ? 'shuffleBucket' : 'colocated';
  if (left.kind === 'exchange') return 'shuffle';
  return right.routing.kind === 'broadcast' ? 'broadcast' : 'bucketShuffle';
}

function joinLabel(join: JoinNode): string {
  const { joinKind, keys, conditions, isNullAware, setOperator } = join;
  if (setOperator) return setOperator === 'intersect' ? 'PhysicalIntersect' : 'PhysicalExcept';
  const others = conditions.map(textOf);
  if (keys.length === 0)
    return `NestedLoopJoin[${joinKind === 'inner' && others.length === 0 ? 'CROSS_JOIN' : JOIN_TYPES[joinKind]}]${others.join('')}`;
  const type = `${isNullAware && joinKind === 'leftAnti' ? 'NULL_AWARE_' : ''}${JOIN_TYPES[joinKind]}`;
  const equalities = keys.map(
    ({ left, right, nullSafe }) => `(${textOf(left)} ${nullSafe ? '<=>' : '='} ${textOf(right)})`,
  );
  return `hashJoin[${type} ${shuffleName(join)}] hashCondition=${conjunction(equalities)} otherCondition=${conjunction(others)}`;
}

function distributionName(routing: Routing): string {
  if ('keys' in routing) return routing.keys.some(isVolatile) ? 'ExecutionAny' : 'Hash';
  return routing.kind === 'broadcast' ? 'Replicated' : 'Gather';
}

const under = (label: string, lines: readonly string[]): string[] => [label, ...lines.map((line) => `--${line}`)];

function linesOf(node: PlanNode, catalog: CatalogState): string[] {
  const of = (input: PlanNode): string[] => linesOf(input, catalog);
  const above = (label: string): string[] => under(label, inputsOf(node).flatMap(of));
  const filtered = (predicates: readonly Expr[], lines: string[]): string[] =>
    predicates.length > 0 ? under(`filter${conjunction(predicates.map(textOf))}`, lines) : lines;
  const cteId = 'sharedId' in node ? `( cteId=CTEId#${node.sharedId} )` : '';
  switch (node.kind) {
    case 'scan':
      return filtered(node.predicates, [`PhysicalOlapScan[${catalog.tables.get(node.tableId)!.name}]`]);
    case 'filter':
      return filtered(node.predicates, of(node.input));
    case 'join': {
      // A join's label says which of its inputs move.
      const isImplied = (input: PlanNode) => input.kind === 'exchange' && !node.setOperator;
      const inputs = inputsOf(node).flatMap((input) => (isImplied(input) ? inputsOf(input) : input));
      return under(joinLabel(node), inputs.flatMap(of));
    }
    case 'with':
      return under(`PhysicalCteAnchor ${cteId}`, [
        ...under(`PhysicalCteProducer ${cteId}`, of(node.producer)),
        ...of(node.input),
      ]);
    case 'sharedRead':
      return [`PhysicalCteConsumer ${cteId}`];
    case 'exchange':
      return above(`PhysicalDistribute[DistributionSpec${distributionName(node.routing)}]`);
    case 'aggregate':
      return above(`hashAgg[${node.phase === 'partial' ? 'LOCAL' : 'GLOBAL'}]`);
    case 'sort':
      return above(node.limit === undefined ? 'PhysicalQuickSort' : 'PhysicalTopN');
    case 'values':
      return [node.rows.length === 0 ? 'PhysicalEmptyRelation' : 'PhysicalOneRowRelation'];
    case 'previousRound':
      return ['PhysicalWorkTableReference'];
    case 'numbers':
    case 'external':
      return ['PhysicalTVFRelation'];
    default:
      return above(`Physical${node.kind[0]!.toUpperCase()}${node.kind.slice(1)}`);
  }
}

export function explainShape(root: PlanNode, catalog: CatalogState, isWrite = false): string[] {
  return under(isWrite ? 'PhysicalOlapTableSink' : 'PhysicalResultSink', linesOf(root, catalog));
}
