/**
 * The work of `colo load`: opens the files, makes the table if asked to, and sends every row in one Stream Load.
 *
 * Most files need one reading. The first value whose meaning depends on the rest of its file, such as 03/04/2022,
 * abandons that load; the files are then surveyed and sent again.
 */
import { setTimeout } from 'node:timers/promises';
import { refused } from '#shared/errors';
import { typeName } from '#shared/types';
import { counted, formatBytes, quoteName } from '#shared/values/format';
import { isColo } from '../connection/ask.ts';
import type { SqlClient } from '../connection/sql-client.ts';
import { isCommitted, type LoadReply, streamLoad } from '../connection/stream-load.ts';
import { Undo } from '../connection/undo.ts';
import { headersToSendAsItIs } from './as-it-is.ts';
import { listBadRows } from './bad-rows.ts';
import { FILTER_HINT, LoadBody, type PlannedFile } from './body.ts';
import { NeedsSurvey } from './cells.ts';
import { type Column, createSqlOf, describeTable, matchFields, sqlName } from './columns.ts';
import { describeConvention, settleConventions } from './conventions.ts';
import { createTableSql } from './create-table.ts';
import { type HiddenColumns, hiddenColumnsIn } from './hidden-columns.ts';
import { inferColumns, type SurveyedFile } from './infer-columns.ts';
import { Input } from './input.ts';
import { openSource } from './open-source.ts';
import type { LoadOptions, TableName } from './options.ts';
import type { OnBytes, Source } from './source.ts';
import { type FieldProfile, survey } from './survey.ts';

const MAX_ROWS_IN_REFUSAL = 20;
const MAX_COLUMNS_HEADER_LENGTH = 4096;
const LABEL_TRIES = 50;
const LABEL_RETRY_MS = 100;

export interface Progress {
  add(amount: number): void;
  stop(): void;
}

/** Where a load tells what it detects and how far it is. */
export interface LoadDisplay {
  readonly note: (text: string) => void;
  readonly progressBar?: (label: string, total: number, describe: (amount: number) => string) => Progress;
}

export interface LoadResult {
  readonly loadedRows: number;
  readonly skippedRows: number;
}

class Load {
  readonly #client: SqlClient;
  readonly #name: TableName;
  readonly #options: LoadOptions;
  readonly #inputs: Input[] = [];
  readonly #sources: Source[] = [];
  readonly #profiles = new Map<Source, FieldProfile[]>();
  readonly #display: LoadDisplay;
  readonly #undo: Undo;

  constructor(client: SqlClient, name: TableName, options: LoadOptions, display: LoadDisplay, undo: Undo) {
    this.#client = client;
    this.#name = name;
    this.#options = options;
    this.#display = display;
    this.#undo = undo;
  }

