import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { BackendState, ClusterState, DrillAction } from '#fe/console/protocol';
import { BackendBadge } from '../cluster/states.tsx';
import { call, useTask } from '../common/api.ts';
import { ConfigChoice } from '../common/config-choice.tsx';
import { formatBytes } from '../common/format.ts';
import { useIsOffline } from '../common/live.ts';
import { Card, Failure, Notice, Scroller } from '../common/parts.tsx';

export const RELOCATE_DELAY_KEY = 'colocate_group_relocate_delay_second';

function noteOn({ graceSeconds, bytes, copiedBytes }: BackendState): string {
  if (graceSeconds) return `Keeps buckets for ${graceSeconds} s`;
  return `${formatBytes(bytes)}${copiedBytes > 0 ? ` · ${formatBytes(copiedBytes)} copied to it` : ''}`;
}

export function Controls({ cluster: { backends, relocateDelaySeconds } }: { cluster: ClusterState }): VNode {
  const controls = useTask<{ backendIds: number[] | null }>();
  const action = useTask<unknown>();
  const isOffline = useIsOffline();
  useEffect(() => {
    if (!isOffline) controls.start((signal) => call('controls', {}, signal));
  }, [backends.length, action.value, isOffline]);
  const ownIds = controls.value?.backendIds;

  const button = (text: string, label: string, request: DrillAction, applies = true): VNode => (
    <button
      type="button"
      aria-label={label}
      aria-disabled={action.isRunning || !applies}
      // The second click of a double click asks for nothing more.
      onClick={({ detail }) => applies && detail < 2 && !action.isRunning && action.start(() => call('drill', request))}
    >
      {text}
    </button>
  );
  // Two buttons, so that none changes its meaning under the pointer.
  const buttonsFor = ({ id, state }: BackendState): VNode => (
    <span class="buttons">
      {button('Stop', `Stop BE ${id}`, { action: 'stop', id }, state !== 'dead')}
      {button('Restart', `Restart BE ${id}`, { action: 'restart', id }, state === 'dead')}
    </span>
  );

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
      <Failure error={action.error} onDismiss={action.dismiss} />
      <Failure error={controls.error} />
      <Scroller label="Backends to stop and restart">
        <ul class="controls">
          {backends.map((backend) => (
            <li key={backend.id}>
              <div>
                <strong>BE {backend.id}</strong> <BackendBadge backend={backend} />
                <div class="muted">{noteOn(backend)}</div>
              </div>
              {ownIds?.includes(backend.id)
                ? buttonsFor(backend)
                : ownIds && <span class="muted">Started elsewhere</span>}
            </li>
          ))}
        </ul>
      </Scroller>
      <ConfigChoice
        label="Replace a dead BE after"
        configKey={RELOCATE_DELAY_KEY}
        value={relocateDelaySeconds}
        usual={[3, 15, 60, 1800]}
        format={(seconds) => (seconds === 1800 ? '30 min, as Doris' : `${seconds} s`)}
      />
    </Card>
  );
}
