/** What the Query page runs: the editor's script, or a fix. One of them runs at a time. */
import { useRef, useState } from 'preact/hooks';
import type { Replay, SqlReply } from '#fe/console/protocol';
import type { Fix } from '#shared/plan/nodes';
import { call, type Task, UnreachableError, useTask } from '../common/api.ts';
import { type Draft, type Inputs, inputsOf } from './draft.ts';

/** How long a cancelled script has to say how far it got. */
const CANCEL_PATIENCE_MS = 5000;
const UNKNOWN_PROGRESS =
  'How far it got is not known: each statement that had ended is committed, and History lists the queries and writes among them.';

/** Leaving stops a script halfway, with its earlier statements committed. */
const askBeforeLeaving = (event: Event): void => event.preventDefault();

/** A reply, with the editor's state when it was asked for. */
export interface Ran<T> {
  readonly reply: T;
  readonly inputs: Inputs;
}

export interface Script extends Pick<Task<Ran<SqlReply>>, 'isRunning' | 'value' | 'error' | 'cancel'> {
  readonly isFixing: boolean;
  /** `sql` is the draft or a part of it. */
  run(sql: string): void;
  /** `inputs` are those of the run that offered the fix. It leaves the editor's text alone. */
  applyFix(fix: Fix, replay: Replay, inputs: Inputs): void;
}

export function useScript(draft: Draft): Script {
  const task = useTask<Ran<SqlReply>>();
  const [isFix, setIsFix] = useState(false);
  const running = useRef<{ readonly id: string; readonly waiting: AbortController } | undefined>(undefined);

  const start = (isAFix: boolean, work: (runId: string, signal: AbortSignal) => Promise<Ran<SqlReply>>): void => {
    if (running.current) return;
    const [id, waiting] = [crypto.getRandomValues(new Uint32Array(2)).join(), new AbortController()];
    running.current = { id, waiting };
    setIsFix(isAFix);
    addEventListener('beforeunload', askBeforeLeaving);
    task.start(async () => {
      try {
        return await work(id, waiting.signal);
      } catch (error) {
        if (!(error instanceof UnreachableError)) throw error;
        throw new Error(`${waiting.signal.aborted ? 'It was cancelled' : error.message}. ${UNKNOWN_PROGRESS}`);
      } finally {
        running.current = undefined;
        removeEventListener('beforeunload', askBeforeLeaving);
      }
    });
  };

  return {
    ...task,
    isFixing: task.isRunning && isFix,
    run: (sql) =>
      start(false, async (runId, signal) => {
        const inputs = inputsOf(draft);
        // From now on it no longer follows the examples.
        draft.edit({ sql: inputs.sql });
        const reply = await call('sql', { ...inputs, sql, runId }, signal);
        const { database } = reply;
        if (database !== inputs.database) draft.follow(inputs.sql, { database });
        return { reply, inputs: { ...inputs, database } };
      }),
    applyFix: ({ statements }, replay, inputs) =>
      start(true, async (runId, signal) => {
        const reply = await call('fix', { ...replay, sql: replay.sql!, statements, runId }, signal);
        // The fix for a forced strategy is to stop forcing it.
        const { strategy } = reply.results[0]?.run?.context.replay ?? replay;
        if (strategy === replay.strategy) return { reply, inputs };
        draft.follow(inputs.sql, { strategy });
        return { reply, inputs: { ...inputs, strategy } };
      }),
    cancel: () => {
      if (!running.current) return;
      const { id, waiting } = running.current;
      // Hanging up ends the script too, but loses its report.
      setTimeout(() => waiting.abort(), CANCEL_PATIENCE_MS);
      call('cancel', { runId: id }).catch(() => waiting.abort());
    },
  };
}
