import { isText } from '#shared/types';
import { codeColumn } from '../engine/dictionary-coding.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import {
  BATCH_ROWS,
  CodedVector,
  type Coding,
  Dictionary,
  gather,
  gatherValues,
  type Selection,
  type Vector,
} from '../engine/vector.ts';

/** The dictionary of a larger table would take memory that the join has not reserved. */
const MAX_CODED_ROWS = 128 * 1024;
/** Coding a row costs about as much as hashing it this many times saves. */
const MIN_READS_PER_ROW = 2;

/**
 * A column of a join's build side. Text whose rows are each matched several times gets a dictionary, so that the
 * expressions and groups above the join work once for each value, as they do on a stored column.
 */
export class BuildColumn {
  readonly #scope: Scope;
  readonly #vector: Vector;
  readonly #count: number;
  #readsUntilCoded: number;
  #coded: Coding | undefined;

  constructor(scope: Scope, vector: Vector, count: number) {
    const mayBeCoded = isText(vector.type) && count <= Math.min(MAX_CODED_ROWS, scope.budget.capacityBytes / 4096);
    this.#scope = scope;
    this.#vector = vector;
    this.#count = count;
    this.#readsUntilCoded = mayBeCoded ? Math.max(BATCH_ROWS / 8, count * MIN_READS_PER_ROW) : Infinity;
  }

  read(arena: Arena, rows: Selection): Vector {
    this.#readsUntilCoded -= rows.count;
    if (this.#readsUntilCoded > 0) return gather(arena, this.#vector, rows);
    this.#coded ??= this.#code();
    const { type, nulls } = this.#vector;
    const coding = { dictionary: this.#coded.dictionary, codes: gatherValues(arena, 4, this.#coded.codes, rows) };
    return new CodedVector(arena, type, coding, nulls && gatherValues(arena, 1, nulls, rows), rows.count);
  }

  #code(): Coding {
    const scratch = this.#scope.child();
    const { entries, codes } = codeColumn(this.#scope, new Arena(scratch), this.#vector, this.#count)!;
    scratch.dispose();
    return { dictionary: new Dictionary(new Arena(this.#scope), entries.vector(0), entries.count, false), codes };
  }
}
