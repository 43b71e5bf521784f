/** The latest queries of all clients, and totals over all since the FE started. Neither outlives the process. */

import type { DistributedPlan } from '#compiler/physical/planner';
import { sumOf } from '#shared/collections';
import { messageOf } from '#shared/errors';
import type { RunReport, TrafficKind } from '#shared/plan/fragments';
import type { JoinNode, JoinStrategy } from '#shared/plan/nodes';
import { nodesOf } from '#shared/plan/tree';
import type { HistoryEntry, RunSummary } from './history-entry.ts';
import { replayOf } from './replay.ts';
import type { Session } from './session.ts';

const MAX_ENTRIES = 200;
const MAX_SQL_LENGTH = 8192;

export interface Run {
  readonly plan: DistributedPlan;
  readonly report: RunReport;
}

export interface RunObserver {
  /** Whether the session's queries get entries. They count in the totals either way. */
  readonly isListed: boolean;
  onRun(run: Run, summary: RunSummary): void;
}

export const joinsOf = ({ fragments }: DistributedPlan): JoinNode[] =>
  fragments.flatMap(({ root }) => nodesOf(root).filter((node) => node.kind === 'join'));

function summarize({ plan, report }: Run, timeMs: number): RunSummary {
  const bytes = (kind: TrafficKind): number => sumOf(report.traffic, (sent) => (sent.kind === kind ? sent.bytes : 0));
  return {
    strategies: joinsOf(plan).map((join) => join.strategy!),
    timeMs,
    shuffleBytes: bytes('shuffle'),
    gatherBytes: bytes('gather'),
    controlBytes: bytes('control'),
    incomplete: report.incomplete,
  };
}

export class History {
  /** Oldest first. */
  readonly entries: HistoryEntry[] = [];
  readonly totals = { succeeded: 0, failed: 0, timeMs: 0 };
  readonly joinCounts: Record<JoinStrategy, number> = { colocate: 0, bucket_shuffle: 0, broadcast: 0, shuffle: 0 };
  readonly #observers = new WeakMap<Session, RunObserver>();
  #nextId = 1;

  observe(session: Session, observer: RunObserver): void {
    this.#observers.set(session, observer);
  }

  /** Notes how the session's running statement ends. One that needed no backend gives no run, and is left out. */
  async track<T extends Run | undefined>(session: Session, work: () => Promise<T>): Promise<T> {
    const startMs = performance.now();
    try {
      const run = await work();
      if (run) {
        const summary = summarize(run, performance.now() - startMs);
        this.totals.succeeded++;
        this.totals.timeMs += summary.timeMs;
        for (const strategy of summary.strategies) this.joinCounts[strategy]++;
        this.#observers.get(session)?.onRun(run, summary);
        this.#add(session, { summary });
      }
      return run;
    } catch (error) {
      this.totals.failed++;
      this.#add(session, { error: messageOf(error) });
      throw error;
    }
  }

  #add(session: Session, { summary, error }: Pick<HistoryEntry, 'summary' | 'error'>): void {
    if (this.#observers.get(session)?.isListed === false) return;
    const { text, startedAtMs } = session.running!;
    const [sql, replay] = [headOf(text), replayOf(session, MAX_SQL_LENGTH)];
    this.entries.push({
      id: this.#nextId++,
      startedAtMs,
      sql,
      isCut: text.length > MAX_SQL_LENGTH,
      database: session.database,
      databaseId: session.state.schema.findDatabase(session.database ?? '')?.id,
      replay: { ...replay, sql: replay.sql === text ? sql : replay.sql && copyOf(replay.sql) },
      client: `${session.user}@${session.remoteAddress}`,
      summary,
      error: error && headOf(error),
    });
    if (this.entries.length > MAX_ENTRIES) this.entries.shift();
  }
}

/** A slice would keep the whole of a long script alive. */
const copyOf = (text: string): string => Buffer.from(text).toString();
const headOf = (text: string): string => copyOf(text.slice(0, MAX_SQL_LENGTH));
