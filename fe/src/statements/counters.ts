/**
 * A session's `Last_query_%` counters.
 *
 * Programs hold these to budgets, so a count that may lack some bytes is never shown as if it were whole.
 */

import type { Statement } from '#compiler/syntax/ast';
import { sumOf } from '#shared/collections';
import type { RunReport, TrafficKind } from '#shared/plan/fragments';
import { BIGINT, exactMax } from '#shared/types';
import type { Session } from './session.ts';

/** Stands for an unknown count. NULL or a word would compare as small in many languages; this passes no budget. */
const UNKNOWN_COUNT = exactMax(BIGINT);

export interface QueryCounters {
  /** If the counters are incomplete, these are what is known to have been sent. */
  readonly traffic: Readonly<Record<'shuffle_bytes' | 'shuffle_rows' | 'gather_bytes' | 'control_bytes', number>>;
  readonly timeMs: number;
  readonly incomplete?: RunReport['incomplete'];
}

export function queryCounters(report: RunReport | undefined, timeMs: number): QueryCounters {
  const total = (kind: TrafficKind, measure: 'bytes' | 'rows'): number =>
    sumOf(report?.traffic ?? [], (entry) => (entry.kind === kind ? entry[measure] : 0));
  const traffic = {
    shuffle_bytes: total('shuffle', 'bytes'),
    shuffle_rows: total('shuffle', 'rows'),
    gather_bytes: total('gather', 'bytes'),
    control_bytes: total('control', 'bytes'),
  };
  return { traffic, timeMs: Math.round(timeMs), incomplete: report?.incomplete };
}

export const NO_COUNTERS = queryCounters(undefined, 0);
export const FAILED_COUNTERS: QueryCounters = { ...NO_COUNTERS, incomplete: 'the query failed' };

export const incompleteMessage = (cause: string): string => `The query's counters are incomplete: ${cause}`;

/** Whether running the statement replaces the session's counters. */
export function setsCounters(statement: Statement): boolean {
  if (statement.kind === 'insert') return statement.source.kind === 'query';
  if (statement.kind === 'explain') return statement.isAnalyzed;
  return ['query', 'createTableAs', 'update', 'deleteUsing', 'merge'].includes(statement.kind);
}

/** Text that cannot be read may have been a query, which must not be judged by the counters of the one before. */
export function parsing<T>(session: Session, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    session.lastQuery = FAILED_COUNTERS;
    throw error;
  }
}

export function recordCounters(session: Session, report: RunReport | undefined, startMs: number): void {
  session.lastQuery = queryCounters(report, performance.now() - startMs);
  const warning = report?.incomplete && incompleteMessage(report.incomplete);
  // EXPLAIN ANALYZE INSERT records one run twice.
  if (warning && !session.warnings.includes(warning)) session.warnings.push(warning);
}

/** The rows of SHOW SESSION STATUS. */
export function statusRows({ traffic, timeMs, incomplete }: QueryCounters): [name: string, value: string][] {
  const rows = [
    ...Object.entries(traffic).map(([name, count]) => [name, incomplete ? UNKNOWN_COUNT : count]),
    ['time_ms', timeMs],
    ...(incomplete ? [['incomplete', incomplete]] : []),
  ];
  return rows.map(([name, value]) => [`Last_query_${name}`, String(value)]);
}

/** The totals of EXPLAIN ANALYZE. */
export function totalLines({ traffic, timeMs, incomplete }: QueryCounters): string[] {
  return [
    ...Object.entries(traffic).map(([name, count]) => `${name}=${incomplete ? `unknown, at least ${count}` : count}`),
    `time_ms=${timeMs}`,
  ];
}
