/** `colo sql`: a shell, and a runner of scripts. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import type { FieldPacket, QueryError, ResultSetHeader } from 'mysql2';
import { type Endpoint, SqlClient } from '#client/connection/sql-client';
import { type ScriptStatement, splitStatements, statementsOf } from '#client/connection/statements';
import { messageOf, refused } from '#shared/errors';
import { decodeScript } from '#shared/files/text-files';
import { counted } from '#shared/values/format';
import type { Cells, ResultFormat } from '#shared/values/text-table';
import { HISTORY_LENGTH, History } from '../shell/history.ts';
import { RESULT_FORMATS } from '../shell/result-formats.ts';

export interface SqlOptions extends Endpoint {
  readonly execute?: string;
  readonly file?: string;
  readonly database?: string;
  readonly format: keyof typeof RESULT_FORMATS;
}

/** MySQL's numeric column types. */
const NUMBER_TYPES = [0, 1, 2, 3, 4, 5, 8, 9, 246];
const OUTPUT_CHUNK_LENGTH = 64 * 1024;

/** Streams one statement's result to stdout, and resolves with a summary such as "3 rows". */
function run(client: SqlClient, sql: string, formatName: SqlOptions['format']): Promise<string> {
  const connection = client.streaming;
  let format: ResultFormat | undefined;
  let [count, pending, summary] = [0, '', ''];
  return new Promise((resolve, reject) => {
    const onLost = (error: Error): void => reject(error);
    connection.once('error', onLost);
    connection
      .query({ sql, rowsAsArray: true })
      .on('error', reject)
      .on('fields', (fields: FieldPacket[] | undefined) => {
        format =
          fields &&
          RESULT_FORMATS[formatName](
            fields.map(({ name, columnType }) => ({ name, isNumber: NUMBER_TYPES.includes(columnType!) })),
          );
      })
      .on('result', (result: unknown) => {
        if (!format) {
          const { affectedRows, warningStatus } = result as ResultSetHeader;
          summary = `OK${affectedRows > 0 ? `, ${affectedRows} rows affected` : ''}${warningStatus > 0 ? `, ${warningStatus} warnings (SHOW WARNINGS lists them)` : ''}`;
          return;
        }
        count++;
        pending += format.row(result as Cells);
        if (pending.length < OUTPUT_CHUNK_LENGTH) return;
        if (!process.stdout.write(pending) && process.stdout.listenerCount('drain') === 0) {
          connection.pause();
          process.stdout.once('drain', () => connection.resume());
        }
        pending = '';
      })
      .on('end', () => {
        connection.off('error', onLost);
        // After an error the promise is settled, and a half result must not look whole.
        resolve(format ? counted(count, 'row') : summary);
      });
  }).then((text) => {
    process.stdout.write(pending + (format?.end() ?? ''));
    return text as string;
  });
}

function describeError(error: unknown, place = ''): string {
  const { errno, sqlState } = error as QueryError;
  return sqlState ? `ERROR ${errno} (${sqlState})${place}: ${messageOf(error)}` : messageOf(error);
}

/** Ends early, with the rows unread, once nothing reads stdout. */
async function runScript(client: SqlClient, script: string, { format, file }: SqlOptions): Promise<void> {
  const placeOf = (line: number): string => ` at line ${line}${file ? ` of ${file}` : ''}`;
  let isUnread = false;
  const unread = once(process.stdout, 'error').then(() => {
    isUnread = true;
  });
  for (const { sql, line } of statementsOf(script)) {
    if (isUnread) throw refused(`The output was closed, so the script stopped${placeOf(line)}`);
    const running = run(client, sql, format);
    await Promise.race([running, unread]).catch((error) =>
      Promise.reject(refused(describeError(error, placeOf(line)))),
    );
  }
}

async function killQuery(client: SqlClient, endpoint: Endpoint): Promise<void> {
  const other = await SqlClient.connect(endpoint);
  await other.query(`KILL QUERY ${client.connection.threadId}`).finally(() => other.close());
}

async function runShell(client: SqlClient, options: SqlOptions): Promise<void> {
  const history = new History();
  const recalled = [...history.entries];
  const shell = createInterface({
    input: process.stdin,
    output: process.stderr,
    history: recalled,
    historySize: HISTORY_LENGTH,
  });
  let [typed, isOpen] = ['', true];
  /** The statement that is running, and those typed with it. */
  let queue: ScriptStatement[] = [];
  let lost: Error | undefined;
  const prompt = (): void => {
    // Readline adds each line to this array; whole statements replace them.
    recalled.splice(0, recalled.length, ...history.entries);
    shell.setPrompt(typed === '' ? 'colo> ' : '   -> ');
    if (isOpen) shell.prompt();
  };
  shell.on('close', () => {
    isOpen = false;
  });
  shell.on('SIGINT', () => {
    typed = '';
    if (queue.splice(0).length > 0) {
      killQuery(client, options).catch((error) => console.error(describeError(error)));
      return;
    }
    shell.write(null, { ctrl: true, name: 'e' });
    shell.write(null, { ctrl: true, name: 'u' });
    process.stderr.write('\n');
    prompt();
  });
  client.streaming.once('error', (error: Error) => {
    lost = error;
    shell.close();
  });

  console.error('End a statement with ; and leave with exit or Ctrl-D. Ctrl-C cancels a statement.');
  prompt();
  for await (const line of shell) {
    if (typed === '' && /^\s*(exit|quit|\\q)\s*;?\s*$/i.test(line)) break;
    const { statements, rest } = splitStatements(`${typed}${line}\n`);
    typed = rest?.sql ?? '';
    for (queue = statements; queue[0] && !lost; queue.shift()) {
      history.add(`${queue[0].sql};`);
      const startMs = performance.now();
      const summary = await run(client, queue[0].sql, options.format).then(
        (text) => `${text} (${Math.round(performance.now() - startMs)} ms)\n`,
        describeError,
      );
      if (!lost) console.error(summary);
    }
    prompt();
  }
  shell.close();
  if (lost) throw lost;
}

export async function sql(options: SqlOptions): Promise<void> {
  const { execute, file } = options;
  const scripts = [
    ...(file === undefined
      ? []
      : [decodeScript(file === '-' ? await buffer(process.stdin) : readFileSync(file), file)]),
    ...(execute === undefined ? [] : [execute]),
  ];
  if (scripts.length === 0 && !process.stdin.isTTY)
    scripts.push(decodeScript(await buffer(process.stdin), 'The input'));
  const client = await SqlClient.connect(options, options.database);
  try {
    if (scripts.length === 0) await runShell(client, options);
    for (const script of scripts) await runScript(client, script, options);
  } finally {
    client.close();
  }
}
