/** The join strategies as users meet them. */
import type { JoinStrategy } from './nodes.ts';

/** The values of `colo_join_strategy`, the default first. */
export const STRATEGY_SETTINGS = ['auto', 'bucket_shuffle', 'broadcast', 'shuffle'] as const;

/** The values of `colo_planner`, a cluster's default first. */
export const PLANNER_NAMES = ['colo', 'doris'] as const;
export type PlannerName = (typeof PLANNER_NAMES)[number];

/** Doris's names, which EXPLAIN prints. */
export const STRATEGY_NAMES: Readonly<Record<JoinStrategy, string>> = {
  colocate: 'COLOCATE',
  bucket_shuffle: 'BUCKET_SHUFFLE',
  broadcast: 'BROADCAST',
  shuffle: 'PARTITIONED',
};
