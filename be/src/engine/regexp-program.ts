/** Lays out the program that re2js has compiled for the kernel in `be/kernels/regexp.ts`, which describes the layout. */
import { range } from '#shared/collections';
import { ColoError } from '#shared/errors';
import { compileRegExp } from '#shared/functions/compile-regexp';

/** One of re2js's instructions. The library does not publish these, so a test holds the kernel to its answers. */
interface Instruction {
  readonly op: number;
  readonly out: number;
  readonly arg: number;
  /** Pairs of a first and a last code point, or a single one. */
  readonly runes: ArrayLike<number>;
  matchRune(point: number): boolean;
}

const RE2 = { alt: 1, capture: 3, emptyWidth: 4, fail: 5, match: 6, nop: 7, rune: 8, rune1: 9, any: 10, anyInLine: 11 };
const FOLD_CASE = 1;
const OPERATIONS = { character: 0, fork: 1, save: 2, assert: 3, match: 4, fail: 5 };

const FIRST_BYTES_OFFSET = 16;
const HEADER_WORDS = 68;
const INSTRUCTION_WORDS = 8;
const MAX_INSTRUCTIONS = 512;
/** The kernel has a bit for each. */
const MAX_FORKS = 64;
export const MAX_GROUP = 9;
const ASCII = range(0x80);
const MAX_CODE_POINT = 0x10ffff;
const FIRST_LEAD_BYTE = 0xc0;

export interface RegExpProgram {
  readonly words: Int32Array;
  readonly groupCount: number;
}

const offsetOf = (instruction: number): number => (HEADER_WORDS + instruction * INSTRUCTION_WORDS) * 4;

function accepts(instruction: Instruction, point: number): boolean {
  if (instruction.op === RE2.rune) return instruction.matchRune(point);
  if (instruction.op === RE2.rune1) return point === instruction.runes[0];
  return instruction.op === RE2.any || point !== '\n'.charCodeAt(0);
}

/** Undefined for a letter in either case, whose other forms only the library knows. */
function rangesOf({ op, arg, runes }: Instruction): number[] | undefined {
  if (op === RE2.any || op === RE2.anyInLine) return [0, MAX_CODE_POINT];
  if (runes.length !== 1) return Array.from(runes);
  return op === RE2.rune && arg & FOLD_CASE ? undefined : [runes[0]!, runes[0]!];
}

function flagFirstBytes(instructions: readonly Instruction[], start: number, flags: Uint8Array): void {
  flags.fill(1, FIRST_LEAD_BYTE);
  const reached = new Set([start]);
  for (const index of reached) {
    const instruction = instructions[index]!;
    const { op, out, arg } = instruction;
    if (op === RE2.match) flags.fill(1, 0, ASCII.length);
    else if (op >= RE2.rune) for (const byte of ASCII) flags[byte]! |= Number(accepts(instruction, byte));
    else if (op !== RE2.fail) reached.add(out);
    if (op === RE2.alt) reached.add(arg);
  }
}

function layOut(instructions: readonly Instruction[], start: number): Int32Array | undefined {
  const words = Array<number>(HEADER_WORDS).fill(0).with(0, offsetOf(start));
  const ranges: number[] = [];
  let forkCount = 0;
  for (const instruction of instructions) {
    const { op, out, arg } = instruction;
    const asciiBits = [0, 0, 0, 0];
    const add = (operation: number, argument = 0, detail = 0): void =>
      void words.push(operation, offsetOf(out), argument, detail, ...asciiBits);
    if (op >= RE2.rune && op <= RE2.anyInLine) {
      for (const byte of ASCII) asciiBits[byte >> 5]! |= Number(accepts(instruction, byte)) << (byte & 31);
      const own = rangesOf(instruction);
      add(OPERATIONS.character, offsetOf(instructions.length) + ranges.length * 4, own ? own.length / 2 : -1);
      for (const point of own ?? []) ranges.push(point);
    } else if (op === RE2.alt) add(OPERATIONS.fork, offsetOf(arg), forkCount++);
    else if (op === RE2.capture && arg >> 1 <= MAX_GROUP) add(OPERATIONS.save, arg);
    else if (op === RE2.emptyWidth) add(OPERATIONS.assert, arg);
    else if (op === RE2.nop || op === RE2.capture) add(OPERATIONS.assert);
    else if (op === RE2.match) add(OPERATIONS.match);
    else if (op === RE2.fail) add(OPERATIONS.fail);
    else return undefined;
  }
  if (forkCount > MAX_FORKS) return undefined;
  const program = Int32Array.from(words.concat(ranges));
  flagFirstBytes(instructions, start, new Uint8Array(program.buffer, FIRST_BYTES_OFFSET, 256));
  return program;
}

/** Undefined if the pattern is too large for the kernel, or malformed: its definition then says how. */
export function regExpProgram(pattern: string): RegExpProgram | undefined {
  if (pattern.length > MAX_INSTRUCTIONS) return undefined;
  try {
    const compiled = compileRegExp(pattern);
    const { inst, start } = (compiled.re2() as unknown as { prog: { inst: Instruction[]; start: number } }).prog;
    const words = inst.length <= MAX_INSTRUCTIONS ? layOut(inst, start) : undefined;
    return words && { words, groupCount: compiled.groupCount() };
  } catch (error) {
    if (error instanceof ColoError) return undefined;
    throw error;
  }
}
