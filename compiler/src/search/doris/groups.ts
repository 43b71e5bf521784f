import type { Column, Expr } from '#shared/plan/expr';
import type {
  AggregateNode,
  FilterNode,
  PlanNode,
  ProjectNode,
  ScanNode,
  UnaryNode,
  WindowNode,
} from '#shared/plan/nodes';
import { definitionsOf } from '../../logical/builders.ts';
import { partitionsIn } from '../../logical/prune-tablets.ts';
import type { Part } from '../../logical/share.ts';
import { capped, type Estimate, onlyColumns, UNKNOWN } from '../../statistics/doris/estimate.ts';
import { estimateExpr } from '../../statistics/doris/expressions.ts';
import { estimateFilter } from '../../statistics/doris/filters.ts';
import {
  estimateCopies,
  estimateProject,
  estimateRows,
  estimateScan,
  estimateUnknown,
  estimateWindow,
  highestRank,
} from '../../statistics/doris/operators.ts';
import { distribute, distributeOver } from '../distribute.ts';
import { bucketLayoutOf } from '../distribute-scan.ts';
import { withLeadingRanks } from '../distribute-unary.ts';
import type { Layout } from '../distribution.ts';
import { aggregateGroup } from './aggregate-group.ts';
import { Group, type GroupParts, type Search, type Way } from './group.ts';
import { JoinMemo } from './join-memo.ts';
import { type Demand, hashedBy, type Placement, projected, repeated } from './placement.ts';
import { setJoinGroup, unionGroup } from './set-groups.ts';

const MAX_TOP_N_PARTITIONS = 1024;

export class Groups {
  readonly #search: Search;

  /** By shared id. */
  readonly #producers = new Map<number | undefined, Group>();

  constructor(search: Search) {
    this.#search = search;
  }

  /** A producer comes before its readers. */
  ofPart({ plan, sharedId }: Part): Group {
    const group = this.of(plan);
    this.#producers.set(sharedId, group);
    return group;
  }

  /** `readBy` are the expressions of a projection above the node, and `filter` those of a filter. */
  of(node: PlanNode, { readBy, filter = [] }: { readBy?: readonly Expr[]; filter?: readonly Expr[] } = {}): Group {
    switch (node.kind) {
      case 'scan':
        return this.#scan(node);
      case 'values':
      case 'load': {
        const estimate = estimateRows(node.kind === 'values' ? node.rows.length : 1, node.output);
        return this.#leaf(node, { kind: 'gathered' }, { estimate, isConstant: true });
      }
      case 'numbers':
        return this.#leaf(node, { kind: 'any' }, { estimate: estimateUnknown(node.rowCount, node.output) });
      case 'external':
      case 'previousRound':
        return this.#leaf(node, { kind: 'any' }, { estimate: estimateUnknown(1, node.output) });
      case 'sharedRead': {
        const { estimate, output } = this.#producers.get(node.sharedId)!;
        const columns = new Map(node.columns.map(({ id }, index) => [id, estimateExpr(output[index]!, estimate)]));
        return this.#leaf(
          node,
          { kind: 'shared' },
          { estimate: { ...estimate, columns, joinWidth: 1 }, isSharedRead: true },
        );
      }
      case 'generate':
      case 'repeat': {
        const input = this.of(node.input);
        const ways = () => [{ below: input.anywhere(), placement: repeated(input.anywhere().placement, node) }];
        return this.#unary(node, estimateCopies(node, input.estimate), ways);
      }
      case 'filter':
        return this.#transparent(node, this.of(node.input, { filter: node.predicates }));
      case 'project':
        return this.#transparent(node, this.of(node.input, { readBy: node.exprs }));
      case 'aggregate':
        return this.#aggregate(node);
      case 'sort':
      case 'limit': {
        const input = this.of(node.input);
        const rows = Math.min(input.estimate.rows, node.kind === 'sort' ? (node.limit ?? Infinity) : node.count);
        const isLocal = node.kind === 'limit' && node.isLocal;
        const ways = () => [
          { below: input.anywhere(), placement: isLocal ? undefined : ({ kind: 'gathered' } as const) },
        ];
        return this.#unary(node, capped({ ...input.estimate, rows }), ways);
      }
      case 'window': {
        const input = this.#leadingRanks(node, this.of(node.input), filter);
        const demand = node.partitionBy.length > 0 ? node.partitionBy : 'gathered';
        return this.#unary(node, estimateWindow(node, input.estimate, filter), () => [{ below: input.best(demand) }]);
      }
      case 'union':
        return unionGroup(
          this.#search,
          node,
          node.inputs.map((input) => this.of(input)),
        );
      case 'join':
        return node.setOperator
          ? setJoinGroup(this.#search, node, this.of(node.left), this.of(node.right))
          : new JoinMemo(this.#search, node, (input) => this.of(input), readBy).root;
      default:
        throw new Error(`a logical plan has no ${node.kind}`);
    }
  }

  #leaf(node: PlanNode, placement: Placement, parts: Omit<GroupParts, 'output' | 'ways'>): Group {
    const build = () => group.estimated(distribute(node, this.#search.planning)[0]!);
    const estimate = onlyColumns(parts.estimate, node.output);
    const group: Group = new Group(this.#search, {
      ...parts,
      estimate,
      output: node.output,
      ways: () => [{ cost: 0, placement, build }],
    });
    return group;
  }

  /** Doris knows where a table's rows are in a stable group, or in one partition (LogicalOlapScanToPhysicalOlapScan). */
  #stored(scan: ScanNode): { placement: Placement; estimate: Estimate; scannedBuckets: number } {
    const { planning } = this.#search;
    const table = planning.catalog.tables.get(scan.tableId)!;
    const partitions = partitionsIn(table, scan);
    const layout = bucketLayoutOf(planning, table, partitions);
    const keys = table.bucketColumns.map((position) => scan.columns[position]!);
    return {
      placement: layout ? { ...hashedBy('stored', keys), home: layout.id } : { kind: 'scattered' },
      estimate: estimateScan(scan, table, this.#search.statistics(table)),
      scannedBuckets: partitions.length * table.bucketCount,
    };
  }

  #scan(scan: ScanNode): Group {
    const { placement, ...parts } = this.#stored(scan);
    return this.#leaf(scan, placement, parts);
  }

