/** What the design tools report and search on, read from the nodes of a finished plan. */

import type { BoundWrite } from '#compiler/bind/written-rows';
import { describeExprWith } from '#compiler/explain/describe-expr';
import { joinName } from '#compiler/explain/explain';
import { explainShape } from '#compiler/explain/shape';
import { dependsOnOrder, exprsOf, writtenKeys } from '#compiler/logical/builders';
import { partitionsIn, scannedTabletCount } from '#compiler/logical/prune-tablets';
import type { Table } from '#compiler/schema/model';
import { groupBy, mergeClasses, minBy, sumOf, uniqueBy } from '#shared/collections';
import { type Column, columnsOf, type Expr, idsOf, isCall, isVolatile } from '#shared/plan/expr';
import type { Fix, JoinKind, JoinNode, PlanNode, ScanNode, SharedReadNode } from '#shared/plan/nodes';
import { STRATEGY_NAMES } from '#shared/plan/strategies';
import { inputsOf } from '#shared/plan/tree';
import type { SqlType } from '#shared/types';
import { canShareGroup } from '#shared/values/bucket-hash';
import type { Query } from '../workload/queries.ts';
import { type TableKey, tableKey } from '../workload/tables.ts';
import { forecastOf, type PlanForecast } from './plan-forecast.ts';
import { type PlanReader, scansBelow } from './plan-reader.ts';

export interface JoinEnd {
  readonly id: TableKey;
  readonly name: string;
}

/** The table behind each input of a join. */
export interface JoinEnds {
  readonly tables: readonly [JoinEnd, JoinEnd];
  /** False if an input's largest table stands for it, as where its key is no table's column. */
  readonly isDirect: boolean;
}

/** For an input such as a list of constants. */
const NO_TABLE: JoinEnd = { id: '', name: '(no table)' };

export interface JoinSummary {
  readonly kind: string;
  /** In the words of Doris's EXPLAIN, or NESTED_LOOP. */
  readonly strategy: string;
  readonly tables: readonly string[];
  readonly condition: string;
  /** These three are left out for a join that is colocated. */
  readonly cause?: string;
  readonly reason?: string;
  readonly fix?: () => Fix;
  /** Whether it equates only columns whose types no group can hold together. */
  readonly hasTypeMismatch: boolean;
  /** Its only key, if that has hot values, for which Doris may rewrite the join. */
  readonly hotKey?: string;
  ends(): JoinEnds;
}

/** The same for two joins that differ only in the order of their equalities and of the sides of those. */
export const conditionKey = ({ condition, tables }: Pick<JoinSummary, 'condition' | 'tables'>): string =>
  condition
    .split(' AND ')
    .map((equality) => equality.split(' = ').sort().join())
    .sort()
    .join() || tables.join();

/** One reading of a table of the schema by a query. Columns are given by their positions. */
export interface ScanSummary {
  readonly table: TableKey;
  /** The columns that joins compare. Those with the same `link`, in any scan of the query, must be equal. */
  readonly joined: readonly { readonly position: number; readonly link: number }[];
  /** The columns of each GROUP BY, DISTINCT and PARTITION BY. */
  readonly grouped: readonly (readonly number[])[];
  readonly read: readonly number[];
  /** The columns that the query does more with than pass on. */
  readonly computed: readonly number[];
  /** The columns that a filter sets to one value or a few. */
  readonly pinned: readonly number[];
  readonly partitionCount: number;
  readonly skipsBuckets: boolean;
}

export interface PlanSummary {
  /** In the order in which they run. */
  readonly joins: readonly JoinSummary[];
  /** The most joins that follow one another with no other operator between them. */
  readonly mostJoinsInRow: number;
  /** For each UNION that moves rows, the tables that those rows come from. */
  readonly movingUnions: readonly (readonly string[])[];
  readonly scans: readonly ScanSummary[];
  /** The scans and the table that is written. Writing a column counts as joining it, since equal keys save an exchange. */
  readonly uses: readonly ScanSummary[];
  /** The lines of EXPLAIN SHAPE PLAN. */
  shape(): string[];
  forecast(): PlanForecast;
  /** Whether the statement writes rows, and has to move them to their buckets first. */
  readonly movesWrittenRows: boolean;
  /** Whether the order of rows, or chance, can change the answer. */
  readonly mayVary: boolean;
}

