/** Changes to a table as a whole: its properties, its group, its distribution and its name. */
import { refused, unsupported } from '#shared/errors';
import type { Properties } from '../syntax/ast.ts';
import type { DistributionClause, TableChange } from '../syntax/ast-definitions.ts';
import type { DdlContext } from './ddl-context.ts';
import { refuseAsDoris, warnOfRefusals } from './doris-rules.ts';
import { checkCanColocate, checkFitsGroup, joinGroup, leaveGroups, newGroup } from './groups.ts';
import { livePartitions, namesAt, type Table } from './model.ts';
import { sameName } from './names.ts';
import { isDynamicOn, isDynamicProperty, withPartitionRule } from './partition-rule.ts';
import { Placer } from './placement.ts';
import { type Replicas, readTableProperties, SEQUENCE_COLUMN, SEQUENCE_TYPE } from './properties.ts';
import { dropTable } from './recycle-bin.ts';
import { type Edit, put } from './state.ts';
import { propertyClauses, warnOfInert, withTableName } from './table-ddl.ts';
import { bucketCountOf, checkCanBeRandom, checkSequence } from './table-schema.ts';

function moveToGroup(context: DdlContext, table: Table, groupName: string): Edit[] {
  const { state } = context;
  if (groupName === (state.groupOf(table)?.name ?? '')) return [put(table)];
  const leaving = leaveGroups(state, [table]);
  if (groupName === '') return [...leaving, put({ ...table, groupId: undefined })];
  const existing = state.findGroup(table.databaseId, groupName);
  if (existing) return [...leaving, ...joinGroup(state, existing, table)];

  // A new group takes its sequence from the table, so that as little as possible has to move.
  checkCanColocate(table);
  const [first] = livePartitions(table);
  const sequence =
    first?.tablets.map((tablet) => tablet.backendIds) ??
    new Placer(context).sequence(table.bucketCount, table.replicaCount);
  const shaped = { ...table, bucketCount: sequence.length, replicaCount: first?.replicaCount ?? table.replicaCount };
  return [...leaving, ...joinGroup(state, newGroup(state, groupName, shaped, sequence), shaped)];
}

function withReplicas(
  context: DdlContext,
  table: Table,
  { replicaCount, taggedAllocation }: Replicas,
  isDefaultOnly: boolean,
): Table {
  const group = context.state.groupOf(table);
  if (group)
    throw refused(
      `Table ${table.name} is in colocation group ${group.name}: change the replica count of all its tables with ALTER COLOCATE GROUP`,
    );
  new Placer(context).checkCanPlace(replicaCount);
  const changed = { ...table, replicaCount, taggedAllocation };
  // The maintenance loop adds or removes the replicas.
  if (table.partitionKind === 'all')
    return { ...changed, partitions: table.partitions.map((partition) => ({ ...partition, replicaCount })) };
  // Doris refuses this too, so it is no gap.
  if (!isDefaultOnly)
    throw unsupported(
      'changing the replica count of existing partitions: "default.replication_num" sets it for new ones',
    );
  return changed;
}

function checkCanRedistribute({ state }: DdlContext, table: Table): void {
  const group = state.groupOf(table);
  if (group) throw refused(`Table ${table.name} is in colocation group ${group.name}, which fixes its distribution`);
}

/** The rows stay where they are, and are no longer known to be placed by a hash. */
function madeRandom(context: DdlContext, table: Table, type: string): Table {
  if (type.toLowerCase() !== 'random') throw refused('"distribution_type" can only be set to "random"');
  checkCanRedistribute(context, table);
  checkCanBeRandom(table);
  return { ...table, bucketColumns: [] };
}

export function setProperties(context: DdlContext, table: Table, properties: Properties): Edit[] {
  if (table.external) return [put({ ...table, properties: new Map([...table.properties, ...properties]) })];
  const families = new Set([...properties.keys()].map((key) => /^(dynamic_partition|binlog)\./.exec(key)?.[0] ?? key));
  warnOfRefusals(context, [families.size > 1 && 'give each property an ALTER TABLE of its own']);
  // The stored rows have been merged by the sequence that the table has.
  const fixed = [SEQUENCE_COLUMN, SEQUENCE_TYPE].find((key) => properties.has(key));
  if (fixed) context.onGap(refused(`ALTER TABLE cannot set the property "${fixed}"`));
  const setsRuleReplicas = [...properties.keys()].some((key) => key.startsWith('dynamic_partition.replication_'));
  if (
    setsRuleReplicas &&
    context.state.groupOf(table) &&
    isDynamicOn({ properties: new Map([...table.properties, ...properties]) })
  )
    refuseAsDoris(context, [
      `table ${table.name} is in a colocation group: change its replicas with ALTER COLOCATE GROUP`,
    ]);
  const isDynamic = [...properties.keys()].some(isDynamicProperty);
  const { replicas, groupName, kept, inert } = readTableProperties(
    isDynamic ? new Map([...table.properties, ...properties]) : properties,
    context.onGap,
  );
  const distributionType = kept.get('distribution_type');
  kept.delete('distribution_type');
  let changed: Table = { ...table, properties: new Map([...table.properties, ...kept]) };
  checkSequence(changed, changed.properties);
  warnOfInert(context, propertyClauses(inert.filter((key) => properties.has(key))));
  if (replicas)
    changed = withReplicas(
      context,
      changed,
      replicas,
      [...properties.keys()].some((key) => key.startsWith('default.')),
    );
  if (distributionType !== undefined) changed = madeRandom(context, changed, distributionType);
  changed = withPartitionRule(context, changed);
  if (groupName !== undefined) return moveToGroup(context, changed, groupName);
  const group = context.state.groupOf(changed);
  if (group && isDynamicOn(changed)) checkFitsGroup(context.state, group, changed, livePartitions(changed));
  return [put(changed)];
}

