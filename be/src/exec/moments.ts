/**
 * The moments behind variance and standard deviation: a count, a mean and `m2`, the sum of squared distances from it.
 *
 * A state is those three DOUBLEs in a row. Two states are merged by the formula of Chan, Golub and LeVeque, and one
 * value is the state (1, value, 0). No sum of squares is formed, so values far from zero lose no digits to it.
 */
import { overflow } from '#shared/functions/arithmetic';
import { DOUBLE } from '#shared/types';
import type { Pointer } from '../engine/kernels.ts';
import type { Arena } from '../engine/memory.ts';
import type { Vector } from '../engine/vector.ts';

const STATE_DOUBLES = 3;
export const MOMENT_STATE_BYTES = STATE_DOUBLES * 8;
const POSITIONS = { mean: 1, m2: 2 } as const;

function merge(states: Float64Array, state: number, count: number, mean: number, m2: number): void {
  if (count === 0) return;
  const at = state * STATE_DOUBLES;
  const before = states[at]!;
  const distance = mean - states[at + 1]!;
  const shift = distance * (count / (before + count));
  states[at] = before + count;
  states[at + 1] = states[at + 1]! + shift;
  states[at + 2] = states[at + 2]! + m2 + before * distance * shift;
}

function checkFinite(results: Float64Array): void {
  for (let row = 0; row < results.length; row++)
    if (!Number.isFinite(results[row])) throw overflow(DOUBLE, 'a variance');
}

export interface MomentStates {
  readonly pointer: Pointer;
  /** One byte a group, set once it has a value. */
  readonly seen: Pointer;
  readonly groupCount: number;
}

/** Adds rows to their groups' states. `args` is the values, or the `m2`, mean and count (as DOUBLEs) of partial states. */
export function foldMoments(
  { memory }: Arena,
  { pointer, seen, groupCount }: MomentStates,
  args: readonly Vector[],
  ids: Pointer,
  count: number,
): void {
  const [values, means, counts] = args.map((arg) => memory.doubles(arg.values, count));
  const { nulls } = args[0]!;
  const { bytes } = memory;
  const states = memory.doubles(pointer, Math.max(1, groupCount) * STATE_DOUBLES);
  const groups = ids ? memory.ints(ids, count) : undefined;
  for (let row = 0; row < count; row++) {
    if (nulls && bytes[nulls + row]) continue;
    const group = groups ? groups[row]! : 0;
    bytes[seen + group] = 1;
    if (counts) merge(states, group, counts[row]!, means![row]!, values![row]!);
    else merge(states, group, 1, values![row]!, 0);
  }
}

/** One moment of each of `count` states. */
export function readMoments(arena: Arena, name: 'mean' | 'm2', pointer: Pointer, count: number): Pointer {
  const out = arena.allocate(count * 8);
  const [states, results] = [arena.memory.doubles(pointer, count * STATE_DOUBLES), arena.memory.doubles(out, count)];
  for (let state = 0; state < count; state++) results[state] = states[state * STATE_DOUBLES + POSITIONS[name]]!;
  checkFinite(results);
  return out;
}

/** The `m2` of each window frame. No value is ever taken out: a frame is a stored suffix merged with a running state. */
export function momentsOfFrames(arena: Arena, arg: Vector, starts: Int32Array, ends: Int32Array): Pointer {
  const count = starts.length;
  const [running, frame] = [count + 1, count + 2];
  const [out, pointer] = [arena.allocate(count * 8), arena.filled((frame + 1) * MOMENT_STATE_BYTES, 0)];
  const { memory } = arena;
  const [values, results] = [memory.doubles(arg.values, count), memory.doubles(out, count)];
  const states = memory.doubles(pointer, (frame + 1) * STATE_DOUBLES);
  // These run for every row, where a typed array's own methods would cost more than the work.
  const clear = (state: number): void => {
    for (let part = 0; part < STATE_DOUBLES; part++) states[state * STATE_DOUBLES + part] = 0;
  };
  const copy = (from: number, to: number): void => {
    for (let part = 0; part < STATE_DOUBLES; part++)
      states[to * STATE_DOUBLES + part] = states[from * STATE_DOUBLES + part]!;
  };
  const add = (state: number, row: number): void => {
    if (!(arg.nulls && memory.bytes[arg.nulls + row])) merge(states, state, 1, values[row]!, 0);
  };
  const runningAt = running * STATE_DOUBLES;
  for (let row = 0, pivot = 0, end = 0; row < count; row++) {
    const start = starts[row]!;
    for (; end < ends[row]!; end++) add(running, end);
    if (start > pivot) {
      pivot = end;
      clear(running);
      clear(end);
      for (let at = end - 1; at >= start; at--) {
        copy(at + 1, at);
        add(at, at);
      }
    }
    copy(start, frame);
    merge(states, frame, states[runningAt]!, states[runningAt + 1]!, states[runningAt + 2]!);
    results[row] = states[frame * STATE_DOUBLES + POSITIONS.m2]!;
  }
  checkFinite(results);
  return out;
}
