/**
 * Partitions that Doris makes by itself: dynamic ones by the clock, and automatic ones as rows arrive.
 *
 * A cluster makes them (`scheduled-partitions.ts`, `automatic-partitions.ts`). Without one, which of them exist depends on the day and on the data, and a verdict should depend on neither. So a table with a rule
 * gets as many notional partitions as the rule keeps, with the rule's bucket count and without bounds. A scan then takes
 * as many of them as its predicates span periods (`logical/prune-notional.ts`). There are always at least two, because
 * Doris plans a table of one partition in another way.
 */
import { range } from '#shared/collections';
import { refused } from '#shared/errors';
import { isInteger, isTemporal } from '#shared/types';
import { isInstant } from './column-types.ts';
import type { DdlContext } from './ddl-context.ts';
import { nameProblem, refuseAsDoris, warnOfRefusals } from './doris-rules.ts';
import {
  type Group,
  listedPartitions,
  type Partition,
  type PartitionRule,
  type Table,
  type TimeUnit,
} from './model.ts';
import { MAX_PARTITIONS, MAX_TABLETS } from './partition-set.ts';
import { Placer } from './placement.ts';
import { dynamicSetting, NO_START, RETENTION_COUNT, readReplicas } from './properties.ts';
import { dynamicSpan, withScheduledPartitions } from './scheduled-partitions.ts';
import { bucketCountOf } from './table-schema.ts';

/** For a rule that sets no bound. It is a guess, a month of days, and only estimates depend on it. */
const GUESSED_PARTITION_COUNT = 30;
const MIN_NOTIONAL_PARTITIONS = 2;
/** More than a year of hours. A `start` that lies further back is a way to keep all partitions, and tells no count. */
const MAX_UNPLACED_PARTITIONS = 10_000;
/** The default of Doris's `max_dynamic_partition_num`: the most partitions that a rule may make at once. */
export const MAX_DYNAMIC_PARTITIONS = 500;
const PREFIX = 'dynamic_partition.';
const DYNAMIC_UNITS: readonly TimeUnit[] = ['hour', 'day', 'week', 'month', 'year'];
const DYNAMIC_SETTINGS = new Set(
  `enable time_unit time_zone start end prefix buckets replication_num replication_allocation start_day_of_week
  start_day_of_month create_history_partition history_partition_num hot_partition_num reserved_history_periods
  storage_policy storage_medium`.split(/\s+/),
);

export const isDynamicProperty = (key: string): boolean => key.startsWith(PREFIX);

/** Doris takes dynamic partitioning to be on once any of its properties is given. */
export const isDynamicOn = ({ properties }: Pick<Table, 'properties'>): boolean =>
  [...properties.keys()].some(isDynamicProperty) && properties.get(`${PREFIX}enable`)?.toLowerCase() !== 'false';

function wholeSetting({ properties }: Table, key: string, least: number, most = Infinity): number | undefined {
  const text = properties.get(key);
  if (text === undefined) return undefined;
  if (!/^-?\d+$/.test(text.trim()) || Number(text) < least || Number(text) > most) {
    const bounds = most === Infinity ? `of at least ${least}` : `from ${least} to ${most}`;
    throw refused(`"${key}" must be a whole number ${bounds}, not "${text}"`);
  }
  return Number(text);
}

function dynamicUnit(table: Table): TimeUnit {
  const text = table.properties.get(`${PREFIX}time_unit`)?.toLowerCase();
  const unit = DYNAMIC_UNITS.find((name) => name === text);
  if (!unit) throw refused(`"${PREFIX}time_unit" must be one of ${DYNAMIC_UNITS.join(', ').toUpperCase()}`);
  const { name, type } = table.columns[table.partitionColumns[0]!]!;
  const hasHours = type.kind === 'datetime' || isInstant(type);
  if (!hasHours && (unit === 'hour' || !(isTemporal(type) || isInteger(type))))
    throw refused(`Column ${name} cannot have a dynamic partition for each ${unit}`);
  if (table.automaticPartitioning && table.automaticPartitioning.unit !== unit)
    throw refused('Dynamic and automatic partitions of one table must have the same unit');
  return unit;
}

/** What only a cluster, which has to make the partitions, holds the settings to. */
function checkCanRun(table: Table, maxCount: number): void {
  for (const name of ['enable', 'create_history_partition'])
    if (!/^(true|false)$/i.test(dynamicSetting(table, name) ?? 'true'))
      throw refused(`"${PREFIX}${name}" must be "true" or "false"`);
  const problem = nameProblem(dynamicSetting(table, 'prefix')!, 'partition');
  if (problem) throw refused(`"${PREFIX}prefix" is not valid: ${problem}`);
  wholeSetting(table, `${PREFIX}hot_partition_num`, 0);
  const { first, last } = dynamicSpan(table);
  if (last - first > maxCount)
    throw refused(`Too many dynamic partitions: ${last - first}, where max_dynamic_partition_num is ${maxCount}`);
}

