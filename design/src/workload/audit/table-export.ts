/**
 * Exports of `audit_log` whose fields are not quoted. The mysql client's batch mode escapes tabs, line ends and
 * backslashes. SELECT ... INTO OUTFILE escapes nothing, so a statement may hold the separator and go on over many lines.
 */
import { type AuditEntry, type AuditRecord, entryReader, type LineReader } from './entry.ts';

export interface ExportLayout {
  readonly separator: string;
  /** In lower case. */
  readonly columns: readonly string[];
  /** The header and what stands above it. */
  readonly headerLineCount: number;
}

/** The table's own order, for an export without a header. */
const ALL_COLUMNS = `query_id time client_ip user frontend_ip catalog db state error_code error_message query_time
  cpu_time_ms peak_memory_bytes scan_bytes scan_rows return_rows shuffle_send_rows shuffle_send_bytes
  spill_write_bytes_from_local_storage spill_read_bytes_from_local_storage scan_bytes_from_local_storage
  scan_bytes_from_remote_storage parse_time_ms plan_times_ms get_meta_times_ms schedule_times_ms hit_sql_cache
  handled_in_fe queried_tables_and_views chosen_m_views changed_variables sql_mode stmt_type stmt_id sql_hash sql_digest
  is_query is_nereids is_internal workload_group compute_group stmt`.split(/\s+/);

const SEPARATORS = ['\t', ',', ';', '|', '\x01'];
/** A spreadsheet may have a title above the header. */
const MAX_TITLE_LINES = 10;
const ID_AND_TIME = /^"?(?:NaN|[0-9a-f]{1,16}-[0-9a-f]{1,16})"?([^\w"])"?\d{4}-\d\d-\d\d /;
/** By these, the first line of a row is told from the rest of a statement. */
const CELL_PATTERNS: Readonly<Record<string, RegExp>> = {
  query_id: /^(?:NaN|[0-9a-f]+-[0-9a-f]+)$/,
  time: /\d:\d\d/,
  state: /^[A-Z]+$/,
};
const FLAG = /^(?:[01]|\\N|NULL)$/;
/** The MAP and ARRAY columns have commas of their own. */
const CLOSERS: Readonly<Record<string, string>> = { '{': '}', '[': ']' };
/** Longer than any statement that Doris logs. */
const MAX_ROW_LENGTH = 32 * 1024 * 1024;

/** The last cell takes the rest of the text. */
function cellsOf(text: string, separator: string, count: number): string[] {
  const cells: string[] = [];
  let start = 0;
  while (cells.length < count - 1) {
    const closer = separator === ',' ? CLOSERS[text[start] ?? ''] : undefined;
    const end = text.indexOf(separator, closer ? Math.max(start, text.indexOf(closer, start)) : start);
    if (end < 0) break;
    cells.push(text.slice(start, end));
    start = end + 1;
  }
  return [...cells, text.slice(start)];
}

/** Undefined if the lines start no export. `'unknown'` is one without a header, whose columns are not the known ones. */
export function exportLayoutOf(lines: readonly string[]): ExportLayout | 'unknown' | undefined {
  for (const [index, text] of lines.slice(0, MAX_TITLE_LINES).entries()) {
    const [, afterId] = ID_AND_TIME.exec(text) ?? [];
    if (afterId) {
      const cells = cellsOf(text, afterId, ALL_COLUMNS.length);
      const isFlag = (name: string): boolean => FLAG.test(cells[ALL_COLUMNS.indexOf(name)]?.replaceAll('"', '') ?? '');
      const isKnown = ['is_query', 'is_nereids', 'is_internal'].every(isFlag);
      return isKnown ? { separator: afterId, columns: ALL_COLUMNS, headerLineCount: index } : 'unknown';
    }
    for (const separator of SEPARATORS) {
      const columns = text.split(separator).map((name) => name.replaceAll('"', '').trim().toLowerCase());
      // A line of SQL may name the column too.
      const isHeader =
        columns.every((name) => /^\w*$/.test(name)) && (index === 0 || columns.filter(Boolean).length > 1);
      if (isHeader && columns.includes('stmt')) return { separator, columns, headerLineCount: index + 1 };
    }
  }
  return undefined;
}

const BATCH_ESCAPES: Readonly<Record<string, string>> = { '\\': '\\', n: '\n', t: '\t', 0: '\0' };

/** A statement with a tab, a line end or another escape, such as \', was not written by batch mode. */
function withoutBatchEscapes(stmt: string): string {
  if (!stmt.includes('\\') || /[\t\n\\]/.test(stmt.replace(/\\[\\nt0]/g, ''))) return stmt;
  return stmt.replace(/\\([\\nt0])/g, (_, letter: string) => BATCH_ESCAPES[letter]!);
}

export class UnquotedExportReader implements LineReader {
  readonly #layout: ExportLayout;
  readonly #entryOf: (cells: readonly (string | null)[]) => AuditEntry;
  readonly #patterns: readonly (readonly [position: number, pattern: RegExp])[];
  #open: { readonly line: number; text: string } | undefined;

  constructor(layout: ExportLayout) {
    this.#layout = layout;
    this.#entryOf = entryReader(layout.columns);
    this.#patterns = layout.columns
      .slice(0, layout.columns.indexOf('stmt'))
      .flatMap((name, position) =>
        Object.hasOwn(CELL_PATTERNS, name) ? [[position, CELL_PATTERNS[name]!] as const] : [],
      );
  }

  read(text: string | null, line: number): AuditRecord | undefined {
    if (text !== null && line <= this.#layout.headerLineCount) return undefined;
    const open = this.#open;
    if (text !== null && !this.#startsRow(text)) {
      if (!open || open.text.length > MAX_ROW_LENGTH) return text.trim() ? { line } : undefined;
      open.text += `\n${text}`;
      return undefined;
    }
    this.#open = text === null ? undefined : { line, text };
    return open && { line: open.line, entry: this.#entryIn(open.text.replace(/\n\s*$/, '')) };
  }

  #startsRow(text: string): boolean {
    const { separator, columns } = this.#layout;
    const countToStatement = columns.indexOf('stmt') + 1;
    const cells = cellsOf(text, separator, countToStatement);
    return (
      text.trim() !== '' &&
      cells.length === countToStatement &&
      this.#patterns.every(([position, pattern]) => pattern.test(cells[position]!.trim()))
    );
  }

  /** Whatever separators are too many belong to the statement. */
  #entryIn(text: string): AuditEntry | undefined {
    const { separator, columns } = this.#layout;
    const at = columns.indexOf('stmt');
    const before = cellsOf(text, separator, at + 1);
    const rest = before.pop()!.split(separator);
    const after = rest.splice(Math.max(1, rest.length - (columns.length - at - 1)));
    const stmt = rest.join(separator);
    const cells = [...before, separator === '\t' ? withoutBatchEscapes(stmt) : stmt, ...after];
    return cells.length === columns.length
      ? this.#entryOf(cells.map((cell) => (cell === '\\N' || cell === 'NULL' ? null : cell)))
      : undefined;
  }
}
