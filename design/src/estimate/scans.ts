/** The rows that a scan reads, and those that pass its predicates. */
import { livePartitions, type Table } from '#compiler/schema/model';
import { rowsIn } from '#compiler/statistics/statistics';
import { split, sumOf } from '#shared/collections';
import { type Column, type ColumnId, columnsOf, type Expr, idsOf, isCall, readsOnly } from '#shared/plan/expr';
import type { ScanNode } from '#shared/plan/nodes';
import { isTemporal } from '#shared/types';
import type { Guess } from './basis.ts';
import { allOf, filtered, placeOf, stepOf } from './filters.ts';
import { placesPerDay } from './functions.ts';
import { isScaled, type Knowledge, type ScanCounts, type TableKnowledge } from './knowledge.ts';
import { hasVaryingWidth, type Relation, typicalBytes, type Values, valuesOf, withValues } from './relation.ts';

/** In standard deviations. */
const CHANCE = 3;

export function wholeTable(scan: ScanNode, table: Table, known: TableKnowledge): Relation {
  const rows = Math.max(1, known.rows);
  const read = idsOf(columnsOf([...scan.output, ...scan.predicates]));
  const columns = new Map<ColumnId, Values>();
  for (const [position, { id, type }] of scan.columns.entries()) {
    if (!read.has(id)) continue;
    const figures = known.columns[position];
    const distinct = Math.max(1, Math.min(rows, figures?.distinct ?? rows));
    columns.set(id, {
      ...{ distinct, domain: distinct, min: placeOf(figures?.min, type), max: placeOf(figures?.max, type) },
      nullShare: Math.min(1, (figures?.nulls ?? 0) / rows),
      hotValues: figures?.hotValues,
      bytes: hasVaryingWidth(type) && figures?.bytes !== undefined ? figures.bytes / rows : typicalBytes(type),
      // A hidden column is none of the table's.
      origin:
        position >= table.columns.length
          ? undefined
          : {
              table,
              position,
              scan,
              isGuessed: figures?.distinct === undefined || figures.isGuessed === true,
              isWidthGuessed: hasVaryingWidth(type) && (figures?.bytes === undefined || figures.isGuessed === true),
            },
    });
  }
  const guesses: Guess[] = known.isGuessed ? [{ statistic: 'row_count', table: table.name }] : [];
  return { rows: known.rows, columns, guesses };
}

/** The share of the table's rows that lie in the partitions that the scan reads. */
export function partitionShare({ partitionIds }: ScanNode, table: Table, known: TableKnowledge): number {
  const partitions = livePartitions(table);
  if (partitionIds.length >= partitions.length || known.rows === 0) return 1;
  const [ids, rowsOf] = [new Set(partitionIds), rowsIn(known, table)];
  return Math.min(1, sumOf(partitions, (one) => (ids.has(one.id) ? rowsOf(one, one.tablets) : 0)) / known.rows);
}

/** The first and the last day that a column of times has in the relation. */
function daysOf(column: Column, relation: Relation): readonly [number, number] {
  const { min = NaN, max = NaN } = isTemporal(column.type) ? valuesOf(column, relation) : {};
  return [min / placesPerDay(column.type), max / placesPerDay(column.type)];
}

/** A time that spans the same days as the partition column, as `created` does those of `dt`, is taken to follow it. */
function isOnSameDays(predicate: Expr, onPartitions: readonly Expr[], whole: Relation): boolean {
  const [[column, ...others], [partitionColumn]] = [columnsOf([predicate]), columnsOf(onPartitions)];
  if (!column || !partitionColumn || others.length > 0 || !isCall(predicate, '<', '<=', '>', '>=')) return false;
  const [own, theirs] = [daysOf(column, whole), daysOf(partitionColumn, whole)];
  return own.every((day, end) => Math.abs(day - theirs[end]!) <= 1);
}

/** A column's bounds tell a part of a partition, and the partitions' sizes tell which of them are full. */
function byStatistics(scan: ScanNode, table: Table, known: TableKnowledge, whole: Relation): Relation {
  const inPartitions = partitionShare(scan, table, known);
  if (inPartitions === 1) return filtered(whole, scan.predicates);
  const partitionIds = idsOf(table.partitionColumns.map((position) => scan.columns[position]!));
  const [onPartitions, others] = split(scan.predicates, (predicate) => readsOnly(predicate, partitionIds));
  const byBounds = allOf(onPartitions, whole);
  const [repeating, unrelated] = split(others, (predicate) => isOnSameDays(predicate, onPartitions, whole));
  const [repeated, rest] = [allOf(repeating, whole), allOf(unrelated, whole)];
  const evenShare = scan.partitionIds.length / livePartitions(table).length;
  const hasSizes = known.partitionRows !== undefined || known.tabletRows !== undefined;
  const isKnown = onPartitions.length > 0 && byBounds.guesses.length === 0 && byBounds.share > 0;
  const share = !isKnown
    ? inPartitions
    : hasSizes
      ? inPartitions * Math.min(1, byBounds.share / evenShare)
      : byBounds.share;
  const guesses = [...rest.guesses, ...(hasSizes ? [] : byBounds.guesses)];
  return filtered(whole, scan.predicates, { share: Math.min(share, repeated.share) * rest.share, guesses });
}

function bySample(
  scan: ScanNode,
  known: TableKnowledge,
  whole: Relation,
  counts: ScanCounts,
  expected: Relation,
): Relation {
  const sampleRows = known.sampleRows!;
  if (isScaled(known)) {
    const expectedRows = expected.rows * (sampleRows / known.rows);
    // A count that chance can explain tells less than the statistics do. Else one row is added, so that none is never certain.
    const isAsExpected =
      expected.guesses.length === 0 && (counts.rows - expectedRows) ** 2 <= CHANCE ** 2 * expectedRows;
    const share = isAsExpected ? expectedRows / sampleRows : (counts.rows + 1) / (sampleRows * (1 + 1 / expectedRows));
    return filtered(whole, scan.predicates, { share: Math.min(1, share || counts.rows / sampleRows), guesses: [] });
  }
  const passed = filtered(whole, scan.predicates, { share: counts.rows / sampleRows, guesses: [] });
  const counted = [...counts.columns].flatMap(([position, figures]): [ColumnId, Values][] => {
    const { id, type } = scan.columns[position]!;
    const [before, after] = [whole.columns.get(id), passed.columns.get(id)];
    if (!before || !after) return [];
    const [min, max, distinct] = [placeOf(figures.min, type), placeOf(figures.max, type), figures.distinct!];
    const part = (max! - min! + stepOf(type)) / (before.max! - before.min! + stepOf(type)) || 1;
    const domain = Math.max(distinct, Math.min(after.domain, before.domain * part));
    return [[id, { ...after, distinct, domain, min, max, hasExactBounds: true }]];
  });
  return withValues(passed, counted);
}

export function scanned(scan: ScanNode, table: Table, knowledge: Knowledge): Relation {
  const known = knowledge.of(table);
  const whole = wholeTable(scan, table, known);
  const expected = byStatistics(scan, table, known, whole);
  const counts = known.sampleRows && scan.predicates.length > 0 ? knowledge.sample?.scanCounts(table, scan) : undefined;
  return counts ? bySample(scan, known, whole, counts, expected) : expected;
}
