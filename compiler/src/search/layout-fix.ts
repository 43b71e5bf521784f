/**
 * The DDL that puts two tables in one group, bucketed by columns that a join equates.
 *
 * Doris cannot change a table's bucket columns, so a table that needs others is copied into a new one, which takes its
 * name. Of the ways to do it, the one that copies the fewest rows is chosen. No statement drops anything.
 */

import { minBy, range, sumOf, uniqueBy } from '#shared/collections';
import { comparisonType } from '#shared/functions/definition';
import type { Fix } from '#shared/plan/nodes';
import { isFloating, isText, MAX_VARCHAR_BYTES, type SqlType, typeName } from '#shared/types';
import { canShareGroup, GLOBAL_GROUP_PREFIX, isGlobalGroupName } from '#shared/values/bucket-hash';
import { quoteName, quoteString } from '#shared/values/format';
import { groupNameFor, MIN_VALUES_PER_BUCKET } from '../schema/layout-advice.ts';
import { canBucketBy, effectiveBucketCount, type Group, livePartitions, namesAt, type Table } from '../schema/model.ts';
import type { CatalogState } from '../schema/state.ts';
import { createTableSql } from '../schema/table-sql.ts';
import type { Statistics } from '../statistics/statistics.ts';
import type { PlannerInput } from './planning.ts';

const MIN_ROWS_PER_CROWDED_VALUE = 20;

/** The position of a column in each of the two tables. */
export type ColumnPair = readonly [number, number];

/** How one table must be laid out. */
interface Target {
  readonly table: Table;
  readonly bucketColumns: readonly number[];
  readonly types: readonly SqlType[];
  readonly bucketCount: number;
  readonly replicaCount: number;
}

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

function needsCopy({ table, bucketColumns, types, bucketCount, replicaCount }: Target): boolean {
  return (
    table.isAutoBucketed ||
    table.bucketColumns.join() !== bucketColumns.join() ||
    bucketColumns.some((position, index) => !canShareGroup(typeAt(table, position), types[index]!)) ||
    table.bucketCount !== bucketCount ||
    effectiveBucketCount(table) !== bucketCount ||
    table.replicaCount !== replicaCount ||
    livePartitions(table).some((one) => one.tablets.length !== bucketCount || one.replicaCount !== replicaCount)
  );
}

