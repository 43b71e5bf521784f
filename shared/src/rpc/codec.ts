/** The msgpackr settings of every control message and journal record. */
import { requireLibrary } from '../require-library.ts';

const { Packr }: typeof import('msgpackr') = requireLibrary('msgpackr');

// Records tell objects from Maps, so both come back as what they were.
const packr = new Packr({ useRecords: true, useBigIntExtension: true, copyBuffers: true });

export function encode(value: unknown): Buffer {
  return packr.pack(value);
}

export function decode(bytes: Uint8Array): unknown {
  return packr.unpack(bytes);
}
