/** The statistics that a cluster keeps as it loads rows. */
import { sumOf } from '#shared/collections';
import { livePartitions, type Table, tabletTotal } from '../schema/model.ts';
import { findTablet, partitionTotal } from '../schema/tablet-search.ts';
import type { Statistics, TableStatistics } from './statistics.ts';

/** A load replaces a sketch and never changes one, so each is read once and not for every plan. */
const distinctCounts = new WeakMap<Uint8Array, number>();

/** HyperLogLog, with linear counting while few registers are set. */
export function distinctCount(sketch: Uint8Array): number {
  if (!distinctCounts.has(sketch)) {
    const registers = sketch.length;
    const estimate = ((0.7213 / (1 + 1.079 / registers)) * registers ** 2) / sumOf([...sketch], (rank) => 2 ** -rank);
    const empty = sumOf([...sketch], (rank) => Number(rank === 0));
    const isSparse = estimate <= 2.5 * registers && empty > 0;
    distinctCounts.set(sketch, isSparse ? registers * Math.log(registers / empty) : estimate);
  }
  return distinctCounts.get(sketch)!;
}

/** A table is replaced when it changes, so its figures are worked out once. */
const byTable = new WeakMap<Table, TableStatistics>();

export const loadedStatistics: Statistics = (table) => {
  if (!byTable.has(table)) {
    const rowsOf = (tabletId: number): number | undefined => {
      const place = findTablet(table, tabletId);
      const isLive = place && place.partition.droppedAtMs === undefined && !place.partition.isTemporary;
      return isLive ? tabletTotal([place.tablet], 'rows') : undefined;
    };
    byTable.set(table, {
      rows: partitionTotal(livePartitions(table), 'rows'),
      columns: table.statistics.map(({ sketch, ...figures }) => ({ ...figures, distinct: distinctCount(sketch) })),
      tabletRows: { get: rowsOf },
    });
  }
  return byTable.get(table)!;
};

export const storedRows = (table: Table): number => loadedStatistics(table).rows;
