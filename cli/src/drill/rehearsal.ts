/**
 * Loses a backend and then adds one, under the user's tables and queries, with a simulated cluster alongside.
 *
 * A sample is copied in milliseconds, where the real tables take hours. So copies are held back while the queries run
 * on the unstable groups, and are then let go.
 */
import type { SqlClient } from '#client/connection/sql-client';
import { outwait } from '#client/connection/waiting';
import type { LocalCluster } from '#client/launcher/launcher';
import { type ChangeForecast, type ClusterChange, type Moved, simulateChange } from '#design/forecast/cluster-change';
import type { TableRisk } from '#design/forecast/cluster-risks';
import { RELOCATE_DELAY_SECONDS, SimulatedCluster } from '#design/forecast/simulated-cluster';
import { placeSchema } from '#design/forecast/simulated-layout';
import type { Schema } from '#design/workload/schema';
import { type TableKey, tableSql } from '#design/workload/tables';
import { groupBy } from '#shared/collections';
import { refused } from '#shared/errors';
import {
  CHECK_INTERVAL_MS,
  type GroupState,
  movedBetween,
  type Placement,
  readGroups,
  readSizes,
  settledPlacement,
} from './placement.ts';
import type { Outcome, Probe } from './probes.ts';

/** What the cluster must be started with. */
export const REHEARSAL_CONFIG = [
  ['tablet_checker_interval_ms', String(CHECK_INTERVAL_MS)],
  ['colocate_group_relocate_delay_second', String(RELOCATE_DELAY_SECONDS)],
  // Merging would change the sizes that the forecast is given.
  ['disable_auto_compaction', 'true'],
] as const;

const DEATH_TIMEOUT_MS = 30_000;
/** Any rate will do, since a drill compares no times. */
const COPY_MBPS = 1000;

export interface Moment {
  readonly seconds: number;
  readonly event: string;
  readonly groups: readonly GroupState[];
  readonly queries: readonly Outcome[];
  /** At a death: what the forecast says of it for each table. */
  readonly risks?: readonly TableRisk[];
  /** At the end of a change, as are the runs of queries while its copies were made. */
  readonly moved?: { readonly measured: Moved; readonly forecast: Moved };
  readonly whileCopying?: readonly Outcome[];
}

export interface Stage {
  readonly cluster: LocalCluster;
  readonly client: SqlClient;
  /** As the cluster has it, which may be simpler than the user's. */
  readonly schema: Schema;
  readonly probes: readonly Probe[];
  readonly onMoment: (moment: Moment) => void;
}

export class Rehearsal {
  readonly #stage: Stage;
  readonly #startMs = performance.now();
  #damaged: ReadonlySet<TableKey> = new Set();

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  async run(): Promise<void> {
    const { cluster, client, schema } = this.#stage;
    const backendCount = cluster.backends.length;
    await this.#set('colo_group_balance_delay_second', 0);
    const whole = await settledPlacement(client, schema.tables);
    await this.#observe(`all ${backendCount} backends are alive`);
    const simulated = new SimulatedCluster(placeSchema(schema, backendCount, await readSizes(client, schema)));
    const forecast = (change: Omit<ClusterChange, 'copyMbps'>): ChangeForecast =>
      simulateChange(schema, simulated, { ...change, copyMbps: COPY_MBPS });

    const loss = forecast({ lose: 1 });
    const victimId = cluster.backends[loss.lost[0]! - 1]!.id;
    await this.#kill(victimId);
    await this.#observe(`backend ${victimId} is killed`, { risks: loss.risks });
    const repaired = await this.#follow(whole, loss, async () => {
      await this.#set('colocate_group_relocate_delay_second', 0);
      return `the wait for backend ${victimId} is over`;
    });

    await this.#follow(repaired, forecast({ toBackends: backendCount }), async () => {
      const { id } = await cluster.addBackend();
      return `backend ${id} is added`;
    });

    if (this.#damaged.size === 0) return;
    await cluster.restartBackend(victimId);
    await settledPlacement(client, schema.tables);
    this.#damaged = new Set();
    await this.#observe(`backend ${victimId} returns`);
  }

  async #kill(backendId: number): Promise<void> {
    const { cluster, client, schema } = this.#stage;
    await cluster.stopBackend(backendId, 'SIGKILL');
    const obstacle = await outwait(async () => {
      const isNoticed = (await client.query('SHOW BACKENDS')).some(({ Alive }) => Alive !== 'true');
      return !isNoticed && `The FE has not noticed the death of backend ${backendId}`;
    }, DEATH_TIMEOUT_MS);
    if (obstacle) throw refused(obstacle);

    const damaged = new Set<TableKey>();
    for (const table of schema.tables) {
      const tablets = groupBy(await client.query(`SHOW REPLICA STATUS FROM ${tableSql(table)}`), (row) => row.TabletId);
      if ([...tablets.values()].some((replicas) => replicas.every(({ Status }) => Status !== 'OK')))
        damaged.add(table.id);
    }
    this.#damaged = damaged;
  }

  /** Watches what `change` sets off, until the cluster has settled. `change` says what it has done. */
  async #follow(before: Placement, forecast: ChangeForecast, change: () => Promise<string>): Promise<Placement> {
    const { client, schema, probes } = this.#stage;
    await this.#set('disable_tablet_scheduler', true);
    const event = await change();
    const held = await settledPlacement(client, schema.tables, { areCopiesHeld: true });
    const hasCopies = held.unfinishedCopies > 0;
    if (hasCopies) await this.#observe(`${event}; the copies are held back`);

    await this.#set('disable_tablet_scheduler', false);
    const whileCopying: Outcome[] = [];
    const after = await settledPlacement(client, schema.tables, {
      whileCopying: async () => {
        whileCopying.push(await probes[whileCopying.length % probes.length]!.run(this.#damaged));
      },
    });
    const { bucketsMoved, bytesMoved } = forecast;
    const moved = { measured: movedBetween(before, after), forecast: { bucketsMoved, bytesMoved } };
    await this.#observe(hasCopies ? 'the copies are done' : `${event}; nothing is copied`, { moved, whileCopying });
    return after;
  }

  async #observe(event: string, more: Partial<Moment> = {}): Promise<void> {
    const { client, probes, onMoment } = this.#stage;
    const seconds = Math.round((performance.now() - this.#startMs) / 100) / 10;
    const groups = await readGroups(client);
    const queries: Outcome[] = [];
    for (const probe of probes) queries.push(await probe.run(this.#damaged));
    onMoment({ seconds, event, groups, queries, ...more });
  }

  async #set(key: string, value: number | boolean): Promise<void> {
    await this.#stage.client.query(`ADMIN SET FRONTEND CONFIG ("${key}" = "${value}")`);
  }
}
