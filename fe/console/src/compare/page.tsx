import type { VNode } from 'preact';
import type { Comparison, LiveState, Trial } from '#fe/console/protocol';
import type { JoinStrategy } from '#shared/plan/nodes';
import { STRATEGY_NAMES } from '#shared/plan/strategies';
import { call, type Task } from '../common/api.ts';
import { ConfigChoice } from '../common/config-choice.tsx';
import {
  capitalized,
  formatBytes,
  formatClock,
  formatCount,
  formatMs,
  formatSpeed,
  percent,
  plural,
} from '../common/format.ts';
import { Card, Empty, Failure, Notice, PageHead, Strategies } from '../common/parts.tsx';
import { type Draft, inputsOf } from '../query/draft.ts';
import { NoTables } from '../query/no-tables.tsx';
import type { Ran, Script } from '../query/script.ts';
import { changedInputs, changedTables, Outcome } from '../query/staleness.tsx';
import { Verdicts } from '../query/verdicts.tsx';
import { Workbench } from '../query/workbench.tsx';
import { Traffic } from './traffic.tsx';
import './compare.css';

interface Props {
  readonly state: LiveState;
  readonly draft: Draft;
  readonly comparison: Task<Ran<Comparison>>;
  /** Applies a fix. */
  readonly script: Script;
}

/** A mix of the planner's own is grey, so that it is not taken for the run that forces one of its strategies. */
function toneOf({ setting, strategies }: Trial): string {
  if (setting !== 'auto') return setting;
  return new Set(strategies).size === 1 ? strategies[0]! : 'mixed';
}

interface BarProps {
  readonly label: string;
  readonly value: number;
  readonly most: number;
  readonly text: string;
  readonly title?: string;
}

function Bar({ label, value, most, text, title }: BarProps): VNode {
  return (
    <td title={title} data-label={label}>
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
            <Bar label="Time" value={trial.timeMs} most={mostMs} text={formatMs(trial.timeMs)} />
            <Bar
              label="Shuffled"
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

function Findings({ ran: { reply: comparison, inputs }, script }: { ran: Ran<Comparison>; script: Script }): VNode {
  const { context, skippedStatementCount } = comparison;
  const { trials, skipped, joins, rounds, rowCount, areAnswersEqual, backendIds, linkMbps, linkLatencyMs } = comparison;
  const mostBytes = Math.max(0, ...trials.flatMap(({ flows }) => flows.map(({ bytes }) => bytes)));
  const method = [
    areAnswersEqual && trials.length > 1 && `All answers are equal (${plural(rowCount, 'row')})`,
    `${capitalized(context.replay.planner)}'s planner`,
    rounds > 1 ? `median of ${formatCount(rounds)} runs` : 'one run',
    `link ${linkMbps > 0 ? formatSpeed(linkMbps) : 'unlimited'}${linkLatencyMs > 0 ? `, ${linkLatencyMs} ms` : ''}`,
    formatClock(context.endedAtMs),
  ];
  const refused = joins.filter(({ refusal }) => refusal);
  return (
    <>
      {skippedStatementCount > 0 && (
        <Notice tone="plain">
          This compares the script's last SELECT, on the tables as they are. Apart from USE and SET, nothing else was
          run.
        </Notice>
      )}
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
                  {formatBytes(trial.joinBytes) !== formatBytes(trial.shuffleBytes) &&
                    `, ${formatBytes(trial.joinBytes)} of it for joins`}
                </span>
              </figcaption>
            </figure>
          ))}
        </div>
      </Card>
      {refused.length > 0 && (
        <Card title="Joins that the planner cannot colocate">
          <Verdicts joins={refused} replay={context.replay} inputs={inputs} script={script} />
        </Card>
      )}
    </>
  );
}

function changesSince({ reply, inputs }: Ran<Comparison>, state: LiveState, draft: Draft): string[] {
  const isLinkSame = reply.linkMbps === state.cluster.linkMbps && reply.linkLatencyMs === state.cluster.linkLatencyMs;
  return [
    // Every strategy is tried, whichever the Query page has chosen.
    ...changedInputs(inputs, { ...draft, strategy: inputs.strategy }),
    ...changedTables(reply.context, state),
    ...(isLinkSame ? [] : ['the link']),
  ];
}

export function ComparePage({ state, draft, comparison, script }: Props): VNode {
  const { cluster, databases } = state;
  const { value: ran, isRunning, error } = comparison;
  const run = (sql: string): void =>
    comparison.start(async (signal) => {
      const inputs = { ...inputsOf(draft), strategy: 'auto' };
      draft.edit({ sql: inputs.sql });
      return { reply: await call('compare', { ...inputs, sql, skipsOthers: true }, signal), inputs };
    });
  return (
    <>
      <PageHead title="Compare">One query by every valid join strategy, with bytes counted on the sockets.</PageHead>
      <Workbench state={state} draft={draft} action="Compare strategies" task={comparison} onSubmit={run} wantsJoins>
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
      <Failure error={error} />
      {ran && (
        <Outcome changes={changesSince(ran, state, draft)} isRunning={isRunning}>
          <Findings ran={ran} script={script} />
        </Outcome>
      )}
      {!ran && error === undefined && (
        <Empty title={isRunning ? 'Running each strategy in turn…' : 'Compare a join'}>
          {databases.length > 0 ? (
            <p>Loopback hides most of what a shuffle costs. Lower the link speed to see it as on a real network.</p>
          ) : (
            <NoTables draft={draft} />
          )}
        </Empty>
      )}
    </>
  );
}
