/**
 * The schema as statements that a cluster of Colo can run. No change that is made here reaches a plan or the user's text.
 *
 * A script that the cluster can run is run as it is written. Of any other, the cluster gets the tables as the script
 * leaves them, each as near as the engine allows, and then those of its writes that still mean the same.
 */

import { columnsNamedIn } from '#compiler/schema/columns';
import type { TableColumn } from '#compiler/schema/model';
import { parseScript } from '#compiler/syntax/script';
import { isOpaque, typeName } from '#shared/types';
import { quoteName } from '#shared/values/format';
import { bindIn } from '../workload/binding.ts';
import { type Finding, placeText, warningAt } from '../workload/findings.ts';
import type { Schema, SchemaStep, SchemaWrite } from '../workload/schema.ts';
import { newSession, setupOf, useSql } from '../workload/session.ts';
import { type TableFacts, type TableKey, tableSql } from '../workload/tables.ts';
import type { Workload } from '../workload/workload.ts';
import { nearestRunnableTable, needsStandIn } from './runnable-table.ts';

export interface RunnableStep extends SchemaStep {
  /**
   * Set for a view: one that the cluster refuses has a gap, and so has every query that reads it. Also set for statistics
   * and constraints, whose loss shows as a plan that differs.
   */
  readonly mayFail?: boolean;
}

const kindOf = ({ type }: TableColumn): string =>
  isOpaque(type) ? typeName(type).replace(/<.*/s, '').toUpperCase() : 'generated';

/** Generated columns may read each other, so they are lacked all together or not at all. */
function lackedIn(schema: Schema, { id, database, name }: TableFacts): TableColumn[] {
  const { columns } = schema.tableAt(id);
  const opaque = columns.filter(({ type }) => isOpaque(type));
  const expressions = columns.flatMap(({ generatedBy }) => generatedBy ?? []);
  const canCompute = (expression: string): boolean => {
    const [read] = parseScript(`SELECT ${expression} FROM ${tableSql({ database, name })}`).statements;
    if (!read || read.error || read.parsed.statement.kind !== 'query') return false;
    const { gaps } = bindIn(newSession(database), schema.catalog, read.parsed.statement, read.parsed.hints);
    return [...read.gaps, ...gaps, ...columnsNamedIn(expression, opaque)].length === 0;
  };
  if (expressions.every(canCompute)) return opaque;
  return columns.filter((column) => opaque.includes(column) || column.generatedBy !== undefined);
}

export class RunnableSchema {
  readonly steps: RunnableStep[] = [];
  readonly warnings: Finding[] = [];
  /** Why the cluster does not have each of these tables. */
  readonly absent = new Map<TableKey, string>();
  readonly #schema: Schema;
  readonly #lacked: ReadonlyMap<TableKey, readonly TableColumn[]>;
  /** By table id: why it lacks rows that the script would give it. */
  readonly #unfilled = new Map<number, string>();

  constructor({ schema, backendCount, views }: Workload) {
    this.#schema = schema;
    this.#lacked = new Map(schema.tables.map((table) => [table.id, lackedIn(schema, table)]));
    const isLoadable = !schema.tables.some(({ id }) => needsStandIn(schema.tableAt(id)));
    if (isLoadable && schema.gaps.length === 0 && schema.mostReplicas <= backendCount) this.steps.push(...schema.steps);
    else this.#rebuild(backendCount);
    for (const { file, line, sql, session } of views)
      for (const one of [...setupOf(session), sql]) this.steps.push({ file, line, sql: one, mayFail: true });
  }

  /** By position, why no query may compute with each column that the cluster only keeps a place for. */
  lackedColumns(key: TableKey): Map<number, string> {
    const { name, columns } = this.#schema.tableAt(key);
    return new Map(
      columns.flatMap((column, position) =>
        this.#lacked.get(key)!.includes(column)
          ? [[position, `Colo cannot compute with the ${kindOf(column)} column ${name}.${column.name}`] as const]
          : [],
      ),
    );
  }

