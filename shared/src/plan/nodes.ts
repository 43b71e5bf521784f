/**
 * Plan nodes. One tree type serves from the binder to the backends: the planner adds strategies and exchanges,
 * and cutting the tree into fragments turns each exchange into a sink and a `receive`.
 *
 * A node runs once per *slot*: a bucket, a hash partition, or the single slot of a gathered input.
 */
import type { AggregateCall } from '../aggregates/definition.ts';
import type { SqlType, Value } from '../types.ts';
import type { Column, ColumnId, Expr } from './expr.ts';
import type { LoadFormat } from './load.ts';

interface NodeBase {
  /** The columns that the node hands on. */
  readonly output: readonly Column[];
  /** Unique within a query; set when fragments are cut. */
  readonly id?: number;
  readonly estimatedRows?: number;
}

/** A filter made from a join's build keys, as one of the scans below its probe side applies it. */
export interface RuntimeFilterUse {
  readonly id: number;
  readonly column: Column;
  /** Set when the filter is built in another fragment and merged by the FE. */
  readonly isGlobal: boolean;
}

export interface RuntimeFilterSource {
  readonly id: number;
  /** The join's build key, and its position among the join's keys. */
  readonly key: Expr;
  readonly keyIndex: number;
  /** Only for a global filter, whose parts must all have one size. */
  readonly bloomBytes?: number;
}

/** How a scan finds a table's column in a rowset. */
export interface StoredColumn {
  readonly id: number;
  /** Its value in the rowsets that were written before it was added. Left out for NULL. */
  readonly fill?: Value;
}

export interface ScanNode extends NodeBase {
  readonly kind: 'scan';
  readonly tableId: number;
  /** The name that the query gives the table, which tells the sides of a self join apart in a message. */
  readonly alias?: string;
  /** Every column of the table, in stored order, and then `hiddenCount` of its hidden ones. */
  readonly columns: readonly Column[];
  readonly hiddenCount?: number;
  /** For each of `columns` that is not hidden. */
  readonly stored: readonly StoredColumn[];
  readonly notNullIds: readonly ColumnId[];
  readonly predicates: readonly Expr[];
  /** For a UNIQUE table, how many leading columns are its key: a later row masks an earlier one. */
  readonly uniqueKeyCount?: number;
  /** Set where a higher sequence wins over a later row. Without a position, it is the hidden column. */
  readonly sequence?: { readonly type: SqlType; readonly position?: number };
  /** Whether the rows that delete a key are read too. */
  readonly keepsDeleted?: boolean;
  /** Set to read the rowsets of a pending write in place of the visible ones. */
  readonly readsPending?: boolean;
  readonly partitionIds: readonly number[];
  /** Set where a statement names the only tablets to read. */
  readonly tabletIds?: readonly number[];
  /** Set by pruning. By a partition's bucket count, the buckets to read, in order. Under any other count all are read. */
  readonly buckets?: Readonly<Record<number, readonly number[]>>;
  /** Set by the planner where each bucket is a slot. Otherwise each tablet is one. */
  readonly bucketSlotCount?: number;
  /** The tablets of each slot. They take the place of `tabletIds` and `buckets` in a plan that has fragments. */
  readonly slotTablets?: readonly (readonly number[])[];
  readonly runtimeFilters?: readonly RuntimeFilterUse[];
}

export interface ValuesNode extends NodeBase {
  readonly kind: 'values';
  readonly rows: readonly (readonly Value[])[];
}

/** The table function `numbers()`: the whole numbers from 0 on, or one constant in their place. */
export interface NumbersNode extends NodeBase {
  readonly kind: 'numbers';
  readonly rowCount: number;
  readonly constant?: bigint;
}

