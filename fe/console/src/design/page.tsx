import type { VNode } from 'preact';
import type { ExploredLayout } from '#fe/console/design/protocol';
import type { DatabaseSchema } from '#fe/console/protocol';
import { MAX_PLANNED_BACKENDS } from '#shared/plan/limits';
import { capitalized } from '../common/format.ts';
import { Card, Notice, PageHead } from '../common/parts.tsx';
import { Skew } from '../pictures/histograms.tsx';
import { Joins } from '../pictures/joins.tsx';
import { Disclosure, Download, Findings, Lines, layoutText } from '../pictures/parts.tsx';
import { Queries } from '../pictures/queries.tsx';
import { Doubts, Totals } from '../pictures/totals.tsx';
import { NumberField, Progress } from './controls.tsx';
import { NoQueries } from './no-queries.tsx';
import { SourceCard } from './source-card.tsx';
import { type DesignStore, useDesignStore, type View } from './store.ts';
import { TableEditor } from './table-editor.tsx';
import { AdviceTab, ForecastTab } from './views.tsx';
import './design.css';

const VIEWS: readonly View[] = ['layout', 'skew', 'advice', 'forecast'];

interface Props {
  readonly store: DesignStore;
  readonly explored: ExploredLayout;
  /** Whether it is of other edits than the fields show. */
  readonly isStale: boolean;
}

function Ddl({ explored: { comparison, schemaSql }, isStale }: Props): VNode {
  const changes = comparison?.tables ?? [];
  const downloads = (
    <div class="toolbar end">
      <Download name="schema.sql" text={schemaSql} isDisabled={isStale} />
      {changes.length > 0 && <Download name="migration.sql" text={comparison!.migrationSql} isDisabled={isStale} />}
    </div>
  );
  return (
    <Card title="DDL" aside={downloads}>
      {changes.length > 0 && (
        <>
          <Lines
            lines={changes.map(({ before, after }) => `${after.name}: ${layoutText(before)} → ${layoutText(after)}`)}
          />
          <Disclosure summary="The migration">{() => <pre>{comparison!.migrationSql}</pre>}</Disclosure>
        </>
      )}
    </Card>
  );
}

function LayoutTab(props: Props): VNode {
  const { store, explored } = props;
  const { layout, comparison } = explored;
  return (
    <>
      <Totals layout={layout} comparison={comparison} />
      <Joins
        layout={layout}
        rivals={comparison?.edgesBefore}
        changedIds={comparison?.tables.map(({ after }) => after.id)}
        editorOf={(table) => <TableEditor {...{ store, explored, table }} />}
      />
      <Doubts bytes={layout.bytes} cautions={comparison?.cautions} />
      {layout.queries.length > 0 && <Queries layout={layout} comparison={comparison} />}
      <Ddl {...props} />
      <Findings findings={layout.findings} />
    </>
  );
}

function Results(props: Props): VNode {
  const { store, explored, isStale } = props;
  const { view, edits, layout: job } = store;
  const backends = edits.backends ?? explored.comparison?.backendsBefore ?? explored.layout.backends;
  const hasQueries = explored.layout.queries.length > 0;
  const isUnfinished = !job.step && (isStale || !explored.isComplete);
  return (
    <>
      <div class="toolbar">
        <div class="design-tabs" role="tablist" aria-label="Views">
          {VIEWS.map((name) => (
            <button
              key={name}
              type="button"
              role="tab"
              aria-selected={name === view}
              onClick={() => store.set({ view: name })}
            >
              {capitalized(name)}
            </button>
          ))}
        </div>
        <NumberField
          label="Backends"
          value={backends}
          most={MAX_PLANNED_BACKENDS}
          onChange={(count) => store.edit({ ...edits, backends: count }, 'backends')}
        />
        <button type="button" disabled={store.earlierEdits.length === 0} onClick={() => store.undo()}>
          Undo
        </button>
        <button type="button" disabled={!store.hasEdits} onClick={() => store.reset()}>
          Reset
        </button>
        <Progress job={job} />
      </div>
      {store.draft !== store.source && (
        <Notice tone="warn">The text has changed since this was drawn. Press Draw the layout to see it.</Notice>
      )}
      {isUnfinished && (
        <Notice tone="warn">
          {isStale ? 'The figures are from before your latest change.' : 'Close calls were not looked for.'} {job.error}{' '}
          <button type="button" class="link" onClick={() => store.plan()}>
            Try again
          </button>
        </Notice>
      )}
      <div
        class={`stack${isStale && (view === 'layout' || view === 'skew') ? ' outdated' : ''}`}
        role="tabpanel"
        aria-label={capitalized(view)}
      >
        {!hasQueries && (view === 'layout' || view === 'advice') && <NoQueries store={store} />}
        {view === 'layout' && <LayoutTab {...props} />}
        {view === 'skew' && <Skew tables={explored.layout.tables} />}
        {view === 'advice' && hasQueries && <AdviceTab store={store} backends={backends} />}
        {view === 'forecast' && <ForecastTab store={store} backends={backends} />}
      </div>
    </>
  );
}

export function DesignPage({
  databases,
  database,
}: {
  databases: readonly DatabaseSchema[];
  database?: string;
}): VNode {
  const store = useDesignStore();
  const { answer } = store.layout;
  return (
    <div class="stack design">
      <PageHead title="Design">
        Try other keys, groups and backends, and see what Doris would do. The cluster stays as it is.
      </PageHead>
      <SourceCard store={store} databases={databases.map(({ name }) => name)} current={database} />
      {answer && <Results store={store} explored={answer.value} isStale={answer.input.edits !== store.edits} />}
    </div>
  );
}
