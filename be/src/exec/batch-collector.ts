import type { Column } from '#shared/plan/expr';
import { Batch } from '../engine/batch.ts';
import { ColumnStore } from '../engine/column-store.ts';
import type { Scope } from '../engine/memory.ts';
import { BATCH_ROWS } from '../engine/vector.ts';

/** Below this, copying a batch's rows costs less than passing the batch through the operators above. */
const SMALL_BATCH_ROWS = BATCH_ROWS / 8;
/** So that a LIMIT over a rare match does not wait for the whole tablet. */
const MAX_COLLECTED_BATCHES = 64;

/** Joins small batches into larger ones, keeping the order of the rows. */
export class BatchCollector {
  readonly #columns: readonly Column[];
  readonly #store: ColumnStore;
  #batchCount = 0;

  constructor(scope: Scope, columns: readonly Column[]) {
    this.#columns = columns;
    this.#store = new ColumnStore(
      scope,
      columns.map((column) => column.type),
    );
  }

  /** The batches to hand on now. */
  *add(batch: Batch): Generator<Batch> {
    if (batch.count >= SMALL_BATCH_ROWS) {
      yield* this.flush();
      yield batch;
      return;
    }
    if (batch.count > 0) this.#store.append(batch.columns(this.#columns), batch.count);
    if (++this.#batchCount >= MAX_COLLECTED_BATCHES || this.#store.count > BATCH_ROWS - SMALL_BATCH_ROWS)
      yield* this.flush();
  }

  *flush(): Generator<Batch> {
    if (this.#store.count > 0) yield Batch.of(this.#store.count, this.#columns, (index) => this.#store.vector(index));
    this.#store.clear();
    this.#batchCount = 0;
  }
}
