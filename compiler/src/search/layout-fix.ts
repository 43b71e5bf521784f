/**
 * The DDL that puts two tables in one group, bucketed by columns that a join equates.
 *
 * Of the layouts that spread the rows well, the one that copies the fewest is chosen. `schema/migration.ts` writes the
 * statements.
 */

import { minBy, range, sumOf, uniqueBy } from '#shared/collections';
import { comparisonType } from '#shared/functions/definition';
import type { Fix } from '#shared/plan/nodes';
import { isFloating, isText, MAX_VARCHAR_BYTES, type SqlType, typeName } from '#shared/types';
import { canShareGroup, GLOBAL_GROUP_PREFIX, isGlobalGroupName } from '#shared/values/bucket-hash';
import { groupNameFor } from '../schema/layout-advice.ts';
import {
  duplicationStatements,
  type LayoutChange,
  migrationCautions,
  migrationStatements,
  nameBeside,
  needsRebuild,
} from '../schema/migration.ts';
import { canBucketBy, effectiveBucketCount, type Group, livePartitions, namesAt, type Table } from '../schema/model.ts';
import { freeName } from '../schema/names.ts';
import { allocationOf } from '../schema/properties.ts';
import type { CatalogState } from '../schema/state.ts';
import { columnsOfCopy } from '../schema/table-copy.ts';
import { type Objection, objectionsTo } from './layout-objections.ts';
import type { PlannerInput } from './planning.ts';

/** The position of a column in each of the two tables. */
export type ColumnPair = readonly [number, number];

const typeAt = (table: Table, position: number): SqlType => table.columns[position]!.type;

/** A type that both columns can have, so that neither is cast. Against a number or a date, text gives way. */
function sharedType(a: SqlType, b: SqlType): SqlType {
  if (canShareGroup(a, b)) return a;
  if (isText(a) !== isText(b)) return isText(a) ? b : a;
  if (!isText(a)) return comparisonType(a, b);
  return {
    kind: 'varchar',
    length: Math.max(...[a, b].map((type) => ('length' in type ? type.length : MAX_VARCHAR_BYTES))),
  };
}

/** Pairs of layouts: each table's present key, if the join covers it, and all the columns that the join equates. */
function layoutsFor(
  tables: readonly [Table, Table],
  pairs: readonly ColumnPair[],
  { backendCount, statistics }: PlannerInput,
): LayoutChange[][] {
  const layout = (key: readonly ColumnPair[], model: Table): LayoutChange[] => {
    const replicas = { replicaCount: model.replicaCount, taggedAllocation: model.taggedAllocation };
    const bucketTypes = key.map(([a, b]) => sharedType(typeAt(tables[0], a), typeAt(tables[1], b)));
    const changes = tables.map((table, side) => {
      const [bucketColumns, bucketCount] = [key.map((pair) => pair[side]!), effectiveBucketCount(model)];
      return { table, bucketColumns, bucketTypes, bucketCount, replicas, rows: statistics(table).rows };
    });
    // If both are copied, neither's count is worth keeping for its own sake.
    const suited = changes.every(needsRebuild) ? tables.flatMap((one) => statistics(one).rebuildBucketCount ?? []) : [];
    return suited.length > 0 ? changes.map((change) => ({ ...change, bucketCount: Math.max(...suited) })) : changes;
  };
  const wider = minBy(tables, (table) => -effectiveBucketCount(table))!;
  const kept = tables.flatMap((table, side) => {
    const key = table.bucketColumns.flatMap((position) => pairs.filter((pair) => pair[side] === position).slice(0, 1));
    const isCovered = key.length > 0 && new Set(key.map((pair) => pair[1 - side])).size === table.bucketColumns.length;
    // A small table's few buckets would leave backends without work, or make a large table's tablets too large.
    const isTooFew =
      effectiveBucketCount(table) < backendCount ||
      (table.groupId === undefined && statistics(wider).rows > statistics(table).rows);
    return isCovered
      ? [layout(key, isTooFew && effectiveBucketCount(table) < effectiveBucketCount(wider) ? wider : table)]
      : [];
  });
  const equated = uniqueBy(
    uniqueBy(pairs, ([a]) => a),
    ([, b]) => b,
  );
  return [...kept, layout(equated, wider)];
}

