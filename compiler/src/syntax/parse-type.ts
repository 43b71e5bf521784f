import { refused, unsupported } from '#shared/errors';
import {
  BIGINT,
  BOOLEAN,
  DATE,
  DOUBLE,
  FLOAT,
  INT,
  LARGEINT,
  MAX_DECIMAL_DIGITS,
  MAX_VARCHAR_BYTES,
  SMALLINT,
  type SqlType,
  STRING,
  TINYINT,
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
};
const UNSUPPORTED_TYPES =
  'ARRAY MAP STRUCT JSON JSONB VARIANT BITMAP HLL QUANTILE_STATE AGG_STATE IPV4 IPV6 TIME TIMESTAMP DATEV1 DATETIMEV1 DECIMALV2 VARBINARY'.split(
    ' ',
  );
const MAX_CHAR_BYTES = 255;

function within(value: number, least: number, most: number, what: string): number {
  if (value < least || value > most) throw refused(`${what} must be from ${least} to ${most}, not ${value}`);
  return value;
}

export function parseType(parser: Parser, isCast = false): SqlType {
  const { key } = parser.peek();
  if (UNSUPPORTED_TYPES.includes(key)) throw unsupported(`the type ${key}`);
  const signedness = isCast ? parser.skip('SIGNED', 'UNSIGNED') : undefined;
  if (signedness) {
    parser.skip('INTEGER', 'INT');
    return signedness === 'SIGNED' ? BIGINT : LARGEINT;
  }
  if (!(key in PLAIN_TYPES) && !/^(DECIMAL(V3)?|NUMERIC|DATETIME(V2)?|(VAR)?CHAR)$/.test(key))
    throw parser.fail('a type');
  parser.advance();
  const [first, second] = parser.at('(')
    ? parser.parenthesized(() => (parser.skip('*') ? [] : parser.list(() => parser.wholeNumber())))
    : [];
  parser.refuse('UNSIGNED');

  if (key in PLAIN_TYPES) return PLAIN_TYPES[key]!;
  if (key.startsWith('DATETIME'))
    return { kind: 'datetime', scale: within(first ?? 0, 0, 6, 'The scale of a DATETIME') };
  if (key.endsWith('CHAR') && isCast && first === undefined) return STRING;
  if (key === 'CHAR') return { kind: 'char', length: within(first ?? 1, 1, MAX_CHAR_BYTES, 'The length of a CHAR') };
  if (key === 'VARCHAR')
    return {
      kind: 'varchar',
      length: within(first ?? MAX_VARCHAR_BYTES, 1, MAX_VARCHAR_BYTES, 'The length of a VARCHAR'),
    };
  const precision = within(first ?? MAX_DECIMAL_DIGITS, 1, MAX_DECIMAL_DIGITS, 'The precision of a DECIMAL');
  return {
    kind: 'decimal',
    precision,
    scale: within(second ?? (first === undefined ? 9 : 0), 0, precision, 'The scale of a DECIMAL'),
  };
}
