import type { ParsedStatement } from '#compiler/syntax/ast';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { ColoError } from '#shared/errors';
import { quoteString } from '#shared/values/format';
import { execute } from '../statements/execute.ts';
import type { Run, RunObserver } from '../statements/history.ts';
import { replayOf } from '../statements/replay.ts';
import type { Services } from '../statements/services.ts';
import { type ResultWriter, Session } from '../statements/session.ts';
import type { Replay, RunSummary } from './protocol.ts';

export interface Caller {
  readonly user: string;
  readonly address: string;
  /** Aborts when the browser stops waiting. */
  readonly signal: AbortSignal;
}

export interface Outcome {
  readonly affectedRows: number;
  /** Set if backends ran the statement. */
  readonly run?: Run & { readonly summary: RunSummary; readonly replay: Replay };
}

/** The page sends a replay back with a fix, in a request of at most 1 MB. */
const MAX_REPLAY_LENGTH = 200_000;

export const DISCARD_ROWS: ResultWriter = { begin: () => {}, rows: async () => {}, frame: async () => {} };

/** The session of one request of the console. SHOW PROCESSLIST and KILL see it like any connection. */
export class ConsoleSession extends Session {
  readonly #services: Services;
  #stopCause: string | undefined;

  constructor(services: Services, { user, address, signal }: Caller) {
    super(services.catalog, services.nextSessionId++, user, address);
    this.#services = services;
    const { sessions, config } = services;
    if (sessions.size >= config.qe_max_connection)
      throw new ColoError(
        'tooManyConnections',
        `Too many connections: qe_max_connection is ${config.qe_max_connection}`,
      );
    sessions.set(this.id, this);
    this.disconnect = () => this.close();
    signal.addEventListener('abort', this.disconnect);
  }

  get isStopped(): boolean {
    return this.#stopCause !== undefined;
  }

  /** Those that are alive. */
  get backendCount(): number {
    return this.#services.membership.aliveIds().length;
  }

  /** Ends the running statement, and lets no other start. */
  stop(cause: string): void {
    this.#stopCause ??= cause;
    this.cancel(cause);
  }

  close(): void {
    this.stop('its client has disconnected');
    this.#services.sessions.delete(this.id);
  }

  /** As on a connection whose database was dropped under it, a missing one fails only the statements that need it. */
  enter(database: string): void {
    try {
      this.use(database);
    } catch (error) {
      if (!(error instanceof ColoError && error.kind === 'unknownDatabase')) throw error;
      this.database = database;
    }
  }

  async set(name: 'colo_join_strategy' | 'colo_planner', value: string): Promise<void> {
    await this.execute(parseStatements(`SET ${name} = ${quoteString(value)}`)[0]!);
  }

  /** `isListed` says whether the history gets an entry. */
  async execute(statement: ParsedStatement, writer = DISCARD_ROWS, isListed = true): Promise<Outcome> {
    if (this.isStopped) throw new ColoError('interrupted', `Query execution was interrupted: ${this.#stopCause}`);
    return this.executeEvenIfStopped(statement, writer, isListed);
  }

  async executeEvenIfStopped(statement: ParsedStatement, writer = DISCARD_ROWS, isListed = true): Promise<Outcome> {
    let run: Outcome['run'];
    const onRun: RunObserver['onRun'] = (ended, summary) => {
      run = { ...ended, summary, replay: replayOf(this, MAX_REPLAY_LENGTH) };
    };
    this.#services.history.observe(this, { isListed, onRun });
    return { affectedRows: await execute(this.#services, this, statement, writer), run };
  }
}
