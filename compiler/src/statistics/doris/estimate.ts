/**
 * What Doris believes of a plan node's rows. Its beliefs decide its plans, so they are followed here even where a
 * better guess is at hand. Hot values and partition-level statistics are left out.
 */
import { sumOf } from '#shared/collections';
import { type Column, type ColumnId, type Expr, exprKey } from '#shared/plan/expr';
import { isText, type SqlType, type Value } from '#shared/types';

/** Doris's ColumnStatistic. Values of every type are placed on one number line. */
export interface ColumnEstimate {
  readonly distinct: number;
  readonly nulls: number;
  /** Infinite when not known. */
  readonly min: number;
  readonly max: number;
  /** Of one value. */
  readonly bytes: number;
  /** The distinct values before any filter or join. */
  readonly originalDistinct: number;
  /** Of the scan that the column comes from. */
  readonly scannedRows: number;
  /** Set when there are no statistics. The other figures are then placeholders, which some formulas still use. */
  readonly isUnknown?: boolean;
  /** Set for a table's column, under any name. */
  readonly isStored?: boolean;
  /** The aggregate that made the column. */
  readonly aggregate?: string;
}

/** Doris's Statistics. A filter on an expression leaves an entry under the expression's key. */
export interface Estimate {
  readonly rows: number;
  readonly columns: ReadonlyMap<ColumnId | string, ColumnEstimate>;
  /** How many inputs have been joined to make these rows. */
  readonly joinWidth: number;
}

export const UNKNOWN: ColumnEstimate = {
  distinct: 1,
  nulls: 1,
  min: -Infinity,
  max: Infinity,
  bytes: 1,
  originalDistinct: 1,
  scannedRows: 1,
  isUnknown: true,
};

/** No value counts for more, however long it is. */
const MAX_VALUE_BYTES = 16;
const TEXT_PREFIX_BYTES = 7;
const FIXED_BYTES: Partial<Record<SqlType['kind'], number>> = {
  null: 1,
  boolean: 1,
  tinyint: 1,
  smallint: 2,
  int: 4,
  float: 4,
  date: 4,
  bigint: 8,
  double: 8,
  datetime: 8,
};

export function typeBytes(type: SqlType): number {
  if (type.kind === 'decimal') return type.precision <= 9 ? 4 : type.precision <= 18 ? 8 : 16;
  return FIXED_BYTES[type.kind] ?? MAX_VALUE_BYTES;
}

/** A new column with these figures, and no bounds or NULLs unless they are among them. */
export const known = (distinct: number, bytes: number, more?: Partial<ColumnEstimate>): ColumnEstimate => ({
  distinct,
  nulls: 0,
  min: -Infinity,
  max: Infinity,
  bytes,
  originalDistinct: distinct,
  scannedRows: 0,
  ...more,
});

/** Text is placed by its first bytes. */
export function positionOf(value: NonNullable<Value>, type: SqlType): number {
  if (typeof value !== 'string') return Number(value) / (type.kind === 'decimal' ? 10 ** type.scale : 1);
  const prefix = new TextEncoder().encode(value.slice(0, TEXT_PREFIX_BYTES)).subarray(0, TEXT_PREFIX_BYTES);
  return sumOf([...prefix.entries()], ([index, byte]) => byte * 256 ** (TEXT_PREFIX_BYTES - 1 - index));
}

export const hasBounds = ({ min, max }: ColumnEstimate): boolean => Number.isFinite(min) && Number.isFinite(max);
/** Whether the distance between two values says how many lie between them. */
export const isScalable = (type: SqlType): boolean => !isText(type) && type.kind !== 'boolean';

export const keyOf = (expr: Expr): ColumnId | string => (expr.kind === 'column' ? expr.id : exprKey(expr));

export function withColumns(estimate: Estimate, changes: readonly (readonly [Expr, ColumnEstimate])[]): Estimate {
  const columns = new Map(estimate.columns);
  for (const [expr, column] of changes)
    columns.set(keyOf(expr), { ...column, isStored: columns.get(keyOf(expr))?.isStored });
  return { ...estimate, columns };
}

/**
 * Lowers distinct and NULL counts to what the rows can hold (Statistics.normalizeColumnStatistics).
 * Given the rows before a filter, NULLs are thinned out with the rest.
 */
export function capped(estimate: Estimate, rowsBefore?: number): Estimate {
  const { rows } = estimate;
  const kept = rowsBefore ? rows / rowsBefore : 1;
  let columns: Map<ColumnId | string, ColumnEstimate> | undefined;
  for (const [key, column] of estimate.columns) {
    const fits = column.distinct + column.nulls <= rows;
    if (column.isUnknown || (fits && (kept === 1 || column.nulls === 0))) continue;
    const distinct = Math.min(column.distinct, rows);
    const nulls = column.nulls > 0 ? Math.max(1, Math.min(column.nulls * kept, rows - distinct)) : 0;
    columns ??= new Map(estimate.columns);
    columns.set(key, { ...column, distinct, nulls });
  }
  return columns ? { ...estimate, columns } : estimate;
}

export function onlyColumns(estimate: Estimate, kept: readonly Column[]): Estimate {
  return { ...estimate, columns: new Map(kept.map(({ id }) => [id, estimate.columns.get(id) ?? UNKNOWN])) };
}

/** True for no columns at all, too (Statistics.isInputSlotsUnknown). */
export const areUnknown = ({ columns }: Estimate, read: readonly Column[]): boolean =>
  read.every(({ id }) => columns.get(id)?.isUnknown);

export function rowBytes({ columns }: Estimate): number {
  const total = sumOf([...columns.values()], ({ bytes }) => Math.max(1, Math.min(MAX_VALUE_BYTES, bytes || 1)));
  return Math.max(1, total);
}
