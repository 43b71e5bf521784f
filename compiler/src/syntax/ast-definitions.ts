/** Statements that define databases, tables and views, as written. */
import type { SqlType } from '#shared/types';
import type { Properties, Query, TableName } from './ast.ts';

export type TableModel = 'duplicate' | 'unique' | 'aggregate';
export type Aggregation = 'sum' | 'min' | 'max' | 'replace' | 'replace_if_not_null';

export type ColumnDefault = { readonly kind: 'text'; readonly text: string } | { readonly kind: 'now' };

export interface ColumnDefinition {
  readonly name: string;
  readonly type: SqlType;
  readonly isNullable: boolean;
  readonly aggregation?: Aggregation;
  readonly default?: ColumnDefault;
  readonly comment?: string;
}

/** A partition's bound as written: text, NULL, or MAXVALUE. */
export type BoundText = string | null | { readonly isMax: true };

export type PartitionValues =
  | { readonly kind: 'lessThan'; readonly upper: readonly BoundText[] }
  | { readonly kind: 'between'; readonly lower: readonly BoundText[]; readonly upper: readonly BoundText[] }
  | { readonly kind: 'in'; readonly keys: readonly (readonly BoundText[])[] };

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
}

export interface DistributionClause {
  /** Empty for RANDOM. */
  readonly columns: readonly string[];
  readonly buckets?: number | 'auto';
}

export interface IndexDefinition {
  readonly name: string;
  readonly columns: readonly string[];
  readonly method: string;
  readonly comment: string;
  readonly text: string;
}

export interface TableDefinition {
  readonly columns: readonly ColumnDefinition[];
  /** Index clauses as written; they only tune Doris's storage. */
  readonly indexes: readonly string[];
  readonly hasEngine: boolean;
  readonly keys?: { readonly model: TableModel; readonly columns: readonly string[] };
  readonly comment?: string;
  readonly partitioning?: {
    readonly kind: 'range' | 'list';
    readonly columns: readonly string[];
    readonly partitions: readonly (PartitionDefinition | PartitionSeries)[];
  };
  readonly distribution?: DistributionClause;
  readonly properties: Properties;
}

export type TableChange =
  | { readonly kind: 'setProperties'; readonly properties: Properties }
  | { readonly kind: 'rename'; readonly name: string }
  | { readonly kind: 'renamePartition'; readonly from: string; readonly to: string }
  | {
      readonly kind: 'addPartition';
      readonly partition: PartitionDefinition;
      readonly distribution?: DistributionClause;
    }
  | { readonly kind: 'dropPartition'; readonly name: string; readonly ifExists: boolean; readonly isForced: boolean };

interface Created {
  readonly table: TableName;
  readonly ifNotExists: boolean;
}

export type Definition =
  | { readonly kind: 'createDatabase'; readonly name: string; readonly ifNotExists: boolean }
  | { readonly kind: 'dropDatabase'; readonly name: string; readonly ifExists: boolean; readonly isForced: boolean }
  | (Created & { readonly kind: 'createTable'; readonly definition: TableDefinition })
  | (Created & { readonly kind: 'createTableLike'; readonly source: TableName })
  | (Created & {
      readonly kind: 'createTableAs';
      readonly definition: TableDefinition;
      readonly columnNames?: readonly string[];
      readonly query: Query;
    })
  | (Created & {
      readonly kind: 'createView';
      readonly replaces: boolean;
      readonly columnNames?: readonly string[];
      readonly query: Query;
      readonly text: string;
    })
  | {
      readonly kind: 'dropTable' | 'dropView';
      readonly table: TableName;
      readonly ifExists: boolean;
      readonly isForced: boolean;
    }
  | { readonly kind: 'truncate'; readonly table: TableName; readonly partitions?: readonly string[] }
  | { readonly kind: 'alterTable'; readonly table: TableName; readonly change: TableChange }
  | {
      readonly kind: 'recover';
      readonly what: 'database' | 'table' | 'partition';
      readonly target: TableName;
      readonly partition?: string;
      readonly id?: number;
      readonly newName?: string;
    }
  | { readonly kind: 'eraseRecycled'; readonly idName: string; readonly id: number };
