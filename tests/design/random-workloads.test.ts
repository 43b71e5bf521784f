// Random schemas, statistics and queries through the design tools. COLO_DESIGN_WORKLOADS sets how many.
import { expect, test } from 'vitest';
import { adviceFrom } from '#design/advise/advice';
import { advise } from '#design/advise/advisor';
import { runCheck } from '#design/check/check';
import { runForecast } from '#design/forecast/forecast';
import { readWorkload } from '#design/workload/workload';
import { range } from '#shared/collections';
import { Dice } from '../support/dice.ts';
import { inDialect, QueryMaker } from '../support/random-queries.ts';
import { randomTables } from '../support/random-tables.ts';

const seeds = range(Number(process.env.COLO_DESIGN_WORKLOADS ?? 8));
const workloadOf = (schema, queries, backendCount) =>
  readWorkload({
    schema: { name: 's.sql', text: schema },
    queries: [{ name: 'q.sql', text: queries }],
    queriesName: 'q.sql',
    backendCount,
  });

function randomInputs(seed) {
  const dice = new Dice(seed);
  const tables = randomTables(dice);
  const ddl = tables.flatMap((table) => table.colo.filter((sql) => !sql.startsWith('INSERT'))).join(';\n');
  const maker = new QueryMaker(dice, tables);
  const queries = range(12)
    .map(() => inDialect(maker.make(), 'colo'))
    .join(';\n');
  const statistics = workloadOf(ddl, queries).schema.tables.flatMap(({ name, columns }) => {
    const rows = dice.pick([0, 1, 5000, 3e6, 4e9]);
    return columns
      .filter(() => dice.chance(0.7))
      .map((column) => {
        const figures = `'row_count' = '${rows}', 'ndv' = '${dice.pick([0, 1, 40, 2e5, rows])}', 'num_nulls' = '${dice.pick([0, 0, 0, rows / 5, rows])}'`;
        return `ALTER TABLE ${name} MODIFY COLUMN \`${column.name}\` SET STATS (${figures})`;
      });
  });
  return [`${[ddl, ...statistics].join(';\n')};\n`, queries, dice.pick([3, 20])];
}

function badNumbersIn(value, path = '') {
  if (typeof value === 'number')
    return Number.isFinite(value) && (value >= 0 || path.endsWith('savedBytes')) ? [] : [`${path} ${value}`];
  return typeof value === 'object' && value
    ? Object.entries(value).flatMap(([key, part]) => badNumbersIn(part, `${path}.${key}`))
    : [];
}

test('every figure is a number, and the migration leads to the advised layouts', {
  timeout: 60_000 + seeds.length * 2000,
}, async () => {
  let changedCount = 0;
  for (const seed of seeds) {
    const [schema, queries, backends] = randomInputs(seed);
    const workload = workloadOf(schema, queries, backends);
    const advice = adviceFrom(await advise(workload));
    const forecast = await runForecast(workload, { change: { toBackends: backends + 1, copyMbps: 1000 } });
    expect(badNumbersIn({ advice, forecast, check: await runCheck(workload) }), `seed ${seed}`).toEqual([]);

    const { tables } = await runCheck(workloadOf(schema + advice.migration.join('\n'), queries, backends));
    for (const {
      name,
      after: { columns, buckets, group },
    } of advice.tables)
      expect(
        tables.find((table) => table.name === name),
        `seed ${seed}`,
      ).toMatchObject({ columns, buckets, group });
    changedCount += Number(advice.changed);
  }
  expect(changedCount).toBeGreaterThan(seeds.length / 4);
});
