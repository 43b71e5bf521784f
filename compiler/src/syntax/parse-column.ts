/** The columns and indexes of a table. */
import type { Aggregation, ColumnDefault, ColumnDefinition, IndexDefinition } from './ast-definitions.ts';
import { parseExpression } from './parse-expression.ts';
import { optionalProperties } from './parse-properties.ts';
import { parseType } from './parse-type.ts';
import type { Parser } from './parser.ts';

const NAMED_DEFAULTS = { PI: String(Math.PI), E: String(Math.E), BITMAP_EMPTY: '' } as const;
/** Columns of these types are NOT NULL unless they say otherwise, and Doris then refuses them. */
export const SKETCH_FAMILIES: readonly string[] = ['bitmap', 'hll', 'quantile_state'];

/** A quoted string, or a number with its sign. */
export function parseValueText(parser: Parser): string {
  const sign = parser.skip('-', '+') ?? '';
  if (parser.peek().kind === 'number') return sign + parser.advance().text;
  return parser.skip('TRUE', 'FALSE')?.toLowerCase() ?? parser.string('a quoted value');
}

/** The column's type settles the precision of the current time. */
function skipPrecision(parser: Parser): void {
  if (parser.at('(')) parser.parenthesized(() => parser.at(')') || parser.wholeNumber());
}

function parseDefault(parser: Parser): ColumnDefault | undefined {
  if (parser.accept('NULL')) return undefined;
  const named = parser.skip('PI', 'E', 'BITMAP_EMPTY');
  if (named) {
    parser.lacks('a DEFAULT other than a value or the current time');
    return { kind: 'text', text: NAMED_DEFAULTS[named] };
  }
  if (!parser.accept('CURRENT_TIMESTAMP', 'CURRENT_DATE')) return { kind: 'text', text: parseValueText(parser) };
  skipPrecision(parser);
  return { kind: 'now' };
}

function parseGeneration(parser: Parser): string {
  return parser.parenthesized(() => {
    const { start } = parser.peek();
    parseExpression(parser);
    return parser.textFrom(start);
  });
}

function parseCounterStart(parser: Parser): bigint {
  if (!parser.at('(')) return 1n;
  return parser.parenthesized(() => {
    // Not `wholeNumber`, which stops being exact at 2^53.
    if (parser.peek().kind !== 'number' || !/^\d+$/.test(parser.peek().text)) throw parser.fail('a whole number');
    return BigInt(parser.advance().text);
  });
}

function parseLackedAttribute(parser: Parser): Partial<ColumnDefinition> | undefined {
  parser.refuse('PRIMARY KEY');
  const word = parser.skip(
    'KEY',
    'HLL_UNION',
    'BITMAP_UNION',
    'QUANTILE_UNION',
    'GENERIC',
    'GENERATED ALWAYS',
    'AS',
    'AUTO_INCREMENT',
    'ON UPDATE',
  );
  if (!word) return undefined;
  parser.lacks(word === 'AS' ? 'generated columns' : word);
  switch (word) {
    case 'KEY':
      return { isMarkedKey: true };
    case 'GENERATED ALWAYS':
      parser.expect('AS');
      return { generatedBy: parseGeneration(parser) };
    case 'AS':
      return { generatedBy: parseGeneration(parser) };
    case 'AUTO_INCREMENT':
      return { autoIncrementFrom: parseCounterStart(parser) };
    case 'ON UPDATE':
      parser.expect('CURRENT_TIMESTAMP');
      skipPrecision(parser);
      return { isSetOnUpdate: true };
    default:
      return { aggregation: word.toLowerCase() as Aggregation };
  }
}

function parseAttribute(parser: Parser): Partial<ColumnDefinition> | undefined {
  const aggregation = parser.skip('SUM', 'MIN', 'MAX', 'REPLACE', 'REPLACE_IF_NOT_NULL');
  if (aggregation) return { aggregation: aggregation.toLowerCase() as Aggregation };
  const nullability = parser.accept('NOT NULL', 'NULL');
  if (nullability) return { isNullable: nullability === 'NULL' };
  if (parser.accept('DEFAULT')) return { default: parseDefault(parser) };
  if (parser.accept('COMMENT')) return { comment: parser.string() };
  return parser.skip('NONE') ? {} : parseLackedAttribute(parser);
}

export function parseColumn(parser: Parser): ColumnDefinition {
  const [name, type] = [parser.name('a column name'), parseType(parser)];
  let column: ColumnDefinition = {
    name,
    type,
    isNullable: type.kind !== 'opaque' || !SKETCH_FAMILIES.includes(type.family),
  };
  for (let attribute = parseAttribute(parser); attribute; attribute = parseAttribute(parser))
    column = { ...column, ...attribute };
  return column;
}

/** What follows the name of an index, or that of its table in CREATE INDEX. */
export function parseIndexBody(parser: Parser): Omit<IndexDefinition, 'name' | 'ifNotExists'> {
  return {
    columns: parser.nameList(),
    method: parser.accept('USING') ? parser.anyName('a kind of index').toUpperCase() : 'INVERTED',
    properties: optionalProperties(parser),
    comment: parser.accept('COMMENT') ? parser.string() : '',
  };
}

export function parseIndex(parser: Parser): IndexDefinition {
  parser.expect('INDEX');
  return { ifNotExists: parser.skip('IF NOT EXISTS') !== undefined, name: parser.name(), ...parseIndexBody(parser) };
}
