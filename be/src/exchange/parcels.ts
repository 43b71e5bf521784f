/** Small frames for one receiver travel in one message, since a message costs as much as copying some 100 KB. */

import { ownsItsMemory } from '#shared/buffers';
import { split } from '#shared/collections';

const SMALL_FRAME_BYTES = 64 * 1024;

/** Frames of one exchange, each with its label. */
export interface LabelledFrames {
  readonly frames: Uint8Array[];
  readonly labels: { readonly slot: number; readonly rows: number }[];
}

export interface OutgoingFrame {
  readonly slot: number;
  readonly rows: number;
  readonly bytes: Uint8Array;
}

/** The frames of each message. They must be for different slots, since their order is not kept. */
export function parcelsOf(frames: readonly OutgoingFrame[]): OutgoingFrame[][] {
  const [small, large] = split(frames, ({ bytes }) => bytes.length < SMALL_FRAME_BYTES);
  return [...large.map((frame) => [frame]), ...(small.length > 0 ? [small] : [])];
}

export const joinFrames = (frames: readonly Uint8Array[]): Uint8Array =>
  frames.length === 1 ? frames[0]! : Buffer.concat(frames);

/** Each gets a buffer of its own, which can be handed to a thread. */
export function splitFrames(payload: Uint8Array, lengths: readonly number[]): Uint8Array[] {
  if (lengths.length === 1 && ownsItsMemory(payload)) return [payload];
  let end = 0;
  return lengths.map((length) => {
    end += length;
    return new Uint8Array(payload.subarray(end - length, end));
  });
}
