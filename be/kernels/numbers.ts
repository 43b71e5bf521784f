/** Rounding, signs, bits, and the casts that lose digits. A kernel that returns a flag returns `needsReference`. */
import { at, FLOAT64, fitsInt64, loadInteger, setByte, storeInteger } from './lanes';

const DOWN = 0;
const UP = 1;
const TOWARD_ZERO = 2;
const HALF_AWAY = 3;

const AND = 0;
const OR = 1;

/** The mode after `HALF_AWAY` takes a half to the even neighbour. */
function toWhole(mode: i32, value: f64): f64 {
  if (mode == DOWN) return floor(value);
  if (mode == UP) return ceil(value);
  if (mode == TOWARD_ZERO) return trunc(value);
  if (mode != HALF_AWAY) return nearest(value);
  const whole = trunc(value);
  return whole + copysign<f64>(<f64>(<i32>(abs(value - whole) >= 0.5)), value);
}

/** Adding zero would do, but the optimizer takes that out. */
function withoutNegativeZero(value: f64): f64 {
  return value == 0 ? 0 : value;
}

/** To multiples of `unit` if `isCoarse`, and otherwise of its inverse. */
export function roundDoubles(mode: i32, values: usize, count: i32, unit: f64, isCoarse: bool, out: usize): bool {
  for (let i = 0; i < count; i++) {
    const value = load<f64>(at(values, i, 8));
    const result = isCoarse ? toWhole(mode, value / unit) * unit : toWhole(mode, value * unit) / unit;
    if (!isFinite(result)) return true;
    store<f64>(at(out, i, 8), withoutNegativeZero(result));
  }
  return false;
}

function divideRounding(mode: i32, value: i64, divisor: i64): i64 {
  const quotient = value / divisor;
  const rest = value - quotient * divisor;
  if (mode == DOWN) return quotient - <i64>(rest < 0);
  if (mode == UP) return quotient + <i64>(rest > 0);
  if (mode == TOWARD_ZERO) return quotient;
  const tieBreak: i64 = mode == HALF_AWAY ? 1 : quotient & 1;
  return quotient + <i64>(abs(rest) * 2 + tieBreak > divisor) * ((value >> 63) | 1);
}

/** Divides by up to 10^18, rounds, and multiplies by `factor`. Only quotients up to `most` in size fit the result. */
export function roundExact(
  mode: i32,
  fromLane: i32,
  values: usize,
  count: i32,
  divisor: i64,
  factor: i64,
  most: i64,
  lane: i32,
  out: usize,
): bool {
  for (let i = 0; i < count; i++) {
    const quotient = divideRounding(mode, loadInteger(fromLane, values, i), divisor);
    if (!fitsInt64(fromLane, values, i) || quotient > most || quotient < -most) return true;
    storeInteger(lane, out, i, quotient * factor);
  }
  return false;
}

/** Drops the fraction of doubles below `bound` in size. */
export function doublesToIntegers(values: usize, count: i32, bound: f64, lane: i32, out: usize): bool {
  for (let i = 0; i < count; i++) {
    const value = load<f64>(at(values, i, 8));
    if (!(abs(value) < bound)) return true;
    storeInteger(lane, out, i, <i64>value);
  }
  return false;
}

/**
 * Rounds as a double's shortest digits would be rounded. Those reach the half between two results exactly when the
 * double reaches the double nearest to that half, as long as the half has at most 15 digits. `most` sees to that.
 */
export function doublesToDecimals(values: usize, count: i32, unit: f64, most: f64, lane: i32, out: usize): bool {
  for (let i = 0; i < count; i++) {
    const value = load<f64>(at(values, i, 8));
    const below = floor(abs(value) * unit);
    const size = below + <f64>(<i32>(abs(value) >= (below + 0.5) / unit));
    if (!(size <= most)) return true;
    storeInteger(lane, out, i, <i64>copysign(size, value));
  }
  return false;
}

export function doublesToFloats(values: usize, count: i32, out: usize): bool {
  for (let i = 0; i < count; i++) {
    const value = <f64>(<f32>load<f64>(at(values, i, 8)));
    if (!isFinite(value)) return true;
    store<f64>(at(out, i, 8), withoutNegativeZero(value));
  }
  return false;
}

/** Negates every value, or only the negative ones. */
export function negate(lane: i32, values: usize, count: i32, onlyNegative: bool, out: usize): bool {
  for (let i = 0; i < count; i++) {
    if (lane == FLOAT64) {
      const real = load<f64>(at(values, i, 8));
      store<f64>(at(out, i, 8), withoutNegativeZero(onlyNegative ? abs(real) : -real));
    } else {
      const value = loadInteger(lane, values, i);
      if (!fitsInt64(lane, values, i) || value == i64.MIN_VALUE) return true;
      storeInteger(lane, out, i, onlyNegative ? abs(value) : -value);
    }
  }
  return false;
}

/** Rounds toward zero. `zeros` flags the rows whose divisor is 0. */
export function quotient(lane: i32, a: usize, b: usize, count: i32, out: usize, zeros: usize): bool {
  for (let i = 0; i < count; i++) {
    const dividend = loadInteger(lane, a, i);
    const divisor = loadInteger(lane, b, i);
    if (!fitsInt64(lane, a, i) || !fitsInt64(lane, b, i) || dividend == i64.MIN_VALUE) return true;
    setByte(zeros, i, <i32>(divisor == 0));
    storeInteger(lane, out, i, divisor == 0 ? 0 : dividend / divisor);
  }
  return false;
}

export function remainderOfDoubles(a: usize, b: usize, count: i32, out: usize, zeros: usize): void {
  for (let i = 0; i < count; i++) {
    const divisor = load<f64>(at(b, i, 8));
    setByte(zeros, i, <i32>(divisor == 0));
    store<f64>(at(out, i, 8), divisor == 0 ? 0 : withoutNegativeZero(load<f64>(at(a, i, 8)) % divisor));
  }
}

/** The operation after `OR` is the exclusive one. */
export function combineBits(operation: i32, a: usize, b: usize, bytes: i32, out: usize): void {
  for (let done: usize = 0; done < <usize>bytes; done += 16) {
    const x = v128.load(a + done);
    const y = v128.load(b + done);
    v128.store(out + done, operation == AND ? v128.and(x, y) : operation == OR ? v128.or(x, y) : v128.xor(x, y));
  }
}

export function signs(values: usize, count: i32, out: usize): void {
  for (let i = 0; i < count; i++) {
    const value = load<f64>(at(values, i, 8));
    store<i32>(at(out, i, 4), <i32>(value > 0) - <i32>(value < 0));
  }
}
