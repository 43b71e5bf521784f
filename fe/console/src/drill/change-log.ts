/** What has changed since the page was opened, in lanes: one for each group and backend, and one for the watched join. */
import { useCallback, useEffect, useState } from 'preact/hooks';
import type { ClusterState } from '#fe/console/protocol';
import { BACKEND_LOOKS, groupLook, groupTitle, UNKNOWN_LOOK } from '../cluster/states.tsx';
import type { Link } from '../common/live.ts';
import type { Tone } from '../common/parts.tsx';

const MAX_CHANGES_PER_LANE = 100;

export interface Change {
  readonly atMs: number;
  readonly label: string;
  readonly tone: Tone;
  readonly detail?: string;
  /** Set for what the timeline shows and the list of events does not. */
  readonly isQuiet?: boolean;
}

export interface ChangeLog {
  /** Oldest first. */
  readonly lanes: ReadonlyMap<string, readonly Change[]>;
  /** Adds a change, unless the lane already has that label. */
  note(lane: string, change: Omit<Change, 'atMs'>): void;
}

export const backendLane = (id: number): string => `BE ${id}`;

export function useChangeLog({ backends, groups }: ClusterState, { isOffline, lostAtMs }: Link): ChangeLog {
  const [lanes, setLanes] = useState<ChangeLog['lanes']>(new Map());
  const note = useCallback<ChangeLog['note']>((lane, change) => {
    setLanes((old) => {
      const changes = old.get(lane) ?? [];
      if (changes.at(-1)?.label === change.label) return old;
      return new Map(old).set(lane, [...changes.slice(-MAX_CHANGES_PER_LANE), { ...change, atMs: Date.now() }]);
    });
  }, []);
  // A silence is noticed late, so it is dated back to the last news.
  useEffect(() => {
    if (lostAtMs === undefined) return;
    const withGap = (changes: readonly Change[]): readonly Change[] => {
      // The watched join has stopped on noticing it, and that mark is as late.
      const seen = changes.filter(({ atMs, tone }) => tone !== 'unknown' || atMs < lostAtMs);
      const last = seen.at(-1);
      if (!last || last.tone === 'unknown') return changes;
      return [
        ...seen,
        { ...UNKNOWN_LOOK, atMs: Math.max(last.atMs, lostAtMs), detail: 'The page had no news from the FE' },
      ];
    };
    setLanes((old) => new Map([...old].map(([lane, changes]) => [lane, withGap(changes)])));
  }, [lostAtMs]);
  useEffect(() => {
    if (isOffline) return;
    for (const { id, state } of backends) note(backendLane(id), BACKEND_LOOKS[state]);
    for (const group of groups) note(groupTitle(group), { ...groupLook(group), detail: group.message });
  }, [backends, groups, isOffline, lostAtMs]);
  return { lanes, note };
}
