/**
 * The statements that give tables other layouts, on Doris and on Colo.
 *
 * Doris cannot change a table's bucket columns, nor the bucket count of its partitions, so a table `t` is rebuilt:
 *
 *   1. `t_new` is created and filled.
 *   2. A CREATE TABLE AS makes `t_checked`, from a query that fails unless the copy is complete.
 *   3. The copy replaces `t_checked`, and so takes that name only if step 2 has succeeded.
 *   4. `t` and `t_checked` swap names in one step. The old rows end up in `t_old`.
 *
 * Doris has no conditional DDL, so this chain of names is what stops a client that goes on after an error.
 * No statement drops a table of the user's.
 */
import { groupBy, split } from '#shared/collections';
import { refused } from '#shared/errors';
import { familyOf } from '#shared/types';
import { canShareGroup } from '#shared/values/bucket-hash';
import { quoteName } from '#shared/values/format';
import { onOneLine, withSourceTable } from '../syntax/sql-text.ts';

import { constraintsOf } from './constraints.ts';
import { type CopyPair, completenessQuery, deletedKeyStatements, insertStatements } from './copy-rows.ts';
import { rollupsOf } from './index-ddl.ts';
import { effectiveBucketCount, type Group, livePartitions, type Table } from './model.ts';
import { freeName } from './names.ts';
import { isDynamicOn } from './partition-rule.ts';
import { allocationOf, DYNAMIC_BUCKETS, propertyListSql } from './properties.ts';
import type { CatalogState } from './state.ts';
import {
  columnsOfCopy,
  copyCautions,
  copyOf,
  type LayoutChange,
  propertiesToRestore,
  replicasOf,
  typeCautions,
} from './table-copy.ts';
import { constraintSql, createTableSql, distributionSql } from './table-sql.ts';

export type { LayoutChange };

const RETENTION = 'partition.retention_count';
/** Doris cannot remove that property, only raise it. */
const LONGEST_RETENTION = String(2 ** 31 - 1);
/** The session variable without which Doris refuses a column of each of these types. */
const TYPE_SWITCHES: Readonly<Record<string, string>> = {
  agg_state: 'enable_agg_state',
  decimal256: 'enable_decimal256',
};

/** Whether the table's rows have to be copied. Otherwise only its group changes, if anything. */
export function needsRebuild(change: LayoutChange): boolean {
  const { table, bucketColumns, bucketCount } = change;
  const [partitions, replicas] = [livePartitions(table), replicasOf(change)];
  return (
    table.isAutoBucketed ||
    table.bucketColumns.join() !== bucketColumns.join() ||
    columnsOfCopy(change).some((column, position) => column !== table.columns[position]) ||
    effectiveBucketCount(table) !== bucketCount ||
    partitions.some(({ tablets }) => tablets.length !== bucketCount) ||
    allocationOf(table) !== allocationOf(replicas ?? table) ||
    (replicas !== undefined && partitions.some(({ replicaCount }) => replicaCount !== replicas.replicaCount))
  );
}

/** What the person who runs the statements has to know beforehand. Each is a clause in lower case. */
export const migrationCautions = (changes: readonly LayoutChange[]): string[] =>
  changes.filter(needsRebuild).flatMap((change) => [...typeCautions(change), ...copyCautions(change.table)]);

function fitsGroup(change: LayoutChange, group: Group): boolean {
  const columns = columnsOfCopy(change);
  return (
    change.bucketCount === group.sequence.length &&
    change.bucketColumns.length === group.bucketTypes.length &&
    change.bucketColumns.every((position, index) =>
      canShareGroup(columns[position]!.type, group.bucketTypes[index]!),
    ) &&
    allocationOf(change.replicas ?? change.table) === allocationOf(group)
  );
}

/** The name that a migration gives to a table that it makes or keeps beside `table`. */
export function nameBeside(catalog: CatalogState, table: Table, suffix: 'new' | 'checked' | 'old' | 'copy'): string {
  return new Script(catalog).freeName(table, suffix);
}

class Script {
  readonly statements: string[] = [];
  readonly #catalog: CatalogState;
  /** Long names that are cut short can meet. */
  readonly #givenNames = new Set<string>();
  #currentDatabase: string | undefined;

  constructor(catalog: CatalogState, currentDatabase?: string) {
    this.#catalog = catalog;
    this.#currentDatabase = currentDatabase;
  }

