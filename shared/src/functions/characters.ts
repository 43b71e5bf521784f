/** Counts characters in place: an array of a long text's characters takes many times its memory. */

const SURROGATE = /[\ud800-\udfff]/;
const CHUNK_LENGTH = 65_536;

/** The UTF-16 units of the character that starts at `offset`. */
export const widthAt = (text: string, offset: number): number => (text.codePointAt(offset)! > 0xffff ? 2 : 1);

export function characterCount(text: string): number {
  if (!SURROGATE.test(text)) return text.length;
  let count = 0;
  for (let offset = 0; offset < text.length; offset += widthAt(text, offset)) count++;
  return count;
}

/** The offset after the first `count` characters, or the end. */
export function offsetAfter(text: string, count: number): number {
  if (count >= text.length) return text.length;
  let offset = 0;
  for (let left = count; left > 0 && offset < text.length; left--) offset += widthAt(text, offset);
  return offset;
}

/** The offset of the last `count` characters, or a negative number if there are fewer. */
export function offsetOfLast(text: string, count: number): number {
  let offset = text.length;
  for (let left = count; left > 0 && offset >= 0; left--) offset -= widthAt(text, offset - 2);
  return offset;
}

export const firstCharacters = (text: string, count: number): string => text.slice(0, offsetAfter(text, count));

/** Cuts text into short runs of whole characters. */
export function chunksOf(text: string): string[] {
  const chunks: string[] = [];
  for (let start = 0; start < text.length; ) {
    const last = start + CHUNK_LENGTH - 1;
    const end = last + widthAt(text, last);
    chunks.push(text.slice(start, end));
    start = end;
  }
  return chunks;
}
