/**
 * The order of more joins than Doris explores with its rules. It then searches a simplified graph of them (DPHyp).
 * This only comes near that: it takes, each time, the join that handles the fewest rows.
 */
import { minBy, split, uniqueBy } from '#shared/collections';
import { type Condition, innerOn, type Join, type Joined } from './join-rules.ts';

export interface JoinMaker<Result extends Joined> {
  rowsOf(join: Join): number;
  enter(join: Join): Result;
}

export function joinedGreedily<Result extends Joined>(
  inputs: readonly Result[],
  conditions: readonly Condition[],
  maker: JoinMaker<Result>,
): Result {
  if (inputs.length === 1) return inputs[0]!;
  const isMetBy =
    (left: Joined, right: Joined) =>
    (condition: Condition): boolean =>
      (condition.reads & ~(left.inputs | right.inputs)) === 0n;
  const linked = conditions.flatMap(({ equality, reads }) =>
    equality ? [inputs.filter((input) => (input.inputs & reads) !== 0n)] : [],
  );
  const pairs = linked.length > 0 ? linked : [inputs.toSorted((a, b) => a.rows - b.rows)];
  const joins = uniqueBy(pairs, ([left, right]) => left!.inputs | right!.inputs).map(
    ([left, right]): Join => ({
      operator: innerOn(conditions.filter(isMetBy(left!, right!))),
      left: left!,
      right: right!,
      origins: [],
    }),
  );
  const best = minBy(joins, (join) => join.left.rows + join.right.rows + maker.rowsOf(join))!;
  const [, unmet] = split(conditions, isMetBy(best.left, best.right));
  const others = inputs.filter((input) => input !== best.left && input !== best.right);
  return joinedGreedily([maker.enter(best), ...others], unmet, maker);
}