/** Pairs of targets: each table's present key, if the join covers it, and all the columns that the join equates. */
function layoutsFor(
  tables: readonly [Table, Table],
  pairs: readonly ColumnPair[],
  { backendCount, statistics }: PlannerInput,
): Target[][] {
  const layout = (key: readonly ColumnPair[], model: Table): Target[] => {
    const [bucketCount, { replicaCount }] = [effectiveBucketCount(model), model];
    const types = key.map(([a, b]) => sharedType(typeAt(tables[0], a), typeAt(tables[1], b)));
    return tables.map((table, side) => {
      return { table, bucketColumns: key.map((pair) => pair[side]!), types, bucketCount, replicaCount };
    });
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

function freeName(wanted: string, isTaken: (name: string) => boolean): string {
  let name = wanted;
  for (let number = 2; isTaken(name); number++) name = `${wanted}${number}`;
  return name;
}

/** A join is not worth colocating at the price of crowding a table into a few of its buckets. */
function crowdingOf({ table, bucketColumns, bucketCount }: Target, statistics: Statistics): string | undefined {
  const { rows, columns } = statistics(table);
  const values = bucketColumns.reduce((count, at) => count * Math.max(1, columns[at]?.distinct ?? Infinity), 1);
  const isCrowded = values < MIN_VALUES_PER_BUCKET * bucketCount && values <= rows / MIN_ROWS_PER_CROWDED_VALUE;
  return isCrowded
    ? `but that key has too few values in ${table.name} (about ${Math.round(values)}) for ${bucketCount} buckets, so the join may be better left as it is`
    : undefined;
}

/** Collects the advice and its statements. */
class Script {
  readonly steps: string[] = [];
  readonly statements: string[] = [];
  readonly #catalog: CatalogState;

  constructor(catalog: CatalogState) {
    this.#catalog = catalog;
  }

  #path({ databaseId }: Table, name: string): string {
    const database = this.#catalog.databases.get(databaseId);
    return `${database ? `${quoteName(database.name)}.` : ''}${quoteName(name)}`;
  }

  #freeName(table: Table, suffix: string): string {
    return freeName(
      `${table.name}_${suffix}`,
      (name) => this.#catalog.findRelation(table.databaseId, name) !== undefined,
    );
  }

  #leaving(table: Table, groupName: string): string {
    const group = this.#catalog.groupOf(table);
    return group && group.name !== groupName && group.tableIds.length > 1 ? `, out of group ${group.name}` : '';
  }

  regroup(table: Table, groupName: string): void {
    if (this.#catalog.groupOf(table)?.name === groupName) return;
    this.steps.push(`put ${table.name} in group ${groupName}${this.#leaving(table, groupName)}`);
    this.statements.push(
      `ALTER TABLE ${this.#path(table, table.name)} SET ("colocate_with" = ${quoteString(groupName, '"')});`,
    );
  }

  /** Returns the copy's name, and how it differs from the table. */
  #copy({ table, bucketColumns, types, bucketCount, replicaCount }: Target, groupName: string, suffix: string) {
    const name = this.#freeName(table, suffix);
    const columns = table.columns.map((column, position) => {
      const type = types[bucketColumns.indexOf(position)] ?? column.type;
      return canShareGroup(column.type, type) ? column : { ...column, type };
    });
    const properties = new Map(table.properties);
    if (properties.has('dynamic_partition.buckets')) properties.set('dynamic_partition.buckets', String(bucketCount));
    const partitions = table.partitions.map((partition) => ({ ...partition, replicaCount }));
    const copy = { ...table, name, columns, bucketColumns, bucketCount, replicaCount, partitions, properties };
    this.statements.push(
      createTableSql({ ...copy, isAutoBucketed: false }, { name: groupName })
        .replace(quoteName(name), () => this.#path(table, name))
        .replace(/(?<=\()\n\s*|\n(?=\))/g, '')
        .replace(/\r?\n\s*/g, ' '),
      `INSERT INTO ${this.#path(table, name)} SELECT * FROM ${this.#path(table, table.name)};`,
    );
    const oldCount = effectiveBucketCount(table);
    const changes = [
      `bucketed by (${namesAt(table, bucketColumns).join(', ')}) in group ${groupName}`,
      ...columns.flatMap((column, position) =>
        column === table.columns[position] ? [] : `with ${column.name} as ${typeName(column.type)}`,
      ),
      ...(bucketCount === oldCount ? [] : [`with ${bucketCount} buckets in place of ${oldCount}`]),
      ...(replicaCount === table.replicaCount ? [] : [`with the group's replica count of ${replicaCount}`]),
    ];
    return { name, changes: changes.join(', ') };
  }

  rebuild(target: Target, groupName: string): void {
    const { table } = target;
    const { name, changes } = this.#copy(target, groupName, 'new');
    const oldName = this.#freeName(table, 'old');
    this.steps.push(
      `rebuild ${table.name} ${changes}${this.#leaving(table, groupName)} (${oldName} keeps the old rows)`,
    );
    this.statements.push(
      `ALTER TABLE ${this.#path(table, table.name)} RENAME ${quoteName(oldName)};`,
      `ALTER TABLE ${this.#path(table, name)} RENAME ${quoteName(table.name)};`,
    );
  }

  duplicate(target: Target, groupName: string): void {
    const { name, changes } = this.#copy(target, groupName, 'copy');
    this.steps.push(`keep a second table ${name} ${changes}, and read it on that side of the join`);
  }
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
  const targets = minBy(layouts, (layout) =>
    sumOf(layout.filter(needsCopy), ({ table }) => 1 + statistics(table).rows),
  )!;

  const staying = targets.filter((target) => !needsCopy(target)).map(({ table }) => table);
  const groups = staying.flatMap((table) => catalog.groupOf(table) ?? []);
  const group: Group | undefined = minBy(groups, ({ tableIds }) => -tableIds.length);
  const prefix = a.databaseId === b.databaseId ? '' : GLOBAL_GROUP_PREFIX;
  const groupName =
    group && (prefix === '' || isGlobalGroupName(group.name))
      ? group.name
      : freeName(
          prefix + groupNameFor(namesAt(a, targets[0]!.bucketColumns)),
          (name) => catalog.findGroup(a.databaseId, name) !== undefined,
        );

  const script = new Script(catalog);
  // When a group has to become global, all its tables come along.
  const members = group ? catalog.membersOf(group).filter((table) => table.droppedAtMs === undefined) : [];
  for (const table of uniqueBy([...members.filter((one) => one !== a && one !== b), ...staying], ({ id }) => id))
    script.regroup(table, groupName);
  const copies = uniqueBy(targets.filter(needsCopy), ({ table, bucketColumns }) => `${table.id} ${bucketColumns}`);
  const needsTwoLayouts = a === b && onBothSides.length === 0;
  for (const [index, target] of copies.entries()) {
    if (needsTwoLayouts && index === 0) script.duplicate(target, groupName);
    else script.rebuild(target, groupName);
  }
  const crowding = copies.flatMap((target) => crowdingOf(target, statistics) ?? []).slice(0, 1);
  return { advice: [...script.steps, ...crowding].join('; '), statements: script.statements };
}
