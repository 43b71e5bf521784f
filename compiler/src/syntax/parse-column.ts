/** The columns and indexes of a table. */
import { familyOf, type SqlType } from '#shared/types';
import type { Aggregation, ColumnDefault, ColumnDefinition, IndexDefinition } from './ast-definitions.ts';
import type { Token } from './lexer.ts';
import { parseExpression } from './parse-expression.ts';
import { optionalProperties } from './parse-properties.ts';
import { parseType } from './parse-type.ts';
import type { Parser } from './parser.ts';

const NAMED_DEFAULTS = { PI: String(Math.PI), E: String(Math.E), BITMAP_EMPTY: '' } as const;
/** Columns of these types are NOT NULL unless they say otherwise, and Doris then refuses them. */
export const SKETCH_FAMILIES: readonly string[] = ['bitmap', 'hll', 'quantile_state'];

/** The one order in which Doris takes a column's attributes, each with the words that can start it. */
const ATTRIBUTE_ORDER: readonly (readonly [name: string, starts: RegExp])[] = [
  ['KEY', /^KEY$/],
  ['the aggregation', /^(SUM|MIN|MAX|REPLACE.*|.*_UNION|GENERIC)$/],
  ['AS', /^(GENERATED|AS)$/],
  ['NULL or NOT NULL', /^(NOT|NULL)$/],
  ['AUTO_INCREMENT', /^AUTO_INCREMENT$/],
  ['DEFAULT', /^DEFAULT$/],
  ['ON UPDATE', /^ON$/],
  ['COMMENT', /^COMMENT$/],
];
export const INDEX_METHODS: readonly string[] = ['INVERTED', 'NGRAM_BF', 'ANN'];

/** A quoted string, a truth value, or a number with its sign. `bare` matches what Doris takes here without quotes. */
export function parseValueText(parser: Parser, bare: RegExp): string {
  const { start, kind } = parser.peek();
  const sign = parser.skip('-', '+') ?? '';
  const text =
    parser.peek().kind === 'number'
      ? sign + parser.advance().text
      : (parser.skip('TRUE', 'FALSE')?.toLowerCase() ?? parser.string('a quoted value'));
  if (kind !== 'string' && !bare.test(text))
    parser.dorisRefuses(`the value ${parser.textFrom(start)} needs quotes here`, start);
  return text;
}

/** How many digits of a second the current time has. */
function parsePrecision(parser: Parser, type?: SqlType): number {
  if (!parser.at('(')) return 0;
  const precision = parser.parenthesized(() => (parser.at(')') ? undefined : parser.wholeNumber()));
  if (precision === undefined) parser.dorisRefuses('write the current time without empty brackets');
  else if (type?.kind === 'datetime' && precision > type.scale)
    parser.dorisRefuses(`a DATETIME(${type.scale}) cannot default to ${precision} digits of a second`);
  return precision ?? 0;
}

function parseDefault(parser: Parser, type: SqlType): ColumnDefault | undefined {
  if (parser.accept('NULL')) return undefined;
  const named = parser.skip('PI', 'E', 'BITMAP_EMPTY');
  if ((named === 'PI' || named === 'E') && type.kind !== 'double')
    parser.dorisRefuses(`only a DOUBLE can default to ${named}`);
  if (named) return { kind: 'text', text: NAMED_DEFAULTS[named] };
  const clock = parser.accept('CURRENT_TIMESTAMP', 'CURRENT_DATE');
  if (!clock) return { kind: 'text', text: parseValueText(parser, /^-?[\d.]+$/) };
  const fitting = type.kind === 'date' ? 'CURRENT_DATE' : 'CURRENT_TIMESTAMP';
  if (clock !== fitting) parser.dorisRefuses(`a column of this type needs ${fitting} in place of ${clock}`);
  return { kind: 'now', scale: parsePrecision(parser, type) };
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

function parseRarerAttribute(parser: Parser): Partial<ColumnDefinition> | undefined {
  parser.refuse('PRIMARY KEY');
  const word = parser.skip('KEY', 'QUANTILE_UNION', 'GENERIC', 'GENERATED ALWAYS', 'AS', 'AUTO_INCREMENT', 'ON UPDATE');
  if (!word) return undefined;
  if (/UNION|GENERIC/.test(word)) parser.lacks(word);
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
      parsePrecision(parser);
      return { isSetOnUpdate: true };
    default:
      return { aggregation: word.toLowerCase() as Aggregation };
  }
}

