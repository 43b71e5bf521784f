/** The rows of every operator but a filter and a join, as Doris's StatsCalculator has them. */
import { sumOf } from '#shared/collections';
import { type Column, columnsOf, type Expr, isCall } from '#shared/plan/expr';
import {
  type AggregateNode,
  type GenerateNode,
  isRank,
  type ProjectNode,
  type RepeatNode,
  type ScanNode,
  type UnionNode,
  type WindowNode,
} from '#shared/plan/nodes';
import { isMaxBound } from '#shared/plan/partitions';
import type { SqlType, Value } from '#shared/types';
import { listOutcomes, partitionPredicates, partitionsIn } from '../../logical/prune-tablets.ts';
import { livePartitions, type Partition, type Table } from '../../schema/model.ts';
import { type ColumnFigures, rowsIn, type TableStatistics } from '../statistics.ts';
import { type ColumnEstimate, capped, type Estimate, known, positionOf, typeBytes, UNKNOWN } from './estimate.ts';
import { estimateExpr } from './expressions.ts';
import { estimateFilter } from './filters.ts';
import { union } from './ranges.ts';

const UNKNOWN_TOP_SHARE = 0.5;
const UNKNOWN_GROUP_SHARE = 1 / 3;
/** `generate_stats_factor`. */
const ROWS_PER_GENERATED_COLUMN = 5;
const GROUP_COLUMN_CORRELATION = 0.75;

const placed = (value: Value | undefined, type: SqlType, otherwise: number): number =>
  value === undefined || value === null ? otherwise : positionOf(value, type);

function storedColumn(figures: ColumnFigures | undefined, type: SqlType, tableRows: number): ColumnEstimate {
  if (figures?.distinct === undefined) return UNKNOWN;
  return known(figures.distinct, figures.bytes ? figures.bytes / tableRows : typeBytes(type), {
    nulls: figures.nulls ?? 0,
    min: placed(figures.min, type, -Infinity),
    max: placed(figures.max, type, Infinity),
    isStored: true,
  });
}

/** The first partition column lies within the partitions that are read, so a filter does not count them twice. */
function withinPartitions(column: ColumnEstimate, type: SqlType, partitions: readonly Partition[]): ColumnEstimate {
  if (column.isUnknown) return column;
  let [min, max] = [Infinity, -Infinity];
  const include = (end: number): void => {
    min = Math.min(min, end);
    max = Math.max(max, end);
  };
  for (const { bounds } of partitions) {
    if (bounds.kind === 'all') return column;
    if (bounds.kind === 'list') {
      for (const [key] of bounds.keys) if (key !== null) include(placed(key, type, 0));
    } else {
      const [[lower], [upper]] = [bounds.lower, bounds.upper];
      include(placed(lower as Value, type, -Infinity));
      include(isMaxBound(upper) ? Infinity : placed(upper, type, Infinity));
    }
  }
  if (min > max) return column;
  const isApart = min > column.max || max < column.min;
  return { ...column, min: isApart ? min : Math.max(min, column.min), max: isApart ? max : Math.min(max, column.max) };
}

/** Pruned partitions lower the estimate, and pruned buckets do not. */
export function estimateScan(scan: ScanNode, table: Table, statistics: TableStatistics): Estimate {
  const tableRows = Math.max(1, statistics.rows);
  const partitions = partitionsIn(table, scan);
  const isWhole = partitions.length >= livePartitions(table).length;
  const rowsOf = rowsIn(statistics, table);
  const rows = isWhole ? tableRows : sumOf(partitions, (partition) => rowsOf(partition, partition.tablets));
  const columns = scan.columns.map(({ id, type }, position): [number, ColumnEstimate] => {
    const column = { ...storedColumn(statistics.columns[position], type, tableRows), scannedRows: rows };
    const isNarrowed = !isWhole && position === table.partitionColumns[0];
    return [id, isNarrowed ? withinPartitions(column, type, partitions) : column];
  });
  // Doris drops the predicates that hold for every key of the LIST partitions that are left (PartitionPruner).
  const outcomesIn = listOutcomes(table, scan);
  const isSettled =
    table.partitionKind === 'list' &&
    partitions.every(({ bounds, isNotional }) => (isNotional ? !isWhole : outcomesIn(bounds).every(Boolean)));
  const settled = isSettled ? partitionPredicates(table, scan) : [];
  const predicates = scan.predicates.filter((predicate) => !settled.includes(predicate));
  return estimateFilter(capped({ rows, columns: new Map(columns), joinWidth: 1 }), predicates);
}

/** Rows of which nothing is known but their number. */
export const estimateRows = (rows: number, output: readonly Column[]): Estimate => ({
  rows,
  columns: new Map(output.map(({ id, type }) => [id, known(rows, typeBytes(type))])),
  joinWidth: 1,
});

export const estimateUnknown = (rows: number, output: readonly Column[]): Estimate => ({
  rows,
  columns: new Map(output.map(({ id }) => [id, UNKNOWN])),
  joinWidth: 1,
});

