/** Separated text as a `Source`: the rows between its header and its footer. */
import { counted } from '#shared/values/format';
import type { Column } from './columns.ts';
import { detectLayout, type Layout } from './csv-layout.ts';
import { CsvScanner, countLineBreaks, type TextRow } from './csv-scanner.ts';
import type { TextFile } from './encoding.ts';
import type { ReadOptions } from './options.ts';
import { type OnBytes, type PlainLines, refusedAt, type Source } from './source.ts';

const SAMPLE_LENGTH = 1024 * 1024;
const SEPARATOR_NAMES: Readonly<Record<string, string>> = { ',': 'comma', ';': 'semicolon', '\t': 'tab', '|': 'pipe' };
const TOTAL_LABEL = /^(?:(?:grand )?totals?|sum|summe|gesamt|合计|总计):?$/i;

/** The text after its first `count` lines. */
async function* afterLines(chunks: AsyncIterable<string>, count: number): AsyncGenerator<string> {
  let left = count;
  let heldReturn = '';
  for await (const chunk of chunks) {
    let text = heldReturn + chunk;
    heldReturn = '';
    while (left > 0 && text !== '') {
      const lineEnd = /\r\n|\n|\r(?!$)/.exec(text);
      if (lineEnd) left--;
      else if (text.endsWith('\r')) heldReturn = '\r';
      text = lineEnd ? text.slice(lineEnd.index + lineEnd[0].length) : '';
    }
    yield text;
  }
}

/** The text without its last `length` characters. */
async function* beforeEnd(chunks: AsyncIterable<string>, length: number): AsyncGenerator<string> {
  let held = '';
  for await (const chunk of chunks) {
    const text = held + chunk;
    const end = Math.max(0, text.length - length);
    held = text.slice(end);
    yield text.slice(0, end);
  }
}

/** Of the last `count` lines that hold anything, and the empty ones among and after them. */
function footerLength(tail: string, count: number): number {
  const lines = tail.split(/(?<=\n|\r(?!\n))/);
  let length = 0;
  for (let left = count; left > 0 && lines.length > 0; ) {
    const line = lines.pop()!;
    length += line.length;
    if (/[^\s,;|]/.test(line)) left--;
  }
  return length;
}

/** A row of totals would load without complaint where its label falls in a text column, and double every sum. */
async function refuseTotals(file: TextFile, tail: string, { dialect, header }: Layout): Promise<void> {
  const footer = tail.slice(tail.length - footerLength(tail, 1));
  const cells = footer.split(dialect.separator).map((cell) => cell.replaceAll('"', '').trim());
  if (!header || !TOTAL_LABEL.test(cells.find(Boolean) ?? '') || !/\d/.test(footer)) return;
  let line = 1;
  let endsInReturn = false;
  for await (const text of beforeEnd(file.read(), footer.length)) {
    line += countLineBreaks(text) - Number(endsInReturn && text.startsWith('\n'));
    if (text !== '') endsInReturn = text.endsWith('\r');
  }
  if (line <= header.line) return;
  throw refusedAt(
    file.input.name,
    line,
    'this looks like a row of totals; leave it out with --skip-footer 1, or load it with --skip-footer 0',
  );
}

function describe({ dialect, header, titleRows, names }: Layout): string {
  const separator = SEPARATOR_NAMES[dialect.separator] ?? JSON.stringify(dialect.separator);
  const parts = [
    names.length === 1 ? 'one field a line' : `${separator}-separated`,
    names.at(-1) === '' && 'trailing separator',
    dialect.trim === 'leading' && 'spaces after separators',
    header ? `header on line ${header.line}` : 'no header',
    titleRows > 0 && `${counted(titleRows, 'row')} above it skipped`,
  ];
  return parts.filter(Boolean).join(', ');
}

export async function openCsv(file: TextFile, options: ReadOptions, table?: readonly Column[]): Promise<Source> {
  const { name, size } = file.input;
  // Excel's own hint: a first line such as `sep=;`.
  const hinted = /^"?sep=([ -~\t])"?[,;\t]*[\r\n]/i.exec(await file.head(16))?.[1];
  const skippedLines = options.skipLines ?? (hinted ? 1 : 0);
  const tail = await file.tail(options.skipFooter ? SAMPLE_LENGTH : 65_536);
  const footer = footerLength(tail, options.skipFooter ?? 0);
  const textAfter = (lines: number, onBytes?: OnBytes): AsyncGenerator<string> =>
    afterLines(footer > 0 ? beforeEnd(file.read(onBytes), footer) : file.read(onBytes), lines);

  let text = '';
  for await (const chunk of textAfter(skippedLines)) {
    text += chunk;
    if (text.length >= SAMPLE_LENGTH) break;
  }
  if (/^\s*```/.test(text))
    throw refusedAt(name, skippedLines + 1, 'this is a Markdown code fence; use --skip-lines 1 --skip-footer 1');
  const sample = { name, text, firstLine: skippedLines + 1, isWhole: text.length < SAMPLE_LENGTH };
  const layout = detectLayout(sample, { ...options, separator: options.separator ?? hinted }, table);
  if (options.skipFooter === undefined) await refuseTotals(file, tail, layout);

  const { dialect, header, names } = layout;
  const headerLines = header ? header.line + countLineBreaks(header.cells.join(' ')) : skippedLines;
  const isServerDialect = dialect.quote === '"' && dialect.escape === undefined && dialect.trim === 'none';
  const checked = (row: TextRow | PlainLines): TextRow | PlainLines => {
    if (!('cells' in row) || row.fault || row.cells.length === names.length) return row;
    const hint = row.cells.length > names.length ? '; a value that holds the separator needs quotes' : '';
    return { ...row, fault: `the row has ${counted(row.cells.length, 'field')}, not ${names.length}${hint}` };
  };
  return {
    name,
    kind: 'csv',
    bytes: size,
    description: describe(layout),
    fields: names.map((fieldName) => ({ name: fieldName })),
    separator: dialect.separator,
    guessedFirstLine: header || options.header === false ? undefined : layout.firstRow?.line,
    async *read(onBytes, plainRow) {
      const scanner = new CsvScanner(name, dialect, headerLines + 1, isServerDialect ? plainRow : undefined);
      for await (const chunk of textAfter(headerLines, onBytes)) yield scanner.scan(chunk).map(checked);
      yield scanner.scan(null).map(checked);
    },
  };
}
