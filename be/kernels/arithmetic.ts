/** Arithmetic and numeric casts. Every kernel here returns `needsReference`. */
import { at, fitsInt64, INT32, INT64, INT128, loadInteger, setByte, storeInteger } from './lanes';

const ADD = 0;
const SUBTRACT = 1;
const MULTIPLY = 2;
const DIVIDE = 3;

/** Stores the signed 128-bit product. It has at most 38 digits. */
function storeProduct(out: usize, a: i64, b: i64): void {
  store<i64>(out, a * b);
  if (<i64>(<i32>a) == a && <i64>(<i32>b) == b) {
    store<i64>(out, (a * b) >> 63, 8);
    return;
  }
  const aLow = a & 0xffffffff;
  const bLow = b & 0xffffffff;
  const first = (a >> 32) * bLow + <i64>((<u64>aLow * <u64>bLow) >> 32);
  const second = aLow * (b >> 32) + (first & 0xffffffff);
  store<i64>(out, (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32), 8);
}

/** The types rule out overflow: a result in this lane is wider than its operands. */
export function calculateInt32(operation: i32, a: usize, b: usize, count: i32, out: usize): bool {
  for (let i = 0; i < count; i += 4) {
    const x = v128.load(at(a, i, 4));
    const y = v128.load(at(b, i, 4));
    v128.store(
      at(out, i, 4),
      operation == ADD ? i32x4.add(x, y) : operation == SUBTRACT ? i32x4.sub(x, y) : i32x4.mul(x, y),
    );
  }
  return false;
}

/** Multiplies in 64 bits, and returns whether the operands' sizes rule out an overflow. */
function multiplySmall(aLane: i32, a: usize, bLane: i32, b: usize, count: i32, lane: i32, out: usize): bool {
  let aBits: i64 = 0;
  let bBits: i64 = 0;
  let excess: i64 = 0;
  for (let i = 0; i < count; i++) {
    const x = loadInteger(aLane, a, i);
    const y = loadInteger(bLane, b, i);
    aBits |= x ^ (x >> 63);
    bBits |= y ^ (y >> 63);
    if (aLane == INT128) excess |= load<i64>(at(a, i, 16), 8) ^ (x >> 63);
    if (bLane == INT128) excess |= load<i64>(at(b, i, 16), 8) ^ (y >> 63);
    storeInteger(lane, out, i, x * y);
  }
  return excess == 0 && clz(aBits) + clz(bBits) >= 66;
}

function productOverflows(a: usize, b: usize, count: i32): bool {
  for (let i = 0; i < count; i++)
    if (abs(<f64>load<i64>(at(a, i, 8)) * <f64>load<i64>(at(b, i, 8))) >= 9.2e18) return true;
  return false;
}

function addInt64(operation: i32, a: usize, b: usize, count: i32, out: usize): bool {
  let overflow = i64x2.splat(0);
  for (let i = 0; i < count; i += 2) {
    // The last of an odd number of rows is taken twice, because what follows it may overflow.
    const x = i + 1 < count ? v128.load(at(a, i, 8)) : v128.load64_splat(at(a, i, 8));
    const y = i + 1 < count ? v128.load(at(b, i, 8)) : v128.load64_splat(at(b, i, 8));
    const result = operation == ADD ? i64x2.add(x, y) : i64x2.sub(x, y);
    overflow = v128.or(overflow, v128.and(v128.xor(x, result), v128.xor(y, operation == ADD ? result : x)));
    v128.store(at(out, i, 8), result);
  }
  return i64x2.bitmask(overflow) != 0;
}

export function calculateInt64(operation: i32, a: usize, b: usize, count: i32, out: usize): bool {
  if (operation == ADD) return addInt64(ADD, a, b, count, out);
  if (operation == SUBTRACT) return addInt64(SUBTRACT, a, b, count, out);
  return !multiplySmall(INT64, a, INT64, b, count, INT64, out) && productOverflows(a, b, count);
}

/** Adds or subtracts values below 2^125, whose result has at most 38 digits. */
export function calculateInt128(operation: i32, a: usize, b: usize, count: i32, out: usize): bool {
  let magnitudes: i64 = 0;
  for (let i = 0; i < count; i++) {
    const xLow = load<u64>(at(a, i, 16));
    const yLow = load<u64>(at(b, i, 16));
    const xHigh = load<i64>(at(a, i, 16), 8);
    const yHigh = load<i64>(at(b, i, 16), 8);
    const low = operation == ADD ? xLow + yLow : xLow - yLow;
    store<u64>(at(out, i, 16), low);
    store<i64>(
      at(out, i, 16),
      operation == ADD ? xHigh + yHigh + <i64>(low < xLow) : xHigh - yHigh - <i64>(xLow < yLow),
      8,
    );
    magnitudes |= (xHigh ^ (xHigh >> 63)) | (yHigh ^ (yHigh >> 63));
  }
  return magnitudes >> 61 != 0;
}

