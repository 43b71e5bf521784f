/** The functions of TIME, which is a time of day or a length of time. A result beyond its range is cut to that. */
import {
  BIGINT,
  DOUBLE,
  INT,
  isInteger,
  type SqlType,
  STRING,
  scaleOf,
  TIME,
  TIME_MICROS,
  type Value,
} from '../types.ts';
import { MAX_TIME, MICROS_PER_SECOND, timeOfDay } from '../values/calendar.ts';
import { absolute } from '../values/decimal.ts';
import { formatTimeByPattern } from './date-patterns.ts';
import { checkedResult, dateTimeOf, scaleOfArgument } from './dates.ts';
import { type Resolver, type ScalarFunction, takes } from './definition.ts';

const bounded = (micros: bigint): bigint => (micros > MAX_TIME ? MAX_TIME : micros < -MAX_TIME ? -MAX_TIME : micros);

/** For a function that takes both. Text is a TIME only if it is in quotes and looks like one. */
export function timeOrDateTime(type: SqlType, constant?: Value): SqlType {
  const isTime = type.kind === 'time' || (typeof constant === 'string' && /^[+-]?\d{1,3}:[\d:.]{1,30}$/.test(constant));
  return { kind: isTime ? 'time' : 'datetime', scale: scaleOfArgument(type, constant) };
}

/** Of DATETIMEs, with their digits. */
const givesTime =
  (arity: number): Resolver =>
  (types, constants) => {
    if (types.length !== arity) return undefined;
    const type = dateTimeOf(types, constants, ...types.keys());
    return { args: types.map(() => type), result: { kind: 'time', scale: scaleOf(type) } };
  };

const shifting: Resolver = (types, constants) => {
  if (types.length !== 2) return undefined;
  const scale = scaleOf(dateTimeOf(types, constants, 0, 1));
  const result: SqlType = {
    kind: timeOrDateTime(types[0]!, constants[0]).kind === 'time' ? 'time' : 'datetime',
    scale,
  };
  return { args: [result, { kind: 'time', scale }], result };
};

function shifter(name: string, sign: bigint, resolve = shifting): ScalarFunction {
  return {
    names: [name],
    resolve,
    evaluate: ([start, time = 0n]: [bigint, bigint?], { result }) =>
      result.kind === 'time' ? bounded(start + sign * time) : checkedResult(start + sign * time, result, name),
  };
}

/** The last parameter is seconds: whole ones give a TIME without a fraction. */
const takesSeconds =
  (...others: SqlType[]): Resolver =>
  (types, constants) => {
    const isWhole = types.length > 0 && isInteger(types.at(-1)!);
    return takes([...others, isWhole ? BIGINT : DOUBLE], isWhole ? TIME : TIME_MICROS)(types, constants);
  };

function microsOfSeconds(seconds: bigint | number): bigint {
  if (typeof seconds === 'bigint') return seconds * MICROS_PER_SECOND;
  return BigInt(Math.sign(seconds) * Math.round(Math.min(Math.abs(seconds) * 1e6, Number(MAX_TIME))));
}

function makeTime([hours, minutes, seconds]: [bigint, bigint, bigint | number]): Value {
  if (minutes < 0n || minutes > 59n || seconds < 0 || seconds >= 60) return null;
  const size = (absolute(hours) * 60n + minutes) * 60n * MICROS_PER_SECOND + microsOfSeconds(seconds);
  return bounded(hours < 0n ? -size : size);
}

export const TIMES: readonly ScalarFunction[] = [
  { names: ['time'], resolve: givesTime(1), evaluate: ([micros]: [bigint]) => timeOfDay(micros) },
  { names: ['timediff'], resolve: givesTime(2), evaluate: ([end, start]: [bigint, bigint]) => bounded(end - start) },
  shifter('add_time', 1n),
  shifter('sub_time', -1n),
  shifter('timestamp', 1n, (types, constants) => {
    if (types.length < 1 || types.length > 2) return undefined;
    const result = dateTimeOf(types, constants, ...types.keys());
    return { args: types.map((_, at) => (at === 0 ? result : { kind: 'time', scale: scaleOf(result) })), result };
  }),
  { names: ['maketime'], resolve: takesSeconds(BIGINT, BIGINT), evaluate: makeTime },
  {
    names: ['sec_to_time'],
    resolve: takesSeconds(),
    evaluate: ([seconds]: [bigint | number]) => bounded(microsOfSeconds(seconds)),
  },
  {
    names: ['time_to_sec'],
    resolve: takes([TIME_MICROS], INT),
    evaluate: ([micros]: [bigint]) => micros / MICROS_PER_SECOND,
  },
  {
    names: ['time_format'],
    resolve: (types, constants) => {
      if (types.length !== 2) return undefined;
      const isDateTime =
        typeof constants[0] === 'string' &&
        timeOrDateTime(types[0]!, constants[0]).kind === 'datetime' &&
        /\d-/.test(constants[0]);
      return { args: [isDateTime ? dateTimeOf(types, constants, 0) : TIME_MICROS, STRING], result: STRING };
    },
    evaluate: ([micros, pattern]: [bigint, string], { args }) =>
      formatTimeByPattern(args[0]!.kind === 'time' ? micros : timeOfDay(micros), pattern) ?? null,
  },
];
