/** Turns the text that Doris logs for a statement back into SQL that can be planned. */
import type { Span } from '#compiler/syntax/ast';
import { nextToken, type Token } from '#compiler/syntax/lexer';

const TRUNCATION = /truncated\.? audit_plugin_max_\w+=\d+ \*\/\s*$/;
const TRUNCATION_LENGTH = 100;
const EXECUTION = /^EXECUTE `[^`]*` USING (.*?) ?\/\*originalSql = (.*)\*\/\s*$/s;
/** A string, a name, a comment up to an escaped line end, or an escape outside all of those. */
const QUOTED_OR_ESCAPE =
  /'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"|`[^`]*`|\/\*(?!\+).*?\*\/|(?:--|#).*?(?=\\n|$)|\\[nrt]/gs;

export const isTruncated = (stmt: string): boolean => TRUNCATION.test(stmt.slice(-TRUNCATION_LENGTH));

/** The log writes a line end as \n and leaves a backslash as it is. Within a string, \n means the same either way. */
export function withLineEnds(stmt: string): string {
  if (!stmt.includes('\\') || stmt.includes('\n')) return stmt;
  return stmt.replace(QUOTED_OR_ESCAPE, (text) => (text === '\\n' ? '\n' : text[0] === '\\' ? ' ' : text));
}

function* tokensOf(sql: string, comments?: Span[]): Generator<Token> {
  let token = nextToken(sql, 0, comments);
  for (; token.kind !== 'end'; token = nextToken(sql, token.end, comments)) yield token;
}

function withReplaced(sql: string, spans: readonly Span[], textAt: (index: number) => string): string {
  const pieces = spans.map(({ start }, index) => sql.slice(spans[index - 1]?.end ?? 0, start) + textAt(index));
  return pieces.join('') + sql.slice(spans.at(-1)?.end ?? 0);
}

/**
 * A run of a prepared statement is logged as EXECUTE, with its values and then its text in a comment.
 * Gives the text with the values in it, and any other statement as it is.
 */
export function withParameters(stmt: string): string {
  const [, list, prepared] = EXECUTION.exec(stmt) ?? [];
  if (list === undefined || prepared === undefined) return stmt;
  const sql = withLineEnds(prepared);
  const commas = [...tokensOf(list)].filter(({ key }) => key === ',');
  const values = [...commas, undefined].map((comma, index) => list.slice(commas[index - 1]?.end ?? 0, comma?.start));
  const marks = [...tokensOf(sql)].filter(({ key }) => key === '?');
  return marks.length === values.length ? withReplaced(sql, marks, (index) => ` ${values[index]!.trim()} `) : sql;
}

/** Without comments, which might be taken for notes, and without a semicolon. Hints stay. */
export function bareStatement(sql: string): string {
  const comments: Span[] = [];
  const semicolons = [...tokensOf(sql, comments)].filter(({ key }) => key === ';');
  const spans = [...comments, ...semicolons].sort((a, b) => a.start - b.start);
  return withReplaced(sql, spans, () => ' ').trim();
}
