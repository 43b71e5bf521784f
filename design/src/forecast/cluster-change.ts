/**
 * Forecasts what moves when backends are added, decommissioned or lost, by running repair and balance on a simulated
 * cluster. `docs/operations.md` has the method, its assumptions, and where Doris differs.
 */
import { availableBackends } from '#compiler/cluster/view';
import { sumOf } from '#shared/collections';
import { refused } from '#shared/errors';
import { counted } from '#shared/values/format';
import type { Schema } from '../workload/schema.ts';
import { risksOf, type TableRisk } from './cluster-risks.ts';
import { bytesMovedBy, isSampled, secondsFor, type Traffic, trafficOf } from './cluster-traffic.ts';
import { type Movement, RELOCATE_DELAY_SECONDS, SimulatedCluster } from './simulated-cluster.ts';
import { type BytesOf, checkReplicasFit, placeSchema, type StandIn } from './simulated-layout.ts';

/** With both, the cluster first gets `toBackends` backends and settles, and then `lose` of those die. */
export interface ClusterChange {
  /** Fewer than there are is a decommission. */
  readonly toBackends?: number;
  readonly lose?: number;
  /** Megabits a second, for each backend and in each direction. */
  readonly copyMbps: number;
}

export interface Moved {
  /** Bucket replicas that get another backend. A group's bucket counts once, as does a tablet outside a group. */
  readonly bucketsMoved: number;
  readonly bytesMoved: number;
}

export interface GroupChange extends Moved {
  /** In the schema's catalog. */
  readonly id: number;
  readonly name: string;
  /** If its copies come last on its backends. It is 0 if nothing moves, and left out if it never becomes stable. */
  readonly unstableSeconds?: number;
  /** If its copies come first. */
  readonly leastUnstableSeconds?: number;
  /** Why it never becomes stable. */
  readonly reason?: string;
  /** How long it keeps buckets on a dead backend before copying starts. A write in that time makes it unstable at once. */
  readonly waitSeconds: number;
}

export interface UngroupedChange extends Moved {
  /** What would move if each new backend were to get an equal share of these tables, which is nearer to Doris's aim. */
  readonly evenShareBytes: number;
  /** Whether there were too many tablets to simulate each, so that a sample of each table's partitions stands for all. */
  readonly isSampled: boolean;
}

export interface ChangeForecast extends Moved {
  /** Of copying alone. */
  readonly seconds: number;
  /** Before the groups' buckets on a dead backend start to move. */
  readonly waitSeconds: number;
  /** Replicas of tablets: a group's bucket counts once for each of its tables' partitions. */
  readonly tabletsMoved: number;
  readonly copyMbps: number;
  readonly backendsBefore: number;
  /** Alive and in service. */
  readonly backendsAfter: number;
  readonly addedCount: number;
  /** Backends are numbered from 1, in the order in which they joined. */
  readonly decommissioned: readonly number[];
  readonly lost: readonly number[];
  readonly groups: readonly GroupChange[];
  readonly ungrouped: UngroupedChange;
  readonly risks: readonly TableRisk[];
}

/** What follows from one change of backends, until the cluster has settled. */
interface Phase {
  readonly kind: 'add' | 'decommission' | 'lose';
  /** In the order of the cluster's stand-ins. */
  readonly movements: readonly Movement[];
  readonly traffic: Traffic;
  /** The copies that a group's may have to wait for. */
  readonly rivalTraffic: Traffic;
}

function settle(cluster: SimulatedCluster, kind: Phase['kind']): Phase {
  const movements = cluster.settle();
  const traffic = trafficOf(movements);
  // To Doris, filling a new backend with other tables is balance, and that yields to the repair of groups.
  const rivalTraffic = kind === 'add' ? trafficOf(movements.filter(({ standIn }) => standIn.group)) : traffic;
  return { kind, movements, traffic, rivalTraffic };
}

const tabletsMovedBy = ({ standIn, moveCount }: Movement): number => moveCount * standIn.partitionCount;

function movedBy(movements: readonly Movement[]): Moved {
  return {
    bucketsMoved: sumOf(movements, (one) => (one.standIn.group ? one.moveCount : tabletsMovedBy(one))),
    bytesMoved: Math.round(sumOf(movements, bytesMovedBy)),
  };
}

/** Why a group stays unstable in a cluster that has settled, if it does. */
function lastingProblem(cluster: SimulatedCluster, standIn: StandIn): string | undefined {
  // A group that waits for a backend is stable until its next write, and has advice in the meantime.
  if (cluster.healthOf(standIn).message === '') return undefined;
  const lostCount = cluster.liveReplicaCounts(standIn).filter((count) => count === 0).length;
  if (lostCount > 0) return `no replica is left of ${lostCount} of its ${counted(standIn.bucketCount, 'bucket')}`;
  const left = counted(availableBackends(cluster).length, 'backend');
  return `${left} cannot hold its ${standIn.replicaCount} replicas, so it is unstable from its next write until one is added`;
}

