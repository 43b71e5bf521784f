/** The kernels of `be/kernels`, as TypeScript sees them. Their comments there say what each does. */
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Lane } from '#shared/types';
import type { ComplexKernels } from './complex-kernels.ts';
import type { ScalarKernels } from './scalar-kernels.ts';

/** An address in the kernels' memory. */
export type Pointer = number;
/** 0 or 1. */
export type Flag = number;

export interface Kernels extends ScalarKernels, ComplexKernels {
  readonly memory: { readonly buffer: ArrayBuffer };
  allocate(bytes: number): Pointer;
  reallocate(pointer: Pointer, bytes: number): Pointer;
  release(pointer: Pointer): void;
  intAt(pointer: Pointer): number;
  fillBytes(pointer: Pointer, byte: number, length: number): void;
  copyBytes(to: Pointer, from: Pointer, length: number): void;

  gather(width: number, values: Pointer, rows: Pointer, count: number, out: Pointer): void;
  gatherPadded(
    width: number,
    values: Pointer,
    nulls: Pointer,
    rows: Pointer,
    count: number,
    out: Pointer,
    outNulls: Pointer,
  ): void;
  scatter(width: number, values: Pointer, rows: Pointer, count: number, out: Pointer): void;
  blend(width: number, flags: Pointer, a: Pointer, b: Pointer, count: number, out: Pointer): void;
  repeatFirst(width: number, values: Pointer, count: number): void;
  sequence(first: number, count: number, out: Pointer): void;
  selectFlagged(flags: Pointer, wanted: Flag, count: number, out: Pointer): number;
  countFlags(flags: Pointer, count: number): number;
  flagRows(rows: Pointer, count: number, flags: Pointer): void;
  orFlags(a: Pointer, b: Pointer, count: number, out: Pointer): void;
  andFlags(a: Pointer, b: Pointer, count: number, out: Pointer): void;
  clearFlags(a: Pointer, b: Pointer, count: number, out: Pointer): void;
  invertFlags(flags: Pointer, count: number, out: Pointer): void;
  compare(lane: Lane, accepted: number, a: Pointer, b: Pointer, bStep: number, count: number, out: Pointer): void;
  splitRows(destinations: Pointer, count: number, destinationCount: number, rows: Pointer, ends: Pointer): void;
  rankAmongBounds(
    lane: Lane,
    values: Pointer,
    nulls: Pointer,
    count: number,
    bounds: Pointer,
    boundCount: number,
    out: Pointer,
  ): void;
  flagChanges(lane: Lane, values: Pointer, nulls: Pointer, order: Pointer, count: number, flags: Pointer): void;
  sortRows(columns: Pointer, columnCount: number, rows: Pointer, count: number, work: Pointer): void;

  flagRunStarts(width: number, values: Pointer, count: number, flags: Pointer): void;
  spreadOverRuns(flags: Pointer, numbers: Pointer, count: number, out: Pointer): void;
  combineCodes(codes: Pointer, radix: number, digits: Pointer, count: number, out: Pointer): void;
  listNewCodes(codes: Pointer, count: number, known: Pointer, rows: Pointer): number;

  foldColumn(lane: Lane, values: Pointer, nulls: Pointer, count: number, words: Pointer): Flag;
  mixWords(words: Pointer, earlier: Pointer, count: number, hashes: Pointer): void;
  spreadHashes(hashes: Pointer, count: number, slotCount: number): void;
  findKeys(
    slots: Pointer,
    mask: number,
    hashes: Pointer,
    count: number,
    skip: number,
    ids: Pointer,
    open: Pointer,
  ): void;
  addKeys(
    slots: Pointer,
    mask: number,
    hashes: Pointer,
    count: number,
    skip: number,
    ids: Pointer,
    nextId: number,
    newRows: Pointer,
  ): number;
  rehash(oldSlots: Pointer, oldCapacity: number, slots: Pointer, mask: number): void;
  flagMismatches(
    lane: Lane,
    values: Pointer,
    nulls: Pointer,
    keys: Pointer,
    keyNulls: Pointer,
    ids: Pointer,
    count: number,
    flags: Pointer,
  ): Flag;
  placeInOrder(
    lane: Lane,
    values: Pointer,
    nulls: Pointer,
    count: number,
    low: bigint,
    shift: number,
    scale: bigint,
    mask: number,
    hashes: Pointer,
  ): void;
  spreadsInOrder(
    lane: Lane,
    values: Pointer,
    nulls: Pointer,
    count: number,
    low: bigint,
    shift: number,
    scale: bigint,
    mask: number,
    tally: Pointer,
  ): Flag;
  addToBloom(bloom: Pointer, wordCount: number, hashes: Pointer, count: number): void;
  selectInBloom(bloom: Pointer, wordCount: number, hashes: Pointer, count: number, rows: Pointer): number;
  addToSketch(registers: Pointer, registerCount: number, hashes: Pointer, count: number): void;