/** The body of a Stream Load request. The first column is each row's line number; the others are its fields. */
export interface LoadNode extends NodeBase {
  readonly kind: 'load';
  readonly bodyId: number;
  /** How large the body may be, once decompressed. */
  readonly maxBytes: number;
  readonly format: LoadFormat;
  /** For formats with named fields: the text of each field when a record lacks it. */
  readonly missing: readonly (string | null)[];
  /**
   * By field: the type of the table's column, if the field goes to it as it is and nothing else reads it. Parquet and
   * Arrow may then give a batch of it in any type that converts to this one just as its text would.
   */
  readonly storedAs?: readonly (SqlType | undefined)[];
  /** Whether the request names its fields. Any other field of the body is then left out on purpose. */
  readonly hasNamedFields: boolean;
  /** The field that holds Doris's delete sign. A row in which it is set fails the load. */
  readonly deleteSign?: Column;
}

/** Rows that the engine cannot read: a table function or an external table. */
export interface ExternalNode extends NodeBase {
  readonly kind: 'external';
  readonly name: string;
}

/** LATERAL VIEW: each row once for every row that the function `generator` makes of `args`. */
export interface GenerateNode extends NodeBase {
  readonly kind: 'generate';
  readonly input: PlanNode;
  readonly generator: string;
  readonly args: readonly Expr[];
  readonly added: readonly Column[];
}

/**
 * Each row once for every grouping set, with columns added. A key that some set leaves out is added as a new column,
 * which is NULL in those copies. So nothing that is known about the input's columns is taken to hold for it.
 */
export interface RepeatNode extends NodeBase {
  readonly kind: 'repeat';
  readonly input: PlanNode;
  readonly added: readonly Column[];
  /** For each set, the value of each added column: a column of the input, or a literal. */
  readonly sets: readonly (readonly Expr[])[];
}

export interface FilterNode extends NodeBase {
  readonly kind: 'filter';
  readonly input: PlanNode;
  readonly predicates: readonly Expr[];
}

export interface ProjectNode extends NodeBase {
  readonly kind: 'project';
  readonly input: PlanNode;
  /** One for each output column. */
  readonly exprs: readonly Expr[];
}

/** `mark` keeps every left row and adds a BOOLEAN that says whether it has a match. */
export type JoinKind =
  'inner' | 'left' | 'right' | 'full' | 'leftSemi' | 'leftAnti' | 'rightSemi' | 'rightAnti' | 'mark';
export type JoinStrategy = 'colocate' | 'bucket_shuffle' | 'broadcast' | 'shuffle';

export interface JoinKey {
  readonly left: Expr;
  readonly right: Expr;
  /** True for `<=>`. */
  readonly nullSafe: boolean;
  /** Set under Doris's profile when the equality is written with the right input's column first. */
  readonly isReversed?: boolean;
}

/** What would make a join colocated. */
export interface Fix {
  readonly advice: string;
  /** The part of the advice that is SQL, to be run in order. One line each, with its semicolon. */
  readonly statements: readonly string[];
  /** The tables whose rows the statements copy, each with the replicas of its copy. */
  readonly rebuilds?: readonly { readonly tableId: number; readonly replicaCount: number }[];
  /** Set where the statements leave the join as it is until the query has been changed too. */
  readonly needsQueryChange?: boolean;
}

/** Why a join is not colocated. */
export interface Refusal {
  readonly cause: string;
  readonly message: string;
  /** Worked out on demand, and only on the FE: it can hold a table's whole DDL. */
  fix(): Fix;
}

/** The right input is the build side. Without keys, the join is a nested loop. */
export interface JoinNode extends NodeBase {
  readonly kind: 'join';
  readonly joinKind: JoinKind;
  readonly left: PlanNode;
  readonly right: PlanNode;
  readonly keys: readonly JoinKey[];
  /** What a pair of rows must satisfy besides the keys. */
  readonly conditions: readonly Expr[];
  readonly mark?: Column;
  /** For IN and NOT IN, with one key and no conditions: a NULL on either side makes a miss unknown. */
  readonly isNullAware?: boolean;
  readonly hint?: 'broadcast' | 'shuffle';
  /** Set by the binder for the join that gives each row the aggregates of a scalar subquery. */
  readonly isSubquery?: boolean;
  /** Set for the semi or anti join on all columns that stands for one. */
  readonly setOperator?: 'intersect' | 'except';
  readonly strategy?: JoinStrategy;
  readonly refusal?: Refusal;
  /** A forced or hinted strategy that is not valid for this join. */
  readonly unmetStrategy?: JoinStrategy;
  readonly runtimeFilters?: readonly RuntimeFilterSource[];
  /** Under Colo's profile, what Doris would do instead. Only EXPLAIN sets it. */
  readonly dorisNote?: string;
}

