/**
 * Where Doris believes a node's rows are (its DistributionSpec classes).
 *
 * It knows less than Colo's `Distribution` does, and what it does not know costs it an exchange. So its plans are
 * chosen by this, while `Distribution` goes on guaranteeing that they give right answers.
 */
import { type Column, type ColumnId, columnsOf, type Expr, idsOf, isCall } from '#shared/plan/expr';
import type { GenerateNode, ProjectNode, RepeatNode } from '#shared/plan/nodes';
import { isText, isVariableText } from '#shared/types';

export interface Hashed {
  /**
   * `stored`: where a table keeps them (NATURAL).
   * `shuffled`: sent to hash partitions (EXECUTION_BUCKETED).
   * `toBuckets`: sent to the buckets of another input (STORAGE_BUCKETED).
   */
  readonly kind: 'stored' | 'shuffled' | 'toBuckets';
  readonly columns: readonly Column[];
  /** For each of `columns`, those that may stand for it. */
  readonly equal: readonly (readonly ColumnId[])[];
  /** The id of the group's or partition's layout. Left out once Doris has forgotten whose buckets they are. */
  readonly home?: string | symbol;
}

/**
 * `scattered` rows are still on the backends that store them. `shared` rows come from a WITH query with several
 * readers, and must be sent somewhere before they are used. `dealt` rows have been sent at random.
 */
export interface Unhashed {
  readonly kind: 'any' | 'scattered' | 'shared' | 'dealt' | 'gathered' | 'broadcast';
}

export type Placement = Hashed | Unhashed;

/** What an operator asks of an input. A list of columns asks that rows which agree on them be together. */
export type Demand = 'any' | 'gathered' | 'broadcast' | readonly Column[];

export const isHashed = (placement: Placement): placement is Hashed => 'columns' in placement;

export const hashedBy = (kind: Hashed['kind'], columns: readonly Column[]): Hashed => ({
  kind,
  columns,
  equal: columns.map(({ id }) => [id]),
});

export const demandKey = (demand: Demand): string =>
  typeof demand === 'string' ? demand : demand.map(({ id }) => id).join();
export const placementKey = (placement: Placement): string =>
  isHashed(placement) ? `${placement.kind} ${String(placement.home)} ${placement.equal.join(' ')}` : placement.kind;

export function meets(placement: Placement, demand: Demand): boolean {
  if (typeof demand === 'string') return demand === 'any' || demand === placement.kind;
  if (!isHashed(placement) || placement.columns.length > demand.length) return false;
  return placement.equal.every((ids) => demand.some(({ id }) => ids.includes(id)));
}

/** For each hashed position of `placement`, the column of `partners` that is paired with it in `own`. */
export const partnersOf = ({ columns, equal }: Hashed, own: readonly Column[], partners: readonly Column[]): Column[] =>
  equal.map((ids, position) => {
    const exact = own.findIndex(({ id }) => id === columns[position]!.id);
    return partners[exact >= 0 ? exact : own.findIndex(({ id }) => ids.includes(id))]!;
  });

export const isHashedBy = ({ equal }: Hashed, columns: readonly Column[]): boolean =>
  equal.length === columns.length && columns.every(({ id }, position) => equal[position]!.includes(id));

/** The rows of an inner join are placed by the keys of both sides. */
export const merged = (first: Hashed, second: Hashed): Hashed => ({
  ...first,
  equal: first.equal.map((ids, position) => [...ids, ...second.equal[position]!]),
});

/** For rows that stay where they are, though no column says any more where that is. */
export const unkeyed = (...before: Placement[]): Unhashed => ({
  kind: before.some(({ kind }) => kind === 'stored') ? 'scattered' : 'any',
});

/** Grouping sets keep a placement only if every set has all of its columns, which are then not among the added ones. */
export function repeated(before: Placement, node: GenerateNode | RepeatNode): Placement {
  if (!isHashed(before) || node.kind === 'generate') return before;
  const partial = idsOf(columnsOf(node.sets.flat()));
  return before.columns.some(({ id }) => partial.has(id)) ? unkeyed(before) : before;
}

/** The column that an expression passes on with the same hash. */
function sourceOf(expr: Expr): Column | undefined {
  const widened = isCall(expr, '$cast') && isVariableText(expr.type) && isText(expr.args[0]!.type);
  const source = widened ? expr.args[0]! : expr;
  return source.kind === 'column' ? source : undefined;
}

/**
 * Doris's ChildOutputPropertyDeriver and DistributionSpecHash.project. Unless every key is passed on as it is, any
 * expression that reads a key loses the placement, even if the key is passed on beside it under another name.
 */
export function projected(before: Placement, { exprs, output }: ProjectNode): Placement {
  if (!isHashed(before)) return before;
  const renamed = new Map(
    exprs.flatMap((expr, index) => (sourceOf(expr) ? [[sourceOf(expr)!.id, output[index]!]] : [])),
  );
  if (before.columns.every(({ id }) => renamed.get(id)?.id === id)) return before;
  const computedFrom = columnsOf(exprs.filter((expr) => !sourceOf(expr)));
  if (computedFrom.some(({ id }) => before.equal.some((ids) => ids.includes(id)))) return unkeyed(before);
  return {
    ...before,
    columns: before.columns.map((column) => renamed.get(column.id) ?? column),
    equal: before.equal.map((ids) => ids.map((id) => renamed.get(id)?.id ?? id)),
  };
}
