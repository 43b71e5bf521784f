/** How the states of backends and groups look, on the Cluster page and in a drill. */
import type { VNode } from 'preact';
import type { BackendState, GroupState } from '#fe/console/protocol';
import { capitalized, plural } from '../common/format.ts';
import { useIsOffline } from '../common/live.ts';
import { Badge, Notice, type Tone } from '../common/parts.tsx';

export const BACKEND_LOOKS: Readonly<Record<BackendState['state'], { label: string; tone: Tone }>> = {
  alive: { label: 'Alive', tone: 'good' },
  dead: { label: 'Dead', tone: 'bad' },
  decommissioning: { label: 'Draining', tone: 'warn' },
};

/** Whatever the page has not heard about. */
export const UNKNOWN_LOOK = { label: 'Unknown', tone: 'unknown' } as const;

export function groupLook({ isStable, unreadableCount }: GroupState): { label: string; tone: Tone } {
  if (unreadableCount > 0) return { label: 'Unreadable', tone: 'bad' };
  return isStable ? { label: 'Stable', tone: 'good' } : { label: 'Unstable', tone: 'warn' };
}

export const groupTitle = ({ database, name }: GroupState): string => (database ? `${database}.${name}` : name);

export function BackendBadge({ backend }: { backend: BackendState }): VNode {
  const { label, tone } = useIsOffline() ? UNKNOWN_LOOK : BACKEND_LOOKS[backend.state];
  return <Badge tone={tone}>{label}</Badge>;
}

export function Stability({ group }: { group: GroupState }): VNode {
  const { label, tone } = useIsOffline() ? UNKNOWN_LOOK : groupLook(group);
  return <Badge tone={tone}>{label}</Badge>;
}

export function StabilityReason({ group }: { group: GroupState }): VNode | null {
  const { isStable, message, unreadableCount, buckets } = group;
  if (useIsOffline() || message === '') return null;
  const effect =
    unreadableCount > 0
      ? `No live backend can serve ${unreadableCount} of ${plural(buckets.length, 'bucket')}, so a query that reads one fails.`
      : !isStable && 'Joins in this group are not colocated until it is stable again.';
  return (
    <Notice tone={isStable ? 'plain' : groupLook(group).tone}>
      {effect && <strong>{effect}</strong>}
      {message.split('; ').map((part) => (
        <div key={part}>{capitalized(part)}</div>
      ))}
    </Notice>
  );
}
