/** The rows that a plan node is expected to give, and what their columns hold. */

import type { ColumnFigures } from '#compiler/statistics/statistics';
import { storedBytes } from '#shared/arrow/messages';
import { type ColumnId, columnsOf, type Expr } from '#shared/plan/expr';
import { isText, Lane, laneOf, type SqlType } from '#shared/types';
import type { Guess, Statistic } from './basis.ts';
import type { ScannedColumn } from './knowledge.ts';

export const TYPICAL_TEXT_BYTES = 16;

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

export const guessesAt = ({ origin }: Values, statistic: Statistic): Guess[] =>
  origin?.isGuessed ? [guessAbout(origin, statistic)] : [];

/** An expression has at most as many values as its columns have combinations. */
export function valuesOf(expr: Expr, { rows, columns }: Relation): Values {
  if (expr.kind === 'column') return columns.get(expr.id) ?? newValues(Math.max(1, rows), expr.type);
  if (expr.kind === 'literal') {
    const bytes = typeof expr.value === 'string' ? expr.value.length : typicalBytes(expr.type);
    return { ...newValues(1, expr.type), bytes, nullShare: Number(expr.value === null) };
  }
  const read = [...new Set(columnsOf([expr]).map(({ id }) => id))].flatMap((id) => columns.get(id) ?? []);
  const [only] = read.length === 1 ? read : [];
  if (only && expr.name.endsWith('cast') && isText(expr.type) === isText(expr.args[0]!.type))
    return { ...only, hotValues: undefined, bytes: isText(expr.type) ? only.bytes : typicalBytes(expr.type) };
  const most = mostResults(expr, only);
  const [distinct, domain] = (['distinct', 'domain'] as const).map((figure) =>
    Math.min(
      most,
      read.reduce((count, values) => count * values[figure], 1),
    ),
  ) as [number, number];
  return { ...newValues(Math.max(1, Math.min(rows, distinct)), expr.type), domain };
}

const CYCLE_LENGTHS: Readonly<Record<string, number>> = { quarter: 4, month: 12, dayofweek: 7, day: 31, hour: 24 };
const DAYS_IN_YEAR = 365;

function mostResults({ name, args, type }: Extract<Expr, { kind: 'call' }>, argument: Values | undefined): number {
  if (type.kind === 'boolean') return 2;
  if (name === 'year' && args[0]!.type.kind === 'date' && argument) return 1 + argument.domain / DAYS_IN_YEAR;
  return Object.hasOwn(CYCLE_LENGTHS, name) ? CYCLE_LENGTHS[name]! : Infinity;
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
