import { destination, type Logger, pino } from 'pino';

export type { Logger };

/** JSON lines on stderr. `COLO_LOG_LEVEL` is one of pino's levels. */
export function createLogger(name: string): Logger {
  return pino(
    { name, level: process.env.COLO_LOG_LEVEL ?? 'info', base: { pid: process.pid } },
    destination({ dest: 2, sync: true }),
  );
}
