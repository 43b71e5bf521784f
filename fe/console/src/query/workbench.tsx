/** The editor with its toolbar, as Query and Compare have it. */
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { DatabaseSchema } from '#fe/console/protocol';
import type { Task } from '../common/api.ts';
import { Choice } from '../common/parts.tsx';
import { type Draft, SAMPLE_SCRIPT } from './draft.ts';
import { Editor } from './editor.tsx';
import './query.css';

interface Props {
  readonly databases: readonly DatabaseSchema[];
  readonly draft: Draft;
  readonly action: string;
  readonly task: Pick<Task<unknown>, 'isRunning' | 'cancel'>;
  readonly onSubmit: (sql: string) => void;
  readonly wantsJoins?: boolean;
  /** Further controls. */
  readonly children?: ComponentChildren;
}

const GENERAL_EXAMPLES = [
  { title: 'List the colocation groups', sql: "SHOW PROC '/colocation_group'", isJoin: false },
  { title: 'List the backends', sql: 'SHOW BACKENDS', isJoin: false },
  { title: 'Create two colocated tables', sql: SAMPLE_SCRIPT, isJoin: false },
];
const SHORTCUT = navigator.userAgent.includes('Mac') ? '⌘ Enter' : 'Ctrl Enter';

export function Workbench({ databases, draft, action, task, onSubmit, wantsJoins, children }: Props): VNode {
  const schema = databases.find(({ name }) => name === draft.database);
  const examples = [...(schema?.examples ?? []), ...GENERAL_EXAMPLES].filter(({ isJoin }) => isJoin || !wantsJoins);
  const [selected, setSelected] = useState('');
  const submit = (sql: string): void => (task.isRunning ? undefined : onSubmit(sql));
  return (
    <section class="card workbench" aria-label="Editor">
      <div class="toolbar">
        {databases.length > 0 && (
          <Choice
            label="Database"
            value={draft.database}
            options={databases.map(({ name }) => [name, name])}
            onChange={(database) => draft.edit({ database })}
          />
        )}
        {examples.length > 0 && (
          <Choice
            label="Example"
            value={examples.find(({ sql }) => sql === draft.sql)?.sql}
            options={[[undefined, 'Choose…'], ...examples.map(({ sql, title }) => [sql, title] as const)]}
            onChange={(sql) => sql && draft.edit({ sql })}
          />
        )}
      </div>
      <Editor
        sql={draft.sql}
        tables={schema?.tables}
        onChange={(sql) => draft.edit({ sql })}
        onSelect={setSelected}
        onSubmit={submit}
      />
      <div class="toolbar">
        <button type="button" class="primary" aria-busy={task.isRunning} onClick={() => submit(selected || draft.sql)}>
          {selected ? `${action} (selection)` : action}
        </button>
        {task.isRunning ? (
          <button type="button" onClick={task.cancel}>
            Cancel
          </button>
        ) : (
          <kbd>{SHORTCUT}</kbd>
        )}
        <span class="end" />
        {children}
      </div>
    </section>
  );
}
