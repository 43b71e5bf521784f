import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { HistoryEntry } from '#fe/console/protocol';
import { call, useTask } from '../common/api.ts';
import { formatClock, formatMs, formatSent, plural } from '../common/format.ts';
import { Badge, Card, Empty, Failure, PageHead, Strategies } from '../common/parts.tsx';
import type { Draft } from '../query/draft.ts';
import './history.css';

function Entry({ entry, draft }: { entry: HistoryEntry; draft: Draft }): VNode {
  const { startedAtMs, sql, isCut, database, client, summary, error } = entry;
  return (
    <tr>
      <td class="muted" title={new Date(startedAtMs).toLocaleString()}>
        {formatClock(startedAtMs)}
      </td>
      <td>
        <button
          type="button"
          class="sql"
          disabled={isCut}
          title={isCut ? 'Only its start was kept' : 'Open in the editor'}
          onClick={() => draft.open(sql, database)}
        >
          {sql}
        </button>
        {error === undefined ? (
          <small>{[database, client].filter(Boolean).join(' · ')}</small>
        ) : (
          <small class="error">{error}</small>
        )}
        {summary?.incomplete && <small class="error">The counters are incomplete: {summary.incomplete}</small>}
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
      <td class="number">{summary && formatMs(summary.timeMs)}</td>
      <td class="number" title={summary && (summary.incomplete ?? plural(summary.shuffleBytes, 'byte'))}>
        {summary && formatSent(summary, 'shuffleBytes')}
      </td>
      <td class="number muted">{summary && formatSent(summary, 'gatherBytes')}</td>
    </tr>
  );
}

export function HistoryPage({ lastQueryId, draft }: { lastQueryId: number; draft: Draft }): VNode {
  const history = useTask<HistoryEntry[]>();
  const [filter, setFilter] = useState('');
  useEffect(() => history.start((signal) => call('history', {}, signal)), [lastQueryId]);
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
                <Entry key={entry.id} entry={entry} draft={draft} />
              ))}
            </tbody>
          </table>
          {entries.length === 0 && <p class="muted">No query has that text.</p>}
        </Card>
      )}
    </>
  );
}
