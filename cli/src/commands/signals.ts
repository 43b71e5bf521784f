import { Undo } from '#client/connection/undo';

/** For a command: SIGINT and SIGTERM also undo, and then end the process as they would have. */
export function undoOnSignals(): Undo {
  const undo = new Undo();
  const interrupt = (signal: NodeJS.Signals): void => void undo.run().then(() => process.kill(process.pid, signal));
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  return undo;
}