  async run(paths: readonly string[]): Promise<LoadResult> {
    const { database, table } = this.#name;
    const hasDatabase = (await this.#client.firstCells('SHOW DATABASES')).includes(database);
    const tables = hasDatabase ? await this.#client.firstCells(`SHOW TABLES FROM ${quoteName(database)}`) : [];
    if (this.#options.create && tables.includes(table))
      throw refused(`Table ${database}.${table} already exists; to add rows to it, leave out --create`);
    if (!this.#options.create && !tables.includes(table))
      throw refused(`Table ${database}.${table} does not exist; to make it from the file, use --create`);

    const existing = this.#options.create ? undefined : await describeTable(this.#client, this.#name);
    for (const path of paths) await this.#open(path, existing);
    const columns = existing ?? (await this.#create(hasDatabase));
    const hidden = hiddenColumnsIn(await createSqlOf(this.#client, this.#name));
    // A JSON file's keys may first appear anywhere, and with semicolons even 1.234 is in doubt.
    await this.#survey(
      this.#sources.filter(({ kind, separator }) => kind === 'json' || (separator === ';' && !this.#options.decimal)),
    );
    let files = this.#sources.map((source): PlannedFile => {
      const writable = [hidden.deleteSign, hidden.sequence].filter((column) => column !== undefined);
      const targets = matchFields(source, columns, writable, this.#options, this.#display.note);
      if (hidden.sequence && !targets.includes(hidden.sequence) && !this.#options.mayLackSequence)
        throw refused(
          `${source.name}: the table has a hidden sequence; with --columns, name the field that holds it ${hidden.sequence.name}`,
        );
      return this.#settled({ source, targets, conventions: targets.map(() => this.#options) });
    });
    const direct = files.length === 1 && !hidden.sequenceName && (await this.#sendAsItIs(files[0]!, columns));
    if (direct) return direct;
    try {
      return await this.#send(files, columns, hidden);
    } catch (error) {
      if (!(error instanceof NeedsSurvey)) throw error;
      const settled = new Set(this.#profiles.keys());
      await this.#survey(this.#sources);
      files = files.map((file) => (settled.has(file.source) ? file : this.#settled(file)));
      return await this.#send(files, columns, hidden);
    }
  }

  async close(): Promise<void> {
    for (const input of this.#inputs) await input.close();
  }

  async #withProgress<T>(
    label: string,
    sources: readonly Source[],
    work: (onBytes: OnBytes) => Promise<T>,
  ): Promise<T> {
    const total = sources.reduce((sum, source) => sum + source.bytes, 0);
    const bar = this.#display.progressBar?.(label, total, formatBytes);
    try {
      return await work((count) => bar?.add(count));
    } finally {
      bar?.stop();
    }
  }

  async #open(path: string, table?: readonly Column[]): Promise<void> {
    const input = await Input.open(path);
    this.#inputs.push(input);
    const source = await openSource(input, this.#options, table);
    this.#sources.push(source);
    this.#display.note(`${source.name}: ${input.wasGzipped ? 'gzip, ' : ''}${source.description}`);
  }

  async #survey(sources: readonly Source[]): Promise<void> {
    const unread = sources.filter((source) => !this.#profiles.has(source));
    if (unread.length === 0) return;
    await this.#withProgress('Reading', unread, async (onBytes) => {
      for (const source of unread) this.#profiles.set(source, await survey(source, this.#options, onBytes));
    });
  }

  async #create(hasDatabase: boolean): Promise<Column[]> {
    await this.#survey(this.#sources);
    const files = this.#sources.map((source): SurveyedFile => ({ source, profiles: this.#profiles.get(source)! }));
    const columns = inferColumns(files, this.#options, this.#display.note);
    const database = quoteName(this.#name.database);
    if (!hasDatabase) await this.#client.make(`CREATE DATABASE ${database}`, `DROP DATABASE ${database}`, this.#undo);
    const sql = await createTableSql(this.#client, this.#name, columns, this.#options);
    this.#display.note(`${sql};`);
    await this.#client.make(sql, `DROP TABLE ${sqlName(this.#name)} FORCE`, this.#undo);
    return describeTable(this.#client, this.#name);
  }

  /** The file with its conventions, if it has been surveyed. */
  #settled(file: PlannedFile): PlannedFile {
    const { source, targets } = file;
    const profiles = this.#profiles.get(source);
    if (!profiles) return file;
    const fields = targets.map((target, index) => ({
      ...(typeof target === 'string' ? { name: '' } : target),
      profile: profiles[index]!,
    }));
    const conventions = settleConventions(source, fields, this.#options);
    const findings = fields.flatMap((field, index) => describeConvention(field, conventions[index]!));
    if (findings.length > 0) this.#display.note(`${source.name}: ${findings.join(', ')}`);
    return { ...file, conventions };
  }

  /** Undefined if nothing was loaded. The rows then go as CSV, which names what is wrong with them. */
  async #sendAsItIs(file: PlannedFile, columns: readonly Column[]): Promise<LoadResult | undefined> {
    const headers = headersToSendAsItIs(file, columns, this.#options);
    if (!headers || headers.columns!.length > MAX_COLUMNS_HEADER_LENGTH || !(await isColo(this.#client)))
      return undefined;
    const reply = await this.#withProgress('Loading', this.#sources, (onBytes) =>
      streamLoad(this.#options, this.#name.database, this.#name.table, headers, async function* () {
        for await (const chunk of file.source.stored!.chunks()) {
          yield chunk;
          onBytes(chunk.length);
        }
      }),
    );
    if (!isCommitted(reply)) return undefined;
    this.#undo.keep();
    return { loadedRows: reply.NumberLoadedRows, skippedRows: 0 };
  }

  async #send(files: readonly PlannedFile[], columns: readonly Column[], hidden: HiddenColumns): Promise<LoadResult> {
    const { database, table } = this.#name;
    const body = new LoadBody(files, this.#options);
    const reply = await this.#withProgress('Loading', this.#sources, async (onBytes) => {
      for (let tries = 1; ; tries++) {
        const answer = await streamLoad(this.#options, database, table, body.headers(columns, hidden), () =>
          body.read(onBytes),
        );
        // An abandoned load holds its label until the server notices that the connection is gone.
        const isLabelHeld = 'ExistingJobStatus' in answer && answer.ExistingJobStatus === 'RUNNING';
        if (!isLabelHeld || tries === LABEL_TRIES) return answer;
        await setTimeout(LABEL_RETRY_MS);
      }
    });
    if (!isCommitted(reply)) throw await this.#refusal(reply, body);
    this.#undo.keep();
    for (const [{ name, type }, count] of body.rounded)
      this.#display.note(
        `${quoteName(name)}: ${counted(count, 'value')} lost digits that ${typeName(type).toUpperCase()} does not keep`,
      );
    if (reply.ErrorURL) for (const row of await listBadRows(reply.ErrorURL, body)) this.#display.note(`Skipped ${row}`);
    return { loadedRows: reply.NumberLoadedRows, skippedRows: reply.NumberFilteredRows };
  }

  async #refusal({ ErrorURL, Message, NumberFilteredRows }: LoadReply, body: LoadBody): Promise<Error> {
    if (!ErrorURL || !/too many filtered rows/i.test(Message)) return refused(`${Message}\nNothing was loaded.`);
    const rows = (await listBadRows(ErrorURL, body)).slice(0, MAX_ROWS_IN_REFUSAL);
    if (NumberFilteredRows > rows.length) rows.push(`and ${NumberFilteredRows - rows.length} more`);
    const { maxFilterRatio } = this.#options;
    const excess = `Nothing was loaded: ${counted(NumberFilteredRows, 'bad row')} is more than --max-filter-ratio ${maxFilterRatio} allows`;
    return refused(`${rows.join('\n')}\n${maxFilterRatio === 0 ? FILTER_HINT : excess}.`);
  }
}

/** Loads all the files or none. If it fails, what `create` made is dropped again. */
export function loadFiles(
  client: SqlClient,
  name: TableName,
  paths: readonly string[],
  options: LoadOptions,
  display: LoadDisplay = { note: () => {} },
  undo = new Undo(),
): Promise<LoadResult> {
  const job = new Load(client, name, options, display, undo);
  return undo.after(() => job.run(paths)).finally(() => job.close());
}
