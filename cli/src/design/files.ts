/** Reads the schema and the queries that `colo check` and `colo advise` are given. */
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { decodeScript } from '#client/connection/text-files';
import type { SourceFile } from '#design/workload/script';
import { readWorkload, type Workload, type WorkloadSource } from '#design/workload/workload';
import { messageOf, refused, systemCodeOf } from '#shared/errors';

export interface DesignOptions {
  readonly schema: string;
  readonly queries: string;
  readonly data?: string;
  readonly backends?: number;
  readonly planner?: WorkloadSource['planner'];
  readonly json?: boolean;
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

function readSource(name: string): SourceFile & { readonly hasByteOrderMark: boolean } {
  let bytes: Buffer;
  try {
    bytes = readFileSync(name);
  } catch (error) {
    const causes: Record<string, string> = { ENOENT: 'does not exist', EISDIR: 'is a folder, not a file' };
    throw refused(`${name} ${causes[systemCodeOf(error) ?? ''] ?? `cannot be read: ${messageOf(error)}`}`);
  }
  return { name, text: decodeScript(bytes, name), hasByteOrderMark: bytes.toString('utf8', 0, 3) === '\uFEFF' };
}

/** `output` is a file that the command writes, which may lie among the queries. */
export function readInputs(options: DesignOptions, output?: string): { workload: Workload; hasByteOrderMark: boolean } {
  const schema = readSource(options.schema);
  const notQueries = [options.schema, output].flatMap((file) => (file ? resolve(file) : []));
  const files = statSync(options.queries, { throwIfNoEntry: false })?.isDirectory()
    ? filesIn(options.queries)
        .map((path) => join(options.queries, path))
        .filter((path) => /\.sql$/i.test(path) && !notQueries.includes(resolve(path)))
    : [options.queries];
  const queries = resolve(options.queries) === resolve(options.schema) ? 'schema' : files.map(readSource);
  if (options.data !== undefined) filesIn(options.data);
  const workload = readWorkload({
    schema,
    queries,
    queriesName: options.queries,
    backendCount: options.backends,
    planner: options.planner,
  });
  return { workload, hasByteOrderMark: schema.hasByteOrderMark };
}
