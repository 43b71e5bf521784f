import type { VNode } from 'preact';
import type { LiveState, SqlRequest } from '#fe/console/protocol';
import { BucketMap } from '../cluster/bucket-map.tsx';
import { groupTitle, Stability, StabilityReason } from '../cluster/states.tsx';
import { joinExamplesOf } from '../common/examples.ts';
import { useTabState } from '../common/hooks.ts';
import { useIsOffline } from '../common/live.ts';
import { Badge, Card, Choice, Empty, Notice, PageHead } from '../common/parts.tsx';
import type { Draft } from '../query/draft.ts';
import { NoTables } from '../query/no-tables.tsx';
import { backendLane, type ChangeLog } from './change-log.ts';
import { Controls } from './controls.tsx';
import { NextSteps } from './next-steps.tsx';
import { Events, Timeline } from './timeline.tsx';
import { JOIN_LANE, useWatchedJoin } from './watch.ts';
import './drill.css';

/** With more, only the backends that something has happened to get a lane. */
const MAX_BACKEND_LANES = 6;
const WATCH_KEY = 'colo.watched';

const NOTHING = 'Nothing';
const EDITOR = 'The query in the editor';

export function DrillPage({ state, draft, log }: { state: LiveState; draft: Draft; log: ChangeLog }): VNode {
  const { backends, groups } = state.cluster;
  // An example's title and text follow its tables' sizes, so one that was picked is kept as it was then.
  const [picked, setPicked] = useTabState<{ title: string; example?: SqlRequest }>(WATCH_KEY, { title: '' });
  const { sql, database, planner, strategy } = draft;
  const offered = new Map(joinExamplesOf(state.databases).map((one) => [`${one.database}: ${one.title}`, one]));
  const examples = new Map<string, SqlRequest>(
    [...offered].map(([title, { sql, database }]) => [title, { sql, database }]),
  );
  if (picked.example && state.databases.some(({ name }) => name === picked.example!.database))
    examples.set(picked.title, picked.example);
  const candidates = new Map<string, SqlRequest | undefined>([
    ...examples,
    [NOTHING, undefined],
    [EDITOR, { sql, database, planner, strategy }],
  ]);
  const isOffline = useIsOffline();
  const watched = candidates.has(picked.title) ? picked.title : [...candidates.keys()][0]!;
  const latest = useWatchedJoin(isOffline ? undefined : candidates.get(watched), log);
  const emptyTables = offered.get(watched)?.emptyTables ?? [];

  const backendLanes = backends
    .map(({ id }) => backendLane(id))
    .filter((lane) => backends.length <= MAX_BACKEND_LANES || log.lanes.get(lane)?.some(({ tone }) => tone !== 'good'));
  return (
    <>
      <PageHead title="Drill">Kill a backend, bring it back or add one, and watch what that does to a join.</PageHead>
      <div class="drill">
        {/* It starts afresh around an outage, whose errors say nothing once that is over. */}
        <Controls key={isOffline} cluster={state.cluster} />
        <Card
          title="Timeline"
          aside={
            <span class="end">
              <Choice
                label="Watch"
                value={watched}
                options={[...candidates.keys()].map((title) => [title, title])}
                onChange={(title) => setPicked(() => ({ title, example: examples.get(title) }))}
              />
            </span>
          }
        >
          <Timeline log={log} lanes={[...groups.map(groupTitle), JOIN_LANE, ...backendLanes]} />
          <p class="muted latest">
            {latest ? (
              <>
                Latest run <Badge tone={latest.tone}>{latest.label}</Badge> {latest.detail}
                {latest.answer && <code class="answer">Answer: {latest.answer}</code>}
              </>
            ) : (
              `No query is being watched${isOffline ? ' until the FE answers' : ''}.`
            )}
          </p>
          {emptyTables.length > 0 && (
            <Notice tone="warn">
              There are no rows in {emptyTables.join(' and ')}, so this join says little of what a dead backend does.
              Load some, or watch another query.
            </Notice>
          )}
        </Card>
      </div>
      {groups.map((group) => (
        <Card key={group.id} title={groupTitle(group)} aside={<Stability group={group} />}>
          <StabilityReason group={group} />
          {!isOffline && <NextSteps group={group} cluster={state.cluster} />}
          <BucketMap buckets={group.buckets} backends={backends} />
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
