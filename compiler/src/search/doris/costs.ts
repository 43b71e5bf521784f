/** Doris's CostModel. A cost is one number, the weighted sum of CPU, memory and network. */
import { emitsRight } from '#shared/plan/join-kinds';
import type { JoinKind } from '#shared/plan/nodes';
import type { DorisSettings } from '../../logical/doris/settings.ts';
import { type Estimate, rowBytes } from '../../statistics/doris/estimate.ts';
import type { Placement } from './placement.ts';

const NETWORK_WEIGHT = 1.5;
/** Doris never takes an exchange to be spread over fewer backends. */
const MIN_SPREAD = 3;
const COST_PER_BYTE = 0.05;
const UNKNOWN_ROW_COST = { least: 0.03, most: 0.07 } as const;
const DEALT_SHARE = 0.1;
const SMALL_HASH_TABLE_BYTES = 2 ** 20;
/** A semi or anti join stops at a row's first match. */
const SEMI_PROBE_SHARE = 0.05;
const MIN_NESTED_LOOP_RATIO = 10;

/** Rows in which no table's column has statistics cost next to nothing to send (Statistics.dataSizeFactor). */
function sendingCost(estimate: Estimate): number {
  const bytes = rowBytes(estimate);
  const isKnown = [...estimate.columns.values()].some(({ isStored, isUnknown }) => isStored && !isUnknown);
  const { least, most } = UNKNOWN_ROW_COST;
  return (
    estimate.rows * NETWORK_WEIGHT * (isKnown ? COST_PER_BYTE * bytes : Math.min(most, Math.max(least, bytes / 1024)))
  );
}

export interface JoinSizes {
  readonly joinKind: JoinKind;
  readonly probe: Estimate;
  readonly build: Estimate;
  readonly rows: number;
  /** Set when the keys are the whole condition, and all keys of the statement have statistics. */
  readonly mayStopEarly: boolean;
}

export class CostModel {
  readonly #settings: DorisSettings;
  readonly #backends: number;

  constructor(settings: DorisSettings, backendCount: number) {
    this.#settings = settings;
    this.#backends = settings.testBackends ?? backendCount;
  }

  exchange(input: Estimate, { kind }: Placement): number {
    if (kind === 'broadcast') return sendingCost(input);
    const spread = Math.max(MIN_SPREAD, this.#backends);
    if (kind === 'gathered') return sendingCost(input) / spread;
    return (kind === 'dealt' ? sendingCost(input) * DEALT_SHARE : input.rows + sendingCost(input)) / spread;
  }

  /** One step of it. */
  aggregate(inputRows: number, isSpread: boolean): number {
    return (2 * inputRows) / (isSpread ? this.#backends : 1);
  }

  hashJoin({ joinKind, probe, build, rows, mayStopEarly }: JoinSizes, isBroadcast: boolean): number {
    const share = mayStopEarly && !emitsRight(joinKind) ? SEMI_PROBE_SHARE : 1;
    const copies = isBroadcast ? this.#broadcastPenalty(build) : 1;
    return (probe.rows + tieBreaker(probe, build) + build.rows * copies) * share + rows + build.rows;
  }

  nestedLoop(probe: Estimate, build: Estimate): number {
    const penalty = probe.rows < MIN_NESTED_LOOP_RATIO * build.rows ? Math.min(probe.rows, build.rows) : 1;
    return (probe.rows + penalty) * build.rows;
  }

  /** JoinUtils.checkBroadcastJoinStats. */
  mayBroadcast(build: Estimate): boolean {
    const { maxBroadcastRows, maxBroadcastBytes } = this.#settings;
    return build.rows <= maxBroadcastRows && build.rows * rowBytes(build) <= maxBroadcastBytes;
  }

  #broadcastPenalty(build: Estimate): number {
    const { broadcastScale, parallelism, testBackends } = this.#settings;
    if (broadcastScale > 1) return broadcastScale;
    if (build.rows * rowBytes(build) < SMALL_HASH_TABLE_BYTES) return 1;
    const instances = testBackends === undefined ? parallelism : 8;
    return Math.sqrt(instances * Math.max(MIN_SPREAD, this.#backends));
  }
}

/** Of two inputs with as many rows, the one with fewer joins below it is built, and then the narrower one. */
function tieBreaker(probe: Estimate, build: Estimate): number {
  if (Math.trunc(probe.rows) !== Math.trunc(build.rows)) return 0;
  if (probe.joinWidth !== build.joinWidth) return Number(probe.joinWidth < build.joinWidth);
  return rowBytes(probe) < rowBytes(build) ? 0.001 : 0;
}