function multiplyLoop(aLane: i32, a: usize, bLane: i32, b: usize, count: i32, out: usize): bool {
  if (multiplySmall(aLane, a, bLane, b, count, INT128, out)) return false;
  for (let i = 0; i < count; i++) {
    if (!fitsInt64(aLane, a, i) || !fitsInt64(bLane, b, i)) return true;
    storeProduct(at(out, i, 16), loadInteger(aLane, a, i), loadInteger(bLane, b, i));
  }
  return false;
}

/** Multiplies into the 128-bit lane. */
export function multiplyWide(aLane: i32, a: usize, bLane: i32, b: usize, count: i32, out: usize): bool {
  if (aLane == INT64 && bLane == INT64) return multiplyLoop(INT64, a, INT64, b, count, out);
  if (aLane == INT128 && bLane == INT64) return multiplyLoop(INT128, a, INT64, b, count, out);
  return multiplyLoop(aLane, a, bLane, b, count, out);
}

/** For a division, `zeros` flags the rows whose divisor is 0. */
export function calculateFloat64(operation: i32, a: usize, b: usize, count: i32, out: usize, zeros: usize): bool {
  for (let i = 0; i < count; i++) {
    const x = load<f64>(at(a, i, 8));
    const y = load<f64>(at(b, i, 8));
    if (operation == DIVIDE) setByte(zeros, i, <i32>(y == 0));
    const result =
      operation == ADD ? x + y : operation == SUBTRACT ? x - y : operation == MULTIPLY ? x * y : y == 0 ? 0 : x / y;
    if (!isFinite(result)) return true;
    store<f64>(at(out, i, 8), result);
  }
  return false;
}

export function remainder(lane: i32, a: usize, b: usize, count: i32, out: usize, zeros: usize): bool {
  for (let i = 0; i < count; i++) {
    if (!fitsInt64(lane, a, i) || !fitsInt64(lane, b, i)) return true;
    const divisor = loadInteger(lane, b, i);
    setByte(zeros, i, <i32>(divisor == 0));
    storeInteger(lane, out, i, divisor == 0 ? 0 : loadInteger(lane, a, i) % divisor);
  }
  return false;
}

/** a × factor / b, rounded toward zero, for dividends up to `limit` in size. */
export function divideDecimal(
  aLane: i32,
  a: usize,
  bLane: i32,
  b: usize,
  factor: i64,
  limit: i64,
  count: i32,
  lane: i32,
  out: usize,
  zeros: usize,
): bool {
  for (let i = 0; i < count; i++) {
    const x = loadInteger(aLane, a, i);
    const y = loadInteger(bLane, b, i);
    if (!fitsInt64(aLane, a, i) || !fitsInt64(bLane, b, i) || x > limit || x < -limit) return true;
    setByte(zeros, i, <i32>(y == 0));
    const divisor = <u64>abs(y);
    const size = y == 0 ? 0 : <i64>(<u64>abs(x * factor) / divisor);
    storeInteger(lane, out, i, (x ^ y) < 0 ? -size : size);
  }
  return false;
}

function scaleLoop(
  fromLane: i32,
  values: usize,
  count: i32,
  least: i64,
  most: i64,
  factor: i64,
  lane: i32,
  out: usize,
): bool {
  for (let i = 0; i < count; i++) {
    const value = loadInteger(fromLane, values, i);
    if (!fitsInt64(fromLane, values, i) || value < least || value > most) return true;
    if (lane == INT128) storeProduct(at(out, i, 16), value, factor);
    else storeInteger(lane, out, i, value * factor);
  }
  return false;
}

/** Casts between exact types by multiplying. Only inputs from `least` to `most` fit the result. */
export function scaleExact(
  fromLane: i32,
  values: usize,
  count: i32,
  least: i64,
  most: i64,
  factor: i64,
  lane: i32,
  out: usize,
): bool {
  if (fromLane == INT32 && lane == INT64 && factor == 1 && least <= i32.MIN_VALUE && most >= i32.MAX_VALUE) {
    for (let i = 0; i < count; i += 4) {
      v128.store(at(out, i, 8), v128.load32x2_s(at(values, i, 4)));
      v128.store(at(out, i, 8), v128.load32x2_s(at(values, i, 4), 8), 16);
    }
    return false;
  }
  if (fromLane == INT32 && lane == INT64) return scaleLoop(INT32, values, count, least, most, factor, INT64, out);
  if (fromLane == INT32 && lane == INT32) return scaleLoop(INT32, values, count, least, most, factor, INT32, out);
  if (fromLane == INT64 && lane == INT64) return scaleLoop(INT64, values, count, least, most, factor, INT64, out);
  if (fromLane == INT64 && lane == INT128) return scaleLoop(INT64, values, count, least, most, factor, INT128, out);
  return scaleLoop(fromLane, values, count, least, most, factor, lane, out);
}

/** One rounding only, so correct while the integer and the divisor are both exact as doubles. */
export function exactToFloat(lane: i32, values: usize, count: i32, divisor: f64, out: usize): bool {
  for (let i = 0; i < count; i++) {
    const value = <f64>loadInteger(lane, values, i);
    if (!fitsInt64(lane, values, i) || (divisor != 1 && abs(value) >= 9007199254740992)) return true;
    store<f64>(at(out, i, 8), value / divisor);
  }
  return false;
}
