/** Candidate plans, their costs, and how one is preferred to another. */
import { sumOf, uniqueBy } from '#shared/collections';
import type { ColumnId, Expr } from '#shared/plan/expr';
import type { PlanNode, Routing, UnaryNode } from '#shared/plan/nodes';
import { type Distribution, isSingleSlot, type Layout, routedBy, SINGLE_SLOT } from './distribution.ts';
import type { Planning } from './planning.ts';

export interface Candidate {
  readonly node: PlanNode;
  readonly distribution: Distribution;
  /** Columns that an outer join may have padded with NULLs. */
  readonly padded: readonly ColumnId[];
  readonly rows: number;
  readonly cost: number;
  /** How many of its joins have the preferred strategy. This counts before cost: `auto` colocates whenever it can. */
  readonly preferredJoins: number;
}

type Shape = Pick<Candidate, 'node' | 'distribution' | 'padded'>;

/** Most candidates of a join lose on their cost alone, so the rest of one is worked out only if it is asked for. */
export class LazyCandidate implements Candidate {
  readonly layout: Layout;
  readonly rows: number;
  readonly cost: number;
  readonly preferredJoins: number;
  readonly #build: () => Shape;
  #built: Shape | undefined;

  constructor(layout: Layout, rows: number, cost: number, preferredJoins: number, build: () => Shape) {
    this.layout = layout;
    this.rows = rows;
    this.cost = cost;
    this.preferredJoins = preferredJoins;
    this.#build = build;
  }

  get node(): PlanNode {
    return this.#shape().node;
  }

  get distribution(): Distribution {
    return this.#shape().distribution;
  }

  get padded(): readonly ColumnId[] {
    return this.#shape().padded;
  }

  #shape(): Shape {
    this.#built ??= this.#build();
    return this.#built;
  }
}

export const layoutOf = (candidate: Candidate): Layout =>
  candidate instanceof LazyCandidate ? candidate.layout : candidate.distribution.layout;

/** Hash tables up to this many rows stay in the cache, so a shuffle splits its rows into slots of about this size. */
const ROWS_PER_SLOT = 128 * 1024;
const MAX_SLOTS_PER_THREAD = 32;
const MAX_CANDIDATES = 3;

export function hashSlotCount({ threadCount }: Planning, tableRows: number): number {
  const perThread = 2 ** Math.ceil(Math.log2(Math.max(1, tableRows / (ROWS_PER_SLOT * threadCount))));
  return threadCount * Math.min(perThread, MAX_SLOTS_PER_THREAD);
}

const compareCandidates = (a: Candidate, b: Candidate): number =>
  b.preferredJoins - a.preferredJoins || a.cost - b.cost;

/** The best candidate of each layout, best first: a dearer one may save the node above an exchange. */
export function shortlist(candidates: readonly Candidate[]): Candidate[] {
  return uniqueBy(candidates.toSorted(compareCandidates), (candidate) => layoutOf(candidate).id).slice(
    0,
    MAX_CANDIDATES,
  );
}

/** Puts a node of one input on top of a candidate. */
export function onTop(
  input: Candidate,
  node: UnaryNode,
  changes: Partial<Omit<Candidate, 'node' | 'preferredJoins'>> = {},
): Candidate {
  const { rows = input.rows, cost = input.cost, distribution = input.distribution, padded = input.padded } = changes;
  return {
    node: { ...node, input: input.node, estimatedRows: rows },
    distribution,
    padded,
    rows,
    cost,
    preferredJoins: input.preferredJoins,
  };
}

export const rowBytes = ({ estimator }: Planning, { node }: Candidate): number =>
  sumOf(node.output, (column) => estimator.bytesOf(column));

function exchanged(planning: Planning, input: Candidate, routing: Routing, layout: Layout, copies: number): Candidate {
  const { costs } = planning.profile;
  const cost = input.cost + input.rows * copies * (costs.send + costs.sendByte * rowBytes(planning, input));
  const { node, rows, padded } = input;
  return new LazyCandidate(layout, rows, cost, input.preferredJoins, () => ({
    node: { kind: 'exchange', input: node, routing, output: node.output, estimatedRows: rows },
    distribution: routedBy(input.distribution, layout, 'keys' in routing ? routing.keys : []),
    padded,
  }));
}

export function shuffled(planning: Planning, input: Candidate, layout: Layout, keys: readonly Expr[]): Candidate {
  const routing = { kind: layout.kind === 'bucket' ? 'bucket' : 'hash', keys, slotCount: layout.slotCount } as const;
  return exchanged(planning, input, routing, layout, 1);
}

export function broadcast(planning: Planning, input: Candidate, copies: number): Candidate {
  return exchanged(planning, input, { kind: 'broadcast' }, SINGLE_SLOT, copies);
}

/** In one slot, by an exchange unless it is there already. */
export function gathered(planning: Planning, input: Candidate, isForced = false): Candidate {
  if (isSingleSlot(input.distribution) && !isForced) return input;
  return exchanged(planning, input, { kind: 'gather' }, SINGLE_SLOT, 1);
}
