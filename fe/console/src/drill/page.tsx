import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { GroupState, LiveState, SqlRequest } from '#fe/console/protocol';
import { BucketMap } from '../cluster/bucket-map.tsx';
import { groupTitle, Stability, StabilityReason } from '../cluster/states.tsx';
import { runSql, useTask } from '../common/api.ts';
import { Badge, Card, Choice, Empty, Failure, Notice, PageHead } from '../common/parts.tsx';
import type { Draft } from '../query/draft.ts';
import { NoTables } from '../query/no-tables.tsx';
import { backendLane, type ChangeLog } from './change-log.ts';
import { Controls } from './controls.tsx';
import { Events, Timeline } from './timeline.tsx';
import { JOIN_LANE, useWatchedJoin } from './watch.ts';
import './drill.css';

/** With more, only the backends that something has happened to get a lane. */
const MAX_BACKEND_LANES = 6;

/** A dead replica alone does not make a group unstable, which surprises whoever has just stopped one. */
function StillStable({ group, state }: { group: GroupState; state: LiveState }): VNode | null {
  const writing = useTask<void>();
  const deadIds = state.cluster.backends.flatMap(({ id, state }) => (state === 'dead' ? [id] : []));
  const isAffected = group.buckets.some(({ replicas }) =>
    replicas.some(({ backendId }) => deadIds.includes(backendId)),
  );
  if (!group.isStable || !isAffected) return null;
  const sql = group.missedWrite;
  return (
    <>
      <Notice tone="plain">
        <strong>{groupTitle(group)} is still stable, because live replicas have every bucket.</strong>
        <div>It turns unstable when a write misses the dead replica, or when that replica's buckets start to move.</div>
        {sql && (
          <div class="toolbar">
            <button
              type="button"
              class="primary"
              aria-busy={writing.isRunning}
              onClick={() => writing.start(() => runSql(sql))}
            >
              Rewrite one row
            </button>
            <code>{sql}</code>
          </div>
        )}
      </Notice>
      <Failure error={writing.error} />
    </>
  );
}

export function DrillPage({ state, draft, log }: { state: LiveState; draft: Draft; log: ChangeLog }): VNode {
  const { backends, groups } = state.cluster;
  const candidates = new Map<string, SqlRequest | undefined>([
    ...state.databases.flatMap(({ name, examples }) =>
      examples
        .filter(({ isJoin }) => isJoin)
        .map(({ title, sql }) => [`${name}: ${title}`, { sql, database: name }] as const),
    ),
    ['Nothing', undefined],
    ['The query in the editor', { sql: draft.sql, database: draft.database }],
  ]);
  const [picked = '', setPicked] = useState<string>();
  const watched = candidates.has(picked) ? picked : [...candidates.keys()][0]!;
  const latest = useWatchedJoin(candidates.get(watched), log);

  const backendLanes = backends
    .map(({ id }) => backendLane(id))
    .filter((lane) => backends.length <= MAX_BACKEND_LANES || log.lanes.get(lane)?.some(({ tone }) => tone !== 'good'));
  return (
    <>
      <PageHead title="Drill">Kill a backend, bring it back or add one, and watch what that does to a join.</PageHead>
      <div class="drill">
        <Controls cluster={state.cluster} />
        <Card
          title="Timeline"
          aside={
            <span class="end">
              <Choice
                label="Watch"
                value={watched}
                options={[...candidates.keys()].map((title) => [title, title])}
                onChange={setPicked}
              />
            </span>
          }
        >
          <Timeline log={log} lanes={[...groups.map(groupTitle), JOIN_LANE, ...backendLanes]} />
          <p class="muted latest">
            {latest ? (
              <>
                Latest run <Badge tone={latest.tone}>{latest.label}</Badge> {latest.detail}
              </>
            ) : (
              'No query is being watched.'
            )}
          </p>
        </Card>
      </div>
      {groups.map((group) => (
        <Card key={group.id} title={groupTitle(group)} aside={<Stability group={group} />}>
          <StillStable group={group} state={state} />
          <StabilityReason group={group} />
          <BucketMap group={group} backends={backends} />
        </Card>
      ))}
      {groups.length === 0 && (
        <Empty title="No group to watch">
          <NoTables draft={draft} />
        </Empty>
      )}
      <Card title="What happened">
        <Events log={log} />
      </Card>
    </>
  );
}