function parseAttribute(parser: Parser, type: SqlType): Partial<ColumnDefinition> | undefined {
  const aggregation = parser.skip('SUM', 'MIN', 'MAX', 'REPLACE', 'REPLACE_IF_NOT_NULL', 'BITMAP_UNION', 'HLL_UNION');
  if (aggregation) return { aggregation: aggregation.toLowerCase() as Aggregation };
  const nullability = parser.accept('NOT NULL', 'NULL');
  if (nullability) return { isNullable: nullability === 'NULL' };
  if (parser.accept('DEFAULT')) return { default: parseDefault(parser, type) };
  if (parser.accept('COMMENT')) return { comment: parser.string() };
  if (parser.at('NONE')) parser.dorisRefuses('NONE is no aggregation, so leave it out');
  return parser.skip('NONE') ? {} : parseRarerAttribute(parser);
}

function checkAttributeOrder(parser: Parser, name: string, firstTokens: readonly Token[]): void {
  let latest = -1;
  for (const { key, start } of firstTokens) {
    const rank = ATTRIBUTE_ORDER.findIndex(([, starts]) => starts.test(key));
    if (rank >= 0 && rank <= latest) {
      const rule = rank === latest ? 'can stand only once' : `must come before ${ATTRIBUTE_ORDER[latest]![0]}`;
      parser.dorisRefuses(`in column ${name}, ${ATTRIBUTE_ORDER[rank]![0]} ${rule}`, start);
    }
    latest = Math.max(latest, rank);
  }
}

export function parseColumn(parser: Parser): ColumnDefinition {
  const { start } = parser.peek();
  const [name, type] = [parser.name('a column name'), parseType(parser)];
  let column: ColumnDefinition = {
    name,
    type,
    isNullable: !SKETCH_FAMILIES.includes(familyOf(type) ?? ''),
  };
  const firstTokens: Token[] = [];
  for (;;) {
    const [first, attribute] = [parser.peek(), parseAttribute(parser, type)];
    if (!attribute) break;
    firstTokens.push(first);
    column = { ...column, ...attribute };
  }
  checkAttributeOrder(parser, name, firstTokens);
  if ('default' in column && !column.default && !column.isNullable && !familyOf(type))
    parser.dorisRefuses(`column ${name} is NOT NULL, so it cannot have DEFAULT NULL`, start);
  return column;
}

function parseIndexMethod(parser: Parser): string {
  if (!parser.accept('USING')) return 'INVERTED';
  const { start } = parser.peek();
  const method = parser.anyName('a kind of index').toUpperCase();
  if (!INDEX_METHODS.includes(method)) parser.dorisRefuses(`write USING INVERTED in place of USING ${method}`, start);
  return method;
}

/** What follows the name of an index, or that of its table in CREATE INDEX. */
export function parseIndexBody(parser: Parser): Omit<IndexDefinition, 'name' | 'ifNotExists'> {
  return {
    columns: parser.nameList(),
    method: parseIndexMethod(parser),
    properties: optionalProperties(parser),
    comment: parser.accept('COMMENT') ? parser.string() : '',
  };
}

export function parseIndex(parser: Parser): IndexDefinition {
  parser.expect('INDEX');
  return { ifNotExists: parser.skip('IF NOT EXISTS') !== undefined, name: parser.name(), ...parseIndexBody(parser) };
}
