/** Expressions, by precedence climbing. */
import { refused, unsupported } from '#shared/errors';
import { BOOLEAN, DOUBLE, decimalType, fitsExact, INTEGER_TYPES, MAX_DECIMAL_DIGITS, STRING } from '#shared/types';
import { digitCount, parseDecimal } from '#shared/values/decimal';
import type { CallExpression, Expression, OrderItem, VariableScope } from './ast.ts';
import { parsePrimary } from './parse-primary.ts';
import { parseQuery } from './parse-query.ts';
import type { Parser } from './parser.ts';

const OR = 1;
const AND = 3;
const NOT = 4;
const COMPARISON = 5;
const UNARY = 11;

/** Token, then precedence and function name. `||` is OR, as in Doris by default. */
const BINARY: Readonly<Record<string, readonly [number, string]>> = {
  OR: [OR, '$or'],
  '||': [OR, '$or'],
  XOR: [2, '$xor'],
  AND: [AND, '$and'],
  '&&': [AND, '$and'],
  ...Object.fromEntries(['=', '!=', '<', '<=', '>', '>=', '<=>'].map((name) => [name, [COMPARISON, name] as const])),
  '==': [COMPARISON, '='],
  '<>': [COMPARISON, '!='],
  '!>': [COMPARISON, '<='],
  '!<': [COMPARISON, '>='],
  '|': [6, '|'],
  '&': [7, '&'],
  '+': [8, '+'],
  '-': [8, '-'],
  '*': [9, '*'],
  '/': [9, '/'],
  '%': [9, '%'],
  MOD: [9, '%'],
  DIV: [9, '$div'],
  '^': [10, '^'],
};
const PREDICATE_WORDS = ['IS', 'IN', 'BETWEEN', 'LIKE', 'REGEXP', 'RLIKE'];
const MATCH_WORDS = ['', '_ANY', '_ALL', '_PHRASE', '_PHRASE_PREFIX', '_PHRASE_EDGE', '_REGEXP'].map(
  (end) => `MATCH${end}`,
);

export const call = (name: string, ...args: Expression[]): CallExpression => ({ kind: 'call', name, args });
/** For syntax that has just been reported as a gap. */
export const opaqueCall = (name: string, args: readonly Expression[]): CallExpression => ({
  kind: 'call',
  name,
  args,
  isOpaque: true,
});
export const stringLiteral = (value: string): Expression => ({ kind: 'literal', value, type: STRING });
export const booleanLiteral = (value: boolean): Expression => ({ kind: 'literal', value, type: BOOLEAN });
const negatedIf = (isNegated: boolean, expression: Expression): Expression =>
  isNegated ? call('$not', expression) : expression;

/** A number takes the narrowest type that holds it exactly; only an exponent makes a DOUBLE. */
export function numberLiteral(text: string): Expression {
  const decimal = /e/i.test(text) ? undefined : parseDecimal(text);
  if (decimal) {
    const { unscaled, scale } = decimal;
    const integerType = text.includes('.') ? undefined : INTEGER_TYPES.find((type) => fitsExact(unscaled, type));
    const digits = Math.max(digitCount(unscaled), scale);
    if (integerType || digits <= MAX_DECIMAL_DIGITS)
      return { kind: 'literal', value: unscaled, type: integerType ?? decimalType(digits, scale) };
  }
  if (!Number.isFinite(Number(text))) throw refused(`The number ${text.slice(0, 40)} is out of range`);
  return { kind: 'literal', value: Number(text) + 0, type: DOUBLE };
}

/** Gives the expression the span from `start` to the last token taken. */
function spanned(parser: Parser, start: number, expression: Expression): Expression {
  return expression.kind === 'literal' ? expression : { ...expression, span: parser.spanFrom(start) };
}

function atPredicate(parser: Parser): boolean {
  const isNegated = parser.peek().key === 'NOT';
  const { key } = parser.peek(isNegated ? 1 : 0);
  // Doris does not reserve these words, so one may be an alias.
  if (key === 'RLIKE' || MATCH_WORDS.includes(key)) return isNegated || !parser.atLastWordOfItem();
  return PREDICATE_WORDS.includes(key);
}

