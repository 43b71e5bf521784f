/** JSON paths as Doris reads them: `$.a."b c"[0][last - 1]`, with the wildcards `.*`, `[*]` and `**`. */
import { refused } from '../errors.ts';
import { excerpt } from './format.ts';
import { isJsonArray, isJsonObject, type Json } from './json.ts';

/** A negative index counts from the end. */
export type Step =
  | { readonly kind: 'key'; readonly key: string }
  | { readonly kind: 'index'; readonly index: number }
  | { readonly kind: 'everyKey' | 'everyIndex' };

export interface JsonPath {
  readonly steps: readonly Step[];
  /** Set by `**`. Wherever that stands, Doris tries the steps from every value in the document. */
  readonly startsAnywhere: boolean;
}

const MAX_PATH_LENGTH = 65_536;
const STEP =
  /\s*(\*\*)?(?:\.?\[(\*|-?\d+|last(?:\s*-\s*\d+\s*)?)\]|\.(?:(\*)|"((?:[^"\\]|\\.)+)"|((?:[^\s.["\\]|\\.)+)))/isy;

function stepOf([, , index, star, quoted, bare]: RegExpExecArray): Step {
  if (star) return { kind: 'everyKey' };
  if (index === undefined) return { kind: 'key', key: (quoted ?? bare!).replace(/\\(.)/gs, '$1') };
  if (index === '*') return { kind: 'everyIndex' };
  return { kind: 'index', index: /^last/i.test(index) ? -1 - Number(index.split('-')[1] ?? 0) : Number(index) };
}

export function parseJsonPath(written: string): JsonPath {
  const text = written.trim();
  const invalid = (): Error => refused(`'${excerpt(written)}' is not a valid JSON path`);
  if (text[0] !== '$' || text.length > MAX_PATH_LENGTH) throw invalid();
  const steps: Step[] = [];
  let startsAnywhere = false;
  for (STEP.lastIndex = 1; STEP.lastIndex < text.length; ) {
    const match = STEP.exec(text);
    if (!match) throw invalid();
    startsAnywhere ||= match[1] !== undefined;
    steps.push(stepOf(match));
  }
  return { steps, startsAnywhere };
}

export const hasWildcard = ({ steps, startsAnywhere }: JsonPath): boolean =>
  startsAnywhere || steps.some(({ kind }) => kind === 'everyKey' || kind === 'everyIndex');

export const childrenOf = (json: Json): readonly Json[] =>
  isJsonArray(json) ? json : isJsonObject(json) ? [...json.values()] : [];

const descendantsOf = (json: Json): Json[] => [json, ...childrenOf(json).flatMap(descendantsOf)];

/** As in MySQL, what is not an array is its own element 0. */
export function follow(json: Json, step: Step): readonly Json[] {
  const ifFound = (found: Json | undefined): Json[] => (found === undefined ? [] : [found]);
  switch (step.kind) {
    case 'key':
      return isJsonObject(json) ? ifFound(json.get(step.key)) : [];
    case 'index':
      return ifFound(isJsonArray(json) ? json.at(step.index) : step.index === 0 ? json : undefined);
    case 'everyKey':
      return isJsonObject(json) ? childrenOf(json) : [];
    case 'everyIndex':
      return isJsonArray(json) ? json : [];
  }
}

export function findAll(json: Json, { steps, startsAnywhere }: JsonPath): readonly Json[] {
  let found: readonly Json[] = startsAnywhere ? descendantsOf(json) : [json];
  for (const step of steps) found = found.flatMap((value) => follow(value, step));
  return found;
}

/** The value at a path, or with a wildcard an array of all that match. Undefined if there is none. */
export function findAt(json: Json, path: JsonPath): Json | undefined {
  const found = findAll(json, path);
  return hasWildcard(path) && found.length > 0 ? found : found[0];
}
