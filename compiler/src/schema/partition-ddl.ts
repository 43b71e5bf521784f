/** Adding, dropping, renaming and replacing partitions, each as a function from a table to the changed table. */
import { refused } from '#shared/errors';
import type { PartitionBounds } from '#shared/plan/load';
import { compareBounds } from '#shared/plan/partitions';
import type { BoundText, PartitionChange, PartitionDefinition, PartitionSeries } from '../syntax/ast-definitions.ts';
import type { DdlContext } from './ddl-context.ts';
import { nameProblem, warnOfRefusals } from './doris-rules.ts';
import { checkFitsGroup } from './groups.ts';
import {
  type Group,
  listedPartitions,
  livePartitions,
  namesAt,
  type Partition,
  type Table,
  temporaryPartitions,
  undroppedPartitions,
} from './model.ts';
import { checkName, sameName } from './names.ts';
import { inRangeOrder, partitionColumnsOf, resolveBounds } from './partition-bounds.ts';
import { isDynamicOn } from './partition-rule.ts';
import { expandSeries } from './partition-series.ts';
import { PartitionSet } from './partition-set.ts';
import { Placer, placedOn } from './placement.ts';
import { readTableProperties } from './properties.ts';
import { bucketCountOf } from './table-schema.ts';

type ChangeOf<Kind extends PartitionChange['kind']> = PartitionChange & { readonly kind: Kind };

const unknownPartition = (table: Table, name: string): Error =>
  refused(`Unknown partition '${name}' in table '${table.name}'`);

/** All the live ones if no names are given. Under a rule, a name that is not listed stands for one that the rule makes. */
export function findPartitions(
  table: Table,
  names: readonly string[] | undefined,
  isTemporary = false,
): readonly Partition[] {
  const partitions = isTemporary ? temporaryPartitions(table) : livePartitions(table);
  if (!names) return partitions;
  const wanted = new Set(names.map((name) => name.toLowerCase()));
  const existing = new Set(partitions.map(({ name }) => name.toLowerCase()));
  const unlisted = names.filter((name) => !existing.has(name.toLowerCase()));
  const notional = partitions.filter(({ isNotional }) => isNotional);
  if (unlisted.length > 0 && notional.length === 0) throw unknownPartition(table, unlisted[0]!);
  return [...partitions.filter(({ name }) => wanted.has(name.toLowerCase())), ...notional.slice(0, unlisted.length)];
}

/** Where the partitions of one statement go, and what they must fit. */
interface Site {
  readonly placer: Placer;
  readonly group: Group | undefined;
  readonly others: PartitionSet;
  readonly bucketCount: number;
}

function listProblem(table: Table, { name, values }: PartitionDefinition): string | undefined {
  if (values.kind !== 'in') return undefined;
  const columns = partitionColumnsOf(table);
  const hasTimeOfDay = (text: BoundText, index: number): boolean =>
    columns[index]?.type.kind === 'date' &&
    typeof text === 'string' &&
    /[ T]\d/.test(text) &&
    !/[ T][0:.]+$/.test(text);
  if (values.keys.some((key) => key.some(hasTimeOfDay))) return `partition ${name} has a time of day in a DATE`;
  const isRepeated = new Set(values.keys.map((key) => JSON.stringify(key))).size < values.keys.length;
  return isRepeated ? `partition ${name} lists a key twice` : undefined;
}

export function newPartitions(
  context: DdlContext,
  table: Table,
  entry: PartitionDefinition | PartitionSeries,
  { placer, group, others, bucketCount }: Site,
): Partition[] {
  const definitions = entry.kind === 'series' ? expandSeries(table, entry) : [entry];
  warnOfRefusals(context, [
    entry.kind === 'one' && nameProblem(entry.name, 'partition'),
    entry.kind === 'one' && listProblem(table, entry),
    definitions.length === 0 && 'in a series of partitions, FROM must be less than TO',
  ]);
  return definitions.map(({ name, values, properties }) => {
    checkName(name, 'partition');
    const named = { name, bounds: resolveBounds(table, values, others.bounds) };
    const { replicas = table, groupName, inert } = readTableProperties(properties, context.onGap);
    if (groupName !== undefined) throw refused('A partition cannot have a colocation group of its own');
    for (const key of inert)
      context.warn(`The property "${key}" of partition ${name} only tunes Doris's storage, and has no effect`);
    const partition = placer.partition(
      named,
      { bucketCount, replicaCount: replicas.replicaCount },
      group?.sequence,
      context.nowMs,
    );
    others.add(partition);
    if (group) checkFitsGroup(context.state, group, table, [partition]);
    return partition;
  });
}

