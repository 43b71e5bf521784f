/** How the states of backends and groups look, on the Cluster page and in a drill. */
import type { VNode } from 'preact';
import type { BackendState, GroupState } from '#fe/console/protocol';
import { capitalized } from '../common/format.ts';
import { Badge, Notice, type Tone } from '../common/parts.tsx';

export const BACKEND_LOOKS: Readonly<Record<BackendState['state'], { label: string; tone: Tone }>> = {
  alive: { label: 'Alive', tone: 'good' },
  dead: { label: 'Dead', tone: 'bad' },
  decommissioning: { label: 'Draining', tone: 'warn' },
};

export const groupLook = ({ isStable }: GroupState): { label: string; tone: Tone } =>
  isStable ? { label: 'Stable', tone: 'good' } : { label: 'Unstable', tone: 'warn' };

export const groupTitle = ({ database, name }: GroupState): string => (database ? `${database}.${name}` : name);

export function BackendBadge({ backend }: { backend: BackendState }): VNode {
  const { label, tone } = BACKEND_LOOKS[backend.state];
  return <Badge tone={tone}>{label}</Badge>;
}

export function Stability({ group }: { group: GroupState }): VNode {
  const { label, tone } = groupLook(group);
  return <Badge tone={tone}>{label}</Badge>;
}

export function StabilityReason({ group: { isStable, message } }: { group: GroupState }): VNode | null {
  if (message === '') return null;
  return (
    <Notice tone={isStable ? 'plain' : 'warn'}>
      {!isStable && <strong>Joins in this group move rows until it is stable again.</strong>}
      {message.split('; ').map((part) => (
        <div key={part}>{capitalized(part)}</div>
      ))}
    </Notice>
  );
}
