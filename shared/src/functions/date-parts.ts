/** The parts of a date or time: its year, week, hour and so on. */
import { BIGINT, INT, SMALLINT, type SqlType, STRING, TINYINT } from '../types.ts';
import {
  type CivilTime,
  civilDate,
  civilTime,
  dayNumber,
  daysOfMicros,
  MICROS_PER_SECOND,
  timeOfDay,
  weekday,
} from '../values/calendar.ts';
import { type CalendarNames, calendarNames } from '../values/calendar-names.ts';
import { absolute } from '../values/decimal.ts';
import { dayOfYear } from './date-patterns.ts';
import { type Moment, takesMoment, toMicros, UNIT_MICROS } from './dates.ts';
import type { ScalarFunction } from './definition.ts';
import { timeOrDateTime } from './times.ts';
import { ISO_MODE, weekNumber, yearAndWeek } from './weeks.ts';

function part(
  names: readonly string[],
  result: SqlType,
  read: (time: CivilTime, days: number) => number,
): ScalarFunction {
  return {
    names,
    resolve: takesMoment([], () => result),
    evaluate: ([moment]: [Moment]) => BigInt(read(civilTime(toMicros(moment)), daysOfMicros(toMicros(moment)))),
  };
}

/** Also of a TIME, without its sign. `perNext` is how many of the unit make the next one. */
function clockPart(unit: string, result: SqlType, perNext?: bigint): ScalarFunction {
  return {
    names: [unit],
    resolve: (types, constants) => {
      const type = types.length === 1 ? timeOrDateTime(types[0]!, constants[0]) : undefined;
      return type && { args: [type], result: type.kind === 'time' && !perNext ? INT : result };
    },
    evaluate: ([micros]: [bigint], { args }) => {
      const count = (args[0]!.kind === 'time' ? absolute(micros) : timeOfDay(micros)) / UNIT_MICROS[unit]!;
      return perNext ? count % perNext : count;
    },
  };
}

function namer(name: string, read: (names: CalendarNames, days: number) => string): ScalarFunction {
  return {
    names: [name],
    resolve: takesMoment([], () => STRING),
    readsSession: true,
    evaluate: ([moment]: [Moment], { settings }) =>
      read(calendarNames(settings?.locale), daysOfMicros(toMicros(moment))),
  };
}

function byWeekMode(name: string, result: SqlType, read: (days: number, mode: number) => number): ScalarFunction {
  return {
    names: [name],
    resolve: takesMoment([INT], () => result, 1),
    evaluate: ([moment, mode = 0n]: [Moment, bigint?]) =>
      BigInt(read(daysOfMicros(toMicros(moment)), Number(mode & 7n))),
  };
}

export const DATE_PARTS: readonly ScalarFunction[] = [
  part(['century'], SMALLINT, (time) => Math.max(1, Math.ceil(time.year / 100))),
  part(['year'], SMALLINT, (time) => time.year),
  part(['quarter'], TINYINT, (time) => Math.ceil(time.month / 3)),
  part(['month'], TINYINT, (time) => time.month),
  part(['day', 'dayofmonth'], TINYINT, (time) => time.day),
  clockPart('hour', TINYINT),
  clockPart('minute', TINYINT, 60n),
  clockPart('second', TINYINT, 60n),
  clockPart('microsecond', INT, MICROS_PER_SECOND),
  part(['dayofweek', 'dow'], TINYINT, (_, days) => ((weekday(days) + 1) % 7) + 1),
  part(['weekday'], TINYINT, (_, days) => weekday(days)),
  part(['dayofyear', 'doy'], SMALLINT, (_, days) => dayOfYear(days)),
  part(['weekofyear'], TINYINT, (_, days) => weekNumber(days, ISO_MODE)),
  part(['year_of_week', 'yow'], SMALLINT, (_, days) => yearAndWeek(days, ISO_MODE).year),
  byWeekMode('week', TINYINT, weekNumber),
  byWeekMode('yearweek', INT, (days, mode) => {
    const { year, week } = yearAndWeek(days, mode);
    return year * 100 + week;
  }),
  namer('dayname', (names, days) => names.days[weekday(days)]!),
  namer('monthname', (names, days) => names.months[civilDate(days).month - 1]!),
  part(['to_days'], INT, (_, days) => dayNumber(days)),
  part(
    ['to_seconds'],
    BIGINT,
    ({ hour, minute, second }, days) => ((dayNumber(days) * 24 + hour) * 60 + minute) * 60 + second,
  ),
];
