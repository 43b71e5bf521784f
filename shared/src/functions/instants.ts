/** The functions that a time zone bears on: times to and from a count since 1970, and from one zone to another. */
import { refused } from '../errors.ts';
import {
  BIGINT,
  DATETIME_MICROS,
  decimalType,
  INT,
  isText,
  powerOfTen,
  type SqlType,
  STRING,
  scaleOf,
  TINYINT,
  type Value,
} from '../types.ts';
import { type CivilTime, civilTime, floorDivide, withinCalendar } from '../values/calendar.ts';
import { excerpt } from '../values/format.ts';
import { findTimeZone, type TimeZone, timeZoneOf } from '../values/time-zone.ts';
import { formatByPattern } from './date-patterns.ts';
import { checkedResult, dateTimeOf, type Moment, takesMoment, toMicros, UNIT_MICROS } from './dates.ts';
import { type ScalarFunction, type Signature, takes } from './definition.ts';

const SECONDS_WITH_FRACTION = decimalType(18, 6);

const instantOf = (moment: Moment, { settings }: Signature): bigint =>
  timeZoneOf(settings?.timeZone).instant(toMicros(moment));

/** Undefined before 1970 and after 9999. */
function localTimeOf(instant: bigint, { settings }: Signature): bigint | undefined {
  // A day too late is left to the check after the shift, and anything later is more than Intl takes.
  if (instant < 0n || withinCalendar(instant - UNIT_MICROS.day!) === undefined) return undefined;
  return withinCalendar(timeZoneOf(settings?.timeZone).localTime(instant));
}

const localTimeOfSeconds = (seconds: bigint, signature: Signature): bigint | undefined =>
  localTimeOf(seconds * powerOfTen(6 - scaleOf(signature.args[0]!)), signature);

function countsOf(unit: string, scale: number): ScalarFunction[] {
  const [size, name] = [UNIT_MICROS[unit]!, `from_${unit}`];
  return [
    {
      names: [name],
      resolve: takes([BIGINT], { kind: 'datetime', scale }),
      evaluate: ([count]: [bigint], signature) =>
        checkedResult(localTimeOf(count * size, signature), signature.result, name),
    },
    {
      names: [`${unit}_timestamp`],
      resolve: takes([DATETIME_MICROS], BIGINT),
      evaluate: ([micros]: [bigint], signature) => floorDivide(instantOf(micros, signature), size),
    },
  ];
}

function partOfSeconds(field: keyof CivilTime, param: SqlType, result: SqlType): ScalarFunction {
  return {
    names: [`${field}_from_unixtime`],
    resolve: takes([param], result),
    evaluate: ([seconds]: [bigint], signature) => {
      const micros = localTimeOfSeconds(seconds, signature);
      return micros === undefined ? null : BigInt(civilTime(micros)[field]);
    },
  };
}

function knownZone(name: string): TimeZone {
  const zone = findTimeZone(name);
  if (!zone) throw refused(`convert_tz knows no time zone '${excerpt(name)}'`);
  return zone;
}

function formatSeconds([seconds, pattern]: [bigint, string?], signature: Signature): Value {
  const micros = localTimeOfSeconds(seconds, signature);
  const standard = signature.args[0]!.kind === 'decimal' ? '%Y-%m-%d %T.%f' : '%Y-%m-%d %T';
  return micros === undefined ? null : formatByPattern(micros, pattern ?? standard);
}

const IN_SESSION_ZONE: readonly ScalarFunction[] = [
  {
    names: ['unix_timestamp'],
    resolve: (types, constants) => {
      const countType = (moment: SqlType): SqlType => {
        if (isText(types[0]!)) return SECONDS_WITH_FRACTION;
        return moment.kind === 'date' ? BIGINT : decimalType(12 + scaleOf(moment), scaleOf(moment));
      };
      return takesMoment([], countType)(types, constants);
    },
    evaluate: ([moment]: [Moment], signature) => {
      const instant = instantOf(moment, signature);
      return instant < 0n ? 0n : instant / powerOfTen(6 - scaleOf(signature.result));
    },
  },
  {
    names: ['from_unixtime'],
    resolve: (types, constants) =>
      takes(
        [['decimal', 'float', 'double'].includes(types[0]?.kind ?? '') ? SECONDS_WITH_FRACTION : BIGINT, STRING],
        STRING,
        1,
      )(types, constants),
    evaluate: formatSeconds,
  },
  ...countsOf('second', 0),
  ...countsOf('millisecond', 3),
  ...countsOf('microsecond', 6),
  partOfSeconds('hour', BIGINT, TINYINT),
  partOfSeconds('minute', BIGINT, TINYINT),
  partOfSeconds('second', BIGINT, TINYINT),
  partOfSeconds('microsecond', SECONDS_WITH_FRACTION, INT),
];

export const INSTANTS: readonly ScalarFunction[] = [
  ...IN_SESSION_ZONE.map((entry) => ({ ...entry, readsSession: true })),
  {
    names: ['convert_tz'],
    resolve: (types, constants) => {
      const result = types.length === 3 ? dateTimeOf(types, constants, 0) : undefined;
      return result && { args: [result, STRING, STRING], result };
    },
    evaluate: ([micros, from, to]: [bigint, string, string], { result }) =>
      checkedResult(knownZone(to).localTime(knownZone(from).instant(micros)), result, 'convert_tz'),
  },
];
