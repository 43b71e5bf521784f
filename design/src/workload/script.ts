/** A user's SQL file as statements, each with its place and the notes in the comments around it. */
import { type Comment, parseScript, type ScriptStatement } from '#compiler/syntax/script';
import { type Place, refusedAt } from './findings.ts';
import { type Note, notesIn } from './notes.ts';

export interface SourceFile {
  /** As messages name it. */
  readonly name: string;
  readonly text: string;
}

export type FileStatement = ScriptStatement & Place & { readonly notes: readonly Note[] };

export function readStatements({ name: file, text }: SourceFile): FileStatement[] {
  // A lone carriage return ends a line too. The text keeps its length, so spans hold for the file as it is.
  const { statements, lastComments } = parseScript(text.replace(/\r(?!\n)/g, '\n'));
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
