/** A schema without a cluster: definitions are applied in-process, on backends that exist only as ids. */
import { range } from '#shared/collections';
import type { Context } from '../bind/environment.ts';
import type { Table } from '../schema/model.ts';
import { CatalogState, put } from '../schema/state.ts';
import { bindingContext } from '../session/state.ts';
import type { Statement } from '../syntax/ast.ts';
import { type GapHandler, refuseGap } from '../syntax/gaps.ts';
import { parseStatements } from '../syntax/parse-statement.ts';
import { applyDefinition, isDefinition } from './apply-definition.ts';
import { type DefinitionContext, tableOf } from './context.ts';

export interface OfflineOptions {
  readonly backendCount: number;
  /** Created and made current, if given. */
  readonly database?: string;
  /** Lets a table ask for more replicas than there are backends. */
  readonly allowsMissingReplicas?: boolean;
  /** As in `DdlContext`. */
  readonly leavesUnplaced?: boolean;
  readonly nowMs?: number;
  /** Without it, the first gap is thrown, as on a cluster. */
  readonly onGap?: GapHandler;
  readonly warn?: DefinitionContext['warn'];
}

/** A catalog that has only this many backends, none of which is a process. */
export function imaginaryCluster(backendCount: number): CatalogState {
  const state = new CatalogState();
  state.commit(
    range(backendCount).map((index) => {
      const host = `be${index + 1}`;
      return put({
        kind: 'backend',
        id: state.allocateId(),
        instanceId: host,
        host,
        rpcPort: 0,
        httpPort: 0,
        state: 'active',
      });
    }),
  );
  return state;
}

export class OfflineSchema {
  readonly state: CatalogState;
  readonly backendIds: readonly number[];
  /** The current database. */
  database: string | undefined;
  readonly #allowsMissingReplicas: boolean;
  readonly #leavesUnplaced: boolean;
  readonly #nowMs: number;
  readonly #onGap: GapHandler;
  readonly #warn: DefinitionContext['warn'];

  constructor({
    backendCount,
    database,
    allowsMissingReplicas = false,
    leavesUnplaced = false,
    nowMs = 0,
    onGap = refuseGap,
    warn = () => {},
  }: OfflineOptions) {
    this.state = imaginaryCluster(backendCount);
    this.backendIds = [...this.state.backends.keys()];
    this.#allowsMissingReplicas = allowsMissingReplicas;
    this.#leavesUnplaced = leavesUnplaced;
    this.#nowMs = nowMs;
    this.#onGap = onGap;
    this.#warn = warn;
    if (database !== undefined)
      this.state.commit([put({ kind: 'database', id: this.state.allocateId(), name: database })]);
    this.database = database;
  }

  /** Applies a definition or a USE. Returns false, and does nothing, for any other statement. */
  apply(statement: Statement): boolean {
    if (statement.kind === 'use') this.database = this.state.database(statement.database).name;
    else if (isDefinition(statement)) this.state.commit(applyDefinition(statement, this.context()));
    else return false;
    return true;
  }

  /** Applies each definition of a script, and passes over its other statements. */
  run(sql: string): this {
    for (const { statement } of parseStatements(sql, { onGap: this.#onGap })) this.apply(statement);
    return this;
  }

  table(name: string, database?: string): Table {
    return tableOf(this.context(), { database, name });
  }

  context(): DefinitionContext {
    return {
      state: this.state,
      database: this.database,
      availableIds: this.backendIds,
      allowsMissingReplicas: this.#allowsMissingReplicas,
      leavesUnplaced: this.#leavesUnplaced,
      nowMs: this.#nowMs,
      warn: this.#warn,
      onGap: this.#onGap,
      bindingContext: () => this.bindingContext(),
    };
  }

  /** A fresh context for binding one statement, in which every variable has its initial value. */
  bindingContext(): Context {
    return bindingContext({ schema: this.state, database: this.database, onGap: this.#onGap, nowMs: this.#nowMs });
  }
}