/** Whether the node's rows can depend on the order of its input, or on chance. */
function mayVary(node: PlanNode): boolean {
  if (node.kind === 'limit' || node.kind === 'window') return true;
  if (node.kind === 'aggregate' && node.aggregates.some(dependsOnOrder)) return true;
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

const pinnedBy = (predicate: Expr): Column[] =>
  isCall(predicate, '=', '<=>', '$in') && predicate.args.slice(1).every(({ kind }) => kind === 'literal')
    ? predicate.args.filter((arg) => arg.kind === 'column')
    : [];

/** Doris rounds a hot value's share to two decimals, so it never learns of a smaller one. */
const LEAST_HOT_SHARE = 0.005;

/** As in Doris's rule SkewJoin, which looks at the side that is kept, or for an inner join at either. */
function hotKeyOf({ joinKind, keys, hint }: JoinNode, reader: PlanReader): string | undefined {
  const [key, second] = keys;
  if (!key || second || hint) return undefined;
  const sides: Partial<Record<JoinKind, Expr[]>> = {
    inner: [key.left, key.right],
    left: [key.left],
    right: [key.right],
  };
  const origins = (sides[joinKind] ?? []).flatMap(
    (side) => (side.kind === 'column' && reader.estimator.originOf(side)) || [],
  );
  const hot = origins.find(({ table, position }) =>
    reader.knowledge.of(table).columns[position]?.hotValues?.some(({ share }) => share >= LEAST_HOT_SHARE),
  );
  return hot && `${hot.table.name}.${hot.table.columns[hot.position]!.name}`;
}

/** Colo does not follow that rule, so it can only say that the plan is in doubt. */
export function hotKeyDoubt({ bound }: Query, { joins }: PlanSummary): string | undefined {
  const key = joins.find(({ hotKey, strategy }) => hotKey && strategy !== STRATEGY_NAMES.broadcast)?.hotKey;
  if (key === undefined || bound?.settings.planner !== 'doris') return undefined;
  return `${key} has hot values, and once Doris's statistics have them it may broadcast or salt the join on it, even a colocated one`;
}

/** With those of the shared results that it reads, which are computed elsewhere in the plan. */
function tablesBehind(root: PlanNode, reader: PlanReader, follows = (_: SharedReadNode): boolean => true): Table[] {
  const seenIds = new Set<number>();
  const visit = (node: PlanNode): Table[] => {
    if (node.kind === 'scan') return [reader.tableOf(node)];
    if (node.kind !== 'sharedRead') return inputsOf(node).flatMap(visit);
    if (!follows(node) || seenIds.has(node.sharedId)) return [];
    seenIds.add(node.sharedId);
    return visit(reader.producerOf(node));
  };
  return visit(root);
}

/** The keys may come from several tables of an input. The pair of tables that has the most of them then counts. */
function endsOf({ keys, left, right, refusal }: JoinNode, reader: PlanReader): JoinEnds {
  const tableIn = (expr: Expr): Table | undefined =>
    columnsOf([expr]).flatMap((column) => reader.estimator.originOf(column)?.table ?? [])[0];
  const pairs = writtenKeys(keys, left, right).map((key) => [tableIn(key.left), tableIn(key.right)]);
  const alike = [...groupBy(pairs, (pair) => pair.map((table) => table?.id).join()).values()];
  const known = (own: typeof pairs): number => own[0]!.filter(Boolean).length;
  const [[first = []] = []] = alike.sort((a, b) => known(b) - known(a) || b.length - a.length);
  // A WITH query that is joined back to one of its own dimensions moves its own rows, and not that table's.
  const best = refusal?.cause === 'shared' && first[0] === first[1] ? [] : first;
  const endOf = (input: PlanNode, keyTable: Table | undefined): JoinEnd => {
    const table = keyTable ?? minBy(tablesBehind(input, reader), (one) => -reader.knowledge.of(one).rows);
    return table
      ? { id: tableKey(reader.catalog.databases.get(table.databaseId)!.name, table.name), name: table.name }
      : NO_TABLE;
  };
  return {
    tables: [endOf(left, best[0]), endOf(right, best[1])],
    isDirect: best[0] !== undefined && best[1] !== undefined,
  };
}

function summarizeJoin(join: JoinNode, reader: PlanReader): JoinSummary {
  const { conditions, strategy, refusal } = join;
  const keys = writtenKeys(join.keys, join.left, join.right);
  const storedColumnOf = (column: Column): { name: string; type: SqlType } | undefined => {
    const origin = reader.estimator.originOf(column);
    const stored = origin?.table.columns[origin.position];
    return stored && { name: `${origin!.table.name}.${stored.name}`, type: stored.type };
  };
  const textOf = (expr: Expr): string => describeExprWith(expr, (column) => (storedColumnOf(column) ?? column).name);
  const typesIn = (expr: Expr): SqlType[] => columnsOf([expr]).flatMap((column) => storedColumnOf(column)?.type ?? []);
  const typesFit = keys.flatMap(({ left, right }) =>
    typesIn(left).flatMap((one) => typesIn(right).map((other) => canShareGroup(one, other))),
  );
  const equalities = keys.map((key) => `${textOf(key.left)} ${key.nullSafe ? '<=>' : '='} ${textOf(key.right)}`);
  return {
    kind: joinName(join),
    strategy: keys.length > 0 ? STRATEGY_NAMES[strategy!] : 'NESTED_LOOP',
    tables: [...new Set(tablesBehind(join, reader, ({ madeFor }) => madeFor !== undefined).map(({ name }) => name))],
    condition: (keys.length > 0 ? equalities : conditions.map(textOf)).join(' AND '),
    cause: refusal?.cause,
    reason: refusal?.message,
    fix: refusal && (() => refusal.fix()),
    hotKey: hotKeyOf(join, reader),
    ends: () => endsOf(join, reader),
    hasTypeMismatch: typesFit.length > 0 && !typesFit.includes(true),
  };
}

const joinsInRow = (node: PlanNode): number =>
  ['join', 'exchange', 'project'].includes(node.kind)
    ? Number(node.kind === 'join') + sumOf(inputsOf(node), joinsInRow)
    : 0;

/** The join above a UNION may be called colocated although the UNION has sent a branch to another's buckets. */
function tablesMovedBy(node: PlanNode, reader: PlanReader): string[] {
  const exchanges = node.kind === 'union' ? node.inputs.filter(({ kind }) => kind === 'exchange') : [];
  return [...new Set(exchanges.flatMap(scansBelow).map((scan) => reader.tableOf(scan).name))];
}

/** `keyOf` gives nothing for a table that is not one of the schema's. */
export function summarize(
  reader: PlanReader,
  keyOf: (table: Table) => TableKey | undefined,
  write?: BoundWrite,
): PlanSummary {
  const { nodes } = reader;
  const classes = mergeClasses(
    [...nodes.flatMap(equalColumnsOf), ...(write?.sources.map((column) => [column]) ?? [])],
    (column) => column.id,
  );
  const links = new Map(classes.flatMap((members, link) => members.map(({ id }) => [id, link])));
  const joins = nodes.filter((node) => node.kind === 'join');
  const linksOfJoins = new Set(joins.flatMap(equalColumnsOf).map(([column]) => links.get(column!.id)));
  const groupings = nodes.flatMap(groupingsOf);
  const computed = nodes.flatMap(computedColumnsOf);

  const summarizeScan = (scan: ScanNode, joinedLinks: ReadonlySet<number | undefined>): ScanSummary[] => {
    const table = reader.tableOf(scan);
    const key = keyOf(table);
    if (key === undefined) return [];
    const listed = scan.columns.slice(0, table.columns.length);
    const positionsOf = (columns: readonly Column[]): number[] => {
      const ids = idsOf(columns.flatMap((column) => classes[links.get(column.id) ?? -1] ?? column));
      return listed.flatMap(({ id }, position) => (ids.has(id) ? position : []));
    };
    const tabletCount = sumOf(partitionsIn(table, scan), ({ tablets }) => tablets.length);
    return [
      {
        table: key,
        joined: listed.flatMap(({ id }, position) =>
          joinedLinks.has(links.get(id)) ? { position, link: links.get(id)! } : [],
        ),
        grouped: uniqueBy(groupings.map(positionsOf), String).filter((positions) => positions.length > 0),
        read: positionsOf(columnsOf([...scan.output, ...scan.predicates])),
        computed: positionsOf(computed),
        pinned: positionsOf(scan.predicates.flatMap(pinnedBy)),
        partitionCount: scan.partitionIds.length,
        skipsBuckets: scannedTabletCount(table, scan) < tabletCount,
      },
    ];
  };
  const scansWith = (joinedLinks: ReadonlySet<number | undefined>): ScanSummary[] =>
    scansBelow(reader.root).flatMap((scan) => summarizeScan(scan, joinedLinks));
  const usesWith = ({ table, sources }: BoundWrite, key: TableKey): ScanSummary[] => {
    const bucketColumns = scansBelow(reader.root).flatMap((scan) =>
      reader.tableOf(scan).bucketColumns.map((at) => scan.columns[at]!),
    );
    // Only a column by which rows lie already, at some point of the plan or in the table, could save the exchange.
    const placing = [...bucketColumns, ...groupings.flat(), ...table.bucketColumns.map((at) => sources[at]!)];
    const useful = new Set([...linksOfJoins, ...placing.map(({ id }) => links.get(id))]);
    const joined = sources.flatMap(({ id }, position) =>
      useful.has(links.get(id)) ? { position, link: links.get(id)! } : [],
    );
    const unread = { grouped: [], read: [], computed: [], pinned: [], partitionCount: 0, skipsBuckets: false };
    return [
      ...scansWith(new Set([...linksOfJoins, ...joined.map(({ link }) => link)])),
      { table: key, joined, ...unread },
    ];
  };
  const scans = scansWith(linksOfJoins);
  const writtenKey = write && !write.rewrite ? keyOf(write.table) : undefined;
  return {
    joins: joins.map((join) => summarizeJoin(join, reader)),
    mostJoinsInRow: Math.max(0, ...joins.map(joinsInRow)),
    movingUnions: nodes.map((node) => tablesMovedBy(node, reader)).filter((tables) => tables.length > 0),
    shape: () => explainShape(reader.root, reader.catalog),
    scans,
    uses: writtenKey === undefined ? scans : usesWith(write!, writtenKey),
    forecast: () => forecastOf(reader),
    movesWrittenRows: reader.writeExchange !== undefined,
    mayVary: nodes.some(mayVary),
  };
}
