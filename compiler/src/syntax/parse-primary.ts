/** The operands of expressions: literals, names, CASE and subqueries. */
import { refused, unsupported } from '#shared/errors';
import { COMPOUND_UNITS } from '#shared/functions/date-arithmetic';
import { INTERVAL_UNITS } from '#shared/functions/dates';
import { DATE, NULL_TYPE, type SqlType, STRING, VARBINARY } from '#shared/types';
import { convertValue } from '#shared/values/convert';
import { readDateTime, writtenScale } from '#shared/values/parse-time';
import type { Expression } from './ast.ts';
import { atCall, parseCall } from './parse-call.ts';
import {
  atParenthesizedQuery,
  booleanLiteral,
  call,
  numberLiteral,
  parseExpression,
  parseVariable,
  stringLiteral,
} from './parse-expression.ts';
import { parseQuery } from './parse-query.ts';
import type { Parser } from './parser.ts';

const CALLED_WITHOUT_PARENTHESES = [
  'CURRENT_DATE',
  'CURRENT_TIME',
  'CURRENT_TIMESTAMP',
  'LOCALTIMESTAMP',
  'LOCALTIME',
  'CURRENT_USER',
];
const NULL_LITERAL: Expression = { kind: 'literal', value: null, type: NULL_TYPE };

export function parsePrimary(parser: Parser): Expression {
  const token = parser.peek();
  if (token.kind === 'number') return numberLiteral(parser.advance().text);
  if (token.kind === 'string') {
    let text = '';
    while (parser.peek().kind === 'string') text += parser.advance().text;
    return stringLiteral(text);
  }
  if (parser.at('@@') || parser.at('@')) return { kind: 'variable', ...parseVariable(parser) };
  if (parser.nextParameter && parser.skip('?')) return parser.nextParameter();
  if (token.key === '[' || token.key === '{') return parseCollection(parser);
  if (token.key === '(') {
    if (atParenthesizedQuery(parser))
      return { kind: 'subquery', query: parser.parenthesized(() => parseQuery(parser)) };
    const items = parser.parenthesized(() => parser.list(() => parseExpression(parser)));
    return items.length === 1 ? items[0]! : { kind: 'row', items };
  }
  if (atCall(parser)) return parseCall(parser);
  return parseKeywordForm(parser) ?? parseMarkedString(parser) ?? parseName(parser);
}

/** `[1, 2]` is an array, `{1: 2}` and `{}` are maps, and `{1, 2}` is a struct. */
function parseCollection(parser: Parser): Expression {
  const isArray = parser.advance().key === '[';
  const closer = isArray ? ']' : '}';
  const items = parser.at(closer) ? [] : [parseExpression(parser)];
  const isMap = !isArray && (items.length === 0 || parser.at(':'));
  while (items.length > 0 && parser.accept(isMap && items.length % 2 === 1 ? ':' : ','))
    items.push(parseExpression(parser));
  if (isMap && items.length % 2 === 1) throw parser.fail();
  parser.expect(closer);
  const name = isArray ? 'array' : isMap ? 'map' : 'struct';
  if (items.some(({ kind }) => kind === 'name'))
    parser.dorisRefusesQuery(`only constants go in brackets, so write ${name}(...) for a column`);
  return { kind: 'call', name, args: items };
}

export function parseUnit(parser: Parser): string {
  const unit = parser.peek().key.toLowerCase().replace(/s$/, '');
  if (!INTERVAL_UNITS.includes(unit)) throw parser.fail(`one of ${INTERVAL_UNITS.join(', ').toUpperCase()}`);
  parser.advance();
  return unit;
}

function parseInterval(parser: Parser): Expression {
  const amount = parseExpression(parser);
  const compound = parser.skip(...COMPOUND_UNITS.map((unit) => unit.toUpperCase()));
  const { key } = parser.peek();
  if (!compound && key.endsWith('S')) parser.dorisRefusesQuery(`write ${key.slice(0, -1)} in place of ${key}`);
  return { kind: 'interval', amount, unit: compound?.toLowerCase() ?? parseUnit(parser) };
}

function parseKeywordForm(parser: Parser): Expression | undefined {
  const { key, text } = parser.peek();
  if (parser.skip('NULL')) return NULL_LITERAL;
  if (parser.skip('TRUE', 'FALSE')) return booleanLiteral(key === 'TRUE');
  if (parser.skip('DEFAULT')) return { kind: 'default' };
  if (parser.skip('CASE')) return parseCase(parser);
  if (parser.skip('EXISTS')) return { kind: 'exists', query: parser.parenthesized(() => parseQuery(parser)) };
  if (parser.skip('INTERVAL')) return parseInterval(parser);
  if (/^0[xb]/i.test(text) && key !== '') throw unsupported(`the hexadecimal or binary literal ${text}`);
  return CALLED_WITHOUT_PARENTHESES.includes(key) ? call(parser.advance().text.toLowerCase()) : undefined;
}

/** A string with a word before it that gives its type. */
function parseMarkedString(parser: Parser): Expression | undefined {
  const { key, text, end } = parser.peek();
  if (parser.peek(1).kind !== 'string') return undefined;
  const isJoined = parser.peek(1).start === end;
  // Drivers mark bytes and national text in this way. All text is UTF-8 here.
  if (/^(_?BINARY|_UTF8(MB[34])?)$/.test(key) || (key === 'N' && isJoined)) {
    parser.advance();
    return parsePrimary(parser);
  }
  if (/^(X|B|_[A-Z0-9]+)$/.test(key) && isJoined) {
    if (key !== 'X') throw unsupported(`literals that start with ${text}'`);
    parser.advance();
    const digits = parser.string();
    if (/[^\da-f]/i.test(digits)) throw refused("A literal that starts with X' takes hexadecimal digits");
    return {
      kind: 'literal',
      value: Buffer.from(digits.length % 2 ? `0${digits}` : digits, 'hex').toString('latin1'),
      type: VARBINARY,
    };
  }
  if (!parser.skip('DATE', 'DATEV1', 'DATEV2', 'TIMESTAMP', 'DATETIME')) return undefined;
  const written = parser.string();
  const type: SqlType = key.includes('TIME') ? { kind: 'datetime', scale: writtenScale(written) } : DATE;
  const value = readDateTime(written, 'strict')?.zone
    ? undefined
    : convertValue(written, STRING, type, false, { isStrictCast: true });
  // What other text stands for depends on the session.
  return value === undefined
    ? { kind: 'cast', operand: stringLiteral(written), type }
    : { kind: 'literal', value, type };
}

function parseCase(parser: Parser): Expression {
  const tokensBefore = parser.tokenCount;
  const subject = parser.at('WHEN') ? undefined : parseExpression(parser);
  const subjectTokens = parser.tokenCount - tokensBefore;
  const args: Expression[] = [];
  parser.expect('WHEN');
  do {
    if (args.length > 0) parser.countAgain(subjectTokens);
    const test = parseExpression(parser);
    parser.expect('THEN');
    args.push(subject ? call('=', subject, test) : test, parseExpression(parser));
  } while (parser.accept('WHEN'));
  args.push(parser.accept('ELSE') ? parseExpression(parser) : NULL_LITERAL);
  parser.expect('END');
  return { kind: 'call', name: '$case', args };
}

function parseName(parser: Parser): Expression {
  // Text is always compared byte for byte, which is all that BINARY asks for.
  if (parser.at('BINARY') && parser.atName(1)) parser.advance();
  const parts = [parser.name('an expression')];
  while (parser.skip('.')) parts.push(parser.anyName());
  return { kind: 'name', parts };
}