  whyUnfilled(key: TableKey, hasFiles = false): string | undefined {
    const { id, viewSource, external } = this.#schema.tableAt(key);
    if (viewSource && !hasFiles) return 'Colo does not refresh a materialized view';
    return external && !hasFiles ? 'they are in another system' : this.#unfilled.get(id);
  }

  #rebuild(backendCount: number): void {
    const { catalog, tables, writes, source } = this.#schema;
    const start = { file: source.name, line: 1 };
    const databases = catalog.liveDatabases();
    for (const { name } of databases) this.steps.push({ ...start, sql: `CREATE DATABASE ${quoteName(name)}` });
    for (const table of tables) this.#create(table, backendCount);
    this.steps.push(...this.#schema.planningSteps.map((step) => ({ ...step, mayFail: true })));
    const views = databases.flatMap(({ id }) => catalog.relationsOf(id)).filter((relation) => relation.kind === 'view');
    for (const { databaseId, name, columnNames, text, defaultDatabase } of views.sort((a, b) => a.id - b.id)) {
      const database = catalog.databases.get(databaseId)!.name;
      const create = `CREATE VIEW ${tableSql({ database, name })} (${columnNames.map(quoteName).join(', ')}) AS ${text}`;
      for (const sql of [useSql(defaultDatabase ?? database), create])
        this.steps.push({ ...start, sql, mayFail: true });
    }
    const filledIds = new Set<number>();
    for (const write of writes) {
      const { file, line, target, reads, session } = write;
      // Data files are loaded after the script, so a copy of a table that the script has not filled copies nothing.
      if (reads.length > 0 && !reads.some(({ id }) => filledIds.has(id))) continue;
      filledIds.add(target.id);
      const obstacle = this.#obstacleTo(write);
      if (obstacle === undefined)
        this.steps.push(...[...setupOf(session), write.sql].map((sql) => ({ file, line, sql })));
      else this.#unfilled.set(target.id, `${placeText(write)} was not run, because ${obstacle}`);
    }
  }

  #create({ id, database, name }: TableFacts, backendCount: number): void {
    const table = this.#schema.tableAt(id);
    const { file, line } = this.#schema.sourceOf(id);
    const warn = (message: string): void => void this.warnings.push(warningAt({ file, line }, message));
    const lacked = this.#lacked.get(id)!;
    const runnable = nearestRunnableTable(table, lacked, this.#schema.catalog.groupOf(table), backendCount);
    if (runnable.kind === 'unrunnable') {
      const cause = `${name} cannot be loaded, because Colo cannot place or merge rows by the ${kindOf(runnable.column)} column ${runnable.column.name}`;
      this.absent.set(id, cause);
      warn(cause);
      return;
    }
    this.steps.push({ file, line, sql: useSql(database) }, { file, line, sql: runnable.sql });
    const carried = lacked.map((column) => `${column.name} (${kindOf(column)})`);
    if (carried.length > 0)
      warn(`${name} only carries ${carried.join(', ')} along here, so a query that computes with one is unmeasured`);
    for (const change of runnable.changes) warn(`${name} ${change}`);
  }

  #obstacleTo({ gap, target, reads }: SchemaWrite): string | undefined {
    if (gap) return gap.message;
    for (const then of [target, ...reads]) {
      const key = this.#schema.keyOf(then);
      const now = key === undefined ? undefined : this.#schema.tableAt(key);
      const isUnchanged = now?.name === then.name && now.columns === then.columns && now.partitions === then.partitions;
      if (key === undefined || !isUnchanged) return `${then.name} is changed after it`;
      const cause = this.absent.get(key) ?? this.whyUnfilled(key) ?? [...this.lackedColumns(key).values()][0];
      if (cause !== undefined) return cause;
    }
    return undefined;
  }
}
