/** The share of rows that predicates let through, from statistics. Predicates on different columns count as independent. */
import { conjunctsOf } from '#compiler/logical/expressions';
import { positionOf } from '#compiler/statistics/doris/estimate';
import { groupBy, sumOf, uniqueBy } from '#shared/collections';
import { type Call, type Column, type ColumnId, columnsOf, type Expr, isCall, type Literal } from '#shared/plan/expr';
import { isInteger, isText, type SqlType } from '#shared/types';
import { daysFromCivil } from '#shared/values/calendar';
import type { Guess } from './basis.ts';
import { guessAbout, guessesAt, type Relation, type Values, valuesOf, withRows, withValues } from './relation.ts';

const UNKNOWN_SHARE = 1 / 3;
const COMPARISON_SHARE = 0.5;
const PATTERN_SHARE = 0.1;

interface Narrowing {
  readonly share: number;
  readonly guesses: readonly Guess[];
  /** The columns that are left with other values. */
  readonly narrowed?: readonly (readonly [ColumnId, Values])[];
}

export const placeOf = (value: Literal['value'] | undefined, type: SqlType): number | undefined =>
  value === null || value === undefined || isText(type) ? undefined : positionOf(value, type);

/** The least distance between two values, for the types whose ranges are counted in whole values. */
export const stepOf = (type: SqlType): number => Number(isInteger(type) || type.kind === 'date');

const uncast = (expr: Expr): Expr =>
  isCall(expr, '$cast') && expr.args[0]!.kind === 'column' && isInteger(expr.args[0]!.type) && !isText(expr.type)
    ? expr.args[0]!
    : expr;

const isRange = (predicate: Expr): predicate is Call =>
  isCall(predicate, '<', '<=', '>', '>=') &&
  uncast(predicate.args[0]!).kind === 'column' &&
  predicate.args[1]!.kind === 'literal';

function unknown(predicate: Expr, input: Relation, share: number): Narrowing {
  const origins = columnsOf([predicate]).flatMap((column) => valuesOf(column, input).origin ?? []);
  const isOnOneTable = origins.length > 0 && origins.every(({ scan }) => scan === origins[0]!.scan);
  return { share, guesses: isOnOneTable ? [guessAbout(origins[0]!, 'a sample')] : [] };
}

const DAY_DIGITS = /^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$/;

/** A number that is no day, such as 20261200, counts as one nearby. */
function dayOfDigits(digits: number): number {
  const [year, month, day] = [Math.floor(digits / 10_000), Math.floor(digits / 100) % 100, digits % 100];
  if (month < 1 || month > 12) return daysFromCivil(month < 1 ? year : year + 1, 1, 1);
  return daysFromCivil(year, month, Math.min(day, 31));
}

/** Days that are kept as yyyyMMdd leave most numbers between their bounds unused. */
const areWrittenDays = ({ min = 0, max = 0, domain }: Values): boolean =>
  DAY_DIGITS.test(String(min)) &&
  DAY_DIGITS.test(String(max)) &&
  domain <= 2 * (dayOfDigits(max) - dayOfDigits(min) + 1);

/** All the bounds on one column together, since each cuts off its own end. */
function withinBounds(bounds: readonly Call[], input: Relation): Narrowing {
  const column = uncast(bounds[0]!.args[0]!) as Column;
  const values = valuesOf(column, input);
  if (values.min === undefined || values.max === undefined) {
    const share = UNKNOWN_SHARE ** Math.min(2, bounds.length);
    if (isText(column.type) || !values.origin) return unknown(bounds[0]!, input, share);
    return { share, guesses: [guessAbout(values.origin, 'min_value and max_value')] };
  }
  const step = stepOf(column.type);
  let [min, max] = [values.min, values.max];
  for (const { name, args } of bounds) {
    const { value, type } = args[1] as Literal;
    const [bound, gap] = [placeOf(value, type) ?? NaN, name.endsWith('=') ? 0 : step];
    if (name.startsWith('<')) max = Math.min(max, bound - gap);
    else min = Math.max(min, bound + gap);
  }
  const scale = isInteger(column.type) && areWrittenDays(values) ? dayOfDigits : (place: number): number => place;
  const width = scale(values.max) - scale(values.min) + step;
  const kept = width > 0 ? (scale(max) - scale(min) + step) / width : 1;
  const part = max >= min ? Math.min(1, Math.max(kept, 1 / values.domain)) : 0;
  const hotValues = values.hotValues?.filter(({ value }) => {
    const place = placeOf(value, column.type)!;
    return place >= min && place <= max;
  });
  const share = coldShare(values) * part + sumOf(hotValues ?? [], (hot) => hot.share);
  const after = { ...values, min, max, nullShare: 0, distinct: values.distinct * part, domain: values.domain * part };
  return { share, guesses: [], narrowed: [[column.id, { ...after, hotValues: rescaled(hotValues, share) }]] };
}

/** Of the rows that have neither NULL nor a hot value. */
const coldShare = ({ nullShare, hotValues = [] }: Values): number =>
  Math.max(0, 1 - nullShare - sumOf(hotValues, ({ share }) => share));

const rescaled = (hotValues: Values['hotValues'], kept: number): Values['hotValues'] =>
  hotValues?.map(({ value, share }) => ({ value, share: share / (kept || 1) }));

