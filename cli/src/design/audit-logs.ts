/** Streams Doris's audit logs, and exports of its `audit_log` table, into a tally of their queries. */
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { CsvScanner } from '#client/load/csv-scanner';
import { JsonKeys, JsonScanner, jsonShapeOf } from '#client/load/json-scanner';
import { MAX_RECORD_LENGTH, RECORD_TOO_LONG, refusedAt, textOf } from '#client/load/source';
import { type AuditRecord, entryReader, type LineReader } from '#design/workload/audit/entry';
import { isLogLine, LogFileReader } from '#design/workload/audit/log-file';
import { type ExportLayout, exportLayoutOf, UnquotedExportReader } from '#design/workload/audit/table-export';
import { QueryTally } from '#design/workload/audit/tally';
import type { QueryLog } from '#design/workload/query-log';
import { ColoError, messageOf, systemCodeOf } from '#shared/errors';
import { unicodeEncodingOf } from '#shared/files/text-files';

/** Gives the records that a chunk of text completes. Null ends the text. */
type Scanner = (chunk: string | null) => AuditRecord[];

const HEAD_LENGTH = 256 * 1024;
const LINE_END = /\r\n|\r|\n/;

async function* bytesOf(path: string): AsyncGenerator<Buffer> {
  const [start] = await createReadStream(path, { end: 1 }).toArray();
  if (start?.toString('hex') !== '1f8b') return yield* createReadStream(path);
  const gunzip = createGunzip({ chunkSize: 64 * 1024 });
  // A failure on either side surfaces where `gunzip` is read.
  pipeline(createReadStream(path), gunzip).catch(() => {});
  yield* gunzip;
}

/** Unlike a load, this puts up with a bad byte: a log that is being written may end within a character. */
async function* textIn(path: string): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  try {
    for await (const bytes of bytesOf(path)) {
      decoder ??= new TextDecoder(unicodeEncodingOf(bytes));
      yield decoder.decode(bytes, { stream: true });
    }
  } catch (error) {
    const cause = systemCodeOf(error)?.startsWith('Z_') ? 'the gzip data is cut off or damaged' : 'it cannot be read';
    throw refusedAt(path, undefined, `${cause} (${messageOf(error)})`);
  }
}

async function headOf(path: string): Promise<string> {
  let head = '';
  for await (const text of textIn(path)) {
    head += text;
    if (head.length >= HEAD_LENGTH) break;
  }
  return head;
}

/** A lone carriage return ends a line only in a file without line feeds, since batch mode leaves one in a statement. */
function byLines(path: string, head: string, reader: LineReader): Scanner {
  const lineEnd = head.includes('\n') ? '\n' : '\r';
  let [rest, line] = ['', 0];
  return (chunk) => {
    const lines = (chunk ?? lineEnd).split(lineEnd);
    lines[0] = rest + lines[0];
    rest = lines.pop()!;
    if (rest.length > MAX_RECORD_LENGTH) throw refusedAt(path, line + 1, RECORD_TOO_LONG);
    const texts = lines.map((text) => (text.endsWith('\r') ? text.slice(0, -1) : text));
    return (chunk === null ? [...texts, null] : texts).flatMap((text) => reader.read(text, ++line) ?? []);
  };
}

function jsonScanner(path: string, head: string): Scanner {
  const keys = new JsonKeys();
  const scanner = new JsonScanner(path, jsonShapeOf(head), keys);
  return (chunk) => {
    const rows = scanner.scan(chunk);
    const entryOf = entryReader(keys.fields.map(({ name }) => name.toLowerCase()));
    return rows.map(({ line, cells, fault }) => ({
      line,
      entry: fault ? undefined : entryOf(cells.map((cell) => cell && textOf(cell))),
    }));
  };
}

function csvScanner(path: string, { separator, columns, headerLineCount }: ExportLayout): Scanner {
  const scanner = new CsvScanner(path, { separator, quote: '"', trim: 'both' });
  const entryOf = entryReader(columns);
  // `colo sql` puts an apostrophe before what a spreadsheet would run, such as a statement that starts with a comment.
  const plain = (cell: string | null): string | null => cell?.replace(/^'(?=[-\t\r])/, '') ?? null;
  return (chunk) =>
    scanner.scan(chunk).flatMap((row) => {
      if (!('cells' in row) || row.line <= headerLineCount) return [];
      const isWhole = !row.fault && row.cells.length >= columns.findLastIndex(Boolean) + 1;
      const fits = isWhole && !row.cells.slice(columns.length).some(Boolean);
      return { line: row.line, entry: fits ? entryOf(row.cells.map(plain)) : undefined };
    });
}

/** INTO OUTFILE quotes nothing, whatever the separator. Other writers of CSV quote at least the fields that need it. */
function isQuoted(head: string, layout: ExportLayout): boolean {
  const quotedStatement = /^ ?"'?\s*(?:(?:select|with|insert|update|delete|show|set)\b|\/\*|--)/i;
  const fields = head.split('\n').flatMap((line) => line.split(layout.separator));
  if (fields.some((field) => quotedStatement.test(field))) return true;
  try {
    return layout.separator !== '\t' && csvScanner('', layout)(head).every(({ entry }) => entry);
  } catch (error) {
    if (error instanceof ColoError) return false;
    throw error;
  }
}

/** Undefined if the file is no log. */
async function scannerFor(path: string): Promise<Scanner | undefined> {
  const head = await headOf(path);
  if (/^\s*(?:\[\s*)?\{/.test(head)) return /"stmt"\s*:/i.test(head) ? jsonScanner(path, head) : undefined;
  const lines = head.split(LINE_END);
  const layout = exportLayoutOf(lines);
  if (layout === undefined) return lines.some(isLogLine) ? byLines(path, head, new LogFileReader()) : undefined;
  if (layout === 'unknown')
    throw refusedAt(
      path,
      undefined,
      'it has no header, and not the columns of audit_log that Colo knows; export it with a header, as FORMAT AS csv_with_names does',
    );
  return isQuoted(head, layout) ? csvScanner(path, layout) : byLines(path, head, new UnquotedExportReader(layout));
}

/** Reads those of the files that are logs. Undefined if none is. Messages call them all `name`. */
export async function readAuditLogs(name: string, paths: readonly string[]): Promise<QueryLog | undefined> {
  let tally: QueryTally | undefined;
  // A log that has been unpacked beside its archive counts once.
  for (const path of paths.filter((one) => !(one.endsWith('.gz') && paths.includes(one.slice(0, -'.gz'.length))))) {
    const scan = await scannerFor(path);
    if (!scan) continue;
    tally ??= new QueryTally(name);
    for await (const chunk of textIn(path)) for (const record of scan(chunk)) tally.add(path, record);
    for (const record of scan(null)) tally.add(path, record);
  }
  return tally?.log;
}
