/** Tables as boxes, groups as enclosures, and joins as edges that are as thick as the bytes that they move. */
import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Edge, LayoutPicture, NamedTable, TablePicture } from '#fe/console/design/protocol';
import { minBy } from '#shared/collections';
import { formatBytes } from '../common/format.ts';
import { type Block, blocksOf, LABEL, TABLE } from './graph-blocks.ts';
import { type Part, partsOf, sheetOf } from './graph-layout.ts';
import { type Drawn, hasColocated } from './graph-scope.ts';
import { Amount, layoutText, toneOf } from './parts.tsx';

/** A wide graph shrinks this far to fit, and then scrolls. */
const MIN_ZOOM = 0.75;
const MAX_ZOOM = 1.25;
const MARGIN = 14;
/** Long names tend to differ at their ends, so one that does not fit loses its middle. */
const NAME_TAIL = 4;
const STROKE = { least: 1.5, most: 11 };

export type Selection = { readonly kind: 'table' | 'edge'; readonly id: string };

interface Props {
  readonly layout: LayoutPicture;
  readonly drawn: Drawn;
  /** Those of the thickest edge. */
  readonly mostBytes: number;
  readonly changedIds: readonly string[];
  /** Whether it shrinks as far as it takes. */
  readonly isFitted: boolean;
  readonly selection?: Selection;
  readonly onSelect: (selection: Selection | undefined) => void;
  /** Told whether a part of the picture is beyond its frame. */
  readonly onCut: (isCut: boolean) => void;
}

export const edgeName = ({ ends: [one, other] }: Edge): string =>
  one.id === other.id ? `${one.name} with itself` : `${one.name} and ${other.name}`;

function edgeTitle({ cases: [worst] }: Edge): string {
  const { strategy, condition, reason, verdict, fix } = worst!;
  const advice = verdict === 'small' ? 'none is needed for so small a broadcast' : fix?.advice;
  return [`${strategy} ${condition}`, reason && `Reason: ${reason}`, advice && `Fix: ${advice}`]
    .filter(Boolean)
    .join('\n');
}

function PartView({
  part,
  facts,
  props,
}: {
  part: Part;
  facts: ReadonlyMap<string, TablePicture>;
  props: Props;
}): VNode {
  const { layout, mostBytes, changedIds, selection, onSelect } = props;
  const isSelected = ({ id }: { id: string }): boolean => selection?.id === id;
  const toggle = (kind: Selection['kind'], id: string) => (): void =>
    onSelect(selection?.id === id ? undefined : { kind, id });
  const isAside = (edge: Edge): boolean => selection !== undefined && !isSelected(edge) && !edge.ends.some(isSelected);
  const edgeClass = (edge: Edge): string =>
    `${toneOf(edge.cases[0]!)} ${edge.cases[0]!.verdict}${isAside(edge) ? ' aside' : ''}`;
  const strokeOf = ({ bytes }: Edge): number =>
    STROKE.least + (STROKE.most - STROKE.least) * Math.sqrt(bytes.value / (mostBytes || 1));
  const groupTitle = ({ group, tables }: Block): string => {
    const { groupId } = facts.get(tables[0]!.table.id)!;
    const count = layout.tables.filter((table) => table.groupId === groupId).length;
    return count > tables.length ? `${group} · ${tables.length} of ${count}` : group!;
  };
  const tableBox = (table: NamedTable, left: number, top: number): VNode => {
    const own = facts.get(table.id);
    const hasWarning =
      own !== undefined && (own.warnings.length > 0 || (typeof own.histogram !== 'string' && own.histogram.isSkewed));
    return (
      <button
        key={table.id}
        type="button"
        class={`table-box${changedIds.includes(table.id) ? ' changed' : ''}`}
        style={{ left: `${left}px`, top: `${top}px`, width: `${TABLE.width}px`, height: `${TABLE.height}px` }}
        title={[table.name, ...(own ? [layoutText(own), ...own.warnings] : [])].join('\n')}
        aria-label={`Table ${table.name}`}
        aria-pressed={isSelected(table)}
        disabled={!own}
        onClick={toggle('table', table.id)}
      >
        <b>
          <span>{table.name.slice(0, -NAME_TAIL)}</span>
          {table.name.slice(-NAME_TAIL)}
        </b>
        {hasWarning && <i>!</i>}
        <small>
          <span>{own ? own.layout.columns.join(', ') || 'RANDOM' : 'not in the schema'}</span>
          {own && <span>× {own.layout.buckets}</span>}
        </small>
      </button>
    );
  };
  return (
    <>
      {part.blocks.map(
        ({ block, x, y }) =>
          block.group !== undefined && (
            <div
              key={block.id}
              class="enclosure"
              style={{ left: `${x}px`, top: `${y}px`, width: `${block.width}px`, height: `${block.height}px` }}
            >
              <small>Group</small> {groupTitle(block)}
            </div>
          ),
      )}
      <svg width={part.width} height={part.height} aria-hidden="true">
        {part.edges.map(
          ({ edge, path }) =>
            hasColocated(edge) &&
            edge.cases[0]!.verdict !== 'colocated' && (
              <path
                key={`beside ${edge.id}`}
                class={`colocate ${isAside(edge) ? 'aside' : ''}`}
                d={path}
                stroke-width={STROKE.least}
                transform={`translate(${(strokeOf(edge) + 4) / 2} ${(strokeOf(edge) + 4) / 2})`}
              />
            ),
        )}
        {part.edges.map(({ edge, path }) => (
          <path key={edge.id} class={edgeClass(edge)} d={path} stroke-width={strokeOf(edge)} />
        ))}
      </svg>
      {part.blocks.flatMap(({ block, x, y }) => block.tables.map((own) => tableBox(own.table, x + own.x, y + own.y)))}
      {part.edges.map(({ edge, label: { x, y } }) => (
        <button
          key={edge.id}
          type="button"
          class={`edge-label ${edgeClass(edge)}`}
          style={{
            left: `${x - LABEL.width / 2}px`,
            top: `${y - LABEL.height / 2}px`,
            width: `${LABEL.width}px`,
            height: `${LABEL.height}px`,
          }}
          title={edgeTitle(edge)}
          data-bytes={edge.bytes.value}
          aria-label={`Joins of ${edgeName(edge)}: ${edge.cases[0]!.strategy}, ${formatBytes(edge.bytes.value)} ${edge.bytes.basis}`}
          aria-pressed={isSelected(edge)}
          onClick={toggle('edge', edge.id)}
        >
          <Amount of={{ ...edge.bytes, missing: undefined }} />
        </button>
      ))}
    </>
  );
}

