/** Reads a formula over tags, such as `(gold|silver)&active-churned`, in which each tag stands for a set. */
import { refused } from '../errors.ts';
import { DIFFERENCE, INTERSECTION, type SetOperation, SYMMETRIC_DIFFERENCE, UNION } from '../values/bitmap.ts';
import { excerpt } from '../values/format.ts';

/** In postfix order: a tag adds its set, and an operation combines the last two. */
export type TagFormula = readonly (string | SetOperation)[];

const OPERATIONS = new Map([
  ['&', INTERSECTION],
  ['|', UNION],
  ['^', SYMMETRIC_DIFFERENCE],
  ['-', DIFFERENCE],
]);

/** A tag, in which a backslash keeps the next character from having a meaning, or else one mark. */
const TOKEN = /((?:\\.|[^\\&|^() \t-])+)|[^ \t]/gs;

/** As in Doris, no operator binds tighter than another: they apply from left to right. */
export function parseTagFormula(text: string): TagFormula {
  const malformed = (): Error =>
    refused(`'${excerpt(text)}' is not a formula of tags, which joins them with & | ^ - and parentheses`);
  const steps: (string | SetOperation)[] = [];
  /** For the whole formula and each open parenthesis, the operation that waits for its right side. */
  const waiting: (SetOperation | undefined)[] = [undefined];
  let needsOperand = true;
  for (const [token, tag] of text.matchAll(TOKEN)) {
    const operation = OPERATIONS.get(token);
    if (needsOperand && token === '(') waiting.push(undefined);
    else if (!needsOperand && operation) [waiting[waiting.length - 1], needsOperand] = [operation, true];
    else {
      if (needsOperand && tag) steps.push(tag.replace(/\\(.)/gs, '$1'));
      else if (!needsOperand && token === ')' && waiting.length > 1) waiting.pop();
      else throw malformed();
      const due = waiting.at(-1);
      if (due) steps.push(due);
      needsOperand = false;
    }
  }
  if (needsOperand || waiting.length > 1) throw malformed();
  return steps;
}
