/** Rules out the partitions and buckets that a scan's predicates cannot match. */

import { getOrCreate, groupBy, range, sumOf } from '#shared/collections';
import { computedArray } from '#shared/computed-array';
import { type Column, columnsOf, type Expr, idsOf, isCall, literal, readsOnly } from '#shared/plan/expr';
import type { PartitionBounds } from '#shared/plan/load';
import type { PlanNode, ScanNode } from '#shared/plan/nodes';
import { compareBounds, isMaxBound } from '#shared/plan/partitions';
import { mayMatch, type ValueRange } from '#shared/plan/ranges';
import { mapInputs } from '#shared/plan/tree';
import type { Value } from '#shared/types';
import { bucketHash } from '#shared/values/bucket-hash';
import { bucketTypesOf, type Partition, type Table, type Tablet } from '../schema/model.ts';
import type { CatalogState } from '../schema/state.ts';
import { substitute } from './expressions.ts';
import { notionalMatches } from './prune-notional.ts';

/** Doris's `max_distribution_pruner_recursion_depth`. */
const MAX_KEY_COMBINATIONS = 100;

/** The part of a table that a scan reads. It never lists all tablets, so that planning does not cost by the tablet. */
export type ScanScope = Pick<ScanNode, 'partitionIds' | 'tabletIds' | 'buckets'>;

export interface ScannedPartition {
  readonly partition: Partition;
  /** In order. Left out when all are read. */
  readonly buckets?: readonly number[];
}

const exactly = (value: Value): ValueRange =>
  value === null ? { mayBeNull: true, isAllNull: true } : { min: value, max: value, mayBeNull: false };

/** Alternatives, each with the ranges of the leading partition columns. */
function rangesOf(bounds: PartitionBounds): ValueRange[][] {
  if (bounds.kind !== 'range') return bounds.kind === 'list' ? bounds.keys.map((key) => key.map(exactly)) : [[]];
  const [lower, upper] = [bounds.lower[0] ?? null, bounds.upper[0]];
  // With more columns, the first one's upper end belongs to the partition unless the others' are as low as can be.
  const excludesMax = compareBounds(bounds.upper.slice(1), []) === 0;
  return [
    [
      {
        min: (lower as Value) ?? undefined,
        max: isMaxBound(upper) ? undefined : (upper as Value),
        excludesMax,
        mayBeNull: lower === null,
      },
    ],
  ];
}

/** The only values that the predicates leave a column, if they name them. */
function pinnedValues(column: Column, predicates: readonly Expr[]): Value[] | undefined {
  const lists = predicates.flatMap((predicate): Value[][] => {
    if (!isCall(predicate, '=', '<=>', '$in', 'isnull')) return [];
    const [subject, ...items] = predicate.args;
    const values = items.flatMap((item) => (item.kind === 'literal' ? [item.value] : []));
    if (subject?.kind !== 'column' || subject.id !== column.id || values.length < items.length) return [];
    if (predicate.name === 'isnull') return [[null]];
    return [predicate.name === '<=>' ? values : values.filter((value) => value !== null)];
  });
  return lists.toSorted((a, b) => a.length - b.length)[0];
}

function pinnedHashes(table: Table, scan: ScanNode): number[] | undefined {
  let keys: Value[][] = [[]];
  for (const position of table.bucketColumns) {
    const values = pinnedValues(scan.columns[position]!, scan.predicates);
    if (!values || keys.length * values.length > MAX_KEY_COMBINATIONS) return undefined;
    keys = keys.flatMap((key) => values.map((value) => [...key, value]));
  }
  return table.bucketColumns.length === 0 ? undefined : keys.map((key) => bucketHash(key, bucketTypesOf(table)));
}

/** By table id, the names of the partitions of its rule that scans of one plan have read alone. */
type NamedPartitions = Map<number, string[]>;

/**
 * Of the partitions that stand for a rule's, the latest are kept, since they have the rule's present bucket count.
 * Two scans of one partition each can be joined in place only if it is the same one, so each name gets its own.
 */
