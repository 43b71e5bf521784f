import type { VNode } from 'preact';
import type { Comparison, LiveState, Trial } from '#fe/console/protocol';
import type { JoinStrategy } from '#shared/plan/nodes';
import { STRATEGY_NAMES } from '#shared/plan/strategies';
import { call, type Task } from '../common/api.ts';
import { ConfigChoice } from '../common/config-choice.tsx';
import { formatBytes, formatCount, formatMs, formatSpeed, percent, plural } from '../common/format.ts';
import { Card, Empty, Failure, Notice, PageHead, Strategies } from '../common/parts.tsx';
import type { Draft } from '../query/draft.ts';
import { NoTables } from '../query/no-tables.tsx';
import { Verdicts } from '../query/verdicts.tsx';
import { Workbench } from '../query/workbench.tsx';
import { Traffic } from './traffic.tsx';
import './compare.css';

interface Props {
  readonly state: LiveState;
  readonly draft: Draft;
  readonly comparison: Task<Comparison>;
}

const toneOf = ({ setting, strategies }: Trial): string =>
  setting === 'auto' ? (strategies.find((strategy) => strategy !== 'colocate') ?? 'colocate') : setting;

function Bar({ value, most, text, title }: { value: number; most: number; text: string; title?: string }): VNode {
  return (
    <td title={title}>
      <div class="measure">
        <b>{text}</b>
        <div class="meter">{value > 0 && <i style={{ width: percent(value, most) }} />}</div>
      </div>
    </td>
  );
}

function Bars({ trials }: Comparison): VNode {
  const mostMs = Math.max(...trials.map(({ timeMs }) => timeMs));
  const mostBytes = Math.max(...trials.map(({ shuffleBytes }) => shuffleBytes));
  return (
    <table class="bars">
      <thead>
        <tr>
          <th scope="col">Strategy</th>
          <th scope="col">Time</th>
          <th scope="col">Shuffled between backends</th>
        </tr>
      </thead>
      <tbody>
        {trials.map((trial) => (
          <tr key={trial.setting} class={toneOf(trial)}>
            <th scope="row">
              <Strategies strategies={trial.strategies} />
              {trial.setting === 'auto' && <small> planner's choice</small>}
            </th>
            <Bar value={trial.timeMs} most={mostMs} text={formatMs(trial.timeMs)} />
            <Bar
              value={trial.shuffleBytes}
              most={mostBytes}
              text={formatBytes(trial.shuffleBytes)}
              title={plural(trial.shuffleBytes, 'byte')}
            />
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Outcome({ comparison, draft }: { comparison: Comparison; draft: Draft }): VNode {
  const { trials, skipped, joins, rounds, rowCount, areAnswersEqual, backendIds, linkMbps, linkLatencyMs } = comparison;
  const mostBytes = Math.max(0, ...trials.flatMap(({ flows }) => flows.map(({ bytes }) => bytes)));
  const method = [
    areAnswersEqual && trials.length > 1 && `All answers are equal (${plural(rowCount, 'row')})`,
    rounds > 1 ? `median of ${formatCount(rounds)} runs` : 'one run',
    `link ${linkMbps > 0 ? formatSpeed(linkMbps) : 'unlimited'}${linkLatencyMs > 0 ? `, ${linkLatencyMs} ms` : ''}`,
  ];
  const refused = joins.filter(({ refusal }) => refusal);
  return (
    <>
      {!areAnswersEqual && (
        <Notice tone="warn">
          The strategies returned different rows. Expect that from a LIMIT without a full ORDER BY, from sums of
          floating-point numbers, and while the tables are being written.
        </Notice>
      )}
      <Card title="Time and bytes" aside={<span class="muted end">{method.filter(Boolean).join(' · ')}</span>}>
        <Bars {...comparison} />
        {skipped.map(({ setting, reason }) => (
          <p key={setting} class="muted">
            {STRATEGY_NAMES[setting as JoinStrategy]} is left out. {reason}
          </p>
        ))}
      </Card>
      <Card
        title="Traffic between backends"
        aside={<span class="muted end">A wider arrow is more bytes, on one scale</span>}
      >
        <div class="pictures">
          {trials.map((trial) => (
            <figure key={trial.setting} class={toneOf(trial)}>
              <Traffic backendIds={backendIds} flows={trial.flows} mostBytes={mostBytes} />
              <figcaption>
                <Strategies strategies={trial.strategies} />
                <span class="muted">
                  {trial.flows.length === 0
                    ? 'Nothing is shuffled'
                    : `${formatBytes(trial.shuffleBytes)} over ${plural(trial.flows.length, 'link')}`}
                  {trial.joinBytes < trial.shuffleBytes && `, ${formatBytes(trial.joinBytes)} of it for joins`}
                </span>
              </figcaption>
            </figure>
          ))}
        </div>
      </Card>
      {refused.length > 0 && (
        <Card title="Joins that the planner cannot colocate">
          <Verdicts joins={refused} draft={draft} />
        </Card>
      )}
    </>
  );
}

export function ComparePage({ state: { cluster, databases }, draft, comparison }: Props): VNode {
  const run = (sql: string): void =>
    comparison.start((signal) => call('compare', { sql, database: draft.database }, signal));
  return (
    <>
      <PageHead title="Compare">One query by every valid join strategy, with bytes counted on the sockets.</PageHead>
      <Workbench
        databases={databases}
        draft={draft}
        action="Compare strategies"
        task={comparison}
        onSubmit={run}
        wantsJoins
      >
        <span class="muted">For the whole cluster:</span>
        <ConfigChoice
          label="Link speed"
          configKey="colo_link_mbps"
          value={cluster.linkMbps}
          usual={[0, 10_000, 1000, 100, 10]}
          format={formatSpeed}
        />
        <ConfigChoice
          label="Latency"
          configKey="colo_link_latency_ms"
          value={cluster.linkLatencyMs}
          usual={[0, 1, 5, 20]}
          format={(ms) => `${ms} ms`}
        />
      </Workbench>
      <Failure error={comparison.error} />
      <div class="outcome" aria-busy={comparison.isRunning}>
        {comparison.value && <Outcome comparison={comparison.value} draft={draft} />}
        {!comparison.value && comparison.error === undefined && (
          <Empty title={comparison.isRunning ? 'Running each strategy in turn…' : 'Compare a join'}>
            {databases.length > 0 ? (
              <p>Loopback hides most of what a shuffle costs. Lower the link speed to see it as on a real network.</p>
            ) : (
              <NoTables draft={draft} />
            )}
          </Empty>
        )}
      </div>
    </>
  );
}
