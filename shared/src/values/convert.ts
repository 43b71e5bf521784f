/** Conversion of one value between SQL types. The cast kernels are fast paths for what is defined here. */
import {
  fitsExact,
  isComplex,
  isExact,
  isFloating,
  isInteger,
  isTemporal,
  isText,
  powerOfTen,
  type SqlType,
  scaleOf,
  type Value,
} from '../types.ts';
import { daysOfMicros, floorDivide, MAX_TIME, microsOfDays, timeOfDay, withinCalendar } from './calendar.ts';
import { convertComplex } from './convert-complex.ts';
import { absolute, type Decimal, formatDecimal, parseDecimal, rescale } from './decimal.ts';
import { castToText, formatValue } from './format.ts';
import { parseTime, readDateTime, readDateTimeNumber, resolveDateTime } from './parse-time.ts';

type Present = NonNullable<Value>;

/** What of a session bears on casts and functions. */
export interface SessionSettings {
  /** Without it, UTC. */
  readonly timeZone?: string;
  /** `enable_strict_cast`: text converts in fewer spellings, and a nested value only if all its members do. */
  readonly isStrictCast?: boolean;
  /** Whether a write cuts off the fraction of text for an integer column, as a cast does, rather than refusing it. */
  readonly cutsFractions?: boolean;
  /** Set for a written CAST of text, which fails where Doris would give NaN or Infinity. */
  readonly refusesNonFinite?: boolean;
  /** `lc_time_names`. */
  readonly locale?: string;
  /** The day on which a TIME falls when it becomes a date. */
  readonly today?: number;
}

/** How strict a write is does not depend on `enable_strict_cast`. */
export const writeSettings = ({ timeZone, today }: SessionSettings): SessionSettings => ({ timeZone, today });

/**
 * Undefined when the target type cannot hold the value. An integer drops a fraction. `isWrite` is for a value that is
 * to be stored: its text may have an exponent or spaces around it, but a file's `1.5` must not load as 1.
 */
export function convertValue(
  value: Present,
  from: SqlType,
  to: SqlType,
  isWrite = false,
  settings: SessionSettings = {},
): Present | undefined {
  if (isText(to) && from.kind !== 'json') return castToText(value, from);
  if (isComplex(from) || isComplex(to)) return toComplex(value, from, to, isWrite, settings);
  if (isTemporal(to)) return toTemporal(value, from, to, isWrite, settings);
  if (to.kind === 'time') return toTime(value, from, to.scale, settings);
  if (to.kind === 'boolean') return toBoolean(value, from);
  if (isFloating(to)) return toFloating(value, from, to);
  if (isInteger(to)) return ifFits(toInteger(value, from, isWrite, settings), to);
  const decimal = to.kind === 'decimal' ? toDecimal(value, from) : undefined;
  return decimal && ifFits(rescale(decimal.unscaled, decimal.scale, scaleOf(to)), to);
}

function toComplex(
  value: Present,
  from: SqlType,
  to: SqlType,
  isWrite: boolean,
  settings: SessionSettings,
): Present | undefined {
  let hasFailed = false;
  const result = convertComplex(value, from, to, (member, a, b) => {
    const converted = convertValue(member, a, b, isWrite, settings);
    hasFailed ||= converted === undefined;
    return converted;
  });
  return hasFailed && settings.isStrictCast ? undefined : result;
}

const ifFits = (value: bigint | undefined, type: SqlType): bigint | undefined =>
  value !== undefined && fitsExact(value, type) ? value : undefined;

/** A date is the number that its digits spell, and a TIME its microseconds. */
export function toDecimal(value: Present, from: SqlType): Decimal | undefined {
  if (typeof value === 'boolean') return { unscaled: value ? 1n : 0n, scale: 0 };
  if (isExact(from)) return { unscaled: value as bigint, scale: scaleOf(from) };
  if (from.kind === 'time') return { unscaled: value as bigint, scale: 0 };
  if (isTemporal(from)) return parseDecimal(formatValue(value, from).replace(/[- :]/g, ''));
  if (typeof value === 'number' && Number.isInteger(value) && Math.abs(value) < 2 ** 64) {
    return { unscaled: BigInt(value), scale: 0 };
  }
  return parseDecimal(formatValue(value, from));
}

