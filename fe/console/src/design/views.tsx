/** The Design page's advice and forecast, which the FE works out only when it is asked. */

import type { VNode } from 'preact';
import type { BackendChange, DesignEdits } from '#fe/console/design/protocol';
import { MAX_PLANNED_BACKENDS } from '#shared/plan/limits';
import { plural } from '../common/format.ts';
import { Failure, Notice } from '../common/parts.tsx';
import { AdviceView } from '../pictures/advice.tsx';
import { ForecastView } from '../pictures/forecast.tsx';
import { NumberField, Progress } from './controls.tsx';
import type { DesignStore } from './store.ts';

interface Props {
  readonly store: DesignStore;
  readonly backends: number;
}

export function AdviceTab({ store, backends }: Props): VNode {
  const { advice: job, edits } = store;
  const advice = job.answer?.value;
  const tryIt = (): void => {
    const layouts: DesignEdits['layouts'] = Object.fromEntries(
      advice!.advised!.comparison.tables.map(({ after }) => [after.id, after.layout]),
    );
    store.edit({ ...edits, layouts });
    store.set({ view: 'layout' });
  };
  const action = (
    <button type="button" class="primary" onClick={tryIt}>
      Try this layout
    </button>
  );
  return (
    <>
      <div class="toolbar">
        <button
          type="button"
          class="primary"
          disabled={job.step !== undefined}
          onClick={() => job.start({ source: store.source!, backends })}
        >
          Ask for advice
        </button>
        <small>It weighs all queries together, and starts from the schema's own layout, not from your changes.</small>
        <Progress job={job} />
      </div>
      <Failure error={job.error} />
      {advice && advice.before.backends !== backends && (
        <Notice tone="warn">
          This advice is for {plural(advice.before.backends, 'backend')}. Ask again for {backends}.
        </Notice>
      )}
      {advice && <AdviceView advice={advice} actions={action} />}
    </>
  );
}

export function ForecastTab({ store, backends }: Props): VNode {
  const { forecast: job, edits } = store;
  const change: BackendChange = {
    toBackends: Math.min(backends + 1, MAX_PLANNED_BACKENDS),
    lose: 0,
    copyMbps: 1000,
    ...store.change,
  };
  const set = (changes: Partial<BackendChange>): void => store.set({ change: { ...store.change, ...changes } });
  const { input, value } = job.answer ?? {};
  const isStale =
    input !== undefined && (input.edits !== edits || JSON.stringify(input.change) !== JSON.stringify(change));
  return (
    <>
      <div class="toolbar">
        <NumberField
          label={`From ${plural(backends, 'backend')} to`}
          value={change.toBackends}
          most={MAX_PLANNED_BACKENDS}
          onChange={(toBackends) => set({ toBackends })}
        />
        <NumberField
          label="Then lose"
          value={change.lose}
          least={0}
          most={change.toBackends - 1}
          onChange={(lose) => set({ lose })}
        />
        <NumberField
          label="Copy at Mbit/s"
          value={change.copyMbps}
          most={1_000_000}
          onChange={(copyMbps) => set({ copyMbps })}
        />
        <button type="button" class="primary" onClick={() => job.start({ source: store.source!, edits, change })}>
          Forecast it
        </button>
        {Object.keys(edits.layouts).length > 0 && <small>It is of the layout with your changes.</small>}
        <Progress job={job} />
      </div>
      <Failure error={job.error} />
      {isStale && !job.step && <Notice tone="warn">The forecast below is from before your latest change.</Notice>}
      {value && (
        <div class={`stack${isStale ? ' outdated' : ''}`}>
          <ForecastView forecast={value} />
        </div>
      )}
    </>
  );
}
