import { type Column, type ColumnId, idsOf } from '#shared/plan/expr';
import type { PlanNode } from '#shared/plan/nodes';
import { inputsOf, mapInputs } from '#shared/plan/tree';
import type { Columns } from './builders.ts';

/** Fields that hold a node's inputs, or values, which are no business of the node's own expressions. */
const SKIPPED = new Set(['input', 'inputs', 'left', 'right', 'rows']);

/** The node with other columns wherever it names these: in its output, keys, arguments and expressions alike. */
export function withColumnsReplaced<Node extends PlanNode>(
  node: Node,
  replacements: ReadonlyMap<ColumnId, Column>,
): Node {
  const replaced = (part: unknown): unknown => {
    if (Array.isArray(part)) return part.map(replaced);
    if (typeof part !== 'object' || part === null) return part;
    const { kind, id } = part as Partial<Column> | { kind: 'literal'; id: undefined };
    if (kind === 'literal') return part;
    if (kind === 'column') return replacements.get(id!) ?? part;
    return Object.fromEntries(
      Object.entries(part).map(([key, value]) => [key, key === 'type' ? value : replaced(value)]),
    );
  };
  if (replacements.size === 0) return node;
  const fields = Object.entries(node).map(([key, value]) => [key, SKIPPED.has(key) ? value : replaced(value)]);
  return Object.fromEntries(fields) as Node;
}

/**
 * The binder may use one plan in two places, as it does for some subqueries. This gives each place its own columns.
 * Plans that are given the same `defined` get no column in common either.
 */
export function withUniqueColumns(root: PlanNode, columns: Columns, defined = new Set<ColumnId>()): PlanNode {
  const visit = (node: PlanNode): { plan: PlanNode; renamed: Map<ColumnId, Column> } => {
    const renamed = new Map<ColumnId, Column>();
    const below = mapInputs(node, (input) => {
      const visited = visit(input);
      for (const { id } of input.output) if (visited.renamed.has(id)) renamed.set(id, visited.renamed.get(id)!);
      return visited.plan;
    });
    const given = idsOf(inputsOf(node).flatMap(({ output }) => output));
    for (const { id, name, type } of 'columns' in node ? node.columns : node.output) {
      if (given.has(id)) continue;
      if (defined.has(id)) renamed.set(id, columns.create(name, type));
      defined.add(id);
    }
    const plan = withColumnsReplaced(below, renamed);
    if (plan.kind !== 'scan') return { plan, renamed };
    return { plan: { ...plan, notNullIds: plan.notNullIds.map((id) => renamed.get(id)?.id ?? id) }, renamed };
  };
  return visit(root).plan;
}
