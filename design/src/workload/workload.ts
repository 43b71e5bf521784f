/** A schema and the queries that run on it: the input of every design tool. */
import type { Statement } from '#compiler/syntax/ast';
import { refused } from '#shared/errors';
import type { PlannerName } from '#shared/plan/strategies';
import { counted } from '#shared/values/format';
import { type Finding, folded, placeText, warningAt } from './findings.ts';
import { FLAG_HINTS } from './flag-hints.ts';
import { type Queries, readQueries } from './queries.ts';
import { databasesWith, logWithin, namesakeWarnings, type ParsedQuery, parseLog, type QueryLog } from './query-log.ts';
import { schemaWithLayouts } from './rewrite-schema.ts';
import { isCreation, Schema } from './schema.ts';
import { type FileStatement, readStatements, type SourceFile } from './script.ts';
import { type Layout, replicaCountOf, type TableKey } from './tables.ts';

/** For tables whose database neither the schema nor the queries name. */
export const UNNAMED_DATABASE = 'colo_design';
const DEFAULT_BACKENDS = { least: 3, most: 8 };

export interface WorkloadSource {
  readonly schema: SourceFile;
  /** `'schema'` if the schema file holds the queries too. */
  readonly queries: readonly SourceFile[] | 'schema';
  /** The queries of audit logs, which come after those of the files. */
  readonly log?: QueryLog;
  /** What messages call the queries: their file or folder. */
  readonly queriesName: string;
  /** Without it, three, or as many as the schema has replicas. */
  readonly backendCount?: number;
  /** Without it, Doris's. */
  readonly planner?: PlannerName;
  /** Set where the tables alone are of use. */
  readonly mayLackQueries?: boolean;
}

export interface Workload extends Queries {
  readonly schema: Schema;
  readonly backendCount: number;
  readonly planner: PlannerName;
  /** The same queries on the same schema, in which some tables have other layouts. */
  withLayouts(changes: ReadonlyMap<TableKey, Layout>): Workload;
}

/** The database that some part of a syntax tree puts before one of those tables. */
function qualifierIn(node: unknown, tableNames: ReadonlySet<string>): string | undefined {
  if (typeof node !== 'object' || node === null) return undefined;
  if ('database' in node && 'name' in node && !('catalog' in node && node.catalog) && tableNames.has(String(node.name)))
    return typeof node.database === 'string' ? node.database : undefined;
  for (const part of Object.values(node)) {
    const database = qualifierIn(part, tableNames);
    if (database !== undefined) return database;
  }
  return undefined;
}

/** A schema that names no database takes the name that the queries use. */
function firstDatabaseOf(
  schema: readonly FileStatement[],
  queries: readonly FileStatement[],
  log?: QueryLog<ParsedQuery>,
): string {
  const parsed = (statements: readonly FileStatement[]): Statement[] =>
    statements.flatMap((read) => read.parsed?.statement ?? []);
  const tableNames = new Set(
    parsed(schema).flatMap((statement) => (isCreation(statement) ? statement.table.name : [])),
  );
  for (const statement of parsed(queries)) {
    const database = statement.kind === 'use' ? statement.database : qualifierIn(statement, tableNames);
    if (database !== undefined) return database;
  }
  const created = parsed(schema).find((statement) => statement.kind === 'createDatabase')?.name;
  // A log may have other databases with the same tables, so the schema's own word counts for more.
  const used = log && parsed(schema).find((statement) => statement.kind === 'use')?.database;
  return used ?? created ?? (log && databasesWith(log, tableNames)[0]) ?? UNNAMED_DATABASE;
}

export function readWorkload(source: WorkloadSource): Workload {
  const { planner = 'doris' } = source;
  const schemaStatements = readStatements(source.schema);
  const files = source.queries === 'schema' ? [schemaStatements] : source.queries.map(readStatements);
  const wholeLog = source.log && parseLog(source.log);
  const first = new Schema(source.schema, firstDatabaseOf(schemaStatements, files.flat(), wholeLog), schemaStatements);
  const log = wholeLog && logWithin(first.catalog, first.defaultDatabase, wholeLog);
  const namesDatabase = schemaStatements.some(({ parsed }) => parsed?.statement.kind === 'use');
  const namesakes = wholeLog && !namesDatabase ? namesakeWarnings(wholeLog, first.tables) : [];
  const replicaCounts = first.tables.map(({ id }) => replicaCountOf(first.tableAt(id)));
  const backendCount =
    source.backendCount ?? Math.min(DEFAULT_BACKENDS.most, Math.max(DEFAULT_BACKENDS.least, ...replicaCounts));

  const workloadOn = (schema: Schema): Workload => {
    const { queries, views, skippedWeights, warnings } = readQueries(
      schema,
      files,
      source.queries === 'schema',
      planner,
      log,
    );
    return {
      ...{ schema, backendCount, planner, queries, views, skippedWeights },
      warnings: folded([...schema.warnings, ...warnings, ...namesakes]),
      withLayouts: (changes) => workloadOn(schemaWithLayouts(schema, changes)),
    };
  };
  const workload = workloadOn(first);
  if (workload.queries.length === 0 && log) {
    const reasons = workload.warnings.map((warning) => `\n${placeText(warning)}: ${warning.message}`);
    throw refused(`${source.queriesName} has no queries on the schema's tables${reasons.join('')}`);
  }
  if (workload.queries.length === 0 && !source.mayLackQueries)
    throw refused(
      `${source.queriesName} has no queries${files.length === 0 ? ': no file in it ends in .sql or is an audit log' : ''}`,
    );
  return workload;
}

/** What a run without data has to say of the schema. With data, the measuring cluster says what it lacks. */
export function warningsWithoutData({ schema, backendCount }: Workload): Finding[] {
  const crowded = schema.tables.flatMap(({ id, name }) => {
    const replicaCount = replicaCountOf(schema.tableAt(id));
    const message = `${name} has ${replicaCount} replicas, which ${counted(backendCount, 'backend')} could not hold`;
    return replicaCount > backendCount ? warningAt(schema.sourceOf(id), message) : [];
  });
  const unloaded = FLAG_HINTS.insertedRows.command;
  return [...crowded, ...folded(schema.insertions.map((place) => warningAt(place, unloaded)))];
}
