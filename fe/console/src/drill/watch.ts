import { useEffect, useState } from 'preact/hooks';
import type { SqlRequest } from '#fe/console/protocol';
import { messageOf } from '#shared/errors';
import { call } from '../common/api.ts';
import { formatBytes, formatMs, strategyMix } from '../common/format.ts';
import type { Change, ChangeLog } from './change-log.ts';

export const JOIN_LANE = 'Watched join';
const LEAST_PAUSE_MS = 400;

async function sample(request: SqlRequest, signal: AbortSignal): Promise<Omit<Change, 'atMs'>> {
  try {
    const run = await call('probe', request, signal);
    const mix = strategyMix(run.strategies);
    return {
      label: mix.map(([, label]) => label).join(', ') || 'No join',
      tone: mix.at(-1)?.[0] ?? 'plain',
      detail: `${formatMs(run.timeMs)}, ${run.incomplete ? 'counters incomplete' : `${formatBytes(run.shuffleBytes)} shuffled`}`,
    };
  } catch (error) {
    return { label: 'Failed', tone: 'bad', detail: messageOf(error) };
  }
}

/** Runs the query again and again, resting at least as long as it ran, and returns the latest outcome. */
export function useWatchedJoin(request: SqlRequest | undefined, { note }: ChangeLog): Omit<Change, 'atMs'> | undefined {
  const [latest, setLatest] = useState<Omit<Change, 'atMs'>>();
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
      note(JOIN_LANE, { label: '', tone: 'plain' });
      setLatest(undefined);
    };
  }, [request?.sql, request?.database]);
  return latest;
}
