/** Where the schema and the queries come from. Once they are drawn, it folds into one line. */

import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TextFile } from '#fe/console/design/protocol';
import { MAX_PLANNED_BACKENDS } from '#shared/plan/limits';
import { Card, Choice, Failure } from '../common/parts.tsx';
import { Disclosure, Lines } from '../pictures/parts.tsx';
import { NumberField, Progress } from './controls.tsx';
import { EXAMPLE } from './example.ts';
import { SqlFiles } from './sql-files.tsx';
import type { DesignStore } from './store.ts';

const namesOf = (files: readonly TextFile[]): string => (files.length === 1 ? files[0]!.name : `${files.length} files`);

interface Props {
  readonly store: DesignStore;
  readonly databases: readonly string[];
  /** The one that the Query page uses. */
  readonly current?: string;
}

export function SourceCard({ store, databases, current }: Props): VNode {
  const { draft, notes, replaced, taking, layout, isEditingText } = store;
  const [chosen, setChosen] = useState<string>();
  const database = [chosen, current, databases[0]].find((name) => name !== undefined && databases.includes(name));
  const bringBack = replaced.length > 0 && (
    <button type="button" onClick={() => store.bringBack()}>
      Bring back the earlier text
    </button>
  );
  if (!isEditingText) {
    const aside = (
      <>
        <small>
          {namesOf(draft.schema)}, {namesOf(draft.queries)}
        </small>
        <div class="toolbar end">
          {bringBack}
          <button type="button" onClick={() => store.set({ isEditingText: true })}>
            Edit the text
          </button>
        </div>
      </>
    );
    return (
      <Card title="Schema and queries" aside={aside}>
        {notes.length > 0 && (
          <Disclosure summary={`What was taken, and what it lacks (${notes.length})`}>
            {() => <Lines lines={notes} />}
          </Disclosure>
        )}
      </Card>
    );
  }

  const drawExample = (): void => {
    store.replace(EXAMPLE);
    store.draw();
  };
  const sources = (
    <div class="toolbar end">
      {database !== undefined && (
        <>
          <Choice
            label="Database"
            value={database}
            options={databases.map((name) => [name, name])}
            onChange={setChosen}
          />
          <button type="button" onClick={() => store.take(database)}>
            Take it and its History
          </button>
        </>
      )}
      <button type="button" onClick={drawExample}>
        Try an example
      </button>
    </div>
  );
  return (
    <Card title="Schema and queries" aside={sources}>
      <Failure error={taking.error} />
      {notes.length > 0 && <Lines lines={notes} />}
      <div class="sql-sources">
        <SqlFiles
          label="Schema"
          hint={'Paste Doris DDL. Give the size of a table in a note above it:\n-- rows: 2M'}
          files={draft.schema}
          onWrite={(schema) => store.write({ schema })}
          onOpen={(schema) => store.replace({ schema })}
          onSubmit={() => store.draw()}
        />
        <SqlFiles
          label="Queries"
          hint={'Paste queries. Say how often one runs in a note above it:\n-- weight: 10'}
          files={draft.queries}
          onWrite={(queries) => store.write({ queries })}
          onOpen={(queries) => store.replace({ queries })}
          onSubmit={() => store.draw()}
        />
      </div>
      <div class="toolbar">
        <button type="button" class="primary" onClick={() => store.draw()}>
          Draw the layout
        </button>
        <NumberField
          label="Backends now"
          value={draft.backends}
          most={MAX_PLANNED_BACKENDS}
          onChange={(backends) => store.write({ backends })}
          onClear={() => store.write({ backends: undefined })}
        />
        {bringBack}
        {layout.answer && draft === store.source && (
          <button type="button" onClick={() => store.set({ isEditingText: false })}>
            Hide the text
          </button>
        )}
        {(taking.step || !layout.answer) && (
          <Progress job={taking.step || (taking.wasCancelled && !layout.step) ? taking : layout} />
        )}
      </div>
      {!layout.answer && <Failure error={layout.error} />}
      {!layout.answer && layout.error && store.hasEdits && (
        <button type="button" class="more" onClick={() => store.reset()}>
          Draw it without the changes
        </button>
      )}
    </Card>
  );
}
