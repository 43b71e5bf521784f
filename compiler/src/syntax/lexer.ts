/** Splits SQL text into tokens, one at a time. */
import { ColoError } from '#shared/errors';
import type { Span } from './ast.ts';

export interface Token {
  /** A `word` is a keyword or a bare name; a `name` was in backticks. A `hint` is the inside of a hint comment. */
  readonly kind: 'word' | 'name' | 'string' | 'number' | 'symbol' | 'hint' | 'end';
  /** Without quotes and escapes. */
  readonly text: string;
  /** What the parser matches on: a word in capitals, a symbol as it is, otherwise empty. */
  readonly key: string;
  readonly start: number;
  readonly end: number;
}

export class SqlSyntaxError extends ColoError {
  readonly offset: number;
  /** Both from 1. A column counts characters. */
  readonly line: number;
  readonly column: number;
  /** The message without the place. */
  readonly problem: string;

  constructor(sql: string, offset: number, problem: string) {
    const lines = sql.slice(0, offset).split('\n');
    const column = [...lines.at(-1)!].length + 1;
    super('syntax', `Syntax error at line ${lines.length}, column ${column}: ${problem}`);
    this.offset = offset;
    this.line = lines.length;
    this.column = column;
    this.problem = problem;
  }
}

export const syntaxError = (sql: string, offset: number, problem: string): ColoError =>
  new SqlSyntaxError(sql, offset, problem);

const SPACE = /\s+|(?:--|#)[^\n]*/y;
const NUMBER = /(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?/y;
/** As in Doris, every character outside ASCII is a letter. Only spaces are left out. */
const WORD =
  /[\w$\u0080-\u009f\u00a1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e\u2060-\u2fff\u3001-\ufefe\uff00-\uffff]+/y;
const SYMBOL = /<=>|<>|<=|>=|![=<>]|==|\|\||&&|<<|>>|:=|@@|->|[-+*/%=<>!~&|^(),.;@?[\]{}:]/y;
const ESCAPES: Readonly<Record<string, string>> = {
  0: '\0',
  b: '\b',
  n: '\n',
  r: '\r',
  t: '\t',
  Z: '\x1a',
  '%': '\\%',
  _: '\\_',
};

function matchAt(pattern: RegExp, sql: string, offset: number): string | undefined {
  pattern.lastIndex = offset;
  return pattern.test(sql) ? sql.slice(offset, pattern.lastIndex) : undefined;
}

function readQuoted(sql: string, start: number): Token {
  const quote = sql[start]!;
  let text = '';
  for (let from = start + 1, at = from; at < sql.length; at++) {
    const isEscape = sql[at] === '\\' && quote !== '`';
    if (sql[at] !== quote && !isEscape) continue;
    text += sql.slice(from, at);
    const next = sql[++at] ?? '';
    if (!isEscape && next !== quote) return { kind: quote === '`' ? 'name' : 'string', text, key: '', start, end: at };
    text += isEscape ? (ESCAPES[next] ?? next) : quote;
    from = at + 1;
  }
  throw syntaxError(sql, start, `expected a closing ${quote} for the one here`);
}

/** The first token at or after `offset`. The comments before it are added to `comments`. */
export function nextToken(sql: string, offset: number, comments?: Span[]): Token {
  let start = offset;
  for (;;) {
    const space = matchAt(SPACE, sql, start);
    if (space) {
      if (comments && '-#'.includes(space[0]!)) comments.push({ start, end: start + space.length });
      start += space.length;
    } else if (sql.startsWith('/*', start)) {
      const end = sql.indexOf('*/', start + 2) + 2;
      if (end === 1) throw syntaxError(sql, start, 'expected */ to close the comment that starts here');
      if (sql[start + 2] === '+') return { kind: 'hint', text: sql.slice(start + 3, end - 2), key: '', start, end };
      comments?.push({ start, end });
      start = end;
    } else {
      break;
    }
  }
  if (start >= sql.length) return { kind: 'end', text: '', key: '', start: sql.length, end: sql.length };
  if ('\'"`'.includes(sql[start]!)) return readQuoted(sql, start);
  // Half the tokens of a long list of partitions or values are these, and none of them starts a longer token.
  const first = sql[start]!;
  if ('(),['.includes(first)) return { kind: 'symbol', text: first, key: first, start, end: start + 1 };

  const token = (kind: Token['kind'], text: string, key: string): Token => ({
    kind,
    text,
    key,
    start,
    end: start + text.length,
  });
  const followsName = start === offset && /[\p{L}\p{N}_`]/u.test(sql[start - 1] ?? '') && sql[start] === '.';
  const number = followsName ? undefined : matchAt(NUMBER, sql, start);
  const word = matchAt(WORD, sql, start);
  // A name may start with digits, as in `1st`.
  if (number && number.length >= (word?.length ?? 0)) return token('number', number, '');
  if (word) return token('word', word, word.toUpperCase());
  const symbol = matchAt(SYMBOL, sql, start);
  if (symbol) return token('symbol', symbol, symbol);
  throw syntaxError(
    sql,
    start,
    `expected a word, a number or an operator, found ${JSON.stringify(String.fromCodePoint(sql.codePointAt(start)!))}`,
  );
}
