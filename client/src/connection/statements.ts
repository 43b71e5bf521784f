/** Splits a script at its semicolons, leaving those in quotes and comments alone. */

export interface ScriptStatement {
  readonly sql: string;
  /** Of the script, where `sql` starts. */
  readonly line: number;
}

const QUOTED_OR_BLANK =
  /'(?:[^'\\]+|\\[\s\S])*(?:'|\\?$)|"(?:[^"\\]+|\\[\s\S])*(?:"|\\?$)|`(?:[^`]+|``)*(?:`|$)|(?:--|#)[^\n]*|\/\*[\s\S]*?(?:\*\/|$)|\s+/;
const PIECE = new RegExp(`${QUOTED_OR_BLANK.source}|[^'"\`\\-#/;\\s]+|[\\s\\S]`, 'gy');
const TOKEN = new RegExp(`${QUOTED_OR_BLANK.source}|(?:[\\w$]+|[^\\s\\0-\\x7f]+)+|[\\s\\S]`, 'gy');
const isBlank = (piece: string): boolean => /^(\s|--|#|\/\*(?!\+)[\s\S]*\*\/$)/.test(piece);

/** A statement's words, quoted texts and single symbols, without its spaces and comments. */
export function tokensOf(sql: string): { readonly text: string; readonly start: number }[] {
  return [...sql.matchAll(TOKEN)].flatMap(({ 0: text, index }) => (isBlank(text) ? [] : { text, start: index }));
}

/** `rest` is an unfinished statement at the end, if there is one. */
export function splitStatements(script: string): { statements: ScriptStatement[]; rest?: ScriptStatement } {
  const statements: ScriptStatement[] = [];
  let open: { start: number; line: number } | undefined;
  let line = 1;
  for (const { 0: piece, index } of script.matchAll(PIECE)) {
    if (piece === ';') {
      if (open) statements.push({ sql: script.slice(open.start, index), line: open.line });
      open = undefined;
    } else if (!open && !isBlank(piece)) {
      open = { start: index, line };
    }
    for (let at = piece.indexOf('\n'); at >= 0; at = piece.indexOf('\n', at + 1)) line++;
  }
  return { statements, rest: open && { sql: script.slice(open.start), line: open.line } };
}

export function statementsOf(script: string): ScriptStatement[] {
  const { statements, rest } = splitStatements(script);
  return rest ? [...statements, rest] : statements;
}
