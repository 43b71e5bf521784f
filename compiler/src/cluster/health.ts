/** Whether a group is stable, and if not, which buckets wait for what. Nothing here is stored: it follows from the catalog. */

import { getOrCreate } from '#shared/collections';
import { type Group, goodReplicas, holdsAll, type Table, type Tablet } from '../schema/model.ts';
import { tabletSearch } from '../schema/tablet-search.ts';
import { availableBackends, type ClusterView, conditionsOf, evictionCause, isAlive } from './view.ts';

export interface GroupHealth {
  readonly isStable: boolean;
  /** Empty when there is nothing to say. A stable group may have advice too. */
  readonly message: string;
}

const MAX_LISTED_BUCKETS = 16;
const backendList = (ids: readonly number[]): string => `backend${ids.length === 1 ? '' : 's'} ${ids.join(', ')}`;

/** What the user must do about a backend whose buckets cannot move, if they should. */
function adviceFor(view: ClusterView, backendId: number, backendIds: readonly number[]): string | undefined {
  const cause = evictionCause(view, backendId);
  if (cause === undefined) return undefined;
  if (view.config.disable_colocate_balance)
    return `backend ${backendId} ${cause}, but disable_colocate_balance is true: set it to false`;
  const hasTarget = availableBackends(view).some((id) => !backendIds.includes(id));
  return hasTarget
    ? undefined
    : `backend ${backendId} ${cause} and no other can take its replica: add a backend, or lower the replica count`;
}

/** Doris's tablet statuses, in Doris's order, each with what it waits for. */
function tabletProblem(view: ClusterView, tablet: Tablet): string | undefined {
  const { backendIds, rowsets } = tablet;
  const lost = rowsets.find(({ holders }) => !holders.some((id) => isAlive(view, id)));
  if (lost || (rowsets.length === 0 && !backendIds.some((id) => isAlive(view, id)))) {
    return `UNRECOVERABLE, no live replica has the visible version: restart ${backendList(lost?.holders ?? backendIds)}`;
  }
  const behind = backendIds.filter((id) => !holdsAll(tablet, id));
  const waiting = behind.find((id) => isAlive(view, id)) ?? behind[0];
  if (waiting !== undefined) {
    const status = rowsets.some(({ holders }) => holders.includes(waiting))
      ? 'VERSION_INCOMPLETE'
      : 'COLOCATE_MISMATCH';
    if (isAlive(view, waiting)) return `${status}, waiting for a copy to backend ${waiting}`;
    const delay = `${view.config.colocate_group_relocate_delay_second} s`;
    return `${status}, ${adviceFor(view, waiting, backendIds) ?? `waiting for backend ${waiting} to return, or to be replaced once it has been dead for ${delay}`}`;
  }
  if (!backendIds.some((id) => isAlive(view, id)))
    return `COLOCATE_MISMATCH, waiting for ${backendList(backendIds)} to return or to be replaced`;
  const extra = rowsets.flatMap(({ holders }) => holders.filter((id) => !backendIds.includes(id)));
  return extra.length > 0
    ? `COLOCATE_REDUNDANT, waiting for the removal of the old replica on backend ${extra[0]}`
    : undefined;
}

const troubledTablets = tabletSearch(
  (tablet, view: ClusterView) => tabletProblem(view, tablet) !== undefined,
  conditionsOf,
);

export function groupHealth(view: ClusterView, group: Group): GroupHealth {
  const bucketsByProblem = new Map<string, Set<number>>();
  const note = (problem: string | undefined, bucket: number): void => {
    if (problem !== undefined) getOrCreate(bucketsByProblem, problem, () => new Set<number>()).add(bucket);
  };
  const members = view.state.membersOf(group).filter((table) => table.droppedAtMs === undefined);
  for (const { partition, bucket, tablet } of troubledTablets(members, view))
    if (partition.droppedAtMs === undefined) note(tabletProblem(view, tablet), bucket);
  const isStable = bucketsByProblem.size === 0;
  for (const [bucket, backendIds] of isStable ? group.sequence.entries() : []) {
    for (const id of backendIds) note(adviceFor(view, id, backendIds), bucket);
  }

  const parts = [...bucketsByProblem].map(([problem, set]) => {
    const buckets = [...set].sort((a, b) => a - b);
    const more = buckets.length > MAX_LISTED_BUCKETS ? ` and ${buckets.length - MAX_LISTED_BUCKETS} more` : '';
    return `bucket${buckets.length === 1 ? '' : 's'} ${buckets.slice(0, MAX_LISTED_BUCKETS).join(', ')}${more}: ${problem}`;
  });
  return { isStable, message: parts.join('; ') };
}

/** The live backends that can serve a tablet. */
export const readableReplicas = (view: ClusterView, tablet: Tablet): number[] =>
  goodReplicas(tablet).filter((id) => isAlive(view, id));

/** How many replicas of a tablet must take a write. */
export function quorumOf(table: Table, replicaCount: number): number {
  const asked = Number(table.properties.get('min_load_replica_num') ?? -1);
  return asked > 0 ? Math.min(asked, replicaCount) : Math.floor(replicaCount / 2) + 1;
}
