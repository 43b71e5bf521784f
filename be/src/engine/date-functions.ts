/** The kernels of the functions of dates. */

import { expandPattern, patternHasTime } from '#shared/functions/date-patterns';
import { ROUNDING_UNITS } from '#shared/functions/date-rounding';
import { INTERVAL_UNITS, UNIT_MICROS, UNIT_MONTHS, UNITS } from '#shared/functions/dates';
import { DATE, DATETIME_MICROS, isTemporal, laneOf, powerOfTen, STRING, scaleOf } from '#shared/types';
import { timeZoneOf } from '#shared/values/time-zone';
import { castVector, formatMoments } from './casts.ts';
import {
  type FunctionKernel,
  type KernelCall,
  type KernelTable,
  literalArg,
  produce,
  produceOrNull,
} from './kernel-call.ts';
import { OPERATIONS } from './number-functions.ts';
import { writeValues } from './values.ts';
import { type Vector, vectorOf } from './vector.ts';

/** In the order of the kernel's numbers for them. */
const DATE_PARTS = ['year', 'quarter', 'month', 'day', 'dayofyear', 'weekday', 'dayofweek'];
/** Each with the unit that it counts within. */
const CLOCK_PARTS = { hour: 'day', minute: 'hour', second: 'minute', microsecond: 'second' };
/** These ignore the time of day. Days repeat, so their definitions run once for each. */
const OF_THE_DAY = ['century', 'week', 'weekofyear', 'yearweek', 'year_of_week', 'dayname', 'monthname', 'to_days'];
const MAX_PATTERN_LENGTH = 100;
/** A larger period might not fit the kernel's integers. */
const MAX_PERIOD_UNITS = 1_000_000n;
const PRINTABLE = /^(?:[^%]|%[YymcdeHkisf])*$/;
const READABLE = /^(?=.*%Y)(?=.*%m)(?=.*%d)(?:[ -$&-~]|%[YmdHis])*$/;

const daysOf = ({ arena, arg, count }: KernelCall): Vector => castVector(arena, '$cast', arg(0), DATE, count);

const datePart =
  (part: number): FunctionKernel =>
  (kernelCall) => {
    const days = daysOf(kernelCall);
    return produce(kernelCall, [days], (out) =>
      kernelCall.arena.kernels.datePart(part, days.values, kernelCall.count, out),
    );
  };

const ofTheDay: FunctionKernel = (kernelCall) => kernelCall.byDefinition(daysOf(kernelCall));

const clockPart =
  (unit: string, period: string): FunctionKernel =>
  (kernelCall) => {
    const { arena, count, arg } = kernelCall;
    if (arg(0).type.kind !== 'datetime') return undefined;
    return produce(kernelCall, [arg(0)], (out) =>
      arena.kernels.clockPart(arg(0).values, count, UNIT_MICROS[unit]!, UNIT_MICROS[period]!, out),
    );
  };

const shift =
  (unit: string, sign: 1 | -1): FunctionKernel =>
  (kernelCall) => {
    const { call, arena, count, arg } = kernelCall;
    const [moments, amounts] = [arg(0), arg(1)];
    const [micros, months] = [(UNIT_MICROS[unit] ?? 0n) * BigInt(sign), (UNIT_MONTHS[unit] ?? 0) * sign];
    const lane = laneOf(call.type);
    return produceOrNull(kernelCall, [moments, amounts], (out, invalid) =>
      arena.kernels.shiftMoments(
        moments.lane,
        moments.values,
        amounts.values,
        count,
        micros,
        months,
        lane,
        out,
        invalid,
      ),
    );
  };

const difference =
  (unit: string): FunctionKernel =>
  (kernelCall) => {
    const { arena, count, arg } = kernelCall;
    return produce(kernelCall, [arg(0), arg(1)], (out) =>
      arena.kernels.diffMoments(
        arg(0).values,
        arg(1).values,
        count,
        UNIT_MICROS[unit] ?? 0n,
        UNIT_MONTHS[unit] ?? 0,
        out,
      ),
    );
  };

const daysBetween: FunctionKernel = (kernelCall) => {
  const { arena, count, arg } = kernelCall;
  return produce(kernelCall, [arg(0), arg(1)], (out) =>
    arena.kernels.calculateInt32(OPERATIONS.subtract, arg(0).values, arg(1).values, count, out),
  );
};

function roundToPeriod(
  kernelCall: KernelCall,
  moments: Vector,
  unit: string,
  units: bigint,
  isUp = false,
): Vector | undefined {
  const [micros, months] = [(UNIT_MICROS[unit] ?? 0n) * units, (UNIT_MONTHS[unit] ?? 0) * Number(units)];
  return produce(kernelCall, [moments], (out) =>
    kernelCall.arena.kernels.floorMoments(
      moments.lane,
      moments.values,
      kernelCall.count,
      isUp ? micros - 1n : 0n,
      micros,
      months,
      out,
    ),
  );
}

