/** Casts of whole vectors: by kernel where one applies, else by `convertValue`. */
import { MAX_RESULT_LENGTH } from '#shared/functions/text-limits';
import {
  exactMax,
  exactMin,
  isComplex,
  isExact,
  isFloating,
  isInteger,
  isNested,
  isNumeric,
  isTemporal,
  isText,
  Lane,
  laneOf,
  memberTypes,
  powerOfTen,
  type SqlType,
  STRING,
  sameType,
  scaleOf,
} from '#shared/types';
import { MICROS_PER_DAY } from '#shared/values/calendar';
import type { SessionSettings } from '#shared/values/convert';
import { ORDERS } from './kernel-call.ts';
import type { Pointer } from './kernels.ts';
import { isSmall, packMembers, unpackMembers } from './members.ts';
import type { Arena } from './memory.ts';
import { evaluateByReference } from './reference.ts';
import { writeValues } from './values.ts';
import {
  CodedVector,
  gather,
  nullVector,
  scatter,
  selectFlagged,
  type Vector,
  vectorOf,
  widthOf,
  withoutIdleMask,
} from './vector.ts';

export type CastName = '$cast' | '$try_cast' | '$exact_cast';

const INT64_MAX = 2n ** 63n - 1n;
const MAX_INT64_CHARACTERS = String(-INT64_MAX).length;
/** Of the powers of ten that 64 bits hold. */
const MAX_INT64_EXPONENT = 18;
/** See `doublesToDecimals`. */
const MAX_DECIMAL_OF_DOUBLE = 1e14 - 1;
/** No code of `formatMoments` makes more than three times its own length. */
const MAX_FORMAT_GROWTH = 3;
/** The largest power of ten that a double holds exactly. */
const MAX_EXACT_DOUBLE_SCALE = 22;

export const ROUNDING = { down: 0, up: 1, towardZero: 2, halfAway: 3, halfToEven: 4 } as const;

/** Casts by the definition. */
type Fallback = (vector: Vector, count: number) => Vector;

export const within64Bits = (value: bigint): bigint =>
  value > INT64_MAX ? INT64_MAX : value < -INT64_MAX ? -INT64_MAX : value;

function parse(
  arena: Arena,
  vector: Vector,
  to: SqlType,
  count: number,
  fallback: Fallback,
  settings?: SessionSettings,
): Vector | undefined {
  // The kernel reads `1.` as an integer.
  if (to.kind === 'time' || (settings?.isStrictCast && isInteger(to))) return undefined;
  const { kernels } = arena;
  const { values, nulls } = vector;
  const [out, undecided] = [arena.allocate(count * widthOf(to)), arena.allocate(count)];
  let undecidedCount: number;
  if (isExact(to))
    undecidedCount = kernels.parseExact(
      values,
      nulls,
      count,
      scaleOf(to),
      within64Bits(exactMax(to)),
      laneOf(to),
      out,
      undecided,
    );
  else if (isTemporal(to))
    undecidedCount = kernels.parseMoment(values, nulls, count, scaleOf(to), laneOf(to), out, undecided);
  else if (to.kind === 'boolean') undecidedCount = kernels.parseBoolean(values, nulls, count, out, undecided);
  else undecidedCount = kernels.parseDouble(values, nulls, count, out, undecided);
  if (to.kind === 'float') roundToFloat(arena, out, count);
  const result = vectorOf(to, out, nulls);
  return undecidedCount === 0 ? result : completed(arena, vector, result, undecided, count, fallback);
}

/** Fills in the rows that a kernel has left undecided. */
function completed(
  arena: Arena,
  from: Vector,
  partial: Vector,
  undecided: Pointer,
  count: number,
  fallback: Fallback,
): Vector {
  const result = vectorOf(partial.type, partial.values, arena.filled(count, 0));
  if (partial.nulls) arena.memory.copy(partial.nulls, count, result.nulls);
  const rest = selectFlagged(arena, undecided, count);
  scatter(arena, fallback(gather(arena, from, rest), rest.count), rest, result);
  return withoutIdleMask(arena, result, count);
}

/** Rounds an exact number to `digits` after the point, which may be fewer than none. Undefined if the kernel cannot. */
export function roundExact(
  arena: Arena,
  mode: number,
  { type, lane, values, nulls }: Vector,
  digits: number,
  to: SqlType,
  count: number,
): Vector | undefined {
  const dropped = Math.max(0, scaleOf(type) - digits);
  const added = dropped + scaleOf(to) - scaleOf(type);
  if (dropped > MAX_INT64_EXPONENT || added < 0 || added > MAX_INT64_EXPONENT) return undefined;
  const [divisor, factor] = [powerOfTen(dropped), powerOfTen(added)];
  const most = within64Bits(exactMax(to)) / factor;
  const out = vectorOf(to, arena.allocate(count * widthOf(to)), nulls);
  return arena.kernels.roundExact(mode, lane, values, count, divisor, factor, most, out.lane, out.values)
    ? undefined
    : out;
}

