/** LATERAL VIEW. One input row may give any number of rows, so they leave in batches that are bounded in rows and text. */
import { findGenerator, isOuterGenerator } from '#shared/functions/generators';
import { opened, packed } from '#shared/functions/nested';
import { namingTooLong } from '#shared/functions/registry';
import { watching } from '#shared/functions/work';
import type { GenerateNode } from '#shared/plan/nodes';
import { textLength, type Value } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import { Arena } from '../engine/memory.ts';
import { MAX_PENDING_LENGTH, UNITS_PER_STOP_CHECK } from '../engine/reference.ts';
import { readValues, selectionOf, writeValues } from '../engine/values.ts';
import { BATCH_ROWS, gather, sliceVector, vectorOf } from '../engine/vector.ts';
import type { Batches, Operation } from './context.ts';

/** The added columns' values for one input row. One column takes several results as a struct, and the reverse. */
function* generated({ generator, args, added }: GenerateNode, values: readonly Value[]): Iterable<readonly Value[]> {
  const entry = findGenerator(generator)!;
  const types = args.map(({ type }) => type);
  let isEmpty = true;
  for (const row of entry.rows(values as never, types)) {
    isEmpty = false;
    if (row.length === added.length) yield row;
    else if (added.length === 1) yield [packed(row, added[0]!.type)];
    else yield opened((row[0] as string | null) ?? '', entry.resolve(types)!.columns[0]!.type);
  }
  if (isEmpty && isOuterGenerator(generator)) yield [];
}

export async function* generate(node: GenerateNode, { context, arena, scope, open }: Operation): Batches {
  const { memory } = arena;
  const outputArena = new Arena(scope);
  for await (const batch of open(node.input)) {
    arena.reset();
    const args = node.args.map((arg) => {
      const { type, values, nulls } = context.evaluator.evaluate(arena, arg, batch);
      return vectorOf(type, values, nulls);
    });
    const pairs = (function* (): Generator<[number, readonly Value[]], void> {
      for (let row = 0; row < batch.count; row++) {
        const values = args.map((vector) => readValues(memory, sliceVector(vector, row), 1)[0]!);
        for (const made of generated(node, values)) yield [row, made];
      }
    })();
    const nextChunk = (): [number, readonly Value[]][] => {
      const chunk: [number, readonly Value[]][] = [];
      for (let length = 0; chunk.length < BATCH_ROWS && length < MAX_PENDING_LENGTH; ) {
        const { value } = pairs.next();
        if (!value) break;
        chunk.push(value);
        for (const made of value[1]) length += textLength(made);
      }
      return chunk;
    };
    for (;;) {
      const chunk = watching(UNITS_PER_STOP_CHECK, memory.checkStop, () => namingTooLong(node.generator, nextChunk));
      if (chunk.length === 0) break;
      outputArena.reset();
      const sources = selectionOf(
        outputArena,
        chunk.map(([row]) => row),
      );
      yield new Batch(chunk.length, (column) => {
        const index = node.added.findIndex(({ id }) => id === column.id);
        if (index < 0) return gather(outputArena, batch.column(column), sources);
        return writeValues(
          outputArena,
          column.type,
          chunk.map(([, made]) => made[index] ?? null),
        );
      });
    }
  }
}
