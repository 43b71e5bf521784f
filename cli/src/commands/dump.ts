/** `colo dump`. The schema is written last, so a folder that has one is a whole dump. */
import { lstatSync, statSync } from 'node:fs';
import { type FileHandle, mkdir, open, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { type Endpoint, SqlClient } from '#client/connection/sql-client';
import { statementsOf } from '#client/connection/statements';
import type { Undo } from '#client/connection/undo';
import { type Definition, describeContents, portableViews } from '#client/dump/definitions';
import { dataFileName, SCHEMA_FILE } from '#client/dump/folder';
import { type DumpedColumn, dumpedColumns, jsonLines } from '#client/dump/json-lines';
import { messageOf, refused, systemCodeOf } from '#shared/errors';
import { counted, quoteName } from '#shared/values/format';
import { undoOnSignals } from './signals.ts';

export interface DumpOptions extends Endpoint {
  readonly tables?: readonly string[];
}

/** The default of 15 minutes would cut off a large table. */
const QUERY_TIMEOUT_SECONDS = 86_400;

async function readDefinitions(client: SqlClient, database: string, only?: readonly string[]): Promise<Definition[]> {
  const relations = (await client.query('SHOW FULL TABLES')).map((row) => ({
    name: Object.values(row)[0]!,
    kind: row.Table_type === 'VIEW' ? ('VIEW' as const) : ('TABLE' as const),
  }));
  const unknown = only?.find((wanted) => !relations.some(({ name }) => name === wanted));
  if (unknown !== undefined) throw refused(`Database ${database} has no table ${quoteName(unknown)}`);
  const definitions: Definition[] = [];
  for (const { name, kind } of relations) {
    if (only && !only.includes(name)) continue;
    const [row] = await client.query(`SHOW CREATE ${kind} ${quoteName(name)}`).catch((error) => {
      throw refused(`${name}: ${messageOf(error)}; pick the other tables with --tables`);
    });
    const text = Object.values(row!)[1]!;
    const statements = statementsOf(text);
    if (statements.length !== 1) throw refused(`The server's definition of ${name} is not one statement: ${text}`);
    definitions.push({ name, kind, sql: statements[0]!.sql.trim() });
  }
  return definitions;
}

const inTheWay = (path: string): Error => refused(`${path} already exists; remove it, or dump to another folder`);

async function writeNew<T>(path: string, undo: Undo, write: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await open(path, 'wx').catch((error) => {
    throw systemCodeOf(error) === 'EEXIST' ? inTheWay(path) : error;
  });
  try {
    undo.add(`remove ${path}`, () => rm(path));
    const result = await write(file);
    await file.sync();
    return result;
  } finally {
    await file.close();
  }
}

async function writeDump(client: SqlClient, database: string, dir: string, options: DumpOptions, undo: Undo) {
  await client.query(`SET query_timeout = ${QUERY_TIMEOUT_SECONDS}`);
  const definitions = await readDefinitions(client, database, options.tables);
  const tables: (Definition & { path: string; columns: DumpedColumn[] })[] = [];
  for (const table of definitions.filter(({ kind }) => kind === 'TABLE'))
    tables.push({
      ...table,
      path: join(dir, dataFileName(table.name)),
      columns: await dumpedColumns(client, table.name),
    });

  if (statSync(dir, { throwIfNoEntry: false })?.isFile()) throw inTheWay(dir);
  if (await mkdir(dir, { recursive: true })) undo.add(`remove ${dir}`, () => rmdir(dir));
  const schemaPath = join(dir, SCHEMA_FILE);
  for (const path of [schemaPath, ...tables.map(({ path }) => path)])
    if (lstatSync(path, { throwIfNoEntry: false })) throw inTheWay(path);

  const statements: string[] = [];
  let totalRows = 0;
  for (const { name, sql, path, columns } of tables) {
    let rows = 0;
    await writeNew(path, undo, async (file) => {
      for await (const { text, rowCount } of jsonLines(client, name, columns)) {
        await file.appendFile(text);
        rows += rowCount;
      }
    });
    console.error(`  ${name}: ${counted(rows, 'row')}`);
    statements.push(`-- rows: ${rows}\n${sql}`);
    totalRows += rows;
  }
  const views = definitions.filter(({ kind }) => kind === 'VIEW');
  statements.push(...portableViews(views, database, console.error).map(({ sql }) => sql));
  await writeNew(schemaPath, undo, (file) => file.writeFile(statements.map((sql) => `${sql};\n`).join('\n')));
  undo.keep();
  console.log(`Dumped ${describeContents(definitions, totalRows)} from ${database} to ${dir}`);
}

export async function dump(database: string, dir: string, options: DumpOptions): Promise<void> {
  const client = await SqlClient.connect(options);
  await client
    .query(`USE ${quoteName(database)}`)
    .then(() => undoOnSignals().after((undo) => writeDump(client, database, dir, options, undo)))
    .finally(() => client.close());
}
