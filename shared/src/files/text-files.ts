/** Text encodings of the files that users give. */
import { refused } from '../errors.ts';

/** By a byte order mark, or for UTF-16 without one by its zero bytes. */
export function unicodeEncodingOf(start: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' | undefined {
  if (start[0] === 0xef && start[1] === 0xbb && start[2] === 0xbf) return 'utf-8';
  if (start[0] === 0xff && start[1] === 0xfe) return 'utf-16le';
  if (start[0] === 0xfe && start[1] === 0xff) return 'utf-16be';
  const sample = start.subarray(0, 4096);
  const [even, odd] = [0, 1].map(
    (parity) => sample.filter((byte, index) => byte === 0 && index % 2 === parity).length,
  ) as [number, number];
  if (Math.max(even, odd) <= sample.length / 8 || Math.min(even, odd) > Math.max(even, odd) / 4) return undefined;
  return odd > even ? 'utf-16le' : 'utf-16be';
}

export function decodeScript(bytes: Uint8Array, name: string): string {
  try {
    return new TextDecoder(unicodeEncodingOf(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw refused(`${name} is neither UTF-8 nor UTF-16 text; save it as UTF-8`);
  }
}
