/** Calls of functions, with their keywords, lambdas and windows. */
import { refused, unsupported } from '#shared/errors';
import type { WindowFrame } from '#shared/plan/nodes';
import type { CallExpression, Expression, WindowSpec } from './ast.ts';
import { call, opaqueCall, parseExpression, parseOrderBy, parseValue, stringLiteral } from './parse-expression.ts';
import { parseUnit } from './parse-primary.ts';
import { parseType } from './parse-type.ts';
import type { Parser } from './parser.ts';

const DISTINCT_OVER_WINDOWS = ['count', 'sum', 'group_concat'];
const RESERVED_FUNCTIONS = ['LEFT', 'RIGHT', 'LIKE', 'REGEXP', 'INSERT', 'ADD', 'XOR'];
const MAX_FRAME_ROWS = 2 ** 30;

/** Tells the function `interval(n, a, b)` from `INTERVAL (n) DAY`. */
function hasSeveralArguments(parser: Parser): boolean {
  for (let distance = 2, depth = 1; depth > 0 && parser.peek(distance).kind !== 'end'; distance++) {
    const { key } = parser.peek(distance);
    if (key === ',' && depth === 1) return true;
    if (key === 'SELECT') return false;
    depth += key === '(' ? 1 : key === ')' ? -1 : 0;
  }
  return false;
}

export function atCall(parser: Parser): boolean {
  const { key } = parser.peek();
  if (parser.peek(1).key === '.') return parser.atName() && parser.peek(3).key === '(';
  if (parser.peek(1).key !== '(') return false;
  return parser.atName() || RESERVED_FUNCTIONS.includes(key) || (key === 'INTERVAL' && hasSeveralArguments(parser));
}

/** A function of a database keeps that in its name, so it is never taken for a built-in one. */
export function parseCall(parser: Parser): Expression {
  const first = parser.advance().text;
  const name = (parser.skip('.') ? `${first}.${parser.anyName('a function')}` : first).toLowerCase();
  const expression = parser.parenthesized(() => parseSpecialArguments(parser, name) ?? parseArguments(parser, name));
  parser.refuse('IGNORE NULLS', 'FILTER (', 'WITHIN GROUP');
  if (expression.kind !== 'call' || !parser.skip('OVER')) return expression;
  if (expression.isDistinct && !DISTINCT_OVER_WINDOWS.includes(name))
    parser.dorisRefusesQuery(`over a window, only ${DISTINCT_OVER_WINDOWS.join(', ')} take DISTINCT`);
  return { ...expression, over: parseWindow(parser) };
}

/** `[skew]` before the operands of an aggregate or of PARTITION BY. With no operand after it, it is an array. */
function skipOperandHint(parser: Parser): void {
  const { kind, key } = parser.peek(1);
  if (!parser.at('[') || kind !== 'word' || ['NULL', 'TRUE', 'FALSE'].includes(key) || parser.peek(2).key !== ']')
    return;
  if ([',', ')'].includes(parser.peek(3).key)) return;
  if (key !== 'SKEW') parser.lacks(`the hint [${key.toLowerCase()}]`);
  parser.skip(`[ ${key} ]`);
}

function atLambda(parser: Parser): boolean {
  if (!parser.at('(')) return parser.atName() && parser.peek(1).key === '->';
  let distance = 2;
  while (parser.peek(distance).key === ',') distance += 2;
  return parser.peek(distance).key === ')' && parser.peek(distance + 1).key === '->';
}

function parseArgument(parser: Parser): Expression {
  if (atLambda(parser)) {
    // MySQL's `column -> '$.path'` starts as a lambda does.
    if (parser.peek(2).kind === 'string' && parser.peek(2).text.startsWith('$')) throw unsupported('->');
    const parameters = parser.at('(') ? parser.nameList() : [parser.name()];
    parser.expect('->');
    return { kind: 'lambda', parameters, body: parseExpression(parser) };
  }
  const isNamed = ['word', 'name'].includes(parser.peek(1).kind);
  if (!parser.at('KEY') || !isNamed || ![',', ')', '.'].includes(parser.peek(2).key)) return parseExpression(parser);
  parser.lacks('encryption keys');
  parser.advance();
  return opaqueCall('$encryption_key', [stringLiteral(parser.tableName().name)]);
}

function parseCharset(parser: Parser): Expression {
  return stringLiteral(parser.peek().kind === 'string' ? parser.string() : parser.anyName('a character set'));
}

