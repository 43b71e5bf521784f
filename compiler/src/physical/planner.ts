/**
 * The planner's entry point: a logical plan to fragments. Its passes, in order:
 *
 * 1. The profile's rules rewrite the plan (`logical/rules.ts`).
 * 2. The profile's search orders joins, picks strategies and adds exchanges.
 * 3. Each join that is not colocated gets its reason.
 * 4. `pruneColumns` again, for the columns that the chosen order no longer needs.
 * 5. `addRuntimeFilters`.
 * 6. `cutFragments` splits the tree at its exchanges.
 */
import { sumOf } from '#shared/collections';
import { type Expr, idsOf } from '#shared/plan/expr';
import type { Fragment, Sink } from '#shared/plan/fragments';
import type { TableSink } from '#shared/plan/load';
import { mapInputs, nodesOf, type PlanNode } from '#shared/plan/nodes';
import { textLength } from '#shared/types';
import { exprsOf, projectOf } from '../logical/builders.ts';
import { checkConstantText } from '../logical/evaluate.ts';
import { castTo } from '../logical/expressions.ts';
import { pruneColumns } from '../logical/prune-columns.ts';
import type { Partition, Table } from '../schema/model.ts';
import { type Candidate, gathered, hashSlotCount, shortlist, shuffled } from '../search/candidates.ts';
import { bucketLayoutOf } from '../search/distribute-scan.ts';
import { hashLayout, SINGLE_SLOT } from '../search/distribution.ts';
import type { PlannerInput, Planning } from '../search/planning.ts';
import { Estimator } from '../statistics/estimates.ts';
import { cutFragments } from './fragments.ts';
import { addRuntimeFilters } from './runtime-filters.ts';

export interface DistributedPlan {
  /** The plan as one tree, with its exchanges. */
  readonly root: PlanNode;
  /** The root first; every fragment comes before those that send to it. */
  readonly fragments: readonly Fragment[];
  /** For each slot of the root fragment, the backends that should run it. */
  readonly rootHosts?: readonly (readonly number[])[];
}

export interface WriteTarget {
  readonly table: Table;
  readonly partitions: readonly Partition[];
  readonly sink: TableSink;
  /** Set when the rows come from the very tablets that they go to, and must stay in their order. */
  readonly isRewrite?: boolean;
}

const literalLength = (expr: Expr): number =>
  expr.kind === 'call' ? sumOf(expr.args, literalLength) : textLength(expr.kind === 'literal' ? expr.value : null);

/** A variable or a pushed predicate can put one long text in many places, and each is sent as a copy of its own. */
function constantTextLength(node: PlanNode): number {
  if (node.kind === 'values') return sumOf(node.rows, (row) => sumOf(row, textLength));
  return sumOf(node.kind === 'scan' ? node.predicates : exprsOf(node), literalLength);
}

function plan(
  logical: PlanNode,
  input: PlannerInput,
  sink: Sink,
  deliver: (candidate: Candidate, planning: Planning) => Candidate,
): DistributedPlan {
  const planning: Planning = { ...input, estimator: new Estimator(input.statistics), refusals: new Map() };
  const needed = idsOf(logical.output);
  const { profile } = input;
  const rewritten = profile.rules.reduce((before, rule) => rule(before, input), logical);
  const candidates = profile.search(rewritten, planning);
  const best = shortlist(candidates.map((candidate) => deliver(candidate, planning)))[0]!.node;
  checkConstantText(sumOf(nodesOf(best), constantTextLength), 'The constants of the statement');

  const explained = (node: PlanNode): PlanNode => {
    const withInputs = mapInputs(node, explained);
    return node.kind === 'join'
      ? { ...(withInputs as typeof node), refusal: planning.refusals.get(node)?.() }
      : withInputs;
  };
  const root = pruneColumns(explained(best), needed);
  const isInOrder =
    root.output.length === logical.output.length &&
    root.output.every((column, index) => column.id === logical.output[index]!.id);
  const finished = addRuntimeFilters(isInOrder ? root : projectOf(root, logical.output, logical.output), planning);
  return { root: finished, fragments: cutFragments(finished, sink) };
}

export function planQuery(logical: PlanNode, input: PlannerInput): DistributedPlan {
  return plan(logical, input, { kind: 'result' }, (candidate, planning) => gathered(planning, candidate));
}

/** Rows are written from where they are if that is their bucket's place, or if they all are in one slot. */
export function planWrite(
  logical: PlanNode,
  input: PlannerInput,
  { table, partitions, sink, isRewrite }: WriteTarget,
): DistributedPlan {
  const layout = bucketLayoutOf(input, table, partitions);
  const keys = table.bucketColumns.map((position) =>
    castTo(sink.sources[position]!, table.columns[position]!.type, '$try_cast'),
  );
  let isByBucket = false;
  const planned = plan(logical, input, sink, (candidate, planning) => {
    const { distribution } = candidate;
    if (isRewrite || keys.length === 0 || distribution.layout === SINGLE_SLOT) return candidate;
    if (!layout) return shuffled(planning, candidate, hashLayout(hashSlotCount(planning, 1)), keys);
    const isInPlace =
      distribution.layout.id === layout.id &&
      keys.every((key, position) => key.kind === 'column' && distribution.keys[position]?.includes(key.id));
    isByBucket = true;
    return isInPlace ? candidate : shuffled(planning, candidate, layout, keys);
  });
  return { ...planned, rootHosts: isByBucket ? partitions[0]?.tablets.map((tablet) => tablet.backendIds) : undefined };
}
