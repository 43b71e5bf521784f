/** The statements of the query files: those that have a plan are bound, and the others are followed or passed over. */
import { type Bound, isPlannable, type Plannable } from '#compiler/compile';
import type { CatalogState } from '#compiler/schema/state';
import type { ParsedStatement } from '#compiler/syntax/ast';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { ColoError, unsupported } from '#shared/errors';
import type { PlannerName } from '#shared/plan/strategies';
import { bindIn, readingSqlOf, statementName } from './binding.ts';
import { type Finding, failureAt, type Place, skippedAt, warningAt } from './findings.ts';
import { isTableNote, type Note, noteValue } from './notes.ts';
import { type FileView, QueryCatalog } from './query-catalog.ts';
import { describeLog, type ParsedQuery, type QueryLog, runCountOf } from './query-log.ts';
import { isCreation, type Schema } from './schema.ts';
import type { FileStatement } from './script.ts';
import { afterSet, newSession, type Session } from './session.ts';

export interface Query extends Place {
  readonly sql: string;
  readonly session: Session;
  readonly catalog: CatalogState;
  readonly weight: number;
  /** It comes from an audit log. Doris has run it, so if it fails here, that is no fault of the user's. */
  readonly isLogged?: boolean;
  readonly expectsColocate: boolean;
  readonly maxShuffleBytes?: number;
  /** It has either `bound` or `failure`. */
  readonly bound?: Bound;
  readonly failure?: Finding;
  /** The part that reads rows and writes none, if that is a query by itself. Only this is ever run. */
  readonly readingSql?: string;
  /** What a server can be asked to explain: the statement, or else the query within it. */
  readonly plannedSql?: string;
}

/** Only a query from a file fails a check. */
export const failureOf = (query: Query, error: unknown): Finding =>
  query.isLogged ? skippedAt(query, error) : failureAt(query, error);

export interface Queries {
  readonly queries: readonly Query[];
  readonly views: readonly FileView[];
  /** The weights of the logged queries that could not be bound, which are not among `queries`. */
  readonly skippedWeights: readonly number[];
  readonly warnings: readonly Finding[];
}

class QueryReader {
  readonly queries: Query[] = [];
  readonly warnings: Finding[] = [];
  readonly skippedWeights: number[] = [];
  readonly catalog: QueryCatalog;
  readonly #schema: Schema;
  readonly #planner: PlannerName;
  #session: Session;
  /** Those above a statement that has no plan are meant for the next one that has. */
  #notes: Note[] = [];

  constructor(schema: Schema, planner: PlannerName) {
    this.#schema = schema;
    this.catalog = new QueryCatalog(schema.catalog);
    this.#planner = planner;
    this.#session = newSession(schema.defaultDatabase, planner);
  }

