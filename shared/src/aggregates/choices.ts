/** Aggregates that pick one row's value by another of its values. */
import type { Value } from '../types.ts';
import { compareValues } from '../values/format.ts';
import { type AggregateFunction, defineAggregate, isComparable } from './definition.ts';

interface Choice {
  value: Value;
  key: Value;
}

function chosenBy(name: string, direction: 1 | -1): AggregateFunction {
  const offer = (best: Choice, value: Value, key: Value): void => {
    if (key === null || (best.key !== null && compareValues(key, best.key) * direction <= 0)) return;
    best.value = value;
    best.key = key;
  };
  return defineAggregate<Choice>({
    names: [name],
    resolve: (args) => (args.length === 2 && isComparable(args[1]!) ? { args, result: args[0]! } : undefined),
    dependsOnOrder: true,
    create: () => ({ value: null, key: null }),
    add: (best, [value, key]: [Value, Value]) => offer(best, value, key),
    merge: (best, { value, key }) => offer(best, value, key),
    finish: (best) => best.value,
  });
}

export const CHOICES: readonly AggregateFunction[] = [chosenBy('max_by', 1), chosenBy('min_by', -1)];
