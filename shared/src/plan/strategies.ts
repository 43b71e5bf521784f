/** The join strategies as users meet them. */
import type { JoinStrategy } from './nodes.ts';

/** The values of `colo_join_strategy`, the default first. */
export const STRATEGY_SETTINGS = ['auto', 'bucket_shuffle', 'broadcast', 'shuffle'] as const;

/** Doris's names, which EXPLAIN prints. */
export const STRATEGY_NAMES: Readonly<Record<JoinStrategy, string>> = {
  colocate: 'COLOCATE',
  bucket_shuffle: 'BUCKET_SHUFFLE',
  broadcast: 'BROADCAST',
  shuffle: 'PARTITIONED',
};