/** Sets the bucket count of partitions that are made from now on. */
export function modifyDistribution(
  context: DdlContext,
  table: Table,
  distribution: DistributionClause | undefined,
): Table {
  checkCanRedistribute(context, table);
  if (table.partitionKind === 'all')
    throw refused(`Table ${table.name} is not partitioned, so its bucket count cannot change`);
  if (!distribution) return table;
  const bucketNames = namesAt(table, table.bucketColumns).join(', ');
  if (!sameName(distribution.columns.join(', '), bucketNames))
    throw refused(
      `MODIFY DISTRIBUTION changes only the bucket count: expected (${bucketNames}), actual (${distribution.columns.join(', ')})`,
    );
  // A dynamic rule took the table's count when it was defined, and keeps it.
  const pinned = isDynamicOn(table)
    ? [['dynamic_partition.buckets', String(table.partitionRule?.bucketCount)] as const]
    : [];
  return withPartitionRule(context, {
    ...table,
    bucketCount: bucketCountOf(distribution),
    isAutoBucketed: distribution.buckets === 'auto',
    properties: new Map([...table.properties, ...pinned]),
  });
}

export function enableFeature(table: Table, feature: string, properties: Properties): Table {
  if (!['batch_delete', 'sequence_load', 'update_flexible_columns'].includes(feature))
    throw refused(`Doris has no feature "${feature}"`);
  if (table.model !== 'unique') throw refused(`Only a UNIQUE table can have the feature "${feature}"`);
  // The other two add hidden columns, which no plan reads.
  if (feature !== 'sequence_load') return table;
  if (table.properties.has(SEQUENCE_TYPE)) throw refused(`Table ${table.name} has a sequence column already`);
  const type = properties.get(SEQUENCE_TYPE);
  if (type === undefined) throw refused(`The feature "${feature}" needs the property "${SEQUENCE_TYPE}"`);
  const changed = { ...table, properties: new Map([...table.properties, [SEQUENCE_TYPE, type]]) };
  checkSequence(changed, changed.properties);
  return changed;
}

export function renamed(table: Table, name: string): Table {
  if (table.rollups?.some((rollup) => rollup.name === name))
    throw refused(`Table ${table.name} cannot take the name ${name}, which one of its rollups has`);
  return withTableName(table, name);
}

/** Only names change hands, so each table stays in its own group. The replaced one takes the other's name, or is dropped. */
export function replaceTable(
  { state, nowMs }: DdlContext,
  table: Table,
  replacement: Table,
  { properties, isForced, isOfViews = false }: TableChange & { readonly kind: 'replaceTable' },
): Edit[] {
  if (replacement.id === table.id) throw refused(`Table ${table.name} cannot replace itself`);
  if (replacement.isTemporary || replacement.external)
    throw refused(`Table ${replacement.name} is temporary or external, so it cannot replace another`);
  if (table.external) throw refused(`Table ${table.name} is external, so it cannot be replaced`);
  const misfit = [table, replacement].find(({ viewSource }) => (viewSource !== undefined) !== isOfViews);
  if (misfit)
    throw refused(
      `${misfit.name} is ${isOfViews ? 'not a materialized view' : 'a materialized view: use ALTER MATERIALIZED VIEW'}`,
    );
  const unknown = [...properties.keys()].find((key) => key !== 'swap');
  if (unknown) throw refused(`REPLACE takes only the property "swap", not "${unknown}"`);
  // Doris reads any other word as false, and so drops a table over a slip.
  const swap = properties.get('swap') ?? 'true';
  if (!/^(true|false)$/i.test(swap)) throw refused(`The property "swap" must be "true" or "false", not "${swap}"`);
  const swaps = swap.toLowerCase() === 'true';
  return [
    ...(swaps ? [put(renamed(table, replacement.name))] : dropTable(state, table, isForced, nowMs)),
    put(renamed(replacement, table.name)),
  ];
}
