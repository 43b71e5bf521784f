import { useEffect, useState } from 'preact/hooks';
import type { Probe, SqlRequest } from '#fe/console/protocol';
import { messageOf } from '#shared/errors';
import { UNKNOWN_LOOK } from '../cluster/states.tsx';
import { call, DeniedError, UnreachableError } from '../common/api.ts';
import { formatBytes, formatMs, plural, strategyMix } from '../common/format.ts';
import type { Change, ChangeLog } from './change-log.ts';

export const JOIN_LANE = 'Watched join';
const LEAST_PAUSE_MS = 400;

export interface Sample extends Omit<Change, 'atMs'> {
  readonly answer?: string;
}

function answerOf({ columnNames, firstRow, rowCount }: Probe): string {
  if (!firstRow) return 'no rows';
  const cells = firstRow.map((cell, index) => `${columnNames[index]} = ${cell ?? 'NULL'}`).join(', ');
  return rowCount === 1 ? cells : `${plural(rowCount, 'row')}, the first with ${cells}`;
}

async function sample(request: SqlRequest, signal: AbortSignal): Promise<Sample> {
  try {
    const run = await call('probe', { ...request, skipsOthers: true }, signal);
    const mix = strategyMix(run.strategies);
    return {
      label: mix.map(([, label]) => label).join(', ') || 'No join',
      tone: mix.at(-1)?.[0] ?? 'plain',
      detail: `${formatMs(run.timeMs)}, ${run.incomplete ? 'counters incomplete' : `${formatBytes(run.shuffleBytes)} shuffled`}`,
      answer: answerOf(run),
    };
  } catch (error) {
    const isUnseen = error instanceof UnreachableError || error instanceof DeniedError;
    return { ...(isUnseen ? UNKNOWN_LOOK : { label: 'Failed', tone: 'bad' }), detail: messageOf(error) };
  }
}

/** Runs the query again and again, resting at least as long as it ran, and returns the latest outcome. */
export function useWatchedJoin(request: SqlRequest | undefined, { note }: ChangeLog): Sample | undefined {
  const [latest, setLatest] = useState<Sample>();
  useEffect(() => {
    if (!request) return undefined;
    const stopped = new AbortController();
    const watch = async (): Promise<void> => {
      const startMs = performance.now();
      const outcome = await sample(request, stopped.signal);
      if (stopped.signal.aborted) return;
      note(JOIN_LANE, outcome);
      setLatest(outcome);
      setTimeout(watch, Math.max(LEAST_PAUSE_MS, performance.now() - startMs));
    };
    void watch();
    return () => {
      stopped.abort();
      note(JOIN_LANE, { label: 'Not watched', tone: 'unknown', isQuiet: true });
      setLatest(undefined);
    };
  }, [request?.sql, request?.database, request?.planner, request?.strategy]);
  return latest;
}
