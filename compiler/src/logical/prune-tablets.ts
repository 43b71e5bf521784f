/** Rules out the partitions and buckets that a scan's predicates cannot match. */

import { getOrCreate, split } from '#shared/collections';
import { type Column, type Expr, isCall } from '#shared/plan/expr';
import type { PartitionBounds } from '#shared/plan/load';
import { mapInputs, type PlanNode, type ScanNode } from '#shared/plan/nodes';
import { compareBounds, isMaxBound } from '#shared/plan/partitions';
import { mayMatch, type ValueRange } from '#shared/plan/ranges';
import type { Value } from '#shared/types';
import { bucketHash } from '#shared/values/bucket-hash';
import { bucketTypesOf, type Partition, type Table, type Tablet } from '../schema/model.ts';
import type { CatalogState } from '../schema/state.ts';
import { notionalMatches } from './prune-notional.ts';

/** Doris's `max_distribution_pruner_recursion_depth`. */
const MAX_KEY_COMBINATIONS = 100;

export interface SelectedPartition {
  readonly partition: Partition;
  /** By bucket; undefined where the bucket is ruled out. */
  readonly tablets: readonly (Tablet | undefined)[];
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
  partitions: Partition[],
  named: NamedPartitions,
): Partition[] {
  const columns = table.partitionColumns.map((position) => scan.columns[position]!);
  const matches = table.partitionRule && notionalMatches(table, table.partitionRule, columns, scan.predicates);
  if (!matches) return partitions;
  const [notional, listed] = split(partitions, ({ isNotional }) => isNotional === true);
  if (matches.length !== 1) return [...listed, ...notional.slice(Math.max(0, notional.length - matches.length))];
  const names = getOrCreate(named, table.id, () => []);
  if (!names.includes(matches[0]!)) names.push(matches[0]!);
  const own = notional.at(-1 - names.indexOf(matches[0]!));
  return [...listed, ...(own ? [own] : notional)];
}

export function selectTablets(table: Table, scan: ScanNode, named: NamedPartitions = new Map()): SelectedPartition[] {
  const partitionIds = new Set(scan.partitionIds);
  const columnIds = table.partitionColumns.map((position) => scan.columns[position]!.id);
  const mayHoldRows = ({ bounds }: Partition): boolean =>
    rangesOf(bounds).some((ranges) =>
      scan.predicates.every((predicate) => mayMatch(predicate, (id) => ranges[columnIds.indexOf(id)])),
    );
  const hashes = pinnedHashes(table, scan);
  const candidates = table.partitions.filter((partition) => partitionIds.has(partition.id) && mayHoldRows(partition));
  return withoutUnmatchedNotional(table, scan, candidates, named).map((partition) => {
    const buckets = hashes && new Set(hashes.map((hash) => hash % partition.tablets.length));
    const isRead = (tablet: Tablet, bucket: number): boolean =>
      (buckets?.has(bucket) ?? true) && (scan.tabletIds?.includes(tablet.id) ?? true);
    return {
      partition,
      tablets: partition.tablets.map((tablet, bucket) => (isRead(tablet, bucket) ? tablet : undefined)),
    };
  });
}

/** The tablets that a scan names, whatever its predicates are. */
export function tabletsOf(table: Table, { partitionIds, tabletIds }: ScanNode): SelectedPartition[] {
  const [partitions, tablets] = [new Set(partitionIds), tabletIds && new Set(tabletIds)];
  return table.partitions
    .filter(({ id }) => partitions.has(id))
    .map((partition) => ({
      partition,
      tablets: tablets ? partition.tablets.map((one) => (tablets.has(one.id) ? one : undefined)) : partition.tablets,
    }));
}

/** Narrows every scan to the partitions and tablets that may hold its rows. */
export function pruneTablets(node: PlanNode, schema: CatalogState, named: NamedPartitions = new Map()): PlanNode {
  if (node.kind !== 'scan') return mapInputs(node, (input) => pruneTablets(input, schema, named));
  const selected = selectTablets(schema.tables.get(node.tableId)!, node, named);
  const tablets = selected.flatMap((entry) => entry.tablets);
  return {
    ...node,
    partitionIds: selected.map(({ partition }) => partition.id),
    tabletIds: tablets.includes(undefined) ? tablets.flatMap((tablet) => tablet?.id ?? []) : undefined,
  };
}
