// examples/warehouse: its job runs twice without moving a row, its reports are right, and `colo check` agrees.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { statementsOf } from '#client/connection/statements';
import { range, sumOf } from '#shared/collections';
import { useCluster } from '../support/cluster.ts';
import { colo } from '../support/processes.ts';

const pathOf = (name) => fileURLToPath(new URL(`../../examples/warehouse/${name}`, import.meta.url));
const script = (name) => statementsOf(readFileSync(pathOf(name), 'utf8')).map(({ sql }) => sql);
const cluster = useCluster();

/** The rows of data.sql. */
const PLAYS = range(30_000).map((number) => {
  const day = Math.floor(number / 10_000);
  const viewer = (number % 600) + 200 * day;
  return {
    day,
    viewer,
    seconds: number % 100,
    isPremium: viewer % 4 === 0,
    isComedy: number % 2 === 1,
    isTv: number % 5 === 0,
  };
});
const viewersOf = (plays) => new Set(plays.map(({ viewer }) => viewer));

function planLine(plan) {
  const plays = PLAYS.filter(({ isPremium }) => isPremium === (plan === 'premium'));
  return `${plan} | ${viewersOf(plays).size} | ${sumOf(plays, ({ seconds }) => seconds)}`;
}

function genreLine(genre) {
  const plays = PLAYS.filter(({ isComedy }) => isComedy === (genre === 'comedy'));
  const [first, last] = [0, 2].map((wanted) => viewersOf(plays.filter(({ day }) => day === wanted)));
  return `${genre} | ${viewersOf(plays).size} | ${[...first].filter((viewer) => last.has(viewer)).length}`;
}

const deviceLine = (device) =>
  `${device} | ${PLAYS.filter(({ isPremium, isTv }) => isPremium && isTv === (device === 'tv')).length}`;

test('the daily job is local and can be repeated', async () => {
  const db = await cluster.connect();
  await db.run(...script('schema.sql'), ...script('data.sql'));
  const [setting, overwrite, audiences] = script('queries/daily-job.sql');
  const [byPlan, byGenre, byDevice] = script('queries/reports.sql');
  for (const _ of range(2)) {
    await db.run(setting, overwrite);
    expect((await db.counters()).shuffle_bytes).toBe(0);
    await db.run(audiences);
    expect(await db.lines(byPlan)).toEqual(['free', 'premium'].map(planLine));
    expect(await db.lines(byGenre)).toEqual(['comedy', 'crime', 'drama'].map(genreLine));
    expect(await db.lines(byDevice)).toEqual(['phone', 'tv'].map(deviceLine));
  }
  expect([...(await db.joins(overwrite)), ...(await db.joins(byDevice))]).toEqual(['COLOCATE', 'COLOCATE']);
  expect(await db.query('SHOW PARTITIONS FROM viewer_days')).toHaveLength(3);
});

test('Doris would colocate its joins too', async () => {
  const { status, stdout } = await colo(['check', '--schema', pathOf('schema.sql'), '--queries', pathOf('queries')]);
  expect([status, stdout]).toEqual([0, expect.stringContaining('2 of 2 joins colocated, 0 errors')]);
});