  hashTexts(algorithm: number, views: Pointer, count: number, width: number, out: Pointer): void;
  crcColumn(
    lane: Lane,
    width: number,
    hashedBytes: number,
    isTemporal: boolean,
    values: Pointer,
    nulls: Pointer,
    count: number,
    crcs: Pointer,
  ): void;
  crcsToBuckets(crcs: Pointer, count: number, bucketCount: number): void;
  crcsToTablets(crcs: Pointer, partitions: Pointer, count: number, firstTablets: Pointer): void;

  chainRows(ids: Pointer, count: number, heads: Pointer, next: Pointer): void;
  pairRows(
    ids: Pointer,
    count: number,
    heads: Pointer,
    next: Pointer,
    cursor: Pointer,
    limit: number,
    probeRows: Pointer,
    buildRows: Pointer,
  ): number;
  pairUniqueRows(ids: Pointer, count: number, probeRows: Pointer, buildRows: Pointer): number;
  forgetFlaggedIds(ids: Pointer, flags: Pointer, count: number): void;
  areAllFound(ids: Pointer, count: number): Flag;
  flagFoundIds(ids: Pointer, count: number, flags: Pointer): void;
  flagChains(ids: Pointer, count: number, heads: Pointer, next: Pointer, flags: Pointer): void;

  findDenseKeys(
    lane: Lane,
    values: Pointer,
    nulls: Pointer,
    count: number,
    entries: Pointer,
    low: bigint,
    span: number,
    ids: Pointer,
  ): void;
  addDenseKeys(
    lane: Lane,
    values: Pointer,
    nulls: Pointer,
    count: number,
    entries: Pointer,
    low: bigint,
    span: number,
    ids: Pointer,
    nextId: number,
    newRows: Pointer,
  ): number;
  selectDenseKeys(
    lane: Lane,
    values: Pointer,
    nulls: Pointer,
    count: number,
    entries: Pointer,
    low: bigint,
    span: number,
    rows: Pointer,
  ): number;

  runningMaxRows(lane: Lane, values: Pointer, order: Pointer, count: number, maxRows: Pointer): void;
  searchSorted(
    lane: Lane,
    sorted: Pointer,
    sortedCount: number,
    sought: Pointer,
    count: number,
    countsEqual: boolean,
    positions: Pointer,
  ): void;
  pairRanges(
    starts: Pointer,
    ends: Pointer,
    count: number,
    order: Pointer,
    cursor: Pointer,
    limit: number,
    probeRows: Pointer,
    buildRows: Pointer,
  ): number;

  countRows(nulls: Pointer, ids: Pointer, count: number, groupCount: number, counts: Pointer): void;
  sumExact(
    lane: Lane,
    values: Pointer,
    nulls: Pointer,
    ids: Pointer,
    count: number,
    groupCount: number,
    sums: Pointer,
    seen: Pointer,
  ): Flag;
  sumFloat(values: Pointer, nulls: Pointer, ids: Pointer, count: number, sums: Pointer, seen: Pointer): Flag;
  keepValues(
    lane: Lane,
    order: number,
    values: Pointer,
    nulls: Pointer,
    ids: Pointer,
    count: number,
    states: Pointer,
    seen: Pointer,
  ): void;
  keepLatestNulls(nulls: Pointer, ids: Pointer, count: number, seen: Pointer): void;
  adoptKeptText(views: Pointer, ids: Pointer, count: number, states: Pointer, heap: Pointer): number;
  sumFramesExact(
    lane: Lane,
    values: Pointer,
    nulls: Pointer,
    starts: Pointer,
    ends: Pointer,
    count: number,
    sums: Pointer,
  ): Flag;

