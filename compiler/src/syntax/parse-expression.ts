/** Expressions, by precedence climbing. */
import { refused, unsupported } from '#shared/errors';
import { INTERVAL_UNITS } from '#shared/functions/dates';
import type { WindowFrame } from '#shared/plan/nodes';
import {
  BOOLEAN,
  DATE,
  DATETIME,
  DATETIME_MICROS,
  DOUBLE,
  decimalType,
  fitsExact,
  INTEGER_TYPES,
  MAX_DECIMAL_DIGITS,
  NULL_TYPE,
  STRING,
} from '#shared/types';
import { convertValue } from '#shared/values/convert';
import { digitCount, parseDecimal } from '#shared/values/decimal';
import type { CallExpression, Expression, OrderItem, VariableScope, WindowSpec } from './ast.ts';
import { parseQuery } from './parse-query.ts';
import { parseType } from './parse-type.ts';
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
const CALLED_WITHOUT_PARENTHESES = [
  'CURRENT_DATE',
  'CURRENT_TIME',
  'CURRENT_TIMESTAMP',
  'LOCALTIMESTAMP',
  'LOCALTIME',
  'CURRENT_USER',
];
const EXTRACTED: Readonly<Record<string, string>> = { dow: 'dayofweek', doy: 'dayofyear' };

export const call = (name: string, ...args: Expression[]): CallExpression => ({ kind: 'call', name, args });
export const stringLiteral = (value: string): Expression => ({ kind: 'literal', value, type: STRING });
const booleanLiteral = (value: boolean): Expression => ({ kind: 'literal', value, type: BOOLEAN });
const NULL_LITERAL: Expression = { kind: 'literal', value: null, type: NULL_TYPE };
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

export function parseExpression(parser: Parser, minPrecedence = OR): Expression {
  // Most of a long statement is the items of VALUES and IN.
  const { kind } = parser.peek();
  if ((kind === 'number' || kind === 'string') && [',', ')'].includes(parser.peek(1).key)) return parsePrimary(parser);
  return parser.nested((deepen) => {
    const tokensBefore = parser.tokenCount;
    let left = parsePrefixed(parser);
    for (;;) {
      const { key } = parser.peek();
      const isPredicate = PREDICATE_WORDS.includes(key === 'NOT' ? parser.peek(1).key : key);
      const [precedence = 0, name = ''] = isPredicate ? [COMPARISON] : Object.hasOwn(BINARY, key) ? BINARY[key]! : [];
      parser.refuse('COLLATE', '->', '<<', '>>');
      if (precedence < minPrecedence) return left;
      deepen();
      left = isPredicate
        ? parsePredicate(parser, left, parser.tokenCount - tokensBefore)
        : parseOperands(parser, left, precedence, name);
    }
  });
}

function parseOperands(parser: Parser, left: Expression, precedence: number, name: string): Expression {
  const args = [left];
  do {
    parser.advance();
    if (precedence === COMPARISON && ['ANY (', 'SOME (', 'ALL ('].some((phrase) => parser.at(phrase)))
      throw unsupported(`a comparison with ${parser.peek().key}`);
    args.push(parseExpression(parser, precedence + 1));
    // A long chain of AND or OR stays one flat call.
  } while ((precedence === OR || precedence === AND) && BINARY[parser.peek().key]?.[1] === name);
  if (name === '$xor')
    return call('!=', ...args.map((operand): Expression => ({ kind: 'cast', operand, type: BOOLEAN })));
  return { kind: 'call', name, args };
}

export const atQuery = (parser: Parser, distance = 0): boolean =>
  ['SELECT', 'WITH'].includes(parser.peek(distance).key);

function parsePredicate(parser: Parser, subject: Expression, subjectTokens: number): Expression {
  const operand = (): Expression => parseExpression(parser, COMPARISON + 1);
  if (parser.skip('IS')) {
    const isNegated = parser.accept('NOT') !== undefined;
    const what = parser.expect('NULL', 'TRUE', 'FALSE', 'DISTINCT FROM');
    if (what === 'DISTINCT FROM') return negatedIf(!isNegated, call('<=>', subject, operand()));
    const asBoolean: Expression = { kind: 'cast', operand: subject, type: BOOLEAN };
    return negatedIf(
      isNegated,
      what === 'NULL' ? call('isnull', subject) : call('<=>', asBoolean, booleanLiteral(what === 'TRUE')),
    );
  }
  const isNegated = parser.skip('NOT') !== undefined;
  const word = parser.expect('IN', 'BETWEEN', 'LIKE', 'REGEXP', 'RLIKE');
  if (word === 'IN') {
    const item = (): Expression => {
      const parsed = parseExpression(parser);
      if (parsed.kind !== 'literal') parser.countAgain(subjectTokens);
      return parsed;
    };
    const inside = (): Expression =>
      atQuery(parser)
        ? { kind: 'inQuery', operand: subject, query: parseQuery(parser) }
        : { kind: 'call', name: '$in', args: [subject, ...parser.list(item)] };
    return negatedIf(isNegated, parser.parenthesized(inside));
  }
  const first = operand();
  if (word !== 'BETWEEN')
    return negatedIf(
      isNegated,
      call(
        word === 'LIKE' ? 'like' : 'regexp',
        subject,
        parser.skip('ESCAPE') ? withEscape(first, parser.string()) : first,
      ),
    );
  parser.expect('AND');
  parser.countAgain(subjectTokens);
  return negatedIf(isNegated, call('$and', call('>=', subject, first), call('<=', subject, operand())));
}

