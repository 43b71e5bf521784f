/** Adding, dropping, renaming and replacing partitions, each as a function from a table to the changed table. */
import { refused } from '#shared/errors';
import type { PartitionBounds } from '#shared/plan/load';
import { compareBounds } from '#shared/plan/partitions';
import type { PartitionChange, PartitionDefinition, PartitionSeries } from '../syntax/ast-definitions.ts';
import type { DdlContext } from './ddl-context.ts';
import { nameProblem, warnOfRefusals } from './doris-rules.ts';
import { checkFitsGroup } from './groups.ts';
import { type Group, listedPartitions, livePartitions, namesAt, type Partition, type Table } from './model.ts';
import { checkName, sameName } from './names.ts';
import { expandSeries, inRangeOrder, resolveBounds } from './partition-bounds.ts';
import { isDynamicOn } from './partition-rule.ts';
import { PartitionSet } from './partition-set.ts';
import { Placer, placedOn } from './placement.ts';
import { readTableProperties } from './properties.ts';
import { bucketCountOf } from './table-schema.ts';

type ChangeOf<Kind extends PartitionChange['kind']> = PartitionChange & { readonly kind: Kind };

const temporaryOf = (table: Table): readonly Partition[] => table.temporaryPartitions ?? [];
const unknownPartition = (table: Table, name: string): Error =>
  refused(`Unknown partition '${name}' in table '${table.name}'`);

/** All the live ones if no names are given. Under a rule, a name that is not listed stands for one that the rule makes. */
export function findPartitions(
  table: Table,
  names: readonly string[] | undefined,
  isTemporary = false,
): readonly Partition[] {
  const partitions = isTemporary ? temporaryOf(table) : livePartitions(table);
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

export function newPartitions(
  context: DdlContext,
  table: Table,
  entry: PartitionDefinition | PartitionSeries,
  { placer, group, others, bucketCount }: Site,
): Partition[] {
  const definitions = entry.kind === 'series' ? expandSeries(table, entry) : [entry];
  warnOfRefusals(context, [
    entry.kind === 'one' && nameProblem(entry.name, 'partition'),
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
  if (!isTemporary) checkRuleIsOff(table);
  const [peers, strangers] = isTemporary
    ? [temporaryOf(table), livePartitions(table)]
    : [livePartitions(table), temporaryOf(table)];
  if (partition.kind === 'one') {
    const isNamed = ({ name }: Partition): boolean => sameName(name, partition.name);
    if (partition.ifNotExists && [...peers, ...strangers].some(isNamed)) return table;
    if (strangers.some(isNamed)) throw refused(`Partition ${partition.name} already exists`);
  }
  const bucketNames = namesAt(table, table.bucketColumns).join(', ');
  if (distribution && !sameName(distribution.columns.join(', '), bucketNames)) {
    throw refused(
      `A partition must have its table's bucket columns: expected (${bucketNames}), actual (${distribution.columns.join(', ')})`,
    );
  }
  const added = newPartitions(context, table, partition, {
    placer: new Placer(context),
    group: context.state.groupOf(table),
    others: new PartitionSet(peers),
    bucketCount: bucketCountOf(distribution, table.bucketCount),
  });
  return isTemporary
    ? { ...table, temporaryPartitions: inRangeOrder([...peers, ...added]) }
    : { ...table, partitions: inRangeOrder([...table.partitions, ...added]) };
}

/** Puts what `change` gives in place of each chosen partition. */
function mapPartitions(
  table: Table,
  chosen: readonly Partition[],
  change: (partition: Partition) => Partition[],
): Table {
  const isChosen = new Set(chosen);
  const map = (partitions: readonly Partition[]): Partition[] =>
    partitions.flatMap((one) => (isChosen.has(one) ? change(one) : one));
  return {
    ...table,
    partitions: map(table.partitions),
    temporaryPartitions: table.temporaryPartitions && map(table.temporaryPartitions),
  };
}

function dropPartition(
  { nowMs }: DdlContext,
  table: Table,
  { name, ifExists, isForced, isTemporary }: ChangeOf<'dropPartition'>,
): Table {
  if (table.partitionKind === 'all') throw refused(`Table ${table.name} is not partitioned`);
  if (!isTemporary) checkRuleIsOff(table);
  if (ifExists && !findPartitions(table, undefined, isTemporary).some((one) => sameName(one.name, name))) return table;
  // A notional partition stays, since it stands for no particular one.
  const dropped = findPartitions(table, [name], isTemporary).filter(({ isNotional }) => !isNotional);
  return mapPartitions(table, dropped, (one) => (isForced || isTemporary ? [] : [{ ...one, droppedAtMs: nowMs }]));
}

function renamePartition(table: Table, { from, to }: ChangeOf<'renamePartition'>): Table {
  const [partition] = findPartitions(table, [from]) as [Partition];
  checkName(to, 'partition');
  if (partition.isNotional) return table;
  const renamed = { ...partition, name: to };
  new PartitionSet(livePartitions(table).filter((other) => other !== partition)).add(renamed);
  return mapPartitions(table, [partition], () => [renamed]);
}

/** Of a partition's properties, only the replica count bears on where rows are. */
function modifyPartitions(
  context: DdlContext,
  table: Table,
  { names, isTemporary, properties }: ChangeOf<'modifyPartitions'>,
): Table {
  const chosen = findPartitions(table, names, isTemporary);
  const { replicas } = readTableProperties(properties, context.onGap);
  if (!replicas) return table;
  const group = context.state.groupOf(table);
  if (group)
    throw refused(
      `Table ${table.name} is in colocation group ${group.name}: change the replica count of all its tables with ALTER COLOCATE GROUP`,
    );
  const [placer, { replicaCount }] = [new Placer(context), replicas];
  return mapPartitions(table, chosen, (partition) => {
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

function replacePartitions(table: Table, { names, temporaryNames, properties }: ChangeOf<'replacePartitions'>): Table {
  const [old, fresh] = [findPartitions(table, names), findPartitions(table, temporaryNames, true)];
  const isSet = (key: string, otherwise: string): boolean =>
    (properties.get(key) ?? otherwise).toLowerCase() === 'true';
  const listed = old.filter(({ isNotional }) => !isNotional);
  if (isSet('strict_range', 'true') && listed.length === old.length && coverage(old) !== coverage(fresh))
    throw refused(
      'The temporary partitions must hold the same keys as those that they replace, unless "strict_range" is "false"',
    );
  const keepsNames = !isSet('use_temp_partition_name', 'false') && names.length === temporaryNames.length;
  const promoted = fresh.map((one) =>
    keepsNames ? { ...one, name: names[temporaryNames.findIndex((name) => sameName(name, one.name))]! } : one,
  );
  const without = mapPartitions(table, [...listed, ...fresh], () => []);
  const others = new PartitionSet(listedPartitions(without));
  for (const partition of promoted) others.add(partition);
  return { ...without, partitions: inRangeOrder([...without.partitions, ...promoted]) };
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
      return replacePartitions(table, change);
  }
}
