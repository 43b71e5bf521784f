/** Places the graph: each connected part by dagre, from left to right, and the parts in rows that fill the width. */
import { Graph, layout } from '@dagrejs/dagre';
import type { Edge, NamedTable } from '#fe/console/design/protocol';
import { groupBy, mergeClasses, range, sumOf } from '#shared/collections';
import { type Block, LABEL, mirrored, type Point, TABLE } from './graph-blocks.ts';

const RANK_GAP = 60;
/** As many as fit beside the inspector on a laptop's screen. */
const COLUMNS = 3;
const PART_GAP = 28;

export interface PlacedEdge {
  readonly edge: Edge;
  /** An SVG path. */
  readonly path: string;
  readonly label: Point;
}

/** Its blocks and edges are placed from its own corner. */
export interface Part {
  readonly width: number;
  readonly height: number;
  readonly blocks: readonly (Point & { readonly block: Block })[];
  readonly edges: readonly PlacedEdge[];
}

interface Link {
  readonly edge: Edge;
  readonly from: { readonly block: Block; readonly table: NamedTable };
  readonly to: Link['from'];
}

/** Each step leaves and arrives level. */
const pathThrough = (points: readonly Point[]): string =>
  points
    .map(({ x, y }, index) => {
      const last = points[index - 1];
      return last ? `C${(last.x + x) / 2} ${last.y} ${(last.x + x) / 2} ${y} ${x} ${y}` : `M${x} ${y}`;
    })
    .join('');

function innerEdgesOf({ block, x, y }: Part['blocks'][number]): PlacedEdge[] {
  return block.innerEdges.map(({ edge, ...centre }) => {
    const label = { x: x + centre.x, y: y + centre.y };
    const [top, bottom] = block.tables.filter(({ table }) => edge.ends.some(({ id }) => id === table.id));
    const side = x + top!.x + (centre.x > top!.x ? TABLE.width : 0);
    const [from, to] = bottom ? [top!.y + 14, bottom.y + TABLE.height - 14] : [top!.y + 2, top!.y + TABLE.height - 2];
    const path = `M${side} ${y + from}Q${label.x} ${y + from} ${label.x} ${label.y}Q${label.x} ${y + to} ${side} ${y + to}`;
    return { edge, label, path };
  });
}

function partOf(blocks: readonly Block[], links: readonly Link[]): Part {
  const graph = new Graph({ multigraph: true }).setGraph({ rankdir: 'LR', nodesep: 16, edgesep: 8, ranksep: RANK_GAP });
  // Dagre's own ids have a syntax, so users' names are kept out of them.
  const nameOf = (block: Block): string => `b${blocks.indexOf(block)}`;
  for (const block of blocks) graph.setNode(nameOf(block), { width: block.width, height: block.height });
  for (const [index, { from, to }] of links.entries())
    graph.setEdge(nameOf(from.block), nameOf(to.block), { ...LABEL, labelpos: 'c' }, `e${index}`);
  layout(graph);

  const centreOf = (block: Block): Point => graph.node(nameOf(block));
  const cornerOf = (block: Block): Point => ({
    x: centreOf(block).x - block.width / 2,
    y: centreOf(block).y - block.height / 2,
  });
  const ranks = groupBy(blocks, (block) => centreOf(block).x);
  // An edge crosses a rank level, and bends only between two, where there is nothing to run into.
  const halfWidthAt = (x: number): number =>
    Math.max(LABEL.width * 0.8, ...(ranks.get(x) ?? []).map(({ width }) => width)) / 2;
  const routes = links.map((link, index) => {
    const { points, x, y } = graph.edge(nameOf(link.from.block), nameOf(link.to.block), `e${index}`);
    return { ...link, label: { x: x!, y: y! } as Point, between: (points as Point[]).slice(1, -1) };
  });
  /** The edges of one side of a table share out its height, in the order in which they go on. */
  const portOf = (route: (typeof routes)[number], end: 'from' | 'to'): Point[] => {
    const { block, table } = route[end];
    const onward = ({ between }: typeof route): number => between.at(end === 'from' ? 0 : -1)!.y;
    const siblings = routes.filter((other) => other[end].table.id === table.id).sort((a, b) => onward(a) - onward(b));
    const [corner, own] = [cornerOf(block), block.tables.find((one) => one.table.id === table.id)!];
    const y = corner.y + own.y + (TABLE.height * (siblings.indexOf(route) + 1)) / (siblings.length + 1);
    const { x: centre } = centreOf(block);
    const xs =
      end === 'from'
        ? [corner.x + own.x + TABLE.width, centre + halfWidthAt(centre)]
        : [centre - halfWidthAt(centre), corner.x + own.x];
    return xs.map((x) => ({ x, y }));
  };
  const outer = routes.map((route): PlacedEdge => {
    const between = route.between.flatMap(({ x, y }) => [-1, 1].map((sign) => ({ x: x + sign * halfWidthAt(x), y })));
    return {
      edge: route.edge,
      label: route.label,
      path: pathThrough([...portOf(route, 'from'), ...between, ...portOf(route, 'to')]),
    };
  });
  const placed = blocks.map((block) => ({ block, ...cornerOf(block) }));
  const { width, height } = graph.graph();
  return { width: width!, height: height!, blocks: placed, edges: [...outer, ...placed.flatMap(innerEdgesOf)] };
}