/** Of those with the mildest objection, the one that copies the fewest rows. */
function bestLayout(
  layouts: readonly LayoutChange[][],
  { statistics }: PlannerInput,
): { targets: LayoutChange[]; objection?: Objection } {
  const gravityOf = (objection?: Objection): number => (objection ? (objection.isDecisive ? 2 : 1) : 0);
  const weighed = layouts.map((targets) => {
    const copies = targets.filter(needsRebuild);
    const objection = minBy(
      copies.flatMap((change) => objectionsTo(change, statistics)),
      (one) => -gravityOf(one),
    );
    return { targets, objection, copiedRows: sumOf(copies, ({ rows }) => 1 + rows) };
  });
  return weighed.sort((a, b) => gravityOf(a.objection) - gravityOf(b.objection) || a.copiedRows - b.copiedRows)[0]!;
}

function leaving(catalog: CatalogState, { table, group: groupName }: LayoutChange): string {
  const group = catalog.groupOf(table);
  return group && group.name !== groupName && group.tableIds.length > 1 ? `, out of group ${group.name}` : '';
}

/** Undefined if every partition has that count already. */
function bucketCountChange({ table, bucketCount }: LayoutChange): string | undefined {
  const counts = new Set([effectiveBucketCount(table), ...livePartitions(table).map(({ tablets }) => tablets.length)]);
  const old = table.isAutoBucketed ? 'BUCKETS AUTO' : [...counts].sort((a, b) => a - b).join(' and ');
  return old === String(bucketCount) ? undefined : `with ${bucketCount} buckets in place of ${old}`;
}

/** A group gives every partition of its tables the same replicas. Undefined if they have those already. */
function replicaChange({ table, replicas = table }: LayoutChange): string | undefined {
  if (table.taggedAllocation !== replicas.taggedAllocation)
    return `with the group's replicas (${allocationOf(replicas)}) in place of its own (${allocationOf(table)})`;
  const owners = [table.partitionRule ?? table, ...livePartitions(table)];
  const counts = [...new Set(owners.map(({ replicaCount }) => replicaCount))].sort((a, b) => a - b).join(' and ');
  return counts === String(replicas.replicaCount)
    ? undefined
    : `with the group's replica count of ${replicas.replicaCount} in place of ${counts}`;
}

/** How the copy differs from the table. */
function differencesOf(change: LayoutChange): string {
  const { table, bucketColumns, group } = change;
  return [
    `bucketed by (${namesAt(table, bucketColumns).join(', ')})${group === undefined ? '' : ` in group ${group}`}`,
    ...columnsOfCopy(change).flatMap((column, position) =>
      column === table.columns[position] ? [] : `with ${column.name} as ${typeName(column.type)}`,
    ),
    bucketCountChange(change),
    replicaChange(change),
  ]
    .filter(Boolean)
    .join(', ');
}

function describeChange(catalog: CatalogState, change: LayoutChange): string {
  const { table, group } = change;
  return needsRebuild(change)
    ? `rebuild ${table.name} ${differencesOf(change)}${leaving(catalog, change)} (${nameBeside(catalog, table, 'old')} keeps the old rows)`
    : `put ${table.name} in group ${group}${leaving(catalog, change)}`;
}