/** Rewrites a pattern with its own escape character into one that uses the backslash. */
function withEscape(pattern: Expression, escaper: string): Expression {
  if (pattern.kind !== 'literal' || typeof pattern.value !== 'string' || [...escaper].length !== 1) {
    throw unsupported('ESCAPE other than one character after a literal pattern');
  }
  const characters = [...pattern.value];
  let rewritten = '';
  for (let index = 0; index < characters.length; index++) {
    const isEscaped = characters[index] === escaper && index + 1 < characters.length;
    const character = characters[isEscaped ? ++index : index]!;
    rewritten += character === '\\' || (isEscaped && '%_'.includes(character)) ? `\\${character}` : character;
  }
  return stringLiteral(rewritten);
}

function parsePrefixed(parser: Parser): Expression {
  if (parser.peek().kind !== 'symbol' && !parser.at('NOT')) return parsePrimary(parser);
  if (parser.skip('NOT')) return call('$not', parseExpression(parser, NOT));
  if (parser.skip('!')) return call('$not', parseExpression(parser, UNARY));
  if (parser.skip('~')) return call('bitnot', parseExpression(parser, UNARY));
  if (parser.skip('+')) return parseExpression(parser, UNARY);
  if (!parser.skip('-')) return parsePrimary(parser);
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

function parsePrimary(parser: Parser): Expression {
  const token = parser.peek();
  if (token.kind === 'number') return numberLiteral(parser.advance().text);
  if (token.kind === 'string') {
    let text = '';
    while (parser.peek().kind === 'string') text += parser.advance().text;
    return stringLiteral(text);
  }
  if (parser.at('@@') || parser.at('@')) return { kind: 'variable', ...parseVariable(parser) };
  if (parser.nextParameter && parser.skip('?')) return parser.nextParameter();
  if (parser.at('(')) {
    return parser.parenthesized((): Expression => {
      if (atQuery(parser)) return { kind: 'subquery', query: parseQuery(parser) };
      const inner = parseExpression(parser);
      if (parser.at(',')) throw unsupported('row values such as (a, b)');
      return inner;
    });
  }
  return parseKeywordForm(parser) ?? parseNameOrCall(parser);
}

function parseUnit(parser: Parser): string {
  const unit = parser.peek().key.toLowerCase().replace(/s$/, '');
  if (!INTERVAL_UNITS.includes(unit)) throw parser.fail(`one of ${INTERVAL_UNITS.join(', ').toUpperCase()}`);
  parser.advance();
  return unit;
}

function parseKeywordForm(parser: Parser): Expression | undefined {
  const { key, text, end } = parser.peek();
  if (parser.skip('NULL')) return NULL_LITERAL;
  if (parser.skip('TRUE', 'FALSE')) return booleanLiteral(key === 'TRUE');
  if (parser.skip('DEFAULT')) return { kind: 'default' };
  if (parser.skip('CASE')) return parseCase(parser);
  if (parser.skip('EXISTS')) return { kind: 'exists', query: parser.parenthesized(() => parseQuery(parser)) };
  if (parser.skip('INTERVAL')) return { kind: 'interval', amount: parseExpression(parser), unit: parseUnit(parser) };
  if (/^0[xb]/i.test(text) && key !== '') throw unsupported(`the hexadecimal or binary literal ${text}`);
  if (parser.peek(1).kind !== 'string') return undefined;
  // Drivers mark bytes and national text in this way. All text is UTF-8 here.
  if (/^(_BINARY|_UTF8(MB[34])?)$/.test(key) || (key === 'N' && parser.peek(1).start === end)) {
    parser.advance();
    return parsePrimary(parser);
  }
  if (/^(X|B|_[A-Z0-9]+)$/.test(key) && parser.peek(1).start === end)
    throw unsupported(`literals that start with ${text}'`);
  if (!parser.skip('DATE', 'TIMESTAMP', 'DATETIME')) return undefined;
  const written = parser.string();
  const type = key === 'DATE' ? DATE : /:\d+\.\d/.test(written) ? DATETIME_MICROS : DATETIME;
  const value = convertValue(written, STRING, type);
  if (value === undefined) throw refused(`'${written}' is not a valid ${key}`);
  return { kind: 'literal', value, type };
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

function parseNameOrCall(parser: Parser): Expression {
  const { kind, key } = parser.peek();
  if (kind === 'word' && parser.peek(1).key === '(' && (parser.atName() || key === 'LEFT' || key === 'RIGHT')) {
    const name = parser.advance().text.toLowerCase();
    const expression = parser.parenthesized(() => parseSpecialArguments(parser, name) ?? parseArguments(parser, name));
    parser.refuse('IGNORE NULLS', 'FILTER (', 'WITHIN GROUP');
    return expression.kind === 'call' && parser.skip('OVER')
      ? { ...expression, over: parseWindow(parser) }
      : expression;
  }
  if (CALLED_WITHOUT_PARENTHESES.includes(key)) return call(parser.advance().text.toLowerCase());
  const parts = [parser.name('an expression')];
  while (parser.skip('.')) parts.push(parser.anyName());
  return { kind: 'name', parts };
}

function parseArguments(parser: Parser, name: string): Expression {
  if (parser.skip('*')) return { ...call(name), isStar: true };
  const isDistinct = parser.skip('DISTINCT', 'ALL') === 'DISTINCT';
  const args = parser.at(')') ? [] : parser.list(() => parseExpression(parser));
  if (name.startsWith('substr') && parser.skip('FROM')) {
    args.push(parseExpression(parser));
    if (parser.accept('FOR')) args.push(parseExpression(parser));
  }
  if (parser.at('ORDER BY') || parser.at('SEPARATOR')) throw unsupported(`${parser.peek().key} within ${name}()`);
  return { kind: 'call', name, args, isDistinct };
}

/** Functions whose arguments are set apart by keywords. */
function parseSpecialArguments(parser: Parser, name: string): Expression | undefined {
  const after = (phrase: string): Expression => {
    parser.expect(phrase);
    return parseExpression(parser);
  };
  switch (name) {
    case 'cast':
    case 'convert': {
      const operand = parseExpression(parser);
      parser.refuse('USING');
      parser.expect(name === 'cast' ? 'AS' : ',');
      return { kind: 'cast', operand, type: parseType(parser, true) };
    }
    case 'try_cast':
      throw unsupported('TRY_CAST; CAST gives NULL for a value that does not convert');
    case 'extract': {
      const part = parser.anyName('a part of a date').toLowerCase();
      if (!INTERVAL_UNITS.includes(part) && !Object.hasOwn(EXTRACTED, part))
        throw unsupported(`EXTRACT of ${part.toUpperCase()}`);
      return call(EXTRACTED[part] ?? part, after('FROM'));
    }
    case 'timestampdiff':
    case 'timestampadd': {
      const [unit, first, second] = [parseUnit(parser), after(','), after(',')];
      return call(`${unit}s_${name.slice('timestamp'.length)}`, second, first);
    }
    case 'position':
      return call('locate', parseExpression(parser, COMPARISON + 1), after('IN'));
    case 'trim': {
      const side = parser.skip('BOTH', 'LEADING', 'TRAILING');
      const trimmer = side === 'LEADING' ? 'ltrim' : side === 'TRAILING' ? 'rtrim' : 'trim';
      const first = parser.at('FROM') ? stringLiteral(' ') : parseExpression(parser);
      if (side || parser.at('FROM')) return call(trimmer, after('FROM'), first);
      return parser.at(',') ? call(trimmer, first, after(',')) : call(trimmer, first);
    }
    default:
      return undefined;
  }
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

function parseWindow(parser: Parser): WindowSpec {
  if (parser.atName()) throw unsupported('named windows');
  return parser.parenthesized(() => ({
    partitionBy: parser.accept('PARTITION BY') ? parser.list(() => parseExpression(parser)) : [],
    orderBy: parseOrderBy(parser),
    frame: parseFrame(parser),
  }));
}

function parseFrame(parser: Parser): WindowFrame | undefined {
  const unit = parser.accept('ROWS', 'RANGE');
  if (!unit) return undefined;
  const bound = (unbounded: string): number | null => {
    if (parser.accept(unbounded)) return null;
    if (parser.accept('CURRENT ROW')) return 0;
    if (unit === 'RANGE') throw unsupported('a RANGE frame with an offset');
    const rows = Math.min(parser.wholeNumber(), 2 ** 30);
    return parser.expect('PRECEDING', 'FOLLOWING') === 'PRECEDING' ? -rows : rows;
  };
  const isBetween = parser.accept('BETWEEN');
  const start = bound('UNBOUNDED PRECEDING');
  const end = isBetween && parser.expect('AND') ? bound('UNBOUNDED FOLLOWING') : 0;
  if (start !== null && end !== null && start > end) throw refused('A window frame cannot start after its end');
  return { unit: unit === 'ROWS' ? 'rows' : 'range', start, end };
}
