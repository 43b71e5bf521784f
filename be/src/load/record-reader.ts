/** Feeds a body to a scanner kernel and turns its records into batches of text. See `be/kernels/records.ts`. */
import { isUtf8 } from 'node:buffer';
import { refused } from '#shared/errors';
import type { Column } from '#shared/plan/expr';
import { INT, STRING } from '#shared/types';
import { formatBytes } from '#shared/values/format';
import { Batch } from '../engine/batch.ts';
import type { Pointer } from '../engine/kernels.ts';
import { Arena, GrowingBuffer, type Scope } from '../engine/memory.ts';
import { BATCH_ROWS, selectFlagged, vectorOf, withoutIdleMask } from '../engine/vector.ts';
import type { BadRowLog } from './bad-rows.ts';

export const MAX_RECORD_BYTES = 64 * 1024 * 1024;
/** Wide rows come in shorter batches. */
const MAX_CELLS = 256 * 1024;
const UTF8_BOM = Buffer.from([0xef, 0xbb, 0xbf]);
const NOT_UTF8 = 255;

const POSITION = 0;
const LINE = 3;

export interface Scanner {
  /** Calls the kernel. */
  scan(scan: Pointer, limit: number): number;
  describeFault(fault: number, fieldsFound: number): string;
  /** How many records at the start are not data. */
  readonly skippedRecords: number;
  /** Whether blank lines count among those. */
  readonly skipsBlankLines?: boolean;
  /** Sees each skipped record and the last of each batch, and throws if the record has swallowed others or misleads. */
  checkRecord?(record: { bytes: Buffer; line: number; fault: number; isSkipped: boolean }): void;
  /** Given the bytes of a batch, a check for each of its good records, if they need one. */
  checkFor?(batch: Buffer): ((record: Buffer, line: number) => void) | undefined;
}

export const batchRowsFor = (fieldCount: number): number =>
  Math.max(1, Math.min(BATCH_ROWS, Math.floor(MAX_CELLS / fieldCount)));

/** These would otherwise pass unnoticed in a skipped line, or show only as rows that are not UTF-8. */
function checkEncoding([first, second]: Uint8Array): void {
  if (first === 0x1f && second === 0x8b) throw refused('The body is compressed with gzip: set compress_type:gz');
  if ((first === 0xff && second === 0xfe) || (first === 0xfe && second === 0xff))
    throw refused('The body is UTF-16, and Stream Load reads UTF-8: convert it, or use colo load');
}

export class RecordReader {
  readonly #scope: Scope;
  readonly #columns: readonly Column[];
  readonly #scanner: Scanner;
  readonly #log: BadRowLog;
  readonly #arena: Arena;
  readonly #input: GrowingBuffer;
  readonly #spare: GrowingBuffer;
  #inputBytes = 0;
  #line = 1;
  #toSkip: number;
  #isAtStart = true;

  /** `columns` are the line number, then the fields. */
  constructor(scope: Scope, columns: readonly Column[], scanner: Scanner, log: BadRowLog) {
    this.#scope = scope;
    this.#columns = columns;
    this.#scanner = scanner;
    this.#log = log;
    this.#arena = new Arena(scope);
    this.#input = new GrowingBuffer(scope);
    this.#spare = new GrowingBuffer(scope);
    this.#toSkip = scanner.skippedRecords;
  }

