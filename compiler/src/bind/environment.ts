import type { Literal } from '#shared/plan/expr';
import type { PlanNode } from '#shared/plan/nodes';
import type { SqlType, Value } from '#shared/types';
import type { SessionSettings } from '#shared/values/convert';
import type { Columns, FromItem } from '../logical/builders.ts';
import type { CatalogState } from '../schema/state.ts';
import type { CommonTable, VariableScope } from '../syntax/ast.ts';
import type { GapHandler } from '../syntax/gaps.ts';
import type { Scope } from './scope.ts';

export interface ResultColumn {
  readonly name: string;
  readonly type: SqlType;
}

/** Rows that the FE has at hand, such as those of a SHOW statement. */
export interface RowSet {
  readonly columns: readonly ResultColumn[];
  readonly rows: readonly (readonly Value[])[];
}

/** What the binder finds out besides the plan. */
export interface Notes {
  readonly warnings: string[];
  /** Each FROM of inner joins alone. */
  readonly fromLists: (readonly FromItem[])[];
  followsLeading: boolean;
}

/** What binding one statement may look at. */
export interface Environment {
  readonly catalog: CatalogState;
  readonly columns: Columns;
  readonly onGap: GapHandler;
  readonly connectionId: number;
  readonly user: string;
  /** What a clock in the session's time zone shows, in milliseconds since 1970. */
  readonly nowMs: number;
  readonly utcNowMs: number;
  readonly settings: SessionSettings;
  /** What has been read so far, which views, CTEs and variables can multiply. */
  readonly expanded: { tables: number; tokens: number; depth: number; variableText: number };
  readonly notes: Notes;
  variable(scope: VariableScope, name: string): Literal;
  systemTable(database: string, name: string): RowSet | undefined;
  /** Told where a table is named without its database, and in which view's text. */
  readonly onBareName?: (start: number, viewId: number | undefined) => void;
}

/** Where in a statement the binder is. */
export interface Context {
  readonly environment: Environment;
  readonly database: string | undefined;
  /** The latest CTE, with the context that it was defined in, which has the one before it. */
  readonly commonTable?: {
    readonly definition: CommonTable;
    readonly context: Context;
    readonly sharedId: number;
    /** Set within the recursive part of the CTE itself, where its name means the rows of the round before. */
    readonly previousRound?: () => PlanNode;
  };
  /** The whole statement or view. */
  readonly root?: object;
  /** The table whose rows are read to be written back, with their hidden sequence. */
  readonly changedTableId?: number;
  readonly outer?: Scope;
  /** The views being expanded, to catch one that reads itself. */
  readonly viewIds: readonly number[];
}

export const nothingExpanded = (): Environment['expanded'] => ({ tables: 0, tokens: 0, depth: 0, variableText: 0 });

export const settingOf = ({ environment }: Context, name: string): Value => environment.variable('session', name).value;

export const rootContext = (environment: Environment, database: string | undefined): Context => ({
  environment,
  database,
  viewIds: [],
});
