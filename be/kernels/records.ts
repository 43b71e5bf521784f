/**
 * What the CSV and JSON scanners share with their caller: a block of 32-bit numbers, at these indexes.
 *
 * A scanner reads whole records from POSITION up to END, advances POSITION and LINE, and returns how many it read.
 * It stops before a record that END cuts short, unless IS_LAST is set. Field f of record r goes to view
 * f × CAPACITY + r. Each record also gets a line number, a fault (0 for none), and an extent of three numbers: its
 * start, its end and how many fields it had. Text with escapes is rewritten into SPARE, as large as the input.
 */
import { at, getInt, setByte, setInt, storeText } from './lanes';

export const POSITION = 0;
export const END = 1;
export const IS_LAST = 2;
export const LINE = 3;
export const FIELD_COUNT = 4;
export const CAPACITY = 5;
const VIEWS = 6;
const NULLS = 7;
const LINES = 8;
const FAULTS = 9;
const EXTENTS = 10;
export const SPARE = 11;
/** Set when a blank line counts as a record. */
export const KEEPS_BLANK_LINES = 12;

export function pointerAt(scan: usize, index: i32): usize {
  return <usize>getInt(scan, index);
}

export function storeField(scan: usize, record: i32, field: i32, data: usize, length: i32, isNull: bool): void {
  const cell = field * getInt(scan, CAPACITY) + record;
  storeText(at(pointerAt(scan, VIEWS), cell, 16), data, isNull ? 0 : length);
  setByte(pointerAt(scan, NULLS), cell, <i32>isNull);
}

export function storeRecord(
  scan: usize,
  record: i32,
  line: i32,
  start: usize,
  end: usize,
  fields: i32,
  fault: i32,
): void {
  setInt(pointerAt(scan, LINES), record, line);
  setByte(pointerAt(scan, FAULTS), record, fault);
  const extent = at(pointerAt(scan, EXTENTS), record, 12);
  setInt(extent, 0, <i32>start);
  setInt(extent, 1, <i32>end);
  setInt(extent, 2, fields);
}
