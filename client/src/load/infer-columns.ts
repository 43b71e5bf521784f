/** Chooses the columns of a new table: for each, a type that holds every value of every file. */

import { refused } from '#shared/errors';
import { isHiddenName } from '#shared/files/hidden-columns';
import {
  BIGINT,
  BOOLEAN,
  DATE,
  DOUBLE,
  decimalType,
  isExact,
  isNumeric,
  isTemporal,
  isText,
  LARGEINT,
  MAX_DECIMAL_DIGITS,
  MAX_VARCHAR_BYTES,
  type SqlType,
  STRING,
  sameType,
  scaleOf,
} from '#shared/types';
import { quoteName } from '#shared/values/format';
import { listed, namedFields, nameFinder, SKIPPED, typeNamed } from './columns.ts';
import { settleConventions } from './conventions.ts';
import type { LoadOptions } from './options.ts';
import { refusedAt, type Source } from './source.ts';
import type { Digits, FieldProfile } from './survey.ts';

export interface NewColumn {
  readonly name: string;
  readonly type: SqlType;
  /** From `--type`. */
  readonly givenType?: string;
  /** Of its longest value as text. */
  readonly maxBytes: number;
}

export interface SurveyedFile {
  readonly source: Source;
  readonly profiles: readonly FieldProfile[];
}

/** One file's share of a column. */
interface Part {
  readonly source: Source;
  readonly index: number;
  readonly profile: FieldProfile;
  readonly declared?: SqlType;
}

/** Only its name tells a column of dates such as 20220325 from one of eight-digit numbers. */
const DATE_NAME = /date|datum|日期|(?:^|[\W_])(?:dt|ds|day|on|at)$|day$/i;

/** With room to spare, since later loads may bring longer values. */
export function textType(maxBytes: number): SqlType {
  if (maxBytes > MAX_VARCHAR_BYTES) return STRING;
  return { kind: 'varchar', length: Math.min(MAX_VARCHAR_BYTES, Math.max(255, maxBytes * 2)) };
}

function familyOf(name: string, { source, profile, declared }: Part): 'number' | 'date' | 'boolean' | 'text' {
  if (declared)
    return isNumeric(declared) ? 'number' : isTemporal(declared) ? 'date' : isText(declared) ? 'text' : 'boolean';
  const { values, numbers, literals, dates, booleans } = profile.counts;
  if (dates === values && (numbers < values || DATE_NAME.test(name))) return 'date';
  // JSON has numbers and booleans of its own, so what it puts in quotes is text.
  if (source.kind === 'json' && literals === 0) return 'text';
  if (numbers === values && !profile.hasCode) return 'number';
  return booleans === values ? 'boolean' : 'text';
}

function numberType(parts: readonly Part[], digitsOf: (part: Part) => Digits): SqlType {
  const whole = Math.max(...parts.map((part) => digitsOf(part).whole));
  const fraction = Math.max(
    ...parts.map((part) => Math.max(digitsOf(part).fraction, scaleOf(part.declared ?? BIGINT))),
  );
  if (parts.some(({ profile, declared }) => profile.hasExponent || (declared && !isExact(declared)))) return DOUBLE;
  if (whole + fraction > MAX_DECIMAL_DIGITS) return fraction > 0 ? DOUBLE : textType(whole * 2);
  if (fraction === 0) return parts.some(({ profile }) => profile.exceedsBigint) ? LARGEINT : BIGINT;
  return decimalType(whole + fraction <= 18 ? 18 : MAX_DECIMAL_DIGITS, fraction);
}

