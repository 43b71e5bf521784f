/** Settles each field's decimal mark and its order of day and month from a survey, or refuses to. */
import { refused } from '#shared/errors';
import { isInteger, isNumeric, isTemporal, type SqlType } from '#shared/types';
import { quoteName } from '#shared/values/format';
import { readNumber } from './numbers.ts';
import type { DateOrder, DecimalMark, ReadOptions } from './options.ts';
import { describeFault, type Source } from './source.ts';
import type { Evidence, Example, FieldProfile } from './survey.ts';

/** What is left out is not known yet. */
export interface Convention {
  readonly decimal?: DecimalMark;
  readonly dateOrder?: DateOrder;
}

export interface SurveyedField {
  readonly name: string;
  /** Undefined for a field that is not loaded. */
  readonly type?: SqlType;
  readonly profile: FieldProfile;
}

const DECIMAL_HINT = 'say which with --decimal point or --decimal comma';
const ORDER_HINT = 'say which with --date-order dmy or --date-order mdy';

type Refuse = (example: Example, cause: string) => Error;

/** The reading that a field's own values prove. Values against it become bad rows, unless they leave others in doubt. */
function proven<T extends string>(evidence: Evidence<T>, a: T, b: T, refuse: Refuse, hint: string): T | undefined {
  const [forA, forB] = [evidence.of(a), evidence.of(b)];
  if (!forA || !forB) return forA ? a : forB && b;
  if (!evidence.of('either') && forA.count !== forB.count) return forA.count > forB.count ? a : b;
  const [first, second] = forA.line < forB.line ? [forA, forB] : [forB, forA];
  throw refuse(
    second,
    `written the other way round from ${JSON.stringify(first.value)} on line ${first.line}; ${hint}`,
  );
}

function settleOrder({ profile }: SurveyedField, refuse: Refuse): DateOrder {
  const order = proven(profile.orders, 'dmy', 'mdy', refuse, ORDER_HINT);
  const doubt = profile.orders.of('either');
  // Those who write dates with points put the day first.
  if (order || !doubt || /^\d+\./.test(doubt.value)) return order ?? 'dmy';
  throw refuse(doubt, `ambiguous date: no value in the column tells day from month; ${ORDER_HINT}`);
}

function settleMark(source: Source, field: SurveyedField, all: readonly SurveyedField[], refuse: Refuse): DecimalMark {
  const mark = proven(field.profile.marks, 'point', 'comma', refuse, DECIMAL_HINT);
  const doubt = field.profile.marks.of('either');
  if (mark || !doubt) return mark ?? 'point';
  const elsewhere = (['point', 'comma'] as const).filter((one) =>
    all.some(({ type, profile }) => type && isNumeric(type) && profile.marks.of(one)),
  );
  if (elsewhere.length === 1) return elsewhere[0]!;
  // Semicolons hint at a decimal comma. Elsewhere 1.234 is a plain fraction, and 1,234 a plain whole number.
  const isPlain = doubt.value.includes('.') !== isInteger(field.type!);
  if (isPlain && elsewhere.length === 0 && source.separator !== ';') return 'point';
  const readings = `${readNumber(doubt.value, 'point')} or ${readNumber(doubt.value, 'comma')}`;
  throw refuse(doubt, `ambiguous number: it may be ${readings}; ${DECIMAL_HINT}`);
}

export function settleConventions(
  source: Source,
  fields: readonly SurveyedField[],
  options: ReadOptions,
): Convention[] {
  return fields.map((field) => {
    const refuse: Refuse = (example, cause) =>
      refused(describeFault(source, { ...example, column: field.name, cause }));
    if (field.type && isNumeric(field.type))
      return { decimal: options.decimal ?? settleMark(source, field, fields, refuse) };
    if (field.type && isTemporal(field.type)) return { dateOrder: options.dateOrder ?? settleOrder(field, refuse) };
    return {};
  });
}

/** What is worth telling the user about a field. */
export function describeConvention({ name, profile }: SurveyedField, { decimal, dateOrder }: Convention): string[] {
  const hasOrder = dateOrder && (profile.orders.of(dateOrder) ?? profile.orders.of('either'));
  if (hasOrder) return [`${quoteName(name)} has the ${dateOrder === 'dmy' ? 'day' : 'month'} first`];
  const hasMark = decimal === 'comma' || (decimal && profile.marks.of('either')?.value.includes(','));
  return hasMark ? [`${quoteName(name)} has a decimal ${decimal}`] : [];
}
