import type { GapHandler } from '../syntax/gaps.ts';
import type { CatalogState } from './state.ts';

/** What a change to a table may look at, and where it reports. */
export interface DdlContext {
  readonly state: CatalogState;
  /** The backends that may get new tablets. */
  readonly availableIds: readonly number[];
  /** Lets a table ask for more replicas than there are backends. It keeps that count, and each backend gets one replica. */
  readonly allowsMissingReplicas?: boolean;
  /** For a schema that is only planned with. Its tablets then take no memory, so a table may have any number of them. */
  readonly leavesUnplaced?: boolean;
  /** Set on a cluster. Without it, a rule that makes partitions gets notional ones, whatever the time. */
  readonly isRunning?: boolean;
  readonly nowMs: number;
  /** The time that dynamic partitions go by, where that is not `nowMs`. */
  readonly ruleTimeMs?: number;
  readonly maxDynamicPartitions?: number;
  /** Without a kind, the warning is about what a Colo cluster does. */
  readonly warn: (message: string, kind?: 'dorisRefusal') => void;
  readonly onGap: GapHandler;
}
