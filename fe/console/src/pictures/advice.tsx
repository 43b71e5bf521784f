/** Advice as before and after: each change with its cost and its gain, the graph, and the queries. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AdvicePicture, AdvisedChangePicture } from '#fe/console/design/protocol';
import { formatBytes } from '../common/format.ts';
import { Card, Choice } from '../common/parts.tsx';
import { HistogramView } from './histograms.tsx';
import { Joins } from './joins.tsx';
import { Amount, Disclosure, Download, Findings, Lines, layoutText, usePaged } from './parts.tsx';
import { Queries } from './queries.tsx';
import { Cost, Doubts, Totals } from './totals.tsx';

function ChangeView({ change: { tables, cost, saved } }: { change: AdvisedChangePicture }): VNode {
  const [shown, more] = usePaged(tables, 6);
  return (
    <li>
      {shown.map(({ before, after, reason }) => (
        <div key={after.id} class="table-change">
          <h3>{after.name}</h3>
          {[before, after].map((table) => (
            <div key={Number(table === after)}>
              <small>{table === after ? 'After' : 'Before'}</small>
              <code>{layoutText(table)}</code>
              {(typeof table.histogram !== 'string' || table.warnings.length > 0) && <HistogramView table={table} />}
            </div>
          ))}
          {reason && <p>It changes even if no query gains: {reason}</p>}
        </div>
      ))}
      {more}
      <p class="balance">
        <span>
          Cost, once: <Cost cost={cost} />
        </span>
        <span>
          Each run of the workload {saved.value >= 0 ? 'saves' : 'moves an extra'}{' '}
          <Amount of={saved} text={formatBytes(Math.abs(saved.value))} />
        </span>
      </p>
      {saved.value <= 0 && tables.every(({ reason }) => !reason) && (
        <p class="caution">This change saves no bytes and mends no known skew, so weigh it before you make it.</p>
      )}
    </li>
  );
}

function Changes({ changes }: { changes: readonly AdvisedChangePicture[] }): VNode {
  const [shown, more] = usePaged(changes, 4);
  return (
    <Card
      title="Changes"
      aside={
        <small>
          The tables of one change go together.
          {changes.length > 1 && ' Each gain is with the other changes made, so the gains need not add up.'}
        </small>
      }
    >
      <ul class="entries">
        {shown.map((change, index) => (
          <ChangeView key={index} change={change} />
        ))}
      </ul>
      {more}
    </Card>
  );
}

/** `actions` stand beside the downloads. */
export function AdviceView({ advice, actions }: { advice: AdvicePicture; actions?: VNode }): VNode {
  const { summary, before, advised, lists, findings } = advice;
  const [side, setSide] = useState<'before' | 'after'>('after');
  const [layout, comparison] = [advised?.layout ?? before, advised?.comparison];
  const sideChoice = (
    <Choice<typeof side>
      label="Layout"
      value={side}
      options={[
        ['before', 'Before'],
        ['after', 'After'],
      ]}
      onChange={setSide}
    />
  );
  return (
    <>
      <Card title="Advice">
        <strong>{summary.at(-1)}</strong>
        <Lines lines={summary.slice(0, -1)} />
        {advised && (
          <>
            <div class="toolbar">
              {actions}
              <Download name="advised.sql" text={advised.schemaSql} />
              <Download name="migration.sql" text={advised.comparison.migrationSql} />
            </div>
            <Disclosure summary="The migration">{() => <pre>{advised.comparison.migrationSql}</pre>}</Disclosure>
          </>
        )}
      </Card>
      <Totals layout={layout} comparison={comparison} />
      <Doubts cautions={comparison?.cautions} />
      {advised && <Changes changes={advised.changes} />}
      <Joins
        layout={side === 'after' ? layout : before}
        rivals={advised && (side === 'after' ? before : layout).edges}
        changedIds={comparison?.tables.map(({ after }) => after.id)}
        aside={advised && sideChoice}
      />
      {lists.map(({ title, lines }) => (
        <Card key={title} title={title}>
          <Lines lines={lines} pageSize={5} />
        </Card>
      ))}
      <Queries layout={layout} comparison={comparison} />
      <Findings findings={findings} />
    </>
  );
}
