/** How an FE asks the launcher that started it to stop and start backends. It runs over their IPC channel. */
import type { EventEmitter } from 'node:events';
import { type Api, Channel, type Envelope, type Handlers } from '../rpc/channel.ts';

export interface LauncherApi {
  /** The backends that this launcher has started, stopped ones too. */
  backendIds(request: undefined): number[];
  stopBackend(backend: { id: number }): void;
  restartBackend(backend: { id: number }): void;
  /** Answers with the new backend's id. */
  addBackend(request: undefined): number;
}

export type NoCalls = Record<never, never>;

type IpcEnd = Pick<EventEmitter, 'on'> & {
  send?(message: object, callback: (error: Error | null) => void): unknown;
};

export class LauncherChannel<Remote extends Api<Remote>, Local extends Api<Local>> extends Channel<
  Remote,
  Local,
  never
> {
  readonly #end: IpcEnd;

  constructor(end: IpcEnd, handlers: Handlers<Local>) {
    super(handlers);
    this.#end = end;
    end.on('message', ({ envelope }: { envelope?: Envelope }) => envelope && this.receive(envelope));
  }

  /** A send fails only when the other end has gone, and then this end is about to go too. */
  protected transmit(envelope: Envelope): void {
    this.#end.send?.({ envelope }, () => {});
  }

  protected onNoticeError(): void {}
}