  #databaseName({ databaseId }: Table): string | undefined {
    return this.#catalog.databases.get(databaseId)?.name;
  }

  #path(table: Table, name = table.name): string {
    const database = this.#databaseName(table);
    return (database === undefined || database === this.#currentDatabase ? [name] : [database, name])
      .map(quoteName)
      .join('.');
  }

  #add(...statements: string[]): void {
    this.statements.push(...statements.map(onOneLine));
  }

  #set(table: Table, name: string, properties: readonly (readonly [string, string])[]): void {
    if (properties.length > 0)
      this.#add(`ALTER TABLE ${this.#path(table, name)} SET (${propertyListSql(properties).join(', ')});`);
  }

  freeName(table: Table, suffix: string): string {
    const isTaken = (name: string): boolean =>
      this.#givenNames.has(`${table.databaseId} ${name}`) ||
      this.#catalog.findRelation(table.databaseId, name) !== undefined ||
      rollupsOf(table).some((rollup) => rollup.name === name);
    const name = freeName(table.name, `_${suffix}`, isTaken);
    this.#givenNames.add(`${table.databaseId} ${name}`);
    return name;
  }

  setGroup(table: Table, group: string | undefined, name = table.name): void {
    this.#set(table, name, [['colocate_with', group ?? '']]);
  }

  /** For a table that needs no rebuild. */
  regroup({ table, bucketCount }: LayoutChange, group: string | undefined): void {
    // A dynamic rule has a count of its own, but a group takes the table's.
    if (table.bucketCount !== bucketCount)
      this.#add(`ALTER TABLE ${this.#path(table)} MODIFY DISTRIBUTION ${distributionSql(table, bucketCount)};`);
    // A group checks the rule's count even while the rule is off.
    if (group !== undefined && Number(table.properties.get(DYNAMIC_BUCKETS) ?? bucketCount) !== bucketCount)
      this.#set(table, table.name, [[DYNAMIC_BUCKETS, String(bucketCount)]]);
    if (this.#catalog.groupOf(table)?.name !== group) this.setGroup(table, group);
  }

  /** A dropped table keeps its place in a group, and only a live one can leave it. */
  releaseGroupOf(dropped: Table): void {
    const name = this.freeName(dropped, 'dropped');
    this.#add(`RECOVER TABLE ${this.#path(dropped)} AS ${quoteName(name)};`);
    this.setGroup(dropped, undefined, name);
  }

  copy(change: LayoutChange, group: string | undefined, suffix: string): CopyPair {
    const { table } = change;
    const copy = copyOf(change, this.freeName(table, suffix));
    const switches = new Set(table.columns.flatMap(({ type }) => TYPE_SWITCHES[familyOf(type) ?? ''] ?? []));
    const viewDatabase = table.viewSource?.defaultDatabase;
    const isElsewhere = viewDatabase !== undefined && viewDatabase !== this.#databaseName(table);
    if (isElsewhere) this.#currentDatabase = viewDatabase;
    const pair = { table, copy, tableSql: this.#path(table), copySql: this.#path(copy) };
    this.#add(
      ...[...switches].map((variable) => `SET ${variable} = true;`),
      ...(isElsewhere ? [`USE ${quoteName(viewDatabase)};`] : []),
      createTableSql(copy, group === undefined ? undefined : { name: group }, pair.copySql),
    );
    this.#set(table, copy.name, propertiesToRestore(table));
    if (!table.viewSource) this.#add(...insertStatements(pair, change.rows), ...deletedKeyStatements(pair));
    else if (table.viewSource.refresh.build === 'BUILD DEFERRED')
      this.#add(`REFRESH MATERIALIZED VIEW ${pair.copySql} COMPLETE;`);
    return pair;
  }

  #swapTable(pair: CopyPair, oldName: string): void {
    const { table, copy } = pair;
    const checkedName = this.freeName(table, 'checked');
    const checked = this.#path(table, checkedName);
    const replicas = propertyListSql([['replication_allocation', allocationOf(copy)]]);
    this.#add(
      `CREATE TABLE ${checked} DISTRIBUTED BY RANDOM BUCKETS 1 PROPERTIES (${replicas}) AS ${completenessQuery(pair)};`,
      `ALTER TABLE ${checked} REPLACE WITH TABLE ${quoteName(copy.name)} PROPERTIES ("swap" = "false");`,
      `ALTER TABLE ${pair.tableSql} REPLACE WITH TABLE ${quoteName(checkedName)} PROPERTIES ("swap" = "true");`,
      `ALTER TABLE ${checked} RENAME ${quoteName(oldName)};`,
    );
  }

  /** A view cannot take a table's name, so here the check stops only a client that stops at an error. */
  #swapView(pair: CopyPair, oldName: string): void {
    this.#add(
      `${completenessQuery(pair)};`,
      `ALTER MATERIALIZED VIEW ${pair.tableSql} REPLACE WITH MATERIALIZED VIEW ${quoteName(pair.copy.name)} PROPERTIES ("swap" = "true");`,
      `ALTER MATERIALIZED VIEW ${pair.copySql} RENAME ${quoteName(oldName)};`,
      `ALTER MATERIALIZED VIEW ${this.#path(pair.table, oldName)} REFRESH ON MANUAL;`,
    );
  }

  /** The table itself is not altered before the swap, so a migration that fails leaves it as it was. */
  rebuild(change: LayoutChange, group: string | undefined): void {
    const { table } = change;
    const pair = this.copy(change, group, 'new');
    const oldName = this.freeName(table, 'old');
    if (table.viewSource) this.#swapView(pair, oldName);
    else this.#swapTable(pair, oldName);
    if (isDynamicOn(table)) this.#set(table, oldName, [['dynamic_partition.enable', 'false']]);
    if (table.properties.has(RETENTION)) this.#set(table, oldName, [[RETENTION, LONGEST_RETENTION]]);
    if (table.groupId !== undefined) this.setGroup(table, undefined, oldName);
  }

  /** Doris ties a constraint to a table's id, so the old table has kept its own, and the foreign keys that refer to it. */
  restoreConstraints(rebuilt: readonly Table[]): void {
    const ids = new Set(rebuilt.map(({ id }) => id));
    if (ids.size === 0) return;
    const declared = [...this.#catalog.tables.values()]
      .filter(({ droppedAtMs }) => droppedAtMs === undefined)
      .flatMap((table) => constraintsOf(this.#catalog, table).map((constraint) => ({ table, constraint })));
    const [foreignKeys, keys] = split(declared, ({ constraint }) => constraint.kind === 'foreignKey');
    for (const { table, constraint } of [...keys, ...foreignKeys]) {
      const isMisdirected = constraint.kind === 'foreignKey' && ids.has(constraint.referencedTableId);
      if (!ids.has(table.id) && !isMisdirected) continue;
      const [alter, name] = [`ALTER TABLE ${this.#path(table)}`, quoteName(constraint.name)];
      if (!ids.has(table.id)) this.#add(`${alter} DROP CONSTRAINT ${name};`);
      this.#add(
        `${alter} ADD CONSTRAINT ${name} ${constraintSql(this.#catalog, table, constraint, (referenced) => this.#path(referenced))};`,
      );
    }
  }

  /** Doris finds a synchronous view's table by the name in its query, so the view is made once that name is final. */
  restoreViews(table: Table): void {
    for (const { name, query } of rollupsOf(table))
      if (query !== undefined)
        this.#add(
          `CREATE MATERIALIZED VIEW ${this.#path(table, name)} AS ${withSourceTable(query, this.#path(table))};`,
        );
  }
}

