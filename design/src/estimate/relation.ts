/** The rows that a plan node is expected to give, and what their columns hold. */

import type { ColumnFigures } from '#compiler/statistics/statistics';
import { storedBytes } from '#shared/arrow/messages';
import { type ColumnId, columnsOf, type Expr, isVolatile } from '#shared/plan/expr';
import { isText, Lane, laneOf, type SqlType } from '#shared/types';
import type { Guess, Statistic } from './basis.ts';
import { resultsOf } from './functions.ts';
import type { ScannedColumn } from './knowledge.ts';

export const TYPICAL_TEXT_BYTES = 16;
/** If a function has at most this many results, it matters little how many fewer. */
const FEW_RESULTS = 400;

export interface Origin extends ScannedColumn {
  /** Set when the column has no statistics. */
  readonly isGuessed: boolean;
  readonly isWidthGuessed: boolean;
}

/** The values of one column. */
export interface Values {
  readonly distinct: number;
  /** The values that they are drawn from. A filter on another column thins them out and leaves this as it is. */
  readonly domain: number;
  /** On a number line; left out for text and where they are not known. */
  readonly min?: number;
  readonly max?: number;
  /** Set when the bounds were counted after the scan's filters. */
  readonly hasExactBounds?: boolean;
  readonly nullShare: number;
  readonly hotValues?: ColumnFigures['hotValues'];
  /** Of one value, on average. */
  readonly bytes: number;
  readonly origin?: Origin;
  /** For a function of one column, that column. */
  readonly sourceId?: ColumnId;
  /** For a function of a time, the stretches of that column within which it does not change. */
  readonly periods?: number;
  /** For a function, those that `distinct` rests on. */
  readonly guesses?: readonly Guess[];
}

export interface Relation {
  readonly rows: number;
  /** It keeps the columns that the node no longer hands on. */
  readonly columns: ReadonlyMap<ColumnId, Values>;
  /** Those that `rows` rests on. */
  readonly guesses: readonly Guess[];
}

export const hasVaryingWidth = (type: SqlType): boolean => laneOf(type) === Lane.text;
export const typicalBytes = (type: SqlType): number =>
  hasVaryingWidth(type) ? TYPICAL_TEXT_BYTES : storedBytes(type) || 1 / 8;

export const newValues = (distinct: number, type: SqlType): Values => ({
  distinct,
  domain: distinct,
  nullShare: 0,
  bytes: typicalBytes(type),
});

export const guessAbout = ({ table, position }: Origin, statistic: Statistic): Guess => ({
  statistic,
  table: table.name,
  column: table.columns[position]!.name,
});

export const guessesAt = ({ origin, guesses = [] }: Values, statistic: Statistic): readonly Guess[] =>
  origin?.isGuessed ? [guessAbout(origin, statistic)] : guesses;

/** An expression has at most as many values as its arguments have combinations. */
export function valuesOf(expr: Expr, relation: Relation): Values {
  const { rows, columns } = relation;
  if (expr.kind === 'column') return columns.get(expr.id) ?? newValues(Math.max(1, rows), expr.type);
  if (expr.kind === 'literal') {
    const bytes = typeof expr.value === 'string' ? expr.value.length : typicalBytes(expr.type);
    return { ...newValues(1, expr.type), bytes, nullShare: Number(expr.value === null) };
  }
  if (isVolatile(expr) && expr.args.length === 0) return newValues(Math.max(1, rows), expr.type);
  const args = expr.args.map((arg) => valuesOf(arg, relation));
  const [from, to] = [expr.args[0]?.type, expr.type];
  if (expr.name.endsWith('cast') && isText(to) === isText(from!) && (to.kind === 'date') === (from!.kind === 'date'))
    return { ...args[0]!, hotValues: undefined, bytes: isText(to) ? args[0]!.bytes : typicalBytes(to) };
  const { most, ...bounds } = resultsOf(expr, args);
  const read = [...new Set(columnsOf([expr]).map(({ id }) => id))];
  const inputs = read.flatMap((id) => columns.get(id) ?? []);
  const [distinct, domain] = (['distinct', 'domain'] as const).map((figure) => {
    const combinations = (all: readonly Values[]): number => all.reduce((count, one) => count * one[figure], 1);
    return Math.min(most ?? Infinity, combinations(args), isVolatile(expr) ? Infinity : combinations(inputs));
  }) as [number, number];
  const origins = most === undefined ? inputs.flatMap(({ origin }) => origin ?? []) : [];
  const guesses = [
    ...args.flatMap((values) => guessesAt(values, 'ndv')),
    ...origins.map((origin) => guessAbout(origin, 'the ndv of a function')),
  ];
  return {
    ...{ ...newValues(Math.max(1, Math.min(rows, distinct)), to), ...bounds, domain },
    sourceId: read.length === 1 ? (inputs[0]?.sourceId ?? read[0]) : undefined,
    guesses: domain > FEW_RESULTS ? guesses : undefined,
  };
}

/** How many of `values` equally likely values turn up in so many draws. */
export const expectedDistinct = (values: number, draws: number): number =>
  values <= 1 ? Math.min(values, draws) : -values * Math.expm1(-draws / values);

/** The relation with other rows. If they are fewer, values go with them. */
export function withRows(relation: Relation, rows: number, guesses: readonly Guess[] = []): Relation {
  const share = rows / relation.rows;
  const thinned = (values: Values): Values => {
    const rowsPerValue = Math.max(1, relation.rows / (values.distinct || 1));
    return { ...values, distinct: values.distinct * (1 - (1 - share) ** rowsPerValue) };
  };
  return {
    rows,
    columns: share < 1 ? new Map([...relation.columns].map(([id, one]) => [id, thinned(one)])) : relation.columns,
    guesses: guesses.length > 0 ? [...relation.guesses, ...guesses] : relation.guesses,
  };
}

export const withValues = (relation: Relation, changes: Iterable<readonly [ColumnId, Values]>): Relation => ({
  ...relation,
  columns: new Map([...relation.columns, ...changes]),
});

/** The share of the rows that the most frequent combination of these values has. */
export const hottestShare = (keys: readonly Values[]): number =>
  keys.reduce(
    (share, { distinct, nullShare, hotValues = [] }) =>
      share * Math.min(1, Math.max(1 / distinct, nullShare, ...hotValues.map((hot) => hot.share))),
    1,
  );
