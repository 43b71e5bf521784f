/** The one table of aggregate functions that have no kernel. */
import { CHOICES } from './choices.ts';
import { COLLECTIONS } from './collections.ts';
import type { AggregateFunction } from './definition.ts';
import { EVENTS } from './events.ts';
import { FREQUENCIES } from './frequencies.ts';
import { LOGIC } from './logic.ts';
import { PERCENTILES } from './percentiles.ts';
import { SKETCHES } from './sketches.ts';
import { STATISTICS } from './statistics.ts';
import { TOTALS } from './totals.ts';

export const AGGREGATE_FUNCTIONS: readonly AggregateFunction[] = [
  ...CHOICES,
  ...COLLECTIONS,
  ...EVENTS,
  ...FREQUENCIES,
  ...LOGIC,
  ...PERCENTILES,
  ...SKETCHES,
  ...STATISTICS,
  ...TOTALS,
];

const BY_NAME = new Map(AGGREGATE_FUNCTIONS.flatMap((entry) => entry.names.map((name) => [name, entry] as const)));

export function findAggregate(name: string): AggregateFunction | undefined {
  return BY_NAME.get(name);
}