/** `digitsOf` depends on decimal marks, which are only settled for columns already known to be numbers. */
function typeOf(name: string, all: readonly Part[], digitsOf: (part: Part) => Digits): SqlType {
  const { declared } = all[0]!;
  const isAgreed = declared && all.every((part) => part.declared && sameType(part.declared, declared));
  if (isAgreed && !isText(declared) && declared.kind !== 'null') return declared;
  const parts = all.filter(({ profile }) => profile.counts.values > 0);
  const families = new Set(parts.map((part) => familyOf(name, part)));
  if (families.size !== 1 || families.has('text')) return textType(maxBytesOf(all));
  if (families.has('number')) return numberType(parts, digitsOf);
  if (families.has('boolean')) return BOOLEAN;
  const scales = parts.flatMap(({ profile }) => profile.secondDigits ?? []);
  return scales.length === 0 ? DATE : { kind: 'datetime', scale: Math.min(6, Math.ceil(Math.max(...scales) / 3) * 3) };
}

const maxBytesOf = (parts: readonly Part[]): number => Math.max(...parts.map(({ profile }) => profile.maxBytes));

function gatherParts(files: readonly SurveyedFile[], options: LoadOptions): { name: string; parts: Part[] }[] {
  const columns: { name: string; parts: Part[] }[] = [];
  for (const { source, profiles } of files) {
    const findEarlier = nameFinder(columns);
    const seen = new Set<string>();
    for (const [index, field] of namedFields(source, options).entries()) {
      if (field.name === '' || field.name === SKIPPED || isHiddenName(field.name.trim())) continue;
      const name = field.name.replace(/[\s\p{Cc}]+/gu, ' ').trim();
      if (seen.has(name.toLowerCase()))
        throw refusedAt(
          source.name,
          undefined,
          `two fields are named ${quoteName(name)}; name each field with --columns`,
        );
      seen.add(name.toLowerCase());
      const part = { source, index, profile: profiles[index]!, declared: field.type };
      const earlier = findEarlier(name);
      if (earlier) earlier.parts.push(part);
      else columns.push({ name, parts: [part] });
    }
  }
  return columns;
}

export function inferColumns(
  files: readonly SurveyedFile[],
  options: LoadOptions,
  note: (text: string) => void,
): NewColumn[] {
  const columns = gatherParts(files, options);
  if (columns.length === 0)
    throw refusedAt(files[0]!.source.name, undefined, 'there are no fields to make columns from');
  const find = nameFinder(columns);
  const givenTypes = new Map(
    options.type?.map(([name, type]) => {
      if (!find(name)) throw refused(`--type names ${quoteName(name)}, but the columns are ${listed(columns)}`);
      return [find(name), type];
    }),
  );
  const typesBy = (digitsOf: (part: Part) => Digits): SqlType[] =>
    columns.map((column) =>
      givenTypes.has(column) ? typeNamed(givenTypes.get(column)!) : typeOf(column.name, column.parts, digitsOf),
    );

  // Taken for fractions at first, so that 1,234 is not read as a whole number merely because that reading was tried.
  const drafts = typesBy(() => ({ whole: 1, fraction: 1 }));
  const conventions = new Map(
    files.map(({ source, profiles }) => {
      const fields = profiles.map((profile) => {
        const position = columns.findIndex(({ parts }) => parts.some((part) => part.profile === profile));
        return { name: columns[position]?.name ?? '', type: drafts[position], profile };
      });
      return [source, settleConventions(source, fields, options)];
    }),
  );
  const types = typesBy(
    ({ source, index, profile }) => profile.digits[conventions.get(source)![index]!.decimal ?? 'point'],
  );

  return columns.map((column, position) => {
    const { name, parts } = column;
    const type = types[position]!;
    const spoilt = parts.find(
      ({ profile: { firstWord, counts } }) => firstWord && Math.max(counts.numbers, counts.dates) * 2 > counts.values,
    );
    if (spoilt && isText(type) && !givenTypes.has(column) && !spoilt.declared) {
      const { line, value } = spoilt.profile.firstWord!;
      note(
        `${spoilt.source.name}: ${quoteName(name)} is text because line ${line} has ${JSON.stringify(value)}; see --null and --type`,
      );
    }
    return { name, type, givenType: givenTypes.get(column), maxBytes: maxBytesOf(parts) };
  });
}
