/** The graph with its controls and its inspector. */
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { LayoutPicture, TablePicture } from '#fe/console/design/protocol';
import { sumOf, uniqueBy } from '#shared/collections';
import { formatCount, plural } from '../common/format.ts';
import { Card, Choice } from '../common/parts.tsx';
import { edgeName, JoinGraph, type Selection } from './graph.tsx';
import { drawnOf, type Scope } from './graph-scope.ts';
import { EdgeDetails, EdgeList, TableDetails } from './inspector.tsx';

/** More edges than the last cannot be followed by eye. */
const LIMITS = [12, 24, 48, 96];
const NO_RIVALS: Scope['rivals'] = [];
const LEGEND = [
  ['colocate', 'colocated'],
  ['bucket_shuffle', 'bucket shuffle'],
  ['broadcast', 'broadcast'],
  ['broadcast small', 'small broadcast'],
  ['shuffle', 'partitioned'],
  ['bad', 'nested loop'],
];

interface Props {
  readonly layout: LayoutPicture;
  readonly rivals?: Scope['rivals'];
  readonly changedIds?: readonly string[];
  /** More controls for the card's head. */
  readonly aside?: ComponentChildren;
  readonly editorOf?: (table: TablePicture) => VNode;
}

export function Joins({ layout, rivals = NO_RIVALS, changedIds = [], aside, editorOf }: Props): VNode {
  const { tables, edges } = layout;
  const [selection, setSelection] = useState<Selection>();
  const [limit, setLimit] = useState(LIMITS[0]!);
  const [around, setAround] = useState<string>();
  const [isFitted, setFitted] = useState(false);
  const [isCut, setCut] = useState(false);
  const table = tables.find(({ id }) => id === selection?.id);
  const edge = edges.find(({ id }) => id === selection?.id);

  const scoped = useMemo(
    () => drawnOf(layout, { limit, around, rivals, kept: changedIds.slice(0, limit) }),
    [layout, limit, around, rivals, changedIds.join()],
  );
  // What is chosen from a list may be outside the picture. Only then does choosing it move anything.
  const drawn = useMemo(() => {
    const chosen = uniqueBy([...(table ? [table] : []), ...(edge?.ends ?? [])], ({ id }) => id);
    const lacking = chosen.filter(({ id }) => !scoped.tables.some((one) => one.id === id));
    const isLacking = edge !== undefined && !scoped.edges.includes(edge);
    return lacking.length > 0 || isLacking
      ? { tables: [...scoped.tables, ...lacking], edges: [...scoped.edges, ...(isLacking ? [edge] : [])] }
      : scoped;
  }, [scoped, table, edge]);

  const inspector = useRef<HTMLElement>(null);
  useEffect(() => {
    const box = inspector.current!;
    box.scrollTop = 0;
    // On a narrow screen it is below the graph.
    if (selection && box.offsetLeft === box.parentElement!.offsetLeft) box.scrollIntoView({ block: 'nearest' });
  }, [selection]);

  const hasJoins = edges.length > 0;
  const moving = edges.filter(({ cases }) => cases[0]!.verdict === 'moves');
  const bytesOf = (some: typeof edges): number => sumOf(some, ({ bytes }) => bytes.value);
  const share = Math.floor((100 * bytesOf(drawn.edges)) / (bytesOf(edges) || 1));
  const limits = LIMITS.filter((count) => count < edges.length || count === limit).map((count): [number, string] => [
    count,
    `${count} edges`,
  ]);
  const focus = (id: string | undefined): void => {
    setAround(id);
    setSelection(id === undefined ? undefined : { kind: 'table', id });
  };
  const controls = (
    <div class="toolbar end">
      {aside}
      <Choice
        label="Around"
        value={around}
        options={[
          [undefined, 'All tables'],
          ...tables.toSorted((a, b) => a.name.localeCompare(b.name)).map(({ id, name }) => [id, name] as const),
        ]}
        onChange={focus}
      />
      {(edges.length > LIMITS[0]! || drawn.tables.length < tables.length || limit !== LIMITS[0]) && (
        <Choice
          label="Draw"
          value={limit}
          options={edges.length > LIMITS.at(-1)! && limit !== Infinity ? limits : [...limits, [Infinity, 'Everything']]}
          onChange={setLimit}
        />
      )}
      {(isCut || isFitted) && (
        <label class="choice">
          <input type="checkbox" checked={isFitted} onChange={() => setFitted(!isFitted)} />
          <span>Shrink to fit</span>
        </label>
      )}
    </div>
  );
  return (
    <Card title={hasJoins ? 'Joins' : 'Tables and groups'} aside={controls}>
      <div class="joins-split">
        <div class="stack">
          <JoinGraph
            {...{ layout, drawn, changedIds, isFitted }}
            mostBytes={Math.max(0, ...[...edges, ...rivals].map(({ bytes }) => bytes.value))}
            selection={table || edge ? selection : undefined}
            onSelect={setSelection}
            onCut={setCut}
          />
          {isCut && <small>The picture is larger than its frame. Scroll it, or shrink it to fit.</small>}
          {hasJoins && (
            <>
              <ul class="edge-legend" aria-label="Legend">
                {LEGEND.map(([classes, name]) => (
                  <li key={name} class={classes}>
                    {name}
                  </li>
                ))}
              </ul>
              <small>
                An edge has the weighted bytes of all joins of two tables, and the colour of the one that moves the
                most. A green line beside it says that others are colocated.
                {(drawn.edges.length < edges.length || drawn.tables.length < tables.length) &&
                  ` This is ${formatCount(drawn.tables.length)} of ${plural(tables.length, 'table')} and ${formatCount(drawn.edges.length)} of ${plural(edges.length, 'edge')}, with ${share}% of those bytes.`}
              </small>
            </>
          )}
        </div>
        <section class="inspector" ref={inspector} aria-label="Details">
          <div class="heading">
            <h3>{table?.name ?? (edge ? edgeName(edge) : hasJoins ? 'Joins that are not colocated' : 'No joins')}</h3>
            {(table || edge) && (
              <button type="button" class="link" onClick={() => setSelection(undefined)}>
                Close
              </button>
            )}
          </div>
          {table && (
            <TableDetails key={table.id} table={table}>
              {editorOf?.(table)}
            </TableDetails>
          )}
          {edge && (
            <EdgeDetails
              key={edge.id}
              {...{ edge, layout }}
              bytesBefore={rivals.find(({ id }) => id === edge.id)?.bytes}
              onSelect={setSelection}
            />
          )}
          {!table && !edge && (
            <>
              <small>
                {hasJoins && moving.length === 0 && 'None moves more than a small broadcast. '}
                Choose {hasJoins && 'an edge for all its joins, or '}a table{' '}
                {editorOf ? 'to change its layout' : 'for its buckets'}.
                {moving.length > 0 && ' A fix mends one join and may break another, which only advice weighs.'}
              </small>
              <EdgeList edges={moving} onSelect={setSelection} />
            </>
          )}
        </section>
      </div>
    </Card>
  );
}
