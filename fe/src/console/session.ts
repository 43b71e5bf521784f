import type { ParsedStatement } from '#compiler/syntax/ast';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { ColoError } from '#shared/errors';
import { quoteString } from '#shared/values/format';
import { execute } from '../statements/execute.ts';
import type { Run, RunObserver } from '../statements/history.ts';
import type { Services } from '../statements/services.ts';
import { type ResultWriter, Session } from '../statements/session.ts';
import type { RunSummary } from './protocol.ts';

export interface Caller {
  readonly user: string;
  readonly address: string;
  /** Aborts when the browser stops waiting. */
  readonly signal: AbortSignal;
}

export interface Outcome {
  readonly affectedRows: number;
  /** Set if backends ran the statement. */
  readonly run?: Run & { readonly summary: RunSummary };
}

export const DISCARD_ROWS: ResultWriter = { begin: () => {}, rows: async () => {}, frame: async () => {} };

/** The session of one request of the console. SHOW PROCESSLIST and KILL see it like any connection. */
export class ConsoleSession extends Session {
  readonly #services: Services;
  #isClosed = false;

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

  close(): void {
    this.#isClosed = true;
    this.cancel('its client has disconnected');
    this.#services.sessions.delete(this.id);
  }

  async forceStrategy(setting: string): Promise<void> {
    await this.execute(parseStatements(`SET colo_join_strategy = ${quoteString(setting)}`)[0]!);
  }

  /** `isListed` says whether the history gets an entry. */
  async execute(statement: ParsedStatement, writer = DISCARD_ROWS, isListed = true): Promise<Outcome> {
    if (this.#isClosed) throw new ColoError('interrupted', 'Query execution was interrupted: its session has ended');
    let run: Outcome['run'];
    const onRun: RunObserver['onRun'] = (ended, summary) => {
      run = { ...ended, summary };
    };
    this.#services.history.observe(this, { isListed, onRun });
    return { affectedRows: await execute(this.#services, this, statement, writer), run };
  }
}
