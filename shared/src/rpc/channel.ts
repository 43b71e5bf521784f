/** Calls and notices in both directions over any ordered message transport: a socket or a thread's port. */
import { type Deferred, deferred } from '../collections.ts';
import { type ErrorData, fromErrorData, toErrorData } from '../errors.ts';

/** A set of methods, each as `(argument) => result`. */
export type Api<Methods> = { [Name in keyof Methods]: (argument: never) => unknown };
export type ArgumentOf<Method> = Method extends (argument: infer Argument) => unknown ? Argument : never;
export type ResultOf<Method> = Method extends (argument: never) => infer Result ? Result : never;

/** `payload` is the bulk data that came with the message, if any. */
export type Handlers<Methods> = {
  [Name in keyof Methods]: (
    argument: ArgumentOf<Methods[Name]>,
    payload: Uint8Array,
  ) => ResultOf<Methods[Name]> | Promise<ResultOf<Methods[Name]>>;
};

/** A call has an id and a method, a notice only a method, and a reply only an id. */
export interface Envelope {
  readonly id?: number;
  readonly method?: string;
  readonly body?: unknown;
  readonly error?: ErrorData;
}

const NO_PAYLOAD = new Uint8Array();

/** `Options` is what the transport needs to know about one message, such as whose bytes these are. */
export abstract class Channel<Remote extends Api<Remote>, Local extends Api<Local>, Options> {
  readonly #handlers: Handlers<Local>;
  readonly #pending = new Map<number, Deferred<unknown>>();
  #nextId = 1;
  #closeError: Error | undefined;

  constructor(handlers: Handlers<Local>) {
    this.#handlers = handlers;
  }

  protected abstract transmit(envelope: Envelope, options?: Options): void;
  /** A notice failed, and has no caller to tell. */
  protected abstract onNoticeError(error: unknown): void;

  get isClosed(): boolean {
    return this.#closeError !== undefined;
  }

  call<Name extends keyof Remote & string>(
    method: Name,
    body: ArgumentOf<Remote[Name]>,
    options?: Options,
  ): Promise<ResultOf<Remote[Name]>> {
    if (this.#closeError) return Promise.reject(this.#closeError);
    const id = this.#nextId++;
    const reply = deferred<unknown>();
    this.#pending.set(id, reply);
    this.transmit({ id, method, body }, options);
    return reply.promise as Promise<ResultOf<Remote[Name]>>;
  }

  notify<Name extends keyof Remote & string>(method: Name, body: ArgumentOf<Remote[Name]>, options?: Options): void {
    if (!this.#closeError) this.transmit({ method, body }, options);
  }

  /** Fails every open and future call. */
  protected shutDown(error: Error): void {
    this.#closeError ??= error;
    for (const reply of this.#pending.values()) reply.reject(this.#closeError);
    this.#pending.clear();
  }

  protected receive(envelope: Envelope, payload: Uint8Array = NO_PAYLOAD): void {
    if (envelope.method !== undefined) {
      void this.#dispatch(envelope, envelope.method, payload);
      return;
    }
    const reply = this.#pending.get(envelope.id!);
    this.#pending.delete(envelope.id!);
    if (envelope.error) reply?.reject(fromErrorData(envelope.error));
    else reply?.resolve(envelope.body);
  }

  async #dispatch(call: Envelope, method: string, payload: Uint8Array): Promise<void> {
    let reply: Envelope;
    try {
      if (!Object.hasOwn(this.#handlers, method)) throw new Error(`unknown method ${method}`);
      reply = { id: call.id, body: await this.#handlers[method as keyof Local](call.body as never, payload) };
    } catch (error) {
      if (call.id === undefined) this.onNoticeError(error);
      reply = { id: call.id, error: toErrorData(error) };
    }
    if (call.id !== undefined && !this.#closeError) this.transmit(reply);
  }
}