function whyNoBucketColumn(tables: readonly [Table, Table], pair: ColumnPair): string {
  const side = canBucketBy(tables[0], pair[0]) ? 1 : 0;
  const { name, model, columns } = tables[side];
  const column = columns[pair[side]]!;
  return isFloating(column.type)
    ? `make ${name}.${column.name} a DECIMAL or an integer: a ${typeName(column.type).toUpperCase()} cannot be a bucket column`
    : `join on a key column of ${name}, or add ${column.name} to its key: a ${model.toUpperCase()} table can be bucketed only by key columns`;
}

/** `pairs` is not empty. The advice is empty when the layout is right already. */
export function layoutFix(input: PlannerInput, tables: readonly [Table, Table], pairs: readonly ColumnPair[]): Fix {
  const { catalog, statistics } = input;
  const [a, b] = tables;
  const usable = pairs.filter((pair) => range(2).every((side) => canBucketBy(tables[side]!, pair[side]!)));
  if (usable.length === 0) return { advice: whyNoBucketColumn(tables, pairs[0]!), statements: [] };
  const onBothSides = a === b ? usable.filter(([left, right]) => left === right) : [];
  const layouts = layoutsFor(tables, onBothSides.length > 0 ? onBothSides : usable, input);
  const { targets, objection } = bestLayout(layouts, input);
  if (objection?.isDecisive) {
    const needs = targets.filter(needsRebuild).map((target) => `${target.table.name} ${differencesOf(target)}`);
    return {
      advice: `leave the join as it is: it would need ${needs.join(', and ')}, but ${objection.text}`,
      statements: [],
    };
  }

  const staying = targets.filter((target) => !needsRebuild(target)).map(({ table }) => table);
  const groups = staying.flatMap((table) => catalog.groupOf(table) ?? []);
  const group: Group | undefined = minBy(groups, ({ tableIds }) => -tableIds.length);
  const prefix = a.databaseId === b.databaseId ? '' : GLOBAL_GROUP_PREFIX;
  const groupName =
    group && (prefix === '' || isGlobalGroupName(group.name))
      ? group.name
      : freeName(
          prefix + groupNameFor(namesAt(a, targets[0]!.bucketColumns)),
          '',
          (name) => catalog.findGroup(a.databaseId, name) !== undefined,
        );

  // When a group has to become global, all its tables come along.
  const members = group ? catalog.membersOf(group).filter((table) => table.droppedAtMs === undefined) : [];
  const moves = uniqueBy([...members.filter((one) => one !== a && one !== b), ...staying], ({ id }) => id)
    .filter((table) => catalog.groupOf(table)?.name !== groupName)
    .map((table): LayoutChange => {
      const [bucketCount, { rows }] = [effectiveBucketCount(table), statistics(table)];
      return { table, bucketColumns: table.bucketColumns, bucketCount, group: groupName, rows };
    });
  const copies = uniqueBy(
    targets.filter(needsRebuild),
    ({ table, bucketColumns }) => `${table.id} ${bucketColumns}`,
  ).map((target) => ({ ...target, group: groupName }));
  const duplicates = a === b && onBothSides.length === 0 ? copies.slice(0, 1) : [];
  const changes = [...moves, ...copies.slice(duplicates.length)];
  const steps = [
    ...changes.map((change) => describeChange(catalog, change)),
    ...duplicates.map(
      (change) =>
        `keep a second table ${nameBeside(catalog, a, 'copy')} ${differencesOf(change)}, and change the query to read it on that side of the join (until then the statements change nothing, and later writes to ${a.name} must go to both)`,
    ),
  ];
  const doubts = objection ? [`but ${objection.text}, so the join may be better left as it is`] : [];
  return {
    advice: [...steps, ...doubts, ...new Set(migrationCautions(copies))].join('; '),
    statements: [
      ...migrationStatements(catalog, changes),
      ...duplicates.flatMap((change) => duplicationStatements(catalog, change)),
    ],
    rebuilds: copies.map(({ table, replicas = table }) => ({ tableId: table.id, replicaCount: replicas.replicaCount })),
    needsQueryChange: duplicates.length > 0,
  };
}
