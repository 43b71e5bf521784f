/**
 * The schema as statements that a cluster of Colo can run. No change that is made here reaches a plan or the user's text.
 *
 * A script that the cluster can run is run as it is written. Of any other, the cluster gets the tables as the script
 * leaves them, each as near as the engine allows, and then those of its writes that still mean the same.
 */
import type { Table, TableColumn } from '#compiler/schema/model';
import { nearestRunnableTable, type Substitution } from '#compiler/schema/runnable-table';
import { isOpaque, STRING, typeName } from '#shared/types';
import { counted, quoteName } from '#shared/values/format';
import { type Finding, placeText, warningAt } from '../workload/findings.ts';
import type { Schema, SchemaStep, SchemaWrite } from '../workload/schema.ts';
import { setupOf, useSql } from '../workload/session.ts';
import { type TableFacts, type TableKey, tableSql } from '../workload/tables.ts';
import type { Workload } from '../workload/workload.ts';

export interface RunnableStep extends SchemaStep {
  /**
   * Set for a view: one that the cluster refuses has a gap, and so has every query that reads it. Also set for statistics
   * and constraints, whose loss shows as a plan that differs.
   */
  readonly mayFail?: boolean;
}

const isLacked = ({ type, generatedBy }: TableColumn): boolean => isOpaque(type) || generatedBy !== undefined;
const kindOf = ({ type }: TableColumn): string =>
  isOpaque(type) ? typeName(type).replace(/<.*/s, '').toUpperCase() : 'generated';

/** A data file may have such a column or leave it out, and a query may pass it on, so the cluster keeps a place for it. */
function withPlaceholders(table: Table): Table {
  const placing = [...table.bucketColumns, ...table.partitionColumns];
  const columns = table.columns.map((column, position): TableColumn => {
    if (!isLacked(column) || position < table.keyCount || placing.includes(position)) return column;
    const { id, name, type, aggregation } = column;
    // Any aggregation will do but REPLACE, which RANDOM distribution forbids.
    return { id, name, type: isOpaque(type) ? STRING : type, isNullable: true, aggregation: aggregation && 'max' };
  });
  return { ...table, columns };
}

function substitutionText(substitution: Substitution): string | undefined {
  switch (substitution.kind) {
    case 'columnsLeftOut':
    case 'columnsAsText':
      return undefined;
    case 'columnsNotFilled':
      return `does not fill ${substitution.columns.join(', ')} by itself here, so the data must have the values`;
    case 'partitionsFixed':
      return `has ${counted(substitution.partitionCount, 'fixed partition')} here, because Colo makes none by itself`;
    case 'fewerReplicas':
      return `has ${substitution.actual} of its ${substitution.wanted} replicas here`;
    case 'propertiesLeftOut':
      return `lacks ${substitution.properties.map((name) => `"${name}"`).join(', ')} here, which Colo does not support`;
  }
}

export class RunnableSchema {
  readonly steps: RunnableStep[] = [];
  readonly warnings: Finding[] = [];
  /** Why the cluster does not have each of these tables. */
  readonly absent = new Map<TableKey, string>();
  readonly #schema: Schema;
  /** By table id: why it lacks rows that the script would give it. */
  readonly #unfilled = new Map<number, string>();

  constructor({ schema, backendCount, views }: Workload) {
    this.#schema = schema;
    if (schema.gaps.length === 0 && schema.mostReplicas <= backendCount) this.steps.push(...schema.steps);
    else this.#rebuild(backendCount);
    for (const { file, line, sql, session } of views)
      for (const one of [...setupOf(session), sql]) this.steps.push({ file, line, sql: one, mayFail: true });
  }

  /** By position, why no query may compute with each column that the cluster only keeps a place for. */
  lackedColumns(key: TableKey): Map<number, string> {
    const { name, columns } = this.#schema.tableAt(key);
    return new Map(
      columns.flatMap((column, position) =>
        isLacked(column)
          ? [[position, `Colo does not support ${kindOf(column)} columns such as ${name}.${column.name}`] as const]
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
    const runnable = nearestRunnableTable(withPlaceholders(table), this.#schema.catalog.groupOf(table), {
      backendCount,
    });
    if (runnable.kind === 'unrunnable') {
      const kind = kindOf(table.columns.find((column) => column.name === runnable.column)!);
      const cause = `${name} cannot be loaded, because Colo cannot place or merge rows by the ${kind} column ${runnable.column}`;
      this.absent.set(id, cause);
      warn(cause);
      return;
    }
    this.steps.push({ file, line, sql: useSql(database) }, { file, line, sql: runnable.sql });
    const lacked = table.columns.filter(isLacked).map((column) => `${column.name} (${kindOf(column)})`);
    if (lacked.length > 0)
      warn(`${name} only carries ${lacked.join(', ')} along here, so a query that computes with one is unmeasured`);
    for (const change of runnable.substitutions.flatMap((one) => substitutionText(one) ?? []))
      warn(`${name} ${change}`);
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
