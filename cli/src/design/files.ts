/** Reads the schema and the queries that the design tools are given. */
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join, resolve, sep } from 'node:path';
import { inMigrationOrder, withoutUndoSections } from '#design/workload/migration-files';
import type { QueryLog } from '#design/workload/query-log';
import { joinedFiles, type SourceFile } from '#design/workload/script';
import { readWorkload, type Workload, type WorkloadSource } from '#design/workload/workload';
import { messageOf, refused, systemCodeOf } from '#shared/errors';
import { decodeScript } from '#shared/files/text-files';
import { tuneV8 } from '#shared/process/v8-settings';

export interface DesignOptions {
  readonly schema: string;
  readonly queries: string;
  readonly data?: string;
  readonly backends?: number;
  readonly planner?: WorkloadSource['planner'];
  readonly json?: boolean;
  readonly verbose?: boolean;
  readonly markdown?: string;
  readonly html?: string;
}

/** Relative paths, in natural order, without hidden ones. */
export function filesIn(dir: string): string[] {
  const stats = statSync(dir, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) throw refused(`${dir} ${stats ? 'is not a folder' : 'does not exist'}`);
  return readdirSync(dir, { recursive: true, encoding: 'utf8' })
    .filter((path) => !path.split(sep).some((part) => part.startsWith('.')))
    .filter((path) => statSync(join(dir, path), { throwIfNoEntry: false })?.isFile())
    .sort(new Intl.Collator('en', { numeric: true }).compare);
}

export function readSource(name: string): SourceFile & { readonly hasByteOrderMark: boolean } {
  let bytes: Buffer;
  try {
    bytes = readFileSync(name);
  } catch (error) {
    const causes: Record<string, string> = { ENOENT: 'does not exist', EISDIR: 'is a folder, not a file' };
    throw refused(`${name} ${causes[systemCodeOf(error) ?? ''] ?? `cannot be read: ${messageOf(error)}`}`);
  }
  return { name, text: decodeScript(bytes, name), hasByteOrderMark: bytes.toString('utf8', 0, 3) === '\uFEFF' };
}

export interface Inputs {
  readonly workload: Workload;
  readonly hasByteOrderMark: boolean;
}

const isSql = (path: string): boolean => /\.sql$/i.test(path);
const NEVER_SQL = /\.(?:gz|csv|tsv|(?:nd)?jsonl?)$|\.log\b/i;

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
export const isWithin = (path: string, outer: string): boolean =>
  `${resolve(path)}${sep}`.startsWith(join(resolve(outer), sep));

/** The SQL files of a schema's folder, but for those that hold queries. */
function schemaFolder({ schema, queries }: DesignOptions): string[] {
  const ownQueries = [
    join(schema, 'queries.sql'),
    join(schema, 'queries'),
    ...(isWithin(schema, queries) ? [] : [queries]),
  ];
  return filesIn(schema).filter(
    (path) => isSql(path) && !ownQueries.some((outer) => isWithin(join(schema, path), outer)),
  );
}

function readSchema(options: DesignOptions, output?: string): ReturnType<typeof readSource> {
  const { schema } = options;
  if (!isFolder(schema)) return readSource(schema);
  if (output !== undefined && isSql(output) && isWithin(output, schema))
    throw refused(`Cannot write ${output}: it lies in ${schema}, where it would be read as one more migration`);
  const parts = inMigrationOrder(schemaFolder(options)).map((path) => {
    const { name, text } = readSource(join(schema, path));
    return { name, text: withoutUndoSections(text) };
  });
  if (parts.length === 0) throw refused(`${schema} has no file that ends in .sql and defines tables`);
  return { ...joinedFiles(schema, parts), hasByteOrderMark: false };
}

/** `output` is a file that the command writes, which may lie among the queries. Undefined if they are not a folder. */
function queryFolder(options: DesignOptions, output?: string): string[] | undefined {
  if (!isFolder(options.queries)) return undefined;
  const schemaFiles = isFolder(options.schema)
    ? schemaFolder(options).map((path) => join(options.schema, path))
    : [options.schema];
  const notQueries = [...schemaFiles, output].flatMap((file) => (file ? resolve(file) : []));
  return filesIn(options.queries)
    .map((path) => join(options.queries, path))
    .filter((path) => !notQueries.includes(resolve(path)));
}

/** The files that may be audit logs. A pipe is not among them, since it can be read only once. */
function possibleLogs(options: DesignOptions, output?: string): string[] {
  const folder = queryFolder(options, output);
  if (folder?.some(isSql)) return folder.filter((path) => !isSql(path) && /audit/i.test(basename(path)));
  return (
    folder ?? [options.queries].filter((path) => !isSql(path) && statSync(path, { throwIfNoEntry: false })?.isFile())
  );
}

/** Like `readInputs`, but the queries may be audit logs too. The code that reads those is loaded only if need be. */
export async function loadInputs(options: DesignOptions, output?: string): Promise<Inputs> {
  tuneV8('design');
  const paths = possibleLogs(options, output);
  if (paths.length === 0) return readInputs(options, output);
  // A mistaken name should not cost the time that a long log takes.
  readSchema(options, output);
  const log = await (await import('./audit-logs.ts')).readAuditLogs(options.queries, paths);
  if (!log && paths[0] === options.queries && NEVER_SQL.test(basename(options.queries)))
    throw refused(
      `${options.queries} has no entries of Doris's audit log, and is no export of audit_log with a column stmt; if it is SQL, end its name in .sql`,
    );
  return readInputs(options, output, log);
}

export function readInputs(options: DesignOptions, output?: string, log?: QueryLog): Inputs {
  const schema = readSchema(options, output);
  const files = queryFolder(options, output)?.filter(isSql) ?? (log ? [] : [options.queries]);
  const hasOwnQueries = schema.parts !== undefined && (files.length > 0 || log !== undefined);
  const isOnePath = resolve(options.queries) === resolve(options.schema);
  const queries = isOnePath && !hasOwnQueries ? 'schema' : files.map(readSource);
  if (options.data !== undefined) filesIn(options.data);
  const workload = readWorkload({
    schema,
    queries,
    log,
    queriesName: options.queries,
    backendCount: options.backends,
    planner: options.planner,
  });
  return { workload, hasByteOrderMark: schema.hasByteOrderMark };
}
