/** The backends on a ring, with an arrow for each that sent another rows. */
import type { VNode } from 'preact';
import type { Flow } from '#fe/console/protocol';
import { formatBytes, nodeName, plural } from '../common/format.ts';

const SIZE = 280;
const THINNEST = 0.6;
/** Up to this many, a backend's id fits inside its circle. */
const MAX_ROOMY_BACKENDS = 8;

type Point = readonly [x: number, y: number];

const towards = ([x, y]: Point, [toX, toY]: Point, distance: number): Point => {
  const share = distance / Math.hypot(toX - x, toY - y);
  return [x + (toX - x) * share, y + (toY - y) * share];
};

/** It bends to its own left, so that the two directions between a pair stay apart. */
function arrow(from: Point, to: Point, radius: number, width: number): { line: string; head: string } {
  const bend: Point = [
    (from[0] + to[0]) / 2 + (to[1] - from[1]) * 0.13,
    (from[1] + to[1]) / 2 - (to[0] - from[0]) * 0.13,
  ];
  const headLength = 4 + width * 1.3;
  const [start, tip, neck] = [
    towards(from, bend, radius + 2),
    towards(to, bend, radius + 2),
    towards(to, bend, radius + 2 + headLength),
  ];
  const [acrossX, acrossY] = [(tip[1] - neck[1]) * 0.65, (neck[0] - tip[0]) * 0.65];
  return {
    line: `M${start} Q${bend} ${neck}`,
    head: `M${tip} L${[neck[0] + acrossX, neck[1] + acrossY]} L${[neck[0] - acrossX, neck[1] - acrossY]} Z`,
  };
}

interface Props {
  readonly backendIds: readonly number[];
  readonly flows: readonly Flow[];
  readonly mostBytes: number;
}

export function Traffic({ backendIds, flows, mostBytes }: Props): VNode {
  const ids = [...new Set([...backendIds, ...flows.flatMap(({ from, to }) => [from, to])])].sort((a, b) => a - b);
  const isRoomy = ids.length <= MAX_ROOMY_BACKENDS;
  const [radius, ring] = isRoomy ? [23, 106] : [Math.min(6, 200 / ids.length), 94];
  const angleOf = (id: number): number => (2 * Math.PI * ids.indexOf(id)) / ids.length;
  const placeOf = (id: number, distance = ids.length > 1 ? ring : 0): Point => [
    distance * Math.sin(angleOf(id)),
    -distance * Math.cos(angleOf(id)),
  ];
  const widest = Math.max(1.6, Math.min(8, 24 / ids.length));
  // Three backends leave the bottom of their ring empty.
  const top = -SIZE / 2 + 6;
  const height = ids.length === 3 ? 218 : SIZE - 12;

  return (
    <svg
      class="traffic"
      viewBox={`${-SIZE / 2} ${top} ${SIZE} ${height}`}
      role="img"
      aria-label={`${plural(flows.length, 'arrow')} between ${plural(ids.length, 'backend')}`}
    >
      {flows.map(({ from, to, bytes, rows }) => {
        const width = THINNEST + ((widest - THINNEST) * bytes) / mostBytes;
        const { line, head } = arrow(placeOf(from), placeOf(to), radius, width);
        return (
          <g key={`${from} ${to}`} class="arrow" opacity={Math.max(0.3, Math.min(0.9, 5 / Math.sqrt(flows.length)))}>
            <title>{`${nodeName(from)} → ${nodeName(to)}: ${formatBytes(bytes)}, ${plural(rows, 'row')}`}</title>
            <path class="line" d={line} stroke-width={width} />
            <path d={head} />
          </g>
        );
      })}
      {ids.map((id) => {
        const [x, y] = placeOf(id);
        const [labelX, labelY] = isRoomy ? [x, y] : placeOf(id, ring + 22);
        const degrees = (angleOf(id) * 180) / Math.PI;
        const turn = isRoomy ? 0 : degrees + (degrees < 180 ? -90 : 90);
        return (
          <g key={id}>
            <circle cx={x} cy={y} r={radius} />
            <text transform={`translate(${labelX} ${labelY}) rotate(${turn})`} font-size={isRoomy ? 11.5 : 9}>
              {id}
            </text>
          </g>
        );
      })}
    </svg>
  );
}
