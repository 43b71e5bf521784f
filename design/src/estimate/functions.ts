/** How many results a function can have, such as the months in a range of times or the branches of a CASE. */
import { positionOf } from '#compiler/statistics/doris/estimate';
import { sumOf } from '#shared/collections';
import type { Call, Expr } from '#shared/plan/expr';
import { isNumeric, isTemporal, type SqlType } from '#shared/types';
import { MICROS_PER_DAY } from '#shared/values/calendar';

interface Bounds {
  readonly min?: number;
  readonly max?: number;
}

interface Argument extends Bounds {
  readonly domain: number;
}

interface Results extends Bounds {
  /** Infinity if the function keeps different arguments apart, and left out if nothing is known of it. */
  readonly most?: number;
  /** For a function of a time, the stretches of its argument within which it does not change. */
  readonly periods?: number;
}

/** For a part of a time, how many values it takes in turn and how long each lasts. */
const CYCLES = new Map<string, readonly [length: number, unit: string]>([
  ['quarter', [4, 'quarter']],
  ['month', [12, 'month']],
  ['monthname', [12, 'month']],
  ['week', [53, 'week']],
  ['weekofyear', [53, 'week']],
  ['dayofyear', [366, 'day']],
  ['day', [31, 'day']],
  ['dayofweek', [7, 'day']],
  ['weekday', [7, 'day']],
  ['dayname', [7, 'day']],
  ['hour', [24, 'hour']],
  ['minute', [60, 'minute']],
  ['second', [60, 'second']],
]);
const UNIT_DAYS = new Map(
  Object.entries({
    year: 365,
    quarter: 91,
    month: 30.4,
    week: 7,
    day: 1,
    hour: 1 / 24,
    minute: 1 / 1440,
    second: 1 / 86_400,
  }),
);
const FUNCTION_UNITS = new Map(
  Object.entries({ date: 'day', to_days: 'day', to_monday: 'week', yearweek: 'week', last_day: 'month', year: 'year' }),
);
/** The finest comes first. */
const PATTERN_UNITS: readonly (readonly [RegExp, string])[] = [
  [/%[fsSTr]|ss/, 'second'],
  [/%i/, 'minute'],
  [/%[HhIkl]/, 'hour'],
  [/%[deDjaWw]|dd/, 'day'],
  [/%[UuVv]/, 'week'],
  [/%[mcbM]/, 'month'],
  [/%[YyXx]/, 'year'],
];
const KEEPS_APART = /^(\+|-|\*|\/|concat|concat_ws|lower|upper|trim|md5|abs|unix_timestamp|.*cast|.*_(add|sub))$/;

const textAmong = (args: readonly Expr[]): string =>
  String(args.flatMap((arg) => (arg.kind === 'literal' && typeof arg.value === 'string' ? arg.value : [])));

const numberOf = (expr: Expr | undefined): number =>
  expr?.kind === 'literal' && expr.value !== null && isNumeric(expr.type) ? positionOf(expr.value, expr.type) : NaN;

export const placesPerDay = (type: SqlType): number => (type.kind === 'date' ? 1 : Number(MICROS_PER_DAY));

/** The unit of time that the function cuts its argument down to. */
function unitOf({ name, args, type }: Call): string | undefined {
  if (name === 'date_trunc') return textAmong(args).toLowerCase();
  if (name === 'date_format') return PATTERN_UNITS.find(([pattern]) => pattern.test(textAmong(args)))?.[1];
  return name.endsWith('cast') && type.kind === 'date' ? 'day' : (FUNCTION_UNITS.get(name) ?? CYCLES.get(name)?.[1]);
}

function periodsOf(call: Call, args: readonly Argument[]): Results | undefined {
  const at = call.args.findIndex(({ type }) => isTemporal(type));
  const unitDays = UNIT_DAYS.get(unitOf(call) ?? '');
  if (at < 0 || unitDays === undefined) return undefined;
  const [{ type }, { min, max, domain }] = [call.args[at]!, args[at]!];
  if (min === undefined || max === undefined) return { most: type.kind === 'date' ? 1 + domain / unitDays : undefined };
  const [first, last] = [min / placesPerDay(type), max / placesPerDay(type)];
  const most = 1 + Math.floor((last - first) / unitDays);
  if (!isTemporal(call.type)) return { most };
  return { most, min: Math.floor(first) * placesPerDay(call.type), max: Math.floor(last) * placesPerDay(call.type) };
}

/** Arithmetic with a constant moves the bounds, and rounding leaves the whole numbers between them. */
function numbersOf({ name, args }: Call, { min = NaN, max = NaN }: Argument): Results | undefined {
  const constant = numberOf(args[1]);
  const between = (a: number, b: number, step: number): Results | undefined =>
    Number.isFinite(a + b)
      ? { min: Math.min(a, b), max: Math.max(a, b), most: step > 0 ? 1 + Math.floor(Math.abs(b - a) / step) : Infinity }
      : undefined;
  switch (name) {
    case '%':
    case 'pmod':
      return Number.isNaN(constant) ? undefined : { most: Math.max(1, Math.abs(constant)) };
    case '+':
      return between(min + constant, max + constant, 0);
    case '-':
      return between(min - constant, max - constant, 0);
    case '*':
      return between(min * constant, max * constant, 0);
    case '/':
    case '$div':
      return between(min / constant, max / constant, Number(name === '$div'));
    case 'floor':
    case 'ceil':
    case 'round':
    case 'truncate':
      return between(min, max, 10 ** -(args.length > 1 ? constant : 0));
    default:
      return undefined;
  }
}

export function resultsOf(call: Call, args: readonly Argument[]): Results {
  const { name, type } = call;
  const choiceOf = (isResult: (index: number) => boolean): Results => ({
    most: sumOf(
      args.filter((_, index) => isResult(index)),
      ({ domain }) => domain,
    ),
  });
  if (type.kind === 'boolean') return { most: 2 };
  if (name === 'if' || name === '$case') return choiceOf((index) => index % 2 === 1 || index === args.length - 1);
  if (['coalesce', 'greatest', 'least', 'nullif'].includes(name)) return choiceOf(() => true);
  const { most, ...bounds } = periodsOf(call, args) ?? {};
  const cycle = CYCLES.get(name)?.[0];
  if (most !== undefined || cycle)
    return { ...bounds, periods: most, most: Math.min(most ?? Infinity, cycle ?? Infinity) };
  const numbers = args[0] && isNumeric(call.args[0]!.type) ? numbersOf(call, args[0]) : undefined;
  return numbers ?? { most: KEEPS_APART.test(name) ? Infinity : undefined };
}
