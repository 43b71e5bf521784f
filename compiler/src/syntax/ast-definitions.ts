/** Statements that define databases, tables and views, as written. */

import type { SqlType } from '#shared/types';
import type { Expression, Properties, Query, Span, TableName } from './ast.ts';
import type { StatisticsStatement } from './ast-statistics.ts';

export type TableModel = 'duplicate' | 'unique' | 'aggregate';
export type Aggregation =
  | 'sum'
  | 'min'
  | 'max'
  | 'replace'
  | 'replace_if_not_null'
  | 'hll_union'
  | 'bitmap_union'
  | 'quantile_union'
  | 'generic';

export type ColumnDefault =
  { readonly kind: 'text'; readonly text: string } | { readonly kind: 'now'; readonly scale?: number };

export interface ColumnDefinition {
  readonly name: string;
  readonly type: SqlType;
  readonly isNullable: boolean;
  /** Whether KEY follows the type. Only ADD COLUMN acts on it. */
  readonly isMarkedKey?: boolean;
  readonly aggregation?: Aggregation;
  readonly default?: ColumnDefault;
  /** The text of the expression that computes it. */
  readonly generatedBy?: string;
  readonly autoIncrementFrom?: bigint;
  /** `ON UPDATE CURRENT_TIMESTAMP`. */
  readonly isSetOnUpdate?: boolean;
  readonly comment?: string;
}

/** A partition's bound as written: text, NULL, or MAXVALUE. */
export type BoundText = string | null | { readonly isMax: true };

export type PartitionValues =
  | { readonly kind: 'lessThan'; readonly upper: readonly BoundText[] }
  | { readonly kind: 'between'; readonly lower: readonly BoundText[]; readonly upper: readonly BoundText[] }
  | { readonly kind: 'in'; readonly keys: readonly (readonly BoundText[])[] }
  | { readonly kind: 'default' };

export interface PartitionDefinition {
  readonly kind: 'one';
  readonly name: string;
  readonly ifNotExists: boolean;
  readonly values: PartitionValues;
  readonly properties: Properties;
}

/** `FROM (..) TO (..) INTERVAL n [unit]`. */
export interface PartitionSeries {
  readonly kind: 'series';
  readonly from: BoundText;
  readonly to: BoundText;
  readonly step: number;
  readonly unit?: string;
  readonly properties: Properties;
}

/** A column, or a function of one, as in `date_trunc(day, 'month')`. */
export interface PartitionKey {
  readonly column: string;
  readonly call?: Expression & { readonly kind: 'call' };
}

export interface PartitionClause {
  readonly kind: 'range' | 'list';
  readonly isAutomatic: boolean;
  readonly keys: readonly PartitionKey[];
  readonly partitions: readonly (PartitionDefinition | PartitionSeries)[];
}

export interface DistributionClause {
  /** Empty for RANDOM. */
  readonly columns: readonly string[];
  readonly buckets?: number | 'auto';
}

export interface IndexDefinition {
  readonly name: string;
  readonly ifNotExists: boolean;
  readonly columns: readonly string[];
  readonly method: string;
  readonly properties: Properties;
  readonly comment: string;
}

export interface RollupDefinition {
  readonly name: string;
  readonly columns: readonly string[];
  readonly keyColumns?: readonly string[];
}

export interface TableDefinition {
  readonly columns: readonly ColumnDefinition[];
  /** Index clauses as written; they only tune Doris's storage. */
  readonly indexes: readonly string[];
  readonly isTemporary?: boolean;
  readonly isExternal?: boolean;
  /** In lower case. */
  readonly engine?: string;
  readonly keys?: { readonly model: TableModel; readonly columns: readonly string[] };
  /** CLUSTER BY or ORDER BY: the order of rows in a tablet, where that is not the key's. */
  readonly sortColumns?: readonly string[];
  readonly comment?: string;
  readonly partitioning?: PartitionClause;
  readonly distribution?: DistributionClause;
  readonly rollups?: readonly RollupDefinition[];
  readonly properties: Properties;
  readonly brokerProperties?: Properties;
}