/** Prints dates by a pattern whose codes the kernel has, and leaves out the last `dropped` bytes of each. */
export function formatMoments(
  arena: Arena,
  { lane, values, nulls }: Vector,
  pattern: string,
  to: SqlType,
  count: number,
  dropped = 0,
): Vector {
  const [heap, out] = [
    arena.allocate(count * Buffer.byteLength(pattern) * MAX_FORMAT_GROWTH),
    arena.allocate(count * 16),
  ];
  arena.kernels.formatMoments(lane, values, count, writeValues(arena, STRING, [pattern]).values, dropped, heap, out);
  return vectorOf(to, out, nulls);
}

function print(arena: Arena, vector: Vector, to: SqlType, count: number, fallback: Fallback): Vector | undefined {
  const { type, lane, values, nulls } = vector;
  const scale = scaleOf(type);
  if (type.kind === 'date') return formatMoments(arena, vector, '%Y-%m-%d', to, count);
  if (type.kind === 'datetime')
    return formatMoments(arena, vector, `%Y-%m-%d %H:%i:%s${scale ? '.%f' : ''}`, to, count, scale && 6 - scale);
  if (!isExact(type) && type.kind !== 'boolean' && type.kind !== 'double') return undefined;
  const room = MAX_INT64_CHARACTERS + scale + 1;
  const [heap, out] = [arena.allocate(count * room), vectorOf(to, arena.allocate(count * 16), nulls)];
  if (type.kind !== 'double')
    return arena.kernels.exactToText(lane, values, count, scale, heap, room, out.values) ? undefined : out;
  const undecided = arena.allocate(count);
  const undecidedCount = arena.kernels.doublesToText(values, count, heap, room, out.values, undecided);
  return undecidedCount === 0 ? out : completed(arena, vector, out, undecided, count, fallback);
}

function roundToFloat(arena: Arena, doubles: number, count: number): void {
  const floats = arena.allocate(count * 4);
  arena.kernels.narrow(4, doubles, count, floats);
  arena.kernels.widen(4, floats, count, doubles);
}

function castByKernel(
  arena: Arena,
  { type: from, lane, values, nulls }: Vector,
  to: SqlType,
  count: number,
): Vector | undefined {
  const { kernels } = arena;
  const out = vectorOf(to, arena.allocate(count * widthOf(to)), nulls);
  const isWholeOrDecimal = isExact(from) || from.kind === 'boolean';
  const shift = scaleOf(to) - scaleOf(from);
  let needsReference = 1;
  if (isWholeOrDecimal && isExact(to) && shift >= 0 && shift <= MAX_INT64_EXPONENT) {
    const factor = powerOfTen(shift);
    const [least, most] = [within64Bits(exactMin(to) / factor), within64Bits(exactMax(to) / factor)];
    needsReference = kernels.scaleExact(lane, values, count, least, most, factor, out.lane, out.values);
  } else if (isWholeOrDecimal && to.kind === 'double' && scaleOf(from) <= MAX_EXACT_DOUBLE_SCALE) {
    needsReference = kernels.exactToFloat(lane, values, count, Number(powerOfTen(scaleOf(from))), out.values);
  } else if (isWholeOrDecimal && to.kind === 'float' && scaleOf(from) <= MAX_EXACT_DOUBLE_SCALE) {
    needsReference =
      kernels.exactToFloat(lane, values, count, Number(powerOfTen(scaleOf(from))), out.values) ||
      kernels.doublesToFloats(out.values, count, out.values);
  } else if (isFloating(from) && to.kind === 'float') {
    needsReference = kernels.doublesToFloats(values, count, out.values);
  } else if (isFloating(from) && isInteger(to)) {
    needsReference = kernels.doublesToIntegers(
      values,
      count,
      Number(within64Bits(exactMax(to)) + 1n),
      out.lane,
      out.values,
    );
  } else if (from.kind === 'double' && to.kind === 'decimal' && to.scale <= MAX_EXACT_DOUBLE_SCALE) {
    const most = Math.min(Number(exactMax(to)), MAX_DECIMAL_OF_DOUBLE);
    needsReference = kernels.doublesToDecimals(values, count, Number(powerOfTen(to.scale)), most, out.lane, out.values);
  } else if (isNumeric(from) && to.kind === 'boolean') {
    kernels.compare(lane, ORDERS.less | ORDERS.greater, values, arena.filled(16, 0), 0, count, out.values);
    needsReference = 0;
  } else if (from.kind === 'datetime' && to.kind === 'datetime') {
    const unit = powerOfTen(6 - to.scale);
    needsReference = kernels.floorMoments(lane, values, count, unit / 2n, unit, 0, out.values);
  } else if (from.kind === 'date' && to.kind === 'datetime') {
    needsReference = kernels.scaleExact(
      lane,
      values,
      count,
      -INT64_MAX,
      INT64_MAX,
      MICROS_PER_DAY,
      Lane.int64,
      out.values,
    );
  } else if (from.kind === 'datetime' && to.kind === 'date') {
    kernels.microsToDays(values, count, out.values);
    needsReference = 0;
  }
  return needsReference ? undefined : out;
}

