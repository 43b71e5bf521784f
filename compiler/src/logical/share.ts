/**
 * Results with several uses, such as WITH queries: which are computed once, and what their readers need of them.
 *
 * A result that is computed once becomes a part of its own, the producer, and each use becomes a `sharedRead`.
 */
import { type ColumnId, columnsOf, type Expr, idsOf, isVolatile } from '#shared/plan/expr';
import type { PlanNode, SharedNode, SharedReadNode } from '#shared/plan/nodes';
import { inputsOf, mapInputs, nodesOf } from '#shared/plan/tree';
import { filterOf, hasColumn, mayVary, projectOf } from './builders.ts';
import { anyOf, distinctExprs, substitute } from './expressions.ts';

export interface Part {
  readonly plan: PlanNode;
  /** Left out for the statement's own rows. */
  readonly sharedId?: number;
}

interface Reader {
  readonly node: SharedReadNode;
  readonly predicates: readonly Expr[];
}

/** A use within a result that is itself used twice counts once, as it is written once. */
function useCounts(node: PlanNode, counts = new Map<number, number>()): Map<number, number> {
  if (node.kind === 'shared') counts.set(node.sharedId, (counts.get(node.sharedId) ?? 0) + 1);
  if (node.kind !== 'shared' || counts.get(node.sharedId) === 1)
    for (const input of inputsOf(node)) useCounts(input, counts);
  return counts;
}

/** Each producer comes before the parts that read it. Whatever `shares` says, two uses never see different rows. */
function separate(root: PlanNode, shares: (node: SharedNode, useCount: number) => boolean): Part[] {
  const counts = useCounts(root);
  const producers = new Map<number, PlanNode>();
  const visit = (node: PlanNode): PlanNode => {
    if (node.kind !== 'shared') return mapInputs(node, visit);
    const { sharedId, name, input, output } = node;
    const count = counts.get(sharedId) ?? 1;
    if (!shares(node, count) && !(count > 1 && mayVary(input))) return visit(input);
    if (!producers.has(sharedId)) producers.set(sharedId, visit(input));
    return { kind: 'sharedRead', sharedId, name, columns: output, output };
  };
  const plan = counts.size > 0 ? visit(root) : root;
  return [...[...producers].map(([sharedId, producer]) => ({ sharedId, plan: producer })), { plan }];
}

function readersOf(sharedId: number, parts: readonly Part[]): Reader[] {
  const nodes = parts.flatMap(({ plan }) => nodesOf(plan));
  const filters = new Map(nodes.flatMap((node) => (node.kind === 'filter' ? [[node.input, node.predicates]] : [])));
  return nodes.flatMap((node) =>
    node.kind === 'sharedRead' && node.sharedId === sharedId ? { node, predicates: filters.get(node) ?? [] } : [],
  );
}

/** Where every reader filters the same columns, the producer keeps the rows that pass any of those filters. */
function commonPredicates(producer: PlanNode, readers: readonly Reader[]): Expr[] {
  const [first, ...others] = readers.map(({ node, predicates }) => {
    const sources = new Map<ColumnId, Expr>(node.columns.map(({ id }, index) => [id, producer.output[index]!]));
    return predicates.flatMap((predicate) => (isVolatile(predicate) ? [] : substitute(predicate, sources)));
  });
  const subjectOf = (predicate: Expr): string => [...idsOf(columnsOf([predicate]))].sort().join();
  return first!.flatMap((predicate) => {
    const alike = others.map((own) => {
      const onSubject = own.filter((other) => subjectOf(other) === subjectOf(predicate));
      const isRepeated = distinctExprs([predicate, ...onSubject]).length === onSubject.length;
      return isRepeated ? [predicate] : onSubject;
    });
    return alike.every(({ length }) => length > 0) ? anyOf(distinctExprs([predicate, ...alike.flat()])) : [];
  });
}

/**
 * The statement's parts, each rewritten; its own rows come last. Readers are rewritten first, so that a producer makes
 * only the rows and columns that they want (Doris's CTEInline and RewriteCteChildren).
 */
export function rewriteParts(
  root: PlanNode,
  shares: (node: SharedNode, useCount: number) => boolean,
  rewrite: (plan: PlanNode) => PlanNode,
): Part[] {
  const [main, ...producers] = separate(root, shares).reverse();
  let parts: Part[] = [{ plan: rewrite(main!.plan) }];
  for (const { plan, sharedId } of producers) {
    const readers = readersOf(sharedId!, parts);
    if (readers.length === 0) continue;
    const isRead = (_: unknown, index: number): boolean =>
      readers.some(({ node }) => hasColumn(node, node.columns[index]!));
    const narrowed = (node: PlanNode): PlanNode =>
      node.kind === 'sharedRead' && node.sharedId === sharedId
        ? { ...node, columns: node.columns.filter(isRead) }
        : mapInputs(node, narrowed);
    const output = plan.output.filter(isRead);
    parts = [
      { sharedId, plan: rewrite(projectOf(filterOf(plan, commonPredicates(plan, readers)), output, output)) },
      ...parts.map((part) => ({ ...part, plan: narrowed(part.plan) })),
    ];
  }
  return parts;
}
