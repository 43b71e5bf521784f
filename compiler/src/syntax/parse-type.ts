import { refused, unsupported } from '#shared/errors';
import {
  arrayType,
  BIGINT,
  BITMAP,
  BOOLEAN,
  DATE,
  DOUBLE,
  FLOAT,
  HLL,
  INT,
  isOpaque,
  JSON_TYPE,
  LARGEINT,
  MAX_DECIMAL_DIGITS,
  MAX_VARCHAR_BYTES,
  mapType,
  type OpaqueType,
  opaqueType,
  SMALLINT,
  type SqlType,
  STRING,
  structType,
  TINYINT,
  typeName,
  VARBINARY,
} from '#shared/types';
import type { Parser } from './parser.ts';

/** Types whose `(n)`, as in `int(11)`, is only a display width. */
const PLAIN_TYPES: Readonly<Record<string, SqlType>> = {
  BOOLEAN,
  BOOL: BOOLEAN,
  TINYINT,
  SMALLINT,
  INT,
  INTEGER: INT,
  BIGINT,
  LARGEINT,
  FLOAT,
  DOUBLE,
  DATE,
  DATEV2: DATE,
  STRING,
  TEXT: STRING,
  JSON: JSON_TYPE,
  JSONB: JSON_TYPE,
  BITMAP,
  HLL,
  VARBINARY,
};
/** The types that the engine lacks. */
const OPAQUE_FAMILIES = ['VARIANT', 'QUANTILE_STATE', 'AGG_STATE', 'IPV4', 'IPV6', 'TIMESTAMPTZ'];
/** Types that Doris stored in another way once. They stand for the types that took their place. */
const SUCCESSORS: Readonly<Record<string, string>> = { DATEV1: 'DATE', DATETIMEV1: 'DATETIME', DECIMALV2: 'DECIMAL' };
const DISABLED_TYPES = ['DATEV1', 'DECIMALV2'];
const DORIS_SPELLINGS: Readonly<Record<string, string>> = { BOOL: 'BOOLEAN', NUMERIC: 'DECIMAL' };
const MAX_WIDE_DECIMAL_DIGITS = 76;
const DECIMALV2_DIGITS = 9;
const MAX_CHAR_BYTES = 255;

function within(value: number, least: number, most: number, what: string): number {
  if (value < least || value > most) throw refused(`${what} must be from ${least} to ${most}, not ${value}`);
  return value;
}

function parseSizes(parser: Parser): number[] {
  if (!parser.at('(')) return [];
  return parser.parenthesized(() => (parser.skip('*') ? [] : parser.list(() => parser.wholeNumber())));
}

type Members = NonNullable<OpaqueType['members']>;

function parseMembers(parser: Parser, family: string): Members {
  const member = (name: string): Members[number] => ({ name, type: parser.nested(() => parseType(parser)) });
  if (family === 'array') return [member('element')];
  if (family === 'map') {
    const key = member('key');
    parser.expect(',');
    return [key, member('value')];
  }
  return parser.list(() => {
    const name = parser.anyName('a field name').toLowerCase();
    parser.expect(':');
    const field = member(name);
    if (parser.skip('COMMENT')) parser.string();
    return field;
  });
}

/** What VARIANT and AGG_STATE have in their angle brackets bears on no plan, so it is kept as text. */
function bracketedText(parser: Parser): string {
  const { start } = parser.peek();
  let depth = 0;
  do {
    if (parser.peek().kind === 'end' || parser.at(';')) throw parser.fail("'>'");
    const { key } = parser.advance();
    if (key === '<') depth++;
    else if (key === '>' || key === '>>') depth -= key.length;
  } while (depth > 0);
  return parser.textFrom(start);
}

function parseOpaqueType(parser: Parser): OpaqueType {
  const { key } = parser.advance();
  const family = key.toLowerCase();
  parser.lacks(`the type ${key}`);
  if (parser.at('<')) return opaqueType(family, family + bracketedText(parser));
  const sizes = parseSizes(parser);
  return opaqueType(family, sizes.length > 0 ? `${family}(${sizes})` : family);
}

