// Runs tests/cases/*.slt under each join strategy and both planners.
import { expect, test } from 'vitest';
import { CASE_FILES, recordsOf } from '../support/cases.js';
import { PLANNINGS, useSharedCluster } from '../support/cluster.ts';

const cluster = useSharedCluster();

async function checkQuery(db, { words, sql, rows }) {
  const ordered = (lines) => (words[1] === 'rowsort' ? lines.toSorted() : lines);
  for (const planning of PLANNINGS) {
    await db.query(planning);
    expect
      .soft(ordered(await db.lines(sql).catch((error) => [error.message])), `${planning}: ${sql}`)
      .toEqual(ordered(rows));
  }
}

test.each(CASE_FILES)('%s', async (name) => {
  const db = await cluster.fresh();
  for (const record of recordsOf(name)) {
    const { words, sql } = record;
    if (words[0] === 'query') {
      await checkQuery(db, record);
    } else if (words[0] === 'plan') {
      const joins = (await db.joins(sql)).map((strategy) => (strategy === 'COLOCATE' ? strategy : 'MOVED'));
      expect.soft(joins.toSorted(), sql).toEqual(words.slice(1).toSorted());
    } else if (words[1] === 'error') {
      expect.soft((await db.error(sql)).message, sql).toMatch(new RegExp(words.slice(2).join(' '), 'i'));
    } else {
      expect(words, sql).toEqual(['statement', 'ok']);
      await db.query(sql).catch((error) => Promise.reject(new Error(`${error.message}\n${sql}`)));
    }
  }
  await db.query(`DROP DATABASE ${db.name} FORCE`);
});
