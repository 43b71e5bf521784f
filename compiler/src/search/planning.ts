/** What the search is given, besides the query. */
import type { JoinNode, JoinStrategy, PlanNode, Refusal } from '#shared/plan/nodes';
import type { PlannerName } from '#shared/plan/strategies';
import type { Columns, FromItem } from '../logical/builders.ts';
import type { DorisSettings } from '../logical/doris/settings.ts';
import type { Rule } from '../logical/rules.ts';
import type { Part } from '../logical/share.ts';
import type { Group } from '../schema/model.ts';
import type { CatalogState } from '../schema/state.ts';
import type { Estimator } from '../statistics/estimates.ts';
import type { Statistics } from '../statistics/statistics.ts';
import type { Candidate } from './candidates.ts';
import type { Layout } from './distribution.ts';

/** Of one row, in any one unit. */
export interface Costs {
  readonly build: number;
  readonly probe: number;
  readonly output: number;
  readonly group: number;
  readonly send: number;
  readonly sendByte: number;
}

/** A planner's rules and costs. */
export interface Profile {
  readonly name: PlannerName;
  /** Whether a result with this many uses is computed once, although computing it for each would give the same. */
  shares(result: PlanNode, useCount: number, input: PlannerInput): boolean;
  /** Whether such a result is computed for each use after all, if its rows turn out to lie in their buckets. */
  readonly keepsBuckets?: boolean;
  /** An exchange of at most this many groups has one slot, which spares a gather and most of its frames. */
  readonly maxGroupsInOneSlot?: number;
  /** Applied once each, in order. */
  readonly rules: readonly Rule[];
  /** Applied after the rules, to all parts together. It may add parts. */
  lateRewrites?(parts: readonly Part[], planning: Planning): readonly Part[];
  readonly costs: Costs;
  /**
   * Starts the search of one statement, given its rewritten parts: the shared results and the query itself.
   * The function gives ways to run a part, best first, and is called for producers before their readers.
   */
  search(parts: readonly Part[], planning: Planning): (part: Part) => Candidate[];
}

export interface PlannerSettings {
  readonly planner: PlannerName;
  readonly doris: DorisSettings;
  readonly forcedStrategy?: Exclude<JoinStrategy, 'colocate'>;
  readonly allowsColocate: boolean;
  readonly allowsBucketShuffle: boolean;
  readonly keepsJoinOrder: boolean;
  readonly prunesEmptyPartitions: boolean;
  readonly runtimeFilters: 'off' | 'local' | 'global';
  readonly memoryLimitBytes: number;
}

/** What the planner knows besides the query. */
export interface PlannerInput {
  readonly catalog: CatalogState;
  readonly statistics: Statistics;
  readonly profile: Profile;
  readonly columns: Columns;
  readonly fromLists: readonly (readonly FromItem[])[];
  readonly settings: PlannerSettings;
  readonly backendCount: number;
  /** Worker threads, over all live backends. */
  readonly threadCount: number;
  /** Why a group is unstable, or undefined when it is stable. */
  readonly instabilityOf: (group: Group) => string | undefined;
  readonly isAlive: (backendId: number) => boolean;
}

export interface Planning extends PlannerInput {
  readonly estimator: Estimator;
  /** Worked out only for the joins of the plan that wins. */
  readonly refusals: Map<JoinNode, () => Refusal>;
  /** By shared id, the plan that has been chosen for each shared result so far. */
  readonly producers: Map<number, { readonly node: PlanNode; readonly rows: number; readonly layout: Layout }>;
}
