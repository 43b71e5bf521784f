import { type ColumnStatistics, SKETCH_REGISTERS } from '#shared/plan/load';
import { mergeBounds } from '#shared/plan/merge';
import { Lane, type Value } from '#shared/types';
import { hashRows } from '../engine/hashing.ts';
import type { Pointer } from '../engine/kernels.ts';
import type { Arena, Scope } from '../engine/memory.ts';
import { boundsOf } from '../engine/values.ts';
import type { Vector } from '../engine/vector.ts';

/** Gathers one column's statistics for the planner while a load passes through. */
export class StatisticsCollector {
  readonly #scope: Scope;
  readonly #sketch: Pointer;
  #bounds: { min: Value; max: Value } = { min: null, max: null };
  #nulls = 0;
  #bytes = 0;

  constructor(scope: Scope) {
    this.#scope = scope;
    this.#sketch = scope.zeroed(SKETCH_REGISTERS);
  }

  add(arena: Arena, vector: Vector, count: number): void {
    const { kernels } = arena;
    kernels.addToSketch(this.#sketch, SKETCH_REGISTERS, hashRows(arena, [vector], count).hashes, count);
    if (vector.nulls) this.#nulls += kernels.countFlags(vector.nulls, count);
    if (vector.lane === Lane.text) this.#bytes += kernels.totalTextBytes(vector.values, vector.nulls, count);
    else this.#bounds = mergeBounds(this.#bounds, boundsOf(arena, vector, count));
  }

  result(): ColumnStatistics {
    const sketch = this.#scope.memory.slice(this.#sketch, SKETCH_REGISTERS).slice();
    return { ...this.#bounds, nulls: this.#nulls, bytes: this.#bytes, sketch };
  }
}
