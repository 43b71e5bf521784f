/** Statements as written. Names are not resolved and nothing has a type yet. */

import type { Definition } from './ast-definitions.ts';
import type {
  CommonTable,
  Expression,
  OrderItem,
  Properties,
  Query,
  Relation,
  Span,
  TableName,
  TableReference,
  Values,
  VariableScope,
} from './ast-query.ts';
import type { StatisticsStatement } from './ast-statistics.ts';
import type { DorisRefusal } from './doris-refusals.ts';

export type * from './ast-query.ts';

export type ShowSubject =
  | {
      readonly kind:
        | 'databases'
        | 'backends'
        | 'frontends'
        | 'warnings'
        | 'processlist'
        | 'config'
        | 'recycleBin'
        | 'trash';
    }
  | {
      readonly kind:
        | 'engines'
        | 'charsets'
        | 'collations'
        | 'plugins'
        | 'catalogs'
        | 'status'
        | 'globalStatus'
        | 'errors';
    }
  | { readonly kind: 'variables'; readonly isGlobal: boolean }
  | {
      readonly kind: 'tables' | 'fullTables' | 'viewNames' | 'tableStatus' | 'createDatabase' | 'programs';
      readonly database?: string;
    }
  | { readonly kind: 'tableStatistics'; readonly table: TableName }
  | { readonly kind: 'columnStatistics'; readonly table: TableName; readonly columns?: readonly string[] }
  | { readonly kind: 'constraints'; readonly table: TableName }
  | { readonly kind: 'columnJobs' | 'rollupJobs' | 'indexJobs' | 'dynamicTables'; readonly database?: string }
  | { readonly kind: 'data'; readonly of?: TableName }
  | { readonly kind: 'createRollup'; readonly name: string; readonly table: TableName }
  | { readonly kind: 'proc'; readonly path: string }
  | {
      readonly kind:
        | 'columns'
        | 'fullColumns'
        | 'describe'
        | 'describeAll'
        | 'temporaryPartitions'
        | 'views'
        | 'createTable'
        | 'indexes'
        | 'tablets'
        | 'partitions'
        | 'dataSkew'
        | 'replicaStatus'
        | 'replicaDistribution';
      readonly table: TableName;
      readonly partitions?: readonly string[];
    };

export interface Assignment {
  readonly scope: VariableScope;
  readonly name: string;
  readonly value: Expression;
  /** Set by UNSET, which goes back to the initial value and not to the global one. The name `*` stands for all. */
  readonly isUnset?: boolean;
}

/** The variables of `SET_VAR` hints hold for one statement. */
export interface Hints {
  readonly variables: readonly Assignment[];
  readonly keepsJoinOrder: boolean;
}

export interface Insert {
  readonly kind: 'insert';
  readonly table: TableName;
  readonly partitions?: readonly string[];
  readonly label?: string;
  readonly columns?: readonly string[];
  readonly source: Query | Values;
  /** The new rows take the place of those in the table, in `partitions`, or with `PARTITION (*)` in those they reach. */
  readonly isOverwrite?: boolean;
  /** Set for `PARTITION (*)`. */
  readonly detectsPartitions?: boolean;
  readonly isTemporary?: boolean;
}

export interface ColumnAssignment {
  /** With any qualifiers. */
  readonly column: readonly string[];
  readonly value: Expression;
}

interface RowChange {
  readonly with: readonly CommonTable[];
  readonly target: TableReference;
}

export interface Update extends RowChange {
  readonly kind: 'update';
  readonly assignments: readonly ColumnAssignment[];
  readonly from?: Relation;
  readonly where?: Expression;
}

/** A DELETE that Doris runs as a query whose rows are written back as deleted. */
export interface DeleteUsing extends RowChange {
  readonly kind: 'deleteUsing';
  readonly using?: Relation;
  readonly where?: Expression;
}

/** One WHEN of a MERGE. Only `insert` is for the rows without a match. */
export type MergeAction = { readonly condition?: Expression } & (
  | { readonly kind: 'update'; readonly assignments: readonly ColumnAssignment[] }
  | { readonly kind: 'delete' }
  | { readonly kind: 'insert'; readonly columns?: readonly string[]; readonly values: readonly Expression[] }
);

export interface Merge extends RowChange {
  readonly kind: 'merge';
  readonly source: Relation;
  readonly on: Expression;
  readonly actions: readonly MergeAction[];
}

export interface Delete {
  readonly kind: 'delete';
  readonly from: TableReference;
  readonly where: Expression;
}

export type Write = Insert | Delete | Update | DeleteUsing | Merge;

export interface Explain {
  readonly kind: 'explain';
  readonly isAnalyzed: boolean;
  /** The stage of planning to show. */
  readonly planType?: 'parsed' | 'analyzed' | 'rewritten' | 'optimized' | 'shape' | 'memo' | 'distributed' | 'all';
  readonly level?: 'verbose' | 'tree' | 'graph' | 'plan' | 'dump';
  readonly showsProcess?: boolean;
  readonly subject: Query | Write;
}

/** A statement of Doris's that bears on no plan and that Colo does not run. Only its first words are read. */
export interface OtherStatement {
  readonly kind: 'other';
  /** Those words, as in `GRANT` or `CREATE USER`. */
  readonly name: string;
}

export type Statement =
  | Query
  | OtherStatement
  | Write
  | Explain
  | Definition
  | StatisticsStatement
  | {
      readonly kind: 'alterSystem';
      readonly action: 'add' | 'drop' | 'dropp' | 'decommission' | 'cancelDecommission';
      readonly backends: readonly string[];
    }
  | { readonly kind: 'setConfig'; readonly properties: Properties }
  | { readonly kind: 'cleanLabel'; readonly database: string; readonly label?: string }
  | { readonly kind: 'cleanTrash'; readonly backends?: readonly string[] }
  | { readonly kind: 'use'; readonly database: string }
  | { readonly kind: 'set'; readonly assignments: readonly Assignment[] }
  | { readonly kind: 'transaction'; readonly action: 'begin' | 'commit' | 'rollback' }
  | { readonly kind: 'kill'; readonly connectionId: number; readonly isQueryOnly: boolean }
  | {
      readonly kind: 'show';
      readonly subject: ShowSubject;
      readonly like?: string;
      readonly where?: Expression;
      readonly orderBy: readonly OrderItem[];
      readonly limit?: Query['limit'];
    };

export type StatementOf<Kind extends Statement['kind']> = Statement & { readonly kind: Kind };

export interface ParsedStatement {
  readonly statement: Statement;
  readonly text: string;
  readonly span: Span;
  readonly hints: Hints;
  /** Only a definition has any. */
  readonly dorisRefusals: readonly DorisRefusal[];
  /** For an execution of a prepared statement: what each `?` of the text stood for. */
  readonly parameters?: readonly Expression[];
}
