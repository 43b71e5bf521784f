/** Combines what several drivers or backends found out separately. */
import { sumOf } from '../collections.ts';
import type { Value } from '../types.ts';
import { compareValues } from '../values/format.ts';
import type { RuntimeFilterData } from './fragments.ts';
import { type ColumnStatistics, MAX_LISTED_BAD_ROWS, type WriteReport } from './load.ts';

export interface Bounds {
  readonly min: Value;
  readonly max: Value;
}

/** NULL bounds mean that no value was seen. */
export function mergeBounds(a: Bounds, b: Bounds): Bounds {
  return {
    min: a.min === null || (b.min !== null && compareValues(b.min, a.min) < 0) ? b.min : a.min,
    max: compareValues(b.max, a.max) > 0 ? b.max : a.max,
  };
}

export function mergeRuntimeFilters(a: RuntimeFilterData, b: RuntimeFilterData): RuntimeFilterData {
  const other = b.bloom;
  const bloom = a.bloom && other ? a.bloom.map((byte, index) => byte | other[index]!) : (a.bloom ?? other);
  return { ...mergeBounds(a, b), hashes: [...a.hashes, ...b.hashes], bloom };
}

export function mergeStatistics(
  a: readonly ColumnStatistics[],
  b: readonly ColumnStatistics[],
): readonly ColumnStatistics[] {
  if (a.length === 0 || b.length === 0) return a.length === 0 ? b : a;
  return a.map((first, index) => {
    const second = b[index]!;
    return {
      ...mergeBounds(first, second),
      nulls: first.nulls + second.nulls,
      bytes: first.bytes + second.bytes,
      sketch: Uint8Array.from(first.sketch, (rank, register) => Math.max(rank, second.sketch[register]!)),
    };
  });
}

export function mergeWriteReports(reports: readonly WriteReport[]): WriteReport {
  return {
    rowsets: reports.flatMap((report) => report.rowsets),
    readRows: sumOf(reports, (report) => report.readRows),
    acceptedRows: sumOf(reports, (report) => report.acceptedRows),
    deletedRows: sumOf(reports, (report) => report.deletedRows),
    badRowCount: sumOf(reports, (report) => report.badRowCount),
    badRows: reports
      .flatMap((report) => report.badRows)
      .sort((a, b) => (a.line ?? 0) - (b.line ?? 0))
      .slice(0, MAX_LISTED_BAD_ROWS),
    statistics: reports.map((report) => report.statistics).reduce(mergeStatistics, []),
  };
}