/** It is opaque if one of its members is. */
function parseNestedType(parser: Parser): SqlType {
  const family = parser.advance().key.toLowerCase();
  parser.expect('<');
  const members = parseMembers(parser, family);
  parser.closeAngleBracket();
  const repeated = members.find(({ name }, index) => members.findIndex((other) => other.name === name) < index);
  if (repeated) throw refused(`A STRUCT has two fields named ${repeated.name}`);
  const [first, second] = members.map(({ type }) => type);
  const type =
    family === 'array' ? arrayType(first!) : family === 'map' ? mapType(first!, second!) : structType(members);
  return members.some((member) => isOpaque(member.type)) ? { ...opaqueType(family, typeName(type)), members } : type;
}

export function parseType(parser: Parser, isCast = false): SqlType {
  const written = parser.peek().key;
  if (written === 'TIMESTAMP') throw unsupported('the type TIMESTAMP');
  if (['ARRAY', 'MAP', 'STRUCT'].includes(written)) return parseNestedType(parser);
  if (OPAQUE_FAMILIES.includes(written)) return parseOpaqueType(parser);
  if (!isCast && DISABLED_TYPES.includes(written))
    parser.dorisRefuses(`its default settings allow no ${written} column, which Colo makes a ${SUCCESSORS[written]}`);
  const key = written === 'CHARACTER' ? 'CHAR' : (SUCCESSORS[written] ?? written);
  const signedness = isCast ? parser.skip('SIGNED', 'UNSIGNED') : undefined;
  if (signedness) {
    parser.skip('INTEGER', 'INT');
    return signedness === 'SIGNED' ? BIGINT : LARGEINT;
  }
  if (!(key in PLAIN_TYPES) && !/^(DECIMAL(V3)?|NUMERIC|(DATE)?TIME(V2)?|(VAR)?CHAR)$/.test(key))
    throw parser.fail('a type');
  if (key in DORIS_SPELLINGS) parser.dorisRefuses(`write ${DORIS_SPELLINGS[key]} in place of ${key}`);
  parser.advance();
  const [first = written === 'DECIMALV2' ? DECIMALV2_DIGITS : undefined, second] = parseSizes(parser);
  parser.refuse('UNSIGNED');

  if (key in PLAIN_TYPES) return PLAIN_TYPES[key]!;
  if (key.startsWith('DATETIME'))
    return { kind: 'datetime', scale: within(first ?? 0, 0, 6, 'The scale of a DATETIME') };
  if (key.startsWith('TIME')) return { kind: 'time', scale: within(first ?? 0, 0, 6, 'The scale of a TIME') };
  if (key.endsWith('CHAR') && isCast && first === undefined) return STRING;
  if (key === 'CHAR') return { kind: 'char', length: within(first ?? 1, 1, MAX_CHAR_BYTES, 'The length of a CHAR') };
  if (key === 'VARCHAR')
    return {
      kind: 'varchar',
      length: within(first ?? MAX_VARCHAR_BYTES, 1, MAX_VARCHAR_BYTES, 'The length of a VARCHAR'),
    };
  if (first !== undefined && first > MAX_DECIMAL_DIGITS && first <= MAX_WIDE_DECIMAL_DIGITS) {
    parser.onGap(refused(`The precision of a DECIMAL must be from 1 to ${MAX_DECIMAL_DIGITS}, not ${first}`));
    return opaqueType('decimal256', `decimal(${first},${second ?? 0})`);
  }
  const precision = within(first ?? MAX_DECIMAL_DIGITS, 1, MAX_DECIMAL_DIGITS, 'The precision of a DECIMAL');
  return {
    kind: 'decimal',
    precision,
    scale: within(second ?? (first === undefined ? 9 : 0), 0, precision, 'The scale of a DECIMAL'),
  };
}
