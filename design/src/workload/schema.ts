/** The user's schema file, applied in-process: the catalog that it leaves, and which statements made each table. */
import { isPlannable, type Plannable } from '#compiler/compile';
import { isDefinition } from '#compiler/ddl/apply-definition';
import { OfflineSchema } from '#compiler/ddl/offline-schema';
import type { Group, Table } from '#compiler/schema/model';
import { idsOfNames } from '#compiler/schema/names';
import { type CatalogState, put } from '#compiler/schema/state';
import { usedDatabase } from '#compiler/session/state';
import type { ParsedStatement, Properties, Statement, StatementOf, TableName } from '#compiler/syntax/ast';
import type { Definition } from '#compiler/syntax/ast-definitions';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { minBy } from '#shared/collections';
import { assert, type ColoError, refused } from '#shared/errors';
import { quoteName } from '#shared/values/format';
import { bindIn, readingSqlOf, statementName, tablesReadBy } from './binding.ts';
import { carriedNotes, carriedStatistics, isRowByRow } from './carried-size.ts';
import { abortAt, type Finding, type Place, warningAt } from './findings.ts';
import { FLAG_HINTS } from './flag-hints.ts';
import type { Note } from './notes.ts';
import { type FileStatement, readStatements, type SourceFile } from './script.ts';
import { afterSet, newSession, type Session, useSql } from './session.ts';
import { type NotedSize, notedSize, withNotedBuckets } from './size-notes.ts';
import { factsOf, replicaCountOf, type TableFacts, type TableKey, tableSql } from './tables.ts';

export type Creation = Extract<Definition, { readonly spans: object }>;

export const isCreation = (statement: Statement): statement is Creation =>
  isDefinition(statement) && 'spans' in statement;

const onlyInformsPlanner = (statement: Definition): boolean =>
  statement.kind === 'alterTable'
    ? statement.changes.every(({ kind }) => kind === 'addConstraint' || kind === 'dropConstraint')
    : statement.kind === 'setStatistics' || statement.kind === 'dropStatistics';

/** A creation that has the table's clauses. */
export type Written = Exclude<Creation, { readonly kind: 'createTableLike' }>;

export interface Alteration extends Place {
  readonly statement: StatementOf<'alterTable'>;
  /** As the statement found it. */
  readonly table: Table;
}

export interface TableSource extends Place {
  readonly create: Creation;
  /** For CREATE TABLE ... LIKE, the other table, and whether that was still as it had been created. */
  readonly model?: { readonly source: TableSource; readonly isUnaltered: boolean };
  readonly alterations: Alteration[];
  /** The table as `create` left it. */
  readonly created: Table;
  readonly createdGroup?: Group;
  /** By column id: what SET STATS last stated. */
  readonly statedStatistics: Map<number, Properties>;
  /** A copy gets its original's when it takes that table's name. */
  noted: NotedSize;
}

export interface SchemaStep extends Place {
  readonly sql: string;
}

/** A statement of the schema that writes rows, with the tables as they were then. */
export interface SchemaWrite extends SchemaStep {
  readonly session: Session;
  readonly target: Table;
  readonly reads: readonly Table[];
  /** The first thing in it that Colo's engine cannot run. */
  readonly gap?: ColoError;
}

export class Schema {
  readonly source: SourceFile;
  /** Where the script starts, and so where its tables are if it names no database. */
  readonly firstDatabase: string;
  readonly catalog: CatalogState;
  readonly tables: readonly TableFacts[];
  /** What took effect, as statements for one connection to a cluster. */
  readonly steps: SchemaStep[] = [];
  /** Those that state statistics or constraints, which no CREATE TABLE shows. Each follows its USE. */
  readonly planningSteps: SchemaStep[] = [];
  readonly writes: SchemaWrite[] = [];
  readonly warnings: Finding[] = [];
  /** What the steps use that Colo's engine cannot run. */
  readonly gaps: ColoError[] = [];
  /** The most replicas that any table has had at any step. */
  mostReplicas = 1;
  readonly #offline: OfflineSchema;
  /** By the table's number, which a renaming keeps. */
  readonly #sources = new Map<number, TableSource>();
  readonly #keys = new Map<number, TableKey>();
  readonly #byKey = new Map<TableKey, Table>();
  /** By the id of a table that was filled with another's rows: that other, as it was then. */
  readonly #originals = new Map<number, Table>();
  /** What Doris's rules have against the statement that is being applied. */
  readonly #ruleRefusals: string[] = [];
  #session: Session;
  #hasUse = false;

