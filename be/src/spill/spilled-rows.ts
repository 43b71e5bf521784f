/**
 * Rows in a spill file, as a queue of blocks. Only the driver that wrote a block reads it, so a block is the vectors as
 * they lie in memory, with text packed: for each column its NULL flags, its values or offsets, and its text.
 */
import type { Column } from '#shared/plan/expr';
import { Lane, laneOf } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import type { Pointer } from '../engine/kernels.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { type Vector, vectorOf, widthOf } from '../engine/vector.ts';
import type { Extent, SpillFile } from './spill-file.ts';

const PIECES_PER_COLUMN = 3;

type Piece = readonly [start: Pointer, length: number];
const NO_PIECE: Piece = [0, 0];

interface Block {
  readonly extent: Extent;
  readonly count: number;
  readonly pieceLengths: readonly number[];
}

/** What spilling needs from the operator that does it. */
export interface SpillSite {
  readonly scope: Scope;
  /** A file that is closed with `scope` at the latest. */
  newFile(): SpillFile;
  checkpoint(): Promise<void>;
}

/** Every buffer has slack at its end, so a piece may be written with its padding. */
const padded = (length: number): number => Math.ceil(length / 16) * 16;

function piecesOf(arena: Arena, { type, lane, values, nulls }: Vector, count: number): Piece[] {
  const flags: Piece = nulls ? [nulls, count] : NO_PIECE;
  if (lane !== Lane.text) return [flags, [values, count * widthOf(type)], NO_PIECE];
  const [offsetBytes, textBytes] = [(count + 1) * 4, arena.kernels.totalTextBytes(values, nulls, count)];
  const [offsets, text] = [arena.allocate(offsetBytes), arena.allocate(textBytes)];
  arena.kernels.textToArrow(values, nulls, count, offsets, text);
  return [flags, [offsets, offsetBytes], [text, textBytes]];
}

export class SpilledRows {
  /** How many have been appended. */
  rowCount = 0;
  readonly #file: SpillFile;
  readonly #columns: readonly Column[];
  readonly #blocks: Block[] = [];
  #nextBlock = 0;

  constructor(file: SpillFile, columns: readonly Column[]) {
    this.#file = file;
    this.#columns = columns;
  }

  get isExhausted(): boolean {
    return this.#nextBlock === this.#blocks.length;
  }

  /** As one block, of at most a batch. */
  append(arena: Arena, vectors: readonly Vector[], count: number): void {
    const pieces = vectors.flatMap((vector) => piecesOf(arena, vector, count));
    const filled = pieces.filter(([, length]) => length > 0);
    const extent = this.#file.appendSync(filled.map(([start, length]) => arena.memory.slice(start, padded(length))));
    this.#blocks.push({ extent, count, pieceLengths: pieces.map(([, length]) => length) });
    this.rowCount += count;
  }

  /** Takes the oldest block off the queue. Its vectors live in `arena`. */
  take(arena: Arena): Batch {
    const { extent, count, pieceLengths } = this.#blocks[this.#nextBlock++]!;
    let next = arena.allocate(extent.length);
    this.#file.readSync(extent, arena.memory.slice(next, extent.length));
    this.#file.release();
    const starts = pieceLengths.map((length) => {
      next += padded(length);
      return next - padded(length);
    });
    const vectors = this.#columns.map(({ type }, index) => {
      const first = index * PIECES_PER_COLUMN;
      const nulls = pieceLengths[first]! > 0 ? starts[first]! : 0;
      if (laneOf(type) !== Lane.text) return vectorOf(type, starts[first + 1]!, nulls);
      const views = arena.allocate(count * widthOf(type));
      arena.kernels.textFromArrow(starts[first + 1]!, starts[first + 2]!, count, views);
      return vectorOf(type, views, nulls);
    });
    return Batch.of(count, this.#columns, (index) => vectors[index]!);
  }

  /** Takes the blocks one by one. If the caller stops early, the others stay for the next call. */
  async *batches(site: SpillSite): AsyncGenerator<Batch, void> {
    const scope = site.scope.child();
    const arena = new Arena(scope);
    try {
      while (!this.isExhausted) {
        await site.checkpoint();
        arena.reset();
        yield this.take(arena);
      }
    } finally {
      scope.dispose();
    }
  }

  discard(): void {
    this.#file.release(this.#blocks.length - this.#nextBlock);
    this.#nextBlock = this.#blocks.length;
  }
}
