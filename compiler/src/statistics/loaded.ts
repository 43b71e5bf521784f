/** The statistics that a cluster keeps as it loads rows. */
import { sumOf } from '#shared/collections';
import { livePartitions, type Table, tabletTotal } from '../schema/model.ts';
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
    const tablets = livePartitions(table).flatMap((partition) => (partition.isUnplaced ? [] : partition.tablets));
    byTable.set(table, {
      rows: tabletTotal(tablets, 'rows'),
      columns: table.statistics.map(({ sketch, ...figures }) => ({ ...figures, distinct: distinctCount(sketch) })),
      tabletRows: new Map(tablets.map((tablet) => [tablet.id, tabletTotal([tablet], 'rows')])),
    });
  }
  return byTable.get(table)!;
};

export const storedRows = (table: Table): number => loadedStatistics(table).rows;
