/** The part of `Kernels` that computes functions of dates, numbers and text. */
import type { Lane } from '#shared/types';
import type { Flag, Pointer } from './kernels.ts';

export interface ScalarKernels {
  microsToDays(micros: Pointer, count: number, out: Pointer): void;
  datePart(part: number, days: Pointer, count: number, out: Pointer): void;
  clockPart(micros: Pointer, count: number, unit: bigint, period: bigint, out: Pointer): void;
  shiftMoments(
    fromLane: Lane,
    moments: Pointer,
    amounts: Pointer,
    count: number,
    unitMicros: bigint,
    unitMonths: number,
    lane: Lane,
    out: Pointer,
    invalid: Pointer,
  ): void;
  diffMoments(
    ends: Pointer,
    starts: Pointer,
    count: number,
    unitMicros: bigint,
    unitMonths: number,
    out: Pointer,
  ): void;
  floorMoments(
    lane: Lane,
    moments: Pointer,
    count: number,
    bias: bigint,
    periodMicros: bigint,
    periodMonths: number,
    out: Pointer,
  ): Flag;
  momentsToEpoch(lane: Lane, moments: Pointer, count: number, offset: bigint, unit: bigint, out: Pointer): void;
  epochToMoments(counts: Pointer, count: number, offset: bigint, unit: bigint, out: Pointer, invalid: Pointer): void;

  formatMoments(
    lane: Lane,
    moments: Pointer,
    count: number,
    pattern: Pointer,
    dropped: number,
    heap: Pointer,
    out: Pointer,
  ): void;
  readMoments(views: Pointer, nulls: Pointer, count: number, pattern: Pointer, lane: Lane, out: Pointer): Flag;

  roundDoubles(mode: number, values: Pointer, count: number, unit: number, isCoarse: boolean, out: Pointer): Flag;
  roundExact(
    mode: number,
    fromLane: Lane,
    values: Pointer,
    count: number,
    divisor: bigint,
    factor: bigint,
    most: bigint,
    lane: Lane,
    out: Pointer,
  ): Flag;
  doublesToIntegers(values: Pointer, count: number, bound: number, lane: Lane, out: Pointer): Flag;
  doublesToDecimals(values: Pointer, count: number, unit: number, most: number, lane: Lane, out: Pointer): Flag;
  doublesToFloats(values: Pointer, count: number, out: Pointer): Flag;
  negate(lane: Lane, values: Pointer, count: number, onlyNegative: boolean, out: Pointer): Flag;
  signs(values: Pointer, count: number, out: Pointer): void;
  quotient(lane: Lane, a: Pointer, b: Pointer, count: number, out: Pointer, zeros: Pointer): Flag;
  remainderOfDoubles(a: Pointer, b: Pointer, count: number, out: Pointer, zeros: Pointer): void;
  combineBits(operation: number, a: Pointer, b: Pointer, bytes: number, out: Pointer): void;

  exactToText(
    lane: Lane,
    values: Pointer,
    count: number,
    scale: number,
    heap: Pointer,
    room: number,
    out: Pointer,
  ): Flag;
  doublesToText(values: Pointer, count: number, heap: Pointer, room: number, out: Pointer, undecided: Pointer): number;

  pickOfPairs(lane: Lane, order: number, a: Pointer, b: Pointer, count: number, out: Pointer): void;
  keepByKey(
    order: number,
    keyLane: Lane,
    keys: Pointer,
    valueWidth: number,
    values: Pointer,
    nulls: Pointer,
    ids: Pointer,
    count: number,
    keptKeys: Pointer,
    keptValues: Pointer,
    seen: Pointer,
  ): void;
  bestOfFrames(
    lane: Lane,
    order: number,
    values: Pointer,
    nulls: Pointer,
    starts: Pointer,
    ends: Pointer,
    count: number,
    queue: Pointer,
    out: Pointer,
  ): void;

  packRows(columns: Pointer, columnCount: number, count: number, heap: Pointer, out: Pointer): void;
  unpackRows(views: Pointer, nulls: Pointer, count: number, columns: Pointer, columnCount: number): void;

  substrings(views: Pointer, positions: Pointer, lengths: Pointer, count: number, out: Pointer): void;
  lastCharacters(views: Pointer, count: number, kept: number, out: Pointer): void;
  changeCase(views: Pointer, count: number, toUpper: boolean, heap: Pointer, out: Pointer): Flag;
  trimSpaces(views: Pointer, count: number, atStart: boolean, atEnd: boolean, out: Pointer): void;
  padText(
    views: Pointer,
    count: number,
    width: number,
    pad: number,
    atStart: boolean,
    heap: Pointer,
    out: Pointer,
  ): void;
  reverseText(views: Pointer, count: number, heap: Pointer, out: Pointer): void;
  joinPresent(
    separators: Pointer,
    a: Pointer,
    aNulls: Pointer,
    b: Pointer,
    bNulls: Pointer,
    count: number,
    heap: Pointer,
    out: Pointer,
  ): void;
  matchParts(views: Pointer, count: number, parts: Pointer, partCount: number, flags: Pointer): void;
  matchWildcards(views: Pointer, count: number, pattern: Pointer, flags: Pointer): void;
  hasAffix(views: Pointer, affixes: Pointer, count: number, atEnd: boolean, flags: Pointer): void;
  locateText(views: Pointer, needles: Pointer, count: number, out: Pointer): void;
  replaceText(views: Pointer, count: number, from: Pointer, to: Pointer, heap: Pointer, out: Pointer): void;
  splitText(views: Pointer, count: number, separator: Pointer, part: number, out: Pointer, missing: Pointer): void;
  md5(views: Pointer, count: number, heap: Pointer, out: Pointer): void;

  testRegExp(program: Pointer, work: Pointer, views: Pointer, count: number, flags: Pointer): Flag;
  extractRegExp(
    program: Pointer,
    work: Pointer,
    views: Pointer,
    count: number,
    group: number,
    out: Pointer,
    missing: Pointer,
  ): Flag;
  replaceRegExp(
    program: Pointer,
    work: Pointer,
    views: Pointer,
    count: number,
    replacement: Pointer,
    most: number,
    heap: Pointer,
    heapBytes: number,
    out: Pointer,
  ): Flag;
}
