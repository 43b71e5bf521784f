/** The editor with its toolbar, as Query and Compare have it. */
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { LiveState } from '#fe/console/protocol';
import { PLANNER_NAMES } from '#shared/plan/strategies';
import type { Task } from '../common/api.ts';
import { capitalized } from '../common/format.ts';
import { Choice } from '../common/parts.tsx';
import { type Draft, NO_DATABASE } from './draft.ts';
import { Editor } from './editor.tsx';
import './query.css';

interface Props {
  readonly state: LiveState;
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
];
const PLANNER_OPTIONS = PLANNER_NAMES.map((name): [string, string] => [name, capitalized(name)]);
const SHORTCUT = navigator.userAgent.includes('Mac') ? '⌘ Enter' : 'Ctrl Enter';

/** A quick statement has ended before the second click of a double click, which must not run it again. */
const isFirstClick = (clickCount: number): boolean => clickCount < 2;

/** The draft's database is among them, even if it is gone. */
function databaseOptions({ databases }: LiveState, chosen: string | undefined): [name: string, text: string][] {
  const options = databases.map(({ name }): [string, string] => [name, name]);
  if (chosen === undefined) return [[NO_DATABASE, 'None'], ...options];
  if (databases.some(({ name }) => name === chosen)) return options;
  return [[chosen, chosen === 'information_schema' ? chosen : `${chosen} (not found)`], ...options];
}

function ReplacedDraft({ draft }: { draft: Draft }): VNode {
  return (
    <div class="replaced" role="status">
      <span class="muted">Your earlier draft is kept:</span>
      <code>{draft.replacedSql!.slice(0, 200)}</code>
      <button type="button" onClick={draft.restore}>
        Bring it back
      </button>
      <button type="button" onClick={draft.forgetReplaced}>
        Discard it
      </button>
    </div>
  );
}

export function Workbench({ state, draft, action, task, onSubmit, wantsJoins, children }: Props): VNode {
  const schema = state.databases.find(({ name }) => name === draft.database);
  const sample = { title: 'Create two colocated tables', sql: draft.sample, isJoin: false };
  const examples = [...(schema?.examples ?? []), ...GENERAL_EXAMPLES, sample].filter(
    ({ isJoin }) => isJoin || !wantsJoins,
  );
  const [selected, setSelected] = useState('');
  const submit = (sql: string): void => (task.isRunning ? undefined : onSubmit(sql));
  return (
    <section class="card workbench" aria-label="Editor">
      <div class="toolbar">
        {state.databases.length > 0 && (
          <Choice
            label="Database"
            value={draft.database ?? NO_DATABASE}
            options={databaseOptions(state, draft.database)}
            onChange={(database) => draft.edit({ database })}
          />
        )}
        {examples.length > 0 && (
          <Choice
            label="Example"
            value={examples.find(({ sql }) => sql === draft.sql)?.sql}
            options={[[undefined, 'Choose…'], ...examples.map(({ sql, title }) => [sql, title] as const)]}
            onChange={(sql) => sql && draft.replace({ sql })}
          />
        )}
        <Choice
          label="Planner"
          value={draft.planner}
          options={PLANNER_OPTIONS}
          onChange={(planner) => draft.edit({ planner })}
        />
      </div>
      {draft.replacedSql !== undefined && <ReplacedDraft draft={draft} />}
      <Editor
        sql={draft.sql}
        tables={schema?.tables}
        onChange={(sql) => draft.edit({ sql, isTyped: true })}
        onSelect={setSelected}
        onSubmit={submit}
      />
      <div class="toolbar">
        <button
          type="button"
          class="primary"
          aria-busy={task.isRunning}
          onClick={({ detail }) => isFirstClick(detail) && submit(selected || draft.sql)}
        >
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
