import type { Logger } from 'pino';
import { requireLibrary } from './require-library.ts';

const { destination, pino }: typeof import('pino') = requireLibrary('pino');

export type { Logger };

/** JSON lines on stderr. `COLO_LOG_LEVEL` is one of pino's levels. */
export function createLogger(name: string): Logger {
  return pino(
    { name, level: process.env.COLO_LOG_LEVEL ?? 'info', base: { pid: process.pid } },
    destination({ dest: 2, sync: true }),
  );
}
