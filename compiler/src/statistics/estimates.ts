/** Guesses row counts from statistics. They choose among plans; no counter is ever a guess. */
import { storedBytes } from '#shared/arrow/messages';
import { groupBy, sumOf } from '#shared/collections';
import { type Column, type ColumnId, columnsOf, type Expr, isCall } from '#shared/plan/expr';
import type { JoinKey, JoinKind, ScanNode } from '#shared/plan/nodes';
import { isComplex, isText, type Value } from '#shared/types';
import { partitionsIn, scannedPartitions, scannedTablets } from '../logical/prune-tablets.ts';
import type { Partition, Table } from '../schema/model.ts';
import { rowsIn, type Statistics, type TableStatistics } from './statistics.ts';

/** Where a column comes from, through any number of renamings. */
export interface Origin {
  readonly table: Table;
  readonly position: number;
  /** Tells two scans of one table apart. */
  readonly scan: ScanNode;
}

interface Facts {
  readonly distinct: number;
  readonly bytes: number;
  readonly min?: Value;
  readonly max?: Value;
  readonly nullShare?: number;
  readonly origin?: Origin;
}

const UNKNOWN_SHARE = 0.3;
const PATTERN_SHARE = 0.1;
const TYPICAL_TEXT_BYTES = 16;
const OFFSET_BYTES = 4;
const TYPICAL_DISTINCT = 1000;
/** A sketch counts a unique column's values to within this. */
const UNIQUE_SHARE = 0.8;

const product = (factors: readonly number[]): number => factors.reduce((a, b) => a * b, 1);

/** By the partitions that a scan reads, which may be thousands: their rows, as last summed. */
const lastSummed = new WeakMap<readonly Partition[], { statistics: TableStatistics; tablets: string; rows: number }>();

/** The rows in the tablets that a scan reads. */
function storedRowsOf(scan: ScanNode, table: Table, statistics: TableStatistics): number {
  const [partitions, tablets] = [partitionsIn(table, scan), JSON.stringify([scan.buckets, scan.tabletIds])];
  const last = lastSummed.get(partitions);
  if (last?.statistics === statistics && last.tablets === tablets) return last.rows;
  const rowsOf = rowsIn(statistics, table);
  const rows = sumOf(scannedPartitions(table, scan), (one) => rowsOf(one.partition, scannedTablets(one)));
  lastSummed.set(partitions, { statistics, tablets, rows });
  return rows;
}

export class Estimator {
  readonly #facts = new Map<ColumnId, Facts>();
  readonly #tableRows = new Map<Table, number>();
  readonly #scannedRows = new Map<ScanNode, number>();
  readonly #statistics: Statistics;

  constructor(statistics: Statistics) {
    this.#statistics = statistics;
  }

