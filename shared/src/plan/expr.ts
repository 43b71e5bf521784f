/** Typed expressions over columns. Every column of a query has one id, from the binder to the backends. */
import { createHash } from 'node:crypto';
import { findFunction } from '../functions/registry.ts';
import { type SqlType, typeName, type Value } from '../types.ts';
import type { SessionSettings } from '../values/convert.ts';

export type ColumnId = number;

export interface Column {
  readonly kind: 'column';
  readonly id: ColumnId;
  readonly name: string;
  readonly type: SqlType;
}

export interface Literal {
  readonly kind: 'literal';
  readonly value: Value;
  readonly type: SqlType;
}

/** `name` is a function's first name in the registry. The arguments already have the types that it takes. */
export interface Call {
  readonly kind: 'call';
  readonly name: string;
  readonly args: readonly Expr[];
  readonly type: SqlType;
  /**
   * Set when the engine cannot compute the call, so that it is only planned. Its name may then be any, and its
   * arguments are as written. `user` marks a function that Doris does not have built in.
   */
  readonly opaque?: 'stable' | 'volatile' | 'user';
  /** Set on the casts and functions whose results depend on them. */
  readonly settings?: SessionSettings;
  /** Set for `array_map`, which is not in the registry. */
  readonly lambda?: Lambda;
}

/**
 * The first arguments of the call are arrays, and the others are whatever else the body reads. The body's columns are
 * slots, which stand for the arguments by position: for an element of an array, or for the whole of another.
 */
export interface Lambda {
  readonly arrayCount: number;
  readonly body: Expr;
}

/** The ids are negative, so that none is also that of a query's column. */
export const lambdaSlot = (index: number, { name, type }: Column): Column => ({
  kind: 'column',
  id: -1 - index,
  name,
  type,
});
export const slotIndex = ({ id }: Column): number => -1 - id;

export type Expr = Column | Literal | Call;

export const literal = (value: Value, type: SqlType): Literal => ({ kind: 'literal', value, type });

export function isCall<Name extends string>(expr: Expr, ...names: Name[]): expr is Call & { readonly name: Name } {
  return expr.kind === 'call' && (names as string[]).includes(expr.name);
}

export function columnsOf(exprs: readonly Expr[], found: Column[] = []): Column[] {
  for (const expr of exprs) {
    if (expr.kind === 'column') found.push(expr);
    else if (expr.kind === 'call') columnsOf(expr.args, found);
  }
  return found;
}

export const idsOf = (columns: readonly Column[]): Set<ColumnId> => new Set(columns.map((column) => column.id));

export function readsOnly(expr: Expr, ids: ReadonlySet<ColumnId>): boolean {
  return columnsOf([expr]).every((column) => ids.has(column.id));
}

export function isVolatile(expr: Expr): boolean {
  if (expr.kind !== 'call') return false;
  if (expr.lambda && isVolatile(expr.lambda.body)) return true;
  return expr.opaque === 'volatile' || findFunction(expr.name)?.isVolatile === true || expr.args.some(isVolatile);
}

export const hasOpaqueCall = (expr: Expr): boolean =>
  expr.kind === 'call' && (expr.opaque !== undefined || expr.args.some(hasOpaqueCall));

const LONG_TEXT = 1024;
const digests = new WeakMap<Literal, string>();

/** Long text may stand in a statement many times over, so it is read once and never copied. */
function textKey(constant: Literal, text: string): string {
  if (text.length <= LONG_TEXT) return JSON.stringify(text);
  if (!digests.has(constant)) digests.set(constant, createHash('sha256').update(text).digest('hex'));
  return digests.get(constant)!;
}

/** Equal for two expressions exactly when they have the same structure. */
export function exprKey(expr: Expr): string {
  if (expr.kind === 'column') return `#${expr.id}`;
  if (expr.kind === 'call' && expr.lambda)
    return `${exprKey({ ...expr, lambda: undefined })}->${exprKey(expr.lambda.body)};`;
  if (expr.kind === 'call') return `${expr.name}:${typeName(expr.type)}(${expr.args.map(exprKey).join(',')})`;
  return `${typeName(expr.type)}:${typeof expr.value === 'string' ? textKey(expr, expr.value) : expr.value}`;
}
