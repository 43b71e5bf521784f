/**
 * What the queries cost under some layouts: the weight of each times the bytes that its real plan is expected to move,
 * without trifles, and scaled by what the query was measured to move.
 */
import { getOrCreate, groupBy, sumOf } from '#shared/collections';
import type { PlanForecast } from '../plan/plan-forecast.ts';
import type { ScanSummary } from '../plan/summary.ts';
import type { AssumedLayout, AssumedLayouts } from '../plan/what-if.ts';
import type { Query } from '../workload/queries.ts';
import type { TableKey } from '../workload/tables.ts';
import type { Key } from './key-options.ts';
import type { QueryRun } from './trial.ts';

/** Added to both sides of a scale, so that the framing of a few rows does not set it. */
const SCALE_BALLAST_BYTES = 1024;

export type LayoutOf = (table: TableKey) => AssumedLayout;
type Forecaster = (query: Query, layouts: AssumedLayouts) => Promise<PlanForecast>;

export function hasUseFor({ joined, grouped }: ScanSummary, key: Key): boolean {
  const sets = [joined.map(({ position }) => position), ...grouped];
  return key.length > 0 && sets.some((columns) => key.every((position) => columns.includes(position)));
}

/** A query whose notes ask for local joins or few bytes is let off nothing. */
export function significantBytes(query: Query, { moveBytes, triflingBytes }: PlanForecast, scale = 1): number {
  const allowed = query.expectsColocate || query.maxShuffleBytes !== undefined ? 0 : triflingBytes;
  return sumOf(moveBytes, (bytes) => Math.max(0, bytes * scale - allowed));
}

const scaleOf = (measured: number, expected: number): number =>
  (measured + SCALE_BALLAST_BYTES) / (expected + SCALE_BALLAST_BYTES);

/** One query, with the plans that it has had. */
export class QueryCost {
  readonly query: Query;
  /** By table: how the query reads or writes it. */
  readonly uses: ReadonlyMap<TableKey, readonly ScanSummary[]>;
  readonly scanCount: number;
  readonly #forecaster: Forecaster;
  readonly #backendCount: number;
  readonly #plans = new Map<string, { forecast: PlanForecast; scale?: number }>();
  readonly #total = { measured: 0, expected: 0 };

  constructor({ query, plan }: QueryRun, forecaster: Forecaster, backendCount: number) {
    this.query = query;
    this.uses = groupBy(plan.uses, ({ table }) => table);
    this.scanCount = plan.scans.length;
    this.#forecaster = forecaster;
    this.#backendCount = backendCount;
  }

  get planCount(): number {
    return this.#plans.size;
  }

  /** Whether the query can tell the layout from one without a key. */
  sees(table: TableKey, { bucketColumns, bucketCount }: AssumedLayout): boolean {
    return bucketCount < this.#backendCount || this.uses.get(table)!.some((scan) => hasUseFor(scan, bucketColumns));
  }

  /** Takes in a run under those layouts. */
  learn({ forecast, bytes, isWhole }: QueryRun, layoutOf: LayoutOf): void {
    if (!isWhole) return;
    this.#total.measured += bytes;
    this.#total.expected += forecast.shuffleBytes;
    this.#plans.set(this.#viewOf(layoutOf).key, { forecast, scale: scaleOf(bytes, forecast.shuffleBytes) });
  }

  /** Both are weighted. */
  async under(layoutOf: LayoutOf): Promise<{ significant: number; bytes: number }> {
    const { key, layouts } = this.#viewOf(layoutOf);
    if (!this.#plans.has(key)) this.#plans.set(key, { forecast: await this.#forecaster(this.query, layouts) });
    const { forecast, scale = scaleOf(this.#total.measured, this.#total.expected) } = this.#plans.get(key)!;
    const { weight } = this.query;
    return {
      significant: weight * significantBytes(this.query, forecast, scale),
      bytes: weight * forecast.shuffleBytes * scale,
    };
  }

  /** Layouts that differ only in what the query cannot see have one key, and so one plan. */
  #viewOf(layoutOf: LayoutOf): { key: string; layouts: AssumedLayouts } {
    const groups = new Map<string, number>();
    const layouts = new Map<TableKey, AssumedLayout>();
    const parts = [...this.uses.keys()].map((table) => {
      const layout = layoutOf(table);
      const isSeen = this.sees(table, layout);
      layouts.set(table, isSeen ? layout : { bucketColumns: [], bucketCount: layout.bucketCount });
      const group = layout.group === undefined || !isSeen ? '' : getOrCreate(groups, layout.group, () => groups.size);
      return isSeen ? `${layout.bucketColumns} ${layout.bucketCount} ${group}` : '';
    });
    return { key: parts.join('|'), layouts };
  }
}

export class CostModel {
  readonly queries: readonly QueryCost[];

  constructor(runs: readonly QueryRun[], forecaster: Forecaster, backendCount: number) {
    this.queries = runs.map((run) => new QueryCost(run, forecaster, backendCount));
  }

  get planCount(): number {
    return sumOf(this.queries, ({ planCount }) => planCount);
  }

  /** `runs` has the same queries in the same order. */
  learn(runs: readonly QueryRun[], layoutOf: LayoutOf): void {
    for (const [index, run] of runs.entries()) this.queries[index]!.learn(run, layoutOf);
  }

  /** Of the queries that use any of `tables`. */
  async total(layoutOf: LayoutOf, tables: readonly TableKey[]): Promise<{ significant: number; bytes: number }> {
    const total = { significant: 0, bytes: 0 };
    for (const query of this.queries.filter(({ uses }) => tables.some((table) => uses.has(table)))) {
      const { significant, bytes } = await query.under(layoutOf);
      total.significant += significant;
      total.bytes += bytes;
    }
    return total;
  }
}
