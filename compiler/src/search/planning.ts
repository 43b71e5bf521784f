/** What the search is given, besides the query. */
import type { JoinNode, JoinStrategy, PlanNode, Refusal } from '#shared/plan/nodes';
import type { Columns } from '../logical/builders.ts';
import type { Rule } from '../logical/rules.ts';
import type { Group } from '../schema/model.ts';
import type { CatalogState } from '../schema/state.ts';
import type { Estimator } from '../statistics/estimates.ts';
import type { Statistics } from '../statistics/statistics.ts';
import type { Candidate } from './candidates.ts';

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
  readonly name: string;
  /** Applied once each, in order. */
  readonly rules: readonly Rule[];
  readonly costs: Costs;
  /** Ways to run the rewritten plan, best first. */
  search(plan: PlanNode, planning: Planning): Candidate[];
}

export interface PlannerSettings {
  readonly forcedStrategy?: Exclude<JoinStrategy, 'colocate'>;
  readonly allowsColocate: boolean;
  readonly allowsBucketShuffle: boolean;
  readonly keepsJoinOrder: boolean;
  readonly runtimeFilters: 'off' | 'local' | 'global';
  readonly memoryLimitBytes: number;
}

/** What the planner knows besides the query. */
export interface PlannerInput {
  readonly catalog: CatalogState;
  readonly statistics: Statistics;
  readonly profile: Profile;
  readonly columns: Columns;
  readonly settings: PlannerSettings;
  readonly backendCount: number;
  /** Worker threads, over all live backends. */
  readonly threadCount: number;
  /** Why a group is unstable, or undefined when it is stable. */
  readonly instabilityOf: (group: Group) => string | undefined;
}

export interface Planning extends PlannerInput {
  readonly estimator: Estimator;
  /** Worked out only for the joins of the plan that wins. */
  readonly refusals: Map<JoinNode, () => Refusal>;
}