/** To Doris, a key of some grouping sets is the column itself, with no more values for the NULLs. */
export function estimateCopies(node: GenerateNode | RepeatNode, input: Estimate): Estimate {
  const copies = node.kind === 'repeat' ? node.sets.length : node.added.length * ROWS_PER_GENERATED_COLUMN;
  const rows = input.rows * copies;
  const columns = new Map(input.columns);
  for (const [index, { id, type }] of node.added.entries()) {
    if (node.kind === 'generate') columns.set(id, known(rows, typeBytes(type)));
    else columns.set(id, input.columns.get(columnsOf(node.sets.map((set) => set[index]!))[0]?.id ?? -1) ?? UNKNOWN);
  }
  return { rows, columns, joinWidth: 1 };
}

export function estimateProject({ output, exprs }: ProjectNode, input: Estimate): Estimate {
  const columns = new Map(output.map(({ id }, index) => [id, estimateExpr(exprs[index]!, input)]));
  return capped({ ...input, columns });
}

export function groupCount(groups: readonly Column[], input: Estimate): number {
  if (groups.length === 0) return 1;
  const columns = groups.map((column) => estimateExpr(column, input));
  const counts = columns.map(({ distinct }) => distinct).sort((a, b) => b - a);
  const combinations = columns.some(({ isUnknown }) => isUnknown)
    ? input.rows * UNKNOWN_GROUP_SHARE
    : counts.reduce((all, count, index) => all * Math.max(1, count * GROUP_COLUMN_CORRELATION ** (index + 1)));
  return Math.min(input.rows, Math.max(1, combinations));
}

export function estimateAggregate({ groups, aggregates }: AggregateNode, input: Estimate): Estimate {
  const columns = new Map(groups.map((column) => [column.id, estimateExpr(column, input)]));
  for (const { column, name, arg } of aggregates) {
    const picked = arg && ['min', 'max', 'any', 'last'].includes(name) ? estimateExpr(arg, input) : UNKNOWN;
    const unknown = { ...UNKNOWN, bytes: typeBytes(column.type), aggregate: name };
    columns.set(column.id, picked.isUnknown ? unknown : { ...picked, isStored: false });
  }
  return capped({ rows: groupCount(groups, input), columns, joinWidth: 1 });
}

/** The highest rank that the filter above a window keeps, if the window does nothing but rank. */
export function highestRank({ calls }: WindowNode, filter: readonly Expr[]): number {
  if (!calls.every(isRank)) return Infinity;
  const bounds = filter.flatMap((test) => {
    const [subject, bound] = isCall(test, '<', '<=', '=') ? test.args : [];
    const isOnRank = subject?.kind === 'column' && calls.some(({ column }) => column.id === subject.id);
    return isOnRank && bound?.kind === 'literal' ? Number(bound.value) - Number(isCall(test, '<')) : [];
  });
  return Math.max(1, Math.min(...bounds));
}

/** Given a filter on the rank, Doris first drops the rows beyond it (CreatePartitionTopNFromWindow). */
export function estimateWindow(node: WindowNode, all: Estimate, filter: readonly Expr[]): Estimate {
  const { calls, partitionBy } = node;
  const counts = partitionBy.map((column) => estimateExpr(column, all)).filter(({ isUnknown }) => !isUnknown);
  const partitions = Math.max(1, ...counts.map(({ distinct }) => distinct));
  const rank = highestRank(node, filter);
  const isGuess = rank < Infinity && counts.length === 0 && partitionBy.length > 0;
  const input = capped({
    ...all,
    rows: isGuess ? all.rows * UNKNOWN_TOP_SHARE : Math.min(all.rows, partitions * rank),
  });
  const columns = new Map(input.columns);
  for (const { column, name } of calls) {
    const isRanking = counts.length > 0 && !['count', 'sum', 'min', 'max'].includes(name);
    const figures = isRanking ? known(input.rows / partitions, 1, { min: 0, max: input.rows }) : known(1, 1);
    columns.set(column.id, figures);
  }
  return { ...input, columns, joinWidth: 1 };
}

export function estimateUnion({ output, sources }: UnionNode, inputs: readonly Estimate[]): Estimate {
  const rows = sumOf(inputs, (input) => input.rows);
  const united = (a: ColumnEstimate, b: ColumnEstimate): ColumnEstimate => {
    if (a.isUnknown || b.isUnknown) return a;
    const range = union(a, b);
    return known(range.distinct, (a.bytes + b.bytes) / 2, { ...range, nulls: a.nulls + b.nulls });
  };
  const columns = output.map(({ id }, position): [number, ColumnEstimate] => [
    id,
    {
      ...inputs.map((input, index) => estimateExpr(sources[index]![position]!, input)).reduce(united),
      isStored: false,
    },
  ]);
  return capped({ rows, columns: new Map(columns), joinWidth: 1 });
}
