import { expect, test } from 'vitest';
import { range, seededRandom } from '#shared/collections';
import { tabletPlaces } from './model.ts';
import { withTablets } from './state.ts';
import { findTablet, partitionTotal, tabletSearch } from './tablet-search.ts';

const tableOf = (idsByPartition) => ({
  id: 1,
  partitions: idsByPartition.map((ids, id) => ({
    id,
    version: 1,
    tablets: ids.map((one) => ({ id: one, backendIds: [1], rowsets: [] })),
  })),
});
const written = (table, id, rows) =>
  withTablets(table, { tablets: [{ id, backendIds: [1], rowsets: rows ? [{ rows }] : [] }], writtenAtMs: 1 });

test('finds a tablet whatever the order of the ids, and none between them', () => {
  const table = tableOf([[20, 21, 22], [5, 9, 8, 10, 11], [23], [12, 13]]);
  const places = tabletPlaces(table);
  for (const id of range(30)) expect(findTablet(table, id)).toEqual(places.find(({ tablet }) => tablet.id === id));
});

test('agrees with a full pass after every write, and looks only at the partition that changed', () => {
  const random = seededRandom(1);
  let table = tableOf(range(10).map((partition) => range(partition * 8, partition * 8 + 8)));
  let looks = 0;
  const search = tabletSearch(({ rowsets }, least: number) => ++looks > 0 && rowsets[0]?.rows >= least, String);
  const byFullPass = (least) => tabletPlaces(table).filter(({ tablet }) => tablet.rowsets[0]?.rows >= least);
  expect([[...search([table], 1)], looks]).toEqual([[], 80]);
  for (const _ of range(100)) {
    table = written(table, Math.floor(random() * 80), Math.floor(random() * 3));
    looks = 0;
    expect([[...search([table], 1)], looks]).toEqual([byFullPass(1), 8]);
    expect(partitionTotal(table.partitions, 'rows')).toBe(byFullPass(1).length + byFullPass(2).length);
  }
  expect([...search([table], 2)]).toEqual(byFullPass(2));
});
