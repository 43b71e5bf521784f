import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { LiveState, SqlReply, StatementResult } from '#fe/console/protocol';
import { STRATEGY_SETTINGS } from '#shared/plan/strategies';
import { capitalized, plural, strategyName } from '../common/format.ts';
import { Choice, Empty, Failure, Notice, PageHead } from '../common/parts.tsx';
import type { Draft, Inputs } from './draft.ts';
import { FixReport } from './fix-report.tsx';
import { Result } from './result.tsx';
import type { Ran, Script } from './script.ts';
import { changedInputs, changedTables, Outcome } from './staleness.tsx';
import { Workbench } from './workbench.tsx';

interface Props {
  readonly state: LiveState;
  readonly draft: Draft;
  readonly script: Script;
}

const STRATEGY_OPTIONS = STRATEGY_SETTINGS.map((name): [string, string] => [name, strategyName(name)]);

function progressOf({ results, statementCount, isCancelled }: SqlReply): string {
  if (results.at(-1)!.error === undefined) return `All ${statementCount} statements ran.`;
  const earlier =
    statementCount === 2
      ? 'The statement before it ran, and is'
      : `The ${statementCount - 1} statements before it ran, and are`;
  return `The script ${isCancelled ? 'was cancelled' : 'stopped'} at statement ${statementCount}. ${earlier} committed.`;
}

/** Where a statement did not run as the boxes under the editor asked. */
function departuresOf({ run }: StatementResult, inputs: Inputs): string[] {
  if (!run || run.strategies.length === 0) return [];
  const { strategy, planner } = run.context.replay;
  const otherCount = strategy === 'auto' ? 0 : run.strategies.filter((own) => own !== strategy).length;
  return [
    planner !== inputs.planner &&
      `A SET or a hint overrode the box: this ran with the planner ${capitalized(planner)}.`,
    strategy !== inputs.strategy &&
      `A SET or a hint overrode the box: this ran with the join strategy ${strategyName(strategy)}.`,
    otherCount > 0 &&
      `${strategyName(strategy)} was asked for, but ${plural(otherCount, 'join')} ran otherwise: the planner cannot use it there, or a hint overrides it.`,
  ].filter((text) => text !== false);
}

function Reply({ ran: { reply, inputs }, state, draft, script }: Props & { ran: Ran<SqlReply> }): VNode {
  const { results, statementCount, fix } = reply;
  const [picked, setPicked] = useState<{ reply: SqlReply; index: number }>();
  const index = picked?.reply === reply ? picked.index : results.length - 1;
  const firstNumber = statementCount - results.length + 1;
  const result = results[index];
  const departures = result ? departuresOf(result, inputs) : [];
  const changes = result ? [...changedInputs(inputs, draft), ...changedTables(result.run?.context, state)] : [];
  return (
    <>
      {fix && !script.isRunning && <FixReport outcome={fix} hasRun={result !== undefined} />}
      <Outcome changes={changes} isRunning={script.isRunning}>
        {statementCount > 1 && (
          <div class="toolbar">
            <Choice
              label="Statement"
              value={index}
              options={results.map(({ sql }, own) => [own, `${firstNumber + own}. ${sql.slice(0, 90)}`])}
              onChange={(index) => setPicked({ reply, index })}
            />
            <span class={results.at(-1)!.error === undefined ? 'muted' : ''}>{progressOf(reply)}</span>
          </div>
        )}
        {departures.length > 0 && <Notice tone="plain">{departures.join('\n')}</Notice>}
        {result && <Result result={result} script={script} inputs={inputs} />}
      </Outcome>
    </>
  );
}

export function QueryPage(props: Props): VNode {
  const { state, draft, script } = props;
  return (
    <>
      <PageHead title="Query">Each run is a session of its own, so a SET lasts to the end of its script.</PageHead>
      <Workbench state={state} draft={draft} action="Run" task={script} onSubmit={script.run}>
        <Choice
          label="Join strategy"
          value={draft.strategy}
          options={STRATEGY_OPTIONS}
          onChange={(strategy) => draft.edit({ strategy })}
        />
      </Workbench>
      {script.isFixing && (
        <Notice tone="plain">The fix is being applied. Cancel stops it, and removes its unfinished copies.</Notice>
      )}
      <Failure error={script.error} />
      {script.value && <Reply ran={script.value} {...props} />}
      {!script.value && script.error === undefined && !script.isFixing && (
        <Empty title={script.isRunning ? 'Running…' : 'Run a query to see its plan'}>
          <p>You get the rows, the time of each operator and the bytes of each exchange.</p>
        </Empty>
      )}
    </>
  );
}
