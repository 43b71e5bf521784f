/** `colo dump`. The schema is written last, so a folder that has one is a whole dump. */
import { join } from 'node:path';
import { ask, isColo } from '#client/connection/ask';
import type { Endpoint, SqlClient } from '#client/connection/sql-client';
import type { Undo } from '#client/connection/undo';
import { type Definition, describeContents, detachView, portableViews } from '#client/dump/definitions';
import { dataFileName, deletedKeysFileName, SCHEMA_FILE } from '#client/dump/folder';
import { DELETED_KEYS, type DumpedColumn, dumpedColumns, jsonLines, type RowChoice } from '#client/dump/json-lines';
import { prepareFolder, writeNew } from '#client/dump/new-files';
import { dumpedRowsNote, leftOutRemark, sampledByNotes, sizeNotes } from '#client/dump/notes';
import type { Sample } from '#client/dump/sample';
import { type LeftOut, readDefinitions, withNextNumber } from '#client/dump/server-definitions';
import { SizeReader } from '#client/dump/server-sizes';
import { hiddenColumnsIn } from '#client/load/hidden-columns';
import { counted, formatCount, quoteName } from '#shared/values/format';
import { readingDatabase } from './reading-database.ts';

export interface DumpOptions extends Endpoint {
  readonly tables?: readonly string[];
  readonly schemaOnly?: boolean;
  /** A share of the rows, up to 1. */
  readonly sample?: number;
  readonly sampleBy?: readonly string[];
  readonly foreignKeys?: readonly string[];
}

/** What `colo restore` can make again: no materialized view, no broken view, and no view of something that is left out. */
async function restorable(client: SqlClient, database: string, only?: readonly string[]) {
  const { definitions, leftOut } = await readDefinitions(client, database, only);
  const ofKind = (wanted: Definition['kind']): Definition[] => definitions.filter(({ kind }) => kind === wanted);
  for (const { name } of ofKind('MATERIALIZED VIEW')) leftOut.push({ name, reason: 'it is a materialized view' });
  const working: Definition[] = [];
  for (const view of ofKind('VIEW')) {
    // A view outlives the columns and tables that it reads, and could then not be created again.
    const { refusal } = await ask(client, `SELECT 1 FROM ${quoteName(view.name)} LIMIT 0`);
    if (refusal === undefined) working.push(view);
    else leftOut.push({ name: view.name, reason: `it cannot be read: ${refusal}` });
  }
  const views = portableViews(working, database, console.error).filter(({ name, sql }) => {
    const lacking = detachView(sql, database).reads.find((read) => leftOut.some((one) => one.name === read));
    if (lacking !== undefined) leftOut.push({ name, reason: `it reads ${lacking}` });
    return lacking === undefined;
  });
  return { tables: ofKind('TABLE'), views, leftOut };
}

class Dump {
  readonly #client: SqlClient;
  readonly #database: string;
  readonly #dir: string;
  readonly #undo: Undo;
  #totalRows = 0;

  constructor(client: SqlClient, database: string, dir: string, undo: Undo) {
    this.#client = client;
    this.#database = database;
    this.#dir = dir;
    this.#undo = undo;
  }

