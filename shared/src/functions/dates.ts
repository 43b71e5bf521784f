/** Date and time functions. A result outside the years 0 to 9999 is NULL. */
import { refused } from '../errors.ts';
import {
  BIGINT,
  DATE,
  DATETIME,
  DATETIME_MICROS,
  INT,
  SMALLINT,
  type SqlType,
  STRING,
  TINYINT,
  type Value,
} from '../types.ts';
import {
  type CivilTime,
  civilTime,
  daysFromCivil,
  daysInMonth,
  daysOfMicros,
  floorDivide,
  MICROS_PER_DAY,
  MICROS_PER_SECOND,
  MIN_DAY,
  microsFromCivil,
  microsOfDays,
  weekday,
  withinCalendar,
} from '../values/calendar.ts';
import { excerpt } from '../values/format.ts';
import { timeZoneOf } from '../values/time-zone.ts';
import {
  DAY_NAMES,
  dayOfYear,
  formatByPattern,
  isoWeek,
  MONTH_NAMES,
  parseByPattern,
  patternHasTime,
  sundayWeek,
} from './date-patterns.ts';
import { asTemporal, type Resolver, type ScalarFunction, takes } from './definition.ts';

/** A DATE's days or a DATETIME's microseconds. */
type Moment = number | bigint;

const UNIT_MICROS: Readonly<Record<string, bigint>> = {
  microsecond: 1n,
  second: MICROS_PER_SECOND,
  minute: 60n * MICROS_PER_SECOND,
  hour: 3600n * MICROS_PER_SECOND,
  day: MICROS_PER_DAY,
  week: 7n * MICROS_PER_DAY,
};
const UNIT_MONTHS: Readonly<Record<string, number>> = { month: 1, quarter: 3, year: 12 };

export const INTERVAL_UNITS: readonly string[] = [...Object.keys(UNIT_MICROS), ...Object.keys(UNIT_MONTHS)];

const toMicros = (moment: Moment): bigint => (typeof moment === 'number' ? microsOfDays(moment) : moment);

function asResult(micros: bigint | undefined, type: SqlType): Value {
  if (micros === undefined || withinCalendar(micros) === undefined) return null;
  return type.kind === 'date' ? daysOfMicros(micros) : micros;
}

/** A DATE or DATETIME, then other parameters. */
function takesMoment(others: readonly SqlType[], resultOf: (moment: SqlType) => SqlType): Resolver {
  return (types, constants) => {
    if (types.length !== others.length + 1) return undefined;
    // Text that is written without a fraction should not gain six zeros.
    const text = constants[0];
    const moment = typeof text === 'string' && !/:\d+\.\d/.test(text) ? DATETIME : asTemporal(types[0]!);
    return { args: [moment, ...others], result: resultOf(moment) };
  };
}

function part(
  names: readonly string[],
  result: SqlType,
  read: (time: CivilTime, days: number) => number | string,
): ScalarFunction {
  return {
    names,
    resolve: takesMoment([], () => result),
    evaluate: ([moment]: [Moment]) => {
      const value = read(civilTime(toMicros(moment)), daysOfMicros(toMicros(moment)));
      return typeof value === 'string' ? value : BigInt(value);
    },
  };
}

function addMonths(micros: bigint, count: number): bigint | undefined {
  const time = civilTime(micros);
  const months = time.year * 12 + time.month - 1 + count;
  const [year, month] = [Math.floor(months / 12), (months % 12) + 1];
  return microsFromCivil({ ...time, year, month, day: Math.min(time.day, daysInMonth(year, month)) });
}

