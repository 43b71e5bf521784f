/** Compiles regular expressions within bounds, into programs that report their work as they match. */
import { type Context, createContext, Script } from 'node:vm';
import type { RE2JS } from 're2js';
import { messageOf, refused } from '../errors.ts';
import { requireLibrary } from '../require-library.ts';
import { excerpt } from '../values/format.ts';
import { finderOf } from './search.ts';
import { spend } from './work.ts';

/** Each character takes up to 200 bytes once it is compiled. */
const MAX_EXPANDED_LENGTH = 200_000;
/** A Unicode class has a table of its own. */
const UNICODE_CLASS_LENGTH = 32;
/** A match may keep the groups' positions once for each instruction. */
const MAX_INSTRUCTIONS_TIMES_GROUPS = 4_000_000;
const COMPILE_TIMEOUT_MS = 1500;
/** Shorter patterns compile quickly whatever they say, and are spared the cost of the timer. */
const UNTIMED_LENGTH = 100;
/** A match of less work than this is charged at once, and not character by character. */
const UNWATCHED_UNITS = 100_000;

const TOKEN =
  /\\Q.*?(?:\\E|$)|\\[pPx]\{\w*\}|\\.|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]?|\{(\d+)(?:,(\d*))?\}|./gsu;

/** About how long the pattern is with `x{3}` written as `xxx`. The library's own limit allows gigabytes. */
function expandedLength(pattern: string): number {
  const outer: number[] = [];
  let [length, latest] = [0, 0];
  for (const [token, least, most] of pattern.matchAll(TOKEN)) {
    if (token === '(') {
      outer.push(length);
      [length, latest] = [0, 0];
    } else if (token === ')') {
      latest = length + 1;
      length = (outer.pop() ?? 0) + latest;
    } else if (least !== undefined) {
      // The library refuses a count over 1,000 in words of its own.
      const count = Math.max(1, Math.min(Number(most || least), 1000));
      length += latest * (count - 1);
      latest *= count;
    } else {
      latest = token.startsWith('\\Q') ? token.length : 1;
      length += latest + UNICODE_CLASS_LENGTH * (token.match(/\\p/gi)?.length ?? 0);
    }
  }
  return outer.reduce((sum, part) => sum + part, length);
}

let timer: { readonly script: Script; readonly context: Context } | undefined;

/** Compiling has no loop of ours in it, so it is cut off from outside. */
function withTimeout<T>(run: () => T): T {
  timer ??= { script: new Script('run()'), context: createContext() };
  timer.context.run = run;
  return timer.script.runInContext(timer.context, { timeout: COMPILE_TIMEOUT_MS });
}

/** What re2js's matchers ask of their text. */
type CharSequence = Pick<string, 'charCodeAt' | 'indexOf'>;

interface Engine {
  executeEngine(input: { charSequence: string | CharSequence; end: number }, from: number, ...rest: unknown[]): unknown;
}

/** The library has no way to stop a match, so a long one reads its text through an object that can. */
function reportWork(compiled: RE2JS, unitsPerCharacter: number): void {
  const engine = compiled.re2() as unknown as Engine;
  const execute = engine.executeEngine.bind(engine);
  engine.executeEngine = (input, from, ...rest) => {
    const text = input.charSequence as string;
    const units = (input.end - from + 1) * unitsPerCharacter;
    if (units <= UNWATCHED_UNITS) spend(units);
    else
      input.charSequence = {
        charCodeAt: (offset) => {
          spend(unitsPerCharacter);
          return text.charCodeAt(offset);
        },
        indexOf: (needle, offset = 0) => finderOf(needle)(text, offset),
      };
    return execute(input, from, ...rest);
  };
}

export function compileRegExp(pattern: string): RE2JS {
  const bad = (reason: string): Error => refused(`Bad regular expression '${excerpt(pattern)}': ${reason}`);
  if (pattern.length > MAX_EXPANDED_LENGTH || expandedLength(pattern) > MAX_EXPANDED_LENGTH)
    throw bad(`with its repetitions written out, it exceeds the limit of ${MAX_EXPANDED_LENGTH} characters`);
  // Loaded at its first use, because every thread of every process imports the functions.
  const library: typeof import('re2js') = requireLibrary('re2js');
  const compile = (): RE2JS => library.RE2JS.compile(pattern, library.RE2JS.DOTALL);
  let compiled: RE2JS;
  try {
    compiled = pattern.length <= UNTIMED_LENGTH ? compile() : withTimeout(compile);
  } catch (error) {
    // That error belongs to the timer's context, and so is no instance of this one's Error.
    const isTimeout = (error as { code?: string }).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
    throw bad(isTimeout ? `it takes over ${COMPILE_TIMEOUT_MS} ms to compile` : excerpt(messageOf(error)));
  }
  const unitsPerCharacter = compiled.programSize() * (1 + compiled.groupCount());
  if (unitsPerCharacter > MAX_INSTRUCTIONS_TIMES_GROUPS)
    throw bad(`its instructions times its groups exceed the limit of ${MAX_INSTRUCTIONS_TIMES_GROUPS}`);
  reportWork(compiled, unitsPerCharacter);
  return compiled;
}
