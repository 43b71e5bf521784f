/** How much text a function may take and make. Lengths are in UTF-16 units. */
import { type ColoError, refused } from '../errors.ts';
import { spend } from './work.ts';

export const MAX_RESULT_LENGTH = 16 * 1024 * 1024;
/** Of all the arguments of one call together. */
export const MAX_ARGUMENTS_LENGTH = 4 * MAX_RESULT_LENGTH;

/** `applyFunction` turns it into an error that names the function. */
export class ResultTooLong extends Error {}

export const argumentsTooLong = (name: string): ColoError =>
  refused(`The arguments of ${name} together exceed the limit of ${MAX_ARGUMENTS_LENGTH} characters`);

/** A function that can make much more than it takes calls this before it does. */
export function reserveResult(length: number): void {
  if (length > MAX_RESULT_LENGTH) throw new ResultTooLong();
  spend(length);
}

const PIECES_PER_CHUNK = 4096;

/** A result made piece by piece. Pieces are joined as they come, since millions of them would fill the heap. */
export class TextBuilder {
  #joined = '';
  #pieces: string[] = [];
  #length = 0;

  add(piece: string): void {
    this.#length += piece.length;
    if (this.#length > MAX_RESULT_LENGTH) throw new ResultTooLong();
    spend(piece.length + 1);
    if (this.#pieces.push(piece) < PIECES_PER_CHUNK) return;
    this.#joined += this.#pieces.join('');
    this.#pieces = [];
  }

  /** Adds `text` with each match replaced. `pattern` is global, and never matches nothing. */
  addReplaced(text: string, pattern: RegExp, replacement: (match: RegExpExecArray) => string): this {
    let position = 0;
    pattern.lastIndex = 0;
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      this.add(text.slice(position, match.index));
      this.add(replacement(match));
      position = match.index + match[0].length;
    }
    this.add(text.slice(position));
    return this;
  }

  toString(): string {
    return this.#joined + this.#pieces.join('');
  }
}