/** Where `("key" = "value", ...)` stands in the text. */
export interface PropertySpans {
  /** From the word PROPERTIES or SET to the closing bracket. */
  readonly clause: Span;
  readonly entries: readonly {
    /** In lower case. */
    readonly name: string;
    readonly key: Span;
    readonly value: Span;
  }[];
}

export interface DistributionSpans {
  readonly clause: Span;
  /** `HASH(...)` or `RANDOM`. */
  readonly method: Span;
  /** The number or the word AUTO. */
  readonly bucketCount?: Span;
}

/** Where the parts of a CREATE TABLE or CREATE MATERIALIZED VIEW stand in the text that was parsed. */
export interface TableSpans {
  readonly statement: Span;
  /** With its database, if that is written. */
  readonly name: Span;
  /** In the order of the definition's columns. */
  readonly columns: readonly { readonly name: Span; readonly definition: Span }[];
  readonly keys?: Span;
  readonly partitioning?: Span;
  readonly distribution?: DistributionSpans;
  readonly properties?: PropertySpans;
  /** The end of the last token before the clause, or before where it would stand. */
  readonly beforeDistribution: number;
  readonly beforeProperties: number;
}

export type ColumnPosition = 'first' | { readonly after: string };

export type ConstraintDefinition =
  | { readonly kind: 'primaryKey' | 'unique'; readonly columns: readonly string[] }
  | {
      readonly kind: 'foreignKey';
      readonly columns: readonly string[];
      readonly referenced: TableName;
      readonly referencedColumns: readonly string[];
    };

/** `rollup` names the rollup that is meant, if it is not the table itself. */
export type ColumnChange =
  | {
      readonly kind: 'addColumns';
      readonly columns: readonly ColumnDefinition[];
      readonly position?: ColumnPosition;
      readonly rollup?: string;
    }
  | { readonly kind: 'dropColumn'; readonly name: string; readonly rollup?: string }
  | { readonly kind: 'modifyColumn'; readonly column: ColumnDefinition; readonly position?: ColumnPosition }
  | { readonly kind: 'renameColumn'; readonly from: string; readonly to: string }
  | { readonly kind: 'commentColumn'; readonly name: string; readonly comment: string }
  | { readonly kind: 'orderColumns'; readonly names: readonly string[]; readonly rollup?: string };

export type PartitionChange =
  | {
      readonly kind: 'addPartition';
      readonly partition: PartitionDefinition | PartitionSeries;
      readonly distribution?: DistributionClause;
      readonly spans?: DistributionSpans;
      readonly isTemporary?: boolean;
    }
  | {
      readonly kind: 'dropPartition';
      readonly name: string;
      readonly ifExists: boolean;
      readonly isForced: boolean;
      readonly isTemporary?: boolean;
    }
  | { readonly kind: 'renamePartition'; readonly from: string; readonly to: string }
  | {
      readonly kind: 'modifyPartitions';
      /** Left out for all of them. */
      readonly names?: readonly string[];
      readonly isTemporary: boolean;
      readonly properties: Properties;
    }
  | {
      readonly kind: 'replacePartitions';
      readonly names: readonly string[];
      readonly temporaryNames: readonly string[];
      readonly isForced: boolean;
      readonly properties: Properties;
    };

/** Changes to what is kept beside a table's rows: indexes, rollups and synchronous materialized views. */
export type IndexChange =
  | { readonly kind: 'addIndex'; readonly index: IndexDefinition }
  | { readonly kind: 'dropIndex'; readonly name: string; readonly ifExists: boolean }
  | { readonly kind: 'buildIndex'; readonly name?: string }
  | { readonly kind: 'addRollup'; readonly rollup: RollupDefinition }
  | { readonly kind: 'dropRollup'; readonly name: string; readonly ifExists: boolean }
  | { readonly kind: 'renameRollup'; readonly from: string; readonly to: string };

