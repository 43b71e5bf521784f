/** A user's SQL file: its statements as tokens with their places, and the notes in the comments around each. */
import { readFileSync } from 'node:fs';
import { tokensOf } from '#client/connection/statements';
import { decodeScript } from '#client/connection/text-files';
import { countLineFeeds, refusedAt } from '#client/load/source';
import { messageOf, refused, systemCodeOf } from '#shared/errors';
import { type Note, notesIn } from './notes.ts';

export interface Place {
  readonly file: string;
  readonly line: number;
}

export interface Token {
  /** As written, with any quotes. */
  readonly text: string;
  /** In capitals. */
  readonly key: string;
  /** In the file's text. */
  readonly start: number;
  readonly end: number;
  /** How many brackets are open around it. A bracket itself counts as outside. */
  readonly depth: number;
}

export interface Statement extends Place {
  readonly sql: string;
  readonly tokens: readonly Token[];
  /** Those above it, in it, and after it on its last line. */
  readonly notes: readonly Note[];
}

/** A change of a file's text. */
export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

export const placeText = ({ file, line }: Place): string => `${file}:${line}`;

export function unquoted({ text }: Token): string {
  const [quote] = /^['"`]/.exec(text) ?? [];
  return quote ? text.slice(1, -1).replaceAll(quote + quote, quote) : text;
}

/** The index after `phrase` if the tokens have it at `at`, or else undefined. */
export function after(tokens: readonly Token[], phrase: string, at = 0): number | undefined {
  const words = phrase.split(' ');
  return words.every((word, index) => tokens[at + index]?.key === word) ? at + words.length : undefined;
}

export const startsWith = ({ tokens }: Statement, ...phrases: string[]): boolean =>
  phrases.some((phrase) => after(tokens, phrase) !== undefined);

/** `offset` is where `text` starts in the file. */
export function edited(text: string, edits: readonly Edit[], offset = 0): string {
  let [result, from] = ['', 0];
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    result += text.slice(from, edit.start - offset) + edit.text;
    from = edit.end - offset;
  }
  return result + text.slice(from);
}

/** A server counts lines from the start of the statement; the user needs the file's. */
export function locateError({ file, line }: Place, error: unknown): Place & { message: string } {
  const message = messageOf(error);
  const [where, number] = / at line (\d+), column \d+/.exec(message) ?? [];
  return where
    ? { file, line: line + Number(number) - 1, message: message.replace(where, '') }
    : { file, line, message };
}

export function parseScript(file: string, written: string): Statement[] {
  const text = written.replace(/\r(?!\n)/g, '\n');
  const statements: (Statement & { notes: Note[] })[] = [];
  let tokens: Token[] = [];
  let notes: Note[] = [];
  let [line, firstLine, end, depth] = [1, 1, 0, 0];
  const finish = (): void => {
    if (tokens.length === 0) return;
    statements.push({ file, line: firstLine, sql: text.slice(tokens[0]!.start, tokens.at(-1)!.end), tokens, notes });
    [tokens, notes, depth] = [[], [], 0];
  };
  const readComments = (until: number): void => {
    const gap = text.slice(end, until);
    const startsNextOnSameLine = until < text.length && !gap.includes('\n');
    for (const note of notesIn(gap, { file, line }, depth > 0 && tokens[0]?.key === 'CREATE')) {
      const isTrailing = tokens.length === 0 && note.line === line && !startsNextOnSameLine;
      ((isTrailing && statements.at(-1)?.notes) || notes).push(note);
    }
    line += countLineFeeds(gap);
  };
  for (const { text: piece, start } of tokensOf(text)) {
    readComments(start);
    end = start + piece.length;
    if (tokens.length === 0) firstLine = line;
    // A range partition opens with [ and closes with ).
    if (piece === ')' || piece === ']') depth--;
    if (piece === ';') finish();
    else tokens.push({ text: piece, key: piece.toUpperCase(), start, end, depth });
    if (piece === '(' || piece === '[') depth++;
    line += countLineFeeds(piece);
  }
  readComments(text.length);
  finish();
  if (notes[0])
    throw refusedAt(file, notes[0].line, `no statement follows the note ${notes[0].name}; put it above one`);
  return statements;
}

export function readScript(file: string): { text: string; hasByteOrderMark: boolean } {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    const causes: Record<string, string> = { ENOENT: 'does not exist', EISDIR: 'is a folder, not a file' };
    throw refused(`${file} ${causes[systemCodeOf(error) ?? ''] ?? `cannot be read: ${messageOf(error)}`}`);
  }
  return { text: decodeScript(bytes, file), hasByteOrderMark: bytes.toString('utf8', 0, 3) === '\uFEFF' };
}
