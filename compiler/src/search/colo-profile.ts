/** Colo's own profile: a join is local whenever it can be, and otherwise as fast as possible on this engine. */
import { RULES } from '../logical/rules.ts';
import { distribute } from './distribute.ts';
import type { Profile } from './planning.ts';

/** It does not share work between two uses of a CTE, move aggregates below joins, or reorder outer joins. */
export const COLO_PROFILE: Profile = {
  name: 'colo',
  rules: [RULES.pushDown, RULES.pruneColumns, RULES.pruneTablets],
  // Rough nanoseconds of this engine on loopback. The `joins` and `tpch` benchmarks show a change in them.
  costs: { build: 25, probe: 8, output: 4, group: 12, send: 12, sendByte: 1 },
  search: distribute,
};
