/** Constructors for plan nodes, and questions that every pass asks of them. */
import { findAggregate } from '#shared/aggregates/registry';
import { getOrCreate, uniqueBy } from '#shared/collections';
import { type Column, type ColumnId, columnsOf, type Expr, exprKey, idsOf, isVolatile } from '#shared/plan/expr';
import { emitsLeft, emitsRight } from '#shared/plan/join-kinds';
import {
  type Aggregate,
  type AggregateNode,
  argsOf,
  type JoinKey,
  type JoinKind,
  type JoinNode,
  type PlanNode,
  type ProjectNode,
  type WindowCall,
} from '#shared/plan/nodes';
import { inputsOf, nodesOf, readsOuterRound } from '#shared/plan/tree';
import { isFloating, type SqlType } from '#shared/types';
import { conjunctsOf } from './expressions.ts';

/** Hands out the ids of one statement's columns and shared results. */
export class Columns {
  #nextId = 0;
  #nextSharedId = 0;

  sharedId(): number {
    return this.#nextSharedId++;
  }

  create(name: string, type: SqlType): Column {
    return { kind: 'column', id: this.#nextId++, name, type };
  }
}

/** A table, view or subquery of a FROM, as a hint names it. */
export interface FromItem {
  readonly name: string;
  readonly plan: PlanNode;
}

export const hasColumn = (plan: PlanNode, { id }: Column): boolean => plan.output.some((column) => column.id === id);

export const distinctColumns = (columns: readonly Column[]): Column[] => uniqueBy(columns, (column) => column.id);

/** One row of no columns: what a SELECT without FROM reads. */
export const ONE_ROW: PlanNode = { kind: 'values', output: [], rows: [[]] };

export function filterOf(input: PlanNode, predicates: readonly Expr[]): PlanNode {
  const conjuncts = predicates.flatMap(conjunctsOf);
  return conjuncts.length === 0 ? input : { kind: 'filter', input, predicates: conjuncts, output: input.output };
}

export function projectOf(input: PlanNode, output: readonly Column[], exprs: readonly Expr[]): ProjectNode {
  return { kind: 'project', input, output, exprs };
}

export const definitionsOf = (node: ProjectNode): Map<ColumnId, Expr> =>
  new Map(node.output.map((column, index) => [column.id, node.exprs[index]!]));

/** The same join with its sides swapped. A mark join has no such form. */
export const MIRRORED_KINDS: Partial<Record<JoinKind, JoinKind>> = {
  inner: 'inner',
  left: 'right',
  right: 'left',
  full: 'full',
  leftSemi: 'rightSemi',
  rightSemi: 'leftSemi',
  leftAnti: 'rightAnti',
  rightAnti: 'leftAnti',
};

export function joinOutput(joinKind: JoinKind, left: PlanNode, right: PlanNode, mark?: Column): Column[] {
  return [
    ...(emitsLeft(joinKind) ? left.output : []),
    ...(emitsRight(joinKind) ? right.output : []),
    ...(mark ? [mark] : []),
  ];
}

/** Which conditions are keys is decided when the join is planned. */
export function joinOf(
  joinKind: JoinKind,
  left: PlanNode,
  right: PlanNode,
  conditions: readonly Expr[],
  mark?: Column,
): JoinNode {
  return {
    kind: 'join',
    joinKind,
    left,
    right,
    keys: [],
    conditions: conditions.flatMap(conjunctsOf),
    mark,
    output: joinOutput(joinKind, left, right, mark),
  };
}

export function aggregateOf(
  input: PlanNode,
  groups: readonly Column[],
  aggregates: readonly Aggregate[],
  phase: AggregateNode['phase'] = 'complete',
): AggregateNode {
  return {
    kind: 'aggregate',
    input,
    groups,
    aggregates,
    phase,
    output: [...groups, ...aggregates.map((aggregate) => aggregate.column)],
  };
}

/** One use of a result. Rows that depend on an outer query's row, or on a recursion's round, are no single result. */
export function sharedOf(input: PlanNode, sharedId: number, name: string): PlanNode {
  return freeColumns(input).length > 0 || readsOuterRound(input)
    ? input
    : { kind: 'shared', sharedId, name, input, output: input.output };
}

export const COMPUTED_NAME = 'expr';

/** Gives expressions columns of their own, for operators that read columns only. */
export class ComputedColumns {
  readonly #columns: Columns;
  readonly #computed = new Map<string | Expr, { readonly column: Column; readonly expr: Expr }>();

  constructor(columns: Columns) {
    this.#columns = columns;
  }

