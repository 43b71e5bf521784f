import type { Column } from '#shared/plan/expr';
import type { Arena } from './memory.ts';
import { composeSelections, gather, type Selection, sliceVector, type Vector } from './vector.ts';

/** Gives some rows of a column without loading the rest. They are in order, and the result lives in `arena`. */
type LoadRows = (arena: Arena, column: Column, selection: Selection) => Vector;

/**
 * Rows on their way through a fragment. A column is read, gathered or computed when it is first asked for.
 * A batch is valid until its producer is asked for the next one.
 */
export class Batch {
  readonly count: number;
  readonly #load: (column: Column) => Vector;
  readonly #loaded = new Map<number, Vector>();
  readonly #loadRows: LoadRows | undefined;

  constructor(count: number, load: (column: Column) => Vector, loadRows?: LoadRows) {
    this.count = count;
    this.#load = load;
    this.#loadRows = loadRows;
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

  slice(start: number, count: number): Batch {
    return new Batch(count, (column) => sliceVector(this.column(column), start));
  }

  /** The selected rows, which must be distinct and in order. Selecting again still gathers each column once. */
  select(arena: Arena, selection: Selection): Batch {
    if (selection.count === this.count) return this;
    let inner: Selection | undefined;
    let composed = selection;
    return new Batch(
      selection.count,
      (column) => this.#rowsOf(arena, column, selection),
      (innerArena, column, rows) => {
        if (rows !== inner) composed = composeSelections(innerArena, selection, rows);
        inner = rows;
        return this.#rowsOf(innerArena, column, composed);
      },
    );
  }

  #rowsOf(arena: Arena, column: Column, selection: Selection): Vector {
    return this.#loadRows && !this.#loaded.has(column.id)
      ? this.#loadRows(arena, column, selection)
      : gather(arena, this.column(column), selection);
  }
}
