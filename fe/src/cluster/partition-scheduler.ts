/** Checks now and then which partitions the clock adds or drops, and remembers how that went for each table. */

import type { ClusterView } from '#compiler/cluster/view';
import type { Table } from '#compiler/schema/model';
import { withScheduledPartitions } from '#compiler/schema/scheduled-partitions';
import { put } from '#compiler/schema/state';
import { messageOf } from '#shared/errors';
import type { Logger } from '#shared/process/log';
import type { Catalog } from '../catalog/catalog.ts';
import type { ConfigValues } from './config.ts';
import { clusterDdlContext } from './ddl-context.ts';

/** A check fails while too few backends are up, as they may be just after a start. */
const RETRY_MS = 5000;

export interface PartitionCheck {
  readonly checkedAtMs: number;
  readonly changedAtMs?: number;
  readonly failure?: string;
}

export class PartitionScheduler {
  readonly #catalog: Catalog;
  readonly #log: Logger;
  #checks = new Map<number, PartitionCheck>();
  #checkedAtMs = -Infinity;

  constructor(catalog: Catalog, log: Logger) {
    this.#catalog = catalog;
    this.#log = log;
  }

  lastCheck(tableId: number): PartitionCheck | undefined {
    return this.#checks.get(tableId);
  }

  /** Does nothing unless a check is due. */
  tick(view: ClusterView<ConfigValues>): void {
    const { config, nowMs } = view;
    const hasFailed = [...this.#checks.values()].some(({ failure }) => failure !== undefined);
    const intervalMs = Math.min(
      config.dynamic_partition_check_interval_seconds * 1000,
      hasFailed ? RETRY_MS : Infinity,
    );
    const isDue = nowMs - this.#checkedAtMs >= intervalMs;
    if (!isDue || !config.dynamic_partition_enable) return;
    this.#checkedAtMs = nowMs;
    const tables = [...this.#catalog.tables.values()].filter(
      (one) => one.partitionRule && one.droppedAtMs === undefined,
    );
    this.#checks = new Map(tables.map((table) => [table.id, this.#check(view, table)]));
  }

  #check(view: ClusterView<ConfigValues>, table: Table): PartitionCheck {
    const unchanged = { checkedAtMs: view.nowMs, changedAtMs: this.#checks.get(table.id)?.changedAtMs };
    try {
      const changed = withScheduledPartitions(clusterDdlContext(view), table);
      if (changed === table) return unchanged;
      this.#catalog.commit([put(changed)]);
      return { ...unchanged, changedAtMs: view.nowMs };
    } catch (error) {
      const failure = messageOf(error);
      if (failure !== this.#checks.get(table.id)?.failure)
        this.#log.warn(`the partitions of table ${table.name} could not be brought up to date: ${failure}`);
      return { ...unchanged, failure };
    }
  }
}
