/** What the clock does to a table: dynamic partitions come and go, and old automatic ones go. All go to the recycle bin. */

import { refused } from '#shared/errors';
import { compareBounds } from '#shared/plan/partitions';
import { fitsExact, isInteger, type SqlType, STRING, type Value } from '#shared/types';
import { daysOfMicros, MIN_DAY, microsOfDays } from '#shared/values/calendar';
import { findTimeZone } from '#shared/values/time-zone';
import { nextBucketCount } from './auto-buckets.ts';
import type { DdlContext } from './ddl-context.ts';
import {
  type Group,
  livePartitions,
  type Partition,
  type PartitionRule,
  type Table,
  type TimeUnit,
  temporaryPartitions,
} from './model.ts';
import { withoutPartitions, withPartitions } from './partition-ddl.ts';
import { PartitionSet } from './partition-set.ts';
import {
  calendarStart,
  keyAt,
  type Periods,
  periodBounds,
  periodDigits,
  periodOf,
  periodStart,
  SUNDAY,
  timeOf,
  weekName,
} from './periods.ts';
import { Placer } from './placement.ts';
import { dynamicSetting, NO_START, RETENTION_COUNT } from './properties.ts';

const RESERVED_PERIOD = /\[([^[\],]*),([^[\],]*)]/g;

interface Site {
  readonly placer: Placer;
  readonly group: Group | undefined;
}

const partitionType = (table: Table): SqlType => table.columns[table.partitionColumns[0]!]!.type;

/** What the clocks of the table's zone show. */
function localTime({ nowMs, ruleTimeMs = nowMs }: DdlContext, table: Table): bigint {
  const name = dynamicSetting(table, 'time_zone') ?? 'UTC';
  const zone = findTimeZone(name);
  if (!zone) throw refused(`"dynamic_partition.time_zone" names the unknown time zone "${name}"`);
  return zone.localTime(BigInt(Math.floor(ruleTimeMs)) * 1000n);
}

function periodName(period: number, periods: Periods): string {
  const start = periodStart(period, periods);
  // Doris counts these weeks from Sunday, whichever day a partition starts on.
  return periods.unit === 'week' ? weekName(daysOfMicros(start), SUNDAY) : periodDigits(start, periods.unit);
}

/** The first and last key of each stretch of `reserved_history_periods`. */
function reservedKeys(table: Table, unit: TimeUnit): [first: Value, last: Value][] {
  const text = dynamicSetting(table, 'reserved_history_periods') ?? 'NULL';
  if (text === 'NULL') return [];
  const form = unit === 'hour' ? 'yyyy-MM-dd HH:mm:ss' : 'yyyy-MM-dd';
  const fault = (): Error =>
    refused(`"dynamic_partition.reserved_history_periods" must be like "[${form},${form}],[...]", each in order`);
  const pairs = [...text.matchAll(RESERVED_PERIOD)];
  if (pairs.length === 0 || pairs.map(([pair]) => pair).join() !== text) throw fault();
  const type = partitionType(table);
  const keyOf = (end: string): Value => {
    const time = end.length === form.length ? timeOf(end, STRING) : undefined;
    if (time === undefined) throw fault();
    return keyAt(time, type);
  };
  return pairs.map(([, first, last]) => {
    if (first! > last!) throw fault();
    return [keyOf(first!), keyOf(last!)];
  });
}

/** Those that end before the period at `start`, and have no key in a reserved stretch. */
function expiredByStart(table: Table, periods: Periods, present: number): Partition[] {
  const reserved = reservedKeys(table, periods.unit);
  const start = Number(dynamicSetting(table, 'start') ?? NO_START);
  const earliest = periodOf(microsOfDays(MIN_DAY), periods);
  if (present + start <= earliest) return [];
  const { lower } = periodBounds(present + start, periods, partitionType(table));
  return livePartitions(table).filter(
    ({ bounds }) =>
      bounds.kind === 'range' &&
      compareBounds(bounds.upper, lower) <= 0 &&
      !reserved.some(
        ([first, last]) => compareBounds(bounds.lower, [last]) <= 0 && compareBounds([first], bounds.upper) < 0,
      ),
  );
}

/** The periods that must have a partition, counted from the present one. */
export function dynamicSpan(table: Table): { readonly first: number; readonly last: number } {
  const last = Number(dynamicSetting(table, 'end'));
  if (dynamicSetting(table, 'create_history_partition')?.toLowerCase() !== 'true') return { first: 0, last };
  const start = Number(dynamicSetting(table, 'start') ?? NO_START);
  const historyCount = Number(dynamicSetting(table, 'history_partition_num') ?? -1);
  return { first: historyCount < 0 ? start : Math.max(start, -historyCount), last };
}

function withDynamicPartitions(context: DdlContext, table: Table, rule: PartitionRule, { placer, group }: Site): Table {
  const periods = { unit: rule.unit!, offsetDays: rule.offsetDays };
  const present = periodOf(localTime(context, table), periods);
  const expired = expiredByStart(table, periods, present);
  const thinned = expired.length > 0 ? withoutPartitions(table, expired, context.nowMs) : table;

  const { first, last } = dynamicSpan(table);
  const type = partitionType(table);
  const others = new PartitionSet(livePartitions(thinned), temporaryPartitions(thinned));
  const shape = {
    bucketCount: nextBucketCount(table, rule.bucketCount),
    replicaCount: (group ?? rule).replicaCount,
  };
  const added: Partition[] = [];
  for (let period = present + first; period <= present + last; period++) {
    const start = calendarStart(period, periods);
    if (start === undefined || (isInteger(type) && !fitsExact(keyAt(start, type) as bigint, type)))
      throw refused(`The dynamic partitions of table ${table.name} reach dates that its partition column cannot hold`);
    const bounds = periodBounds(period, periods, type);
    const name = dynamicSetting(table, 'prefix') + periodName(period, periods);
    // As in Doris, a period that meets another partition or its name is passed over.
    if (others.bounds.overlapping(bounds) !== undefined || others.hasName(name)) continue;
    added.push(placer.partition({ name, bounds }, shape, group?.sequence, context.nowMs));
    others.add(added.at(-1)!);
  }
  return withPartitions(thinned, added);
}

/** Of the partitions that lie wholly in the past, only the latest `partition.retention_count` stay. */
function withRetainedPartitions(context: DdlContext, table: Table, retainedCount: number): Table {
  const now = [keyAt(localTime(context, table), partitionType(table))];
  const past = livePartitions(table).filter(
    ({ bounds }) => bounds.kind === 'range' && compareBounds(bounds.upper, now) < 0,
  );
  return past.length > retainedCount ? withoutPartitions(table, past.slice(0, -retainedCount), context.nowMs) : table;
}

/** Gives the same table if nothing is due. */
export function withScheduledPartitions(
  context: DdlContext,
  table: Table,
  site: Site = { placer: new Placer(context), group: context.state.groupOf(table) },
): Table {
  if (table.partitionRule?.kind === 'dynamic') return withDynamicPartitions(context, table, table.partitionRule, site);
  const retainedCount = table.properties.get(RETENTION_COUNT);
  return retainedCount === undefined ? table : withRetainedPartitions(context, table, Number(retainedCount));
}
