/** The plan as it ran, as a graph or, where that does not fit, as an outline. Rows flow upwards, to the result. */
import { Graph, layout } from '@dagrejs/dagre';
import { type ComponentChildren, type CSSProperties, Fragment, type VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Operator } from '#fe/console/protocol';
import { getOrCreate, minBy, sumOf } from '#shared/collections';
import { formatBytes, formatCount, formatMs, nodeName, percent, plural } from '../common/format.ts';
import { useWidth } from '../common/hooks.ts';
import { Card, Choice, Scroller, Strategies } from '../common/parts.tsx';

const NODE_WIDTH = 248;
const NODE_HEIGHT = 54;
/** A graph shrinks this far to fit. Below that its text is too small to read. */
const LEAST_ZOOM = 0.8;
const VIEWS = [
  [false, 'Graph'],
  [true, 'Outline'],
] as const;

interface Point {
  readonly x: number;
  readonly y: number;
}

function arrange(operators: readonly Operator[]): { width: number; height: number; centres: Map<number, Point> } {
  const graph = new Graph().setGraph({ nodesep: 20, ranksep: 22, marginx: 18, marginy: 18 });
  for (const { id } of operators) graph.setNode(`n${id}`, { width: NODE_WIDTH, height: NODE_HEIGHT });
  for (const { id, inputIds } of operators) for (const input of inputIds) graph.setEdge(`n${id}`, `n${input}`, {});
  // A tree has no crossings to reduce, and this keeps a join's left input on the left.
  layout(graph, { disableOptimalOrderHeuristic: true });
  const { width, height } = graph.graph();
  return { width, height, centres: new Map(operators.map(({ id }) => [id, graph.node(`n${id}`)])) };
}

function edgePath(input: Point, reader: Point): string {
  const [from, to] = [input.y - NODE_HEIGHT / 2, reader.y + NODE_HEIGHT / 2];
  return `M${input.x} ${from} V${(from + to) / 2} H${reader.x} V${to} m-4 5 l4 -5 l4 5`;
}