export type TableChange =
  | ColumnChange
  | PartitionChange
  | IndexChange
  | { readonly kind: 'setProperties'; readonly properties: Properties; readonly spans?: PropertySpans }
  | { readonly kind: 'rename'; readonly name: string }
  | {
      readonly kind: 'replaceTable';
      readonly name: string;
      readonly properties: Properties;
      readonly isForced: boolean;
      /** Set for ALTER MATERIALIZED VIEW. */
      readonly isOfViews?: boolean;
    }
  | {
      readonly kind: 'modifyDistribution';
      readonly distribution?: DistributionClause;
      readonly spans?: DistributionSpans;
    }
  | { readonly kind: 'comment'; readonly comment: string }
  | { readonly kind: 'enableFeature'; readonly feature: string; readonly properties: Properties }
  | { readonly kind: 'modifyEngine'; readonly engine: string; readonly properties: Properties }
  | { readonly kind: 'setRefresh'; readonly refresh: Refresh }
  | { readonly kind: 'addConstraint'; readonly name: string; readonly constraint: ConstraintDefinition }
  | { readonly kind: 'dropConstraint'; readonly name: string };

/** When and how an asynchronous materialized view is filled. Each is the clause's text, such as `ON COMMIT`. */
export interface Refresh {
  readonly build?: string;
  readonly method?: string;
  readonly trigger?: string;
}

interface Created {
  readonly table: TableName;
  readonly ifNotExists: boolean;
}

interface FromQuery {
  readonly columnNames?: readonly string[];
  readonly query: Query;
}

export type Definition =
  | Exclude<StatisticsStatement, { readonly kind: 'analyze' }>
  | {
      readonly kind: 'createDatabase';
      readonly name: string;
      readonly ifNotExists: boolean;
      readonly properties?: Properties;
    }
  | {
      readonly kind: 'alterDatabase';
      readonly name: string;
      readonly newName?: string;
      readonly properties?: Properties;
      readonly quota?: { readonly of: 'data' | 'replica' | 'transaction'; readonly amount: number };
    }
  | { readonly kind: 'dropDatabase'; readonly name: string; readonly ifExists: boolean; readonly isForced: boolean }
  | (Created & { readonly kind: 'createTable'; readonly definition: TableDefinition; readonly spans: TableSpans })
  | (Created & {
      readonly kind: 'createTableLike';
      readonly source: TableName;
      readonly isTemporary: boolean;
      /** The rollups to copy. */
      readonly rollups: readonly string[] | 'all';
      readonly spans: Pick<TableSpans, 'statement' | 'name'>;
    })
  | (Created &
      FromQuery & { readonly kind: 'createTableAs'; readonly definition: TableDefinition; readonly spans: TableSpans })
  | (Created &
      FromQuery & {
        readonly kind: 'createView';
        readonly replaces: boolean;
        /** Set for ALTER VIEW. */
        readonly isAlteration: boolean;
        readonly columnComments?: readonly (string | undefined)[];
        readonly comment?: string;
        readonly text: string;
      })
  | { readonly kind: 'commentView'; readonly table: TableName; readonly comment: string }
  | (Created &
      FromQuery & {
        readonly kind: 'createAsyncView';
        readonly definition: TableDefinition;
        readonly refresh: Refresh;
        readonly text: string;
        readonly spans: TableSpans;
      })
  | (Created & FromQuery & { readonly kind: 'createSyncView'; readonly text: string })
  | {
      readonly kind: 'dropTable' | 'dropView' | 'dropAsyncView';
      readonly table: TableName;
      readonly ifExists: boolean;
      readonly isForced: boolean;
    }
  | {
      readonly kind: 'truncate';
      readonly table: TableName;
      readonly partitions?: readonly string[];
      readonly isForced: boolean;
    }
  | { readonly kind: 'alterTable'; readonly table: TableName; readonly changes: readonly TableChange[] }
  | { readonly kind: 'alterGroup'; readonly group: TableName; readonly properties: Properties }
  | {
      readonly kind: 'recover';
      readonly what: 'database' | 'table' | 'partition';
      readonly target: TableName;
      readonly partition?: string;
      readonly id?: number;
      readonly newName?: string;
    }
  | { readonly kind: 'eraseRecycled'; readonly idName: string; readonly id: number };
