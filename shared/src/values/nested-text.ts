/** Reads the text of an ARRAY, MAP or STRUCT as Doris does: JSON, or the like with single quotes or none. */
import type { NestedType } from '../types.ts';
import { checkMemberCount } from './packed.ts';

/** The pieces between commas, and between colons too if `hasKeys`. A key's piece ends with its colon. */
function piecesOf(body: string, hasKeys: boolean): string[] {
  const pieces: string[] = [];
  let [start, depth, quote] = [0, 0, ''];
  for (let offset = 0; offset < body.length; offset++) {
    const character = body[offset]!;
    if (quote !== '') {
      if (character === '\\') offset++;
      else if (character === quote) quote = '';
    } else if (character === '"' || character === "'") quote = character;
    else if (character === '[' || character === '{') depth++;
    else if (character === ']' || character === '}') depth--;
    else if (depth === 0 && (character === ',' || (hasKeys && character === ':'))) {
      checkMemberCount(pieces.push(body.slice(start, offset + 1)));
      start = offset + 1;
    }
  }
  return [...pieces, `${body.slice(start)},`];
}

export function unquoted(text: string): string {
  if (text.length < 2 || !`"'`.includes(text[0]!) || text.at(-1) !== text[0]) return text;
  const unescaped = (sequence: string): string =>
    /^\\([bfnrt]|u.+)$/.test(sequence) ? (JSON.parse(`"${sequence}"`) as string) : sequence.slice(1);
  return text
    .slice(1, -1)
    .replace(/\\u[\da-fA-F]{4}|\\./gs, unescaped)
    .toWellFormed();
}

/** The text of each member, with its quotes. Undefined if the text has another shape than the type. */
export function splitMembers(written: string, type: NestedType): string[] | undefined {
  const text = written.trim();
  const [opener, closer] = type.kind === 'array' ? '[]' : '{}';
  if (text[0] !== opener || text.at(-1) !== closer) return undefined;
  const body = text.slice(1, -1);
  if (body.trim() === '') return type.kind === 'struct' ? type.fields.map(() => 'null') : [];

  const pieces = piecesOf(body, type.kind !== 'array');
  const texts = pieces.map((piece) => piece.slice(0, -1).trim());
  if (type.kind === 'array') return texts;
  const isPairs =
    pieces.length % 2 === 0 && pieces.every((piece, index) => piece.endsWith(index % 2 === 0 ? ':' : ','));
  if (type.kind === 'map') return isPairs ? texts : undefined;
  if (!isPairs)
    return texts.length === type.fields.length && pieces.every((piece) => piece.endsWith(',')) ? texts : undefined;
  // Fields may come in any order, and one that is left out is NULL.
  const named = new Map(
    texts.flatMap((name, index) =>
      index % 2 === 0 ? [[unquoted(name).toLowerCase(), texts[index + 1]!] as const] : [],
    ),
  );
  const found = type.fields.map(({ name }) => named.get(name.toLowerCase()));
  return found.filter((one) => one !== undefined).length === named.size ? found.map((one) => one ?? 'null') : undefined;
}