/** A value that a query asks for is taken to exist, since bounds are often older than the rows. */
function among(subject: Expr, listed: readonly Literal[], input: Relation): Narrowing {
  const values = valuesOf(subject, input);
  const options = uniqueBy(listed, ({ value }) => value).filter(({ value }) => value !== null);
  const hotValues = values.hotValues?.filter((hot) => options.some(({ value }) => value === hot.value)) ?? [];
  const coldCount = Math.max(1, values.domain - (values.hotValues?.length ?? 0));
  const share =
    sumOf(hotValues, (hot) => hot.share) +
    coldShare(values) * Math.min(1, (options.length - hotValues.length) / coldCount);
  if (subject.kind !== 'column') return unknown(subject, input, Math.max(share, Math.min(1, options.length / 100)));
  const distinct = Math.min(values.distinct, options.length);
  const places = options.flatMap(({ value, type }) => placeOf(value, type) ?? []).sort((a, b) => a - b);
  const after = { ...values, distinct, domain: distinct, nullShare: 0, min: places[0], max: places.at(-1) };
  return {
    share,
    guesses: guessesAt(values, 'ndv'),
    narrowed: [[subject.id, { ...after, hotValues: rescaled(hotValues, share) }]],
  };
}

function anyOf(branches: readonly Expr[], input: Relation): Narrowing {
  const parts = branches.map((branch) => ({ branch, ...allOf(conjunctsOf(branch), input) }));
  const guesses = parts.flatMap((part) => part.guesses);
  // Branches on the same columns are written so as not to overlap.
  const byColumns = groupBy(parts, ({ branch }) =>
    String([...new Set(columnsOf([branch]).map(({ id }) => id))].sort()),
  );
  const shares = [...byColumns.values()].map((own) =>
    Math.min(
      1,
      sumOf(own, ({ share }) => share),
    ),
  );
  const share = 1 - shares.reduce((none, one) => none * (1 - one), 1);
  const byBranch = parts.map(({ narrowed }) => new Map(narrowed));
  const narrowed = [...byBranch[0]!.keys()].flatMap((id): [ColumnId, Values][] => {
    const [before, own] = [input.columns.get(id), byBranch.flatMap((one) => one.get(id) ?? [])];
    if (!before || own.length < parts.length) return [];
    const [distinct, domain] = (['distinct', 'domain'] as const).map((figure) =>
      Math.min(
        before[figure],
        sumOf(own, (values) => values[figure]),
      ),
    ) as [number, number];
    return [[id, { ...before, distinct, domain, hotValues: undefined }]];
  });
  return { share, guesses, narrowed };
}

function oneOf(predicate: Expr, input: Relation): Narrowing {
  if (predicate.kind === 'literal') return { share: Number(predicate.value === true), guesses: [] };
  if (predicate.kind === 'column') return unknown(predicate, input, COMPARISON_SHARE);
  const [subject, ...others] = predicate.args.map(uncast) as [Expr, ...Expr[]];
  switch (predicate.name) {
    case '$and':
      return allOf(predicate.args, input);
    case '$or':
      return anyOf(predicate.args, input);
    case '$not':
    case '!=': {
      const negated = predicate.name === '!=' ? { ...predicate, name: '=' } : subject;
      const { share, guesses } = allOf([negated], input);
      const [column] = isCall(negated, 'isnull') ? negated.args : [];
      if (column?.kind !== 'column') return { share: 1 - share, guesses: share > PATTERN_SHARE ? guesses : [] };
      return { share: 1 - share, guesses: [], narrowed: [[column.id, { ...valuesOf(column, input), nullShare: 0 }]] };
    }
    case '=':
    case '<=>':
    case '$in': {
      if (others.every((other) => other.kind === 'literal')) return among(subject, others, input);
      const sides = [subject, others[0]!].map((side) => valuesOf(side, input));
      const share = Math.min(1, others.length / Math.max(...sides.map(({ domain }) => domain)));
      return { share, guesses: sides.flatMap((values) => guessesAt(values, 'ndv')) };
    }
    case 'isnull': {
      const values = valuesOf(subject, input);
      return values.origin && !values.origin.isGuessed
        ? { share: values.nullShare, guesses: [] }
        : unknown(predicate, input, values.nullShare || PATTERN_SHARE);
    }
    case '<':
    case '<=':
    case '>':
    case '>=':
      return unknown(predicate, input, COMPARISON_SHARE);
    default:
      return unknown(predicate, input, predicate.name === 'like' ? PATTERN_SHARE : UNKNOWN_SHARE);
  }
}

function narrowingsOf(predicates: readonly Expr[], input: Relation): Narrowing[] {
  const groups = groupBy(predicates, (one) => (isRange(one) ? (uncast(one.args[0]!) as Column).id : one));
  return [...groups.values()].map((own) => (own.every(isRange) ? withinBounds(own, input) : oneOf(own[0]!, input)));
}

/** Of two predicates on one column, one mostly follows from the other. */
function combined(parts: readonly Narrowing[]): Narrowing {
  const byColumn = [...groupBy(parts, (part) => (part.narrowed?.length === 1 ? part.narrowed[0]![0] : part)).values()];
  return {
    share: byColumn.reduce((share, own) => share * Math.min(...own.map((part) => part.share)), 1),
    guesses: parts.flatMap(({ guesses }) => guesses),
    // The strictest comes last, and so wins in a map.
    narrowed: parts.toSorted((a, b) => b.share - a.share).flatMap(({ narrowed = [] }) => narrowed),
  };
}

export const allOf = (predicates: readonly Expr[], input: Relation): Narrowing =>
  combined(narrowingsOf(predicates, input));

/** `known` replaces the share that the statistics give, with the guesses that it rests on. */
export function filtered(input: Relation, predicates: readonly Expr[], known?: Narrowing): Relation {
  if (predicates.length === 0 && !known) return input;
  const estimated = allOf(predicates, input);
  const { share, guesses } = known ?? estimated;
  const rows = input.rows * share;
  const narrowed = estimated.narrowed!.map(
    ([id, values]) => [id, { ...values, distinct: Math.min(rows, values.distinct) }] as const,
  );
  return withValues(withRows(input, rows, guesses), narrowed);
}
