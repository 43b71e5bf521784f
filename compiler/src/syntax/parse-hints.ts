/** Hints: the comments that start with a plus, and the brackets after JOIN. */
import { unsupported } from '#shared/errors';
import type { JoinHint, LeadingItem, SelectHint } from './ast.ts';
import type { Token } from './lexer.ts';
import { parseExpression, stringLiteral } from './parse-expression.ts';
import { Parser } from './parser.ts';

/** A parser of what is between the comment's marks. */
const insideOf = ({ sql, onGap }: Parser, { start, end }: Token): Parser =>
  new Parser(sql.slice(0, end - 2), { onGap }, start + 3);

/** Reads the hints that come next. Those that hold for the whole statement are also noted in `parser`. */
export function parseHints(parser: Parser): SelectHint[] {
  const hints: SelectHint[] = [];
  for (const comment of parser.takeHints()) {
    const inner = insideOf(parser, comment);
    while (inner.peek().kind !== 'end') {
      if (inner.accept('SET_VAR')) parseVariables(parser, inner);
      else if (!inner.skip(',')) hints.push(parseHint(inner));
    }
  }
  if (hints.some((hint) => hint.kind === 'ordered')) parser.keepsJoinOrder = true;
  return hints;
}

function parseVariables(parser: Parser, inner: Parser): void {
  inner.expect('(');
  do {
    const name = (inner.peek().kind === 'string' ? inner.string() : inner.name('a variable')).toLowerCase();
    inner.expect('=');
    const value = inner.at('ON') ? stringLiteral(inner.anyName()) : parseExpression(inner);
    parser.hintedVariables.push({ scope: 'session', name, value });
  } while (inner.accept(',') || inner.atName());
  inner.expect(')');
}

function parseHint(inner: Parser): SelectHint {
  if (inner.accept('ORDERED')) return { kind: 'ordered' };
  const { text, start } = inner.advance();
  const name = text.toUpperCase();
  if (name === 'LEADING' && inner.at('('))
    return { kind: 'leading', items: inner.parenthesized(() => parseLeading(inner, ')')) };
  // This one shows rows before they are folded. The others steer an optimizer, and change no answer.
  if (name === 'PREAGGOPEN') inner.lacks(`the hint ${name}`);
  for (let depth = 0; depth > 0 || inner.at('('); ) {
    if (inner.peek().kind === 'end') throw inner.fail("')'");
    const { key } = inner.advance();
    depth += key === '(' ? 1 : key === ')' ? -1 : 0;
  }
  return { kind: 'other', name, text: inner.textFrom(start) };
}

function parseLeading(inner: Parser, closer: string): LeadingItem[] {
  const items: LeadingItem[] = [];
  while (!inner.at(closer)) {
    const hint = inner.at('SHUFFLE') || inner.at('BROADCAST') ? parseDistribution(inner) : {};
    if (inner.skip('{')) {
      items.push({ kind: 'group', items: inner.nested(() => parseLeading(inner, '}')), ...hint });
      inner.expect('}');
    } else {
      items.push({
        kind: 'table',
        name: inner.peek().kind === 'string' ? inner.string() : inner.anyName('a table'),
        ...hint,
      });
    }
    inner.skip(',');
  }
  return items;
}

function parseDistribution(parser: Parser): JoinHint {
  const hint = parser.anyName('BROADCAST or SHUFFLE').toLowerCase();
  if (hint !== 'broadcast' && hint !== 'shuffle') throw unsupported(`the join hint [${hint}]`);
  if (!parser.skip('[')) return { hint };
  parser.name('SKEW');
  const skew = parser.parenthesized(() => {
    const column = [parser.name('a column')];
    while (parser.skip('.')) column.push(parser.anyName());
    return { column, values: parser.parenthesized(() => parser.list(() => parseExpression(parser))) };
  });
  parser.expect(']');
  return { hint, skew };
}

/** What may follow the word JOIN. */
export function parseJoinHint(parser: Parser): JoinHint {
  const [comment, another] = parser.takeHints();
  if (comment) {
    const inner = insideOf(parser, comment);
    const hint = parseDistribution(inner);
    if (another || inner.peek().kind !== 'end')
      throw unsupported(`the join hint [${(another ?? comment).text.trim().toLowerCase()}]`);
    return hint;
  }
  if (!parser.skip('[')) return {};
  const hint = parseDistribution(parser);
  parser.expect(']');
  return hint;
}