/**
 * `sum` is exact in 128 bits, or a DOUBLE. `last` keeps NULLs and `any` skips them; both take the latest row.
 * `m2` is the sum of the squared distances from the `mean`; both are of DOUBLEs. A `registered` one is defined in
 * `shared/src/aggregates`, and an `opaque` one is only planned.
 */
export type AggregateKind = 'count' | 'sum' | 'min' | 'max' | 'last' | 'any' | 'mean' | 'm2' | 'registered' | 'opaque';

/** What an aggregate and a window call have in common. */
export interface Reduction {
  readonly column: Column;
  /** Left out for `count(*)`. */
  readonly arg?: Column;
  /** The other arguments of a registered or opaque call. To merge partial results of `m2`, their means and counts. */
  readonly moreArgs?: readonly Column[];
  /** The function behind an opaque call. */
  readonly opaqueName?: string;
  /** The function behind a registered call. Its constant arguments have no columns. */
  readonly call?: AggregateCall;
}

export const argsOf = ({ arg, moreArgs = [] }: Reduction): Column[] => (arg ? [arg, ...moreArgs] : []);

export interface Aggregate extends Reduction {
  readonly name: AggregateKind;
  /** For a registered call in two phases: whether `arg` holds states, and whether `column` does. */
  readonly readsStates?: boolean;
  readonly writesStates?: boolean;
  readonly isDistinct?: boolean;
  /** Set if Doris would estimate this count with a sketch. Colo counts exactly. */
  readonly isApproximate?: boolean;
  /** Set if it is DISTINCT by its name, as `ndv` and `multi_distinct_count` are. Doris then plans it as a plain one. */
  readonly hasOwnSet?: boolean;
  /** The AGGREGATE table whose column this folds. An overflow then names the row. */
  readonly foldedTable?: string;
}

export interface AggregateNode extends NodeBase {
  readonly kind: 'aggregate';
  readonly input: PlanNode;
  readonly groups: readonly Column[];
  readonly aggregates: readonly Aggregate[];
  /** A `partial` step may emit a group more than once; a `merge` step combines those. */
  readonly phase: 'complete' | 'partial' | 'merge';
  /** The one of the groups whose values Doris would send as a sketch. Only forecasts read it. */
  readonly sketched?: Column;
  /** Set for the planner where only the first `limit` groups are needed, in an order by all the groups. */
  readonly leading?: Required<Pick<SortNode, 'keys' | 'limit'>>;
}

