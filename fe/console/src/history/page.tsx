import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { HistoryEntry, LiveState } from '#fe/console/protocol';
import { call, useTask } from '../common/api.ts';
import { capitalized, formatClock, formatMs, formatSent, plural, strategyName } from '../common/format.ts';
import { useIsOffline } from '../common/live.ts';
import { Badge, Card, Empty, Failure, PageHead, Strategies } from '../common/parts.tsx';
import { type Draft, NO_DATABASE } from '../query/draft.ts';
import './history.css';

interface Props {
  readonly state: LiveState;
  readonly draft: Draft;
}

function Entry({ entry, state, draft }: Props & { entry: HistoryEntry }): VNode {
  const { startedAtMs, sql, isCut, database, databaseId, replay, client, summary, error } = entry;
  const { strategy, planner } = replay;
  const [isExpanded, setExpanded] = useState(false);
  // A later database of the same name is another one.
  const isGone =
    database !== undefined &&
    database !== 'information_schema' &&
    !state.databases.some(({ id, name }) => id === databaseId && name === database);
  const facts = [
    isGone ? `${database} (no longer exists)` : database,
    planner !== state.planner && `${capitalized(planner)}'s planner`,
    strategy !== 'auto' && `forced ${strategyName(strategy)}`,
    client,
  ];
  const open = (script: string): void =>
    draft.open(script, (!isGone && database) || NO_DATABASE, { strategy, planner });
  return (
    <tr>
      <td class="muted started" title={new Date(startedAtMs).toLocaleString()}>
        {formatClock(startedAtMs)}
      </td>
      <td class="text">
        <button type="button" class="sql" aria-expanded={isExpanded} onClick={() => setExpanded(!isExpanded)}>
          {sql}
        </button>
        <small>{facts.filter(Boolean).join(' · ')}</small>
        {error !== undefined && <small class="error">{error}</small>}
        {summary?.incomplete && <small class="error">The counters are incomplete: {summary.incomplete}</small>}
        {isExpanded && (
          <div class="whole">
            <pre>{replay.sql ?? sql}</pre>
            {replay.sql === undefined ? (
              <span class="muted">
                It cannot be run again from here:{' '}
                {isCut ? 'only its start was kept' : 'a parameter or variable was not kept'}.
              </span>
            ) : (
              <button type="button" onClick={() => open(replay.sql!)}>
                Open in the editor
              </button>
            )}
            {isGone && replay.sql !== undefined && <span class="muted">It opens with no database chosen.</span>}
          </div>
        )}
      </td>
      <td>
        {!summary && <Badge tone="bad">Failed</Badge>}
        {summary &&
          (summary.strategies.length > 0 ? (
            <Strategies strategies={summary.strategies} />
          ) : (
            <span class="muted">No join</span>
          ))}
      </td>
      <td class="number" data-label="Time">
        {summary && formatMs(summary.timeMs)}
      </td>
      <td
        class="number"
        data-label="Shuffled"
        title={summary && (summary.incomplete ?? plural(summary.shuffleBytes, 'byte'))}
      >
        {summary && formatSent(summary, 'shuffleBytes')}
      </td>
      <td class="number muted" data-label="Gathered">
        {summary && formatSent(summary, 'gatherBytes')}
      </td>
    </tr>
  );
}

export function HistoryPage({ state, draft }: Props): VNode {
  const isOffline = useIsOffline();
  const history = useTask<HistoryEntry[]>();
  const [filter, setFilter] = useState('');
  useEffect(() => {
    if (!isOffline) history.start((signal) => call('history', {}, signal));
  }, [state.lastQueryId, isOffline]);
  const entries = history.value?.filter(({ sql }) => sql.toLowerCase().includes(filter.toLowerCase())) ?? [];
  const search = (
    <input
      class="end"
      type="search"
      aria-label="Filter by text"
      placeholder="Filter by text"
      value={filter}
      onInput={({ currentTarget }) => setFilter(currentTarget.value)}
    />
  );
  return (
    <>
      <PageHead title="History">The latest SELECTs and INSERTs of all clients, since the FE started.</PageHead>
      <Failure error={history.error} />
      {history.value?.length === 0 && (
        <Empty title="No queries yet">
          <p>
            Run one on the <a href="#query">Query</a> page or from any MySQL client, and it appears here.
          </p>
        </Empty>
      )}
      {history.value && history.value.length > 0 && (
        <Card title="Recent queries" aside={search}>
          <table class="history">
            <thead>
              <tr>
                <th scope="col">Started</th>
                <th scope="col">Query</th>
                <th scope="col">Strategy</th>
                <th scope="col" class="number">
                  Time
                </th>
                <th scope="col" class="number">
                  Shuffled
                </th>
                <th scope="col" class="number">
                  Gathered
                </th>
              </tr>
            </thead>
            <tbody>
              {entries.map((entry) => (
                <Entry key={entry.id} entry={entry} state={state} draft={draft} />
              ))}
            </tbody>
          </table>
          {entries.length === 0 && <p class="muted">No query has that text.</p>}
        </Card>
      )}
    </>
  );
}
