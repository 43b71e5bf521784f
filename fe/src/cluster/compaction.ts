/** Chooses small rowsets to merge. */
import { type Rowset, type TabletPlace, tabletPlaces } from '../catalog/model.ts';
import { readableReplicas } from './health.ts';
import type { ClusterView } from './view.ts';

/** From this size on, opening a rowset costs little beside reading it. */
const SMALL_ROWSET_BYTES = 2 * 1024 * 1024;
const SMALL_ROWSET_ROWS = 32 * 1024;
const MAX_MERGED_BYTES = 16 * 1024 * 1024;
const MAX_MERGED_ROWS = 256 * 1024;
const MAX_MERGED_ROWSETS = 256;
/** While writes go on, a merge waits for this many rowsets; once they pause, two are enough. */
const BUSY_RUN_LENGTH = 8;
const QUIET_MS = 2000;

export interface Merge extends TabletPlace {
  /** Neighbours, because their order decides which of a key's rows is the latest. */
  readonly rowsets: readonly Rowset[];
}

function longestSmallRun(rowsets: readonly Rowset[]): Rowset[] {
  let best: Rowset[] = [];
  let run: Rowset[] = [];
  let [bytes, rows] = [0, 0];
  for (const rowset of rowsets) {
    const isSmall = rowset.bytes < SMALL_ROWSET_BYTES && rowset.rows < SMALL_ROWSET_ROWS;
    if (!isSmall || bytes >= MAX_MERGED_BYTES || rows >= MAX_MERGED_ROWS || run.length >= MAX_MERGED_ROWSETS)
      [run, bytes, rows] = [[], 0, 0];
    if (!isSmall) continue;
    run.push(rowset);
    bytes += rowset.bytes;
    rows += rowset.rows;
    if (run.length > best.length) best = run;
  }
  return best;
}

/** The most fragmented tablets first. */
export function planMerges(view: ClusterView): Merge[] {
  const tables = [...view.state.tables.values()].filter((table) => table.droppedAtMs === undefined);
  const merges = tables.flatMap((table) =>
    tabletPlaces(table).flatMap((place) => {
      if (place.tablet.rowsets.length < 2 || place.partition.droppedAtMs !== undefined) return [];
      const rowsets = longestSmallRun(place.tablet.rowsets);
      const isDue = rowsets.length >= (view.nowMs - place.partition.versionAtMs < QUIET_MS ? BUSY_RUN_LENGTH : 2);
      // With a replica away, a merge would leave it behind and so make its group unstable.
      const readable = isDue ? readableReplicas(view, place.tablet) : [];
      const isWhole = place.tablet.backendIds.every(
        (id) => readable.includes(id) || rowsets.some(({ holders }) => !holders.includes(id)),
      );
      return readable.length > 0 && isWhole ? [{ ...place, rowsets }] : [];
    }),
  );
  return merges.sort((a, b) => b.rowsets.length - a.rowsets.length);
}
