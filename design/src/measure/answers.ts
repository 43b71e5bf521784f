/** Compares results of any size, whatever the order of their rows. */
import { createHash } from 'node:crypto';

/** Sums of FLOAT and DOUBLE depend on the order of their terms, so they may differ by this share. */
const FLOAT_TOLERANCE = 1e-9;
const HASH_BYTES = 6;
const HASH_RANGE = 2 ** (8 * HASH_BYTES);

export class Answer {
  rows = 0;
  #hashSum = 0;
  #floatSum = 0;
  #floatSize = 0;
  readonly #isFloating: readonly boolean[];

  constructor(isFloating: readonly boolean[]) {
    this.#isFloating = isFloating;
  }

  add(cells: readonly (Buffer | null)[]): void {
    const numbers = cells.map((cell, column) => (cell && this.#isFloating[column] ? Number(String(cell)) : NaN));
    const exact = cells.map((cell, column) => (Number.isFinite(numbers[column]) ? 0 : cell?.toString('latin1')));
    const hash = createHash('sha1').update(JSON.stringify(exact)).digest().readUIntLE(0, HASH_BYTES);
    this.rows++;
    this.#hashSum = (this.#hashSum + hash) % HASH_RANGE;
    for (const [column, number] of numbers.entries()) {
      if (!Number.isFinite(number)) continue;
      // The factor ties a number to its row and column, and asinh keeps a large one from drowning the others.
      const term = Math.asinh(number) * (1 + column + hash / HASH_RANGE);
      this.#floatSum += term;
      this.#floatSize += Math.abs(term);
    }
  }

  equals(other: Answer): boolean {
    const allowed = FLOAT_TOLERANCE * Math.max(1, this.#floatSize);
    return (
      this.rows === other.rows &&
      this.#hashSum === other.#hashSum &&
      Math.abs(this.#floatSum - other.#floatSum) <= allowed
    );
  }
}
