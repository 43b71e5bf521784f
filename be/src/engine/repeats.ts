/** Works out a number from each row's keys, such as a key's id, without doing so again for keys that repeat. */
import { LANE_BYTES } from '#shared/types';
import type { Pointer } from './kernels.ts';
import { type Arena, GrowingBuffer, type Scope } from './memory.ts';
import { BATCH_ROWS, type Dictionary, gather, gatherValues, selectFlagged, type Vector } from './vector.ts';

/** Gives a 32-bit number for each of `count` rows. */
type Numbering = (keys: readonly Vector[], count: number) => Pointer;

const SAMPLE_ROWS = 256;
/** Finding and spreading runs costs about half as much a row as the cheapest lookup, and less beside a composite key's. */
const minMeanRun = (keys: readonly Vector[]): number => (keys.length > 1 ? 1.5 : 2);

function flagRunStarts(arena: Arena, keys: readonly Vector[], count: number): Pointer {
  const { kernels } = arena;
  const flags = arena.filled(count, 0);
  arena.memory.bytes[flags] = 1;
  for (const key of keys) {
    if (key.coding) kernels.flagRunStarts(4, key.coding.codes, count, flags);
    else kernels.flagRunStarts(LANE_BYTES[key.lane], key.values, count, flags);
    if (key.nulls) kernels.flagRunStarts(1, key.nulls, count, flags);
  }
  return flags;
}

/** Tablets are sorted, so equal keys often come in runs. A sample of the batch decides whether these do. */
export function oncePerRun(arena: Arena, keys: readonly Vector[], count: number, number: Numbering): Pointer {
  const hasRuns =
    count >= 2 * SAMPLE_ROWS &&
    arena.kernels.countFlags(flagRunStarts(arena, keys, SAMPLE_ROWS), SAMPLE_ROWS) * minMeanRun(keys) <= SAMPLE_ROWS;
  if (!hasRuns) return number(keys, count);
  const flags = flagRunStarts(arena, keys, count);
  const starts = selectFlagged(arena, flags, count);
  const numbers = number(
    keys.map((key) => gather(arena, key, starts)),
    starts.count,
  );
  const out = arena.allocate(count * 4);
  arena.kernels.spreadOverRuns(flags, numbers, count, out);
  return out;
}

/** Remembers the number of each combination of dictionary codes, for as long as the dictionaries stay the same. */
export class CodeMemo {
  readonly #known: GrowingBuffer;
  readonly #numbers: GrowingBuffer;
  #dictionaries: readonly Dictionary[] = [];
  #unknownCount = 0;

  constructor(scope: Scope) {
    this.#known = new GrowingBuffer(scope);
    this.#numbers = new GrowingBuffer(scope);
  }

  /** `number` must give a key the same number every time. */
  oncePerCode(arena: Arena, keys: readonly Vector[], count: number, number: Numbering): Pointer {
    const combinations = keys.reduce((product, key) => product * (key.coding?.dictionary.size ?? Infinity), 1);
    if (combinations > 4 * BATCH_ROWS) return number(keys, count);
    const { kernels, memory } = arena;
    const codings = keys.map((key) => key.coding!);
    if (codings.some(({ dictionary }, index) => dictionary !== this.#dictionaries[index])) {
      this.#dictionaries = codings.map(({ dictionary }) => dictionary);
      this.#unknownCount = combinations;
      this.#numbers.ensure(combinations * 4);
      memory.fill(this.#known.ensure(combinations), combinations, 0);
    }

    let { codes } = codings[0]!;
    for (const next of codings.slice(1)) {
      const combined = arena.allocate(count * 4);
      kernels.combineCodes(codes, next.dictionary.size, next.codes, count, combined);
      codes = combined;
    }
    const rows = arena.allocate(count * 4);
    const fresh = { rows, count: this.#unknownCount && kernels.listNewCodes(codes, count, this.#known.pointer, rows) };
    if (fresh.count > 0) {
      const numbers = number(
        keys.map((key) => gather(arena, key, fresh)),
        fresh.count,
      );
      kernels.scatter(4, numbers, gatherValues(arena, 4, codes, fresh), fresh.count, this.#numbers.pointer);
      this.#unknownCount -= fresh.count;
    }
    return gatherValues(arena, 4, this.#numbers.pointer, { rows: codes, count });
  }
}