/** Scrolls the frame alone, so that the page stays where it is. */
function reveal(frame: Element, element: Element | null | undefined): void {
  if (!element) return;
  const [outer, inner] = [frame, element].map((one) => one.getBoundingClientRect()) as [DOMRect, DOMRect];
  const offset = (start: 'left' | 'top', size: 'width' | 'height'): number => {
    const within = inner[start] - outer[start];
    return within >= 0 && within + inner[size] <= outer[size] ? 0 : within - (outer[size] - inner[size]) / 2;
  };
  frame.scrollBy(offset('left', 'width'), offset('top', 'height'));
}

export function JoinGraph(props: Props): VNode {
  const { layout, drawn, isFitted, selection } = props;
  const frame = useRef<HTMLElement>(null);
  const [room, setRoom] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    // The outer size, since the inner one changes when a scroll bar comes, and that would change the zoom again.
    const measure = (): void =>
      setRoom({
        width: frame.current!.offsetWidth - 3 * MARGIN,
        height: Number.parseFloat(getComputedStyle(frame.current!).maxHeight) - 3 * MARGIN,
      });
    const observer = new ResizeObserver(measure);
    observer.observe(frame.current!);
    measure();
    return () => observer.disconnect();
  }, []);
  // A large graph opens on its heaviest edge, and not on an empty corner.
  useLayoutEffect(() => {
    const labels = [...frame.current!.querySelectorAll<HTMLElement>('.edge-label')];
    if (!selection)
      reveal(
        frame.current!,
        minBy(labels, ({ dataset }) => -Number(dataset.bytes)),
      );
  }, [drawn.edges.length, isFitted, room.width]);
  useLayoutEffect(
    () => reveal(frame.current!, frame.current!.querySelector('[aria-pressed="true"]')),
    [selection, drawn, room.width],
  );

  const facts = useMemo(() => new Map(layout.tables.map((table) => [table.id, table])), [layout]);
  const parts = useMemo(() => partsOf(blocksOf(drawn, facts), drawn.edges), [drawn, facts]);
  const widest = Math.max(room.width, ...parts.map(({ width }) => width));
  const sheet = sheetOf(parts, Math.min(widest, isFitted ? Infinity : room.width / MIN_ZOOM));
  const fitting = Math.min(room.width / sheet.width, Math.max(room.height / sheet.height, isFitted ? 0 : 1));
  const zoom = Math.min(MAX_ZOOM, Math.max(fitting, isFitted ? 0.05 : MIN_ZOOM));
  const isCut =
    room.width > 0 && (sheet.width * zoom > room.width + MARGIN || sheet.height * zoom > room.height + MARGIN);
  useLayoutEffect(() => props.onCut(isCut), [isCut]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <section class="join-graph" ref={frame} aria-label="Graph of joins" tabIndex={0} style={{ padding: `${MARGIN}px` }}>
      <div class="sheet" style={{ width: `${sheet.width * zoom}px`, height: `${sheet.height * zoom}px` }}>
        {sheet.parts.map(({ part, x, y }) => (
          <div
            key={part.blocks[0]!.block.id}
            class="part"
            style={{ transform: `scale(${zoom}) translate(${x}px, ${y}px)` }}
          >
            <PartView part={part} facts={facts} props={props} />
          </div>
        ))}
      </div>
    </section>
  );
}
