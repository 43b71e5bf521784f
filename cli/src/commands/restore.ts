/** `colo restore`. It only ever adds tables and views, and takes them back if any step fails. */
import { createReadStream, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { type Endpoint, SqlClient } from '#client/connection/sql-client';
import { statementsOf } from '#client/connection/statements';
import { isCommitted, type LoadReply, streamLoad } from '#client/connection/stream-load';
import type { Undo } from '#client/connection/undo';
import { type Definition, definitionOf, describeContents, withReplicas } from '#client/dump/definitions';
import { partsOf } from '#client/dump/file-parts';
import { DATA_EXTENSION, dataFileName, deletedKeysFileName, SCHEMA_FILE } from '#client/dump/folder';
import { fileNoteIn } from '#client/dump/notes';
import { createSqlOf, describeTable, listed } from '#client/load/columns';
import { sketchMappings } from '#client/load/complex-columns';
import { hiddenColumnsIn, sequenceHeader } from '#client/load/hidden-columns';
import { type OnBytes, refusedAt } from '#client/load/source';
import { sumOf } from '#shared/collections';
import { messageOf, refused } from '#shared/errors';
import { decodeScript } from '#shared/files/text-files';
import { counted, formatBytes, quoteName } from '#shared/values/format';
import { progressBar } from '../shell/progress.ts';
import { undoOnSignals } from './signals.ts';

export interface RestoreOptions extends Endpoint {
  readonly replicas?: number;
  /** How many megabytes of a table's file go in one load. */
  readonly loadSize: number;
}

interface Entry extends Definition {
  readonly line: number;
  /** By the note above the statement. */
  readonly dumpedRows?: number;
  readonly needsFile: boolean;
}

const LOAD_HEADERS = {
  format: 'json',
  read_json_by_line: 'true',
  // Or older Doris releases would read a long DECIMAL or a LARGEINT as a double.
  num_as_string: 'true',
  strict_mode: 'true',
  max_filter_ratio: '0',
};
const MAX_ROWS_IN_REFUSAL = 10;

function readSchema(path: string): Entry[] {
  if (!existsSync(path)) throw refused(`${path} does not exist, so the folder is not a finished dump`);
  const script = decodeScript(readFileSync(path), path);
  const lines = script.split('\n');
  return statementsOf(script).map(({ sql, line }) => {
    const definition = definitionOf(sql);
    if (!definition)
      throw refusedAt(path, line, 'a dump holds only CREATE TABLE and CREATE VIEW, with no database before the name');
    return { ...definition, line, ...fileNoteIn(lines[line - 2] ?? '') };
  });
}

/** The first line of a dump's file has every column. One that is not JSON is left for the server to refuse. */
async function firstKeys(path: string): Promise<string[]> {
  const input = createReadStream(path);
  try {
    for await (const line of createInterface({ input })) return Object.keys(JSON.parse(line));
  } catch {
    return [];
  } finally {
    input.destroy();
  }
  return [];
}

class Restore {
  readonly #database: string;
  readonly #dir: string;
  readonly #options: RestoreOptions;
  readonly #entries: readonly Entry[];
  /** Those that have rows to load. */
  readonly #tables: readonly Entry[];

  /** Checks the folder before anything is made. */
  constructor(database: string, dir: string, options: RestoreOptions) {
    this.#database = database;
    this.#dir = dir;
    this.#options = options;
    this.#entries = readSchema(join(dir, SCHEMA_FILE));
    this.#tables = this.#entries.filter(
      (entry) => entry.kind === 'TABLE' && (entry.needsFile || existsSync(this.#pathOf(entry))),
    );
    const lacking = this.#tables.find((table) => !existsSync(this.#pathOf(table)));
    if (lacking)
      throw refused(`${this.#pathOf(lacking)} does not exist; for a table without rows, make it an empty file`);
    const used = new Set(this.#tables.map(({ name }) => dataFileName(name)));
    const unused = readdirSync(dir).filter((file) => file.endsWith(DATA_EXTENSION) && !used.has(file));
    if (unused.length > 0 && !this.#entries.some(({ kind }) => kind === 'TABLE'))
      throw refused(`${join(dir, SCHEMA_FILE)} has no CREATE TABLE`);
    for (const file of unused) console.error(`Left out ${file}: no table in ${SCHEMA_FILE} has that name`);
  }

  async run(client: SqlClient, undo: Undo): Promise<void> {
    await this.#define(client, undo);
    const bytes = sumOf(this.#tables, (table) => statSync(this.#pathOf(table)).size);
    const bar = progressBar('Loading', bytes, formatBytes);
    let totalRows = 0;
    try {
      for (const table of this.#tables) {
        // These go first, so that a row of the table's own file wins where the sequences tie.
        const deletedKeys = join(this.#dir, deletedKeysFileName(table.name));
        if (existsSync(deletedKeys)) await this.#load(client, table, deletedKeys, () => {}, { merge_type: 'DELETE' });
        const rows = await this.#load(client, table, this.#pathOf(table), bar.add);
        if (rows !== (table.dumpedRows ?? rows))
          throw refused(
            `${this.#pathOf(table)} has ${counted(rows, 'row')}, but its note in ${SCHEMA_FILE} says ${table.dumpedRows}; if it was changed on purpose, remove the note`,
          );
        totalRows += rows;
      }
    } finally {
      bar.stop();
    }
    undo.keep();
    console.log(`Restored ${describeContents(this.#entries, totalRows)} into ${this.#database}`);
  }

  #pathOf({ name }: Entry): string {
    return join(this.#dir, dataFileName(name));
  }

  async #define(client: SqlClient, undo: Undo): Promise<void> {
    const database = quoteName(this.#database);
    if (!(await client.firstCells('SHOW DATABASES')).includes(this.#database))
      await client.make(`CREATE DATABASE ${database}`, `DROP DATABASE ${database}`, undo);
    await client.query(`USE ${database}`);
    const existing = new Set(await client.firstCells('SHOW TABLES'));
    const taken = this.#entries.filter(({ name }) => existing.has(name));
    if (taken.length > 0)
      throw refused(
        `Database ${this.#database} already has ${listed(taken)}; drop them, or restore into another database`,
      );

    const { replicas } = this.#options;
    for (const { kind, name, sql, line } of this.#entries) {
      const create = replicas && kind === 'TABLE' ? withReplicas(sql, replicas) : sql;
      await client
        .make(create, `DROP ${kind} ${quoteName(name)}${kind === 'TABLE' ? ' FORCE' : ''}`, undo)
        .catch((error) => {
          const hint = /replica/i.test(messageOf(error)) ? '\n--replicas sets another replica count.' : '';
          throw refusedAt(join(this.#dir, SCHEMA_FILE), line, messageOf(error) + hint);
        });
    }
  }

  /** A URL cannot name a table called `.` or `..`, so such a one goes by another name meanwhile. */
  async #send(
    client: SqlClient,
    table: string,
    headers: Record<string, string>,
    body: () => AsyncIterable<Buffer>,
  ): Promise<LoadReply> {
    const send = (name: string) => streamLoad(this.#options, this.#database, name, headers, body);
    if (!/^\.\.?$/.test(table)) return send(table);
    const alias = `restoring_${Date.now()}`;
    await client.query(`ALTER TABLE ${quoteName(table)} RENAME ${alias}`);
    return send(alias).finally(() => client.query(`ALTER TABLE ${alias} RENAME ${quoteName(table)}`));
  }

  async #load(
    client: SqlClient,
    table: Entry,
    path: string,
    onBytes: OnBytes,
    extraHeaders: Record<string, string> = {},
  ): Promise<number> {
    if (statSync(path).size === 0) return 0;
    // The server would drop such a key without a word.
    const name = { database: this.#database, table: table.name };
    const hidden = hiddenColumnsIn(await createSqlOf(client, name));
    const columns = [...(await describeTable(client, name)), ...(hidden.sequence ? [hidden.sequence] : [])];
    const known = new Set(columns.map(({ name }) => name.toLowerCase()));
    const unknown = (await firstKeys(path)).find((key) => !known.has(key.toLowerCase()));
    if (unknown !== undefined) throw refusedAt(path, 1, `the table has no column ${quoteName(unknown)}`);

    const mappings = sketchMappings(columns);
    const mapped = [...columns.map(({ name }) => quoteName(name)), ...mappings].join(',');
    const isNamed = mappings.length > 0 || hidden.sequence !== undefined;
    const headers = {
      ...LOAD_HEADERS,
      ...extraHeaders,
      ...sequenceHeader(hidden),
      ...(isNamed && { columns: mapped }),
    };
    let rows = 0;
    for await (const { start, end } of partsOf(path, this.#options.loadSize * 1024 * 1024)) {
      const reply = await this.#send(client, table.name, headers, async function* () {
        for await (const chunk of createReadStream(path, { start, end: end - 1, highWaterMark: 1024 * 1024 })) {
          onBytes(chunk.length);
          yield chunk;
        }
      });
      if (!isCommitted(reply))
        throw await refusal(rows === 0 ? path : `${path}, counting from after row ${rows}`, reply);
      rows += reply.NumberLoadedRows;
    }
    return rows;
  }
}

async function refusal(place: string, { ErrorURL, Message }: LoadReply): Promise<Error> {
  const log =
    ErrorURL &&
    (await fetch(ErrorURL).then(
      (response) => response.text(),
      () => ErrorURL,
    ));
  const rows = (log ?? '').split('\n').filter(Boolean).slice(0, MAX_ROWS_IN_REFUSAL);
  return refused([`${place}: ${Message}`, ...rows].join('\n'));
}

export async function restore(database: string, dir: string, options: RestoreOptions): Promise<void> {
  const job = new Restore(database, dir, options);
  const client = await SqlClient.connect(options);
  await undoOnSignals()
    .after((undo) => job.run(client, undo))
    .catch((error) => Promise.reject(refused(`${messageOf(error)}\nNothing was restored.`)))
    .finally(() => client.close());
}