  /** A file of views may sort after the files that read them. One that fails here is tried again in its turn. */
  readViews(statements: readonly FileStatement[]): void {
    let session = newSession(this.#schema.defaultDatabase);
    for (const { parsed, file, line } of statements) {
      if (parsed?.statement.kind === 'use') session = newSession(parsed.statement.database);
      if (parsed?.statement.kind !== 'createView') continue;
      const view = { file, line, statement: parsed.statement, sql: parsed.text, session };
      if (!this.catalog.isRepeated(view)) this.#attempt(() => this.catalog.addView(view));
    }
  }

  /** Of the schema file itself, only the queries count. */
  readFile(statements: readonly FileStatement[], isSchemaFile: boolean): void {
    this.#session = newSession(this.#schema.defaultDatabase, this.#planner);
    for (const statement of statements) {
      this.#notes.push(...statement.notes);
      const kind = statement.parsed?.statement.kind ?? 'query';
      if (isSchemaFile && !['query', 'explain', 'use', 'set'].includes(kind)) {
        this.#notes = [];
        continue;
      }
      const error = statement.error ?? this.#attempt(() => this.#follow(statement, statement.parsed!));
      if (error) this.#add(statement, { failure: failureAt(statement, error) });
    }
    this.#dropNotes();
  }

  readLog(log: QueryLog<ParsedQuery>): void {
    const planned = log.queries.filter((query) => {
      const error = this.#attempt(() => this.#readLogged(query));
      if (error) this.warnings.push(skippedAt(query, error));
      if (error) this.skippedWeights.push(query.count);
      return !error;
    });
    const skippedRuns = runCountOf(log.queries) - runCountOf(planned);
    const taken = { ...log, queries: planned, omitted: new Map(log.omitted).set('skipped', skippedRuns) };
    this.warnings.unshift(warningAt({ file: log.name, line: 1 }, `the log has ${describeLog(taken)}`));
  }

  #readLogged({ file, line, statement, database, settings, count }: ParsedQuery): void {
    if (statement.error) throw statement.error;
    const read = { ...statement, file, line, notes: [] };
    const { statement: subject, hints } = read.parsed;
    if (!isPlannable(subject)) throw unsupported(statementName(subject, read.text));
    const { defaultDatabase } = this.#schema;
    this.#session = newSession(database || defaultDatabase, this.#planner);
    if (settings) this.#follow(read, parseStatements(`SET ${settings}`)[0]!);
    // A measuring cluster has no other database to start in. If the query binds there, it names its own in full.
    if (!this.catalog.current.findDatabase(this.#session.database)) {
      bindIn(this.#session, this.catalog.current, subject, hints);
      this.#session = { ...this.#session, database: defaultDatabase };
    }
    this.#bind(read, read.parsed, subject);
    this.queries.push({ ...this.queries.pop()!, weight: count, isLogged: true });
  }

  #attempt(work: () => void): ColoError | undefined {
    try {
      return void work();
    } catch (error) {
      if (error instanceof ColoError) return error;
      throw error;
    }
  }

  #follow(read: FileStatement, parsed: ParsedStatement): void {
    const { statement, text } = parsed;
    const subject = statement.kind === 'explain' ? statement.subject : statement;
    if (isPlannable(subject)) {
      this.#bind(read, parsed, subject);
    } else if (statement.kind === 'use') {
      this.#session = { ...this.#session, database: statement.database };
    } else if (statement.kind === 'set') {
      this.#session = afterSet(this.#session, this.catalog.current, { ...statement, text }, ({ message }) =>
        this.#warn(read, `SET is passed over: ${message}`),
      );
    } else if (statement.kind === 'createView') {
      const view = { file: read.file, line: read.line, statement, sql: text, session: this.#session };
      if (!this.catalog.isRepeated(view)) this.catalog.addView(view);
    } else if (isCreation(statement)) {
      this.catalog.addTable(statement, this.#session);
      if (statement.kind === 'createTableAs')
        this.#bind(read, parsed, { kind: 'insert', table: statement.table, source: statement.query });
    } else if (statement.kind !== 'dropView') {
      this.#warn(read, `${statementName(statement, text)} is passed over, because it has no plan`);
      // This one may have joins of its own, so a note on it is not for the next query.
      if (statement.kind === 'other' || 'query' in statement) this.#dropNotes();
    }
  }

  #bind(read: FileStatement, parsed: ParsedStatement, statement: Plannable): void {
    const { bound, gaps, refusedHints } = bindIn(this.#session, this.catalog.current, statement, parsed.hints);
    for (const { message } of refusedHints) this.#warn(read, `SET_VAR is passed over: ${message}`);
    for (const { message, isOfQuery } of parsed.dorisRefusals) if (isOfQuery) this.#warn(read, message);
    for (const warning of bound.notes?.warnings ?? []) this.#warn(read, warning);
    for (const gap of gaps)
      if (gap.kind === 'unknownFunction') this.#warn(read, `${gap.message}, so it is planned as a user's own function`);
    const readingSql = readingSqlOf(parsed);
    this.#add(read, { bound, readingSql, plannedSql: isPlannable(parsed.statement) ? parsed.text : readingSql });
  }

  #add(
    { file, line, text }: FileStatement,
    outcome: Pick<Query, 'bound' | 'failure' | 'readingSql' | 'plannedSql'>,
  ): void {
    this.queries.push({
      ...{ file, line, sql: text, session: this.#session, catalog: this.catalog.current },
      weight: noteValue(this.#notes, 'weight') ?? 1,
      expectsColocate: noteValue(this.#notes, 'expect') !== undefined,
      maxShuffleBytes: noteValue(this.#notes, 'max-shuffle-bytes'),
      ...outcome,
    });
    this.#notes = [];
  }

  #dropNotes(): void {
    for (const note of this.#notes.splice(0))
      if (!isTableNote(note))
        this.#warn(note, `the note ${note.name} has no effect, because its statement has no plan`);
  }

  #warn(place: Place, message: string): void {
    this.warnings.push(warningAt(place, message));
  }
}

export function readQueries(
  schema: Schema,
  files: readonly (readonly FileStatement[])[],
  isSchemaFile: boolean,
  planner: PlannerName,
  log?: QueryLog<ParsedQuery>,
): Queries {
  const reader = new QueryReader(schema, planner);
  if (!isSchemaFile) for (const statements of files) reader.readViews(statements);
  for (const statements of files) reader.readFile(statements, isSchemaFile);
  if (log) reader.readLog(log);
  const { queries, catalog, skippedWeights, warnings } = reader;
  return { queries, views: catalog.views, skippedWeights, warnings };
}