  calculateInt32(operation: number, a: Pointer, b: Pointer, count: number, out: Pointer): Flag;
  calculateInt64(operation: number, a: Pointer, b: Pointer, count: number, out: Pointer): Flag;
  calculateInt128(operation: number, a: Pointer, b: Pointer, count: number, out: Pointer): Flag;
  calculateFloat64(operation: number, a: Pointer, b: Pointer, count: number, out: Pointer, zeros: Pointer): Flag;
  multiplyWide(aLane: Lane, a: Pointer, bLane: Lane, b: Pointer, count: number, out: Pointer): Flag;
  remainder(lane: Lane, a: Pointer, b: Pointer, count: number, out: Pointer, zeros: Pointer): Flag;
  divideDecimal(
    aLane: Lane,
    a: Pointer,
    bLane: Lane,
    b: Pointer,
    factor: bigint,
    limit: bigint,
    count: number,
    lane: Lane,
    out: Pointer,
    zeros: Pointer,
  ): Flag;
  scaleExact(
    fromLane: Lane,
    values: Pointer,
    count: number,
    least: bigint,
    most: bigint,
    factor: bigint,
    lane: Lane,
    out: Pointer,
  ): Flag;
  exactToFloat(lane: Lane, values: Pointer, count: number, divisor: number, out: Pointer): Flag;

  longTextBytes(views: Pointer, count: number): number;
  adoptText(views: Pointer, count: number, heap: Pointer): void;
  textLengths(views: Pointer, count: number, inCharacters: boolean, out: Pointer): void;
  concatenate(a: Pointer, b: Pointer, count: number, heap: Pointer, out: Pointer): void;

  parseExact(
    views: Pointer,
    nulls: Pointer,
    count: number,
    scale: number,
    most: bigint,
    lane: Lane,
    out: Pointer,
    undecided: Pointer,
  ): number;
  parseDouble(views: Pointer, nulls: Pointer, count: number, out: Pointer, undecided: Pointer): number;
  parseBoolean(views: Pointer, nulls: Pointer, count: number, out: Pointer, undecided: Pointer): number;
  parseMoment(
    views: Pointer,
    nulls: Pointer,
    count: number,
    scale: number,
    lane: Lane,
    out: Pointer,
    undecided: Pointer,
  ): number;
  scanCsv(
    scan: Pointer,
    limit: number,
    separator: Pointer,
    delimiter: Pointer,
    enclose: number,
    escaper: number,
    trimsQuotes: boolean,
  ): number;
  scanJson(scan: Pointer, limit: number, json: Pointer): number;

  packFlags(flags: Pointer, wanted: Flag, count: number, bits: Pointer): void;
  unpackFlags(bits: Pointer, wanted: Flag, count: number, flags: Pointer): void;
  narrow(width: number, values: Pointer, count: number, out: Pointer): void;
  widen(width: number, values: Pointer, count: number, out: Pointer): void;
  widenToLongs(width: number, values: Pointer, count: number, out: Pointer): void;
  gatherIntegers(width: number, values: Pointer, rows: Pointer, count: number, lane: Lane, out: Pointer): void;
  gatherNulls(bits: Pointer, rows: Pointer, count: number, nulls: Pointer): void;
  gatherTextFromArrow(offsets: Pointer, data: Pointer, rows: Pointer, count: number, views: Pointer): void;
  longestText(views: Pointer, count: number): number;
  totalTextBytes(views: Pointer, nulls: Pointer, count: number): number;
  textToArrow(views: Pointer, nulls: Pointer, count: number, offsets: Pointer, data: Pointer): void;
  textFromArrow(offsets: Pointer, data: Pointer, count: number, views: Pointer): void;
}

// Node's type definitions leave WebAssembly to the DOM's, which this project does not load.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { readonly exports: Kernels };
};

let compiled: object | undefined;

/** A new instance, with a memory of its own. A kernel that runs long calls `checkStop`, which may throw. */
export function instantiateKernels(checkStop: () => void): Kernels {
  compiled ??= new WebAssembly.Module(readFileSync(createRequire(import.meta.url).resolve('#kernels.wasm')));
  return new WebAssembly.Instance(compiled, { stop: { checkStop } }).exports;
}
