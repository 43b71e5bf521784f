/** The state of an aggregate that keeps every number. Most groups are small, and need only a plain array. */
import { sumOf } from '../collections.ts';
import { spend } from '../functions/work.ts';
import type { AggregateSteps } from './definition.ts';

export interface NumberList {
  readonly recent: number[];
  /** Growing one array to millions of numbers took most of a median's time. */
  chunks?: Float64Array[];
}

const CHUNK_LENGTH = 1024;
const LIST_BYTES = 96;

const lengthOf = ({ recent, chunks }: NumberList): number =>
  recent.length + (chunks ? sumOf(chunks, ({ length }) => length) : 0);

function addChunk(list: NumberList, chunk: Float64Array): void {
  list.chunks ??= [];
  list.chunks.push(chunk);
}

function add(list: NumberList, value: number): void {
  if (list.recent.push(value) === CHUNK_LENGTH) addChunk(list, new Float64Array(list.recent.splice(0)));
}

/** In no particular order. */
export function copyOf(list: NumberList): Float64Array {
  const all = new Float64Array(lengthOf(list));
  spend(all.length);
  all.set(list.recent);
  let end = list.recent.length;
  for (const chunk of list.chunks ?? []) {
    all.set(chunk, end);
    end += chunk.length;
  }
  return all;
}

export const KEEPING_NUMBERS: Omit<AggregateSteps<NumberList>, 'finish'> = {
  create: () => ({ recent: [], chunks: undefined }),
  add: (list, [value]: [number]) => add(list, value),
  merge(list, { recent, chunks = [] }) {
    for (const value of recent) add(list, value);
    for (const chunk of chunks) addChunk(list, chunk);
  },
  encode: (list) => Buffer.from(copyOf(list).buffer).toString('latin1'),
  decode(bytes) {
    const all = new Float64Array(bytes.length / Float64Array.BYTES_PER_ELEMENT);
    Buffer.from(all.buffer).write(bytes, 'latin1');
    return all.length < CHUNK_LENGTH ? { recent: [...all], chunks: undefined } : { recent: [], chunks: [all] };
  },
  bytesOf: (list) => LIST_BYTES + lengthOf(list) * Float64Array.BYTES_PER_ELEMENT,
};