  get exprs(): Expr[] {
    return [...this.#computed.values()].map((entry) => entry.expr);
  }

  get entries(): (readonly [Column, Expr])[] {
    return [...this.#computed.values()].map(({ column, expr }) => [column, expr]);
  }

  /** `isOwn` says whether a column comes from the input; one from an outer query needs computing too. */
  columnFor(expr: Expr, isOwn: (column: Column) => boolean = () => true): Column {
    if (expr.kind === 'column' && isOwn(expr)) return expr;
    const key = isVolatile(expr) ? expr : exprKey(expr);
    return getOrCreate(this.#computed, key, () => ({ column: this.#columns.create(COMPUTED_NAME, expr.type), expr }))
      .column;
  }

  /** The input with the computed columns added. */
  addTo(input: PlanNode, change: (expr: Expr) => Expr = (expr) => expr): PlanNode {
    if (this.#computed.size === 0) return input;
    const columns = [...this.#computed.values()].map((entry) => entry.column);
    return projectOf(input, [...input.output, ...columns], [...input.output, ...this.exprs.map(change)]);
  }
}

/** The expressions that a node itself evaluates. */
export function exprsOf(node: PlanNode): readonly Expr[] {
  switch (node.kind) {
    case 'filter':
      return node.predicates;
    case 'project':
      return node.exprs;
    case 'join':
      return [...node.keys.flatMap((key) => [key.left, key.right]), ...node.conditions];
    case 'aggregate':
      return [...node.groups, ...node.aggregates.flatMap(argsOf)];
    case 'sort':
      return node.keys.map((key) => key.column);
    case 'window':
      return [...node.partitionBy, ...node.orderBy.map((key) => key.column), ...node.calls.flatMap(argsOf)];
    case 'generate':
      return node.args;
    case 'repeat':
      return node.sets.flat();
    case 'union':
      return node.sources.flat();
    case 'exchange':
      return 'keys' in node.routing ? node.routing.keys : [];
    default:
      return [];
  }
}

/** Whether any part of a plan depends on chance. */
export function hasVolatile(node: PlanNode): boolean {
  const exprs = node.kind === 'scan' ? node.predicates : exprsOf(node);
  return exprs.some(isVolatile) || inputsOf(node).some(hasVolatile);
}

const isOrderless = ({ name, frame }: WindowCall): boolean =>
  name === 'rank' ||
  name === 'dense_rank' ||
  (frame.unit === 'range' && !name.endsWith('_value') && name !== 'row_number');
/** Adding doubles in another order gives another sum. */
const isInexact = ({ name, column }: Aggregate | WindowCall): boolean =>
  name !== 'min' && name !== 'max' && name !== 'last' && isFloating(column.type);

/** Whether it picks or lists values in the order in which they arrive. */
export const dependsOnOrder = ({ name, call }: Aggregate | WindowCall): boolean =>
  call ? findAggregate(call.name)!.dependsOnOrder === true : name === 'any';

/** Whether two evaluations of a plan can give different rows, by chance or by the order in which rows arrive. */
export function mayVary(plan: PlanNode): boolean {
  const varies = (node: PlanNode): boolean => {
    if (node.kind === 'window')
      return node.calls.some((call) => isInexact(call) || dependsOnOrder(call) || !isOrderless(call));
    if (node.kind !== 'aggregate') return node.kind === 'limit';
    return node.aggregates.some((one) => isInexact(one) || (dependsOnOrder(one) && one.foldedTable === undefined));
  };
  return hasVolatile(plan) || nodesOf(plan).some(varies);
}

/** The columns of an outer query that a plan reads. */
export function freeColumns(node: PlanNode): Column[] {
  const inputs = inputsOf(node);
  const provided = idsOf(inputs.flatMap((input) => input.output));
  return [...columnsOf(exprsOf(node)).filter((column) => !provided.has(column.id)), ...inputs.flatMap(freeColumns)];
}

/** A join's keys with the expressions that a rule has given columns of their own put back, as the user wrote them. */
export function writtenKeys(keys: readonly JoinKey[], left: PlanNode, right: PlanNode): JoinKey[] {
  const written = (key: Expr, side: PlanNode): Expr => {
    if (key.kind !== 'column' || key.name !== COMPUTED_NAME) return key;
    const definitions = nodesOf(side).flatMap(
      (node) => (node.kind === 'project' && definitionsOf(node).get(key.id)) || [],
    );
    return definitions.find(({ kind }) => kind === 'call') ?? key;
  };
  return keys.map((key) => ({ ...key, left: written(key.left, left), right: written(key.right, right) }));
}
