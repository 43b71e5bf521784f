/** The plan as it ran. Rows flow upwards, from the scans to the result. */
import { Graph, layout } from '@dagrejs/dagre';
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Operator } from '#fe/console/protocol';
import { sumOf } from '#shared/collections';
import { formatBytes, formatCount, formatMs, nodeName, percent, plural } from '../common/format.ts';
import { Card, Scroller, Strategies } from '../common/parts.tsx';

const NODE_WIDTH = 248;
const NODE_HEIGHT = 54;
/** A wide plan shrinks this far to fit, and then scrolls. */
const LEAST_ZOOM = 0.75;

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

/** `children` go beside the graph, below the chosen operator's details. */
export function PlanGraph({
  operators,
  children,
}: {
  operators: readonly Operator[];
  children: ComponentChildren;
}): VNode {
  const { width, height, centres } = useMemo(() => arrange(operators), [operators]);
  const [chosen, setChosen] = useState<Operator>();
  useEffect(() => setChosen(undefined), [operators]);
  const graph = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const frame = graph.current!.parentElement!;
    const zoomToFit = (): void => {
      const zoom = Math.max(LEAST_ZOOM, Math.min(1, frame.clientWidth / width));
      graph.current!.style.zoom = String(zoom);
      frame.scrollLeft = centres.get(operators[0]!.id)!.x * zoom - frame.clientWidth / 2;
    };
    zoomToFit();
    addEventListener('resize', zoomToFit);
    return () => removeEventListener('resize', zoomToFit);
  }, [operators]);
  const totalMs = sumOf(operators, ({ timeMs = 0 }) => timeMs);

  const node = (operator: Operator): VNode => {
    const { id, title, subject, rows, timeMs, strategy, sent } = operator;
    const { x, y } = centres.get(id)!;
    return (
      <button
        key={id}
        type="button"
        class={`operator ${strategy ?? ''} ${sent ? 'exchange' : ''} ${sent?.isShuffle ? 'warn' : ''}`}
        style={{
          left: `${x - NODE_WIDTH / 2}px`,
          top: `${y - NODE_HEIGHT / 2}px`,
          width: `${NODE_WIDTH}px`,
          height: `${NODE_HEIGHT}px`,
        }}
        aria-pressed={chosen === operator}
        onClick={() => setChosen(operator)}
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

  return (
    <Card
      title="Plan"
      aside={<span class="muted end">Times are summed over all threads; a bar is an operator's share</span>}
    >
      <div class="plan">
        <Scroller label="Plan graph">
          <div ref={graph} class="graph" style={{ width: `${width}px`, height: `${height}px` }}>
            <svg width={width} height={height} aria-hidden="true">
              {operators.flatMap(({ id, inputIds }) =>
                inputIds.map((input) => <path key={input} d={edgePath(centres.get(input)!, centres.get(id)!)} />),
              )}
            </svg>
            {operators.map(node)}
          </div>
        </Scroller>
        <div class="stack">
          {chosen && <Details operator={chosen} />}
          {children}
          {!chosen && (
            <p class="muted">Choose an operator for its details, or an exchange for who sent what to whom.</p>
          )}
        </div>
      </div>
    </Card>
  );
}
