/** Which tables and edges the graph draws. All of a warehouse at once would be a tangle that nobody can read. */
import type { Edge, LayoutPicture, NamedTable } from '#fe/console/design/protocol';
import { uniqueBy } from '#shared/collections';

/** Up to this many, tables are drawn even if they have no edge. If none has one, all are. */
const MAX_LONE_TABLES = 12;

export interface Scope {
  /** How many edges. */
  readonly limit: number;
  /** Only the edges of the table with this id. */
  readonly around?: string;
  /** The ids of tables that are drawn in any case. */
  readonly kept: readonly string[];
  /** The edges of the layout that this one is compared with. An edge that a change has mended stays in the picture. */
  readonly rivals: readonly Pick<Edge, 'id' | 'bytes'>[];
}

export interface Drawn {
  readonly tables: readonly NamedTable[];
  readonly edges: readonly Edge[];
}

export const hasColocated = ({ cases }: Edge): boolean => cases.at(-1)!.verdict === 'colocated';

/** The edges that move the most. Up to a third of the places go to those with colocated joins, which move nothing. */
export function drawnOf(layout: LayoutPicture, { limit, around, kept, rivals }: Scope): Drawn {
  const rivalBytes = new Map(rivals.map(({ id, bytes }) => [id, bytes.value]));
  const stake = ({ id, bytes }: Edge): number => Math.max(bytes.value, rivalBytes.get(id) ?? 0);
  const candidates = layout.edges
    .filter(({ ends }) => around === undefined || ends.some(({ id }) => id === around))
    .sort((a, b) => stake(b) - stake(a) || b.weight - a.weight);
  const colocated = candidates.filter(hasColocated);
  const frequent = colocated.toSorted(
    (a, b) => (rivalBytes.get(b.id) ?? 0) - (rivalBytes.get(a.id) ?? 0) || b.weight - a.weight,
  );
  const edges = [...new Set([...frequent.slice(0, limit / 3), ...candidates])].slice(0, limit);

  const ends = edges.flatMap((edge) => edge.ends);
  const isWhole = around === undefined && edges.length === candidates.length;
  const loneCount = layout.tables.length - new Set(ends.map(({ id }) => id)).size;
  const hasLone = isWhole && (limit === Infinity || edges.length === 0 || loneCount <= MAX_LONE_TABLES);
  const others = layout.tables.filter(({ id }) => hasLone || id === around || kept.includes(id));
  return { edges, tables: uniqueBy([...ends, ...others], ({ id }) => id) };
}
