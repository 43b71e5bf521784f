/** A file of SQL, read statement by statement: one that cannot be read leaves the others as they are. */
import { ColoError } from '#shared/errors';
import type { ParsedStatement, Span } from './ast.ts';
import { nextToken, SqlSyntaxError, type Token } from './lexer.ts';
import { parseWholeStatement } from './parse-statement.ts';
import { Parser } from './parser.ts';

export interface Comment {
  /** With the marks that open and close it. */
  readonly text: string;
  readonly span: Span;
  readonly line: number;
  /** A `trailing` one follows the statement on its last line, and no other statement starts on that line. */
  readonly placement: 'leading' | 'inner' | 'trailing';
  /** How many brackets are open around it. */
  readonly depth: number;
}

interface StatementText {
  /** Without its semicolon. Like every span within the statement, it is a place in the whole script. */
  readonly span: Span;
  readonly text: string;
  /** Of its first token, from 1. */
  readonly line: number;
  readonly comments: readonly Comment[];
}

export type ScriptStatement = StatementText &
  (
    | {
        readonly parsed: ParsedStatement;
        /** What the parser found that the engine cannot run, each once. Binding may find more. */
        readonly gaps: readonly ColoError[];
        readonly error?: undefined;
      }
    | {
        /** A `SqlSyntaxError` has the line and column within the script. */
        readonly error: ColoError;
        readonly parsed?: undefined;
      }
  );

export interface Script {
  readonly statements: readonly ScriptStatement[];
  /** Those that no statement follows. */
  readonly lastComments: readonly Comment[];
}

/** A stray character becomes a token, and a quote or comment that is never closed takes the rest of the text. */
function anyToken(sql: string, offset: number, comments: Span[]): Token {
  try {
    return nextToken(sql, offset, comments);
  } catch (error) {
    if (!(error instanceof SqlSyntaxError)) throw error;
    const end = '\'"`/'.includes(sql[error.offset]!) ? sql.length : error.offset + 1;
    return { kind: 'symbol', text: sql.slice(error.offset, end), key: '', start: error.offset, end };
  }
}

/** Gives the line of each offset, which must not go back. */
function lineCounter(sql: string): (offset: number) => number {
  let [line, nextFeed] = [1, sql.indexOf('\n')];
  return (offset) => {
    for (; nextFeed >= 0 && nextFeed < offset; line++) nextFeed = sql.indexOf('\n', nextFeed + 1);
    return line;
  };
}

function splitScript(sql: string): { texts: StatementText[]; lastComments: Comment[] } {
  const lineOf = lineCounter(sql);
  const texts: (StatementText & { comments: Comment[] })[] = [];
  let comments: Comment[] = [];
  let open: { start: number; line: number } | undefined;
  let [end, depth] = [0, 0];
  for (;;) {
    const spans: Span[] = [];
    const token = anyToken(sql, end, spans);
    const isBoundary = token.kind === 'end' || token.key === ';';
    const previousLine = lineOf(end);
    const lines = spans.map(({ start }) => lineOf(start));
    const line = lineOf(token.start);
    for (const [index, span] of spans.entries()) {
      const isTrailing = lines[index] === previousLine && (isBoundary || line > previousLine);
      const followsLast = !open && isTrailing && texts.length > 0;
      const placement = followsLast || (open && isBoundary) ? 'trailing' : open ? 'inner' : 'leading';
      const comment = { text: sql.slice(span.start, span.end), span, line: lines[index]!, depth, placement } as const;
      (followsLast ? texts.at(-1)!.comments : comments).push(comment);
    }
    if (!isBoundary) {
      open ??= { start: token.start, line };
      // A range partition opens with [ and closes with ).
      if (token.key === '(' || token.key === '[') depth++;
      else if (token.key === ')' || token.key === ']') depth--;
    } else if (open) {
      texts.push({ span: { start: open.start, end }, text: sql.slice(open.start, end), line: open.line, comments });
      [open, comments, depth] = [undefined, [], 0];
    }
    if (token.kind === 'end') return { texts, lastComments: comments };
    end = token.end;
  }
}

function parseText(sql: string, text: StatementText): ScriptStatement {
  const gaps = new Map<string, ColoError>();
  const onGap = (gap: ColoError): void => void gaps.set(gap.message, gap);
  try {
    // Cut off there, the parser cannot look ahead into a mistake of the next statement.
    const parsed = parseWholeStatement(new Parser(sql.slice(0, text.span.end), { onGap }, text.span.start));
    return { ...text, parsed, gaps: [...gaps.values()] };
  } catch (error) {
    if (!(error instanceof ColoError)) throw error;
    return { ...text, error };
  }
}

export function parseScript(sql: string): Script {
  const { texts, lastComments } = splitScript(sql);
  return { statements: texts.map((text) => parseText(sql, text)), lastComments };
}

/** Where the script's last statement ends, if no semicolon follows it. */
export function unterminatedEnd(sql: string): number | undefined {
  const end = splitScript(sql).texts.at(-1)?.span.end;
  return end !== undefined && anyToken(sql, end, []).kind === 'end' ? end : undefined;
}