/** Whether every value of `from` is a value of `to`, with the same bits. */
function isRelabelling(from: SqlType, to: SqlType): boolean {
  if (isNested(from) && isNested(to) && from.kind === to.kind) {
    const [sources, targets] = [memberTypes(from), memberTypes(to)];
    // A member that is too long for its new type becomes NULL.
    const isKept = (a: SqlType, b: SqlType): boolean => sameType(a, b) || (!('length' in b) && isRelabelling(a, b));
    return sources.length === targets.length && sources.every((source, index) => isKept(source, targets[index]!));
  }
  if (isComplex(from) || isComplex(to)) return sameType(from, to);
  if (laneOf(from) !== laneOf(to)) return false;
  if (isExact(from) && isExact(to))
    return scaleOf(from) === scaleOf(to) && exactMin(from) >= exactMin(to) && exactMax(from) <= exactMax(to);
  if (from.kind === to.kind) return scaleOf(from) <= scaleOf(to);
  return isText(to) || to.kind === 'double';
}

/** The kernel's result is at most twice as long as its text. */
const JSON_GROWTH = 2;

function castComplex(
  arena: Arena,
  vector: Vector,
  to: SqlType,
  count: number,
  fallback: Fallback,
  settings?: SessionSettings,
): Vector | undefined {
  const { kernels } = arena;
  const { type: from, values, nulls } = vector;
  if (from.kind === 'array' && to.kind === 'array') {
    const isWidening =
      isInteger(from.element) && isInteger(to.element) && exactMax(from.element) < exactMax(to.element);
    if (!isWidening || !isSmall(arena, vector, count)) return undefined;
    const members = unpackMembers(arena, vector, count);
    const columns = [castVector(arena, '$cast', members.columns[0]!, to.element, members.total)];
    return packMembers(arena, to, { ...members, columns }, count, nulls);
  }
  // A number is spelled in JSON as it is in text, and the kernels leave any other spelling to the definition.
  if (from.kind === 'json' && (isExact(to) || to.kind === 'double'))
    return parse(arena, vector, to, count, fallback, settings);
  const isParsing = isText(from) && to.kind === 'json';
  if (!isParsing && !(from.kind === 'json' && to.kind === 'string')) return undefined;
  const heapBytes = isParsing ? JSON_GROWTH * kernels.totalTextBytes(values, nulls, count) : 0;
  if (heapBytes > 4 * MAX_RESULT_LENGTH) return undefined;
  const [out, undecided] = [vectorOf(to, arena.allocate(count * widthOf(to)), nulls), arena.allocate(count)];
  const undecidedCount = isParsing
    ? kernels.parseJson(values, nulls, count, arena.allocate(heapBytes), out.values, undecided)
    : kernels.jsonToText(values, nulls, count, out.values, undecided);
  return undecidedCount === 0 ? out : completed(arena, vector, out, undecided, count, fallback);
}

export function castVector(
  arena: Arena,
  name: CastName,
  vector: Vector,
  to: SqlType,
  count: number,
  settings?: SessionSettings,
  fallback: Fallback = (rest, rows) => evaluateByReference(arena, name, [rest], to, rows, settings),
): Vector {
  if (vector.type.kind === 'null') return nullVector(arena, to, count);
  if (isRelabelling(vector.type, to))
    return vector.coding
      ? new CodedVector(arena, to, vector.coding, vector.nulls, count)
      : vectorOf(to, vector.values, vector.nulls);
  const { type: from } = vector;
  let result: Vector | undefined;
  if (isComplex(from) || isComplex(to)) result = castComplex(arena, vector, to, count, fallback, settings);
  else if (isText(from)) result = parse(arena, vector, to, count, fallback, settings);
  else if (isText(to)) result = print(arena, vector, to, count, fallback);
  else if (isExact(from) && isExact(to) && scaleOf(to) < scaleOf(from))
    result = roundExact(arena, isInteger(to) ? ROUNDING.towardZero : ROUNDING.halfAway, vector, scaleOf(to), to, count);
  else result = castByKernel(arena, vector, to, count);
  return result ?? fallback(vector, count);
}

/** Narrows 128-bit sums to their result type, or fails with an overflow. */
export function narrowSums(arena: Arena, sums: number, nulls: number, to: SqlType, count: number): Vector {
  // 39 digits is no SQL type: it stands for whatever 128 bits hold.
  const wide: SqlType = { kind: 'decimal', precision: 39, scale: scaleOf(to) };
  return castVector(arena, '$exact_cast', vectorOf(wide, sums, nulls), to, count);
}
