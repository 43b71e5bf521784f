/** The page's connection to the FE. */
import { useRef, useState } from 'preact/hooks';
import type { ConsoleApi } from '#fe/console/protocol';
import { messageOf } from '#shared/errors';

/** The request has no answer, so what became of it is not known. */
export class UnreachableError extends Error {}
export class DeniedError extends Error {}

type Input<Name extends keyof ConsoleApi> = Parameters<ConsoleApi[Name]>[0];
type Output<Name extends keyof ConsoleApi> = ReturnType<ConsoleApi[Name]>;

/** Gives a response that succeeded, or throws what went wrong. */
export async function post(route: string, input: unknown, signal?: AbortSignal): Promise<Response> {
  // Not a relative address: fetch refuses one when the page's own has a password in it.
  const response = await fetch(`${location.origin}/api/console/${route}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'x-requested-with': 'colo-console' },
    body: JSON.stringify(input),
    signal,
  }).catch(() => Promise.reject(new UnreachableError('The FE cannot be reached')));
  if (response.status === 401) throw new DeniedError('The FE no longer accepts the password');
  if (response.ok) return response;
  const failure: { error?: string; data?: string } = await response.json().catch(() => ({}));
  throw new Error(failure.error || failure.data || `The FE answered ${response.status} ${response.statusText}`);
}

export async function call<Name extends keyof ConsoleApi>(
  name: Name,
  input: Input<Name>,
  signal?: AbortSignal,
): Promise<Output<Name>> {
  return (await post(name, input, signal)).json();
}

/** For SQL that a button sends. Throws if it fails. */
export async function runSql(sql: string, database?: string): Promise<void> {
  const { error } = (await call('sql', { sql, database })).results.at(-1)!;
  if (error !== undefined) throw new Error(error);
}

export const setConfig = (key: string, value: number): Promise<void> =>
  runSql(`ADMIN SET FRONTEND CONFIG ("${key}" = "${value}")`);

export interface Task<T> {
  readonly isRunning: boolean;
  readonly value?: T;
  readonly error?: string;
  /** Replaces whatever is still running. The last value stays until there is a new one. */
  start(work: (signal: AbortSignal) => Promise<T>): void;
  cancel(): void;
  /** Forgets the error. */
  dismiss(): void;
}

export function useTask<T>(): Task<T> {
  const [state, setState] = useState<Pick<Task<T>, 'isRunning' | 'value' | 'error'>>({ isRunning: false });
  const running = useRef<AbortController | undefined>(undefined);
  return {
    ...state,
    start: (work) => {
      running.current?.abort();
      running.current = new AbortController();
      const { signal } = running.current;
      setState(({ value }) => ({ isRunning: true, value }));
      work(signal).then(
        (value) => signal.aborted || setState({ isRunning: false, value }),
        (error) => signal.aborted || setState({ isRunning: false, error: messageOf(error) }),
      );
    },
    cancel: () => {
      running.current?.abort();
      setState({ isRunning: false, error: 'It was cancelled.' });
    },
    dismiss: () => setState((old) => ({ ...old, error: undefined })),
  };
}