  /** The records that `chunk` completes. Null ends the body. */
  *read(chunk: Uint8Array | null): Generator<Batch> {
    const { memory } = this.#scope;
    const start = this.#input.ensure(this.#inputBytes + (chunk?.length ?? 0));
    if (chunk) memory.bytes.set(chunk, start + this.#inputBytes);
    this.#inputBytes += chunk?.length ?? 0;
    const end = start + this.#inputBytes;
    let position = start;
    if (this.#isAtStart) {
      if (chunk && this.#inputBytes < UTF8_BOM.length) return;
      const head = memory.slice(start, Math.min(UTF8_BOM.length, this.#inputBytes));
      checkEncoding(head);
      if (UTF8_BOM.equals(head)) position += UTF8_BOM.length;
      this.#isAtStart = false;
    }

    for (let previous = -1; position !== previous; ) {
      previous = position;
      const scanned = this.#scan(position, end, chunk === null);
      position = scanned.position;
      if (scanned.batch) yield scanned.batch;
    }
    this.#inputBytes = end - position;
    memory.copy(position, this.#inputBytes, start);
    if (this.#inputBytes > MAX_RECORD_BYTES) {
      throw refused(
        `The record at line ${this.#line} is longer than the limit of ${formatBytes(MAX_RECORD_BYTES)}; check the line delimiter and the quotes`,
      );
    }
  }

  #scan(from: Pointer, end: Pointer, isLast: boolean): { position: Pointer; batch?: Batch } {
    const arena = this.#arena;
    const { memory } = arena;
    arena.reset();
    const fieldCount = this.#columns.length - 1;
    const capacity = batchRowsFor(fieldCount);
    const [views, nulls] = [arena.allocate(capacity * fieldCount * 16), arena.allocate(capacity * fieldCount)];
    const [lines, faults, extents] = [
      arena.allocate(capacity * 4),
      arena.allocate(capacity),
      arena.allocate(capacity * 12),
    ];
    const spare = this.#spare.ensure(end - from);
    const scan = arena.copyInInts([
      from,
      end,
      Number(isLast),
      this.#line,
      fieldCount,
      capacity,
      views,
      nulls,
      lines,
      faults,
      extents,
      spare,
      Number(this.#toSkip > 0 && this.#scanner.skipsBlankLines === true),
    ]);

    const count = this.#scanner.scan(scan, this.#toSkip > 0 ? Math.min(this.#toSkip, capacity) : capacity);
    const position = memory.ints(scan, LINE + 1)[POSITION]! >>> 0;
    this.#line = memory.ints(scan, LINE + 1)[LINE]!;
    const extentOf = (record: number): Int32Array => memory.ints(extents + record * 12, 3);
    const bytesOf = (record: number): Buffer =>
      memory.bytes.subarray(extentOf(record)[0]! >>> 0, extentOf(record)[1]! >>> 0);
    const check = (record: number, isSkipped: boolean): void =>
      this.#scanner.checkRecord?.({
        bytes: bytesOf(record),
        line: memory.ints(lines, count)[record]!,
        fault: memory.bytes[faults + record]!,
        isSkipped,
      });
    if (this.#toSkip > 0 || count === 0) {
      for (let record = 0; record < count; record++) check(record, true);
      this.#toSkip -= count;
      return { position };
    }

    this.#log.readRows += count;
    // Only the last record can run to the end of the body.
    check(count - 1, false);
    if (!isUtf8(memory.slice(from, position - from))) {
      for (let record = 0; record < count; record++)
        if (!isUtf8(bytesOf(record))) memory.bytes[faults + record] = NOT_UTF8;
    }
    const checkGood = this.#scanner.checkFor?.(memory.bytes.subarray(from, position));
    for (let record = 0; checkGood && record < count; record++)
      if (memory.bytes[faults + record] === 0) checkGood(bytesOf(record), memory.ints(lines, count)[record]!);
    const good = selectFlagged(arena, faults, count, 0);
    for (let record = 0; record < count && good.count < count; record++) {
      const fault = memory.bytes[faults + record]!;
      if (fault === 0) continue;
      this.#log.add(() => ({
        line: memory.ints(lines, count)[record],
        value: bytesOf(record).toString('utf8', 0, 1024),
        cause: fault === NOT_UTF8 ? 'the text is not UTF-8' : this.#scanner.describeFault(fault, extentOf(record)[2]!),
      }));
    }

    const batch = Batch.of(count, this.#columns, (index) => {
      if (index === 0) return vectorOf(INT, lines);
      const cell = (index - 1) * capacity;
      return withoutIdleMask(arena, vectorOf(STRING, views + cell * 16, nulls + cell), count);
    });
    return { position, batch: batch.select(arena, good) };
  }
}