/** The groups that keep their name and get another shape, each with the changes that go into it. */
function reshapedGroups(catalog: CatalogState, changes: readonly LayoutChange[]): Map<Group, LayoutChange[]> {
  const changedIds = new Set(changes.map(({ table }) => table.id));
  const byGroup = groupBy(changes, ({ table, group }) =>
    group === undefined ? undefined : catalog.findGroup(table.databaseId, group),
  );
  const reshaped = new Map<Group, LayoutChange[]>();
  for (const [group, entering] of byGroup) {
    if (!group || entering.every((change) => fitsGroup(change, group))) continue;
    const staying = catalog
      .membersOf(group)
      .find(({ id, droppedAtMs }) => droppedAtMs === undefined && !changedIds.has(id));
    if (staying)
      throw refused(`Group ${group.name} cannot get another layout while ${staying.name} keeps the present one`);
    reshaped.set(group, entering);
  }
  return reshaped;
}

/**
 * One line each, to be run in order on one connection. No table may have two changes.
 * The names of tables in `currentDatabase` are written without it.
 */
export function migrationStatements(
  catalog: CatalogState,
  changes: readonly LayoutChange[],
  currentDatabase?: string,
): string[] {
  const script = new Script(catalog, currentDatabase);
  // A new group takes its backends from its first table, and the others move there.
  const largestFirst = changes.toSorted((a, b) => b.rows - a.rows);
  const reshaped = reshapedGroups(catalog, largestFirst);
  // Until the last old table has left such a group, its new tables wait in another.
  const interimGroups = new Map<LayoutChange, string>();
  const groupNames = new Set(changes.map(({ group }) => group));
  for (const [group, entering] of reshaped) {
    const interim = freeName(
      group.name,
      '_new',
      (name) => groupNames.has(name) || catalog.findGroup(group.databaseId, name) !== undefined,
    );
    groupNames.add(interim);
    for (const change of entering) interimGroups.set(change, interim);
  }
  const firstGroupOf = (change: LayoutChange): string | undefined => interimGroups.get(change) ?? change.group;

  for (const change of largestFirst) if (!needsRebuild(change)) script.regroup(change, firstGroupOf(change));
  const rebuilds = changes.filter(needsRebuild);
  for (const change of rebuilds) script.rebuild(change, firstGroupOf(change));
  script.restoreConstraints(rebuilds.map(({ table }) => table));
  for (const [group, entering] of reshaped) {
    for (const member of catalog.membersOf(group)) if (member.droppedAtMs !== undefined) script.releaseGroupOf(member);
    for (const { table } of entering) script.setGroup(table, group.name);
  }
  // Last, because Doris refuses to alter a table while it builds a view of it.
  for (const { table } of rebuilds) script.restoreViews(table);
  return script.statements;
}

/** Makes a second table with the layout, under the name `nameBeside(catalog, table, 'copy')`. */
export function duplicationStatements(catalog: CatalogState, change: LayoutChange): string[] {
  const script = new Script(catalog);
  script.copy(change, change.group, 'copy');
  return script.statements;
}
