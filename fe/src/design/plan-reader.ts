/** Reads from a finished plan what the design tools report and search on. */

import { describeExpr } from '#compiler/explain/describe-expr';
import { joinName } from '#compiler/explain/explain';
import { exprsOf } from '#compiler/logical/builders';
import type { Table } from '#compiler/schema/model';
import type { CatalogState } from '#compiler/schema/state';
import { Estimator } from '#compiler/statistics/estimates';
import { loadedStatistics } from '#compiler/statistics/loaded';
import { mergeClasses, sumOf, uniqueBy } from '#shared/collections';
import type { JoinSummary, PlanSummary, ScanSummary } from '#shared/design';
import { type Column, columnsOf, type Expr, idsOf, isVolatile } from '#shared/plan/expr';
import type { Fragment } from '#shared/plan/fragments';
import { inputsOf, type JoinNode, type PlanNode, type ScanNode } from '#shared/plan/nodes';
import { isFloating } from '#shared/types';
import { idOf } from './what-if.ts';

/** Whether the node's rows can depend on the order of its input, or on chance. */
function mayVary(node: PlanNode): boolean {
  if (node.kind === 'limit' || node.kind === 'window') return true;
  if (node.kind === 'aggregate' && node.aggregates.some(({ name }) => name === 'any')) return true;
  return (node.kind === 'scan' ? node.predicates : exprsOf(node)).some(isVolatile);
}

/** Sets of columns that hold the same value wherever the node lets a row through or pairs it. */
function equalColumnsOf(node: PlanNode): Column[][] {
  const plain = (exprs: readonly Expr[]): Column[][] =>
    [exprs.filter((expr) => expr.kind === 'column')].filter((columns) => columns.length > 0);
  if (node.kind === 'project') return node.exprs.flatMap((expr, index) => plain([expr, node.output[index]!]));
  if (node.kind === 'union') return node.output.map((column, at) => [column, ...node.sources.map((own) => own[at]!)]);
  return node.kind === 'join' && !node.isNullAware ? node.keys.flatMap(({ left, right }) => plain([left, right])) : [];
}

function groupingsOf(node: PlanNode): (readonly Column[])[] {
  if (node.kind === 'window') return [node.partitionBy];
  if (node.kind !== 'aggregate') return [];
  return node.groups.length > 0
    ? [node.groups]
    : node.aggregates.flatMap(({ arg, isDistinct }) => (isDistinct ? [[arg!]] : []));
}

function computedColumnsOf(node: PlanNode): Column[] {
  if (node.kind === 'union') return [];
  if (node.kind === 'project') return columnsOf(node.exprs.filter((expr) => expr.kind !== 'column'));
  return columnsOf(node.kind === 'scan' ? node.predicates : exprsOf(node));
}

export class PlanReader {
  readonly #catalog: CatalogState;
  readonly #root: Fragment;
  /** By exchange id. */
  readonly #senders = new Map<number, Fragment>();
  /** Inputs first. */
  readonly #nodes: readonly PlanNode[];
  readonly #estimator = new Estimator(loadedStatistics);

  constructor(fragments: readonly Fragment[], catalog: CatalogState) {
    this.#catalog = catalog;
    this.#root = fragments[0]!;
    for (const fragment of fragments)
      if (fragment.sink.kind === 'exchange') this.#senders.set(fragment.sink.exchangeId, fragment);
    this.#nodes = this.#below(this.#root.root);
    for (const node of this.#nodes) {
      if (node.kind === 'scan') this.#estimator.scanRows(node, this.#tableOf(node));
      if (node.kind !== 'project') continue;
      for (const [index, column] of node.output.entries())
        this.#estimator.learn(column, node.exprs[index], node.estimatedRows ?? Infinity);
    }
  }

