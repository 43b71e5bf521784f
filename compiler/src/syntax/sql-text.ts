/** Small changes to a statement's text, made by token, so that strings and names stay as they are. */
import { quoteString } from '#shared/values/format';
import { nextToken, type Token } from './lexer.ts';

function tokensOf(sql: string): Token[] {
  const tokens: Token[] = [];
  for (let token = nextToken(sql, 0); token.kind !== 'end'; token = nextToken(sql, token.end)) tokens.push(token);
  return tokens;
}

function withoutBreaks({ kind, text }: Token, written: string): string {
  const escaped = kind === 'string' && written.includes('\n') ? quoteString(text) : written;
  return escaped.replace(/\r/g, kind === 'string' ? '\\r' : ' ').replace(/\n/g, ' ');
}

/** Without line breaks, and so without comments. */
export function onOneLine(sql: string): string {
  const parts: string[] = [];
  let previous: Token | undefined;
  for (let token = nextToken(sql, 0); token.kind !== 'end'; token = nextToken(sql, token.end)) {
    if (previous && previous.end < token.start && previous.key !== '(' && token.key !== ')') parts.push(' ');
    const written = sql.slice(token.start, token.end);
    parts.push(/[\r\n]/.test(written) ? withoutBreaks(token, written) : written);
    previous = token;
  }
  return parts.join('');
}

/** A query of one table, with `tableSql` as the name after its FROM. */
export function withSourceTable(query: string, tableSql: string): string {
  const tokens = tokensOf(query);
  let depth = 0;
  // EXTRACT and TRIM have a FROM of their own, in brackets.
  const depths = tokens.map(({ key }) => (depth += key === '(' ? 1 : key === ')' ? -1 : 0));
  const selectDepth = depths[tokens.findIndex(({ key }) => key === 'SELECT')];
  const first = 1 + tokens.findIndex(({ key }, index) => key === 'FROM' && depths[index] === selectDepth);
  if (first === 0 || tokens[first]?.kind === 'symbol') return query;
  let last = first;
  while (tokens[last + 1]?.key === '.') last += 2;
  return query.slice(0, tokens[first]!.start) + tableSql + query.slice(tokens[last]!.end);
}
