/**
 * The graph's blocks: a group with its tables one below the other, or a table outside groups. Dagre places whole blocks,
 * so enclosures never overlap. An edge within a block runs through a gutter at its side, which has the edge's label.
 */
import type { Edge, NamedTable, TablePicture } from '#fe/console/design/protocol';
import { groupBy } from '#shared/collections';
import type { Drawn } from './graph-scope.ts';

export const TABLE = { width: 180, height: 46 };
export const LABEL = { width: 74, height: 32 };
const TABLE_GAP = 12;
const LABEL_GAP = 4;
const GROUP_PADDING = 10;
const GROUP_HEAD = 28;
const GUTTER = LABEL.width + 18;

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Block {
  readonly id: string;
  readonly group?: string;
  readonly width: number;
  readonly height: number;
  /** Those of its largest table. */
  readonly rows: number;
  /** The corner of each table, and the centre of each label, from the block's own corner. */
  readonly tables: readonly (Point & { readonly table: NamedTable })[];
  readonly innerEdges: readonly (Point & { readonly edge: Edge })[];
}

function blockOf(
  id: string,
  members: readonly NamedTable[],
  edges: readonly Edge[],
  facts: ReadonlyMap<string, TablePicture>,
): Block {
  const rowsOf = (table: NamedTable): number => facts.get(table.id)?.rows.value ?? 0;
  const group = facts.get(members[0]!.id)?.layout.group;
  const [padding, head] = group === undefined ? [0, 0] : [GROUP_PADDING, GROUP_HEAD];
  const x = padding + (edges.length > 0 ? GUTTER : 0);
  const tables = members
    .toSorted((a, b) => rowsOf(b) - rowsOf(a) || (a.id < b.id ? -1 : 1))
    .map((table, index) => ({ table, x, y: head + index * (TABLE.height + TABLE_GAP) }));
  const middleOf = ({ ends }: Edge): number => {
    const [one, other] = ends.map((end) => tables.find(({ table }) => table.id === end.id)!.y);
    return (one! + other! + TABLE.height) / 2;
  };
  let lowest = -Infinity;
  const innerEdges = edges
    .toSorted((a, b) => middleOf(a) - middleOf(b))
    .map((edge) => {
      lowest = Math.max(middleOf(edge), lowest + LABEL.height + LABEL_GAP);
      return { edge, x: padding + LABEL.width / 2, y: lowest };
    });
  return {
    ...{ id, group, tables, innerEdges, rows: rowsOf(tables[0]!.table) },
    width: x + TABLE.width + padding,
    height: Math.max(tables.at(-1)!.y + TABLE.height, lowest + LABEL.height / 2) + padding,
  };
}

/** The same block with its gutter on the right. */
export const mirrored = (block: Block): Block => ({
  ...block,
  tables: block.tables.map((one) => ({ ...one, x: block.width - one.x - TABLE.width })),
  innerEdges: block.innerEdges.map((one) => ({ ...one, x: block.width - one.x })),
});

/** The largest first, which is an order that does not depend on bytes, so that an edit moves as little of the picture as it can. */
export function blocksOf({ tables, edges }: Drawn, facts: ReadonlyMap<string, TablePicture>): Block[] {
  const blockIdOf = ({ id }: NamedTable): string => {
    const groupId = facts.get(id)?.groupId;
    return groupId === undefined ? `table ${id}` : `group ${groupId}`;
  };
  const inner = groupBy(edges, ({ ends: [one, other] }) => blockIdOf(one) === blockIdOf(other) && blockIdOf(one));
  return [...groupBy(tables, blockIdOf)]
    .map(([id, members]) => blockOf(id, members, inner.get(id) ?? [], facts))
    .sort((a, b) => b.rows - a.rows || (a.id < b.id ? -1 : 1));
}
