/** How far a figure can be trusted, and what would make a guess into a forecast. */
import { groupBy, uniqueBy } from '#shared/collections';

/** `measured` was counted on a cluster. A `forecast` rests on stated or sampled statistics, and a guess on assumptions. */
export type Basis = 'measured' | 'forecast' | 'guessed';

/**
 * By its name in SET STATS. No statistic tells how many rows pass a filter such as LIKE, so that takes a sample.
 * The stored bytes go in a note.
 */
export type Statistic =
  | 'row_count'
  | 'ndv'
  | 'ndv and hot_values'
  | 'min_value and max_value'
  | 'data_size'
  | 'the ndv of a function'
  | 'a sample'
  | 'the stored bytes';

export interface Guess {
  readonly statistic: Statistic;
  readonly table: string;
  readonly column?: string;
}

/** Those that can be furthest off come first. */
const STATISTICS: readonly Statistic[] = [
  'row_count',
  'ndv',
  'ndv and hot_values',
  'min_value and max_value',
  'the ndv of a function',
  'a sample',
  'data_size',
  'the stored bytes',
];
const MAX_NAMED = 4;

export const distinctGuesses = (guesses: readonly Guess[]): Guess[] =>
  uniqueBy(guesses, ({ statistic, table, column }) => JSON.stringify([statistic, table, column])).sort(
    (a, b) => STATISTICS.indexOf(a.statistic) - STATISTICS.indexOf(b.statistic),
  );

/** What a report says of one figure. `settledBy` is there for a guess alone. */
export interface Label {
  readonly basis: Basis;
  readonly settledBy?: readonly Guess[];
}

export const MEASURED: Label = { basis: 'measured' };

export const labelOf = (guesses: readonly Guess[]): Label =>
  guesses.length > 0 ? { basis: 'guessed', settledBy: distinctGuesses(guesses) } : { basis: 'forecast' };

/** That of a sum, which is no better than the worst of its parts. */
export const weakestLabel = (labels: readonly Label[]): Label =>
  labels.every(({ basis }) => basis === 'measured')
    ? MEASURED
    : labelOf(labels.flatMap(({ settledBy = [] }) => settledBy));

/** For example `row_count of orders; ndv of c.region, c.nation`. */
export function guessesText(guesses: readonly Guess[]): string {
  const lists = [...groupBy(distinctGuesses(guesses), ({ statistic }) => statistic)].map(([statistic, own]) => {
    const names = own.map(({ table, column }) => (column === undefined ? table : `${table}.${column}`));
    const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '';
    return `${statistic} of ${names.slice(0, MAX_NAMED).join(', ')}${more}`;
  });
  return lists.join('; ');
}

export const labelText = ({ basis, settledBy }: Label): string =>
  settledBy ? `${basis}; to settle it, give ${guessesText(settledBy)}` : basis;
