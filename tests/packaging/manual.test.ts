// The manual's tables against the code's.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { AGGREGATE_NAMES } from '#compiler/bind/aggregates';
import { LAMBDA_NAMES } from '#compiler/bind/bind-lambda';
import { SESSION_FUNCTIONS } from '#compiler/bind/session-functions';
import { WINDOW_NAMES } from '#compiler/bind/windows';
import { SETTINGS } from '#fe/cluster/config';
import { ROUNDING_UNITS } from '#shared/functions/date-rounding';
import { UNITS } from '#shared/functions/dates';
import { GENERATOR_NAMES } from '#shared/functions/generators';
import { SCALAR_FUNCTIONS } from '#shared/functions/registry';

function section(page, heading) {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8');
  return text.split(/^## /m).find((part) => part.startsWith(`${heading}\n`));
}

/** What a word in capitals within a function's name stands for. */
const PLACEHOLDERS = { UNIT: UNITS, PERIOD: ROUNDING_UNITS, JSON: ['json', 'jsonb'] };

function functionsIn(page) {
  return [...section(page, 'Functions').matchAll(/`(\w+)`/g)].flatMap(([, name]) => {
    const [word] = /[A-Z]+/.exec(name) ?? [];
    return word ? PLACEHOLDERS[word].map((part) => name.replace(word, part)) : name;
  });
}

test('the manual lists exactly the functions that exist', () => {
  const scalars = SCALAR_FUNCTIONS.flatMap((entry) => entry.names).filter((name) => /^[a-z]/.test(name));
  const others = [AGGREGATE_NAMES, WINDOW_NAMES, LAMBDA_NAMES, GENERATOR_NAMES, [...SESSION_FUNCTIONS.keys()]];
  const listed = ['functions.md', 'aggregates.md', 'complex-types.md'].flatMap(functionsIn);
  expect(listed.sort()).toEqual([...new Set([...scalars, ...others.flat()])].sort());
});

test('docs/operations.md gives every setting with its default', () => {
  const rows = [...section('operations.md', 'Settings').matchAll(/^\| `(\w+)` \| (\w+) \|/gm)].map(
    ([, key, initial]) => `${key} ${initial}`,
  );
  expect(rows.sort()).toEqual(
    Object.entries(SETTINGS)
      .map(([key, { initial }]) => `${key} ${initial}`)
      .sort(),
  );
});
