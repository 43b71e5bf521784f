/**
 * The open-addressed table behind joins and groups.
 *
 * A slot is 8 bytes: the hash, then the key's id + 1, so that zeroed memory is an empty table. Lookups compare hashes
 * only; `flagMismatches` then checks the keys a column at a time. The rare row that met another key with the same
 * hash is looked up again with `skip` one higher.
 */
import { at, equalValues, getInt, INT32, INT64, isNullAt, laneBytes, setByte, setInt, TEXT } from './lanes';
import { setBitsOf } from './set-bits';
import { sequence } from './vectors';

/** The slot that holds `hash` after `skip` others like it, or else the empty slot where it belongs. */
function locate(slots: usize, mask: i32, hash: i32, skip: i32): usize {
  let remaining = skip;
  let position = hash & mask;
  while (load<i32>(at(slots, position, 8), 4) != 0) {
    if (load<i32>(at(slots, position, 8)) == hash && remaining-- == 0) break;
    position = (position + 1) & mask;
  }
  return at(slots, position, 8);
}

/**
 * Looks at each row's first slot, four rows at a time and without a branch, so that their cache misses overlap.
 * Writes the slot's id and lists the rows that this does not settle; `emptySettles` is -1 or 0. Returns how many.
 */
function peekSlots(
  slots: usize,
  mask: i32,
  hashes: usize,
  count: i32,
  emptySettles: i32,
  ids: usize,
  open: usize,
): i32 {
  let openCount = 0;
  for (let i = 0; i < count; i += 4) {
    const wanted = v128.load(at(hashes, i, 4));
    const places = i32x4.add(i32x4.shl(v128.and(wanted, i32x4.splat(mask)), 3), i32x4.splat(<i32>slots));
    const low = v128.load64_lane(
      <usize>i32x4.extract_lane(places, 1),
      v128.load64_zero(<usize>i32x4.extract_lane(places, 0)),
      1,
    );
    const high = v128.load64_lane(
      <usize>i32x4.extract_lane(places, 3),
      v128.load64_zero(<usize>i32x4.extract_lane(places, 2)),
      1,
    );
    const links = v128.shuffle<i32>(low, high, 1, 3, 5, 7);
    const isEmpty = i32x4.eq(links, i32x4.splat(0));
    const isSettled = v128.bitselect(
      i32x4.splat(emptySettles),
      i32x4.eq(v128.shuffle<i32>(low, high, 0, 2, 4, 6), wanted),
      isEmpty,
    );
    const openBits = i32x4.bitmask(isSettled) ^ 15;
    v128.store(at(ids, i, 4), i32x4.sub(links, i32x4.splat(1)));
    v128.store(at(open, openCount, 4), i32x4.add(i32x4.extend_low_i16x8_u(setBitsOf(openBits)), i32x4.splat(i)));
    openCount += popcnt(openBits);
  }
  while (openCount > 0 && getInt(open, openCount - 1) >= count) openCount--;
  return openCount;
}

function listAll(count: i32, open: usize): i32 {
  sequence(0, count, open);
  return count;
}

/** Writes each row's candidate id, or -1. `open` is room for a selection. */
export function findKeys(slots: usize, mask: i32, hashes: usize, count: i32, skip: i32, ids: usize, open: usize): void {
  const openCount = skip == 0 ? peekSlots(slots, mask, hashes, count, -1, ids, open) : listAll(count, open);
  for (let i = 0; i < openCount; i++) {
    const row = getInt(open, i);
    setInt(ids, row, load<i32>(locate(slots, mask, getInt(hashes, row), skip), 4) - 1);
  }
}

/** As `findKeys`, but a row without a candidate gets the next id and is listed. The table must have room. */
export function addKeys(
  slots: usize,
  mask: i32,
  hashes: usize,
  count: i32,
  skip: i32,
  ids: usize,
  nextId: i32,
  newRows: usize,
): i32 {
  const openCount = skip == 0 ? peekSlots(slots, mask, hashes, count, 0, ids, newRows) : listAll(count, newRows);
  let added = 0;
  for (let i = 0; i < openCount; i++) {
    const row = getInt(newRows, i);
    const hash = getInt(hashes, row);
    const slot = locate(slots, mask, hash, skip);
    if (load<i32>(slot, 4) == 0) {
      store<i32>(slot, hash);
      store<i32>(slot, nextId + added + 1, 4);
      setInt(newRows, added++, row);
    }
    setInt(ids, row, load<i32>(slot, 4) - 1);
  }
  return added;
}

export function rehash(oldSlots: usize, oldCapacity: i32, slots: usize, mask: i32): void {
  for (let i = 0; i < oldCapacity; i++) {
    const old = at(oldSlots, i, 8);
    if (load<i32>(old, 4) == 0) continue;
    let position = load<i32>(old) & mask;
    while (load<i32>(at(slots, position, 8), 4) != 0) position = (position + 1) & mask;
    store<u64>(at(slots, position, 8), load<u64>(old));
  }
}

function mismatchLoop(
  lane: i32,
  values: usize,
  nulls: usize,
  keys: usize,
  keyNulls: usize,
  ids: usize,
  count: i32,
  flags: usize,
): bool {
  const width = laneBytes(lane);
  let found = false;
  for (let i = 0; i < count; i++) {
    const id = getInt(ids, i);
    if (id < 0) continue;
    const isNull = isNullAt(nulls, i);
    if (isNull == isNullAt(keyNulls, id) && (isNull || equalValues(lane, at(values, i, width), at(keys, id, width))))
      continue;
    setByte(flags, i, 1);
    found = true;
  }
  return found;
}

/** Flags the rows that differ from their candidate key in this column. NULL equals NULL. */
export function flagMismatches(
  lane: i32,
  values: usize,
  nulls: usize,
  keys: usize,
  keyNulls: usize,
  ids: usize,
  count: i32,
  flags: usize,
): bool {
  if (nulls == 0 && keyNulls == 0) {
    if (lane == INT32) return mismatchLoop(INT32, values, 0, keys, 0, ids, count, flags);
    if (lane == INT64) return mismatchLoop(INT64, values, 0, keys, 0, ids, count, flags);
    if (lane == TEXT) return mismatchLoop(TEXT, values, 0, keys, 0, ids, count, flags);
  }
  if (lane == INT32) return mismatchLoop(INT32, values, nulls, keys, keyNulls, ids, count, flags);
  if (lane == TEXT) return mismatchLoop(TEXT, values, nulls, keys, keyNulls, ids, count, flags);
  return mismatchLoop(lane, values, nulls, keys, keyNulls, ids, count, flags);
}
