/** The history that a Colo cluster keeps, read like an audit log. */
import { parseStatements } from '#compiler/syntax/parse-statement';
import type { QueryTally } from './tally.ts';

export interface HistoryRun {
  readonly id: number;
  readonly sql: string;
  readonly isCut: boolean;
  readonly database?: string;
  readonly error?: string;
  /** An earlier release has none. Its `sql` is a script that ends in the statement, with any parameters written out. */
  readonly replay?: { readonly sql?: string; readonly strategy: string };
}

export function tallyRun(tally: QueryTally, { id, sql, isCut, database, error, replay }: HistoryRun): void {
  // A run under a forced strategy is an experiment, as those of the console's Compare page are.
  if (replay && replay.strategy !== 'auto') return;
  const script = error === undefined && sql.includes('?') ? replay?.sql : undefined;
  const stmt = script === undefined ? sql : parseStatements(script).at(-1)!.text;
  const state = error === undefined ? 'OK' : 'ERR';
  tally.add('history', { line: id, entry: isCut ? undefined : { stmt, db: database, state } });
}