export interface SortKey {
  readonly column: Column;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface SortNode extends NodeBase {
  readonly kind: 'sort';
  readonly input: PlanNode;
  readonly keys: readonly SortKey[];
  /** Makes it a top-N. */
  readonly limit?: number;
  /** Set where each of so many slots keeps that many rows of its own, to drop the others before they move. */
  readonly localSlotCount?: number;
}

export interface LimitNode extends NodeBase {
  readonly kind: 'limit';
  readonly input: PlanNode;
  readonly offset: number;
  readonly count: number;
  /** Set where each slot may keep that many rows, so that none has to move. */
  readonly isLocal?: boolean;
}

/** Bounds are row offsets from the current row, or null for unbounded. In a `range` frame, 0 includes its peers. */
export interface WindowFrame {
  readonly unit: 'rows' | 'range';
  readonly start: number | null;
  readonly end: number | null;
}

export interface WindowCall extends Reduction {
  readonly name:
    | 'row_number'
    | 'rank'
    | 'dense_rank'
    | 'first_value'
    | 'last_value'
    | 'count'
    | 'sum'
    | 'min'
    | 'max'
    | 'm2'
    | 'registered'
    | 'opaque';
  readonly frame: WindowFrame;
  /** For `first_value` and `last_value`: whether rows with a NULL are passed over. */
  readonly skipsNulls?: boolean;
  /** For `first_value`: how many of the frame's rows come before the one that is wanted. */
  readonly offset?: number;
}

export const isRank = ({ name }: WindowCall): boolean => ['row_number', 'rank', 'dense_rank'].includes(name);

export interface WindowNode extends NodeBase {
  readonly kind: 'window';
  readonly input: PlanNode;
  readonly partitionBy: readonly Column[];
  readonly orderBy: readonly SortKey[];
  readonly calls: readonly WindowCall[];
  /** Set where each of so many slots ranks only its own rows, to drop most of them before they move. */
  readonly localSlotCount?: number;
}

export interface UnionNode extends NodeBase {
  readonly kind: 'union';
  readonly inputs: readonly PlanNode[];
  /** For each input, its column for each output column. */
  readonly sources: readonly (readonly Column[])[];
  /** Set when the inputs' slots follow one another. Otherwise slot i is made of slot i of every input. */
  readonly slotCounts?: readonly number[];
  /** Set for a recursive CTE, whose second input runs again and again, over the rows that the round before added. */
  readonly recursion?: Recursion;
}

export interface Recursion {
  readonly id: number;
  readonly name: string;
  /** Set for UNION without ALL: a round adds only the rows that are new. */
  readonly isDistinct: boolean;
  readonly maxRounds: number;
}

/** The rows that the latest round of a recursion added. */
export interface PreviousRoundNode extends NodeBase {
  readonly kind: 'previousRound';
  readonly recursion: Recursion;
  /** One for each of the union's columns. */
  readonly columns: readonly Column[];
}

/**
 * One use of a result that may have several, such as a WITH query. The inputs of all uses give the same columns in the
 * same order. The planner either computes each use by itself, or computes one for all.
 */
export interface SharedNode extends NodeBase {
  readonly kind: 'shared';
  readonly sharedId: number;
  /** What messages call it. */
  readonly name: string;
  readonly input: PlanNode;
}

/** Computes `producer` once, for the `sharedRead` nodes below `input`. Its rows wait where they are made. */
export interface WithNode extends NodeBase {
  readonly kind: 'with';
  readonly sharedId: number;
  readonly producer: PlanNode;
  readonly input: PlanNode;
}

/** It has a slot for each of its producer's, on the same backend. */
export interface SharedReadNode extends NodeBase {
  readonly kind: 'sharedRead';
  readonly sharedId: number;
  readonly name: string;
  /** Set if it is not the statement's own, but comes from the rewrite of a join on OR or of DISTINCT aggregates. */
  readonly madeFor?: 'or' | 'distinct';
  /** One for each of the producer's columns. */
  readonly columns: readonly Column[];
}

/** `bucket` routes by Doris's CRC32 and `hash` by the engine's own hash. `keep` leaves a shared result where it is. */
export type Routing =
  | { readonly kind: 'gather' | 'broadcast' | 'keep' }
  | { readonly kind: 'hash' | 'bucket'; readonly keys: readonly Expr[]; readonly slotCount: number };

export interface ExchangeNode extends NodeBase {
  readonly kind: 'exchange';
  readonly input: PlanNode;
  readonly routing: Routing;
  /** Global runtime filters, built from the rows that pass through. */
  readonly runtimeFilters?: readonly RuntimeFilterSource[];
}

/** The receiving end of an exchange; its id is the exchange's id. */
export interface ReceiveNode extends NodeBase {
  readonly kind: 'receive';
  readonly routing: Routing;
}

export type PlanNode =
  | ScanNode
  | ValuesNode
  | NumbersNode
  | LoadNode
  | ExternalNode
  | GenerateNode
  | RepeatNode
  | FilterNode
  | ProjectNode
  | JoinNode
  | AggregateNode
  | SortNode
  | LimitNode
  | WindowNode
  | UnionNode
  | PreviousRoundNode
  | SharedNode
  | WithNode
  | SharedReadNode
  | ExchangeNode
  | ReceiveNode;

export type UnaryNode = Extract<PlanNode, { readonly input: PlanNode }>;
