/** Nodes of one input: what each needs of its input's distribution, and what it leaves of it. */
import { sumOf } from '#shared/collections';
import { idsOf, literal } from '#shared/plan/expr';
import type { GenerateNode, LimitNode, ProjectNode, RepeatNode, SortNode, WindowNode } from '#shared/plan/nodes';
import { BIGINT } from '#shared/types';
import { distinctExprs, makeCall } from '../logical/expressions.ts';
import { type Candidate, gathered, hashSlotCount, onTop, shuffled } from './candidates.ts';
import { hashLayout, isSingleSlot, keepingOnly, keepsTogether, withEqual } from './distribution.ts';
import type { Planning } from './planning.ts';

export function distributeProject(node: ProjectNode, input: Candidate, { estimator }: Planning): Candidate {
  const renamed = node.output.flatMap((column, index) => {
    const expr = node.exprs[index]!;
    if (expr !== column) estimator.learn(column, expr, input.rows);
    return expr.kind === 'column' && expr.id !== column.id ? [[expr.id, column.id] as const] : [];
  });
  const placed = new Set([...input.distribution.keys.flat(), ...input.distribution.equal.flat()]);
  const distribution = keepingOnly(
    withEqual(
      input.distribution,
      renamed.filter(([from]) => placed.has(from)),
    ),
    idsOf(node.output),
  );
  const padded = [...input.padded, ...renamed.filter(([from]) => input.padded.includes(from)).map(([, to]) => to)];
  return onTop(input, node, { distribution, padded });
}

/** A guess: no statistic tells how long arrays are. */
const ROWS_PER_GENERATOR_CALL = 4;

/** The copies of a row stay where it is, so the input's columns place them as before. The added ones place nothing. */
export function distributeCopies(
  node: GenerateNode | RepeatNode,
  input: Candidate,
  { estimator }: Planning,
): Candidate {
  const rows = input.rows * (node.kind === 'repeat' ? node.sets.length : ROWS_PER_GENERATOR_CALL);
  node.added.forEach((column, index) => {
    const values = node.kind === 'repeat' ? distinctExprs(node.sets.map((set) => set[index]!)) : undefined;
    estimator.learn(column, undefined, values ? sumOf(values, (value) => estimator.distinct(value)) : rows);
  });
  return onTop(input, node, { rows });
}

/** Each slot first keeps what could be among the leading rows; then one slot decides. */
export function distributeLeadingRows(node: SortNode | LimitNode, input: Candidate, planning: Planning): Candidate {
  const leading = node.kind === 'sort' ? node.limit : node.offset + node.count;
  if (node.kind === 'limit' && node.isLocal) return onTop(input, node, { rows: Math.min(input.rows, node.count) });
  let source = input;
  if (leading !== undefined && !isSingleSlot(input.distribution)) {
    const first = node.kind === 'sort' ? node : { ...node, offset: 0, count: leading };
    source = onTop(
      input,
      { ...first, output: input.node.output },
      { rows: Math.min(input.rows, leading * planning.threadCount) },
    );
  }
  return onTop(gathered(planning, source), node, { rows: Math.max(1, Math.min(input.rows, leading ?? Infinity)) });
}

/** A row's rank among some of its partition's rows is at most its true rank, so one beyond `highest` here can go. */
export function withLeadingRanks(
  node: WindowNode,
  highest: number,
  input: Candidate,
  { columns }: Planning,
): Candidate {
  const { output } = input.node;
  const rank = columns.create('local_rank', BIGINT);
  const ranked = onTop(input, {
    ...node,
    calls: [{ ...node.calls[0]!, column: rank }],
    output: [...output, rank],
    localSlotCount: input.distribution.layout.slotCount,
  });
  const predicates = [makeCall('<=', rank, literal(BigInt(highest), BIGINT))];
  return onTop(ranked, { kind: 'filter', input: ranked.node, predicates, output });
}

export function distributeWindow(node: WindowNode, input: Candidate, planning: Planning): Candidate {
  for (const { column } of node.calls) planning.estimator.learn(column, undefined, input.rows);
  if (
    keepsTogether(
      input.distribution,
      node.partitionBy.map((column) => column.id),
    )
  )
    return onTop(input, node);
  if (node.partitionBy.length === 0) return onTop(gathered(planning, input), node);
  return onTop(shuffled(planning, input, hashLayout(hashSlotCount(planning, input.rows)), node.partitionBy), node);
}
