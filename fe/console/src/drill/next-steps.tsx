/** What a dead backend means for a group, and what the drill can do next. */
import type { VNode } from 'preact';
import type { ClusterState, GroupState } from '#fe/console/protocol';
import { groupTitle } from '../cluster/states.tsx';
import { runSql, setConfig, useTask } from '../common/api.ts';
import { plural } from '../common/format.ts';
import { Failure, Notice } from '../common/parts.tsx';
import { RELOCATE_DELAY_KEY } from './controls.tsx';

const SHORT_DELAY_SECONDS = 3;

export function NextSteps({ group, cluster }: { group: GroupState; cluster: ClusterState }): VNode | null {
  const step = useTask<void>();
  const { isStable, replicaCount, unreadableCount, unwritableCount, missedWrite, buckets } = group;
  const idsOf = (wanted: string): number[] =>
    cluster.backends.flatMap(({ id, state }) => (state === wanted ? [id] : []));
  const [deadIds, aliveIds] = [idsOf('dead'), idsOf('alive')];
  const affected = buckets
    .map(({ replicas }) => replicas.map(({ backendId }) => backendId))
    .filter((ids) => ids.some((id) => deadIds.includes(id)));
  if (affected.length === 0)
    return replicaCount > 1 ? null : (
      <p class="muted">
        Each bucket has one replica, so stopping its backend makes queries fail. With three, reads and writes go on.
      </p>
    );
  if (unreadableCount > 0)
    return <p class="muted">There is no live replica to copy from, so only a restart of the backend helps.</p>;

  const hasSpare = affected.some((ids) => aliveIds.some((id) => !ids.includes(id)));
  const isWaiting = cluster.backends.some(({ graceSeconds = 0 }) => graceSeconds > SHORT_DELAY_SECONDS);
  const offer = (label: string, work: () => Promise<void>, note: VNode): VNode => (
    <div class="toolbar">
      <button
        type="button"
        class="primary"
        aria-busy={step.isRunning}
        onClick={() => step.isRunning || step.start(work)}
      >
        {label}
      </button>
      {note}
    </div>
  );
  return (
    <>
      <Notice tone="plain">
        {/* A dead replica alone does not make a group unstable, which surprises whoever has just stopped one. */}
        {isStable && (
          <>
            <strong>{groupTitle(group)} is still stable, because live replicas have every bucket.</strong>
            <div>
              It turns unstable when a write misses the dead replica, or when that replica's buckets start to move.
            </div>
          </>
        )}
        {unwritableCount > 0 && (
          <div>
            Writes to {plural(unwritableCount, 'bucket')} fail, because too few replicas are alive for a quorum.
          </div>
        )}
        <div>
          {hasSpare
            ? 'Restart the backend, or let the others take over its buckets.'
            : 'Restart the backend, or add one to take over its buckets: every live one has them already.'}
        </div>
        {isStable && missedWrite && offer('Rewrite one row', () => runSql(missedWrite), <code>{missedWrite}</code>)}
        {hasSpare &&
          isWaiting &&
          offer(
            'Replace the dead backend',
            () => setConfig(RELOCATE_DELAY_KEY, SHORT_DELAY_SECONDS),
            <span>Sets the delay to {SHORT_DELAY_SECONDS} s, for the whole cluster</span>,
          )}
      </Notice>
      <Failure error={step.error} onDismiss={step.dismiss} />
    </>
  );
}