function adder(unit: string, suffix: 'add' | 'sub', aliases: readonly string[]): ScalarFunction {
  const isBelowDay = (UNIT_MICROS[unit] ?? MICROS_PER_DAY) < MICROS_PER_DAY;
  const resultOf = (moment: SqlType): SqlType => {
    if (unit === 'microsecond') return DATETIME_MICROS;
    return isBelowDay && moment.kind === 'date' ? DATETIME : moment;
  };
  return {
    names: [`${unit}s_${suffix}`, ...aliases],
    resolve: takesMoment([BIGINT], resultOf),
    evaluate: ([moment, amount]: [Moment, bigint], { result }) => {
      const count = suffix === 'add' ? amount : -amount;
      const months = UNIT_MONTHS[unit];
      const micros = toMicros(moment);
      return asResult(months ? addMonths(micros, Number(count) * months) : micros + count * UNIT_MICROS[unit]!, result);
    },
  };
}

function wholeMonthsBetween(earlier: bigint, later: bigint): number {
  if (later < earlier) return -wholeMonthsBetween(later, earlier);
  const [from, to] = [civilTime(earlier), civilTime(later)];
  const intoMonth = (micros: bigint, time: CivilTime): bigint =>
    micros - microsOfDays(daysFromCivil(time.year, time.month, 1));
  return (to.year - from.year) * 12 + to.month - from.month - (intoMonth(later, to) < intoMonth(earlier, from) ? 1 : 0);
}

function differ(unit: string): ScalarFunction {
  return {
    names: [`${unit}s_diff`],
    resolve: takes([DATETIME_MICROS, DATETIME_MICROS], BIGINT),
    evaluate: ([end, start]: [bigint, bigint]) => {
      const months = UNIT_MONTHS[unit];
      return months ? BigInt(Math.trunc(wholeMonthsBetween(start, end) / months)) : (end - start) / UNIT_MICROS[unit]!;
    },
  };
}

function truncate(micros: bigint, unit: string): bigint {
  if (!INTERVAL_UNITS.includes(unit))
    throw refused(`date_trunc takes one of ${INTERVAL_UNITS.join(', ')}, not '${excerpt(unit)}'`);
  const days = daysOfMicros(micros);
  if (unit === 'week') return microsOfDays(days - weekday(days));
  const months = UNIT_MONTHS[unit];
  if (!months) return floorDivide(micros, UNIT_MICROS[unit]!) * UNIT_MICROS[unit]!;
  const { year, month } = civilTime(micros);
  return microsOfDays(daysFromCivil(year, month - ((month - 1) % months), 1));
}

const ADD_ALIASES: Readonly<Record<string, string[]>> = { day: ['date_add', 'adddate'], month: ['add_months'] };

