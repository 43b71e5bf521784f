import { expect, test } from 'vitest';
import { getOrCreate, range, seededRandom, sumOf } from '#shared/collections';
import { solve } from './search.ts';

function randomProblem(seed, variableCount, termCount) {
  const random = seededRandom(seed);
  const below = (count) => Math.floor(random() * count);
  const choiceCosts = range(variableCount).map(() => range(1 + below(4)).map(() => below(3)));
  const terms = range(Math.max(termCount, variableCount)).map((index) => {
    const variables = [...new Set([index % variableCount, ...range(below(3)).map(() => below(variableCount))])];
    return { variables, views: variables.map((one) => choiceCosts[one].map((_, choice) => (below(3) ? choice : -1))) };
  });
  const table = new Map();
  const cost = ({ term, views }) => getOrCreate(table, `${term} ${views}`, () => below(1000));
  const total = (choices) =>
    sumOf(choices.entries(), ([variable, choice]) => choiceCosts[variable][choice]) +
    sumOf(terms.entries(), ([term, { variables, views }]) =>
      cost({ term, views: variables.map((variable, at) => views[at][choices[variable]]) }),
    );
  const promising = choiceCosts.map((own) => range(own.length));
  return {
    choiceCosts,
    promising,
    terms,
    total,
    jointSteps: [],
    isSpent: () => false,
    cost: async (request) => cost(request),
  };
}

test('a small problem gets the optimum of a brute-force search', async () => {
  for (const seed of range(200)) {
    const problem = randomProblem(seed, 2 + (seed % 6), 1 + (seed % 11));
    const all = problem.promising.reduce(
      (heads, own) => heads.flatMap((head) => own.map((one) => [...head, one])),
      [[]],
    );
    const { choices, isExact } = await solve(problem);
    expect([isExact, problem.total(choices)], `seed ${seed}`).toEqual([true, Math.min(...all.map(problem.total))]);
  }
});

test('in a large problem no single change gains, and the result is not called exact', async () => {
  const problem = randomProblem(1, 60, 200);
  const { choices, isExact } = await solve(problem);
  const neighbours = problem.promising.flatMap((own, variable) => own.map((choice) => choices.with(variable, choice)));
  expect(isExact).toBe(false);
  expect(problem.total(choices)).toBe(Math.min(...neighbours.map(problem.total)));
});
