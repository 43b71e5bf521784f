/** Chooses rowsets to merge: small ones as they pile up, and larger ones when the cluster has nothing else to do. */

import { readableReplicas } from '#compiler/cluster/health';
import type { ClusterView } from '#compiler/cluster/view';
import { type Rowset, type TabletPlace, visibleRowsets } from '#compiler/schema/model';
import { tabletSearch } from '#compiler/schema/tablet-search';
import { storedRows } from '#compiler/statistics/loaded';
import { sumOf } from '#shared/collections';
import { LANE_BYTES, laneOf } from '#shared/types';

/** From this size on, opening a rowset costs little beside reading it. */
const SMALL_ROWSET_BYTES = 2 * 1024 * 1024;
const SMALL_ROWSET_ROWS = 32 * 1024;
const MAX_MERGED_BYTES = 16 * 1024 * 1024;
const MAX_MERGED_ROWS = 256 * 1024;
const MAX_MERGED_ROWSETS = 256;
/** While writes go on, a merge waits for this many rowsets; once they pause, two are enough. */
const BUSY_RUN_LENGTH = 8;
const QUIET_MS = 2000;
/** What a backend sorts at once, with room to spare. */
const MAX_SORTED_BYTES = 60 * 1024 * 1024;
/** A merge must make its largest rowset this much larger, or a table would be rewritten for every small write. */
const MIN_GROWTH = 1.25;

export interface Merge extends TabletPlace {
  /** Neighbours, because their order decides which of a key's rows is the latest. */
  readonly rowsets: readonly Rowset[];
  /** Scans would skip more blocks and find longer runs of equal keys, but no query should wait for that. */
  readonly isOptional: boolean;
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

/** Of the first neighbours that fit a backend's buffer together and are worth rewriting. */
function firstSortableRun({ table }: TabletPlace, rowsets: readonly Rowset[]): Rowset[] {
  // In memory a row takes its lanes and its text in full, however small a dictionary has made the file.
  const textBytes = sumOf(table.statistics, ({ bytes }) => bytes) / Math.max(1, storedRows(table));
  const rowBytes = sumOf(table.columns, ({ type }) => LANE_BYTES[laneOf(type)]) + textBytes;
  for (const start of rowsets.keys()) {
    let bytes = 0;
    const run: Rowset[] = [];
    for (const rowset of rowsets.slice(start, start + MAX_MERGED_ROWSETS)) {
      bytes += Math.max(rowset.rows * rowBytes, rowset.bytes);
      if (bytes > MAX_SORTED_BYTES) break;
      run.push(rowset);
    }
    const sizes = run.map(({ rows }) => rows);
    if (run.length > 1 && sumOf(sizes, (rows) => rows) >= Math.max(...sizes) * MIN_GROWTH) return run;
  }
  return [];
}

const fragmentedTablets = tabletSearch(({ rowsets }) => rowsets.length >= 2);

/** The most fragmented tablets first. */
export function planMerges(view: ClusterView): Merge[] {
  const tables = [...view.state.tables.values()].filter((table) => table.droppedAtMs === undefined);
  const merges = [...fragmentedTablets(tables)].flatMap((place) => {
    if (place.partition.droppedAtMs !== undefined) return [];
    const isQuiet = view.nowMs - place.partition.versionAtMs >= QUIET_MS;
    const visible = visibleRowsets(place.tablet);
    const small = longestSmallRun(visible);
    const isOptional = isQuiet && small.length < 2;
    const rowsets = isOptional ? firstSortableRun(place, visible) : small;
    const isDue = rowsets.length >= (isQuiet ? 2 : BUSY_RUN_LENGTH);
    // With a replica away, a merge would leave it behind and so make its group unstable.
    const readable = isDue ? readableReplicas(view, place.tablet) : [];
    const isWhole = place.tablet.backendIds.every(
      (id) => readable.includes(id) || rowsets.some(({ holders }) => !holders.includes(id)),
    );
    return readable.length > 0 && isWhole ? [{ ...place, rowsets, isOptional }] : [];
  });
  return merges.sort((a, b) => Number(a.isOptional) - Number(b.isOptional) || b.rowsets.length - a.rowsets.length);
}
