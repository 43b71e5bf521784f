/**
 * A group is one logical result and the ways to compute it. Asked for a placement, it answers with its cheapest way to
 * give one, as Doris's CostAndEnforcerJob does. The parent takes that way even if a dearer one would suit it better,
 * which is why Doris can miss a colocated plan that Colo's own search finds.
 */
import { getOrCreate, minBy } from '#shared/collections';
import type { Column } from '#shared/plan/expr';
import type { PlanNode } from '#shared/plan/nodes';
import { makeCall } from '../../logical/expressions.ts';
import type { Estimate } from '../../statistics/doris/estimate.ts';
import type { Statistics } from '../../statistics/statistics.ts';
import { broadcast, type Candidate, gathered, shuffled } from '../candidates.ts';
import type { Layout } from '../distribution.ts';
import type { Planning } from '../planning.ts';
import type { CostModel } from './costs.ts';
import { type Demand, demandKey, hashedBy, isHashed, meets, type Placement } from './placement.ts';

/** What all groups of one statement share. */
export interface Search {
  readonly planning: Planning;
  /** Those of the logical plan. */
  readonly nodes: readonly PlanNode[];
  readonly costs: CostModel;
  readonly statistics: Statistics;
  /** Set by a hint or a variable, and by statistics that contradict themselves. */
  readonly keepsJoinOrder: boolean;
  /** Set when a column that is joined or grouped on has no statistics. */
  readonly hasUnknownKeys: boolean;
  /** Set when some tree has too many joins for the rules that reorder them. */
  readonly isBeyondRules: boolean;
  /** The most inputs of one tree of inner joins. */
  mostInnerInputs: number;
  /** About as many expressions as Doris's memo would hold by now. */
  memoSize: number;
}

/** One way to compute a group. Only the way that wins is built into plan nodes. */
export interface Way {
  readonly cost: number;
  readonly placement: Placement;
  /** Set when this way is an exchange: what it sends. */
  readonly sent?: Way;
  /** Set for a UNION ALL, which Doris never aggregates in one step. */
  readonly isUnion?: boolean;
  /** `hashed` is the layout that all hash exchanges of the statement share. */
  build(hashed: Layout): Candidate;
}

export interface GroupParts {
  readonly output: readonly Column[];
  readonly estimate: Estimate;
  /** Set when only filters and projections lie above a table: the buckets of the partitions that are read. */
  readonly scannedBuckets?: number;
  /** Set for a reader of a shared WITH query, with nothing above it. */
  readonly isSharedRead?: boolean;
  /** Set when it reads no table. */
  readonly isConstant?: boolean;
  /** They need not meet the demand, which only tells an operator what to pass on to its inputs. */
  ways(demand: Demand): readonly Way[];
}

export class Group {
  readonly output: readonly Column[];
  readonly scannedBuckets: number | undefined;
  readonly isSharedRead: boolean;
  readonly isConstant: boolean;
  /** Its rows stay as they were first estimated. */
  estimate: Estimate;
  readonly #search: Search;
  readonly #ways: GroupParts['ways'];
  readonly #best = new Map<string, Way>();

  constructor(search: Search, parts: GroupParts) {
    const { output, estimate, scannedBuckets, isSharedRead = false, isConstant = false, ways } = parts;
    this.isConstant = isConstant;
    this.#search = search;
    this.#ways = ways;
    this.output = output;
    this.estimate = estimate;
    this.scannedBuckets = scannedBuckets;
    this.isSharedRead = isSharedRead;
  }

  best(demand: Demand): Way {
    return getOrCreate(this.#best, demandKey(demand), () => {
      const wanted = typeof demand === 'string' ? { kind: demand } : hashedBy('shuffled', demand);
      const ways = this.#ways(demand).map((way) => (meets(way.placement, demand) ? way : this.send(way, wanted)));
      return minBy(ways, ({ cost }) => cost)!;
    });
  }

  /** For an operator that takes its input wherever it is. */
  anywhere(): Way {
    const way = this.best('any');
    return way.placement.kind === 'shared' ? this.send(way, { kind: 'dealt' }) : way;
  }

  /** An exchange on top of a way. If that way ends in one, the new exchange takes its place. */
  send(way: Way, placement: Placement): Way {
    const sent = way.sent ?? way;
    const { costs, planning } = this.#search;
    return {
      cost: sent.cost + costs.exchange(this.estimate, placement),
      placement,
      sent,
      build: (hashed) => exchange(planning, sent.build(hashed), placement, hashed),
    };
  }

  /** The candidate with Doris's estimate in place of Colo's. */
  estimated({ node, distribution, padded, cost, preferredJoins }: Candidate): Candidate {
    const { rows } = this.estimate;
    return { node: { ...node, estimatedRows: rows }, distribution, padded, cost, preferredJoins, rows };
  }
}

function exchange(planning: Planning, input: Candidate, placement: Placement, layout: Layout): Candidate {
  if (isHashed(placement)) return shuffled(planning, input, layout, placement.columns);
  if (placement.kind === 'dealt') return shuffled(planning, input, layout, [makeCall('rand')]);
  return placement.kind === 'broadcast'
    ? broadcast(planning, input, planning.backendCount)
    : gathered(planning, input, true);
}

/** The inputs of one operator, before and after their exchanges. Rows that go to buckets follow the input that stays. */
export function buildInputs(
  planning: Planning,
  ways: readonly Way[],
  hashed: Layout,
): { before: Candidate[]; after: Candidate[] } {
  const before = ways.map((way) => (way.sent ?? way).build(hashed));
  const staying = before.find((_, index) => !ways[index]!.sent)?.distribution.layout;
  const after = ways.map(({ sent, placement }, index) => {
    const layout = placement.kind === 'toBuckets' && staying?.kind === 'bucket' ? staying : hashed;
    return sent ? exchange(planning, before[index]!, placement, layout) : before[index]!;
  });
  return { before, after };
}

/**
 * Whether Doris shuffles a table rather than send rows to its buckets, because those are too few to keep the cluster
 * busy (ChildrenPropertiesRegulator.isBucketShuffleDownGrade).
 */
export function hasTooFewBuckets({ planning }: Search, { scannedBuckets = Infinity }: Group): boolean {
  const { settings, backendCount } = planning;
  const { parallelism, testBackends } = settings.doris;
  const backends = testBackends ?? backendCount;
  const isAllowed = settings.allowsBucketShuffle || settings.forcedStrategy === 'bucket_shuffle';
  return !isAllowed || scannedBuckets < backends * parallelism * 0.8;
}