const hasPartition = (table: Table, name: string): boolean =>
  undroppedPartitions(table).some((one) => sameName(one.name, name));

export const withPartitions = (table: Table, added: readonly Partition[]): Table =>
  added.length === 0 ? table : { ...table, partitions: inRangeOrder([...table.partitions, ...added]) };

/** Moves partitions to the recycle bin, or with `isForced` erases them. A temporary one is always erased. */
export function withoutPartitions(table: Table, dropped: readonly Partition[], nowMs: number, isForced = false): Table {
  return mapPartitions(table, dropped, (one) => (isForced || one.isTemporary ? [] : [{ ...one, droppedAtMs: nowMs }]));
}

function checkRuleIsOff(table: Table): void {
  if (isDynamicOn(table))
    throw refused(
      `Table ${table.name} has dynamic partitions: set "dynamic_partition.enable" = "false" before adding or dropping one`,
    );
}

function addPartitions(
  context: DdlContext,
  table: Table,
  { partition, distribution, isTemporary }: ChangeOf<'addPartition'>,
): Table {
  // A table without partitions can have a temporary one, to take the place of all its rows.
  if (!isTemporary && table.partitionKind === 'all') throw refused('The table is not partitioned');
  if (!isTemporary) checkRuleIsOff(table);
  const [peers, strangers] = isTemporary
    ? [temporaryPartitions(table), livePartitions(table)]
    : [livePartitions(table), temporaryPartitions(table)];
  if (partition.kind === 'one' && partition.ifNotExists && hasPartition(table, partition.name)) return table;
  const bucketNames = namesAt(table, table.bucketColumns).join(', ');
  if (distribution && !sameName(distribution.columns.join(', '), bucketNames)) {
    throw refused(
      `A partition must have its table's bucket columns: expected (${bucketNames}), actual (${distribution.columns.join(', ')})`,
    );
  }
  const added = newPartitions(context, table, partition, {
    placer: new Placer(context),
    group: context.state.groupOf(table),
    others: new PartitionSet(peers, strangers),
    bucketCount: bucketCountOf(distribution, table.bucketCount),
  });
  return withPartitions(table, isTemporary ? added.map((one) => ({ ...one, isTemporary })) : added);
}

/** Puts what `change` gives in place of each chosen partition. */
function mapPartitions(
  table: Table,
  chosen: readonly Partition[],
  change: (partition: Partition) => Partition[],
): Table {
  const isChosen = new Set(chosen);
  return { ...table, partitions: table.partitions.flatMap((one) => (isChosen.has(one) ? change(one) : one)) };
}

function dropPartition(
  { nowMs }: DdlContext,
  table: Table,
  { name, ifExists, isForced, isTemporary }: ChangeOf<'dropPartition'>,
): Table {
  if (
    !isTemporary &&
    table.partitionKind === 'all' &&
    (livePartitions(table).length === 1 || sameName(name, table.name))
  )
    throw refused(`Table ${table.name} is not partitioned`);
  if (!isTemporary) checkRuleIsOff(table);
  if (ifExists && !findPartitions(table, undefined, isTemporary).some((one) => sameName(one.name, name))) return table;
  // A notional partition stays, since it stands for no particular one.
  const dropped = findPartitions(table, [name], isTemporary).filter(({ isNotional }) => !isNotional);
  return withoutPartitions(table, dropped, nowMs, isForced);
}

function renamePartition(table: Table, { from, to }: ChangeOf<'renamePartition'>): Table {
  const [partition] = findPartitions(table, [from]) as [Partition];
  checkName(to, 'partition');
  if (partition.isNotional) return table;
  const renamed = { ...partition, name: to };
  new PartitionSet(
    livePartitions(table).filter((other) => other !== partition),
    temporaryPartitions(table),
  ).add(renamed);
  return mapPartitions(table, [partition], () => [renamed]);
}