function withoutUnmatchedNotional(
  table: Table,
  scan: ScanNode,
  partitions: readonly Partition[],
  named: NamedPartitions,
): readonly Partition[] {
  const columns = table.partitionColumns.map((position) => scan.columns[position]!);
  const matches = table.partitionRule && notionalMatches(table, table.partitionRule, columns, scan.predicates);
  if (!matches) return partitions;
  const listedCount = partitions.findLastIndex(({ isNotional }) => !isNotional) + 1;
  const [listed, notional] = [partitions.slice(0, listedCount), partitions.slice(listedCount)];
  if (matches.length !== 1) return [...listed, ...notional.slice(Math.max(0, notional.length - matches.length))];
  const names = getOrCreate(named, table.id, () => []);
  if (!names.includes(matches[0]!)) names.push(matches[0]!);
  const own = notional.at(-1 - names.indexOf(matches[0]!));
  return [...listed, ...(own ? [own] : notional)];
}

/** The partitions whose bounds the predicates may match. */
function withinBounds(table: Table, scan: ScanNode, partitions: readonly Partition[]): readonly Partition[] {
  const columnIds = table.partitionColumns.map((position) => scan.columns[position]!.id);
  // A predicate that rules out nothing by the bounds can still be false by itself.
  if (!scan.predicates.every((predicate) => mayMatch(predicate, () => undefined))) return [];
  const predicates = scan.predicates.filter((one) => columnsOf([one]).some(({ id }) => columnIds.includes(id)));
  if (predicates.length === 0) return partitions;
  const outcomesIn = listOutcomes(table, scan);
  // The keys of a LIST partition settle the predicates that read nothing else.
  const settled = table.partitionKind === 'list' ? partitionPredicates(table, scan) : [];
  const others = predicates.filter((predicate) => !settled.includes(predicate));
  return partitions.filter(
    ({ bounds }) =>
      bounds.kind === 'all' ||
      (outcomesIn(bounds).some((outcome) => outcome !== false) &&
        rangesOf(bounds).some((ranges) => others.every((one) => mayMatch(one, (id) => ranges[columnIds.indexOf(id)])))),
  );
}

/** The scan's predicates that read nothing but its partition columns. */
export function partitionPredicates(table: Table, { columns, predicates }: ScanNode): Expr[] {
  const ids = idsOf(table.partitionColumns.map((position) => columns[position]!));
  return predicates.filter((predicate) => readsOnly(predicate, ids));
}

/** Undefined where that cannot be told. */
type Outcome = boolean | undefined;

/** Whether a predicate holds for the values that some columns have. */
function testOf(predicate: Expr, columns: readonly Column[]): (key: readonly Value[]) => Outcome {
  const [subject, ...items] = predicate.kind === 'call' && predicate.name === '$in' ? predicate.args : [];
  const position = columns.findIndex(({ id }) => subject?.kind === 'column' && id === subject.id);
  // A long list is looked up, and not walked for each key.
  if (position >= 0 && items.every((item) => item.kind === 'literal')) {
    const listed = new Set(items.map(({ value }) => value));
    return (key) => key[position] !== null && listed.has(key[position]!);
  }
  return (key) => {
    const outcome = substitute(predicate, new Map(columns.map(({ id, type }, at) => [id, literal(key[at]!, type)])));
    return outcome.kind === 'literal' ? outcome.value === true : undefined;
  };
}

/** For each key of a LIST partition, whether those predicates hold. */
export function listOutcomes(table: Table, scan: ScanNode): (bounds: PartitionBounds) => Outcome[] {
  const columns = table.partitionColumns.map((position) => scan.columns[position]!);
  const tests = partitionPredicates(table, scan).map((predicate) => testOf(predicate, columns));
  const outcomeOf = (key: readonly Value[]): Outcome => {
    const outcomes = tests.map((test) => test(key));
    return outcomes.includes(false) ? false : outcomes.every(Boolean) || undefined;
  };
  return (bounds) => (bounds.kind === 'list' ? bounds.keys.map(outcomeOf) : [undefined]);
}

const groupings = new WeakMap<readonly Partition[], ReadonlyMap<number, readonly Partition[]>>();
const byBucketCount = (partitions: readonly Partition[]): ReadonlyMap<number, readonly Partition[]> =>
  getOrCreate(groupings, partitions, () => groupBy(partitions, ({ tablets }) => tablets.length));