  /** Notes what is known of the scan's columns, and gives its rows. Its tablets have been pruned. */
  scanRows(scan: ScanNode, table: Table): number {
    const statistics = this.#statistics(table);
    const rows = Math.max(1, statistics.rows);
    const read = new Set(columnsOf([...scan.output, ...scan.predicates]).map((column) => column.id));
    this.#tableRows.set(table, rows);
    scan.columns.forEach((column, position) => {
      if (!read.has(column.id)) return;
      const { distinct = rows, bytes, min, max, nulls } = statistics.columns[position] ?? {};
      this.#facts.set(column.id, {
        distinct: Math.max(1, Math.min(rows, distinct)),
        bytes: bytes !== undefined && isText(column.type) ? OFFSET_BYTES + bytes / rows : this.bytesOf(column),
        min,
        max,
        nullShare: nulls === undefined ? undefined : Math.min(1, nulls / rows),
        origin: position < table.columns.length ? { table, position, scan } : undefined,
      });
    });
    const stored = storedRowsOf(scan, table, statistics);
    const scanned = Math.max(1, Math.min(stored, statistics.rows * this.selectivity(scan.predicates)));
    this.#scannedRows.set(scan, scanned);
    return scanned;
  }

  /** Notes that `column` is `expr`, or else is new and has at most `rows` values. */
  learn(column: Column, expr: Expr | undefined, rows: number): void {
    const same = expr?.kind === 'column' ? this.#facts.get(expr.id) : undefined;
    this.#facts.set(
      column.id,
      same ?? { distinct: Math.max(1, Math.min(rows, expr ? this.distinct(expr) : rows)), bytes: this.bytesOf(column) },
    );
  }

  originOf(column: Column): Origin | undefined {
    return this.#facts.get(column.id)?.origin;
  }

  bytesOf(column: Column): number {
    return (
      this.#facts.get(column.id)?.bytes ??
      (isText(column.type) || isComplex(column.type) ? TYPICAL_TEXT_BYTES : storedBytes(column.type))
    );
  }

  distinct(expr: Expr): number {
    if (expr.kind === 'column') return this.#facts.get(expr.id)?.distinct ?? TYPICAL_DISTINCT;
    return product(columnsOf([expr]).map((column) => this.distinct(column)));
  }

  groupCount(groups: readonly Column[], rows: number): number {
    // Columns of one table cannot have more combinations than it has rows.
    const byScan = groupBy(groups, (column) => this.originOf(column)?.scan ?? column);
    const counts = [...byScan.values()].map((columns) =>
      Math.min(product(columns.map((column) => this.distinct(column))), this.#rowsBehind(columns[0]!)),
    );
    return Math.max(1, Math.min(rows, product(counts)));
  }

  /** The share of rows that satisfy all the predicates. */
  selectivity(predicates: readonly Expr[]): number {
    const rangeSubject = (predicate: Expr): ColumnId | Expr =>
      isCall(predicate, '<', '<=', '>', '>=') &&
      predicate.args[0]!.kind === 'column' &&
      predicate.args[1]!.kind === 'literal'
        ? predicate.args[0]!.id
        : predicate;
    return product(
      [...groupBy(predicates, rangeSubject).values()].map((group) => {
        const shares = group.map((predicate) => this.#share(predicate));
        // A lower and an upper bound on one column are not independent: each cuts off its own end.
        const between = 1 - sumOf(shares, (share) => 1 - share);
        return between > 0 ? between : product(shares) / group.length;
      }),
    );
  }

  joinRows(
    joinKind: JoinKind,
    leftRows: number,
    rightRows: number,
    keys: readonly JoinKey[],
    conditions: readonly Expr[],
  ): number {
    const pairs = leftRows * rightRows * this.#keyShare(keys) * this.selectivity(conditions);
    const matchedShare = (own: 'left' | 'right', otherRows: number): number => {
      const other = own === 'left' ? 'right' : 'left';
      const shares = keys.map((key) => Math.min(this.distinct(key[other]), otherRows) / this.distinct(key[own]));
      return Math.min(1, ...shares) * (conditions.length > 0 ? 0.5 : 1);
    };
    const rows: Record<JoinKind, () => number> = {
      inner: () => pairs,
      left: () => Math.max(pairs, leftRows),
      right: () => Math.max(pairs, rightRows),
      full: () => Math.max(pairs, leftRows, rightRows),
      mark: () => leftRows,
      leftSemi: () => leftRows * matchedShare('left', rightRows),
      rightSemi: () => rightRows * matchedShare('right', leftRows),
      leftAnti: () => leftRows * Math.max(UNKNOWN_SHARE, 1 - matchedShare('left', rightRows)),
      rightAnti: () => rightRows * Math.max(UNKNOWN_SHARE, 1 - matchedShare('right', leftRows)),
    };
    return Math.max(1, rows[joinKind]());
  }

  #rowsBehind(expr: Expr): number {
    const [column] = columnsOf([expr]);
    const origin = column && this.originOf(column);
    return origin ? this.#tableRows.get(origin.table)! : Infinity;
  }

  /**
   * The values that two keys range over. Where a filter leaves the wider key fewer than the other has, it is taken to
   * choose among those of the other: a query asks a calendar for the years that have sales.
   */
  #domainOf({ left, right }: JoinKey): number {
    const [narrow, wide] = this.distinct(left) <= this.distinct(right) ? [left, right] : [right, left];
    const scan = wide.kind === 'column' ? this.originOf(wide)?.scan : undefined;
    const isUnique = this.distinct(wide) >= this.#rowsBehind(wide) * UNIQUE_SHARE;
    const kept = scan && isUnique ? this.#scannedRows.get(scan)! : Infinity;
    return Math.max(this.distinct(narrow), Math.min(this.distinct(wide), kept));
  }

  /** The share of all pairs of rows whose keys match. Several keys between the same two tables act as one. */
  #keyShare(keys: readonly JoinKey[]): number {
    const scanOf = (expr: Expr): ColumnId | undefined =>
      expr.kind === 'column' ? this.originOf(expr)?.scan.columns[0]?.id : undefined;
    const groups = [...groupBy(keys, (key) => `${scanOf(key.left)} ${scanOf(key.right)}`).values()];
    const counts = groups.map((group) => {
      const distincts = group.map((key) => this.#domainOf(key));
      const smallerTable = Math.min(this.#rowsBehind(group[0]!.left), this.#rowsBehind(group[0]!.right));
      return Math.max(...distincts, Math.min(product(distincts), smallerTable));
    });
    return 1 / product(counts);
  }

  #share(predicate: Expr): number {
    if (predicate.kind !== 'call') return predicate.kind === 'column' ? 0.5 : Number(predicate.value === true);
    const [subject, other] = predicate.args as [Expr, Expr | undefined];
    const facts = subject?.kind === 'column' ? this.#facts.get(subject.id) : undefined;
    const equalShare = (): number =>
      facts || other?.kind === 'column'
        ? 1 / Math.max(this.distinct(subject), this.distinct(other!))
        : PATTERN_SHARE / 2;
    switch (predicate.name) {
      case '$and':
        return this.selectivity(predicate.args);
      case '$or':
        return 1 - product(predicate.args.map((arg) => 1 - this.#share(arg)));
      case '$not':
        return Math.max(1 - this.#share(subject), 0.01);
      case '=':
      case '<=>':
        return equalShare();
      case '!=':
        return Math.max(1 - equalShare(), 0.5);
      case '$in':
        return Math.min(1, equalShare() * (predicate.args.length - 1));
      case 'isnull':
        return Math.max(facts?.nullShare ?? PATTERN_SHARE, 0.01);
      case 'like':
        return PATTERN_SHARE;
      case '<':
      case '<=':
      case '>':
      case '>=': {
        const [min, max] = [Number(facts?.min ?? NaN), Number(facts?.max ?? NaN)];
        if (other?.kind !== 'literal' || !(max > min)) return UNKNOWN_SHARE;
        const below = (Number(other.value) - min) / (max - min);
        return Math.max(1 / facts!.distinct, Math.min(1, predicate.name.startsWith('<') ? below : 1 - below));
      }
      default:
        return UNKNOWN_SHARE;
    }
  }
}