export const DATES: readonly ScalarFunction[] = [
  part(['year'], SMALLINT, (time) => time.year),
  part(['quarter'], TINYINT, (time) => Math.ceil(time.month / 3)),
  part(['month'], TINYINT, (time) => time.month),
  part(['day', 'dayofmonth'], TINYINT, (time) => time.day),
  part(['hour'], TINYINT, (time) => time.hour),
  part(['minute'], TINYINT, (time) => time.minute),
  part(['second'], TINYINT, (time) => time.second),
  part(['microsecond'], INT, (time) => time.microsecond),
  part(['dayofweek'], TINYINT, (_, days) => ((weekday(days) + 1) % 7) + 1),
  part(['weekday'], TINYINT, (_, days) => weekday(days)),
  part(['dayofyear'], SMALLINT, (_, days) => dayOfYear(days)),
  part(['week'], TINYINT, (_, days) => sundayWeek(days)),
  part(['weekofyear'], TINYINT, (_, days) => isoWeek(days)),
  part(['yearweek'], INT, (_, days) => {
    // A week belongs to the year of its Sunday.
    const sunday = days - ((weekday(days) + 1) % 7);
    return civilTime(microsOfDays(sunday)).year * 100 + sundayWeek(sunday);
  }),
  part(['dayname'], STRING, (_, days) => DAY_NAMES[weekday(days)]!),
  part(['monthname'], STRING, (time) => MONTH_NAMES[time.month - 1]!),
  part(['to_days'], INT, (_, days) => days - MIN_DAY),
  ...INTERVAL_UNITS.flatMap((unit) => [
    adder(unit, 'add', ADD_ALIASES[unit] ?? []),
    adder(unit, 'sub', unit === 'day' ? ['date_sub', 'subdate'] : []),
    differ(unit),
  ]),
  { names: ['date', 'to_date'], resolve: takes([DATE], DATE), evaluate: ([days]: [number]) => days },
  {
    names: ['datediff'],
    resolve: takes([DATE, DATE], INT),
    evaluate: ([end, start]: [number, number]) => BigInt(end - start),
  },
  {
    names: ['to_monday'],
    resolve: takes([DATE], DATE),
    evaluate: ([days]: [number]) => asResult(microsOfDays(days - weekday(days)), DATE),
  },
  {
    names: ['makedate'],
    resolve: takes([INT, INT], DATE),
    evaluate: ([year, day]: [bigint, bigint]) =>
      day < 1n || year < 0n || year > 9999n
        ? null
        : asResult(microsOfDays(daysFromCivil(Number(year), 1, 1) + Number(day) - 1), DATE),
  },
  {
    names: ['last_day'],
    resolve: takes([DATE], DATE),
    evaluate: ([days]: [number]) => {
      const { year, month } = civilTime(microsOfDays(days));
      return daysFromCivil(year, month + 1, 0);
    },
  },
  {
    // The unit may come first or second.
    names: ['date_trunc'],
    resolve: (types, constants) => {
      const resolve = takesMoment([STRING], (moment) => moment);
      if (!INTERVAL_UNITS.includes(String(constants[0]).toLowerCase())) return resolve(types, constants);
      const swapped = resolve(types.toReversed(), constants.toReversed());
      return swapped && { ...swapped, args: swapped.args.toReversed() };
    },
    evaluate: (args: (Moment | string)[], { result }) => {
      const [moment, unit] = (typeof args[0] === 'string' ? args.toReversed() : args) as [Moment, string];
      return asResult(truncate(toMicros(moment), unit.toLowerCase()), result);
    },
  },
  {
    names: ['timestamp'],
    resolve: takesMoment([], (moment) => (moment.kind === 'date' ? DATETIME : moment)),
    evaluate: ([moment]: [Moment]) => toMicros(moment),
  },
  {
    names: ['from_days'],
    resolve: takes([INT], DATE),
    evaluate: ([days]: [bigint]) => asResult(microsOfDays(Number(days) + MIN_DAY), DATE),
  },
  {
    names: ['date_format'],
    resolve: takesMoment([STRING], () => STRING),
    evaluate: ([moment, pattern]: [Moment, string]) => formatByPattern(toMicros(moment), pattern),
  },
  {
    names: ['str_to_date'],
    resolve: (types, constants) => {
      const pattern = constants[1];
      if (typeof pattern !== 'string' || pattern.includes('%f'))
        return takes([STRING, STRING], DATETIME_MICROS)(types, constants);
      return takes([STRING, STRING], patternHasTime(pattern) ? DATETIME : DATE)(types, constants);
    },
    evaluate: ([text, pattern]: [string, string], { result }) => asResult(parseByPattern(text, pattern), result),
  },
  {
    names: ['unix_timestamp'],
    resolve: takesMoment([], () => BIGINT),
    readsSession: true,
    evaluate: ([moment]: [Moment], { settings }) => {
      const instant = timeZoneOf(settings?.timeZone).instant(toMicros(moment));
      return instant < 0n ? 0n : instant / MICROS_PER_SECOND;
    },
  },
  {
    names: ['from_unixtime'],
    resolve: takes([BIGINT, STRING], STRING, 1),
    readsSession: true,
    evaluate: ([seconds, pattern = '%Y-%m-%d %T']: [bigint, string?], { settings }) => {
      const instant = seconds < 0n ? undefined : withinCalendar(seconds * MICROS_PER_SECOND);
      const micros =
        instant === undefined ? undefined : withinCalendar(timeZoneOf(settings?.timeZone).localTime(instant));
      return micros === undefined ? null : formatByPattern(micros, pattern);
    },
  },
];
