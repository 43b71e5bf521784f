/** A finished plan, with what the planner believed of its tables and columns. */
import type { Table } from '#compiler/schema/model';
import type { CatalogState } from '#compiler/schema/state';
import { Estimator } from '#compiler/statistics/estimates';
import type { Statistics } from '#compiler/statistics/statistics';
import { sumOf } from '#shared/collections';
import { type ExchangeNode, inputsOf, type JoinNode, type PlanNode, type ScanNode } from '#shared/plan/nodes';

/** In the order in which they run: inputs first. */
const nodesBelow = (node: PlanNode): PlanNode[] => [...inputsOf(node).flatMap(nodesBelow), node];
export const scansBelow = (node: PlanNode): ScanNode[] => nodesBelow(node).filter((one) => one.kind === 'scan');

/** No operator reads the rows of such an exchange, so it is the one that takes them to the table that is written. */
function lastExchange(node: PlanNode): ExchangeNode | undefined {
  if (node.kind === 'project') return lastExchange(node.input);
  return node.kind === 'exchange' && 'keys' in node.routing ? node : undefined;
}

export class PlanReader {
  readonly root: PlanNode;
  readonly nodes: readonly PlanNode[];
  readonly catalog: CatalogState;
  readonly estimator: Estimator;
  readonly writeExchange: ExchangeNode | undefined;
  readonly #backendCount: number;

  constructor(root: PlanNode, catalog: CatalogState, statistics: Statistics, backendCount: number) {
    this.root = root;
    this.nodes = nodesBelow(root);
    this.catalog = catalog;
    this.estimator = new Estimator(statistics);
    this.writeExchange = lastExchange(root);
    this.#backendCount = backendCount;
    for (const node of this.nodes) {
      if (node.kind === 'scan') this.estimator.scanRows(node, this.tableOf(node));
      if (node.kind !== 'project') continue;
      for (const [index, column] of node.output.entries())
        this.estimator.learn(column, node.exprs[index], node.estimatedRows ?? Infinity);
    }
  }

  tableOf(scan: ScanNode): Table {
    return this.catalog.tables.get(scan.tableId)!;
  }

  /** A guess at `Last_query_shuffle_bytes`. Like a measurement, it covers the query of a write and not the writing. */
  estimatedBytes(): number {
    // `kept` is the share of rows that each runtime filter from above lets through.
    const bytesBelow = (node: PlanNode, kept: ReadonlyMap<number, number>): number => {
      const known = node.kind === 'join' ? new Map([...kept, ...this.#keptShares(node)]) : kept;
      const below = sumOf(inputsOf(node), (input) => bytesBelow(input, known));
      if (node.kind !== 'exchange' || node.routing.kind === 'gather' || node === this.writeExchange) return below;
      const filterIds = scansBelow(node).flatMap((scan) => scan.runtimeFilters?.map(({ id }) => id) ?? []);
      const rows = [...new Set(filterIds)].reduce((count, id) => count * (kept.get(id) ?? 1), node.estimatedRows ?? 1);
      const rowBytes = sumOf(node.output, (column) => this.estimator.bytesOf(column));
      // Of the copies that a row has, one in every `backendCount` stays where it is.
      const copies = node.routing.kind === 'broadcast' ? this.#backendCount : 1;
      return below + rows * rowBytes * copies * (1 - 1 / this.#backendCount);
    };
    return bytesBelow(this.root, new Map());
  }

  #keptShares({ runtimeFilters = [], keys, right }: JoinNode): [number, number][] {
    return runtimeFilters.map(({ id, key, keyIndex }) => {
      const buildKeys = Math.min(right.estimatedRows ?? 1, this.estimator.distinct(key));
      return [id, Math.min(1, buildKeys / this.estimator.distinct(keys[keyIndex]!.left))];
    });
  }
}
