/**
 * Rows to frames and back. Text that arrives coded stays coded: its frame starts with a dictionary whose id is the
 * column's position, and holds 16-bit codes in the column's place.
 */
import { type DecodedHeader, decodeBatchHeader } from '#shared/arrow/messages';
import { getOrCreate } from '#shared/collections';
import { SMALLINT, type SqlType } from '#shared/types';
import { decodeColumn, encodeBatch } from '../engine/arrow-codec.ts';
import { ColumnStore } from '../engine/column-store.ts';
import { KeyTable } from '../engine/key-table.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { CodeMemo } from '../engine/repeats.ts';
import { CodedVector, Dictionary, gather, type Vector, vectorOf } from '../engine/vector.ts';

const MAX_DICTIONARY_ENTRIES = 4096;
/** With fewer rows to an entry, a frame is smaller without its dictionary. */
const MIN_ROWS_PER_ENTRY = 4;

const staysCoded = (dictionary: Dictionary | undefined): boolean =>
  dictionary?.isStored === true && dictionary.size <= MAX_DICTIONARY_ENTRIES;

/** One dictionary for all that a driver sends of a column, whichever rowsets it came from. */
interface Coder {
  readonly table: KeyTable;
  readonly memo: CodeMemo;
}

/** The rows that wait for each slot's next frame. */
export class FrameBuffers {
  readonly #scope: Scope;
  readonly #arena: Arena;
  readonly #types: readonly SqlType[];
  readonly #coders: readonly (Coder | undefined)[];
  readonly #stores = new Map<number, ColumnStore>();

  /** Codes the columns that are coded in `sample`. */
  constructor(scope: Scope, types: readonly SqlType[], sample: readonly Vector[]) {
    this.#scope = scope.child();
    this.#arena = new Arena(this.#scope);
    this.#types = types;
    this.#coders = types.map((type, index) =>
      staysCoded(sample[index]?.coding?.dictionary)
        ? { table: new KeyTable(this.#scope, [type]), memo: new CodeMemo(this.#scope) }
        : undefined,
    );
  }

  /** When a column has turned out to have too many values: send what waits, and go on with new buffers. */
  get isOutgrown(): boolean {
    return this.#coders.some((coder) => coder && coder.table.size > MAX_DICTIONARY_ENTRIES);
  }

  get filledSlots(): number[] {
    return [...this.#stores].flatMap(([slot, store]) => (store.count > 0 ? [slot] : []));
  }

  /** The columns of a batch as the stores take them. */
  code(arena: Arena, vectors: readonly Vector[], count: number): Vector[] {
    return vectors.map((vector, index) => {
      const coder = this.#coders[index];
      if (!coder) return vector;
      const codes = coder.memo.oncePerCode(arena, [vector], count, (keys, rows) => coder.table.add(arena, keys, rows));
      return vectorOf(SMALLINT, codes, vector.nulls);
    });
  }

  store(slot: number): ColumnStore {
    return getOrCreate(
      this.#stores,
      slot,
      () =>
        new ColumnStore(
          this.#scope,
          this.#types.map((type, index) => (this.#coders[index] ? SMALLINT : type)),
        ),
    );
  }

  /** Empties the slot's store. */
  encode(slot: number): Uint8Array {
    const [arena, store] = [this.#arena, this.store(slot)];
    const dictionaries: Uint8Array[] = [];
    arena.reset();
    const vectors = store.vectors().map((vector, dictionaryId) => {
      const entries = this.#coders[dictionaryId]?.table.keys;
      if (!entries) return vector;
      if (store.count < entries.count * MIN_ROWS_PER_ENTRY)
        return gather(arena, entries.vector(0), { rows: vector.values, count: store.count });
      dictionaries.push(encodeBatch(arena, entries.vectors(), entries.count, { dictionaryId }).bytes);
      return vector;
    });
    const { bytes } = encodeBatch(arena, vectors, store.count, { after: dictionaries });
    store.clear();
    return bytes;
  }

  dispose(): void {
    this.#scope.dispose();
  }
}

/** Copies the frame into `arena`, where its vectors then live. */
export function decodeFrame(
  arena: Arena,
  frame: Uint8Array,
  types: readonly SqlType[],
): { rows: number; vectors: Vector[] } {
  const base = arena.copyIn(frame);
  const column = ({ rows, columns }: DecodedHeader, index: number, type: SqlType): Vector =>
    decodeColumn(arena, type, columns[index]!, rows, ({ offset }) => base + offset);
  const dictionaries = new Map<number, Dictionary>();
  for (let start = 0; ; ) {
    const storedTypes = types.map((type, index) => (dictionaries.has(index) ? SMALLINT : type));
    const header = decodeBatchHeader(frame.subarray(start), storedTypes, start);
    const { dictionaryId, rows } = header;
    if (dictionaryId === undefined) {
      const vectors = types.map((type, index) => {
        const dictionary = dictionaries.get(index);
        const stored = column(header, index, dictionary ? SMALLINT : type);
        return dictionary
          ? new CodedVector(arena, type, { dictionary, codes: stored.values }, stored.nulls, rows)
          : stored;
      });
      return { rows, vectors };
    }
    dictionaries.set(dictionaryId, new Dictionary(arena, column(header, 0, types[dictionaryId]!), rows));
    start = header.end;
  }
}
