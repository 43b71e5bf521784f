/** Reads from a running cluster where its buckets are, so that what really moves can be counted. */
import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { SqlClient } from '#client/connection/sql-client';
import type { Moved } from '#design/forecast/cluster-change';
import type { BytesOf } from '#design/forecast/simulated-layout';
import type { Schema } from '#design/workload/schema';
import { type TableFacts, tableSql } from '#design/workload/tables';
import { groupBy, sumOf } from '#shared/collections';
import { refused } from '#shared/errors';

/** The cluster's `tablet_checker_interval_ms` must be this. */
export const CHECK_INTERVAL_MS = 50;
/** A placement that has outlasted so many checks is one that the FE has no wish to change. */
const QUIET_MS = 8 * CHECK_INTERVAL_MS;
const STALL_TIMEOUT_MS = 300_000;

export interface GroupState {
  readonly name: string;
  readonly isStable: boolean;
  readonly errorMsg: string;
}

export interface Placement {
  /** Each names a group's bucket or a tablet outside a group, and a backend that has it. */
  readonly replicas: ReadonlySet<string>;
  /** Of tablets, on live backends. */
  readonly unfinishedCopies: number;
  /** By backend id: what it has fetched since the FE started. */
  readonly copiedBytes: ReadonlyMap<string, number>;
}

export async function readGroups(client: SqlClient): Promise<GroupState[]> {
  return (await client.query("SHOW PROC '/colocation_group'")).map(({ GroupName, IsStable, ErrorMsg }) => ({
    // The FE puts its database's id before a group's name.
    name: GroupName!.replace(/^\d+_/, ''),
    isStable: IsStable === 'true',
    errorMsg: ErrorMsg!,
  }));
}

async function readPlacement(client: SqlClient, tables: readonly TableFacts[]): Promise<Placement> {
  const replicas = new Set<string>();
  let unfinishedCopies = 0;
  for (const { GroupId } of await client.query("SHOW PROC '/colocation_group'"))
    for (const [bucket, row] of (await client.query(`SHOW PROC '/colocation_group/${GroupId}'`)).entries())
      for (const id of Object.values(row)[1]!.split(', ')) replicas.add(`${GroupId} ${bucket} ${id}`);
  for (const table of tables) {
    for (const { TabletId, BackendId, Status } of await client.query(`SHOW REPLICA STATUS FROM ${tableSql(table)}`)) {
      if (table.group === undefined) replicas.add(`${TabletId} ${BackendId}`);
      if (Status === 'MISSING' || Status === 'VERSION_ERROR') unfinishedCopies++;
    }
  }
  const copiedBytes = new Map<string, number>();
  for (const { BackendId, Status } of await client.query('SHOW BACKENDS'))
    copiedBytes.set(BackendId!, (JSON.parse(Status!) as { copiedBytes: number }).copiedBytes);
  return { replicas, unfinishedCopies, copiedBytes };
}

export const movedBetween = (before: Placement, after: Placement): Moved => ({
  bucketsMoved: [...after.replicas].filter((replica) => !before.replicas.has(replica)).length,
  bytesMoved: sumOf([...after.copiedBytes], ([id, bytes]) => bytes - (before.copiedBytes.get(id) ?? 0)),
});

export interface SettleOptions {
  /** Set while the FE is told to start no copies. */
  readonly areCopiesHeld?: boolean;
  /** Runs between two looks at the cluster, while it has copies to make. */
  readonly whileCopying?: () => Promise<void>;
}

/** Waits until the cluster has done all that it will do. No listing says so, so this waits for it to be quiet. */
export async function settledPlacement(
  client: SqlClient,
  tables: readonly TableFacts[],
  { areCopiesHeld = false, whileCopying }: SettleOptions = {},
): Promise<Placement> {
  let last = await readPlacement(client, tables);
  for (let sinceMs = performance.now(); ; ) {
    const isCopying = !areCopiesHeld && last.unfinishedCopies > 0;
    await (isCopying && whileCopying ? whileCopying() : delay(CHECK_INTERVAL_MS));
    const quietMs = performance.now() - sinceMs;
    const placement = await readPlacement(client, tables);
    if (!isDeepStrictEqual(last, placement)) [last, sinceMs] = [placement, performance.now()];
    else if (!isCopying && quietMs > QUIET_MS) return placement;
    else if (quietMs > STALL_TIMEOUT_MS)
      throw refused(`The cluster has stopped copying, with ${placement.unfinishedCopies} replicas still to go`);
  }
}

/** The sizes that the cluster has for the partitions of `schema`, which must be the one that it ran. */
export async function readSizes(client: SqlClient, schema: Schema): Promise<BytesOf> {
  const sizes = new Map<string, number>();
  for (const table of schema.tables) {
    const buckets = await client.query(`SHOW DATA SKEW FROM ${tableSql(table)}`);
    for (const [name, own] of groupBy(buckets, ({ PartitionName }) => PartitionName!))
      sizes.set(
        `${table.id} ${name}`,
        sumOf(own, ({ AvgDataSize }) => Number(AvgDataSize)),
      );
  }
  return (table, { name }) => sizes.get(`${schema.keyOf(table)} ${name}`) ?? 0;
}
