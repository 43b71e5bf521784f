import type { Column } from '#shared/plan/expr';
import type { Arena } from './memory.ts';
import { composeSelections, gather, type Selection, type Vector } from './vector.ts';

/**
 * Rows on their way through a fragment. A column is read, gathered or computed when it is first asked for.
 * A batch is valid until its producer is asked for the next one.
 */
export class Batch {
  readonly count: number;
  readonly #load: (column: Column) => Vector;
  readonly #loaded = new Map<number, Vector>();
  #origin: { readonly batch: Batch; readonly selection: Selection } | undefined;

  constructor(count: number, load: (column: Column) => Vector) {
    this.count = count;
    this.#load = load;
  }

  /** `load` is given the column's position in `columns`. */
  static of(count: number, columns: readonly Column[], load: (index: number) => Vector): Batch {
    return new Batch(count, ({ id }) => load(columns.findIndex((column) => column.id === id)));
  }

  column(column: Column): Vector {
    let vector = this.#loaded.get(column.id);
    if (vector === undefined) {
      vector = this.#load(column);
      this.#loaded.set(column.id, vector);
    }
    return vector;
  }

  columns(columns: readonly Column[]): Vector[] {
    return columns.map((column) => this.column(column));
  }

  /** The selected rows, which must be distinct and in order. Selecting again still gathers each column once. */
  select(arena: Arena, selection: Selection): Batch {
    if (selection.count === this.count) return this;
    const batch = this.#origin?.batch ?? this;
    const rows = this.#origin ? composeSelections(arena, this.#origin.selection, selection) : selection;
    const selected = new Batch(rows.count, (column) => gather(arena, batch.column(column), rows));
    selected.#origin = { batch, selection: rows };
    return selected;
  }
}