function groupChanges(cluster: SimulatedCluster, phases: readonly Phase[], copyMbps: number): GroupChange[] {
  return cluster.standIns.flatMap((standIn, index) => {
    if (!standIn.group) return [];
    const own = phases.map(({ kind, movements, rivalTraffic }) => {
      const movement = movements[index]!;
      return { kind, movement, rivalTraffic, traffic: trafficOf([movement]) };
    });
    const reason = lastingProblem(cluster, standIn);
    const waits = own.some(({ kind, movement }) => kind === 'lose' && movement.moveCount > 0);
    const times = {
      unstableSeconds: sumOf(own, ({ traffic, rivalTraffic }) => secondsFor(traffic, rivalTraffic, copyMbps)),
      leastUnstableSeconds: sumOf(own, ({ traffic }) => secondsFor(traffic, traffic, copyMbps)),
    };
    return {
      id: standIn.group.id,
      name: standIn.group.name,
      ...movedBy(own.map(({ movement }) => movement)),
      ...(reason === undefined ? times : { reason }),
      waitSeconds: waits ? RELOCATE_DELAY_SECONDS : 0,
    };
  });
}

/** `addedShare` is that of the new backends among all. */
function ungroupedChange(
  { standIns }: SimulatedCluster,
  phases: readonly Phase[],
  addedShare: number,
): UngroupedChange {
  const ungrouped = standIns.filter(({ group }) => !group);
  const storedBytes = sumOf(ungrouped, (one) => one.bucketBytes * one.bucketCount * one.replicaCount);
  const movedIn = (some: readonly Phase[]): Moved =>
    movedBy(some.flatMap(({ movements }) => movements.filter(({ standIn }) => !standIn.group)));
  const repairs = phases.filter(({ kind }) => kind !== 'add');
  return {
    ...movedIn(phases),
    evenShareBytes: Math.round(storedBytes * addedShare) + movedIn(repairs).bytesMoved,
    isSampled: ungrouped.some((standIn) => isSampled({ standIn })),
  };
}

function checkChange(schema: Schema, backendCount: number, change: ClusterChange): void {
  const { toBackends = backendCount, lose = 0, copyMbps } = change;
  if (!(copyMbps > 0 && Number.isFinite(copyMbps))) throw refused(`--copy-mbps must be above 0, not ${copyMbps}`);
  if (!Number.isInteger(toBackends) || toBackends < 1)
    throw refused(`--to-backends must be a whole number of at least 1, not ${toBackends}`);
  if (!Number.isInteger(lose) || lose < 0 || lose >= toBackends)
    throw refused(
      `--lose must be a whole number that leaves one of the ${counted(toBackends, 'backend')}, not ${lose}`,
    );
  if (toBackends < backendCount) checkReplicasFit(schema, toBackends, 'Doris would refuse the decommission');
}

/** Makes the change on a simulated cluster, which can then take another. */
export function simulateChange(schema: Schema, cluster: SimulatedCluster, change: ClusterChange): ChangeForecast {
  const backendsBefore = availableBackends(cluster).length;
  checkChange(schema, backendsBefore, change);
  const { toBackends = backendsBefore, lose = 0, copyMbps } = change;
  const phases: Phase[] = [];

  const addedCount = Math.max(0, toBackends - backendsBefore);
  const decommissioned = toBackends < backendsBefore ? cluster.decommission(backendsBefore - toBackends) : [];
  if (addedCount > 0) {
    cluster.add(addedCount);
    phases.push(settle(cluster, 'add'));
  } else if (decommissioned.length > 0) {
    phases.push(settle(cluster, 'decommission'));
  }
  const lost = lose > 0 ? cluster.kill(lose) : [];
  const risks = lose > 0 ? risksOf(schema, cluster, lose) : [];
  if (lose > 0) phases.push(settle(cluster, 'lose'));

  const movements = phases.flatMap((phase) => phase.movements);
  const groups = groupChanges(cluster, phases, copyMbps);
  return {
    ...movedBy(movements),
    seconds: sumOf(phases, ({ traffic }) => secondsFor(traffic, traffic, copyMbps)),
    waitSeconds: groups.some(({ waitSeconds }) => waitSeconds > 0) ? RELOCATE_DELAY_SECONDS : 0,
    tabletsMoved: sumOf(movements, tabletsMovedBy),
    copyMbps,
    backendsBefore,
    backendsAfter: toBackends - lose,
    addedCount,
    decommissioned: decommissioned.map((id) => cluster.numberOf(id)),
    lost: lost.map((id) => cluster.numberOf(id)),
    groups,
    ungrouped: ungroupedChange(cluster, phases, addedCount / toBackends),
    risks,
  };
}

export function forecastChange(
  schema: Schema,
  backendCount: number,
  change: ClusterChange,
  bytesOf: BytesOf,
): ChangeForecast {
  return simulateChange(schema, new SimulatedCluster(placeSchema(schema, backendCount, bytesOf)), change);
}
