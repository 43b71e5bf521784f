/** `colo check --against`: compares each plan with the one that a server gives for the same query. */
import { minBy } from '#shared/collections';
import { messageOf } from '#shared/errors';
import type { PlanSummary } from '../plan/summary.ts';
import { errorAt, type Finding } from '../workload/findings.ts';
import type { Query } from '../workload/queries.ts';

/** A Doris or a Colo that has the schema. The caller supplies it, with all of the I/O. */
export interface Server {
  readonly name: string;
  /** The lines of EXPLAIN SHAPE PLAN, on a new connection in the query's session. */
  shapeOf(sql: string, session: Query['session']): Promise<string[]>;
}

interface ShapeNode {
  readonly label: string;
  readonly inputs: ShapeNode[];
}

/** Two dashes make a level. Lines of another form, such as the log of hints, are no part of the tree. */
function parseShape(lines: readonly string[]): ShapeNode {
  const path: ShapeNode[] = [{ label: '', inputs: [] }];
  for (const line of lines) {
    const [, dashes = '', label] = /^((?:--)*)(\w.*)/.exec(line) ?? [];
    const parent = path[dashes.length / 2];
    if (label === undefined || !parent) continue;
    const node: ShapeNode = { label, inputs: [] };
    parent.inputs.push(node);
    path.splice(dashes.length / 2 + 1, Infinity, node);
  }
  return path[0]!;
}

const JOIN_WORDS: Readonly<Record<string, (left: string, right: string) => string>> = {
  broadcast: (_, right) => `broadcasts ${right}`,
  bucketShuffle: (left, right) => `sends ${right} to ${left}`,
  shuffleBucket: (left, right) => `sends ${left} to ${right}`,
  shuffle: (...sides) => `shuffles ${sides.sort().join(' and ')}`,
  colocated: (...sides) => `joins ${sides.sort().join(' and ')} in place`,
};

/**
 * What each hash join of a shape does, in words. An input is called after its largest table, so that two plans do not
 * differ by the order in which small tables are joined on.
 */
export function joinsInShape(lines: readonly string[], rowsOf: (table: string) => number): Set<string> {
  const joins = new Set<string>();
  const shared = new Map<string | undefined, string[]>();
  const nameOf = (tables: readonly string[] = []): string =>
    minBy(tables.toSorted(), (name) => -rowsOf(name)) ?? 'rows';
  const tablesOf = ({ label, inputs }: ShapeNode): string[] => {
    const below = inputs.map(tablesOf);
    const [, role, id] = /^PhysicalCte(Producer|Consumer).*?CTEId#(\d+)/.exec(label) ?? [];
    if (role === 'Producer') shared.set(id, below.flat());
    if (role) return role === 'Consumer' ? (shared.get(id) ?? []) : [];
    const [, strategy] = /^hashJoin\[\S+ (\w+)/.exec(label) ?? [];
    if (strategy) joins.add(JOIN_WORDS[strategy]?.(nameOf(below[0]), nameOf(below[1])) ?? `has a ${strategy} join`);
    const [, table] = /OlapScan\w*\[([^[\]( ]+)[\]( ]/.exec(label) ?? [];
    return table === undefined ? below.flat() : [table];
  };
  tablesOf(parseShape(lines));
  return joins;
}

export interface Comparison {
  /** Left out if the server gave no plan. */
  readonly agreesWithServer?: boolean;
  readonly findings: readonly Finding[];
}

export async function compareWithServer(
  server: Server,
  query: Query,
  plan: PlanSummary,
  rowsOf: (table: string) => number,
): Promise<Comparison> {
  let lines: string[];
  try {
    lines = await server.shapeOf(query.plannedSql ?? query.sql, query.session);
  } catch (error) {
    return { findings: [errorAt(query, `${server.name} gives no plan for the query: ${messageOf(error)}`)] };
  }
  if (!lines.some((line) => line.startsWith('Physical')))
    return { findings: [errorAt(query, `${server.name} does not answer EXPLAIN SHAPE PLAN with a plan`)] };
  const [ours, theirs] = [joinsInShape(plan.shape(), rowsOf), joinsInShape(lines, rowsOf)];
  const only = (who: string, these: Set<string>, those: Set<string>): string[] => {
    const joins = [...these].filter((join) => !those.has(join));
    return joins.length > 0 ? [`only ${who} ${joins.join(', and ')}`] : [];
  };
  const differences = [...only('the server', theirs, ours), ...only('Colo', ours, theirs)];
  const message = `the plan differs from that of ${server.name}: ${differences.join('; ')}`;
  return {
    agreesWithServer: differences.length === 0,
    findings: differences.length > 0 ? [errorAt(query, message)] : [],
  };
}
