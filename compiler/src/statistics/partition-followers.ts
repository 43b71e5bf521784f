/**
 * Columns that probably move with the time that a table is partitioned by, such as `day` beside `event_time`. Each
 * partition then has only a few of their values, however many the table has. Only rows can show that for certain.
 */
import { isTemporal } from '#shared/types';
import { daysPerPartition, sourcesOf } from '../schema/layout-advice.ts';
import type { Table } from '../schema/model.ts';
import { timeOf } from '../schema/periods.ts';
import type { ColumnFigures } from './statistics.ts';

/** A date of delivery lies within the dates of the orders, or nearly so, and a date of birth does not. */
const LEAST_OVERLAP = 0.5;

type Columns = readonly (ColumnFigures | undefined)[];

/** Of a column whose bounds read as times, which numbers such as 20260131 and text do too. */
function timeSpanOf(table: Table, position: number, columns: Columns): [number, number] | undefined {
  const { min = null, max = null } = columns[position] ?? {};
  const [first, last] = [min, max].map((bound) => timeOf(bound, table.columns[position]!.type));
  return first === undefined || last === undefined ? undefined : [Number(first), Number(last)];
}

export function mayFollowPartitions(table: Table, position: number, columns: Columns): boolean {
  const [partitioning] = table.partitionColumns;
  if (partitioning === undefined || table.partitionColumns.includes(position)) return false;
  const sources = sourcesOf(table, position);
  if (sources.length > 0 && sources.every((source) => source === partitioning)) return true;
  const [own, all] = [position, partitioning].map((one) => timeSpanOf(table, one, columns));
  if (!own || !all) return isTemporal(table.columns[position]!.type) && Number.isFinite(daysPerPartition(table));
  const shared = Math.min(own[1], all[1]) - Math.max(own[0], all[0]);
  return shared >= (Math.max(own[1], all[1]) - Math.min(own[0], all[0])) * LEAST_OVERLAP;
}

/** How many values one partition has of such a column, if it does follow. */
export function valuesIfFollowing(table: Table, position: number, distinct: number, partitionCount: number): number {
  const most = table.columns[position]!.type.kind === 'date' ? daysPerPartition(table) : Infinity;
  return Math.min(most, Math.ceil(distinct / partitionCount));
}
