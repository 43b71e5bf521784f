/** The catalog as a state machine: it changes only by edits, and knows nothing of files or clocks. */

import { ColoError } from '#shared/errors';
import type { ColumnStatistics } from '#shared/plan/load';
import type { CatalogPosition } from '#shared/rpc/api';
import type { Value } from '#shared/types';
import { isGlobalGroupName } from '#shared/values/bucket-hash';
import { BucketLoads } from './bucket-loads.ts';
import {
  type BackendRecord,
  type Database,
  type Entity,
  GLOBAL_DATABASE_ID,
  type Group,
  type Label,
  type PendingWrite,
  type Table,
  type Tablet,
  type View,
} from './model.ts';
import { replaceTablets } from './tablet-search.ts';

export type Edit =
  | { readonly op: 'put'; readonly entity: Entity }
  | { readonly op: 'remove'; readonly id: number }
  | {
      readonly op: 'tablets';
      readonly tableId: number;
      readonly tablets: readonly Tablet[];
      /** Set by a write: each partition with one of the tablets gets its next version. */
      readonly writtenAtMs?: number;
      readonly statistics?: readonly ColumnStatistics[];
    }
  | { readonly op: 'reserveNumbers'; readonly tableId: number; readonly until: bigint }
  | { readonly op: 'pendingWrite'; readonly write: PendingWrite }
  | { readonly op: 'endPendingWrite'; readonly id: number }
  | { readonly op: 'label'; readonly label: Label }
  | { readonly op: 'cleanLabels'; readonly databaseId: number; readonly name?: string }
  | { readonly op: 'forgetLabels'; readonly beforeMs: number }
  | { readonly op: 'variable'; readonly name: string; readonly value: Value }
  | { readonly op: 'position'; readonly position: CatalogPosition }
  | { readonly op: 'ids'; readonly next: number };

export const put = (entity: Entity): Edit => ({ op: 'put', entity });
export const remove = ({ id }: Entity): Edit => ({ op: 'remove', id });

const FIRST_ID = 10_001;

const relationKey = (databaseId: number, name: string): string => `relation ${databaseId} ${name}`;
const groupKey = (databaseId: number, name: string): string => `group ${databaseId} ${name}`;

/** What an entity is found by. One in the recycle bin holds no name. */
function nameKey(entity: Entity | undefined): string | undefined {
  if (entity?.kind === 'group') return groupKey(entity.databaseId, entity.name);
  const holdsName = entity?.kind === 'view' || (entity?.kind === 'table' && entity.droppedAtMs === undefined);
  return holdsName ? relationKey(entity.databaseId, entity.name) : undefined;
}

export class CatalogState {
  readonly databases = new Map<number, Database>();
  readonly tables = new Map<number, Table>();
  readonly views = new Map<number, View>();
  readonly groups = new Map<number, Group>();
  readonly backends = new Map<number, BackendRecord>();
  /** By database id and name; oldest first. */
  readonly labels = new Map<string, Label>();
  readonly pendingWrites = new Map<number, PendingWrite>();
  /** From the FE's flags. They are not journalled, and SET GLOBAL wins over them. */
  readonly variableDefaults = new Map<string, Value>();
  readonly globalVariables = new Map<string, Value>();
  /** Counts the commits of this process, so that observers can tell whether anything changed. */
  revision = 0;
  /** Of the latest change; undefined before the first. */
  position: CatalogPosition | undefined;
  protected nextId = FIRST_ID;
  /** The last position of each FE process that has changed this catalog, by run id; oldest first. */
  readonly #runs = new Map<string, CatalogPosition>();
  readonly #idsByName = new Map<string, number>();
  readonly #loads = new BucketLoads();

