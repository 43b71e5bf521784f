/** A user's SQL file as statements, each with its place and the notes in the comments around it. */
import { type Comment, parseScript, type ScriptStatement, unterminatedEnd } from '#compiler/syntax/script';
import { type Place, refusedAt } from './findings.ts';
import { type Note, notesIn } from './notes.ts';

export interface SourceFile {
  /** As messages name it. */
  readonly name: string;
  readonly text: string;
  /** Set for a folder: its files, in order. `text` then has them all as one script. */
  readonly parts?: readonly SourceFile[];
}

export type FileStatement = ScriptStatement & Place & { readonly notes: readonly Note[] };

/** A lone carriage return ends a line too. The text keeps its length, so spans hold for the file as it is. */
export const withLineFeeds = (text: string): string => text.replace(/\r(?!\n)/g, '\n');
export const lineBreakOf = (text: string): string => /\r\n?|\n/.exec(text)?.[0] ?? '\n';

/** With a last semicolon and line break, so that more statements can follow. */
function terminated(text: string): string {
  const end = unterminatedEnd(withLineFeeds(text));
  const closed = end === undefined ? text : `${text.slice(0, end)};${text.slice(end)}`;
  return /^$|[\r\n]/.test(closed.slice(-1)) ? closed : closed + lineBreakOf(text);
}

export function joinedFiles(name: string, parts: readonly SourceFile[]): SourceFile {
  const texts = parts.map(
    (part) =>
      `-- From ${JSON.stringify(part.name.split(/[/\\]/).at(-1))}${lineBreakOf(part.text)}${terminated(part.text)}`,
  );
  return { name, parts, text: texts.join(lineBreakOf(parts[0]?.text ?? '')) };
}

export function withStatementsAdded({ name, text, parts }: SourceFile, statements: readonly string[]): SourceFile {
  if (parts) return joinedFiles(name, [...parts.slice(0, -1), withStatementsAdded(parts.at(-1)!, statements)]);
  return { name, text: terminated(text) + ['', ...statements, ''].join(lineBreakOf(text)) };
}

export function readStatements({ name: file, text, parts }: SourceFile): FileStatement[] {
  if (parts) return parts.flatMap(readStatements);
  const { statements, lastComments } = parseScript(withLineFeeds(text));
  const notesOf = (comments: readonly Comment[], hasColumns: boolean): Note[] =>
    comments.flatMap((comment) => notesIn(comment.text, { file, line: comment.line }, hasColumns && comment.depth > 0));
  const read = statements.map((statement) => {
    const kind = statement.parsed?.statement.kind;
    // One that cannot be read may be a definition, and its own error says more than one about a comment.
    const hasColumns = kind === undefined || kind === 'other' || kind.startsWith('create');
    return { ...statement, file, notes: notesOf(statement.comments, hasColumns) };
  });
  const [stray] = notesOf(lastComments, false);
  if (stray) throw refusedAt(stray, `no statement follows the note ${stray.name}; put it above one`);
  return read;
}
