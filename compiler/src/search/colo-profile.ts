/** Colo's own profile: a join is local whenever it can be, and otherwise as fast as possible on this engine. */
import { RULES } from '../logical/rules.ts';
import { distribute } from './distribute.ts';
import type { Profile } from './planning.ts';

/** It shares a WITH query's rows only where the answer needs that, and does not move aggregates below joins, or reorder outer joins. */
export const COLO_PROFILE: Profile = {
  name: 'colo',
  // Each use keeps its buckets, and takes its own predicates.
  shares: () => false,
  rules: [RULES.pushDown, RULES.pruneColumns, RULES.pruneTablets],
  // Rough nanoseconds of this engine on loopback. The `joins` and `tpch` benchmarks show a change in them.
  costs: { build: 25, probe: 8, output: 4, group: 12, send: 12, sendByte: 1 },
  search: (_, planning) => (part) => distribute(part.plan, planning),
};
