/** `array_map`: the elements of the rows' arrays are laid out as columns, and the body is evaluated on those. */
import { checkLengths } from '#shared/functions/nested';
import { namingTooLong } from '#shared/functions/registry';
import { reserveResult } from '#shared/functions/text-limits';
import { type Call, type Expr, type Lambda, slotIndex } from '#shared/plan/expr';
import { Batch } from './batch.ts';
import { haveSameLengths, listEntries, type Members, packMembers, unpackMembers } from './members.ts';
import type { Arena } from './memory.ts';
import { chunksOf, eitherFlag, gather, sliceVector, type Vector, vectorOf, widthOf } from './vector.ts';

function checkSameLengths(arena: Arena, arrays: readonly Members[], count: number): void {
  if (arrays.every((array) => haveSameLengths(arena, array, arrays[0]!, count))) return;
  const offsets = arrays.map((array) => arena.memory.ints(array.offsets, count + 1));
  for (let row = 0; row < count; row++)
    checkLengths(
      'a lambda',
      offsets.map((own) => own[row + 1]! - own[row]!),
    );
}

export function evaluateLambda(
  arena: Arena,
  { type }: Call,
  { arrayCount, body }: Lambda,
  args: readonly Vector[],
  count: number,
  evaluate: (body: Expr, elements: Batch) => Vector,
): Vector {
  const { memory } = arena;
  const given = args.slice(0, arrayCount);
  const nulls = given.reduce((flags, array) => eitherFlag(arena, flags, array.nulls, count), 0);
  const arrays = given.map((array) => unpackMembers(arena, vectorOf(array.type, array.values, nulls), count));
  checkSameLengths(arena, arrays, count);

  const { offsets, total } = arrays[0]!;
  const width = widthOf(body.type);
  const results = vectorOf(body.type, arena.allocate(total * width), arena.filled(total, 0));
  let done = 0;
  for (const owners of chunksOf(listEntries(arena, arrays[0]!, count).owners)) {
    const start = done;
    const elements = new Batch(owners.count, (slot) => {
      const own = arrays[slotIndex(slot)];
      return own ? sliceVector(own.columns[0]!, start) : gather(arena, args[slotIndex(slot)]!, owners);
    });
    const part = evaluate(body, elements);
    memory.copy(part.values, owners.count * width, results.values + start * width);
    if (part.nulls) memory.copy(part.nulls, owners.count, results.nulls + start);
    done += owners.count;
  }
  const mapped = packMembers(arena, type, { offsets, total, columns: [results] }, count, nulls);
  namingTooLong('array_map', () => reserveResult(arena.kernels.longestText(mapped.values, count)));
  return mapped;
}
