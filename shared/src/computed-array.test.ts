import { expect, test } from 'vitest';
import { computedArray } from './computed-array.ts';

test('a computed array reads as the array of its elements', () => {
  const squares = computedArray(4, (index) => index ** 2);
  expect([[...squares], squares.map(String), [squares].flat(), squares.slice(1, 3)]).toEqual([
    [0, 1, 4, 9],
    ['0', '1', '4', '9'],
    [0, 1, 4, 9],
    [1, 4],
  ]);
  expect([squares.at(-1), squares[4], squares[-1], JSON.stringify(squares)]).toEqual([
    9,
    undefined,
    undefined,
    '[0,1,4,9]',
  ]);
});
