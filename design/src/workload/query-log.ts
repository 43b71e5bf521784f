/** The distinct queries of an audit log, and which of them concern a schema. `audit/` reads the log itself. */
import type { CatalogState } from '#compiler/schema/state';
import type { TableName } from '#compiler/syntax/ast';
import { parseScript, type ScriptStatement } from '#compiler/syntax/script';
import { groupBy, sumOf } from '#shared/collections';
import { counted } from '#shared/values/format';
import { readingSqlOf } from './binding.ts';
import { type Finding, type Place, warningAt } from './findings.ts';

/** Its place is that of its example. */
export interface LoggedQuery extends Place {
  readonly sql: string;
  /** The session's current one; empty if it had none, or the log does not say. */
  readonly database: string;
  /** What would follow SET to give a session the same plan; empty for nothing. */
  readonly settings: string;
  readonly count: number;
}

const OMISSIONS = {
  unplanned: 'that read no table',
  elsewhere: 'of other databases or catalogs',
  unknown: 'on tables that the schema lacks',
  internal: "of Doris's own",
  failed: 'that failed',
  prepared: 'prepared, whose runs are logged only with enable_prepared_stmt_audit_log',
  truncated: 'cut off by audit_plugin_max_sql_length',
  skipped: 'that Colo cannot plan',
  unreadable: 'that cannot be read',
};

/** Why an entry is not among the queries. */
export type Omission = keyof typeof OMISSIONS;

export interface QueryLog<Query = LoggedQuery> {
  readonly name: string;
  readonly queries: readonly Query[];
  readonly omitted: ReadonlyMap<Omission, number>;
}

export interface ParsedQuery extends LoggedQuery {
  readonly statement: ScriptStatement;
  /** With the names of WITH queries, which look the same. */
  readonly tables: readonly TableName[];
}

function tablesIn(node: unknown): TableName[] {
  if (typeof node !== 'object' || node === null) return [];
  const own = 'table' in node && typeof node.table === 'object' && node.table !== null && 'name' in node.table;
  return [...(own ? [node.table as TableName] : []), ...Object.values(node).flatMap(tablesIn)];
}

function parseQuery(query: LoggedQuery): ParsedQuery {
  const statement = parseScript(query.sql).statements[0]!;
  const { parsed } = statement;
  // Its table is gone by now, or else is in the schema already.
  const reading = parsed?.statement.kind === 'createTableAs' && readingSqlOf(parsed);
  if (reading) return parseQuery({ ...query, sql: reading });
  const tables = tablesIn(parsed?.statement).map((table) => ({
    ...table,
    database: table.database ?? (query.database || undefined),
  }));
  return { ...query, statement, tables };
}

export const parseLog = (log: QueryLog): QueryLog<ParsedQuery> => ({ ...log, queries: log.queries.map(parseQuery) });

/** The databases in which the log reads those tables: first where it reads most of them, and then most often. */
export function databasesWith(log: QueryLog<ParsedQuery>, tableNames: ReadonlySet<string>): string[] {
  const reads = log.queries.flatMap(({ tables, count }) =>
    tables.flatMap(({ database, name }) => (database && tableNames.has(name) ? { database, name, count } : [])),
  );
  const candidates = [...groupBy(reads, ({ database }) => database)].map(([database, own]) => ({
    database,
    tableCount: new Set(own.map(({ name }) => name)).size,
    readCount: sumOf(own, ({ count }) => count),
  }));
  return candidates
    .sort((a, b) => b.tableCount - a.tableCount || b.readCount - a.readCount)
    .map(({ database }) => database);
}

function omissionIn(catalog: CatalogState, defaultDatabase: string, query: ParsedQuery): Omission | undefined {
  if (query.statement.error) return catalog.findDatabase(query.database || defaultDatabase) ? undefined : 'elsewhere';
  if (query.tables.length === 0) return 'unplanned';
  const own = query.tables.flatMap(({ database = defaultDatabase, name }) => {
    const found = catalog.findDatabase(database);
    return found ? { databaseId: found.id, name } : [];
  });
  if (own.length === 0) return 'elsewhere';
  return own.some(({ databaseId, name }) => catalog.findRelation(databaseId, name)) ? undefined : 'unknown';
}

/** Only the queries that name one of the schema's tables or views, or that may do so and cannot be parsed. */
export function logWithin(
  catalog: CatalogState,
  defaultDatabase: string,
  log: QueryLog<ParsedQuery>,
): QueryLog<ParsedQuery> {
  const omitted = new Map(log.omitted);
  const queries = log.queries.filter((query) => {
    const omission = omissionIn(catalog, defaultDatabase, query);
    if (omission) omitted.set(omission, (omitted.get(omission) ?? 0) + query.count);
    return !omission;
  });
  return { name: log.name, queries, omitted };
}

/** Says so if the log has the schema's tables in other databases too, since a schema may not say which is its own. */
export function namesakeWarnings(
  log: QueryLog<ParsedQuery>,
  tables: readonly Required<Omit<TableName, 'catalog'>>[],
): Finding[] {
  const own = [...new Set(tables.map(({ database }) => database))];
  const others = databasesWith(log, new Set(tables.map(({ name }) => name))).filter((name) => !own.includes(name));
  const message = `the schema is taken to be of ${own.join(', ')}, though ${others.join(', ')} in the log has tables of the same names; a USE at the top of the schema picks the database`;
  return others.length > 0 ? [warningAt({ file: log.name, line: 1 }, message)] : [];
}

export const runCountOf = (queries: readonly LoggedQuery[]): number => sumOf(queries, ({ count }) => count);

export function describeLog({ queries, omitted }: QueryLog): string {
  const runs = counted(runCountOf(queries), 'run');
  const taken = `${runs} of ${queries.length} distinct ${queries.length === 1 ? 'query' : 'queries'}`;
  const others = Object.entries(OMISSIONS).flatMap(([omission, reason]) => {
    const count = omitted.get(omission as Omission);
    return count ? `${count} ${reason}` : [];
  });
  return others.length === 0 ? taken : `${taken}. Entries passed over: ${others.join('; ')}`;
}
