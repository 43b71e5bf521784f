// The manual's tables against the code's.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { AGGREGATE_NAMES } from '#compiler/bind/aggregates';
import { SESSION_FUNCTIONS } from '#compiler/bind/session-functions';
import { WINDOW_NAMES } from '#compiler/bind/windows';
import { SETTINGS } from '#fe/cluster/config';
import { INTERVAL_UNITS } from '#shared/functions/dates';
import { SCALAR_FUNCTIONS } from '#shared/functions/registry';

function section(page, heading) {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8');
  return text.split(/^## /m).find((part) => part.startsWith(`${heading}\n`));
}

test('docs/sql.md lists exactly the functions that exist', () => {
  const written = [...section('sql.md', 'Functions').matchAll(/`(\w+)`/g)].map(([, name]) => name);
  const listed = written.flatMap((name) =>
    name.startsWith('UNIT') ? INTERVAL_UNITS.map((unit) => name.replace('UNIT', unit)) : name,
  );
  const scalars = SCALAR_FUNCTIONS.flatMap((entry) => entry.names).filter((name) => /^[a-z]/.test(name));
  expect(listed.sort()).toEqual([...scalars, ...AGGREGATE_NAMES, ...WINDOW_NAMES, ...SESSION_FUNCTIONS.keys()].sort());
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
