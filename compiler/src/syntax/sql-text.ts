/** Small changes to a statement's text, made by token, so that strings and names stay as they are. */
import { quoteString } from '#shared/values/format';
import { nextToken, type Token } from './lexer.ts';

function tokensOf(sql: string): Token[] {
  const tokens: Token[] = [];
  for (let token = nextToken(sql, 0); token.kind !== 'end'; token = nextToken(sql, token.end)) tokens.push(token);
  return tokens;
}

/** Without line breaks, and so without comments. */
export function onOneLine(sql: string): string {
  return tokensOf(sql)
    .map((token, index, tokens) => {
      const [previous, written] = [tokens[index - 1], sql.slice(token.start, token.end)];
      const isApart = previous && previous.end < token.start && previous.key !== '(' && token.key !== ')';
      const text = token.kind === 'string' && written.includes('\n') ? quoteString(token.text) : written;
      return (isApart ? ' ' : '') + text.replace(/\r/g, token.kind === 'string' ? '\\r' : ' ').replace(/\n/g, ' ');
    })
    .join('');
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
