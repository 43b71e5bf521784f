/** Removes the columns, and the computations, that nothing above reads. */
import { type ColumnId, columnsOf, idsOf } from '#shared/plan/expr';
import type { PlanNode } from '#shared/plan/nodes';
import { inputsOf, mapInputs } from '#shared/plan/tree';
import { exprsOf } from './builders.ts';

function narrowed(node: PlanNode, needed: ReadonlySet<ColumnId>): PlanNode {
  const kept = <T>(items: readonly T[]): T[] => items.filter((_, index) => needed.has(node.output[index]!.id));
  const output = kept(node.output);
  switch (node.kind) {
    case 'project':
      return { ...node, output, exprs: kept(node.exprs) };
    case 'values':
      return output.length === node.output.length ? node : { ...node, output, rows: node.rows.map(kept) };
    case 'union':
      return node.recursion ? node : { ...node, output, sources: node.sources.map(kept) };
    case 'repeat': {
      const read = <T>(items: readonly T[]): T[] => items.filter((_, index) => needed.has(node.added[index]!.id));
      return { ...node, output, added: read(node.added), sets: node.sets.map(read) };
    }
    case 'aggregate':
      return { ...node, output, aggregates: node.aggregates.filter(({ column }) => needed.has(column.id)) };
    case 'window':
      return { ...node, output, calls: node.calls.filter(({ column }) => needed.has(column.id)) };
    case 'load':
      // Its fields are told apart by position.
      return node;
    default:
      return { ...node, output };
  }
}

export function pruneColumns(node: PlanNode, needed: ReadonlySet<ColumnId>): PlanNode {
  const pruned = narrowed(node, needed);
  if (inputsOf(pruned).length === 0) return pruned;
  const passesColumnsOn = pruned.kind !== 'project' && pruned.kind !== 'union' && pruned.kind !== 'aggregate';
  const read = idsOf(columnsOf([...exprsOf(pruned), ...(passesColumnsOn ? pruned.output : [])]));
  return mapInputs(pruned, (input) => pruneColumns(input, read));
}