  /** The planner's guess at `Last_query_shuffle_bytes`. */
  estimatedBytes(backendCount: number): number {
    // `kept` is the share of rows that each runtime filter from above lets through.
    const bytesBelow = (node: PlanNode, kept: ReadonlyMap<number, number>): number => {
      const known = node.kind === 'join' ? new Map([...kept, ...this.#keptShares(node)]) : kept;
      const below = sumOf(this.#inputsOf(node), (input) => bytesBelow(input, known));
      if (node.kind !== 'receive' || node.routing.kind === 'gather') return below;
      const filterIds = this.#scansBelow(node).flatMap((scan) => scan.runtimeFilters?.map(({ id }) => id) ?? []);
      const rows = [...new Set(filterIds)].reduce((count, id) => count * (kept.get(id) ?? 1), node.estimatedRows ?? 1);
      const rowBytes = sumOf(this.#senders.get(node.id!)!.sent, (column) => this.#estimator.bytesOf(column));
      // Of the copies that a row has, one in `backendCount` stays where it is.
      const copies = node.routing.kind === 'broadcast' ? backendCount : 1;
      return below + rows * rowBytes * copies * (1 - 1 / backendCount);
    };
    return bytesBelow(this.#root.root, new Map());
  }

  summary(backendCount: number): PlanSummary {
    const classes = mergeClasses(this.#nodes.flatMap(equalColumnsOf), (column) => column.id);
    const linkOf = (column: Column): number =>
      classes.findIndex((members) => members.some(({ id }) => id === column.id));
    const joins = this.#nodes.filter((node) => node.kind === 'join');
    const joinedLinks = new Set(joins.flatMap(equalColumnsOf).map(([column]) => linkOf(column!)));
    const groupings = this.#nodes.flatMap(groupingsOf);
    const computedIds = idsOf(this.#nodes.flatMap(computedColumnsOf));
    const computedLinks = classes.map((members) => members.some(({ id }) => computedIds.has(id)));
    const summarizeScan = (scan: ScanNode): ScanSummary => {
      const table = this.#tableOf(scan);
      const links = scan.columns.map(linkOf);
      const positionsOf = (columns: readonly Column[]): number[] =>
        [...links.keys()].filter((at) =>
          columns.some((one) => one.id === scan.columns[at]!.id || (links[at]! >= 0 && linkOf(one) === links[at])),
        );
      const partitions = table.partitions.filter(({ id }) => scan.partitionIds.includes(id));
      return {
        table: idOf(this.#catalog, table),
        joined: links.flatMap((link, position) => (joinedLinks.has(link) ? [{ position, link }] : [])),
        grouped: uniqueBy(groupings.map(positionsOf), String).filter((positions) => positions.length > 0),
        computed: scan.columns.flatMap(({ id }, at) =>
          computedIds.has(id) || computedLinks[links[at]!] ? table.columns[at]!.name : [],
        ),
        skipsBuckets: scan.slotTablets!.flat().length < sumOf(partitions, ({ tablets }) => tablets.length),
      };
    };
    return {
      joins: joins.map((join) => this.#summarizeJoin(join)),
      scans: this.#scansBelow(this.#root.root).map(summarizeScan),
      estimatedBytes: this.estimatedBytes(backendCount),
      isFloating: this.#root.sent.map(({ type }) => isFloating(type)),
      mayVary: this.#nodes.some(mayVary),
    };
  }

  #summarizeJoin(join: JoinNode): JoinSummary {
    const { keys, conditions, strategy, refusal } = join;
    const nameOf = (expr: Expr): string =>
      describeExpr(expr).replace(/[^\s(]+\[#(\d+)\]/g, (written, id) => {
        const origin = this.#estimator.originOf(columnsOf([expr]).find((column) => column.id === Number(id))!);
        return origin ? `${origin.table.name}.${origin.table.columns[origin.position]!.name}` : written.split('[#')[0]!;
      });
    const equalities = keys.map((key) => `${nameOf(key.left)} ${key.nullSafe ? '<=>' : '='} ${nameOf(key.right)}`);
    return {
      kind: joinName(join),
      strategy: keys.length > 0 ? strategy! : 'nested_loop',
      tables: [...new Set(this.#scansBelow(join).map((scan) => this.#tableOf(scan).name))],
      condition: (keys.length > 0 ? equalities : conditions.map(nameOf)).join(' AND '),
      cause: refusal?.cause,
      reason: refusal?.message,
      fix: refusal?.fix(),
    };
  }

  #keptShares({ runtimeFilters = [], keys, right }: JoinNode): [number, number][] {
    return runtimeFilters.map(({ id, key, keyIndex }) => {
      const buildKeys = Math.min(right.estimatedRows ?? 1, this.#estimator.distinct(key));
      return [id, Math.min(1, buildKeys / this.#estimator.distinct(keys[keyIndex]!.left))];
    });
  }

  #tableOf(scan: ScanNode): Table {
    return this.#catalog.tables.get(scan.tableId)!;
  }

  #inputsOf(node: PlanNode): readonly PlanNode[] {
    return node.kind === 'receive' ? [this.#senders.get(node.id!)!.root] : inputsOf(node);
  }

  #below(node: PlanNode): PlanNode[] {
    return [...this.#inputsOf(node).flatMap((input) => this.#below(input)), node];
  }

  #scansBelow(node: PlanNode): ScanNode[] {
    return this.#below(node).filter((one) => one.kind === 'scan');
  }
}
