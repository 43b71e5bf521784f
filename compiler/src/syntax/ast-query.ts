/** Queries and expressions as written. */
import type { JoinKind, WindowFrame } from '#shared/plan/nodes';
import type { SqlType, Value } from '#shared/types';

/** A part of the SQL text, as offsets in UTF-16 units. `end` is just past it. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Whatever the parser reads has a span, except a literal, of which a statement may have millions. */
export interface Spanned {
  readonly span?: Span;
}

export interface TableName {
  /** An external catalog. `database` then starts with it too, so that it matches none of the cluster's own. */
  readonly catalog?: string;
  readonly database?: string;
  readonly name: string;
}

/** Operators are calls too, under their names in the function registry. */
export interface CallExpression extends Spanned {
  readonly kind: 'call';
  readonly name: string;
  readonly args: readonly Expression[];
  readonly isDistinct?: boolean;
  readonly isStar?: boolean;
  /** Set for an OR that is written `||`, which `sql_mode` can make a concatenation. */
  readonly isPipes?: boolean;
  readonly over?: WindowSpec;
  /** Within an aggregate, as in `group_concat(a ORDER BY b)`. */
  readonly orderBy?: readonly OrderItem[];
  /** Stands for syntax that the parser has reported as a gap, such as a subscript. It is planned as an opaque call. */
  readonly isOpaque?: boolean;
}

export type VariableScope = 'session' | 'global' | 'user';

export type Expression = Spanned &
  (
    | CallExpression
    | { readonly kind: 'name'; readonly parts: readonly string[] }
    | { readonly kind: 'literal'; readonly value: Value; readonly type: SqlType }
    | { readonly kind: 'cast'; readonly operand: Expression; readonly type: SqlType; readonly isTry?: boolean }
    | { readonly kind: 'interval'; readonly amount: Expression; readonly unit: string }
    | { readonly kind: 'subquery' | 'exists'; readonly query: Query }
    | { readonly kind: 'inQuery'; readonly operand: Expression; readonly query: Query }
    | { readonly kind: 'variable'; readonly scope: VariableScope; readonly name: string }
    | { readonly kind: 'lambda'; readonly parameters: readonly string[]; readonly body: Expression }
    | { readonly kind: 'row'; readonly items: readonly Expression[] }
    | { readonly kind: 'default' }
  );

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

export interface NamedExpression extends Spanned {
  readonly kind: 'expression';
  readonly expression: Expression;
  readonly alias?: string;
  readonly text: string;
}

export interface Star extends Spanned {
  readonly kind: 'star';
  readonly qualifier: readonly string[];
  readonly except: readonly string[];
  /** Each takes the place of the column that its alias names. */
  readonly replace?: readonly NamedExpression[];
}

export type SelectItem = Star | NamedExpression;

export interface JoinHint {
  readonly hint?: 'broadcast' | 'shuffle';
  /** From `[shuffle[skew(column(values))]]`: the values of a join key that are far more frequent than the others. */
  readonly skew?: { readonly column: readonly string[]; readonly values: readonly Expression[] };
}

/** A table of a LEADING hint, or several in braces. The join hint is for its join to the items before it. */
export type LeadingItem = JoinHint &
  (
    | { readonly kind: 'table'; readonly name: string }
    | { readonly kind: 'group'; readonly items: readonly LeadingItem[] }
  );

/** The hints that bear on one SELECT alone. */
export type SelectHint =
  | { readonly kind: 'ordered' }
  | { readonly kind: 'leading'; readonly items: readonly LeadingItem[] }
  | { readonly kind: 'other'; readonly name: string; readonly text: string };

export interface JoinClause extends JoinHint, Spanned {
  readonly kind: 'join';
  readonly joinKind: JoinKind;
  readonly left: Relation;
  readonly right: Relation;
  readonly on?: Expression;
  readonly using?: readonly string[];
}

export interface TableReference extends Spanned {
  readonly kind: 'table';
  readonly table: TableName;
  readonly nameSpan: Span;
  readonly alias?: string;
  readonly partitions?: readonly string[];
  /** `partitions` are temporary ones, which are no part of the table yet. */
  readonly isTemporary?: boolean;
  readonly tabletIds?: readonly number[];
  /** The rollup or synchronous materialized view to read instead of the table. */
  readonly index?: string;
  readonly sample?: { readonly size: number; readonly unit: 'percent' | 'rows' };
}

export interface DerivedTable extends Spanned {
  readonly kind: 'derived';
  readonly query: Query;
  readonly alias?: string;
  readonly columnNames?: readonly string[];
}

/** Such as `numbers("number" = "10")`. */
export interface TableFunction extends Spanned {
  readonly kind: 'tableFunction';
  readonly name: string;
  readonly properties: Properties;
  readonly alias?: string;
}

export interface LateralView extends Spanned {
  readonly kind: 'lateralView';
  readonly input: Relation;
  readonly generator: CallExpression;
  readonly alias: string;
  readonly columnNames: readonly string[];
}

export type Relation = JoinClause | TableReference | DerivedTable | TableFunction | LateralView;

export interface Select extends Spanned {
  readonly kind: 'select';
  readonly hints?: readonly SelectHint[];
  readonly isDistinct: boolean;
  readonly items: readonly SelectItem[];
  readonly from?: Relation;
  readonly where?: Expression;
  readonly groupBy: readonly Expression[];
  /** Each set as positions in `groupBy`. ROLLUP and CUBE are written out. */
  readonly groupingSets?: readonly (readonly number[])[];
  /** Set when GROUP BY has ASC or DESC, which sorts the result. */
  readonly groupOrder?: readonly OrderItem[];
  readonly having?: Expression;
  readonly qualify?: Expression;
}

export interface Values {
  readonly kind: 'values';
  readonly rows: readonly (readonly Expression[])[];
  /** The aliases in the first row. */
  readonly names?: readonly (string | undefined)[];
}

export interface SetOperation {
  readonly kind: 'setOperation';
  readonly operator: 'union all' | 'union' | 'intersect' | 'except';
  readonly inputs: readonly QueryBody[];
}

export type QueryBody = Select | SetOperation | Values | Query;

/** A query that may be read many times over, with its size. */
export interface CountedQuery {
  readonly query: Query;
  readonly tokenCount: number;
}

export interface CommonTable extends CountedQuery {
  readonly name: string;
  readonly columnNames?: readonly string[];
  /** Set under WITH RECURSIVE, where the query may read itself. */
  readonly mayRecurse?: boolean;
}

export interface Query extends Spanned {
  readonly kind: 'query';
  readonly with: readonly CommonTable[];
  readonly body: QueryBody;
  readonly orderBy: readonly OrderItem[];
  readonly limit?: { readonly count: number; readonly offset: number };
}

export type Properties = ReadonlyMap<string, string>;
