/** Comparisons of sixteen rows at once. Each gives one byte per row, all ones where it holds. */

const SAME = 0;
const GREATER = 1;

/** Four rows as 32-bit lanes. */
function compareFour(test: i32, width: i32, a: usize, aStep: i32, b: usize, bStep: i32, first: i32): v128 {
  const x = a + <usize>(first * aStep);
  const y = b + <usize>(first * bStep);
  if (width == 4) return test == SAME ? i32x4.eq(v128.load(x), v128.load(y)) : i32x4.gt_s(v128.load(x), v128.load(y));
  const low = compareTwo(test, width, x, aStep, y, bStep);
  const high = compareTwo(test, width, x + <usize>(2 * aStep), aStep, y + <usize>(2 * bStep), bStep);
  return v128.shuffle<i32>(low, high, 0, 2, 4, 6);
}

/** Two rows as 64-bit lanes. Values of 16 bytes can only be tested for being the same. */
function compareTwo(test: i32, width: i32, x: usize, aStep: i32, y: usize, bStep: i32): v128 {
  if (test == GREATER) return i64x2.gt_s(v128.load(x), v128.load(y));
  const first = i64x2.eq(v128.load(x), v128.load(y));
  if (width == 8) return first;
  const second = i64x2.eq(v128.load(x + <usize>aStep), v128.load(y + <usize>bStep));
  return v128.and(v128.shuffle<i64>(first, second, 0, 2), v128.shuffle<i64>(first, second, 1, 3));
}

function compareSixteen(test: i32, width: i32, a: usize, aStep: i32, b: usize, bStep: i32): v128 {
  return i8x16.narrow_i16x8_s(
    i16x8.narrow_i32x4_s(
      compareFour(test, width, a, aStep, b, bStep, 0),
      compareFour(test, width, a, aStep, b, bStep, 4),
    ),
    i16x8.narrow_i32x4_s(
      compareFour(test, width, a, aStep, b, bStep, 8),
      compareFour(test, width, a, aStep, b, bStep, 12),
    ),
  );
}

/** Whether the bits are the same. */
export function sameMask(width: i32, a: usize, b: usize): v128 {
  return width == 1 ? i8x16.eq(v128.load(a), v128.load(b)) : compareSixteen(SAME, width, a, width, b, width);
}

/** For signed integers of 4 or 8 bytes. A step is their width, or 0 for one value repeated over 16 bytes. */
export function orderMask(isGreater: bool, width: i32, a: usize, aStep: i32, b: usize, bStep: i32): v128 {
  return compareSixteen(isGreater ? GREATER : SAME, width, a, aStep, b, bStep);
}

/** The flags of four rows as 32-bit lanes, all ones where a flag is set. */
export function flagMask(flags: usize, row: i32): v128 {
  const lanes = i32x4.extend_low_i16x8_u(i16x8.extend_low_i8x16_u(v128.load32_zero(flags + <usize>row)));
  return i32x4.gt_s(lanes, i32x4.splat(0));
}