const truncation: FunctionKernel = (kernelCall) => {
  const momentIndex = isTemporal(kernelCall.call.args[0]!.type) ? 0 : 1;
  const unit = literalArg(kernelCall, 1 - momentIndex);
  if (typeof unit !== 'string' || !INTERVAL_UNITS.includes(unit.toLowerCase())) return undefined;
  return roundToPeriod(kernelCall, kernelCall.arg(momentIndex), unit.toLowerCase(), 1n);
};

const rounding =
  (unit: string, isUp: boolean): FunctionKernel =>
  (kernelCall) => {
    const { args } = kernelCall.call;
    const units =
      args.length === 1 ? 1n : args.length === 2 && args[1]!.type.kind === 'int' && literalArg(kernelCall, 1);
    if (typeof units !== 'bigint' || units < 1n || units > MAX_PERIOD_UNITS) return undefined;
    return roundToPeriod(kernelCall, kernelCall.arg(0), unit, units, isUp);
  };

/** The second argument, if it is a short literal. */
function patternOf(kernelCall: KernelCall): string | undefined {
  const pattern = literalArg(kernelCall, 1);
  return typeof pattern === 'string' && pattern.length <= MAX_PATTERN_LENGTH ? expandPattern(pattern) : undefined;
}

const dateFormat: FunctionKernel = (kernelCall) => {
  const { call, arena, count, arg } = kernelCall;
  const pattern = patternOf(kernelCall);
  if (pattern === undefined) return undefined;
  if (PRINTABLE.test(pattern)) return formatMoments(arena, arg(0), pattern, call.type, count);
  return patternHasTime(pattern) || pattern.includes('%p') ? undefined : ofTheDay(kernelCall);
};

const textToDate: FunctionKernel = (kernelCall) => {
  const { call, arena, count, arg } = kernelCall;
  const pattern = patternOf(kernelCall);
  if (pattern === undefined || !READABLE.test(pattern)) return undefined;
  const [text, view] = [arg(0), writeValues(arena, STRING, [pattern]).values];
  return produce(kernelCall, [text], (out) =>
    arena.kernels.readMoments(text.values, text.nulls, count, view, laneOf(call.type), out),
  );
};

const unixTimestamp: FunctionKernel = (kernelCall) => {
  const { call, arena, count, arg } = kernelCall;
  const { fixedOffset } = timeZoneOf(call.settings?.timeZone);
  if (fixedOffset === undefined) return undefined;
  const unit = powerOfTen(6 - scaleOf(call.type));
  return produce(kernelCall, [arg(0)], (out) =>
    arena.kernels.momentsToEpoch(arg(0).lane, arg(0).values, count, fixedOffset, unit, out),
  );
};

const fromUnixTime: FunctionKernel = (kernelCall) => {
  const { call, arena, count, arg } = kernelCall;
  const { fixedOffset } = timeZoneOf(call.settings?.timeZone);
  const seconds = arg(0);
  const standard = `%Y-%m-%d %H:%i:%s${seconds.type.kind === 'decimal' ? '.%f' : ''}`;
  const pattern = call.args.length === 1 ? standard : patternOf(kernelCall);
  if (fixedOffset === undefined || pattern === undefined || !PRINTABLE.test(pattern)) return undefined;
  const unit = powerOfTen(6 - scaleOf(seconds.type));
  const { values, nulls } = produceOrNull(kernelCall, [seconds], (out, invalid) =>
    arena.kernels.epochToMoments(seconds.values, count, fixedOffset, unit, out, invalid),
  )!;
  return formatMoments(arena, vectorOf(DATETIME_MICROS, values, nulls), pattern, call.type, count);
};

export const DATE_KERNELS: KernelTable = [
  ...DATE_PARTS.map((name, part) => [name, datePart(part)] as const),
  ...OF_THE_DAY.map((name) => [name, ofTheDay] as const),
  ...Object.entries(CLOCK_PARTS).map(([unit, period]) => [unit, clockPart(unit, period)] as const),
  ...UNITS.flatMap(
    (unit): KernelTable => [
      [`${unit}s_add`, shift(unit, 1)],
      [`${unit}s_sub`, shift(unit, -1)],
      [`${unit}s_diff`, difference(unit)],
    ],
  ),
  ...ROUNDING_UNITS.map((unit) => [`${unit}_floor`, rounding(unit, false)] as const),
  ...ROUNDING_UNITS.filter((unit) => !UNIT_MONTHS[unit]).map((unit) => [`${unit}_ceil`, rounding(unit, true)] as const),
  ['date', ({ arg }) => arg(0)],
  ['datediff', daysBetween],
  ['date_trunc', truncation],
  ['date_format', dateFormat],
  ['str_to_date', textToDate],
  ['unix_timestamp', unixTimestamp],
  ['from_unixtime', fromUnixTime],
];
