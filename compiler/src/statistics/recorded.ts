/** The statistics that a catalog gives a table: stated ones first, then those of ANALYZE, then those kept by loads. */
import { STRING, type Value } from '#shared/types';
import { convertValue } from '#shared/values/convert';
import { livePartitions, type RecordedColumn, type Table, type TableColumn } from '../schema/model.ts';
import { isHot } from './hot-values.ts';
import { loadedStatistics } from './loaded.ts';
import type { ColumnFigures, Statistics, TableStatistics } from './statistics.ts';

/** It changes with every write, and not with a compaction. */
export const dataVersionOf = (table: Table): string =>
  livePartitions(table)
    .reduce((digest, { id, version }) => (digest * 1_000_003n + BigInt(id) * 31n + BigInt(version)) % 2n ** 61n, 0n)
    .toString(36);

/** What ANALYZE and DROP STATS have left, if the rows are still the same. */
export const analyzedColumns = (table: Table): ReadonlyMap<number, RecordedColumn | null> =>
  table.analyzed && table.analyzed.dataVersion === dataVersionOf(table) ? table.analyzed.columns : new Map();

export const boundOf = (text: string | undefined, { type }: TableColumn): Value | undefined =>
  text === undefined || type.kind === 'opaque' ? undefined : convertValue(text, STRING, type, true);

/** A column keeps the width that was recorded for it, even if the table has since been given other rows. */
function figuresOf(recorded: RecordedColumn, column: TableColumn, tableRows: number): ColumnFigures {
  const { rows, distinct, nulls, min, max, bytes, hotValues } = recorded;
  return {
    ...{ distinct, nulls, min: boundOf(min, column), max: boundOf(max, column) },
    bytes: bytes && rows ? (bytes / rows) * tableRows : undefined,
    hotValues: hotValues?.flatMap(({ value: text, share }) => {
      const value = boundOf(text, column) ?? null;
      return value !== null && isHot(share, distinct) ? { value, share } : [];
    }),
  };
}

/** `others` are for whatever no statement has recorded. They are scaled to the rows that are stated. */
export function withRecorded(table: Table, others: TableStatistics): TableStatistics {
  const { injected } = table;
  const analyzed = analyzedColumns(table);
  if (!injected && analyzed.size === 0) return others;
  const rows = injected?.rows ?? others.rows;
  const scaled = (figure: number | undefined): number | undefined => figure && (figure * rows) / (others.rows || 1);
  const columns = table.columns.map((column, position) => {
    const recorded = injected?.columns.get(column.id) ?? analyzed.get(column.id);
    if (recorded !== undefined) return recorded ? figuresOf(recorded, column, rows) : undefined;
    const other = others.columns[position];
    return other && { ...other, nulls: scaled(other.nulls), bytes: scaled(other.bytes) };
  });
  return { rows, columns, tabletRows: injected ? undefined : others.tabletRows };
}

/** A table is replaced when it changes, so its figures are worked out once. */
const byTable = new WeakMap<Table, TableStatistics>();

export const catalogStatistics: Statistics = (table) => {
  if (!byTable.has(table)) byTable.set(table, withRecorded(table, loadedStatistics(table)));
  return byTable.get(table)!;
};