  async run(options: DumpOptions): Promise<void> {
    const { tables, views, leftOut } = await restorable(this.#client, this.#database, options.tables);
    for (const { name, reason } of leftOut) console.error(`Left out ${name}: ${reason}`);
    const notes = await (options.schemaOnly ? this.#describe(tables) : this.#copy(tables, options));
    const tableSqls: string[] = [];
    for (const table of tables)
      tableSqls.push(options.schemaOnly ? table.sql : await withNextNumber(this.#client, table));
    const statements = [
      ...tableSqls.map((sql, index) => [...notes[index]!, sql].join('\n')),
      ...views.map(({ sql }) => sql),
    ];
    await this.#writeSchema(statements, leftOut);
    this.#undo.keep();
    const contents = describeContents([...tables, ...views], options.schemaOnly ? undefined : this.#totalRows);
    const others = leftOut.length > 0 ? `, and left out ${counted(leftOut.length, 'other')}` : '';
    console.log(`Dumped ${contents} from ${this.#database} to ${this.#dir}${others}`);
  }

  /** Gives the notes of each table. */
  async #describe(tables: readonly Definition[]): Promise<string[][]> {
    await prepareFolder(this.#dir, [join(this.#dir, SCHEMA_FILE)], this.#undo);
    const sizes = new SizeReader(this.#client, await isColo(this.#client));
    const notes: string[][] = [];
    for (const { name } of tables) notes.push([...sizeNotes(await sizes.sizeOf(name)), dumpedRowsNote(0)]);
    return notes;
  }

  /** Gives the notes of each table. */
  async #copy(tables: readonly Definition[], options: DumpOptions): Promise<string[][]> {
    const columns = new Map<string, DumpedColumn[]>();
    for (const table of tables) columns.set(table.name, await dumpedColumns(this.#client, table));
    const isWhole = options.sample === undefined;
    const sequenced = tables.filter(({ sql }) => isWhole && hiddenColumnsIn(sql).sequenceName).map(({ name }) => name);
    const files = [SCHEMA_FILE, ...tables.map(({ name }) => dataFileName(name)), ...sequenced.map(deletedKeysFileName)];
    await prepareFolder(
      this.#dir,
      files.map((file) => join(this.#dir, file)),
      this.#undo,
    );
    if (options.sample !== undefined) {
      const { planSample } = await import('#client/dump/sample');
      const wishes = { ...options, share: options.sample };
      return this.#copySample(columns, await planSample(this.#client, this.#database, tables, wishes, console.error));
    }
    const notes: string[][] = [];
    for (const [name, own] of columns) {
      const rows = await this.#writeRows(name, own);
      const deleted = sequenced.includes(name)
        ? await this.#write(deletedKeysFileName(name), name, own, DELETED_KEYS)
        : 0;
      console.error(
        `  ${name}: ${counted(rows, 'row')}${deleted > 0 ? ` and ${counted(deleted, 'deleted key')}` : ''}`,
      );
      notes.push([`-- rows: ${rows}`]);
    }
    return notes;
  }

  async #copySample(columns: ReadonlyMap<string, DumpedColumn[]>, sample: Sample): Promise<string[][]> {
    const sizes = new SizeReader(this.#client, await isColo(this.#client));
    const notes: string[][] = [];
    for (const [name, own] of columns) {
      const { fullRows, condition, sampledBy, method } = sample.of(name);
      const rows = await this.#writeRows(name, own, condition);
      const share = ` of ${formatCount(fullRows)} (${Number(((100 * rows) / (fullRows || 1)).toPrecision(3))}%)`;
      console.error(`  ${name}: ${formatCount(rows)} rows${condition ? share : ''}, ${method}`);
      const size = { ...(await sizes.sizeOf(name)), rows: condition ? fullRows : rows };
      notes.push([...sizeNotes(size), ...sampledByNotes(sampledBy), dumpedRowsNote(rows)]);
    }
    for (const line of sample.describeJoins()) console.error(line);
    return notes;
  }

  async #writeRows(table: string, columns: readonly DumpedColumn[], condition?: string): Promise<number> {
    const rows = await this.#write(dataFileName(table), table, columns, { condition });
    this.#totalRows += rows;
    return rows;
  }

  async #write(name: string, table: string, columns: readonly DumpedColumn[], choice: RowChoice): Promise<number> {
    let rows = 0;
    await writeNew(join(this.#dir, name), this.#undo, async (file) => {
      for await (const { text, rowCount } of jsonLines(this.#client, table, columns, choice)) {
        await file.appendFile(text);
        rows += rowCount;
      }
    });
    return rows;
  }

  #writeSchema(statements: readonly string[], leftOut: readonly LeftOut[]): Promise<void> {
    const parts = [...leftOut.map((one) => `${leftOutRemark(one)}\n`), ...statements.map((sql) => `${sql};\n`)];
    return writeNew(join(this.#dir, SCHEMA_FILE), this.#undo, (file) => file.writeFile(parts.join('\n')));
  }
}

export const dump = (database: string, dir: string, options: DumpOptions): Promise<void> =>
  readingDatabase(options, database, (client, undo) => new Dump(client, database, dir, undo).run(options));
