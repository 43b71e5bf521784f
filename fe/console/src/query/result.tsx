import type { VNode } from 'preact';
import type { StatementResult } from '#fe/console/protocol';
import { capitalized, formatClock, formatCount, formatMs, formatSent, plural } from '../common/format.ts';
import { Card, Failure, Notice, Scroller } from '../common/parts.tsx';
import type { Inputs } from './draft.ts';
import { PlanGraph } from './plan-graph.tsx';
import type { Script } from './script.ts';
import { Verdicts } from './verdicts.tsx';

const MAX_WARNINGS = 10;

function Rows({ result: { columns = [], rows } }: { result: StatementResult }): VNode {
  return (
    <Scroller label="Rows">
      <table class="rows">
        <thead>
          <tr>
            {columns.map(({ name, type, isNumeric }, index) => (
              <th key={index} scope="col" class={isNumeric ? 'number' : ''}>
                {name} <small>{type}</small>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, rowIndex) => (
            <tr key={rowIndex}>
              {row.map((cell, index) => (
                <td key={index} class={columns[index]!.isNumeric ? 'number' : ''}>
                  {cell ?? <i class="muted">NULL</i>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}

export function Result({ result, script, inputs }: { result: StatementResult; script: Script; inputs: Inputs }): VNode {
  const { error, columns, rows, rowCount, warnings, run } = result;
  if (error !== undefined) return <Failure error={error} />;
  const count = `${rows.length < rowCount ? `first ${formatCount(rows.length)} of ` : ''}${plural(rowCount, 'row')}`;
  const figures = run && {
    Planner: capitalized(run.context.replay.planner),
    Time: formatMs(run.timeMs),
    Shuffled: formatSent(run, 'shuffleBytes'),
    Gathered: formatSent(run, 'gatherBytes'),
    Control: formatSent(run, 'controlBytes'),
  };
  const aside = (
    <>
      <span class="muted">
        {columns ? count : `${plural(rowCount, 'row')} affected`}
        {run && ` at ${formatClock(run.context.endedAtMs)}`}
      </span>
      <dl class="figures end">
        {Object.entries(figures ?? {}).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </>
  );
  return (
    <>
      {warnings.length > 0 && <Notice tone="warn">{warnings.slice(0, MAX_WARNINGS).join('\n')}</Notice>}
      <Card title={columns ? 'Result' : 'Done'} aside={aside}>
        {columns && <Rows result={result} />}
      </Card>
      {run && (
        <PlanGraph operators={run.operators}>
          <Verdicts joins={run.joins} replay={run.context.replay} script={script} inputs={inputs} />
        </PlanGraph>
      )}
    </>
  );
}