const homesIn = (blocks: readonly Block[]): Map<string, Link['from']> =>
  new Map(blocks.flatMap((block) => block.tables.map(({ table }) => [table.id, { block, table }])));

/**
 * A block goes to the right of the larger ones that it is joined to, so facts come before their dimensions. A long chain
 * turns back into the last column that none of them is in, where there is one.
 */
function columnsOf(blocks: readonly Block[], pairs: readonly (readonly string[])[]): Map<string, number> {
  const columns = new Map<string, number>();
  for (const { id } of blocks) {
    const taken = pairs.flatMap((pair) => (pair.includes(id) ? pair.flatMap((other) => columns.get(other) ?? []) : []));
    const next = Math.max(-1, ...taken) + 1;
    const free = range(next + 1).filter((column) => !taken.includes(column));
    columns.set(id, free.findLast((column) => column < COLUMNS) ?? free[0]!);
  }
  return columns;
}

/** The part with the edge that moves the most comes first. */
export function partsOf(unturned: readonly Block[], edges: readonly Edge[]): Part[] {
  const firstHomes = homesIn(unturned);
  const blockIdsOf = ({ ends }: Edge): string[] => ends.map(({ id }) => firstHomes.get(id)!.block.id);
  const outer = edges.filter((edge) => new Set(blockIdsOf(edge)).size > 1).sort((a, b) => (a.id < b.id ? -1 : 1));
  const pairs = outer.map(blockIdsOf);
  const columns = columnsOf(unturned, pairs);
  // A gutter goes to the side that fewer edges have to cross.
  const blocks = unturned.map((block) => {
    const sides = pairs
      .flatMap((pair) => (pair.includes(block.id) ? pair : []))
      .map((id) => Math.sign(columns.get(id)! - columns.get(block.id)!));
    return sumOf(sides, Number) < 0 ? mirrored(block) : block;
  });
  const homes = homesIn(blocks);
  const links = outer.map((edge): Link => {
    const [from, to] = edge.ends
      .map(({ id }) => homes.get(id)!)
      .sort((a, b) => columns.get(a.block.id)! - columns.get(b.block.id)!);
    return { edge, from: from!, to: to! };
  });
  const bytesOf = ({ edges }: Part): number => Math.max(-1, ...edges.map(({ edge }) => edge.bytes.value));
  return mergeClasses(
    [...links.map(({ from, to }) => [from.block, to.block]), ...blocks.map((block) => [block])],
    ({ id }) => id,
  )
    .map((own) =>
      partOf(
        blocks.filter((block) => own.includes(block)),
        links.filter(({ from }) => own.includes(from.block)),
      ),
    )
    .sort((a, b) => bytesOf(b) - bytesOf(a));
}

export interface Sheet {
  readonly width: number;
  readonly height: number;
  readonly parts: readonly (Point & { readonly part: Part })[];
}

/** Each part goes into the first row that has room for it. */
export function sheetOf(parts: readonly Part[], rowWidth: number): Sheet {
  const rows: { width: number; parts: { x: number; part: Part }[] }[] = [];
  for (const part of parts) {
    const row = rows.find(({ width }) => width + PART_GAP + part.width <= rowWidth) ?? { width: -PART_GAP, parts: [] };
    if (row.parts.length === 0) rows.push(row);
    row.parts.push({ x: row.width + PART_GAP, part });
    row.width += PART_GAP + part.width;
  }
  let height = -PART_GAP;
  const placed = rows.flatMap((row) => {
    const y = height + PART_GAP;
    height = y + Math.max(...row.parts.map(({ part }) => part.height));
    return row.parts.map((one) => ({ ...one, y }));
  });
  return { width: Math.max(0, ...rows.map(({ width }) => width)), height: Math.max(0, height), parts: placed };
}
