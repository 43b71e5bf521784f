/** Turns a mask of eight rows into their numbers without a branch. */
import { at, setByte } from './lanes';

const POSITIONS = memory.data(256 * 8, 8);
for (let bits = 0; bits < 256; bits++) {
  for (let rest = bits, found = 0; rest != 0; rest &= rest - 1) setByte(POSITIONS, bits * 8 + found++, ctz(rest));
}

/** The positions of the set bits of a byte, lowest first, as 16-bit lanes. */
export function setBitsOf(bits: i32): v128 {
  return v128.load8x8_u(at(POSITIONS, bits, 8));
}
