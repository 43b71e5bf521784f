/** The cluster's state as the FE keeps sending it, and whether the page still hears from the FE. */
import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import type { LiveState } from '#fe/console/protocol';
import { call, DeniedError } from './api.ts';

const RECONNECT_MS = 1000;
/** The FE sends something every second. */
const SILENCE_MS = 3500;

export interface Link {
  /** Set while the state is only what was last seen. */
  readonly isOffline: boolean;
  /** Set once the FE has refused the password. The page then stops asking. */
  readonly isDenied?: boolean;
  /** When the latest stretch without news began. It may have ended since. */
  readonly lostAtMs?: number;
}

export const OfflineContext = createContext(false);
export const useIsOffline = (): boolean => useContext(OfflineContext);

/** Resolves when the socket has closed or fallen silent, with whether it was silence. */
function listen(onParts: (parts: Partial<LiveState>) => void): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = new WebSocket(`${location.origin.replace(/^http/, 'ws')}/api/console/live`);
    const giveUp = (): void => {
      resolve(true);
      socket.close();
    };
    let timer = setTimeout(giveUp, SILENCE_MS);
    socket.onmessage = ({ data }) => {
      clearTimeout(timer);
      timer = setTimeout(giveUp, SILENCE_MS);
      onParts(JSON.parse(data));
    };
    socket.onclose = () => {
      clearTimeout(timer);
      resolve(false);
    };
  });
}

/** Where the socket cannot be opened, as behind some proxies, each retry fetches the state instead. */
export function useLiveState(): { state?: LiveState; link: Link } {
  const [state, setState] = useState<LiveState>();
  const [link, setLink] = useState<Link>({ isOffline: false });
  useEffect(() => {
    let heardAtMs: number | undefined;
    const hear = (parts: Partial<LiveState>): void => {
      // No timer notices the gap while the computer sleeps.
      const gapFromMs = heardAtMs !== undefined && Date.now() - heardAtMs > SILENCE_MS ? heardAtMs : undefined;
      heardAtMs = Date.now();
      if (Object.keys(parts).length > 0) setState((known) => ({ ...known!, ...parts }));
      setLink((old) => (old.isOffline || gapFromMs ? { isOffline: false, lostAtMs: gapFromMs ?? old.lostAtMs } : old));
    };
    const lose = (isDenied = false): void => setLink({ isOffline: true, isDenied, lostAtMs: heardAtMs });
    const follow = async (): Promise<void> => {
      if (await listen(hear)) lose();
      try {
        hear(await call('state', {}, AbortSignal.timeout(SILENCE_MS)));
      } catch (error) {
        lose(error instanceof DeniedError);
        if (error instanceof DeniedError) return;
      }
      setTimeout(follow, RECONNECT_MS);
    };
    void follow();
  }, []);
  return { state, link };
}
