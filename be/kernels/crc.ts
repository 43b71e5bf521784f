/** Doris's bucket hash: zlib's CRC-32 over the bucket columns' bytes, each column continuing the one before. */
import { daysOfMicros, MICROS_PER_DAY, packDate } from './calendar';
import { at, getByte, getInt, INT32, isNullAt, loadInteger, setInt, TEXT, textData, textLength } from './lanes';
import { checkStopIfLong } from './stop';

/** Four tables: table k holds the effect of a byte that is followed by k more. */
const TABLES = memory.data(4 * 256 * 4, 4);

function entry(table: i32, byte: u32): u32 {
  return <u32>getInt(TABLES, table * 256 + <i32>(byte & 255));
}

for (let index = 0; index < 4 * 256; index++) {
  let crc = index < 256 ? <u32>index : <u32>getInt(TABLES, index - 256);
  for (let bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ ((crc & 1) * 0xedb88320);
  setInt(TABLES, index, <i32>crc);
}

function feedWord(crc: u32, word: u32): u32 {
  const mixed = crc ^ word;
  return entry(3, mixed) ^ entry(2, mixed >> 8) ^ entry(1, mixed >> 16) ^ entry(0, mixed >> 24);
}

export function feedBytes(start: u32, data: usize, length: i32): u32 {
  checkStopIfLong(length);
  let crc = start;
  let done = 0;
  for (; done + 4 <= length; done += 4) crc = feedWord(crc, load<u32>(data + <usize>done));
  for (; done < length; done++) crc = (crc >> 8) ^ entry(0, crc ^ <u32>getByte(data, done));
  return crc;
}

function feedDateTime(crc: u32, micros: i64): u32 {
  const days = daysOfMicros(micros);
  const microsOfDay = micros - <i64>days * MICROS_PER_DAY;
  const seconds = <u32>(microsOfDay / 1000000);
  const low = (((seconds / 60) % 60) << 26) | ((seconds % 60) << 20) | <u32>(microsOfDay % 1000000);
  return feedWord(feedWord(crc, low), ((<u32>packDate(days)) << 5) | (seconds / 3600));
}

/** `crcs` start as zeros. Of a number, the low `hashedBytes` are fed; NULL is four zero bytes. */
export function crcColumn(
  lane: i32,
  width: i32,
  hashedBytes: i32,
  isTemporal: bool,
  values: usize,
  nulls: usize,
  count: i32,
  crcs: usize,
): void {
  for (let i = 0; i < count; i++) {
    let crc = ~(<u32>getInt(crcs, i));
    const value = at(values, i, width);
    if (isNullAt(nulls, i)) crc = feedWord(crc, 0);
    else if (lane == TEXT) crc = feedBytes(crc, textData(value), textLength(value));
    else if (!isTemporal) crc = feedBytes(crc, value, hashedBytes);
    else if (lane == INT32) crc = feedWord(crc, <u32>packDate(getInt(values, i)));
    else crc = feedDateTime(crc, loadInteger(lane, values, i));
    setInt(crcs, i, <i32>~crc);
  }
}

export function crcsToBuckets(crcs: usize, count: i32, bucketCount: u32): void {
  for (let i = 0; i < count; i++) setInt(crcs, i, <i32>(<u32>getInt(crcs, i) % bucketCount));
}

/** Numbers each row's tablet: its partition's first tablet plus its bucket. */
export function crcsToTablets(crcs: usize, partitions: usize, count: i32, firstTablets: usize): void {
  for (let i = 0; i < count; i++) {
    const first = getInt(firstTablets, getInt(partitions, i));
    const bucketCount = <u32>(getInt(firstTablets, getInt(partitions, i) + 1) - first);
    setInt(crcs, i, first + <i32>(<u32>getInt(crcs, i) % bucketCount));
  }
}
