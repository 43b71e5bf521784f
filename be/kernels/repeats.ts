/** Finding rows that repeat others, so that the work on their keys is done once. */
import { at, getByte, getInt, setInt } from './lanes';
import { sameMask } from './masks';

function flagRunLoop(width: i32, values: usize, count: i32, flags: usize): void {
  for (let i = 1; i < count; i += 16) {
    const same = sameMask(width, at(values, i, width), at(values, i - 1, width));
    v128.store(flags + <usize>i, v128.or(v128.load(flags + <usize>i), v128.andnot(i8x16.splat(1), same)));
  }
}

/** Flags each row whose bits differ from those of the row before. Other flags are left as they are. */
export function flagRunStarts(width: i32, values: usize, count: i32, flags: usize): void {
  if (width == 1) flagRunLoop(1, values, count, flags);
  else if (width == 4) flagRunLoop(4, values, count, flags);
  else if (width == 8) flagRunLoop(8, values, count, flags);
  else flagRunLoop(16, values, count, flags);
}

/**
 * Gives every row the number of its run's first row.
 *
 *   flags = [1, 0, 1], numbers = [7, 9]   gives   out = [7, 7, 9]
 */
export function spreadOverRuns(flags: usize, numbers: usize, count: i32, out: usize): void {
  let run = numbers - 4;
  for (let i = 0; i < count; i += 4) {
    // Flags past the end hold anything, so only their lowest bit may count.
    const starts = load<i32>(flags + <usize>i) & 0x01010101;
    const steps = starts * 0x01010101;
    // The four rows lie in at most five runs: the one that goes on, then the next four.
    const bytes = i8x16.add(
      i8x16.swizzle(
        i32x4.splat((steps - (starts & 1) * 0x01010101) << 2),
        i32x4(0, 0x01010101, 0x02020202, 0x03030303),
      ),
      i32x4.splat(0x03020100),
    );
    v128.store(at(out, i, 4), i8x16.swizzle(v128.load(run + <usize>((starts & 1) << 2)), bytes));
    run += <usize>((steps >>> 24) << 2);
  }
}

/** `codes` times `radix`, plus `digits`. */
export function combineCodes(codes: usize, radix: i32, digits: usize, count: i32, out: usize): void {
  for (let i = 0; i < count; i += 4) {
    const shifted = i32x4.mul(v128.load(at(codes, i, 4)), i32x4.splat(radix));
    v128.store(at(out, i, 4), i32x4.add(shifted, v128.load(at(digits, i, 4))));
  }
}

/** Lists the first row of each code that is not yet flagged in `known`, flags it, and returns how many. */
export function listNewCodes(codes: usize, count: i32, known: usize, rows: usize): i32 {
  let found = 0;
  for (let i = 0; i < count; i++) {
    if (getByte(known, getInt(codes, i)) != 0) continue;
    store<u8>(known + <usize>getInt(codes, i), 1);
    setInt(rows, found++, i);
  }
  return found;
}
