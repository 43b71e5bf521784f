/** `colo sql`: a shell, and a runner of scripts. */
import { readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import type { Connection, FieldPacket, QueryError, ResultSetHeader } from 'mysql2';
import { messageOf, refused } from '#shared/errors';
import { type Cells, RESULT_FORMATS, type ResultFormat } from '../client/result-formats.ts';
import { type Endpoint, SqlClient } from '../client/sql-client.ts';
import { splitStatements, statementsOf } from '../client/statements.ts';
import { decodeScript } from '../client/text-files.ts';

export interface SqlOptions extends Endpoint {
  readonly execute?: string;
  readonly file?: string;
  readonly database?: string;
  readonly format: keyof typeof RESULT_FORMATS;
}

/** MySQL's numeric column types. */
const NUMBER_TYPES = [0, 1, 2, 3, 4, 5, 8, 9, 246];
const HISTORY_LINES = 1000;
const OUTPUT_CHUNK_LENGTH = 64 * 1024;

/** Streams one statement's result to stdout, and resolves with a summary such as "3 rows". */
function run(client: SqlClient, sql: string, formatName: SqlOptions['format']): Promise<string> {
  // The promise API holds a whole result in memory.
  const { connection } = client.connection as unknown as { connection: Connection };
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
        resolve(format ? `${count} row${count === 1 ? '' : 's'}` : summary);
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

async function runScript(client: SqlClient, script: string, { format, file }: SqlOptions): Promise<void> {
  for (const { sql, line } of statementsOf(script)) {
    await run(client, sql, format).catch((error) =>
      Promise.reject(refused(describeError(error, ` at line ${line}${file ? ` of ${file}` : ''}`))),
    );
  }
}

async function runShell(client: SqlClient, options: SqlOptions): Promise<void> {
  const historyPath = join(homedir(), '.colo_history');
  const history = await Promise.resolve()
    .then(() => readFileSync(historyPath, 'utf8').split('\n').filter(Boolean))
    .catch(() => []);
  const shell = createInterface({
    input: process.stdin,
    output: process.stderr,
    history,
    historySize: HISTORY_LINES,
    terminal: true,
  });
  let [typed, isRunning] = ['', false];
  const prompt = (): void => {
    shell.setPrompt(typed === '' ? 'colo> ' : '   -> ');
    shell.prompt();
  };
  shell.on('history', (lines) =>
    Promise.resolve()
      .then(() => writeFileSync(historyPath, lines.join('\n'), { mode: 0o600 }))
      .catch(() => {}),
  );
  shell.on('SIGINT', async () => {
    if (isRunning) {
      const other = await SqlClient.connect(options);
      await other.query(`KILL QUERY ${client.connection.threadId}`).finally(() => other.close());
      return;
    }
    typed = '';
    shell.write(null, { ctrl: true, name: 'e' });
    shell.write(null, { ctrl: true, name: 'u' });
    process.stderr.write('\n');
    prompt();
  });

  console.error('End a statement with ; and leave with exit or Ctrl-D.');
  prompt();
  for await (const line of shell) {
    if (typed === '' && /^\s*(exit|quit|\\q)\s*;?\s*$/i.test(line)) break;
    const { statements, rest } = splitStatements(`${typed}${line}\n`);
    typed = rest?.sql ?? '';
    isRunning = true;
    for (const { sql } of statements) {
      const startMs = performance.now();
      console.error(
        await run(client, sql, options.format).then(
          (summary) => `${summary} (${Math.round(performance.now() - startMs)} ms)\n`,
          describeError,
        ),
      );
    }
    isRunning = false;
    prompt();
  }
  shell.close();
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