export function parseExpression(parser: Parser, minPrecedence = OR): Expression {
  // Most of a long statement is the items of VALUES and IN.
  const { kind, start } = parser.peek();
  if ((kind === 'number' || kind === 'string') && [',', ')'].includes(parser.peek(1).key)) return parsePrimary(parser);
  return parser.nested((deepen) => {
    const tokensBefore = parser.tokenCount;
    let left = spanned(parser, start, parsePrefixed(parser, deepen));
    for (;;) {
      const { key } = parser.peek();
      const isPredicate = atPredicate(parser);
      const [precedence = 0, name = ''] = isPredicate ? [COMPARISON] : Object.hasOwn(BINARY, key) ? BINARY[key]! : [];
      parser.refuse('->', '<<', '>>');
      if (precedence < minPrecedence) return left;
      deepen();
      const whole = isPredicate
        ? parsePredicate(parser, left, parser.tokenCount - tokensBefore)
        : parseOperands(parser, left, precedence, name);
      left = spanned(parser, start, whole);
    }
  });
}

/** An operand of a comparison. */
export const parseValue = (parser: Parser): Expression => parseExpression(parser, COMPARISON + 1);

function parseOperands(parser: Parser, left: Expression, precedence: number, name: string): Expression {
  const args = [left];
  const isPipes = parser.at('||');
  const goesOn = (): boolean => BINARY[parser.peek().key]?.[1] === name && parser.at('||') === isPipes;
  do {
    parser.advance();
    if (precedence === COMPARISON && ['ANY (', 'SOME (', 'ALL ('].some((phrase) => parser.at(phrase)))
      throw unsupported(`a comparison with ${parser.peek().key}`);
    args.push(parseExpression(parser, precedence + 1));
    // A long chain of AND or OR stays one flat call.
  } while ((precedence === OR || precedence === AND) && goesOn());
  if (name === '$xor')
    return call('!=', ...args.map((operand): Expression => ({ kind: 'cast', operand, type: BOOLEAN })));
  return isPipes ? { kind: 'call', name, args, isPipes } : { kind: 'call', name, args };
}

export const atQuery = (parser: Parser, distance = 0): boolean =>
  ['SELECT', 'WITH', 'VALUES'].includes(parser.peek(distance).key);

const MAX_LEADING_PARENTHESES = 64;
const GOES_ON_WITH_QUERY = ['UNION', 'EXCEPT', 'MINUS', 'INTERSECT', 'ORDER', 'LIMIT', ')'];

/**
 * Whether the `(` that comes next holds a query. `((SELECT ..) UNION ..)` does, while `((SELECT ..) a JOIN ..)` and
 * `((SELECT ..) + 1)` do not: what follows each inner parenthesis tells them apart.
 */
export function atParenthesizedQuery(parser: Parser): boolean {
  let opened = 0;
  while (parser.peek(opened).key === '(' && opened < MAX_LEADING_PARENTHESES) opened++;
  if (opened === 0 || !atQuery(parser, opened)) return false;
  for (let distance = opened, depth = opened; opened > 1 && parser.peek(distance).kind !== 'end'; distance++) {
    const { key } = parser.peek(distance);
    depth += key === '(' ? 1 : key === ')' ? -1 : 0;
    if (depth >= opened) continue;
    if (!GOES_ON_WITH_QUERY.includes(parser.peek(distance + 1).key)) return false;
    opened = depth;
  }
  return true;
}

function parsePredicate(parser: Parser, subject: Expression, subjectTokens: number): Expression {
  const operand = (): Expression => parseValue(parser);
  if (parser.skip('IS')) {
    const isNegated = parser.accept('NOT') !== undefined;
    const what = parser.expect('NULL', 'TRUE', 'FALSE', 'DISTINCT FROM');
    if (what === 'DISTINCT FROM') {
      parser.dorisRefusesQuery('write <=> in place of IS NOT DISTINCT FROM');
      return negatedIf(!isNegated, call('<=>', subject, operand()));
    }
    const asBoolean: Expression = { kind: 'cast', operand: subject, type: BOOLEAN };
    // As in Doris, and against the standard, NULL IS TRUE is NULL.
    return negatedIf(isNegated, what === 'NULL' ? call('isnull', subject) : negatedIf(what === 'FALSE', asBoolean));
  }
  const isNegated = parser.skip('NOT') !== undefined;
  const match = parser.skip(...MATCH_WORDS);
  if (match) {
    parser.lacks(isNegated ? `NOT ${match}` : match);
    return negatedIf(
      isNegated,
      opaqueCall(match === 'MATCH' ? 'match_any' : match.toLowerCase(), [subject, operand()]),
    );
  }
  const word = parser.expect('IN', 'BETWEEN', 'LIKE', 'REGEXP', 'RLIKE');
  if (word === 'IN') {
    const item = (): Expression => {
      const parsed = parseExpression(parser);
      if (parsed.kind !== 'literal') parser.countAgain(subjectTokens);
      return parsed;
    };
    const isQuery = atParenthesizedQuery(parser);
    const inside = (): Expression =>
      isQuery
        ? { kind: 'inQuery', operand: subject, query: parseQuery(parser) }
        : { kind: 'call', name: '$in', args: [subject, ...parser.list(item)] };
    return negatedIf(isNegated, parser.parenthesized(inside));
  }
  const first = operand();
  if (word !== 'BETWEEN') {
    const name = word === 'LIKE' ? 'like' : 'regexp';
    if (!parser.skip('ESCAPE')) return negatedIf(isNegated, call(name, subject, first));
    const escaper = operand();
    const pattern = withEscape(first, escaper);
    if (!pattern) parser.lacks('ESCAPE other than one character after a literal pattern');
    return negatedIf(isNegated, pattern ? call(name, subject, pattern) : opaqueCall(name, [subject, first, escaper]));
  }
  parser.expect('AND');
  parser.countAgain(subjectTokens);
  return negatedIf(isNegated, call('$and', call('>=', subject, first), call('<=', subject, operand())));
}

