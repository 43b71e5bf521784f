/** Changes one table's key, bucket count and group, and shows beside the fields which queries that helps and hurts. */
import type { VNode } from 'preact';
import type { ExploredLayout, TableLayout, TablePicture } from '#fe/console/design/protocol';
import { Choice, Failure } from '../common/parts.tsx';
import { Amount, queryCount } from '../pictures/parts.tsx';
import { rowsOf, VerdictBadge } from '../pictures/queries.tsx';
import { NumberField } from './controls.tsx';
import type { DesignStore } from './store.ts';

const MAX_BUCKETS = 4096;
/** Of the losers, and of the others. */
const MAX_LISTED = 3;
const NEW_GROUP = Symbol('new group');

const isGlobal = (group: string): boolean => group.startsWith('__global__');

function Effects({ explored: { layout, comparison } }: { explored: ExploredLayout }): VNode | null {
  if (!comparison || layout.queries.length === 0) return null;
  const rows = rowsOf(layout, comparison).filter(({ change }) => change!.verdict !== 'same');
  const listed = [true, false].flatMap((loses) =>
    rows.filter(({ change }) => (change!.verdict === 'loses') === loses).slice(0, MAX_LISTED),
  );
  return (
    <ul class="lines effects" aria-label="Effects">
      {listed.map(({ index, query: { place, bytes }, change }) => (
        <li key={index}>
          <VerdictBadge verdict={change!.verdict} /> {place}
          <small>
            {bytes && change!.bytesBefore && bytes.value !== change!.bytesBefore.value ? (
              <>
                <Amount of={change!.bytesBefore} /> → <Amount of={bytes} />
              </>
            ) : (
              change!.remarks.join('; ')
            )}
          </small>
        </li>
      ))}
      {rows.length === 0 && <li class="muted">No query gains or loses.</li>}
      {rows.length > listed.length && (
        <li class="muted">The list below has all {queryCount(rows.length)} that gain or lose.</li>
      )}
    </ul>
  );
}

export function TableEditor({
  store,
  explored,
  table,
}: {
  store: DesignStore;
  explored: ExploredLayout;
  table: TablePicture;
}): VNode {
  const { edits } = store;
  const { tables } = explored.layout;
  const originals = new Map(explored.comparison?.tables.map(({ before }) => [before.id, before.layout]));
  const layoutOf = ({ id, layout }: TablePicture): TableLayout => edits.layouts[id] ?? originals.get(id) ?? layout;
  const own = layoutOf(table);
  const { columns, buckets, group } = own;
  const groupOf = (other: TablePicture): string | undefined => {
    const name = layoutOf(other).group;
    return name !== undefined && (other.database === table.database || isGlobal(name)) ? name : undefined;
  };
  const groups = [...new Set(tables.flatMap((other) => groupOf(other) ?? []))].sort();
  const othersIn = (name: string | undefined): TablePicture[] =>
    tables.filter((other) => other !== table && name !== undefined && groupOf(other) === name);
  const change = (changes: Partial<TableLayout>, subject?: string, others: readonly TablePicture[] = []): void => {
    const changed = [table, ...others].map((one) => [one.id, { ...layoutOf(one), ...changes }]);
    store.edit({ ...edits, layouts: { ...edits.layouts, ...Object.fromEntries(changed) } }, subject);
  };
  const join = (choice: string | typeof NEW_GROUP | undefined): void => {
    if (choice !== NEW_GROUP) {
      const [member] = othersIn(choice);
      change({ group: choice, buckets: member ? layoutOf(member).buckets : buckets });
      return;
    }
    const stem = `by_${columns.join('_').replace(/\W+/g, '_').slice(0, 40)}`;
    let name = stem;
    for (let number = 2; groups.includes(name); number++) name = `${stem}_${number}`;
    change({ group: name });
  };
  const keyChoice = (position: number): VNode => {
    const current = columns[position];
    const offered = table.keyColumns.filter(({ name }) => name === current || !columns.includes(name));
    const none =
      position === 0 && columns.length <= 1
        ? 'none: RANDOM'
        : current === undefined
          ? 'add a column'
          : 'remove this column';
    return (
      <Choice
        key={position}
        label={position === 0 ? 'Key' : `Key ${position + 1}`}
        value={current}
        options={[[undefined, `(${none})`], ...offered.map(({ name, type }) => [name, `${name} ${type}`] as const)]}
        onChange={(name) => change({ columns: columns.toSpliced(position, 1, ...(name === undefined ? [] : [name])) })}
      />
    );
  };
  const others = othersIn(group);
  const isCurrent = store.layout.answer!.input.edits === edits;
  return (
    <>
      <div class="table-editor">
        {[...columns, ...(columns.length < table.keyColumns.length ? [''] : [])].map((_, position) =>
          keyChoice(position),
        )}
        <Choice<string | typeof NEW_GROUP | undefined>
          label="Group"
          value={group}
          options={[
            [undefined, '(none)'],
            ...groups.map((name) => [name, name] as const),
            [NEW_GROUP, '(a new group)'],
          ]}
          onChange={join}
        />
        <NumberField
          label="Buckets"
          value={buckets}
          most={MAX_BUCKETS}
          onChange={(count) => change({ buckets: count }, `buckets ${table.id}`, others)}
        />
        {others.length > 0 && <small>A group's tables share one bucket count.</small>}
      </div>
      <Failure error={store.layout.error} />
      {isCurrent && <Effects explored={explored} />}
    </>
  );
}