  /** Throws at the first statement that Doris would refuse. */
  constructor(source: SourceFile, firstDatabase: string, statements = readStatements(source)) {
    this.source = source;
    this.firstDatabase = firstDatabase;
    this.#offline = new OfflineSchema({
      // Where replicas lie bears on no plan.
      backendCount: 1,
      allowsMissingReplicas: true,
      leavesUnplaced: true,
      database: firstDatabase,
      nowMs: Date.now(),
      onGap: (gap) => void this.gaps.push(gap),
      warn: (message, kind) => void (kind === 'dorisRefusal' && this.#ruleRefusals.push(message)),
    });
    this.catalog = this.#offline.state;
    this.#session = newSession(firstDatabase);
    const start = { file: source.name, line: 1 };
    this.steps.push(
      { ...start, sql: `CREATE DATABASE ${quoteName(firstDatabase)}` },
      { ...start, sql: useSql(firstDatabase) },
    );
    // A note above DROP TABLE IF EXISTS is meant for the CREATE TABLE below it.
    let notes: Note[] = [];
    for (const statement of statements) {
      notes.push(...statement.notes);
      try {
        this.#follow(statement, notedSize(notes));
        this.#carrySizes({ file: statement.file, line: statement.line });
      } catch (error) {
        abortAt(statement, error);
      }
      this.#reportRefusals(statement, statement.parsed!);
      if (isCreation(statement.parsed!.statement)) notes = [];
    }
    const relations = this.catalog.liveDatabases().flatMap(({ id }) => this.catalog.relationsOf(id));
    this.tables = relations.flatMap((relation) => (relation.kind === 'table' ? this.#register(relation) : []));
    if (this.tables.length === 0) throw refused(`${source.name} has no CREATE TABLE`);
  }

  /** Where queries start: the last database that the script uses, or else the one with the most tables. */
  get defaultDatabase(): string {
    if (this.#hasUse) return this.#session.database;
    return minBy(this.catalog.liveDatabases(), ({ id }) => -this.catalog.relationsOf(id).length)!.name;
  }

  /** The current one at the end of the script. */
  get lastDatabase(): string {
    return this.#session.database;
  }

  /** In order of creation, with those of tables that were dropped. */
  get tableSources(): TableSource[] {
    return [...this.#sources.values()];
  }

  /** The statements that put rows of their own into a table. */
  get insertions(): SchemaWrite[] {
    return this.writes.filter(({ reads }) => reads.length === 0);
  }

  /** Undefined for a table that the schema file has not made. */
  keyOf({ id }: Table): TableKey | undefined {
    return this.#keys.get(id);
  }

  tableAt(key: TableKey): Table {
    const table = this.#byKey.get(key);
    assert(table, `the schema has the table ${key}`);
    return table;
  }

  sourceOf(key: TableKey): TableSource {
    return this.#sources.get(this.tableAt(key).id)!;
  }

  #register(table: Table): TableFacts {
    const source = this.#sources.get(table.id);
    assert(source, `a statement has created ${table.name}`);
    const facts = factsOf(this.catalog, table, source.created, source.noted);
    this.#keys.set(table.id, facts.id);
    this.#byKey.set(facts.id, table);
    return facts;
  }

  #follow({ file, line, ...read }: FileStatement, noted: NotedSize): void {
    if (read.error) throw read.error;
    const { parsed } = read;
    const { statement, text } = parsed;
    const place = { file, line };
    const warn = (message: string): void => void this.warnings.push(warningAt(place, message));
    if (statement.kind === 'query' || statement.kind === 'explain') return;
    if (statement.kind === 'use') {
      this.#ensureDatabase(statement.database, place);
      this.#offline.database = usedDatabase(this.catalog, statement.database);
      this.#session = { ...this.#session, database: this.#offline.database };
      this.#hasUse = true;
      this.steps.push({ ...place, sql: useSql(this.#session.database) });
    } else if (statement.kind === 'set') {
      const doneCount = this.#session.settings.length;
      this.#session = afterSet(this.#session, this.catalog, { ...statement, text }, ({ message }) =>
        warn(`SET is passed over: ${message}`),
      );
      this.steps.push(...this.#session.settings.slice(doneCount).map((sql) => ({ ...place, sql })));
    } else if (statement.kind === 'createDatabase') {
      // A script need not create the databases that it uses, so one may be there before its CREATE DATABASE.
      this.#offline.apply({ ...statement, ifNotExists: true });
      this.steps.push({ ...place, sql: `CREATE DATABASE IF NOT EXISTS ${quoteName(statement.name)}` });
    } else if (statement.kind === 'dropDatabase' && !this.catalog.findDatabase(statement.name)) {
      return;
    } else if (isPlannable(statement)) {
      this.gaps.push(...read.gaps);
      this.#write(statement, parsed, { ...place, sql: text }, read.gaps);
      this.steps.push({ ...place, sql: text });
    } else if (isDefinition(statement)) {
      this.gaps.push(...read.gaps);
      this.#define(statement, place, noted);
      this.steps.push({ ...place, sql: text });
      if (statement.kind === 'createTableAs') this.#fill(statement, parsed, place, read.gaps);
      if (onlyInformsPlanner(statement)) this.#informPlanner(text, place);
    } else if (statement.kind === 'analyze') {
      warn(FLAG_HINTS.analyze.command);
    } else {
      warn(`${statementName(statement, text)} is passed over, because it bears on no plan`);
    }
  }

  #write(statement: Plannable, { hints }: ParsedStatement, step: SchemaStep, syntaxGaps: readonly ColoError[]): void {
    const { bound, gaps, refusedHints } = bindIn(this.#session, this.catalog, statement, hints);
    const [gap] = [...syntaxGaps, ...gaps, ...refusedHints];
    if (gap) this.gaps.push(gap);
    const reads = tablesReadBy(bound, this.catalog);
    const { table: target, rows } = bound.write!;
    this.writes.push({ ...step, session: this.#session, target, reads, gap });
    if (statement.kind === 'insert' && reads[0] && reads[0].id !== target.id && isRowByRow(rows))
      this.#originals.set(target.id, reads[0]);
  }

  #reportRefusals({ file, line }: Place, { statement, text, span, dorisRefusals }: ParsedStatement): void {
    // Colo has read only the first words of such a statement.
    for (const { offset, message } of statement.kind === 'other' ? [] : dorisRefusals) {
      const linesBefore = text.slice(0, offset - span.start).split('\n').length - 1;
      this.warnings.push(warningAt({ file, line: line + linesBefore }, message));
    }
    for (const message of this.#ruleRefusals.splice(0)) this.warnings.push(warningAt({ file, line }, message));
  }

  #informPlanner(text: string, place: Place): void {
    this.planningSteps.push(...[useSql(this.#session.database), text].map((sql) => ({ ...place, sql })));
  }

  /** For each copy that now has a name that its original had. */
  #carrySizes(place: Place): void {
    for (const [copyId, then] of this.#originals) {
      const copy = this.catalog.tables.get(copyId);
      const [own, original] = [this.#sources.get(copyId)!, this.#sources.get(then.id)!];
      const names = [then, ...original.alterations.map(({ table }) => table)].map(({ name }) => name);
      if (copy?.databaseId !== then.databaseId || !names.includes(copy.name)) continue;
      this.#originals.delete(copyId);
      const noted = carriedNotes(own.noted, original.noted);
      if (noted === own.noted) continue;
      own.noted = noted;
      const copySql = tableSql({ database: this.catalog.databases.get(copy.databaseId)!.name, name: copy.name });
      for (const sql of carriedStatistics(
        this.catalog.tables.get(then.id) ?? then,
        original.statedStatistics,
        copy,
        copySql,
      )) {
        this.#define(parseStatements(sql)[0]!.statement as Definition, place, noted);
        this.steps.push({ ...place, sql });
        this.#informPlanner(sql, place);
      }
    }
  }

  #fill(
    { table, query }: StatementOf<'createTableAs'>,
    parsed: ParsedStatement,
    place: Place,
    gaps: readonly ColoError[],
  ): void {
    // With IF NOT EXISTS, the table may be another statement's.
    if (this.#sources.get(this.#find(table)?.id ?? NaN)?.create !== parsed.statement) return;
    const target = tableSql({ database: table.database ?? this.#session.database, name: table.name });
    const step = { ...place, sql: `INSERT INTO ${target} ${readingSqlOf(parsed)}` };
    this.#write({ kind: 'insert', table, source: query }, parsed, step, gaps);
  }

  #define(statement: Definition, place: Place, noted: NotedSize): void {
    const name = 'table' in statement ? statement.table : undefined;
    if (name && 'ifNotExists' in statement) this.#ensureDatabase(name.database ?? this.#session.database, place);
    const old = name && this.#find(name);
    this.#offline.apply(statement);
    const table = old ? this.catalog.tables.get(old.id) : name && this.#find(name);
    if (table) this.mostReplicas = Math.max(this.mostReplicas, replicaCountOf(table));
    if (table && !old && isCreation(statement)) {
      const like = statement.kind === 'createTableLike' ? this.#find(statement.source) : undefined;
      const source = like && this.#sources.get(like.id)!;
      this.#sources.set(table.id, {
        ...place,
        create: statement,
        model: source && { source, isUnaltered: source.alterations.length === 0 },
        alterations: [],
        created: table,
        createdGroup: this.catalog.groupOf(table),
        statedStatistics: new Map(),
        noted,
      });
      const rebucketed = withNotedBuckets(this.catalog, table, noted);
      if (rebucketed !== table) this.catalog.commit([put(rebucketed)]);
    }
    if (old && statement.kind === 'alterTable')
      this.#sources.get(old.id)!.alterations.push({ ...place, statement, table: old });
    if (old && table !== old && statement.kind === 'setStatistics' && statement.column !== undefined)
      this.#sources
        .get(old.id)!
        .statedStatistics.set(idsOfNames(old.columns, [statement.column], 'SET STATS')[0]!, statement.properties);
  }

  #ensureDatabase(name: string, place: Place): void {
    if (this.catalog.findDatabase(name)) return;
    this.catalog.commit([put({ kind: 'database', id: this.catalog.allocateId(), name })]);
    this.steps.push({ ...place, sql: `CREATE DATABASE IF NOT EXISTS ${quoteName(name)}` });
  }

  #find({ database = this.#session.database, name }: TableName): Table | undefined {
    const relation = this.catalog.findRelation(this.catalog.findDatabase(database)?.id ?? NaN, name);
    return relation?.kind === 'table' ? relation : undefined;
  }
}