function pinnedBuckets(table: Table, scan: ScanNode, partitions: readonly Partition[]): ScanScope['buckets'] {
  const hashes = pinnedHashes(table, scan);
  if (!hashes) return scan.buckets ?? {};
  return Object.fromEntries(
    [...byBucketCount(partitions).keys()].map((count) => {
      const pinned = [...new Set(hashes.map((hash) => hash % count))].sort((a, b) => a - b);
      return [count, pinned.filter((bucket) => scan.buckets?.[count]?.includes(bucket) ?? true)];
    }),
  );
}

/** By the ids that a scan lists. A search asks about one scan many times, and a table may have thousands of partitions. */
const lastFound = new WeakMap<
  ScanScope['partitionIds'],
  { among: Table['partitions']; partitions: Table['partitions'] }
>();

/** What is left of a scan's scope once its predicates have ruled out all that they can. */
export function prunedScope(table: Table, scan: ScanNode, named: NamedPartitions = new Map()): ScanScope {
  const candidates = partitionsIn(table, scan);
  const partitions = withoutUnmatchedNotional(table, scan, withinBounds(table, scan, candidates), named);
  const isNarrowed = partitions.length < candidates.length;
  const partitionIds = isNarrowed ? partitions.map(({ id }) => id) : scan.partitionIds;
  if (isNarrowed) lastFound.set(partitionIds, { among: table.partitions, partitions });
  return { partitionIds, tabletIds: scan.tabletIds, buckets: pinnedBuckets(table, scan, partitions) };
}

export function partitionsIn(table: Table, { partitionIds }: ScanScope): readonly Partition[] {
  const last = lastFound.get(partitionIds);
  if (last?.among === table.partitions) return last.partitions;
  const ids = new Set(partitionIds);
  const partitions = table.partitions.filter(({ id }) => ids.has(id));
  lastFound.set(partitionIds, { among: table.partitions, partitions });
  return partitions;
}

export function scannedPartitions(table: Table, scope: ScanScope): ScannedPartition[] {
  const namedIds = scope.tabletIds && new Set(scope.tabletIds);
  return partitionsIn(table, scope).map((partition) => {
    const { tablets } = partition;
    const buckets = scope.buckets?.[tablets.length];
    if (!namedIds) return { partition, buckets };
    return { partition, buckets: (buckets ?? range(tablets.length)).filter((at) => namedIds.has(tablets[at]!.id)) };
  });
}

export function scannedTabletCount(table: Table, scope: ScanScope): number {
  if (scope.tabletIds) return tabletIdsOf(table, scope).length;
  return sumOf(
    [...byBucketCount(partitionsIn(table, scope))],
    ([bucketCount, { length }]) => length * (scope.buckets?.[bucketCount]?.length ?? bucketCount),
  );
}

export const scannedTablets = ({ partition: { tablets }, buckets }: ScannedPartition): readonly Tablet[] =>
  buckets ? computedArray(buckets.length, (index) => tablets[buckets[index]!]!) : tablets;

export const tabletIdsOf = (table: Table, scope: ScanScope): number[] =>
  scannedPartitions(table, scope).flatMap((scanned) => scannedTablets(scanned).map(({ id }) => id));

/**
 * As in Doris, a partition that was never written is not read, so a table with rows in only one is joined as if it had no
 * other. A table without any rows keeps all, since its plan is asked for to learn what it will be.
 */
function withoutUnwritten(table: Table, scan: ScanNode): ScanNode {
  const partitions = partitionsIn(table, scan);
  if (partitions.length < 2 || partitions[0]!.isUnplaced) return scan;
  const written = partitions.filter(
    ({ version, tablets }) => version > 1 || tablets.some(({ rowsets }) => rowsets.length > 0),
  );
  return [0, partitions.length].includes(written.length)
    ? scan
    : { ...scan, partitionIds: written.map(({ id }) => id) };
}

/** Narrows every scan to the partitions and buckets that may hold its rows. */
export function pruneTablets(
  node: PlanNode,
  schema: CatalogState,
  prunesEmpty: boolean,
  named: NamedPartitions = new Map(),
): PlanNode {
  if (node.kind !== 'scan') return mapInputs(node, (input) => pruneTablets(input, schema, prunesEmpty, named));
  const table = schema.tables.get(node.tableId)!;
  return { ...node, ...prunedScope(table, prunesEmpty ? withoutUnwritten(table, node) : node, named) };
}