function dynamicRule(table: Table, context: DdlContext): PartitionRule | undefined {
  const { onGap, isRunning, maxDynamicPartitions = Infinity } = context;
  const { properties, automaticPartitioning } = table;
  if (table.partitionKind !== 'range' || table.partitionColumns.length !== 1)
    throw refused('Dynamic partitions need PARTITION BY RANGE on one column');
  const unknown = [...properties.keys()].find(
    (key) => isDynamicProperty(key) && !DYNAMIC_SETTINGS.has(key.slice(PREFIX.length)),
  );
  if (unknown) throw refused(`Dynamic partitions have no property "${unknown}"`);
  const missing = ['time_unit', 'prefix', 'end'].find((name) => !properties.get(PREFIX + name));
  // A schema that is cut down to its layout often leaves these out, and no verdict on a join depends on them.
  refuseAsDoris(context, [missing && `dynamic partitions need the property "${PREFIX}${missing}"`]);
  if (missing === 'time_unit') return undefined;

  const unit = dynamicUnit(table);
  const end = wholeSetting(table, `${PREFIX}end`, automaticPartitioning ? 0 : 1) ?? 0;
  const start = wholeSetting(table, `${PREFIX}start`, NO_START, -1) ?? NO_START;
  const historyCount = wholeSetting(table, `${PREFIX}history_partition_num`, -1) ?? -1;
  const createsHistory = properties.get(`${PREFIX}create_history_partition`)?.toLowerCase() === 'true';
  if (createsHistory && start === NO_START && historyCount < 0)
    throw refused(`"${PREFIX}create_history_partition" needs "${PREFIX}start" or "${PREFIX}history_partition_num"`);
  const { first, last } = dynamicSpan(table);
  if (isRunning) checkCanRun(table, maxDynamicPartitions);
  else if (last - first > MAX_DYNAMIC_PARTITIONS)
    warnOfRefusals(context, [
      `a rule that makes ${last - first} partitions at once needs a max_dynamic_partition_num above its default of ${MAX_DYNAMIC_PARTITIONS}`,
    ]);
  // History only gives the table a head start: in time it has every period back to `start`, and no earlier one.
  const keptCount = start === NO_START ? undefined : end - start + 1;
  const initialCount = end + 1 + (createsHistory ? Math.max(0, historyCount) : 0);
  const reservesMore = !/^(null)?$/i.test(properties.get(`${PREFIX}reserved_history_periods`) ?? '');
  const firstDay = {
    week: wholeSetting(table, `${PREFIX}start_day_of_week`, 1, 7),
    month: wholeSetting(table, `${PREFIX}start_day_of_month`, 1, 28),
  };
  return {
    kind: 'dynamic',
    unit,
    offsetDays: ((unit === 'week' || unit === 'month' ? firstDay[unit] : undefined) ?? 1) - 1,
    partitionCount: reservesMore || automaticPartitioning ? undefined : keptCount,
    assumedCount: keptCount ?? Math.max(initialCount, GUESSED_PARTITION_COUNT),
    bucketCount: bucketCountOf({ columns: [], buckets: wholeSetting(table, `${PREFIX}buckets`, 1) }, table.bucketCount),
    replicaCount: readReplicas(properties, onGap, [PREFIX])?.replicaCount ?? table.replicaCount,
  };
}

function ruleOf(table: Table, context: DdlContext): PartitionRule | undefined {
  const retainedCount = wholeSetting(table, RETENTION_COUNT, 1);
  if (retainedCount !== undefined && (!table.automaticPartitioning?.unit || isDynamicOn(table)))
    throw refused(`"${RETENTION_COUNT}" needs automatic RANGE partitions, and no dynamic ones`);
  if (isDynamicOn(table)) return dynamicRule(table, context);
  // A dynamic rule that is switched off leaves the partitions that it has made.
  if (!table.automaticPartitioning) return context.isRunning ? undefined : table.partitionRule;
  return {
    kind: table.viewSource ? 'followed' : 'automatic',
    unit: table.automaticPartitioning.unit,
    offsetDays: 0,
    assumedCount: retainedCount === undefined ? GUESSED_PARTITION_COUNT : retainedCount + 1,
    bucketCount: table.bucketCount,
    replicaCount: table.replicaCount,
  };
}

interface RuleOptions {
  /** Replaces the rule's own, for a caller that knows how many partitions there are. */
  readonly assumedCount?: number;
  /** Those of a statement that is creating the table. */
  readonly placer?: Placer;
  readonly group?: Group;
}

/** Brings a table's rule, and the partitions that it makes, in line with its properties. */
export function withPartitionRule(context: DdlContext, table: Table, options: RuleOptions = {}): Table {
  const { assumedCount, placer = new Placer(context), group = context.state.groupOf(table) } = options;
  const stated = ruleOf(table, context);
  if (context.isRunning)
    return withScheduledPartitions(context, { ...table, partitionRule: stated }, { placer, group });
  if (!stated) return table;
  const rule = { ...stated, assumedCount: Math.max(MIN_NOTIONAL_PARTITIONS, assumedCount ?? stated.assumedCount) };
  // SHOW CREATE TABLE lists the partitions that the rule has made, and they must not count twice.
  const wantedCount = rule.assumedCount - listedPartitions(table).length;
  const mostCount = context.leavesUnplaced
    ? MAX_UNPLACED_PARTITIONS
    : Math.min(MAX_PARTITIONS, Math.floor(MAX_TABLETS / rule.bucketCount));
  const count = Math.max(MIN_NOTIONAL_PARTITIONS, Math.min(wantedCount, mostCount));
  // A new bucket count holds only for new partitions, so after a change the table has both kinds.
  const earlier = table.partitions.filter(({ isNotional }) => isNotional);
  const kept = earlier.slice(0, earlier[count - 1]?.tablets.length === rule.bucketCount ? count : count - 1);
  const made = range(count - kept.length).map((index): Partition => {
    const named = { name: `${rule.kind}#${kept.length + index + 1}`, bounds: { kind: 'all' } } as const;
    return { ...placer.partition(named, rule, group?.sequence, context.nowMs), isNotional: true };
  });
  const listed = table.partitions.filter(({ isNotional }) => !isNotional);
  return { ...table, partitionRule: rule, partitions: [...listed, ...kept, ...made] };
}
