/** The rewrites of a logical plan. Each keeps the answer, and a profile lists those that it applies. */
import { idsOf } from '#shared/plan/expr';
import type { PlanNode } from '#shared/plan/nodes';
import type { CatalogState } from '../schema/state.ts';
import type { Columns } from './builders.ts';
import type { DorisSettings } from './doris/settings.ts';
import { pruneColumns } from './prune-columns.ts';
import { pruneTablets } from './prune-tablets.ts';
import { pushDown } from './push-down.ts';

export interface RuleContext {
  readonly catalog: CatalogState;
  readonly columns: Columns;
  readonly settings: {
    readonly keepsJoinOrder: boolean;
    readonly prunesEmptyPartitions: boolean;
    readonly doris: DorisSettings;
  };
}

export type Rule = (plan: PlanNode, context: RuleContext) => PlanNode;

export const RULES = {
  /** Moves predicates to the scans, infers new ones across equalities, and simplifies outer joins. */
  pushDown: (plan) => pushDown(plan),
  /** Drops unread columns, so that costs count only what will move. */
  pruneColumns: (plan) => pruneColumns(plan, idsOf(plan.output)),
  /** Needs the predicates in the scans. One partition that is left can take a bucket shuffle without a group. */
  pruneTablets: (plan, { catalog, settings }) => pruneTablets(plan, catalog, settings.prunesEmptyPartitions),
} satisfies Record<string, Rule>;
