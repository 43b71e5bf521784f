/** LATERAL VIEW. One input row may give any number of rows, so they leave in batches that are bounded in rows and text. */
import { findGenerator, isOuterGenerator } from '#shared/functions/generators';
import { opened, packed } from '#shared/functions/nested';
import { namingTooLong } from '#shared/functions/registry';
import { watching } from '#shared/functions/work';
import type { GenerateNode } from '#shared/plan/nodes';
import { Lane, type SqlType, textLength, type Value } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import { isSmall, listEntries, type Members, splitMembers, unpackMembers } from '../engine/members.ts';
import { Arena } from '../engine/memory.ts';
import { MAX_PENDING_LENGTH, UNITS_PER_STOP_CHECK } from '../engine/reference.ts';
import { readValues, selectionOf, writeValues } from '../engine/values.ts';
import {
  BATCH_ROWS,
  chunksOf,
  gather,
  gatherPadded,
  type Selection,
  sliceVector,
  type Vector,
  vectorOf,
  withoutIdleMask,
} from '../engine/vector.ts';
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

/** By the generator's definition, which takes any arguments of any size. */
function* rowByRow(node: GenerateNode, batch: Batch, args: readonly Vector[], arena: Arena): Generator<Batch> {
  const { memory } = arena;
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
    arena.reset();
    const sources = selectionOf(
      arena,
      chunk.map(([row]) => row),
    );
    yield withAdded(node, batch, sources, arena, (index, type) =>
      writeValues(
        arena,
        type,
        chunk.map(([, made]) => made[index] ?? null),
      ),
    );
  }
}

function withAdded(
  { added }: GenerateNode,
  batch: Batch,
  sources: Selection,
  arena: Arena,
  load: (index: number, type: SqlType) => Vector,
): Batch {
  return new Batch(sources.count, (column) => {
    const index = added.findIndex(({ id }) => id === column.id);
    return index < 0 ? gather(arena, batch.column(column), sources) : load(index, column.type);
  });
}

/** The added columns for a whole batch, if they are the members of its first argument or the pieces of it. */
function membersOf(node: GenerateNode, args: readonly Vector[], arena: Arena, count: number): Members | undefined {
  const [first, separator] = args as [Vector, Vector?];
  const name = node.generator.replace(/_outer$/, '');
  const columnCount = name === 'explode_map' ? 2 : 1;
  if (first.lane !== Lane.text || node.added.length !== columnCount || !isSmall(arena, first, count)) return undefined;
  if (!separator) return name === 'explode' || name === 'explode_map' ? unpackMembers(arena, first, count) : undefined;
  const written = node.args[1]!;
  const isShort = written.kind === 'literal' && typeof written.value === 'string' && /^.{1,64}$/s.test(written.value);
  return name === 'explode_split' && isShort ? splitMembers(arena, first, separator.values, count) : undefined;
}

export async function* generate(node: GenerateNode, { context, arena, scope, open }: Operation): Batches {
  const outputArena = new Arena(scope);
  for await (const batch of open(node.input)) {
    arena.reset();
    const args = node.args.map((arg) => {
      const { type, values, nulls } = context.evaluator.evaluate(arena, arg, batch);
      return vectorOf(type, values, nulls);
    });
    const members = membersOf(node, args, arena, batch.count);
    if (!members) {
      yield* rowByRow(node, batch, args, outputArena);
      continue;
    }
    const { owners, entries } = listEntries(arena, members, batch.count, isOuterGenerator(node.generator));
    for (const sources of chunksOf(owners)) {
      outputArena.reset();
      const own = { rows: entries.rows + (sources.rows - owners.rows), count: sources.count };
      yield withAdded(node, batch, sources, outputArena, (index) =>
        withoutIdleMask(outputArena, gatherPadded(outputArena, members.columns[index]!, own), own.count),
      );
    }
  }
}
