/** What the death of backends costs each table. Which backends die decides much of it, so the worst choice is told too. */
import { quorumOf } from '#compiler/cluster/health';
import { availableBackends } from '#compiler/cluster/view';
import type { Table } from '#compiler/schema/model';
import { getOrCreate } from '#shared/collections';
import type { Schema } from '../workload/schema.ts';
import type { TableKey } from '../workload/tables.ts';
import type { SimulatedCluster } from './simulated-cluster.ts';

/**
 * `data`: a bucket has no live replica. `writes`: a bucket has too few for a write quorum, until it is repaired.
 * `writesForGood`: too few backends are left for a quorum. `replicas`: too few are left to repair the table.
 */
export type RiskKind = 'data' | 'writesForGood' | 'writes' | 'replicas';

/** The worst first. */
export const RISK_KINDS: readonly RiskKind[] = ['data', 'writesForGood', 'writes', 'replicas'];

export interface TableRisk {
  readonly table: TableKey;
  readonly name: string;
  readonly kind: RiskKind;
  /** Whether it follows from the death of the simulated backends. If not, it follows from that of as many others. */
  readonly isSimulated: boolean;
}

/** Call when the backends have died and nothing is repaired yet. Gives each table's worst risk, and a lesser one that is surer. */
export function risksOf(schema: Schema, cluster: SimulatedCluster, lostCount: number): TableRisk[] {
  const leftCount = availableBackends(cluster).length;
  const found = new Map<Table, { simulated: Set<RiskKind>; possible: Set<RiskKind> }>();
  for (const standIn of cluster.standIns) {
    const { replicaCount, tables } = standIn;
    const fewestAlive = Math.min(...cluster.liveReplicaCounts(standIn));
    for (const table of tables) {
      const quorum = quorumOf(table, replicaCount);
      const kindsWith = (aliveCount: number): RiskKind[] => {
        const applies: Record<RiskKind, boolean> = {
          data: aliveCount <= 0,
          writesForGood: leftCount < quorum,
          writes: aliveCount < quorum,
          replicas: leftCount < replicaCount,
        };
        return RISK_KINDS.filter((kind) => applies[kind]);
      };
      const own = getOrCreate(found, table, () => ({ simulated: new Set<RiskKind>(), possible: new Set<RiskKind>() }));
      for (const kind of kindsWith(fewestAlive)) own.simulated.add(kind);
      for (const kind of kindsWith(replicaCount - lostCount)) own.possible.add(kind);
    }
  }
  return [...found].flatMap(([table, { simulated, possible }]) => {
    const worst = [possible, simulated].flatMap((kinds) => RISK_KINDS.find((kind) => kinds.has(kind)) ?? []);
    return [...new Set(worst)].map((kind) => ({
      table: schema.keyOf(table)!,
      name: table.name,
      kind,
      isSimulated: simulated.has(kind),
    }));
  });
}