function Details({ operator: { title, subject, details, sent } }: { operator: Operator }): VNode {
  return (
    <section class="details" aria-label="Operator">
      <h3>
        {title} <span class="muted">{subject}</span>
      </h3>
      {details.length > 0 && <pre>{details.join('\n')}</pre>}
      {sent?.flows.length === 0 && <p class="muted">Its rows stayed on the backends that had them.</p>}
      {sent && sent.flows.length > 0 && (
        <Scroller label="Bytes by sender and receiver">
          <table>
            <thead>
              <tr>
                <th scope="col">From</th>
                <th scope="col">To</th>
                <th scope="col" class="number">
                  Rows
                </th>
                <th scope="col" class="number">
                  Bytes
                </th>
              </tr>
            </thead>
            <tbody>
              {sent.flows.map(({ from, to, rows, bytes }) => (
                <tr key={`${from} ${to}`}>
                  <td>{nodeName(from)}</td>
                  <td>{nodeName(to)}</td>
                  <td class="number">{formatCount(rows)}</td>
                  <td class="number">{formatCount(bytes)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </Scroller>
      )}
    </section>
  );
}

interface ViewProps {
  readonly operators: readonly Operator[];
  readonly draw: (operator: Operator, style?: CSSProperties) => VNode;
}

function Drawing({
  operators,
  draw,
  arranged,
  frameWidth,
}: ViewProps & { arranged: ReturnType<typeof arrange>; frameWidth: number }): VNode {
  const { width, height, centres } = arranged;
  const zoom = Math.max(LEAST_ZOOM, Math.min(1, frameWidth / width));
  const graph = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    graph.current!.parentElement!.scrollLeft = centres.get(operators[0]!.id)!.x * zoom - frameWidth / 2;
  }, [operators, frameWidth]);
  const placeOf = ({ x, y }: Point): CSSProperties => ({
    left: `${x - NODE_WIDTH / 2}px`,
    top: `${y - NODE_HEIGHT / 2}px`,
    width: `${NODE_WIDTH}px`,
    height: `${NODE_HEIGHT}px`,
  });
  return (
    <div ref={graph} class="graph" style={{ width: `${width}px`, height: `${height}px`, zoom: String(zoom) }}>
      <svg width={width} height={height} aria-hidden="true">
        {operators.flatMap(({ id, inputIds }) =>
          inputIds.map((input) => <path key={input} d={edgePath(centres.get(input)!, centres.get(id)!)} />),
        )}
      </svg>
      {operators.map((operator) => draw(operator, placeOf(centres.get(operator.id)!)))}
    </div>
  );
}

/** An operator's largest input goes on below it and the others branch off, which keeps any plan's indents few. */
function Outline({ operators, draw, chosen }: ViewProps & { chosen: Operator | undefined }): VNode {
  const byId = new Map(operators.map((operator) => [operator.id, operator]));
  const sizes = new Map<number, number>();
  const sizeOf = (id: number): number => getOrCreate(sizes, id, () => 1 + sumOf(byId.get(id)!.inputIds, sizeOf));
  const drawn = new Set<number>();
  const note = (text: string): VNode => <small class="input-name">{text}</small>;

  const from = (id: number): VNode => {
    const operator = byId.get(id)!;
    if (drawn.has(id)) return note('Its input is shown above');
    drawn.add(id);
    const { inputIds, strategy } = operator;
    const main = minBy(inputIds, (input) => -sizeOf(input));
    const nameOf = (input: number): string =>
      strategy ? (input === inputIds[0] ? 'Left input' : 'Right input') : `Input ${1 + inputIds.indexOf(input)}`;
    return (
      <Fragment key={id}>
        {draw(operator)}
        {chosen === operator && <Details operator={operator} />}
        {inputIds
          .filter((input) => input !== main)
          .map((input) => (
            <div key={input} class="branch">
              {note(nameOf(input))}
              {from(input)}
            </div>
          ))}
        {inputIds.length > 1 && note(nameOf(main!))}
        {main !== undefined && from(main)}
      </Fragment>
    );
  };
  return <div class="outline">{from(operators[0]!.id)}</div>;
}

/** `children` go beside the plan, or above it on a narrow screen. */
export function PlanGraph({
  operators,
  children,
}: {
  operators: readonly Operator[];
  children: ComponentChildren;
}): VNode {
  const arranged = useMemo(() => arrange(operators), [operators]);
  const [chosen, setChosen] = useState<Operator>();
  const [wantsOutline, setWantsOutline] = useState<boolean>();
  useEffect(() => {
    setChosen(undefined);
    setWantsOutline(undefined);
  }, [operators]);
  const frame = useRef<HTMLDivElement>(null);
  const frameWidth = useWidth(frame);
  const isOutline = wantsOutline ?? arranged.width * LEAST_ZOOM > frameWidth;
  const totalMs = sumOf(operators, ({ timeMs = 0 }) => timeMs);

  const draw: ViewProps['draw'] = (operator, style) => {
    const { id, title, subject, rows, timeMs, strategy, sent } = operator;
    return (
      <button
        key={id}
        type="button"
        class={`operator ${strategy ?? ''} ${sent ? 'exchange' : ''} ${sent?.isShuffle ? 'warn' : ''}`}
        style={style}
        aria-pressed={chosen === operator}
        onClick={() => setChosen(chosen === operator ? undefined : operator)}
      >
        <span class="spread">
          <span class="caption">
            <strong>{title}</strong> <span class="muted">{subject}</span>
          </span>
          {strategy && <Strategies strategies={[strategy]} />}
        </span>
        <span class="spread muted">
          <span>
            {plural(rows, 'row')}
            {timeMs !== undefined && ` · ${formatMs(timeMs)}`}
          </span>
          {sent && <b>{formatBytes(sumOf(sent.flows, ({ bytes }) => bytes))}</b>}
        </span>
        <i class="share" style={{ width: percent(timeMs ?? 0, totalMs) }} />
      </button>
    );
  };

  const aside = (
    <>
      <Choice<boolean> label="View" value={isOutline} options={VIEWS} onChange={setWantsOutline} />
      <span class="muted end">Times are summed over all threads; a bar is an operator's share</span>
    </>
  );
  return (
    <Card title="Plan" aside={aside}>
      <div class="plan">
        <div class="frame" ref={frame}>
          <Scroller label="Plan graph">
            {isOutline ? (
              <Outline {...{ operators, draw, chosen }} />
            ) : (
              <Drawing {...{ operators, draw, arranged, frameWidth }} />
            )}
          </Scroller>
        </div>
        <div class="stack">
          {chosen && !isOutline && <Details operator={chosen} />}
          {children}
          {!chosen && (
            <p class="muted">Choose an operator for its details, or an exchange for who sent what to whom.</p>
          )}
        </div>
      </div>
    </Card>
  );
}
