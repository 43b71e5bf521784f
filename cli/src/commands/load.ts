/**
 * `colo load`: opens the files, makes the table if asked to, and sends every row in one Stream Load.
 *
 * Most files need one reading. The first value whose meaning depends on the rest of its file, such as 03/04/2022,
 * abandons that load; the files are then surveyed and sent again.
 */
import { setTimeout } from 'node:timers/promises';
import { refused } from '#shared/errors';
import { typeName } from '#shared/types';
import { formatBytes, quoteName } from '#shared/values/format';
import { SqlClient } from '../client/sql-client.ts';
import { type LoadReply, streamLoad } from '../client/stream-load.ts';
import { listBadRows } from '../load/bad-rows.ts';
import { FILTER_HINT, LoadBody, type PlannedFile } from '../load/body.ts';
import { NeedsSurvey } from '../load/cells.ts';
import { type Column, describeTable, matchFields, sqlName } from '../load/columns.ts';
import { describeConvention, settleConventions } from '../load/conventions.ts';
import { createTableSql, firstCells } from '../load/create-table.ts';
import { inferColumns, type SurveyedFile } from '../load/infer-columns.ts';
import { Input } from '../load/input.ts';
import { openSource } from '../load/open-source.ts';
import type { LoadOptions, TableName } from '../load/options.ts';
import { counted, type OnBytes, type Source } from '../load/source.ts';
import { type FieldProfile, survey } from '../load/survey.ts';
import { progressBar } from '../progress.ts';

const MAX_ROWS_IN_REFUSAL = 20;
const LABEL_TRIES = 50;
const LABEL_RETRY_MS = 100;

const note = (text: string): void => console.error(text);

async function withProgress<T>(
  label: string,
  sources: readonly Source[],
  work: (onBytes: OnBytes) => Promise<T>,
): Promise<T> {
  const total = sources.reduce((sum, source) => sum + source.bytes, 0);
  const bar = progressBar(label, total, formatBytes);
  try {
    return await work((count) => bar.add(count));
  } finally {
    bar.stop();
  }
}

class Load {
  readonly #client: SqlClient;
  readonly #name: TableName;
  readonly #options: LoadOptions;
  readonly #inputs: Input[] = [];
  readonly #sources: Source[] = [];
  readonly #profiles = new Map<Source, FieldProfile[]>();
  /** Statements that take back what `--create` has made, latest first. */
  readonly #undo: string[] = [];
  #closing: Promise<void> | undefined;

  constructor(client: SqlClient, name: TableName, options: LoadOptions) {
    this.#client = client;
    this.#name = name;
    this.#options = options;
  }