function parseArguments(parser: Parser, name: string): CallExpression {
  const isDistinct = parser.skip('DISTINCT', 'ALL') === 'DISTINCT';
  if (!isDistinct && parser.skip('*')) return { ...call(name), isStar: true };
  skipOperandHint(parser);
  const args = parser.at(')') ? [] : parser.list(() => parseArgument(parser));
  if ((name.startsWith('substr') || name === 'mid') && parser.skip('FROM')) {
    args.push(parseExpression(parser));
    if (parser.accept('FOR')) args.push(parseExpression(parser));
  }
  if (name === 'char') return call(name, parser.skip('USING') ? parseCharset(parser) : stringLiteral('utf8'), ...args);
  if (!parser.at('ORDER BY') && !parser.at('SEPARATOR')) return { kind: 'call', name, args, isDistinct };
  const orderBy = parseOrderBy(parser);
  if (parser.accept('SEPARATOR')) args.push(parseExpression(parser));
  return { kind: 'call', name, args, isDistinct, orderBy };
}

/** Functions whose arguments are set apart by keywords, or are keywords. */
function parseSpecialArguments(parser: Parser, name: string): Expression | undefined {
  const after = (phrase: string): Expression => {
    parser.expect(phrase);
    return parseExpression(parser);
  };
  switch (name) {
    case 'try_cast':
    case 'cast':
    case 'convert': {
      const operand = parseExpression(parser);
      if (name === 'convert' && parser.skip('USING')) {
        parser.lacks('CONVERT ... USING');
        return opaqueCall('convert_to', [operand, parseCharset(parser)]);
      }
      parser.expect(name === 'convert' ? ',' : 'AS');
      return { kind: 'cast', operand, type: parseType(parser, true), ...(name === 'try_cast' && { isTry: true }) };
    }
    case 'extract': {
      const part = parser.anyName('a part of a date').toLowerCase();
      return call(part, after('FROM'));
    }
    case 'timestampdiff':
    case 'timestampadd': {
      const [unit, first, second] = [parseUnit(parser), after(','), after(',')];
      return call(`${unit}s_${name.slice('timestamp'.length)}`, second, first);
    }
    case 'get_format': {
      const type = parser.skip('DATE', 'DATETIME', 'TIME');
      return type && call(name, stringLiteral(type), after(','));
    }
    case 'is_null_pred':
      return call('isnull', parseValue(parser));
    case 'is_not_null_pred':
      return call('$not', call('isnull', parseValue(parser)));
    case 'position': {
      const sought = parseValue(parser);
      if (!parser.skip(',')) return call('locate', sought, after('IN'));
      return call('locate', sought, ...parser.list(() => parseExpression(parser)));
    }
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

function parseWindow(parser: Parser): WindowSpec {
  if (parser.atName()) throw unsupported('named windows');
  const partitionBy = (): Expression[] => {
    skipOperandHint(parser);
    return parser.list(() => parseExpression(parser));
  };
  return parser.parenthesized(() => ({
    partitionBy: parser.accept('PARTITION BY') ? partitionBy() : [],
    orderBy: parseOrderBy(parser),
    frame: parseFrame(parser),
  }));
}

/** The size of a RANGE offset bears on no plan, so it counts as 1. */
function parseOffset(parser: Parser, unit: 'ROWS' | 'RANGE'): number {
  if (unit === 'ROWS') return Math.min(parser.wholeNumber(), MAX_FRAME_ROWS);
  parser.lacks('a RANGE frame with an offset');
  parseValue(parser);
  return 1;
}

function parseFrame(parser: Parser): WindowFrame | undefined {
  const unit = parser.accept('ROWS', 'RANGE');
  if (!unit) return undefined;
  const bound = (unbounded: string): number | null => {
    if (parser.accept(unbounded)) return null;
    if (parser.accept('CURRENT ROW')) return 0;
    const offset = parseOffset(parser, unit);
    return parser.expect('PRECEDING', 'FOLLOWING') === 'PRECEDING' ? -offset : offset;
  };
  const isBetween = parser.accept('BETWEEN');
  const start = bound('UNBOUNDED PRECEDING');
  const end = isBetween && parser.expect('AND') ? bound('UNBOUNDED FOLLOWING') : 0;
  if (start !== null && end !== null && start > end) throw refused('A window frame cannot start after its end');
  return { unit: unit === 'ROWS' ? 'rows' : 'range', start, end };
}
