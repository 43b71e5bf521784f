/**
 * The planner's entry point: a logical plan to fragments. Its passes, in order:
 *
 * 1. Shared results become parts of their own, and the profile's rules rewrite each part (`logical/rules.ts`).
 * 2. The profile's search orders joins, picks strategies and adds exchanges.
 * 3. Each join that is not colocated gets its reason.
 * 4. `pruneColumns` again, for the columns that the chosen order no longer needs.
 * 5. `addRuntimeFilters`.
 * 6. `withLocalRounds` puts each recursion in one place, `withSlotTablets` lists each scan's tablets, and
 *    `cutFragments` splits the tree at its exchanges.
 *
 * The design tools stop before the last pass, which alone costs by the tablet.
 */
import { sumOf } from '#shared/collections';
import { type Column, type Expr, idsOf } from '#shared/plan/expr';
import type { Fragment, Sink } from '#shared/plan/fragments';
import type { TableSink } from '#shared/plan/load';
import type { PlanNode } from '#shared/plan/nodes';
import { mapInputs, nodesOf } from '#shared/plan/tree';
import { textLength } from '#shared/types';
import type { SessionSettings } from '#shared/values/convert';
import { exprsOf, projectOf } from '../logical/builders.ts';
import { checkConstantText } from '../logical/evaluate.ts';
import { castTo } from '../logical/expressions.ts';
import { pruneColumns } from '../logical/prune-columns.ts';
import { rewriteParts } from '../logical/share.ts';
import type { Partition, Table } from '../schema/model.ts';
import type { CatalogState } from '../schema/state.ts';
import { type Candidate, gathered, hashSlotCount, layoutOf, shortlist, shuffled } from '../search/candidates.ts';
import { bucketLayoutOf } from '../search/distribute-scan.ts';
import { hashLayout, isInBuckets, SINGLE_SLOT } from '../search/distribution.ts';
import type { PlannerInput, Planning } from '../search/planning.ts';
import { Estimator } from '../statistics/estimates.ts';
import { cutFragments } from './fragments.ts';
import { withLocalRounds } from './recursion.ts';
import { addRuntimeFilters } from './runtime-filters.ts';
import { withSlotTablets } from './scan-slots.ts';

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

/** The plan with exactly these columns, in this order. */
function giving(plan: PlanNode, output: readonly Column[]): PlanNode {
  const pruned = pruneColumns(plan, idsOf(output));
  const isInOrder =
    pruned.output.length === output.length && pruned.output.every((column, index) => column.id === output[index]!.id);
  return isInOrder ? pruned : projectOf(pruned, output, output);
}

function chooseTree(
  logical: PlanNode,
  input: PlannerInput,
  deliver: (candidate: Candidate, planning: Planning) => Candidate,
  inlinedIds: readonly number[] = [],
): PlanNode {
  const { profile } = input;
  const estimator = new Estimator(input.statistics);
  const planning: Planning = { ...input, estimator, refusals: new Map(), producers: new Map() };
  const rewritten = rewriteParts(
    logical,
    (node, useCount) => !inlinedIds.includes(node.sharedId) && profile.shares(node.input, useCount, input),
    (part) => profile.rules.reduce((before, rule) => rule(before, input), part),
  );
  const parts = profile.lateRewrites?.(rewritten, planning) ?? rewritten;
  const search = profile.search(parts, planning);

  const explained = (node: PlanNode): PlanNode => {
    const withInputs = mapInputs(node, explained);
    return node.kind === 'join'
      ? { ...(withInputs as typeof node), refusal: planning.refusals.get(node)?.() }
      : withInputs;
  };
  const chosen: PlanNode[] = [];
  for (const part of parts) {
    const { sharedId } = part;
    const candidates = search(part).map((one) => (sharedId === undefined ? deliver(one, planning) : one));
    const best = shortlist(candidates)[0]!;
    if (
      sharedId !== undefined &&
      profile.keepsBuckets &&
      !inlinedIds.includes(sharedId) &&
      isInBuckets(best.distribution)
    )
      return chooseTree(logical, input, deliver, [...inlinedIds, sharedId]);
    const node = giving(explained(best.node), sharedId === undefined ? logical.output : part.plan.output);
    if (sharedId !== undefined) planning.producers.set(sharedId, { node, rows: best.rows, layout: layoutOf(best) });
    chosen.push(node);
  }
  const whole = chosen.reduceRight(
    (readers, producer, index): PlanNode => ({
      kind: 'with',
      sharedId: parts[index]!.sharedId!,
      producer,
      input: readers,
      output: readers.output,
    }),
  );
  checkConstantText(sumOf(nodesOf(whole), constantTextLength), 'The constants of the statement');
  return addRuntimeFilters(whole, planning);
}

function distributed(tree: PlanNode, { catalog }: Pick<PlannerInput, 'catalog'>, sink: Sink): DistributedPlan {
  const root = withSlotTablets(withLocalRounds(tree), catalog);
  return { root, fragments: cutFragments(root, sink) };
}

export function queryTree(logical: PlanNode, input: PlannerInput): PlanNode {
  return chooseTree(logical, input, (candidate, planning) => gathered(planning, candidate));
}

export function planQuery(logical: PlanNode, input: PlannerInput): DistributedPlan {
  return distributed(queryTree(logical, input), input, { kind: 'result' });
}

/** Rows are written from where they are if that is their bucket's place, or if they all are in one slot. */
export function writeTree(
  logical: PlanNode,
  input: PlannerInput,
  { table, partitions, isRewrite }: Omit<WriteTarget, 'sink'>,
  sources: readonly Column[],
  settings?: SessionSettings,
): { root: PlanNode; isByBucket: boolean } {
  const layout = bucketLayoutOf(input, table, partitions);
  const keys = table.bucketColumns.map((position) =>
    castTo(sources[position]!, table.columns[position]!.type, '$try_cast', settings),
  );
  let isByBucket = false;
  const root = chooseTree(logical, input, (candidate, planning) => {
    const { distribution } = candidate;
    if (isRewrite || keys.length === 0 || distribution.layout === SINGLE_SLOT) return candidate;
    if (!layout) return shuffled(planning, candidate, hashLayout(hashSlotCount(planning, 1)), keys);
    const isInPlace =
      distribution.layout.id === layout.id &&
      keys.every((key, position) => key.kind === 'column' && distribution.keys[position]?.includes(key.id));
    isByBucket = true;
    return isInPlace ? candidate : shuffled(planning, candidate, layout, keys);
  });
  return { root, isByBucket };
}

export function planWrite(logical: PlanNode, input: PlannerInput, target: WriteTarget): DistributedPlan {
  const { table, partitions, sink } = target;
  const { root, isByBucket } = writeTree(logical, input, target, sink.sources, target.sink.settings);
  const sequence = partitions[0]?.tablets.map(({ backendIds }) => backendIds) ?? input.catalog.groupOf(table)?.sequence;
  const rootHosts = isByBucket ? sequence : undefined;
  return { ...distributed(root, input, sink), rootHosts };
}

/** For a plan whose joins pair each tablet with itself, and whose rows stay there. Nothing is searched, and no row moves. */
export function planWithinTablets(plan: PlanNode, catalog: CatalogState, sink: TableSink): DistributedPlan {
  return distributed(giving(plan, plan.output), { catalog }, sink);
}
