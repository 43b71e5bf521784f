// Runs tests/cases/*.slt; tests/cases/README.md gives their format.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { STRATEGIES, useCluster } from './support/cluster.ts';

const folder = new URL('./cases/', import.meta.url);
const cluster = useCluster({ threads: 2 });

function recordsOf(text) {
  return text
    .split(/\n\s*\n/)
    .map((block) => block.split('\n').filter((line) => line !== '' && !line.startsWith('#')))
    .filter((lines) => lines.length > 0)
    .map(([head, ...lines]) => {
      const end = lines.includes('----') ? lines.indexOf('----') : lines.length;
      return { words: head.split(' '), sql: lines.slice(0, end).join('\n'), rows: lines.slice(end + 1) };
    });
}

async function checkQuery(db, { words, sql, rows }) {
  const ordered = (lines) => (words[1] === 'rowsort' ? lines.toSorted() : lines);
  for (const strategy of STRATEGIES.toReversed()) {
    await db.query(`SET colo_join_strategy = '${strategy}'`);
    expect
      .soft(ordered(await db.lines(sql).catch((error) => [error.message])), `${strategy}: ${sql}`)
      .toEqual(ordered(rows));
  }
}

test.each(readdirSync(folder).filter((name) => name.endsWith('.slt')))('%s', async (name) => {
  const db = await cluster.fresh();
  for (const record of recordsOf(readFileSync(new URL(name, folder), 'utf8'))) {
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
