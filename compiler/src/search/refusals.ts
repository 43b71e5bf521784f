/** Says why a join is not colocated, and what would mend it. */

import { minBy } from '#shared/collections';
import { columnsOf, type Expr } from '#shared/plan/expr';
import type { Fix, Refusal } from '#shared/plan/nodes';
import type { Candidate } from './candidates.ts';
import { areAligned } from './distribution.ts';
import type { JoinSpec } from './join-strategies.ts';
import type { Planning } from './planning.ts';
import { advise, CAUSES, type Side, TablePair } from './table-pair.ts';

/** A class, so that `fix` is not among the fields that are sent to the backends with the plan. */
export class LazyRefusal implements Refusal {
  readonly cause: string;
  readonly message: string;
  readonly #steps: () => readonly Fix[];

  constructor(cause: string, message: string, steps: () => readonly Fix[]) {
    this.cause = cause;
    this.message = message;
    this.#steps = steps;
  }

  fix(): Fix {
    const steps = this.#steps().filter(({ advice }) => advice !== '');
    const rebuilds = steps.flatMap((step) => step.rebuilds ?? []);
    return {
      ...(rebuilds.length > 0 && { rebuilds }),
      ...(steps.some((step) => step.needsQueryChange) && { needsQueryChange: true }),
      advice: steps.map(({ advice }) => advice).join('; '),
      statements: steps.flatMap((step) => step.statements),
    };
  }
}

function settingsThatForbid({ settings }: Planning, { hint }: JoinSpec): { message: string; fix: Fix }[] {
  const reset = (name: string, value: string, initial: string) => ({
    message: `${name} is ${value}`,
    fix: { advice: `reset ${name}, and leave it out of SET_VAR`, statements: [`SET ${name} = ${initial};`] },
  });
  return [
    ...(hint === 'broadcast'
      ? [{ message: 'the hint [broadcast] asks for a broadcast', fix: advise('remove the hint [broadcast]') }]
      : []),
    ...(settings.forcedStrategy ? [reset('colo_join_strategy', `'${settings.forcedStrategy}'`, "'auto'")] : []),
    ...(settings.allowsColocate ? [] : [reset('disable_colocate_plan', 'true', 'false')]),
  ];
}

export function explainRefusal(planning: Planning, spec: JoinSpec, left: Candidate, right: Candidate): Refusal {
  const { keys } = spec;
  const settings = settingsThatForbid(planning, spec);
  const refusal = (cause: string, message: string, steps: () => Fix[]): Refusal =>
    new LazyRefusal(cause, message, () => [...steps(), ...settings.map(({ fix }) => fix)]);
  const bySetting = (): Refusal => refusal('setting', settings.map(({ message }) => message).join(', and '), () => []);

  if (spec.isNullAware)
    return refusal(
      'null-aware',
      'one NULL in any bucket changes the answer of IN or NOT IN for all; EXISTS has no such need',
      () => [advise('write it as EXISTS or NOT EXISTS with an equality, which differs only where a key is NULL')],
    );
  if (keys.length === 0)
    return refusal('no-equality', 'the condition has no equality between the two sides', () => [
      advise('add an equality on the bucket columns, outside any OR; if one side is a single row, there is no need'),
    ]);
  if (left.distribution.layout.kind === 'bucket' && areAligned(left.distribution, right.distribution, keys))
    return bySetting();

  const sidesOf = (expr: Expr): Side[] =>
    columnsOf([expr]).flatMap((column) => planning.estimator.originOf(column) ?? []);
  const obstacles = keys.flatMap((key) =>
    sidesOf(key.left).flatMap((a) =>
      sidesOf(key.right).map((b) => {
        const pair = new TablePair(planning, keys, [a, b], [left, right]);
        return { pair, ...pair.obstacle() };
      }),
    ),
  );
  const obstacle = minBy(obstacles, ({ cause }) => -CAUSES.indexOf(cause));
  if (!obstacle)
    return refusal(
      'expression',
      "a join key is computed by an expression, an aggregate or a UNION, and is not a table's bucket column",
      () => [
        advise('join on stored columns before computing, or store the computed rows in a table of the same group'),
      ],
    );
  if (obstacle.cause === 'moved' && (planning.settings.forcedStrategy || !planning.settings.allowsColocate))
    return bySetting();
  return refusal(obstacle.cause, obstacle.message, () =>
    obstacle.advice ? [advise(obstacle.advice())] : obstacle.pair.layoutSteps(obstacle),
  );
}
