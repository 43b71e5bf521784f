/** Says why a join is not colocated. */
import { minBy } from '#shared/collections';
import { type Column, columnsOf, type Expr } from '#shared/plan/expr';
import type { JoinKey, Refusal } from '#shared/plan/nodes';
import type { Table } from '../catalog/model.ts';
import type { Candidate, Planning } from './candidates.ts';
import { areAligned } from './distribution.ts';
import type { Origin } from './estimates.ts';
import type { JoinSpec } from './join-strategies.ts';

/** From the most basic obstacle to the slightest. Of several pairs of tables, the one that gets furthest is named. */
const CAUSES = [
  'random',
  'no-group',
  'different-groups',
  'missing-column',
  'crosswise',
  'expression',
  'unstable',
  'padded',
  'moved',
] as const;

interface Obstacle extends Refusal {
  readonly cause: (typeof CAUSES)[number];
}

type Side = Pick<Origin, 'table' | 'scan'>;

function settingThatForbids({ settings }: Planning, { hint }: JoinSpec): string {
  if (hint === 'broadcast') return 'the hint [broadcast] asks for a broadcast';
  return settings.forcedStrategy
    ? `colo_join_strategy is '${settings.forcedStrategy}'`
    : 'disable_colocate_plan is true';
}

function groupObstacle({ catalog }: Planning, a: Table, b: Table): Obstacle | undefined {
  const random = [a, b].find((table) => table.bucketColumns.length === 0);
  if (random) return { cause: 'random', message: `${random.name} has RANDOM distribution` };
  const [first, second] = [catalog.groupOf(a), catalog.groupOf(b)];
  if (first && second) {
    return first === second
      ? undefined
      : {
          cause: 'different-groups',
          message: `the tables are in different groups: ${a.name} in ${first.name}, ${b.name} in ${second.name}`,
        };
  }
  if (a === b) return undefined;
  const message =
    first || second
      ? `${first ? b.name : a.name} is in no colocation group`
      : `${a.name} and ${b.name} are in no colocation group`;
  return { cause: 'no-group', message };
}

function pairObstacle(
  planning: Planning,
  keys: readonly JoinKey[],
  sides: readonly [Side, Side],
  padded: readonly number[],
): Obstacle {
  const { estimator, catalog } = planning;
  const [a, b] = sides;
  const ofGroups = groupObstacle(planning, a.table, b.table);
  if (ofGroups) return ofGroups;

  const nameAt = ({ table }: Side, index: number): string =>
    `${table.name}.${table.columns[table.bucketColumns[index]!]!.name}`;
  const reads = (expr: Expr, { table, scan }: Side, index: number): boolean =>
    columnsOf([expr]).some(
      (column) =>
        estimator.originOf(column)?.scan === scan &&
        estimator.originOf(column)?.position === table.bucketColumns[index],
    );
  const pairedColumns: Column[] = [];
  for (const index of a.table.bucketColumns.keys()) {
    const wanted = `${nameAt(a, index)} = ${nameAt(b, index)}`;
    const pairs = keys.filter((key) => reads(key.left, a, index) && reads(key.right, b, index));
    const plain = pairs.find((key) => key.left.kind === 'column' && key.right.kind === 'column');
    if (plain) {
      pairedColumns.push(...columnsOf([plain.left, plain.right]));
      continue;
    }
    if (pairs.length > 0)
      return {
        cause: 'expression',
        message: `a cast or an expression hides a bucket column; the condition needs a plain ${wanted}`,
      };
    const crossed = [...b.table.bucketColumns.keys()].find((other) =>
      keys.some((key) => reads(key.left, a, index) && reads(key.right, b, other)),
    );
    if (crossed === undefined)
      return {
        cause: 'missing-column',
        message: `the condition does not cover every bucket column: it lacks ${wanted}`,
      };
    return {
      cause: 'crosswise',
      message: `bucket columns are paired crosswise: ${nameAt(a, index)} meets ${nameAt(b, crossed)}, where its partner is ${nameAt(b, index)}`,
    };
  }

  const group = catalog.groupOf(a.table);
  if (!group)
    return {
      cause: 'no-group',
      message: `${a.table.name} is in no colocation group, and the two sides do not read the same single partition`,
    };
  const instability = planning.instabilityOf(group);
  if (instability !== undefined)
    return { cause: 'unstable', message: `group ${group.name} is unstable: ${instability}` };
  const paddedKey = pairedColumns.find((column) => padded.includes(column.id));
  if (paddedKey) return { cause: 'padded', message: `an outer join pads ${paddedKey.name} with NULLs in every bucket` };
  return { cause: 'moved', message: 'an earlier exchange has moved the rows away from their buckets' };
}

export function explainRefusal(planning: Planning, spec: JoinSpec, left: Candidate, right: Candidate): Refusal {
  const { keys } = spec;
  if (spec.isNullAware)
    return {
      cause: 'null-aware',
      message: 'one NULL in any bucket changes the answer of IN or NOT IN for all; EXISTS has no such need',
    };
  if (keys.length === 0)
    return { cause: 'no-equality', message: 'the condition has no equality between the two sides' };
  if (left.distribution.layout.kind === 'bucket' && areAligned(left.distribution, right.distribution, keys)) {
    return { cause: 'setting', message: settingThatForbids(planning, spec) };
  }
  const sidesOf = (expr: Expr): Side[] =>
    columnsOf([expr]).flatMap((column) => planning.estimator.originOf(column) ?? []);
  const obstacles = keys.flatMap((key) =>
    sidesOf(key.left).flatMap((a) =>
      sidesOf(key.right).map((b) => pairObstacle(planning, keys, [a, b], [...left.padded, ...right.padded])),
    ),
  );
  const obstacle = minBy(obstacles, ({ cause }) => -CAUSES.indexOf(cause));
  if (obstacle?.cause === 'moved' && (planning.settings.forcedStrategy || !planning.settings.allowsColocate)) {
    return { cause: 'setting', message: settingThatForbids(planning, spec) };
  }
  return (
    obstacle ?? {
      cause: 'expression',
      message: "a join key is computed by an expression, an aggregate or a UNION, and is not a table's bucket column",
    }
  );
}
