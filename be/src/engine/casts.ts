/** Casts of whole vectors: by kernel where one applies, else by `convertValue`. */
import {
  exactMax,
  exactMin,
  isComplex,
  isExact,
  isInteger,
  isTemporal,
  isText,
  Lane,
  laneOf,
  powerOfTen,
  type SqlType,
  sameType,
  scaleOf,
} from '#shared/types';
import { MICROS_PER_DAY } from '#shared/values/calendar';
import type { SessionSettings } from '#shared/values/convert';
import type { Arena } from './memory.ts';
import { evaluateByReference } from './reference.ts';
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
/** The largest power of ten that a double holds exactly. */
const MAX_EXACT_DOUBLE_SCALE = 22;

export const within64Bits = (value: bigint): bigint =>
  value > INT64_MAX ? INT64_MAX : value < -INT64_MAX ? -INT64_MAX : value;

function parse(
  arena: Arena,
  name: CastName,
  vector: Vector,
  to: SqlType,
  count: number,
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
  if (undecidedCount === 0) return vectorOf(to, out, nulls);

  const result = vectorOf(to, out, arena.filled(count, 0));
  if (nulls) arena.memory.copy(nulls, count, result.nulls);
  const rest = selectFlagged(arena, undecided, count);
  scatter(
    arena,
    evaluateByReference(arena, name, [gather(arena, vector, rest)], to, rest.count, settings),
    rest,
    result,
  );
  return withoutIdleMask(arena, result, count);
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
  if (isWholeOrDecimal && isExact(to) && shift >= 0 && shift <= 18) {
    const factor = powerOfTen(shift);
    const [least, most] = [within64Bits(exactMin(to) / factor), within64Bits(exactMax(to) / factor)];
    needsReference = kernels.scaleExact(lane, values, count, least, most, factor, out.lane, out.values);
  } else if (isWholeOrDecimal && to.kind === 'double' && scaleOf(from) <= MAX_EXACT_DOUBLE_SCALE) {
    needsReference = kernels.exactToFloat(lane, values, count, Number(powerOfTen(scaleOf(from))), out.values);
  } else if (isInteger(from) && lane !== Lane.int128 && isText(to)) {
    const heap = arena.allocate(count * MAX_INT64_CHARACTERS);
    kernels.integersToText(lane, values, count, heap, MAX_INT64_CHARACTERS, out.values);
    needsReference = 0;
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
  if (isComplex(from) || isComplex(to)) return sameType(from, to);
  if (laneOf(from) !== laneOf(to)) return false;
  if (isExact(from) && isExact(to))
    return scaleOf(from) === scaleOf(to) && exactMin(from) >= exactMin(to) && exactMax(from) <= exactMax(to);
  if (from.kind === to.kind) return scaleOf(from) <= scaleOf(to);
  return isText(to) || to.kind === 'double';
}

export function castVector(
  arena: Arena,
  name: CastName,
  vector: Vector,
  to: SqlType,
  count: number,
  settings?: SessionSettings,
): Vector {
  if (vector.type.kind === 'null') return nullVector(arena, to, count);
  if (isRelabelling(vector.type, to))
    return vector.coding
      ? new CodedVector(arena, to, vector.coding, vector.nulls, count)
      : vectorOf(to, vector.values, vector.nulls);
  if (isComplex(vector.type) || isComplex(to)) return evaluateByReference(arena, name, [vector], to, count, settings);
  const result = isText(vector.type)
    ? parse(arena, name, vector, to, count, settings)
    : castByKernel(arena, vector, to, count);
  return result ?? evaluateByReference(arena, name, [vector], to, count, settings);
}

/** Narrows 128-bit sums to their result type, or fails with an overflow. */
export function narrowSums(arena: Arena, sums: number, nulls: number, to: SqlType, count: number): Vector {
  // 39 digits is no SQL type: it stands for whatever 128 bits hold.
  const wide: SqlType = { kind: 'decimal', precision: 39, scale: scaleOf(to) };
  return castVector(arena, '$exact_cast', vectorOf(wide, sums, nulls), to, count);
}
