/**
 * The lines of `fe.audit.log`:
 *
 *   2026-01-05 10:00:00,123 [query] |QueryId=..|Timestamp=..|Ctl=internal|Db=shop|State=EOF|...|Stmt=SELECT a || b ...
 *
 * No bar in a value is escaped, so the statement is all that follows `|Stmt=`.
 */
import type { AuditEntry, AuditRecord, LineReader } from './entry.ts';

const LINE_START = /^[^|]*\[(query|slow_query|load|stream_load)\] ?\|/;
const STATEMENT = '|Stmt=';
/** Older releases write more fields after the statement, and this one first. */
const AFTER_STATEMENT = '|CpuTimeMS=';

export const isLogLine = (text: string): boolean => LINE_START.test(text);

function entryOf(fields: string): AuditEntry | undefined {
  const start = fields.indexOf(STATEMENT);
  if (start < 0) return undefined;
  const head = fields.slice(0, start + 1);
  const end = head.includes(AFTER_STATEMENT) ? -1 : fields.lastIndexOf(AFTER_STATEMENT);
  const field = (marker: string): string | undefined => {
    const at = head.indexOf(marker);
    return at < 0 ? undefined : head.slice(at + marker.length, head.indexOf('|', at + 1));
  };
  return {
    time: field('|Timestamp='),
    catalog: field('|Ctl='),
    db: field('|Db='),
    state: field('|State='),
    changed_variables: field('|ChangedVariables='),
    stmt_type: field('|StmtType='),
    is_internal: field('|IsInternal='),
    stmt: fields.slice(start + STATEMENT.length, end < 0 ? undefined : end),
  };
}

export class LogFileReader implements LineReader {
  #lastQuery = '';

  read(text: string | null, line: number): AuditRecord | undefined {
    if (!text?.trim()) return undefined;
    const [start, module] = LINE_START.exec(text) ?? [];
    if (start === undefined) return { line };
    const fields = text.slice(start.length - 1);
    // A slow query is written twice in a row, unless the FE logs slow queries alone.
    if (module === 'query') this.#lastQuery = fields;
    else if (module !== 'slow_query' || fields === this.#lastQuery) return undefined;
    return { line, entry: entryOf(fields) };
  }
}
