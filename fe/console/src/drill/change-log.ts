/** What has changed since the page was opened, in lanes: one for each group and backend, and one for the watched join. */
import { useCallback, useEffect, useState } from 'preact/hooks';
import type { ClusterState } from '#fe/console/protocol';
import { BACKEND_LOOKS, groupLook, groupTitle } from '../cluster/states.tsx';
import type { Tone } from '../common/parts.tsx';

const MAX_CHANGES_PER_LANE = 100;

export interface Change {
  readonly atMs: number;
  /** Empty from when nothing is known. */
  readonly label: string;
  readonly tone: Tone;
  readonly detail?: string;
}

export interface ChangeLog {
  /** Oldest first. */
  readonly lanes: ReadonlyMap<string, readonly Change[]>;
  /** Adds a change, unless the lane already has that label. */
  note(lane: string, change: Omit<Change, 'atMs'>): void;
}

export const backendLane = (id: number): string => `BE ${id}`;

export function useChangeLog({ backends, groups }: ClusterState): ChangeLog {
  const [lanes, setLanes] = useState<ChangeLog['lanes']>(new Map());
  const note = useCallback<ChangeLog['note']>((lane, change) => {
    setLanes((old) => {
      const changes = old.get(lane) ?? [];
      if ((changes.at(-1)?.label ?? '') === change.label) return old;
      return new Map(old).set(lane, [...changes.slice(-MAX_CHANGES_PER_LANE), { ...change, atMs: Date.now() }]);
    });
  }, []);
  useEffect(() => {
    for (const { id, state } of backends) note(backendLane(id), BACKEND_LOOKS[state]);
    for (const group of groups) note(groupTitle(group), { ...groupLook(group), detail: group.message });
  }, [backends, groups]);
  return { lanes, note };
}
