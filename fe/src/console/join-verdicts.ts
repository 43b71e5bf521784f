/** What the console says of each join of a run: its strategy and, if it moved rows, the reason and the fix. */
import type { CatalogState } from '#compiler/schema/state';
import { catalogStatistics } from '#compiler/statistics/recorded';
import { forecastOf } from '#design/plan/plan-forecast';
import { PlanReader } from '#design/plan/plan-reader';
import { sumOf } from '#shared/collections';
import { columnsOf, type Expr, idsOf } from '#shared/plan/expr';
import type { Fix, JoinNode, PlanNode, Refusal, ScanNode } from '#shared/plan/nodes';
import { nodesOf } from '#shared/plan/tree';
import { joinsOf, type Run } from '../statements/history.ts';
import { joinExchangeIds, sourcesOf, tableName } from './plan-graph.ts';
import type { JoinVerdict } from './protocol.ts';

const MAX_NAMED_TABLES = 3;
const NO_FIX_NEEDED: Fix = { advice: 'none is needed: so small a broadcast is fine, at these sizes', statements: [] };

interface Expectation {
  /** What a join may move without slowing the query. */
  readonly triflingBytes: number;
  /** A fragment's join is a copy of the tree's, so it is known by the refusal that they share. */
  readonly smallBroadcasts: ReadonlySet<Refusal>;
}

/**
 * The forecast that `colo check` judges by. There is none for one backend or for empty tables, where nothing moves under
 * any layout, nor if what the query read was erased while it ran.
 */
function expectationOf({ plan }: Run, catalog: CatalogState, backendCount: number): Expectation | undefined {
  const isErased = (node: PlanNode): boolean => node.kind === 'scan' && !catalog.tables.has(node.tableId);
  if (backendCount < 2 || nodesOf(plan.root).some(isErased)) return undefined;
  const reader = new PlanReader(plan.root, catalog, { of: catalogStatistics }, backendCount);
  const { joins, triflingBytes } = forecastOf(reader);
  if (triflingBytes === 0) return undefined;
  const small = reader.nodes
    .filter((node) => node.kind === 'join')
    .flatMap(({ refusal }, index) => (refusal && joins[index]!.isSmallBroadcast ? refusal : []));
  return { triflingBytes, smallBroadcasts: new Set(small) };
}

function movedBytesOf({ report }: Run, join: JoinNode): number | undefined {
  if (report.incomplete) return undefined;
  const ids = joinExchangeIds(join);
  return sumOf(report.traffic, (sent) => (sent.kind === 'shuffle' && ids.includes(sent.exchangeId!) ? sent.bytes : 0));
}

/** The tables of one input. Those that the join's keys come from are named first. */
function inputName({ plan }: Run, catalog: CatalogState, input: PlanNode, keys: readonly Expr[]): string {
  const scansBelow = (node: PlanNode): ScanNode[] =>
    node.kind === 'scan' ? [node] : sourcesOf(plan, node).flatMap(scansBelow);
  const keyIds = idsOf(columnsOf(keys));
  const scans = scansBelow(input);
  const keyed = scans.filter(({ columns }) => columns.some(({ id }) => keyIds.has(id)));
  const names = [...new Set([...keyed, ...scans].map(({ tableId }) => tableName(catalog, tableId)))];
  return names.length > MAX_NAMED_TABLES ? `${names[0]} and ${names.length - 1} others` : names.join(', ') || 'values';
}

export function joinVerdicts(run: Run, catalog: CatalogState, backendCount: number): JoinVerdict[] {
  const joins = joinsOf(run.plan);
  const expected = joins.some(({ refusal }) => refusal) ? expectationOf(run, catalog, backendCount) : undefined;
  return joins.map((join) => {
    const { keys, strategy, refusal } = join;
    const nameOf = (side: 'left' | 'right'): string =>
      inputName(
        run,
        catalog,
        join[side],
        keys.map((key) => key[side]),
      );
    const verdict = { tables: `${nameOf('left')} with ${nameOf('right')}`, strategy: strategy! };
    if (!refusal) return verdict;
    const movedBytes = movedBytesOf(run, join);
    // What has in fact moved counts for more than a forecast from wrong statistics.
    const isTrifling = expected !== undefined && movedBytes !== undefined && movedBytes <= expected.triflingBytes;
    const fix = isTrifling && expected.smallBroadcasts.has(refusal) ? NO_FIX_NEEDED : refusal.fix();
    return { ...verdict, movedBytes, isTrifling, refusal: { reason: refusal.message, ...fix } };
  });
}
