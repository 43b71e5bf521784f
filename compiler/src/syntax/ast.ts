/** Statements as written. Names are not resolved and nothing has a type yet. */
import type { JoinKind, WindowFrame } from '#shared/plan/nodes';
import type { SqlType, Value } from '#shared/types';
import type { Definition } from './ast-definitions.ts';

export interface TableName {
  readonly database?: string;
  readonly name: string;
}

/** Operators are calls too, under their names in the function registry. */
export interface CallExpression {
  readonly kind: 'call';
  readonly name: string;
  readonly args: readonly Expression[];
  readonly isDistinct?: boolean;
  readonly isStar?: boolean;
  readonly over?: WindowSpec;
}

export type VariableScope = 'session' | 'global' | 'user';

export type Expression =
  | CallExpression
  | { readonly kind: 'name'; readonly parts: readonly string[] }
  | { readonly kind: 'literal'; readonly value: Value; readonly type: SqlType }
  | { readonly kind: 'cast'; readonly operand: Expression; readonly type: SqlType }
  | { readonly kind: 'interval'; readonly amount: Expression; readonly unit: string }
  | { readonly kind: 'subquery' | 'exists'; readonly query: Query }
  | { readonly kind: 'inQuery'; readonly operand: Expression; readonly query: Query }
  | { readonly kind: 'variable'; readonly scope: VariableScope; readonly name: string }
  | { readonly kind: 'default' };

export interface OrderItem {
  readonly expression: Expression;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface WindowSpec {
  readonly partitionBy: readonly Expression[];
  readonly orderBy: readonly OrderItem[];
  readonly frame?: WindowFrame;
}

export type SelectItem =
  | { readonly kind: 'star'; readonly qualifier: readonly string[]; readonly except: readonly string[] }
  | { readonly kind: 'expression'; readonly expression: Expression; readonly alias?: string; readonly text: string };

export interface JoinClause {
  readonly kind: 'join';
  readonly joinKind: JoinKind;
  readonly left: Relation;
  readonly right: Relation;
  readonly on?: Expression;
  readonly using?: readonly string[];
  readonly hint?: 'broadcast' | 'shuffle';
}

export interface TableReference {
  readonly kind: 'table';
  readonly table: TableName;
  /** Where the name starts in the SQL text. */
  readonly start: number;
  readonly alias?: string;
  readonly partitions?: readonly string[];
  readonly tabletIds?: readonly number[];
}

export type Relation =
  | JoinClause
  | TableReference
  | {
      readonly kind: 'derived';
      readonly query: Query;
      readonly alias?: string;
      readonly columnNames?: readonly string[];
    };

export interface Select {
  readonly kind: 'select';
  readonly isDistinct: boolean;
  readonly items: readonly SelectItem[];
  readonly from?: Relation;
  readonly where?: Expression;
  readonly groupBy: readonly Expression[];
  readonly having?: Expression;
}

export interface SetOperation {
  readonly kind: 'setOperation';
  readonly operator: 'union all' | 'union' | 'intersect' | 'except';
  readonly inputs: readonly QueryBody[];
}

export type QueryBody = Select | SetOperation | Query;

/** A query that may be read many times over, with its size. */
export interface CountedQuery {
  readonly query: Query;
  readonly tokenCount: number;
}

export interface CommonTable extends CountedQuery {
  readonly name: string;
  readonly columnNames?: readonly string[];
}

export interface Query {
  readonly kind: 'query';
  readonly with: readonly CommonTable[];
  readonly body: QueryBody;
  readonly orderBy: readonly OrderItem[];
  readonly limit?: { readonly count: number; readonly offset: number };
}

export type Properties = ReadonlyMap<string, string>;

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
      readonly kind: 'tables' | 'fullTables' | 'tableStatus' | 'createDatabase' | 'programs';
      readonly database?: string;
    }
  | { readonly kind: 'proc'; readonly path: string }
  | {
      readonly kind:
        | 'columns'
        | 'fullColumns'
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
  readonly source: Query | { readonly kind: 'values'; readonly rows: readonly (readonly Expression[])[] };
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
  | Insert
  | { readonly kind: 'explain'; readonly isAnalyzed: boolean; readonly subject: Query | Insert }
  | { readonly kind: 'delete'; readonly from: TableReference; readonly where: Expression }
  | Definition
  | { readonly kind: 'alterGroup'; readonly group: TableName; readonly properties: Properties }
  | {
      readonly kind: 'alterSystem';
      readonly action: 'add' | 'drop' | 'dropp' | 'decommission' | 'cancelDecommission';
      readonly backends: readonly string[];
    }
  | { readonly kind: 'setConfig'; readonly properties: Properties }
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
  readonly hints: Hints;
}
