import { sumOf } from '#shared/collections';
import { LANE_BYTES, Lane, type SqlType } from '#shared/types';
import type { Pointer } from './kernels.ts';
import { Arena, GrowingBuffer, type Scope } from './memory.ts';
import { type Selection, type Vector, vectorOf, widthOf } from './vector.ts';

interface StoredColumn {
  readonly type: SqlType;
  readonly values: GrowingBuffer;
  readonly nulls: GrowingBuffer;
  hasNulls: boolean;
}

/** Rows that outlive their batches. The store copies what it is given, long text included. */
export class ColumnStore {
  readonly #scope: Scope;
  readonly #columns: readonly StoredColumn[];
  readonly #text: Arena;
  readonly #rowBytes: number;
  #count = 0;

  constructor(scope: Scope, types: readonly SqlType[]) {
    this.#scope = scope;
    this.#columns = types.map((type) => ({
      type,
      values: new GrowingBuffer(scope),
      nulls: new GrowingBuffer(scope),
      hasNulls: false,
    }));
    this.#text = new Arena(scope);
    this.#rowBytes = sumOf(types, widthOf);
  }

  get count(): number {
    return this.#count;
  }

  get usedBytes(): number {
    return this.#count * this.#rowBytes + this.#text.usedBytes;
  }

  /** Valid until the next append. */
  vector(index: number): Vector {
    const { type, values, nulls, hasNulls } = this.#columns[index]!;
    return vectorOf(type, values.pointer, hasNulls ? nulls.pointer : 0);
  }

  vectors(): Vector[] {
    return this.#columns.map((_, index) => this.vector(index));
  }

  /** Makes room for this many rows in all, which spares growing in steps. */
  reserve(rows: number): void {
    for (const { type, values } of this.#columns) values.ensure(rows * widthOf(type));
  }

  /** Appends the first `rows` rows, or the selected ones. */
  append(vectors: readonly Vector[], rows: number | Selection): void {
    const { kernels, memory } = this.#scope;
    const count = typeof rows === 'number' ? rows : rows.count;
    const copy = (width: number, from: number, buffer: GrowingBuffer): number => {
      const to = buffer.ensure((this.#count + count) * width) + this.#count * width;
      if (from === 0) memory.fill(to, count * width, 0);
      else if (typeof rows === 'number') memory.copy(from, count * width, to);
      else kernels.gather(width, from, rows.rows, count, to);
      return to;
    };
    this.#columns.forEach((column, index) => {
      const vector = vectors[index]!;
      const appended = copy(LANE_BYTES[vector.lane], vector.values, column.values);
      const textBytes = vector.lane === Lane.text ? kernels.longTextBytes(appended, count) : 0;
      if (textBytes > 0) kernels.adoptText(appended, count, this.#text.allocate(textBytes));
      if (vector.nulls && !column.hasNulls) {
        memory.fill(column.nulls.ensure(this.#count), this.#count, 0);
        column.hasNulls = true;
      }
      if (column.hasNulls) copy(1, vector.nulls, column.nulls);
    });
    this.#count += count;
  }

  /** Moves the `count` rows from `start` on among themselves: the i-th goes to row `targets[i]`. */
  rearrange(scratch: Arena, start: number, count: number, targets: Pointer): void {
    const move = (width: number, column: Pointer): void => {
      const copy = scratch.allocate(count * width);
      scratch.memory.copy(column + start * width, count * width, copy);
      scratch.kernels.scatter(width, copy, targets, count, column);
    };
    for (const { lane, values, nulls } of this.vectors()) {
      move(LANE_BYTES[lane], values);
      if (nulls) move(1, nulls);
    }
  }

  /** Forgets the rows and keeps the memory. */
  clear(): void {
    this.#count = 0;
    this.#text.reset();
    for (const column of this.#columns) column.hasNulls = false;
  }
}
