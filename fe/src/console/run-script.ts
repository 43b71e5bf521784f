/** The Query page's Run. A query runs to its end, so that its counters are whole, though only its first rows are kept. */

import type { ParsedStatement } from '#compiler/syntax/ast';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { sumOf } from '#shared/collections';
import { ColoError, refused } from '#shared/errors';
import { isNumeric, typeName } from '#shared/types';
import { joinVerdicts } from './join-verdicts.ts';
import { operatorsOf } from './plan-graph.ts';
import type { SqlReply, StatementResult } from './protocol.ts';
import { runContext } from './run-context.ts';
import type { ConsoleSession } from './session.ts';
import { type TextRow, TextRows } from './text-rows.ts';

const MAX_RESULTS = 20;
const MAX_ROWS = 1000;
const MAX_CELL_LENGTH = 10_000;
const MAX_RESULT_LENGTH = 2_000_000;
const MAX_TITLE_LENGTH = 200;

export const cut = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length)}…` : text;

export async function runStatement(session: ConsoleSession, statement: ParsedStatement): Promise<StatementResult> {
  const catalog = session.state.schema;
  const sql = cut(statement.text, MAX_TITLE_LENGTH);
  const rows: TextRow[] = [];
  let length = 0;
  const writer = new TextRows((row) => {
    rows.push(row.map((cell) => cell && cut(cell, MAX_CELL_LENGTH)));
    length += sumOf(rows.at(-1)!, (cell) => cell?.length ?? 0);
    return rows.length < MAX_ROWS && length < MAX_RESULT_LENGTH;
  });
  try {
    const { affectedRows, run } = await session.execute(statement, writer);
    const joins = run ? joinVerdicts(run, catalog, session.backendCount) : [];
    return {
      sql,
      columns: writer.columns?.map(({ name, type }) => ({ name, type: typeName(type), isNumeric: isNumeric(type) })),
      rows,
      rowCount: writer.columns ? writer.count : affectedRows,
      warnings: session.warnings,
      run: run && {
        ...run.summary,
        operators: operatorsOf(run, catalog),
        joins,
        context: runContext(catalog, run, joins),
      },
    };
  } catch (error) {
    if (!(error instanceof ColoError)) throw error;
    return { sql, error: error.message, rows: [], rowCount: 0, warnings: [] };
  }
}

export async function runScript(session: ConsoleSession, sql: string): Promise<SqlReply> {
  const statements = parseStatements(sql);
  if (statements.length === 0) throw refused('There is no statement to run');
  const results: StatementResult[] = [];
  let statementCount = 0;
  for (const statement of statements) {
    statementCount++;
    if (results.push(await runStatement(session, statement)) > MAX_RESULTS) results.shift();
    if (results.at(-1)!.error !== undefined) break;
  }
  const isCancelled = session.isStopped && results.at(-1)!.error !== undefined;
  return { results, statementCount, database: session.database, isCancelled };
}

/** Whether it changes the session and nothing else. */
export const isSetUp = ({ statement }: ParsedStatement): boolean =>
  statement.kind === 'use' ||
  (statement.kind === 'set' && statement.assignments.every(({ scope }) => scope !== 'global'));