/** Of a partition's properties, only the replica count bears on where rows are. */
function modifyPartitions(
  context: DdlContext,
  table: Table,
  { names, isTemporary, properties }: ChangeOf<'modifyPartitions'>,
): Table {
  const chosen = findPartitions(table, names, isTemporary);
  const { replicas, inert } = readTableProperties(properties, context.onGap);
  for (const key of inert) context.warn(`The property "${key}" only tunes Doris's storage, and has no effect`);
  if (!replicas) return table;
  const group = context.state.groupOf(table);
  if (group)
    throw refused(
      `Table ${table.name} is in colocation group ${group.name}: change the replica count of all its tables with ALTER COLOCATE GROUP`,
    );
  const [placer, { replicaCount }] = [new Placer(context), replicas];
  placer.checkCanPlace(replicaCount);
  return mapPartitions(table, chosen, (partition) => {
    // The maintenance loop adds or removes the replicas.
    if (context.isRunning) return [{ ...partition, replicaCount }];
    const sequence = placer.sequence(partition.tablets.length, replicaCount);
    return [{ ...placedOn(partition, sequence), replicaCount }];
  });
}

/** The keys that some partitions hold, in a form that is equal for two sets of partitions that hold the same. */
function coverage(partitions: readonly Partition[]): string {
  const merged: PartitionBounds[] = [];
  for (const { bounds } of inRangeOrder(partitions)) {
    const last = merged.at(-1);
    if (last?.kind === 'range' && bounds.kind === 'range' && compareBounds(last.upper, bounds.lower) === 0)
      merged[merged.length - 1] = { ...last, upper: bounds.upper };
    else merged.push(bounds);
  }
  const textOf = (key: readonly unknown[]): string =>
    JSON.stringify(key, (_, value) => (typeof value === 'bigint' ? String(value) : value)).replace(
      /,?null(,null)*]$/,
      ']',
    );
  return merged
    .flatMap((bounds) =>
      bounds.kind === 'list'
        ? bounds.keys.map(textOf)
        : bounds.kind === 'range'
          ? textOf(bounds.lower) + textOf(bounds.upper)
          : '',
    )
    .sort()
    .join();
}

function replacePartitions(
  { nowMs }: DdlContext,
  table: Table,
  { names, temporaryNames, properties, isForced }: ChangeOf<'replacePartitions'>,
): Table {
  const unknown = [...properties.keys()].find((key) => key !== 'strict_range' && key !== 'use_temp_partition_name');
  if (unknown) throw refused(`REPLACE PARTITION has no property "${unknown}"`);
  const [old, fresh] = [findPartitions(table, names), findPartitions(table, temporaryNames, true)];
  const isSet = (key: string, otherwise: string): boolean =>
    (properties.get(key) ?? otherwise).toLowerCase() === 'true';
  const listed = old.filter(({ isNotional }) => !isNotional);
  if (isSet('strict_range', 'true') && listed.length === old.length && coverage(old) !== coverage(fresh))
    throw refused(
      'The temporary partitions must hold the same keys as those that they replace, unless "strict_range" is "false"',
    );
  const keepsNames = !isSet('use_temp_partition_name', 'false') && names.length === temporaryNames.length;
  const promoted = fresh.map((one) => ({
    ...one,
    name: keepsNames ? names[temporaryNames.findIndex((name) => sameName(name, one.name))]! : one.name,
    isTemporary: undefined,
  }));
  const without = withoutPartitions(table, [...listed, ...fresh], nowMs, isForced);
  const others = new PartitionSet(listedPartitions(without), temporaryPartitions(without));
  for (const partition of promoted) others.add(partition);
  return withPartitions(without, promoted);
}

/** Gives the same table if nothing changes. */
export function changePartitions(context: DdlContext, table: Table, change: PartitionChange): Table {
  switch (change.kind) {
    case 'addPartition':
      return addPartitions(context, table, change);
    case 'dropPartition':
      return dropPartition(context, table, change);
    case 'renamePartition':
      warnOfRefusals(context, [nameProblem(change.to, 'partition')]);
      return renamePartition(table, change);
    case 'modifyPartitions':
      return modifyPartitions(context, table, change);
    case 'replacePartitions':
      return replacePartitions(context, table, change);
  }
}
