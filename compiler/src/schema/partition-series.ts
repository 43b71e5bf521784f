/** Writes out `FROM (..) TO (..) INTERVAL n [unit]` as the partitions, with the names, that Doris makes of it. */

import { refused } from '#shared/errors';
import { isInteger, isTemporal, STRING } from '#shared/types';
import { daysOfMicros, timeOfDay } from '#shared/values/calendar';
import type { PartitionDefinition, PartitionSeries } from '../syntax/ast-definitions.ts';
import type { Table, TableColumn, TimeUnit } from './model.ts';
import { partitionColumnsOf, readBound } from './partition-bounds.ts';
import { MAX_PARTITIONS } from './partition-set.ts';
import {
  calendarStart,
  MONDAY,
  periodDigits,
  periodOf,
  periodStart,
  TIME_UNITS,
  timeOf,
  timeText,
  weekName,
} from './periods.ts';
import { dynamicSetting } from './properties.ts';

interface Step {
  readonly name: string;
  readonly lower: string;
  readonly upper: string;
}

function* numberSteps(first: bigint, last: bigint, step: bigint): Generator<Step> {
  for (let lower = first; lower < last; lower += step) {
    const upper = lower + step < last ? lower + step : last;
    yield { name: `p_${lower}_${upper}`, lower: String(lower), upper: String(upper) };
  }
}

/** An end may stop at its unit, as `2024` and `2024-03` do. */
function timeOfEnd(text: string, unit: TimeUnit): bigint {
  const [, year, month = '01'] = /^(\d{4})(?:-?(\d\d))?$/.exec(text) ?? [];
  const isShort = year !== undefined && (unit === 'year' || unit === 'month');
  const hourText = /^\d{10}$/.test(text) ? `${text}0000` : /^[\d-]{10} \d\d$/.test(text) ? `${text}:00:00` : text;
  const time = timeOf(isShort ? `${year}-${month}-01` : hourText, STRING);
  if (time === undefined) throw refused(`The partition value '${text}' is not a valid date`);
  return time;
}

/** Weeks, months and years after the first start with their period. A series of days may end after its TO. */
function* timeSteps(table: Table, from: string, to: string, step: number, unit: TimeUnit): Generator<Step> {
  const [{ type }] = partitionColumnsOf(table) as [TableColumn];
  const prefix = dynamicSetting(table, 'prefix') ?? 'p_';
  const periods = { unit, offsetDays: 0 };
  const last = timeOfEnd(to, unit);
  for (let lower = timeOfEnd(from, unit); lower < last; ) {
    const period = periodOf(lower, periods);
    const intoPeriod = unit === 'day' || unit === 'hour' ? lower - periodStart(period, periods) : timeOfDay(lower);
    const nextStart = calendarStart(period + step, periods);
    const next = nextStart === undefined ? undefined : nextStart + intoPeriod;
    const upper = next === undefined || (next > last && unit !== 'day') ? last : next;
    const name = unit === 'week' ? weekName(daysOfMicros(lower), MONDAY) : periodDigits(lower, unit);
    yield { name: prefix + name, lower: timeText(lower, type), upper: timeText(upper, type) };
    lower = upper;
  }
}

export function expandSeries(
  table: Table,
  { from, to, step, unit, properties }: PartitionSeries,
): PartitionDefinition[] {
  const [column, second] = partitionColumnsOf(table);
  const timeUnit = TIME_UNITS.find((name) => name === unit);
  const isFit = column && (timeUnit ? isTemporal(column.type) : isInteger(column.type));
  if (!isFit || second || typeof from !== 'string' || typeof to !== 'string' || step < 1)
    throw refused('FROM .. TO .. INTERVAL needs one partition column: an integer, or a date with a unit such as DAY');
  const steps = timeUnit
    ? timeSteps(table, from, to, step, timeUnit)
    : numberSteps(...(readBound([from, to], [column, column]) as [bigint, bigint]), BigInt(step));
  const partitions: PartitionDefinition[] = [];
  for (const { name, lower, upper } of steps) {
    const values = { kind: 'between', lower: [lower], upper: [upper] } as const;
    if (partitions.push({ kind: 'one', name, ifNotExists: false, values, properties }) > MAX_PARTITIONS) break;
  }
  return partitions;
}
