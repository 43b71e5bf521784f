import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { DatabaseSchema, SqlReply } from '#fe/console/protocol';
import { STRATEGY_NAMES, STRATEGY_SETTINGS } from '#shared/plan/strategies';
import { call, type Task } from '../common/api.ts';
import { Choice, Empty, Failure, PageHead } from '../common/parts.tsx';
import type { Draft } from './draft.ts';
import { Result } from './result.tsx';
import { Workbench } from './workbench.tsx';

interface Props {
  readonly databases: readonly DatabaseSchema[];
  readonly draft: Draft;
  readonly script: Task<SqlReply>;
}

const STRATEGY_OPTIONS = STRATEGY_SETTINGS.map((name) =>
  name === 'auto' ? ([undefined, 'Automatic'] as const) : ([name, STRATEGY_NAMES[name]] as const),
);

function Reply({ reply, draft }: { reply: SqlReply; draft: Draft }): VNode {
  const { results, statementCount } = reply;
  const [picked, setPicked] = useState<number>();
  useEffect(() => setPicked(undefined), [reply]);
  const index = Math.min(picked ?? Infinity, results.length - 1);
  const firstNumber = statementCount - results.length + 1;
  return (
    <>
      {statementCount > 1 && (
        <div class="toolbar">
          <Choice
            label="Statement"
            value={index}
            options={results.map(({ sql }, own) => [own, `${firstNumber + own}. ${sql.slice(0, 90)}`])}
            onChange={setPicked}
          />
          <span class="muted">
            {results.at(-1)!.error === undefined
              ? `All ${statementCount} statements ran.`
              : `The script stopped at statement ${statementCount}; those before it ran.`}
          </span>
        </div>
      )}
      <Result result={results[index]!} draft={draft} />
    </>
  );
}

export function QueryPage({ databases, draft, script }: Props): VNode {
  const [strategy, setStrategy] = useState<string>();
  const run = (sql: string): void =>
    script.start(async (signal) => {
      // From now on it is the user's, and no longer follows the examples.
      draft.edit({ sql: draft.sql });
      const reply = await call('sql', { sql, database: draft.database, strategy }, signal);
      if (reply.database !== draft.database) draft.edit({ database: reply.database });
      return reply;
    });
  return (
    <>
      <PageHead title="Query">Each run is a session of its own, so a SET lasts to the end of its script.</PageHead>
      <Workbench databases={databases} draft={draft} action="Run" task={script} onSubmit={run}>
        <Choice label="Join strategy" value={strategy} options={STRATEGY_OPTIONS} onChange={setStrategy} />
      </Workbench>
      <Failure error={script.error} />
      <div class="outcome" aria-busy={script.isRunning}>
        {script.value && <Reply reply={script.value} draft={draft} />}
        {!script.value && script.error === undefined && (
          <Empty title="Run a query to see its plan">
            <p>You get the rows, the time of each operator and the bytes of each exchange.</p>
          </Empty>
        )}
      </div>
    </>
  );
}
