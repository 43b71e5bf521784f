/** Tells a result from what a run would give now. */
import type { ComponentChildren, VNode } from 'preact';
import type { LiveState, RunContext } from '#fe/console/protocol';
import { Notice } from '../common/parts.tsx';
import type { Inputs } from './draft.ts';

const INPUT_NAMES: Readonly<Record<keyof Inputs, string>> = {
  sql: "the editor's text",
  database: 'the database',
  strategy: 'the join strategy',
  planner: 'the planner',
};
const MAX_NAMED_TABLES = 3;
const LIST = new Intl.ListFormat('en-GB');

export const changedInputs = (then: Inputs, now: Inputs): string[] =>
  (Object.keys(INPUT_NAMES) as (keyof Inputs)[]).flatMap((key) => (then[key] === now[key] ? [] : INPUT_NAMES[key]));

export function changedTables(context: RunContext | undefined, { revision, cluster }: LiveState): string[] {
  // The reply may arrive before the state that has its script's writes.
  if (!context || revision < context.revision) return [];
  const tables = [...cluster.groups.flatMap((group) => group.tables), ...cluster.ungroupedTables];
  const stamps = new Map(tables.flatMap(({ id, stamp, isDropped }) => (isDropped ? [] : [[id, stamp] as const])));
  const changed = context.tables.filter(({ id, stamp }) => stamps.get(id) !== stamp);
  const ids = context.tables.map(({ id }) => id);
  const groups = cluster.groups.filter((group) => group.tables.some(({ id }) => ids.includes(id)));
  return [
    ...(changed.length > MAX_NAMED_TABLES
      ? [`${changed.length} of its tables`]
      : changed.map(({ name }) => `table ${name}`)),
    ...((context.viewStamp ?? cluster.viewStamp) === cluster.viewStamp ? [] : ['a view']),
    ...(context.metUnstableGroup && groups.every(({ isStable }) => isStable) ? ["its group's stability"] : []),
  ];
}

interface Props {
  /** What has changed since the run. */
  readonly changes: readonly string[];
  readonly isRunning: boolean;
  readonly children: ComponentChildren;
}

export function Outcome({ changes, isRunning, children }: Props): VNode {
  const isStale = changes.length > 0;
  return (
    <>
      {isStale && !isRunning && (
        <Notice tone="warn">
          This result is from an earlier run: {LIST.format(changes)} {changes.length > 1 ? 'have' : 'has'} changed
          since.
        </Notice>
      )}
      <div class={`outcome ${isStale ? 'stale' : ''}`} aria-busy={isRunning}>
        {children}
      </div>
    </>
  );
}
