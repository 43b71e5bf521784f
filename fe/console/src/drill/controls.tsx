import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { BackendState, ClusterState, DrillAction } from '#fe/console/protocol';
import { BackendBadge } from '../cluster/states.tsx';
import { call, useTask } from '../common/api.ts';
import { ConfigChoice } from '../common/config-choice.tsx';
import { formatBytes } from '../common/format.ts';
import { Card, Failure, Notice, Scroller } from '../common/parts.tsx';

function noteOn({ graceSeconds, bytes, copiedBytes }: BackendState): string {
  if (graceSeconds) return `Keeps its buckets for ${graceSeconds} s more`;
  return `${formatBytes(bytes)}${copiedBytes > 0 ? ` · ${formatBytes(copiedBytes)} copied to it` : ''}`;
}

export function Controls({ cluster: { backends, relocateDelaySeconds } }: { cluster: ClusterState }): VNode {
  const controls = useTask<{ backendIds: number[] | null }>();
  const action = useTask<unknown>();
  useEffect(() => controls.start(() => call('controls', {})), [backends.length, action.value]);
  const ownIds = controls.value?.backendIds;

  const button = (text: string, label: string, request: DrillAction): VNode => (
    <button
      type="button"
      aria-label={label}
      aria-disabled={action.isRunning}
      onClick={() => action.isRunning || action.start(() => call('drill', request))}
    >
      {text}
    </button>
  );
  const buttonFor = ({ id, state }: BackendState): VNode =>
    state === 'dead'
      ? button('Restart', `Restart BE ${id}`, { action: 'restart', id })
      : button('Stop', `Stop BE ${id}`, { action: 'stop', id });

  return (
    <Card
      title="Backends"
      aside={ownIds && <span class="end">{button('Add a backend', 'Add a backend', { action: 'add' })}</span>}
    >
      {ownIds === null && (
        <Notice tone="plain">
          Only a cluster started by <code>colo up</code> or <code>colo demo --keep</code> has buttons here. Stop or
          start a BE yourself, and the timeline follows it.
        </Notice>
      )}
      <Failure error={action.error ?? controls.error} />
      <Scroller label="Backends to stop and restart">
        <ul class="controls">
          {backends.map((backend) => (
            <li key={backend.id}>
              <div>
                <strong>BE {backend.id}</strong> <BackendBadge backend={backend} />
                <div class="muted">{noteOn(backend)}</div>
              </div>
              {ownIds?.includes(backend.id)
                ? buttonFor(backend)
                : ownIds && <span class="muted">Started elsewhere</span>}
            </li>
          ))}
        </ul>
      </Scroller>
      <ConfigChoice
        label="Replace a dead BE after"
        configKey="colocate_group_relocate_delay_second"
        value={relocateDelaySeconds}
        usual={[3, 15, 60, 1800]}
        format={(seconds) => (seconds === 1800 ? '30 min, as Doris' : `${seconds} s`)}
      />
    </Card>
  );
}
