/** A table holds its statistics by position, so they have to follow its columns when those change. */
import { type ColumnStatistics, SKETCH_REGISTERS } from '#shared/plan/load';
import { textLength } from '#shared/types';
import { isStoredAlike } from './column-types.ts';
import type { TableColumn } from './model.ts';

type Typed = Pick<TableColumn, 'id' | 'type'>;

/** From those of other columns, for `rowCount` rows. A column that they lack has its `fill` in all these rows. */
export function statisticsFor(
  columns: readonly TableColumn[],
  known: readonly Typed[],
  statistics: readonly ColumnStatistics[],
  rowCount: number,
): ColumnStatistics[] {
  if (statistics.length === 0) return [];
  const byId = new Map(known.map(({ id, type }, position) => [id, { type, found: statistics[position] }]));
  return columns.map(({ id, type, fill = null }) => {
    const same = byId.get(id);
    if (same?.found && isStoredAlike(same.type, type)) return same.found;
    const [nulls, bytes] = [fill === null && !same ? rowCount : 0, textLength(fill) * rowCount];
    return { min: fill, max: fill, nulls, bytes, sketch: new Uint8Array(SKETCH_REGISTERS) };
  });
}