/** Rewrites a pattern with its own escape character into one that uses the backslash. */
function withEscape(pattern: Expression, escapeText: Expression): Expression | undefined {
  const [text, escaper] = [pattern, escapeText].map((part) => (part.kind === 'literal' ? part.value : undefined));
  if (typeof text !== 'string' || typeof escaper !== 'string' || [...escaper].length !== 1) return undefined;
  const characters = [...text];
  let rewritten = '';
  for (let index = 0; index < characters.length; index++) {
    const isEscaped = characters[index] === escaper && index + 1 < characters.length;
    const character = characters[isEscaped ? ++index : index]!;
    rewritten += character === '\\' || (isEscaped && '%_'.includes(character)) ? `\\${character}` : character;
  }
  return stringLiteral(rewritten);
}

/** A primary expression with any subscripts, fields and collations after it. */
function parsePostfixed(parser: Parser, deepen: () => void): Expression {
  let value = parsePrimary(parser);
  for (let word = parser.skip('[', '.', 'COLLATE'); word; word = parser.skip('[', '.', 'COLLATE')) {
    deepen();
    if (word === '[') value = parseSubscript(parser, value);
    else if (word === '.') value = call('element_at', value, stringLiteral(parser.anyName('a field name')));
    // Doris reads a collation and does nothing with it.
    else if (parser.peek().kind === 'string') parser.string();
    else parser.anyName('a collation');
  }
  return value;
}

function parseSubscript(parser: Parser, subject: Expression): Expression {
  const args = [subject, parseValue(parser)];
  const isSlice = parser.accept(':') !== undefined;
  if (isSlice && !parser.at(']')) args.push(parseValue(parser));
  parser.expect(']');
  return call(isSlice ? 'array_slice' : 'element_at', ...args);
}

function parsePrefixed(parser: Parser, deepen: () => void): Expression {
  if (parser.peek().kind !== 'symbol' && !parser.at('NOT')) return parsePostfixed(parser, deepen);
  if (parser.skip('NOT')) return call('$not', parseExpression(parser, NOT));
  if (parser.skip('!')) return call('$not', parseExpression(parser, UNARY));
  if (parser.skip('~')) return call('bitnot', parseExpression(parser, UNARY));
  if (parser.skip('+')) return parseExpression(parser, UNARY);
  if (!parser.skip('-')) return parsePostfixed(parser, deepen);
  return parser.peek().kind === 'number'
    ? numberLiteral(`-${parser.advance().text}`)
    : call('negative', parseExpression(parser, UNARY));
}

export function parseVariable(parser: Parser): { scope: VariableScope; name: string } {
  if (parser.expect('@@', '@') === '@')
    return {
      scope: 'user',
      name: (parser.peek().kind === 'string' ? parser.string() : parser.anyName()).toLowerCase(),
    };
  const prefix = parser.skip('GLOBAL .', 'SESSION .', 'LOCAL .');
  return { scope: prefix === 'GLOBAL .' ? 'global' : 'session', name: parser.anyName('a variable').toLowerCase() };
}

export function parseOrderBy(parser: Parser): OrderItem[] {
  if (!parser.accept('ORDER')) return [];
  parser.expect('BY');
  return parser.list(() => {
    const expression = parseExpression(parser);
    const descending = parser.accept('ASC', 'DESC') === 'DESC';
    const nulls = parser.skip('NULLS FIRST', 'NULLS LAST');
    return { expression, descending, nullsFirst: nulls ? nulls === 'NULLS FIRST' : !descending };
  });
}
