import type { Logger } from 'pino';
import { requireLibrary } from '../require-library.ts';

const { destination, pino }: typeof import('pino') = requireLibrary('pino');

export type { Logger };

const MAX_UNWRITTEN_BYTES = 1024 * 1024;

/** JSON lines on stderr. `COLO_LOG_LEVEL` is one of pino's levels. */
export function createLogger(name: string): Logger {
  // When stderr is a file on a full disk, lines are lost and the node goes on.
  const stderr = destination({ dest: 2, sync: true, maxLength: MAX_UNWRITTEN_BYTES }).on('error', () => {});
  return pino({ name, level: process.env.COLO_LOG_LEVEL ?? 'info', base: { pid: process.pid } }, stderr);
}