  readonly #byKind: Readonly<Record<Entity['kind'], Map<number, Entity>>> = {
    database: this.databases,
    table: this.tables,
    view: this.views,
    group: this.groups,
    backend: this.backends,
  };

  /** Ids are unique across all kinds, and one that was committed is never used again. */
  allocateId(): number {
    return this.allocateIds(1);
  }

  /** Gives the first of so many ids in a row. */
  allocateIds(count: number): number {
    this.nextId += count;
    return this.nextId - count;
  }

  /** Applies the edits as one change. */
  commit(edits: readonly Edit[]): void {
    for (const edit of edits) this.#apply(edit);
    this.revision++;
  }

  /** The edits that rebuild this state from nothing. */
  snapshot(): Edit[] {
    return [
      { op: 'ids', next: this.nextId },
      ...[...this.#runs.values()].map((position): Edit => ({ op: 'position', position })),
      ...Object.values(this.#byKind).flatMap((entities) => [...entities.values()].map(put)),
      ...[...this.labels.values()].map((label): Edit => ({ op: 'label', label })),
      ...[...this.pendingWrites.values()].map((write): Edit => ({ op: 'pendingWrite', write })),
      ...[...this.globalVariables].map(([name, value]): Edit => ({ op: 'variable', name, value })),
    ];
  }

  /** Whether that change is part of this catalog's history. An older copy lacks it, however far it has gone on by itself. */
  includes({ runId, changeCount }: CatalogPosition): boolean {
    return changeCount <= (this.#runs.get(runId)?.changeCount ?? 0);
  }

  liveDatabases(): Database[] {
    return [...this.databases.values()].filter((database) => database.droppedAtMs === undefined);
  }

  findDatabase(name: string): Database | undefined {
    return this.liveDatabases().find((database) => database.name === name);
  }

  database(name: string): Database {
    const database = this.findDatabase(name);
    if (!database) throw new ColoError('unknownDatabase', `Unknown database '${name}'`);
    return database;
  }

  /** A database's tables and views, without those in the recycle bin. */
  relationsOf(databaseId: number): (Table | View)[] {
    const tables = [...this.tables.values()].filter((table) => table.droppedAtMs === undefined);
    return [...tables, ...this.views.values()].filter((relation) => relation.databaseId === databaseId);
  }

  findRelation(databaseId: number, name: string): Table | View | undefined {
    const id = this.#idsByName.get(relationKey(databaseId, name));
    return id === undefined ? undefined : (this.tables.get(id) ?? this.views.get(id));
  }

  findGroup(databaseId: number, name: string): Group | undefined {
    const ownerId = isGlobalGroupName(name) ? GLOBAL_DATABASE_ID : databaseId;
    const id = this.#idsByName.get(groupKey(ownerId, name));
    return id === undefined ? undefined : this.groups.get(id);
  }

  /** How many bucket replicas each backend has, counting a group's bucket once however many tables share it. */
  bucketLoads(): ReadonlyMap<number, number> {
    return this.#loads.current();
  }

  groupOf(table: Table): Group | undefined {
    return table.groupId === undefined ? undefined : this.groups.get(table.groupId);
  }

  membersOf(group: Group): Table[] {
    return group.tableIds.map((id) => this.tables.get(id)!);
  }

  /** Without those that were dropped. */
  knownBackends(): BackendRecord[] {
    return [...this.backends.values()].filter((backend) => backend.state !== 'dropped');
  }

  /** Call before the entity with this id is replaced or removed. */
  #reindex(id: number, next: Entity | undefined): void {
    const oldKey = nameKey(this.tables.get(id) ?? this.views.get(id) ?? this.groups.get(id));
    // When two tables swap names, the other one may hold this name already.
    if (oldKey !== undefined && this.#idsByName.get(oldKey) === id) this.#idsByName.delete(oldKey);
    const newKey = nameKey(next);
    if (newKey !== undefined) this.#idsByName.set(newKey, id);
    this.#loads.replace(id, next);
  }

  #apply(edit: Edit): void {
    switch (edit.op) {
      case 'put':
        this.#reindex(edit.entity.id, edit.entity);
        this.#byKind[edit.entity.kind].set(edit.entity.id, edit.entity);
        return;
      case 'remove':
        this.#reindex(edit.id, undefined);
        for (const entities of Object.values(this.#byKind)) entities.delete(edit.id);
        return;
      case 'tablets':
        this.tables.set(edit.tableId, withTablets(this.tables.get(edit.tableId)!, edit));
        this.#loads.replace(edit.tableId, this.tables.get(edit.tableId));
        return;
      case 'reserveNumbers':
        this.tables.set(edit.tableId, { ...this.tables.get(edit.tableId)!, numbersReservedUntil: edit.until });
        return;
      case 'pendingWrite':
        this.pendingWrites.set(edit.write.id, edit.write);
        return;
      case 'endPendingWrite':
        this.pendingWrites.delete(edit.id);
        return;
      case 'label':
        this.labels.set(`${edit.label.databaseId} ${edit.label.name}`, edit.label);
        return;
      case 'cleanLabels':
        for (const [key, { databaseId, name }] of this.labels)
          if (databaseId === edit.databaseId && name === (edit.name ?? name)) this.labels.delete(key);
        return;
      case 'forgetLabels':
        for (const [key, label] of this.labels) if (label.atMs < edit.beforeMs) this.labels.delete(key);
        return;
      case 'variable':
        this.globalVariables.set(edit.name, edit.value);
        return;
      case 'position':
        this.position = edit.position;
        this.#runs.set(edit.position.runId, edit.position);
        return;
      case 'ids':
        this.nextId = Math.max(this.nextId, edit.next);
    }
  }
}

export function withTablets(table: Table, { tablets, writtenAtMs, statistics }: Edit & { op: 'tablets' }): Table {
  const partitions = replaceTablets(table, tablets, (partition) =>
    writtenAtMs === undefined ? partition : { ...partition, version: partition.version + 1, versionAtMs: writtenAtMs },
  );
  return { ...table, partitions, statistics: statistics ?? table.statistics };
}