  /** Doris folds the rows of an AGGREGATE table as it reads them, so that is no operator of its plan. */
  #aggregate(node: AggregateNode): Group {
    const { input } = node;
    const table = input.kind === 'scan' ? this.#search.planning.catalog.tables.get(input.tableId) : undefined;
    if (input.kind !== 'scan' || table?.model !== 'aggregate' || table.bucketColumns.length === 0)
      return aggregateGroup(this.#search, node, this.of(input));
    const { placement, estimate, scannedBuckets } = this.#stored(input);
    const columns = new Map(estimate.columns);
    for (const { column, arg } of node.aggregates) columns.set(column.id, (arg && columns.get(arg.id)) ?? UNKNOWN);
    return this.#leaf(node, placement, { estimate: { ...estimate, columns }, scannedBuckets });
  }

  /**
   * Under a filter on the rank, Doris drops the rows beyond it before they move (PartitionTopN). A backend gives that up
   * once it has met `partition_topn_max_partitions` partitions, so with more than those nearly all rows move.
   */
  #leadingRanks(node: WindowNode, input: Group, filter: readonly Expr[]): Group {
    const highest = node.calls.length === 1 ? highestRank(node, filter) : Infinity;
    const keys = node.partitionBy.map((column) => estimateExpr(column, input.estimate));
    const partitionCount = keys.reduce(
      (count, { distinct, isUnknown }) => count * (isUnknown ? Infinity : distinct),
      1,
    );
    if (!Number.isSafeInteger(highest) || partitionCount > MAX_TOP_N_PARTITIONS) return input;
    const below = (): Way => input.anywhere();
    const build = (hashed: Layout) =>
      group.estimated(withLeadingRanks(node, highest, below().build(hashed), this.#search.planning));
    const rows = Math.min(input.estimate.rows, partitionCount * highest);
    const group: Group = new Group(this.#search, {
      output: input.output,
      estimate: capped({ ...input.estimate, rows }),
      ways: () => [{ cost: below().cost, placement: below().placement, build }],
    });
    return group;
  }

  /** An operator that costs the same whichever way its input is computed, so that its own cost can be left out. */
  #unary(
    node: UnaryNode,
    estimate: Estimate,
    inputWays: (demand: Demand) => readonly { below: Way; placement?: Placement }[],
    parts?: Pick<GroupParts, 'scannedBuckets' | 'isConstant'>,
  ): Group {
    const ways = (demand: Demand): Way[] =>
      inputWays(demand).map(({ below, placement = below.placement }) => ({
        cost: below.cost,
        placement,
        build: (hashed) => group.estimated(distributeOver(node, below.build(hashed), this.#search.planning)),
      }));
    const group: Group = new Group(this.#search, {
      ...parts,
      output: node.output,
      estimate: onlyColumns(estimate, node.output),
      ways,
    });
    return group;
  }

  /** A filter or projection passes a demand on to its input, but no exchange is put straight below one. */
  #transparent(node: FilterNode | ProjectNode, input: Group): Group {
    const definitions = node.kind === 'project' ? definitionsOf(node) : undefined;
    const passedOn = (demand: Demand): Way[] => {
      if (typeof demand === 'string') return [];
      const sources = demand.map((column) => definitions?.get(column.id) ?? column);
      const below = sources.every(({ kind }) => kind === 'column') ? input.best(sources as Column[]) : undefined;
      return below && !below.sent ? [below] : [];
    };
    const ways = (demand: Demand) =>
      [input.best('any'), ...passedOn(demand)].map((below) => ({
        below,
        placement: node.kind === 'project' ? projected(below.placement, node) : below.placement,
      }));
    const estimate =
      node.kind === 'project' ? estimateProject(node, input.estimate) : estimateFilter(input.estimate, node.predicates);
    return this.#unary(node, estimate, ways, { scannedBuckets: input.scannedBuckets, isConstant: input.isConstant });
  }
}