  async run(paths: readonly string[]): Promise<void> {
    const { database, table } = this.#name;
    const hasDatabase = (await firstCells(this.#client, 'SHOW DATABASES')).includes(database);
    const tables = hasDatabase ? await firstCells(this.#client, `SHOW TABLES FROM ${quoteName(database)}`) : [];
    if (this.#options.create && tables.includes(table))
      throw refused(`Table ${database}.${table} already exists; to add rows to it, leave out --create`);
    if (!this.#options.create && !tables.includes(table))
      throw refused(`Table ${database}.${table} does not exist; to make it from the file, use --create`);

    const existing = this.#options.create ? undefined : await describeTable(this.#client, this.#name);
    for (const path of paths) await this.#open(path, existing);
    const columns = existing ?? (await this.#create(hasDatabase));
    // A JSON file's keys may first appear anywhere, and with semicolons even 1.234 is in doubt.
    await this.#survey(
      this.#sources.filter(({ kind, separator }) => kind === 'json' || (separator === ';' && !this.#options.decimal)),
    );
    let files = this.#sources.map((source): PlannedFile => {
      const targets = matchFields(source, columns, this.#options, note);
      return this.#settled({ source, targets, conventions: targets.map(() => this.#options) });
    });
    try {
      await this.#send(files, columns);
    } catch (error) {
      if (!(error instanceof NeedsSurvey)) throw error;
      const settled = new Set(this.#profiles.keys());
      await this.#survey(this.#sources);
      files = files.map((file) => (settled.has(file.source) ? file : this.#settled(file)));
      await this.#send(files, columns);
    }
  }

  /** Takes back whatever `--create` made, unless the load went through. */
  close(): Promise<void> {
    this.#closing ??= this.#release();
    return this.#closing;
  }

  async #release(): Promise<void> {
    for (const sql of this.#undo.splice(0)) await this.#client.query(sql).catch(() => note(`Could not run: ${sql}`));
    for (const input of this.#inputs.splice(0)) await input.close();
  }

  async #open(path: string, table?: readonly Column[]): Promise<void> {
    const input = await Input.open(path);
    this.#inputs.push(input);
    const source = await openSource(input, this.#options, table);
    this.#sources.push(source);
    note(`${source.name}: ${input.wasGzipped ? 'gzip, ' : ''}${source.description}`);
  }

  async #survey(sources: readonly Source[]): Promise<void> {
    const unread = sources.filter((source) => !this.#profiles.has(source));
    if (unread.length === 0) return;
    await withProgress('Reading', unread, async (onBytes) => {
      for (const source of unread) this.#profiles.set(source, await survey(source, this.#options, onBytes));
    });
  }

  async #create(hasDatabase: boolean): Promise<Column[]> {
    await this.#survey(this.#sources);
    const files = this.#sources.map((source): SurveyedFile => ({ source, profiles: this.#profiles.get(source)! }));
    const columns = inferColumns(files, this.#options, note);
    const database = quoteName(this.#name.database);
    if (!hasDatabase) {
      await this.#client.query(`CREATE DATABASE ${database}`);
      this.#undo.unshift(`DROP DATABASE ${database}`);
    }
    const sql = await createTableSql(this.#client, this.#name, columns, this.#options);
    note(`${sql};`);
    await this.#client.query(sql);
    this.#undo.unshift(`DROP TABLE ${sqlName(this.#name)} FORCE`);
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
    if (findings.length > 0) note(`${source.name}: ${findings.join(', ')}`);
    return { ...file, conventions };
  }

  async #send(files: readonly PlannedFile[], columns: readonly Column[]): Promise<void> {
    const { database, table } = this.#name;
    const body = new LoadBody(files, this.#options);
    const reply = await withProgress('Loading', this.#sources, async (onBytes) => {
      for (let tries = 1; ; tries++) {
        const answer = await streamLoad(this.#options, database, table, body.headers(columns), body.read(onBytes));
        // An abandoned load holds its label until the server notices that the connection is gone.
        const isLabelHeld = 'ExistingJobStatus' in answer && answer.ExistingJobStatus === 'RUNNING';
        if (!isLabelHeld || tries === LABEL_TRIES) return answer;
        await setTimeout(LABEL_RETRY_MS);
      }
    });
    if (reply.Status !== 'Success' && reply.Status !== 'Publish Timeout') throw await this.#refusal(reply, body);
    this.#undo.length = 0;
    for (const [{ name, type }, count] of body.rounded)
      note(
        `${quoteName(name)}: ${counted(count, 'value')} lost digits that ${typeName(type).toUpperCase()} does not keep`,
      );
    if (reply.ErrorURL) for (const row of await listBadRows(reply.ErrorURL, body)) note(`Skipped ${row}`);
    const skipped = reply.NumberFilteredRows > 0 ? `; skipped ${counted(reply.NumberFilteredRows, 'bad row')}` : '';
    console.log(`Loaded ${counted(reply.NumberLoadedRows, 'row')} into ${database}.${table}${skipped}`);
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

export async function load(name: TableName, paths: readonly string[], options: LoadOptions): Promise<void> {
  const client = await SqlClient.connect(options);
  const job = new Load(client, name, options);
  // The handler is gone by the time the signal is sent again, so the process then ends as it would have.
  const interrupt = (signal: NodeJS.Signals): void => void job.close().finally(() => process.kill(process.pid, signal));
  if (options.create) process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    await job.run(paths);
  } finally {
    await job.close();
    client.close();
  }
}