function toInteger(value: Present, from: SqlType, isWrite: boolean, settings: SessionSettings): bigint | undefined {
  if (isFloating(from)) return BigInt(Math.trunc(value as number));
  const decimal = toDecimal(value, from);
  if (decimal === undefined) return undefined;
  const unit = powerOfTen(decimal.scale);
  if (typeof value === 'string') {
    const isRefused = isWrite
      ? !settings.cutsFractions && decimal.unscaled % unit !== 0n
      : (settings.isStrictCast ? /[.e]/i : /e/i).test(value);
    if (isRefused) return undefined;
  }
  return decimal.unscaled / unit;
}

function toFloating(value: Present, from: SqlType, to: SqlType): number | undefined {
  let number = value as number;
  if (!isFloating(from)) {
    const decimal = toDecimal(value, from.kind === 'datetime' ? { ...from, scale: 0 } : from);
    if (decimal === undefined) return undefined;
    number = Number(`${decimal.unscaled}e-${decimal.scale}`);
  }
  const rounded = to.kind === 'float' ? Math.fround(number) : number;
  // Adding zero turns -0 into 0, so that equal numbers have equal bits.
  return Number.isFinite(rounded) ? rounded + 0 : undefined;
}

function toBoolean(value: Present, from: SqlType): boolean | undefined {
  if (typeof value !== 'string') return isTemporal(from) || Boolean(value);
  const word = value.trim();
  if (/^(1|t|true|yes|on)$/i.test(word)) return true;
  return /^(0|f|false|no|off)$/i.test(word) ? false : undefined;
}

function digitsOf(value: Present, from: SqlType): string {
  const { unscaled, scale } = toDecimal(value, from)!;
  return formatDecimal(unscaled, scale);
}

function rounded(micros: bigint, scale: number): bigint {
  const unit = powerOfTen(6 - scale);
  return floorDivide(micros + unit / 2n, unit) * unit;
}

function toTemporal(
  value: Present,
  from: SqlType,
  to: SqlType,
  isWrite: boolean,
  settings: SessionSettings,
): number | bigint | undefined {
  if (isTemporal(from) || from.kind === 'time') {
    const start = from.kind === 'time' ? microsOfDays(settings.today ?? 0) : 0n;
    const micros = typeof value === 'number' ? microsOfDays(value) : start + (value as bigint);
    return to.kind === 'date' ? daysOfMicros(micros) : withinCalendar(rounded(micros, scaleOf(to)));
  }
  const spellings = isWrite ? 'stored' : settings.isStrictCast ? 'strict' : 'lenient';
  const written =
    typeof value === 'string' ? readDateTime(value, spellings) : readDateTimeNumber(digitsOf(value, from));
  if (!written) return undefined;
  // A DATE is the day as written, whatever time and zone follow it.
  return to.kind === 'date'
    ? daysOfMicros(written.wholeSeconds)
    : resolveDateTime(written, scaleOf(to), settings.timeZone);
}

function toTime(value: Present, from: SqlType, scale: number, settings: SessionSettings): bigint | undefined {
  if (from.kind === 'date') return 0n;
  if (from.kind === 'datetime') return rounded(timeOfDay(value as bigint), scale);
  if (typeof value === 'string') return parseTime(settings.isStrictCast ? value : value.trim(), scale);
  if (from.kind !== 'time') return parseTime(digitsOf(value, from), scale);
  const size = rounded(absolute(value as bigint), scale);
  return size > MAX_TIME ? undefined : (value as bigint) < 0n ? -size : size;
}
