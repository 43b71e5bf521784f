import { bindExpression, constantClause } from '#compiler/bind/bind-expression';
import { databaseNameOf, resolveRelation } from '#compiler/bind/bind-relation';
import { type Context, nothingExpanded, type ResultColumn, rootContext } from '#compiler/bind/environment';
import { Columns } from '#compiler/logical/builders';
import { boundedEvaluator, checkConstantText, type Evaluate } from '#compiler/logical/evaluate';
import type { Database, Table } from '#compiler/schema/model';
import type { PlannerSettings } from '#compiler/search/candidates';
import { findVariable, readVariable, variableLiteral } from '#compiler/session/variables';
import type { Assignment, Hints, TableName, VariableScope } from '#compiler/syntax/ast';
import { refuseGap } from '#compiler/syntax/gaps';
import { sumOf } from '#shared/collections';
import { ColoError } from '#shared/errors';
import { type Literal, literal } from '#shared/plan/expr';
import { NULL_TYPE, textLength, type Value } from '#shared/types';
import { timerMs } from '../cluster/config.ts';
import type { Services } from '../services.ts';
import { NO_COUNTERS } from './counters.ts';
import { isSystemDatabase, SYSTEM_DATABASE, systemRows } from './information-schema.ts';

/** Where a statement's rows go. `begin` comes first; the others resolve when the client can take more. */
export interface ResultWriter {
  begin(columns: readonly ResultColumn[]): void;
  rows(rows: readonly (readonly Value[])[]): Promise<void>;
  frame(frame: Uint8Array): Promise<void>;
}

export const NO_HINTS: Hints = { variables: [], keepsJoinOrder: false };

/** What one connection has set and what it is doing. A load has one of its own. */
export class Session {
  readonly services: Services;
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
  running: { readonly text: string; readonly startedAtMs: number; readonly controller: AbortController } | undefined;
  disconnect: () => void = () => {};
  #variables = new Map<string, Value>();
  #hinted = new Map<string, Value>();
  #keepsJoinOrder = false;
  #timeout: NodeJS.Timeout | undefined;
  readonly #userVariables = new Map<string, Literal>();

  constructor(services: Services, id: number, user: string, remoteAddress: string) {
    this.services = services;
    this.id = id;
    this.user = user;
    this.remoteAddress = remoteAddress;
    this.reset();
  }

  reset(): void {
    this.#variables = new Map(this.services.catalog.globalVariables);
    this.#userVariables.clear();
    this.transaction = undefined;
    this.lastQuery = NO_COUNTERS;
    this.resetDiagnostics();
  }

  resetDiagnostics(error?: ColoError): void {
    this.warnings = [];
    this.error = error;
  }

  use(database: string): void {
    this.database = isSystemDatabase(database) ? SYSTEM_DATABASE : this.services.catalog.database(database).name;
  }

  variable(written: string, scope: VariableScope = 'session'): Value {
    const { name, initial } = findVariable(written);
    return (
      (scope === 'global'
        ? this.services.catalog.globalVariables.get(name)
        : (this.#hinted.get(name) ?? this.#variables.get(name))) ?? initial
    );
  }

  /** Checks every assignment before it makes any. */
  assign(assignments: readonly Assignment[]): void {
    const evaluate = boundedEvaluator('SET');
    const values = assignments.map((assignment) => this.#valueOf(assignment, evaluate));
    const kept = new Map(this.#userVariables);
    for (const [index, { scope, name }] of assignments.entries()) if (scope === 'user') kept.set(name, values[index]!);
    checkConstantText(
      sumOf(kept.values(), ({ value }) => textLength(value)),
      "The connection's user variables",
    );
    for (const [index, { scope, name }] of assignments.entries()) {
      // Copied, because a slice keeps all of its text alive.
      if (scope === 'user') this.#userVariables.set(name, structuredClone(values[index]!));
      else this.#setVariable(name, values[index]!.value, scope === 'global');
    }
  }

  #setVariable(written: string, value: Value, isGlobal: boolean): void {
    const { name, isInert } = findVariable(written);
    if (isGlobal) this.services.catalog.commit([{ op: 'variable', name, value }]);
    if (name === 'autocommit' && value && !this.variable(name)) this.transaction = undefined;
    this.#variables.set(name, value);
    if (isInert) this.warnings.push(`${name} only tunes Doris, and has no effect in Colo`);
  }

  /** Runs one statement with its hints in force. KILL, a timeout and a disconnect abort its signal. */
  async during<T>(text: string, hints: Hints, run: () => Promise<T>): Promise<T> {
    this.running = { text, startedAtMs: Date.now(), controller: new AbortController() };
    try {
      const evaluate = boundedEvaluator('SET_VAR');
      for (const assignment of hints.variables)
        this.#hinted.set(findVariable(assignment.name).name, this.#valueOf(assignment, evaluate).value);
      this.#keepsJoinOrder = hints.keepsJoinOrder;
      return await run();
    } finally {
      clearTimeout(this.#timeout);
      this.#timeout = undefined;
      this.#hinted.clear();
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

  plannerSettings(): PlannerSettings {
    const strategy = this.variable('colo_join_strategy') as PlannerSettings['forcedStrategy'] | 'auto';
    return {
      forcedStrategy: strategy === 'auto' ? undefined : strategy,
      allowsColocate: !this.variable('disable_colocate_plan'),
      allowsBucketShuffle: this.variable('enable_bucket_shuffle_join') === true,
      keepsJoinOrder: this.#keepsJoinOrder || this.variable('disable_join_reorder') === true,
      runtimeFilters: String(this.variable('runtime_filter_mode')).toLowerCase() as PlannerSettings['runtimeFilters'],
      memoryLimitBytes: Number(this.variable('exec_mem_limit')),
    };
  }

  /** A fresh context for binding one statement. */
  bindingContext(): Context {
    const environment = {
      catalog: this.services.catalog,
      columns: new Columns(),
      onGap: refuseGap,
      connectionId: this.id,
      user: this.user,
      nowMs: Date.now(),
      expanded: nothingExpanded(),
      variable: (scope: VariableScope, name: string): Literal =>
        scope === 'user'
          ? (this.#userVariables.get(name) ?? literal(null, NULL_TYPE))
          : variableLiteral(this.variable(name, scope)),
      systemTable: (database: string, name: string) =>
        isSystemDatabase(database) ? systemRows(name, context) : undefined,
    };
    const context: Context = rootContext(environment, this.database);
    return context;
  }

  databaseOf(name: Pick<TableName, 'database'>): Database {
    return this.services.catalog.database(databaseNameOf(name, this.database));
  }

  table(name: TableName): Table {
    const relation = resolveRelation(this.services.catalog, name, this.database);
    if (relation.kind === 'view') throw new ColoError('general', `${name.name} is a view, not a table`);
    return relation;
  }

  #valueOf({ scope, name, value }: Assignment, evaluate: Evaluate): Literal {
    if (scope !== 'user' && value.kind === 'default')
      return variableLiteral(scope === 'global' ? findVariable(name).initial : this.variable(name, 'global'));
    // A bare word is its own text, as in SET runtime_filter_mode = OFF.
    const expr =
      scope !== 'user' && value.kind === 'name'
        ? variableLiteral(value.parts.join('.'))
        : bindExpression(value, constantClause(this.bindingContext(), 'SET statement'));
    const constant = literal(evaluate(expr), expr.type);
    return scope === 'user' ? constant : variableLiteral(readVariable(name, constant));
  }
}
