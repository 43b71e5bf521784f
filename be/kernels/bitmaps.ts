/**
 * BITMAP values (see `shared/src/values/bitmap.ts`), and their unions by group.
 *
 * A union is kept as pairs of a group and a member, in two arrays. `ends` has the place after each group's last member.
 */
import { at, getByte, getInt, isNullAt, setByte, setInt, storeText, textData, textLength } from './lanes';
import { spend } from './stop';

const MORE = 0x80;

/** A BITMAP of each 64-bit number, in groups of 7 bits. That of a NULL, or of a negative signed number, is empty. */
export function numbersToBitmaps(values: usize, nulls: usize, count: i32, isUnsigned: bool, out: usize): void {
  memory.fill(out, 0, <usize>count * 16);
  for (let i = 0; i < count; i++) {
    let rest = load<u64>(at(values, i, 8));
    if ((!isUnsigned && <i64>rest < 0) || isNullAt(nulls, i)) continue;
    // At most ten bytes, so the value lies within its view.
    const view = at(out, i, 16);
    let length = 0;
    for (; rest >= <u64>MORE; rest >>= 7) setByte(view + 4, length++, <i32>rest | MORE);
    setByte(view + 4, length, <i32>rest);
    store<i32>(view, length + 1);
  }
}

/** Writes a pair for each member of each row, and returns how many. `ids` is 0 when there is one group. */
export function bitmapsToPairs(views: usize, nulls: usize, ids: usize, count: i32, groups: usize, members: usize): i32 {
  let pairCount = 0;
  for (let row = 0; row < count; row++) {
    if (isNullAt(nulls, row)) continue;
    const data = textData(at(views, row, 16));
    const length = textLength(at(views, row, 16));
    const group = ids ? getInt(ids, row) : 0;
    spend(length);
    let member: u64 = 0;
    let shift: u64 = 0;
    for (let offset = 0; offset < length; offset++) {
      const byte = getByte(data, offset);
      member += (<u64>(byte & ~MORE)) << shift;
      shift += 7;
      if (byte >= MORE) continue;
      setInt(groups, pairCount, group);
      store<u64>(at(members, pairCount++, 8), member);
      shift = 0;
    }
  }
  return pairCount;
}

function sortByInsertion(members: usize, start: i32, end: i32): void {
  for (let next = start + 1; next < end; next++) {
    const member = load<u64>(at(members, next, 8));
    let place = next;
    for (; place > start && load<u64>(at(members, place - 1, 8)) > member; place--)
      store<u64>(at(members, place, 8), load<u64>(at(members, place - 1, 8)));
    store<u64>(at(members, place, 8), member);
  }
}

/** Copies the members to `out` by group, and sorts the groups of at most `shortLength`. `ends` must be zeroed. */
export function groupMembers(
  groups: usize,
  members: usize,
  count: i32,
  ends: usize,
  groupCount: i32,
  shortLength: i32,
  out: usize,
): void {
  for (let pair = 0; pair < count; pair++) setInt(ends, getInt(groups, pair), getInt(ends, getInt(groups, pair)) + 1);
  for (let group = 0, start = 0; group < groupCount; group++) {
    const length = getInt(ends, group);
    setInt(ends, group, start);
    start += length;
  }
  for (let pair = 0; pair < count; pair++) {
    const place = getInt(ends, getInt(groups, pair));
    store<u64>(at(out, place, 8), load<u64>(at(members, pair, 8)));
    setInt(ends, getInt(groups, pair), place + 1);
  }
  for (let group = 0, start = 0; group < groupCount; start = getInt(ends, group++))
    if (getInt(ends, group) - start <= shortLength) sortByInsertion(out, start, getInt(ends, group));
}

/** Writes each group's sorted members back as pairs, once each. Moves `ends` to match, and returns how many are left. */
export function distinctPairs(sorted: usize, ends: usize, groupCount: i32, groups: usize, members: usize): i32 {
  let pairCount = 0;
  for (let group = 0, start = 0; group < groupCount; group++) {
    const end = getInt(ends, group);
    for (let place = start; place < end; place++) {
      const member = load<u64>(at(sorted, place, 8));
      if (place > start && member == load<u64>(at(sorted, place - 1, 8))) continue;
      setInt(groups, pairCount, group);
      store<u64>(at(members, pairCount++, 8), member);
    }
    setInt(ends, group, pairCount);
    start = end;
  }
  return pairCount;
}

/** A BITMAP of each group's members, which begin at `first`. Returns their bytes, and only counts those if `heap` is 0. */
export function membersToBitmaps(members: usize, first: i32, ends: usize, count: i32, heap: usize, out: usize): f64 {
  let used: u64 = 0;
  for (let group = 0, place = first; group < count; group++) {
    const start = used;
    for (let previous: u64 = 0; place < getInt(ends, group); place++) {
      let distance = load<u64>(at(members, place, 8)) - previous;
      previous += distance;
      for (; distance >= <u64>MORE; distance >>= 7, used++)
        if (heap) setByte(heap + <usize>used, 0, <i32>distance | MORE);
      if (heap) setByte(heap + <usize>used, 0, <i32>distance);
      used++;
    }
    if (heap) storeText(at(out, group, 16), heap + <usize>start, <i32>(used - start));
  }
  return <f64>used;
}
