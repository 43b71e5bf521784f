import { databaseNameOf, resolveTable } from '#compiler/bind/bind-relation';
import type { Context, ResultColumn } from '#compiler/bind/environment';
import { type Bound, bindStatement, type Plannable } from '#compiler/compile';
import type { Database, Table } from '#compiler/schema/model';
import {
  assign,
  bindingContext,
  initialVariables,
  type SessionState,
  usedDatabase,
  type Variables,
  variableOf,
  withHints,
} from '#compiler/session/state';
import type { Assignment, Expression, Hints, TableName, VariableScope } from '#compiler/syntax/ast';
import { ColoError } from '#shared/errors';
import type { Value } from '#shared/types';
import type { Catalog } from '../catalog/catalog.ts';
import { timerMs } from '../cluster/config.ts';
import { NO_COUNTERS } from './counters.ts';

/** Where a statement's rows go. `begin` comes first; the others resolve when the client can take more. */
export interface ResultWriter {
  begin(columns: readonly ResultColumn[]): void;
  rows(rows: readonly (readonly Value[])[]): Promise<void>;
  frame(frame: Uint8Array): Promise<void>;
}

export interface RunningStatement {
  readonly text: string;
  /** What each `?` of the text stands for. */
  readonly parameters: readonly Expression[];
  readonly startedAtMs: number;
  readonly controller: AbortController;
}

export const NO_HINTS: Hints = { variables: [], keepsJoinOrder: false };

/** What one connection has set and what it is doing. A load has one of its own. */
export class Session {
  readonly id: number;
  readonly user: string;
  readonly remoteAddress: string;
  database: string | undefined;
  warnings: string[] = [];
  /** What the latest statement failed with, for SHOW WARNINGS. */
  error: ColoError | undefined;
  lastQuery = NO_COUNTERS;
  /** Set between BEGIN and its end: whether something has been written since. */
  transaction: { hasWritten: boolean } | undefined;
  running: RunningStatement | undefined;
  disconnect: () => void = () => {};
  readonly #catalog: Catalog;
  #variables: Variables;
  /** Of the running statement: its variables, with those of SET_VAR, and its other hints. */
  #hinted: { readonly variables?: Variables; readonly hints: Hints } | undefined;
  #timeout: NodeJS.Timeout | undefined;

  constructor(catalog: Catalog, id: number, user: string, remoteAddress: string) {
    this.#catalog = catalog;
    this.#variables = initialVariables(catalog);
    this.id = id;
    this.user = user;
    this.remoteAddress = remoteAddress;
  }

  get state(): SessionState {
    return {
      schema: this.#catalog,
      database: this.database,
      variables: this.#hinted?.variables ?? this.#variables,
      connection: { id: this.id, user: this.user },
    };
  }

  reset(): void {
    this.#variables = initialVariables(this.#catalog);
    this.transaction = undefined;
    this.lastQuery = NO_COUNTERS;
    this.resetDiagnostics();
  }

  resetDiagnostics(error?: ColoError): void {
    this.warnings = [];
    this.error = error;
  }

  use(database: string): void {
    this.database = usedDatabase(this.#catalog, database);
  }

  variable(name: string, scope?: VariableScope): Value {
    return variableOf(this.state, name, scope);
  }

  assign(assignments: readonly Assignment[]): void {
    const { variables, globals, warnings } = assign(this.state, assignments);
    if (globals.size > 0) this.#catalog.commit([...globals].map(([name, value]) => ({ op: 'variable', name, value })));
    const wasAutocommit = this.variable('autocommit');
    this.#variables = variables;
    if (!wasAutocommit && this.variable('autocommit')) this.transaction = undefined;
    this.warnings.push(...warnings);
  }

  /** Runs one statement with its hints in force. KILL, a timeout and a disconnect abort its signal. */
  async during<T>(
    text: string,
    hints: Hints,
    run: () => Promise<T>,
    parameters: readonly Expression[] = [],
  ): Promise<T> {
    this.running = { text, parameters, startedAtMs: Date.now(), controller: new AbortController() };
    try {
      this.#hinted = {
        variables: hints.variables.length > 0 ? withHints(this.state, hints).variables : undefined,
        hints: { ...hints, variables: [] },
      };
      return await run();
    } finally {
      clearTimeout(this.#timeout);
      this.#timeout = undefined;
      this.#hinted = undefined;
      this.running = undefined;
    }
  }

  /** The limits of the running statement. The first call starts its timeout. */
  limits(
    timeoutName: string,
    seconds = Number(this.variable(timeoutName)),
  ): { signal: AbortSignal; memoryLimitBytes: number } {
    const { controller } = this.running!;
    const expire = (): void =>
      controller.abort(
        new ColoError('timeout', `The query was cancelled by its timeout: ${timeoutName} is ${seconds} s`),
      );
    this.#timeout ??= setTimeout(expire, timerMs(seconds * 1000));
    return { signal: controller.signal, memoryLimitBytes: Number(this.variable('exec_mem_limit')) };
  }

  cancel(cause: string): void {
    this.running?.controller.abort(new ColoError('interrupted', `Query execution was interrupted: ${cause}`));
  }

  /** Binds the running statement, or a part of it. */
  bind(statement: Plannable): Bound {
    const bound = bindStatement({ statement, hints: this.#hinted?.hints }, this.state);
    // A statement is bound again when it starts over.
    this.warnings = [...new Set([...this.warnings, ...(bound.notes?.warnings ?? [])])];
    return bound;
  }

  bindingContext(): Context {
    return bindingContext(this.state);
  }

  databaseOf(name: Pick<TableName, 'database'>): Database {
    return this.#catalog.database(databaseNameOf(name, this.database));
  }

  table(name: TableName): Table {
    return resolveTable(this.#catalog, name, this.database);
  }
}
