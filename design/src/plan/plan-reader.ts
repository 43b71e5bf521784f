/** A finished plan, with what the planner believed of its tables and columns. */
import type { Table } from '#compiler/schema/model';
import type { CatalogState } from '#compiler/schema/state';
import { Estimator } from '#compiler/statistics/estimates';
import type { Column, Expr } from '#shared/plan/expr';
import type { ExchangeNode, PlanNode, ScanNode, SharedReadNode } from '#shared/plan/nodes';
import { inputsOf } from '#shared/plan/tree';
import type { Knowledge } from '../estimate/knowledge.ts';
import { type Traffic, trafficOf } from '../estimate/traffic.ts';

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
  readonly backendCount: number;
  readonly knowledge: Knowledge;

  constructor(root: PlanNode, catalog: CatalogState, knowledge: Knowledge, backendCount: number) {
    this.root = root;
    this.nodes = nodesBelow(root);
    this.catalog = catalog;
    this.estimator = new Estimator(knowledge.of);
    this.writeExchange = lastExchange(root);
    this.backendCount = backendCount;
    this.knowledge = knowledge;
    for (const node of this.nodes) {
      if (node.kind === 'scan') this.estimator.scanRows(node, this.tableOf(node));
      if (node.kind === 'project') this.#learn(node, node.output, node.exprs);
      if (node.kind === 'sharedRead' && node.madeFor) this.#learn(node, node.columns, this.producerOf(node).output);
    }
  }

  #learn({ estimatedRows = Infinity }: PlanNode, columns: readonly Column[], exprs: readonly Expr[]): void {
    for (const [index, column] of columns.entries()) this.estimator.learn(column, exprs[index], estimatedRows);
  }

  producerOf({ sharedId }: SharedReadNode): PlanNode {
    return this.nodes.flatMap((node) => (node.kind === 'with' && node.sharedId === sharedId ? node.producer : []))[0]!;
  }

  tableOf(scan: ScanNode): Table {
    return this.catalog.tables.get(scan.tableId)!;
  }

  /** It is worked out anew each time, since a sample may have been counted meanwhile. */
  traffic(): Traffic {
    return trafficOf(this.root, this.catalog, this.knowledge, this.backendCount);
  }
}
