import { MessageChannel } from 'node:worker_threads';

/** False for a view into a pool or into a larger buffer. */
export const ownsItsMemory = (bytes: Uint8Array): boolean => bytes.byteLength === bytes.buffer.byteLength;

const SMALL_BYTES = 32 * 1024;
const { port1: closedPort } = new MessageChannel();
closedPort.close();

/**
 * Frees a large buffer now, by sending it nowhere. Left to the collector, frames pile up until V8 takes them for a
 * full heap, and its major collections then cost more than the exchange itself.
 */
export function freeBuffer(bytes: Uint8Array): void {
  if (bytes.byteLength >= SMALL_BYTES && ownsItsMemory(bytes))
    closedPort.postMessage(null, [bytes.buffer as ArrayBuffer]);
}
