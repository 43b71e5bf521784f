/** Works out, from the start of separated text, its separator, where its header is and what its fields are. */
import { isNumeric, isTemporal } from '#shared/types';
import { counted } from '#shared/values/format';
import { NULL_LIKE } from './cells.ts';
import { type Column, nameFinder } from './columns.ts';
import { CsvScanner, type Dialect, type TextRow } from './csv-scanner.ts';
import { orderShownBy } from './dates.ts';
import { markShownBy } from './numbers.ts';
import type { ReadOptions } from './options.ts';
import { refusedAt } from './source.ts';

/** In order of preference: a comma is the likeliest to be part of a value. */
const SEPARATORS = ['\t', '|', ';', ','];
const SAMPLE_ROWS = 500;
const MAX_TITLE_ROWS = 50;

export interface Sample {
  readonly name: string;
  readonly text: string;
  readonly firstLine: number;
  readonly isWhole: boolean;
}

export interface Layout {
  readonly dialect: Dialect;
  readonly header?: TextRow;
  /** Rows above the header. */
  readonly titleRows: number;
  readonly firstRow?: TextRow;
  /** One for each field of a row; see `Field.name`. */
  readonly names: readonly string[];
}

/** The sample as one separator splits it. */
interface Reading {
  readonly dialect: Dialect;
  readonly rows: readonly TextRow[];
  /** -1 without a header. */
  readonly headerAt: number;
  readonly data: readonly TextRow[];
  readonly width: number;
  /** Compared in order; higher is likelier. */
  readonly score: readonly number[];
}

const filledCells = (row: TextRow): string[] => row.cells.map((cell) => cell?.trim() ?? '\\N').filter(Boolean);
const isValue = (text: string): boolean => Boolean(markShownBy(text) ?? orderShownBy(text)) || text === '\\N';
const share = <T>(items: readonly T[], test: (item: T) => boolean): number =>
  items.length === 0 ? 1 : items.filter(test).length / items.length;

function commonestWidth(rows: readonly TextRow[]): number {
  const counts = new Map<number, number>();
  for (const { cells } of rows) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0]?.[0] ?? 0;
}

function sampleRows(sample: Sample, dialect: Dialect): TextRow[] {
  const scanner = new CsvScanner(sample.name, dialect, sample.firstLine);
  const rows: TextRow[] = [];
  try {
    for (let at = 0; at < sample.text.length && rows.length < SAMPLE_ROWS; at += 16_384)
      scanner.scan(sample.text.slice(at, at + 16_384), rows);
    if (sample.isWhole && rows.length < SAMPLE_ROWS) scanner.scan(null, rows);
  } catch {
    // The wrong separator can make quotes look broken. With the right one, reading the file reports them.
  }
  return rows.slice(0, SAMPLE_ROWS);
}

/** Whether every unquoted value that follows a separator starts with a space, the header's included. */
function hasSpaceAfterSeparators({ text }: Sample, separator: string): boolean {
  const unquoted = text.slice(0, 65_536).replace(/"[^"]*(?:"|$)/g, '"');
  const starts = unquoted
    .split(separator)
    .slice(1)
    .map((rest) => rest[0] ?? '\n');
  const bare = starts.filter((start) => !'"\r\n'.includes(start));
  return bare.length > 1 && starts[0] === ' ' && bare.every((start) => start === ' ');
}

function fitsColumns(row: TextRow, columns: readonly Column[]): boolean {
  const needsValue = columns.map(({ type }) => isNumeric(type) || isTemporal(type));
  const texts = row.cells.map((cell) => cell?.trim() ?? '');
  if (texts.length < columns.length) return false;
  if (!needsValue.includes(true)) return filledCells(row).length >= columns.length;
  const typed = texts.filter((text, index) => needsValue[index] && text !== '');
  return typed.length > 0 && typed.every(isValue);
}

/** The row that names the most columns, unless a row of data comes first. */
function headerByNames(rows: readonly TextRow[], columns: readonly Column[]): [at: number, matches: number] {
  const find = nameFinder(columns);
  let best: [number, number] = [-1, 0];
  for (const [at, row] of rows.slice(0, MAX_TITLE_ROWS).entries()) {
    const cells = filledCells(row);
    const matches = new Set(cells.map(find).filter(Boolean)).size;
    const isWordsOnly = !cells.some(isValue);
    const isHeader = matches >= 2 || (matches === 1 && isWordsOnly && !fitsColumns(row, columns));
    if ((isHeader || matches === columns.length) && matches > best[1]) best = [at, matches];
    else if (fitsColumns(row, columns) || (best[0] >= 0 && !isWordsOnly)) break;
  }
  return best;
}

/** Without a table to go by: the first row that is mostly filled, if it has no number or date. */
function headerByShape(rows: readonly TextRow[]): number {
  const width = commonestWidth(rows);
  const fullest = Math.max(...rows.map((row) => (row.cells.length === width ? filledCells(row).length : 0)));
  const isWords = (row?: TextRow): boolean => row !== undefined && !filledCells(row).some(isValue);
  const isTitle = (row: TextRow, at: number): boolean => {
    const filled = filledCells(row).length;
    if (row.cells.length < width - 1) return true;
    if (!isWords(row)) return filled <= 2 && filled * 2 <= fullest && !isValue(filledCells(row)[0]!);
    // A header whose first name is blank, as pandas writes it, is no title.
    const isFull = row.cells.length > 1 && row.cells.slice(1).every((cell) => cell?.trim());
    if (filled * 2 <= fullest && filled <= 2 && !isFull) return true;
    // Names of groups of columns, above the names of the columns.
    return filled < fullest && isWords(rows[at + 1]) && rows[at + 2] !== undefined && !isWords(rows[at + 2]);
  };
  const at = rows.findIndex((row, index) => !isTitle(row, index));
  return at < MAX_TITLE_ROWS && isWords(rows[at]) ? at : -1;
}

function readWith(sample: Sample, separator: string, options: ReadOptions, columns?: readonly Column[]): Reading {
  const quote = options.quote ?? '"';
  const isPadded = options.trim === undefined && hasSpaceAfterSeparators(sample, separator);
  const trim = options.trim ? 'both' : isPadded ? 'leading' : 'none';
  const dialect: Dialect = { separator, quote, escape: options.escape, trim };
  const rows = sampleRows(sample, dialect);

  let [headerAt, matches] = columns ? headerByNames(rows, columns) : [headerByShape(rows), 0];
  if (options.header === false) [headerAt, matches] = [-1, 0];
  else if (options.skipLines !== undefined && headerAt > 0) headerAt = -1;
  if (options.header && headerAt < 0 && rows.length > 0)
    headerAt = options.skipLines === undefined && columns ? Math.max(0, headerByShape(rows)) : 0;

  const data = rows.slice(headerAt + 1);
  const width = rows[headerAt]?.cells.length ?? commonestWidth(data);
  const regularity = share(data, ({ cells, fault }) => !fault && [0, 1].includes(cells.length - width));
  const fits = columns !== undefined && [0, 1].includes(width - columns.length);
  const isSplit = width > 1 && (regularity >= 0.5 || headerAt >= 0);
  const evenness = share(data, ({ cells }) => cells.length === width);
  const values = share(data.slice(0, MAX_TITLE_ROWS).flatMap(filledCells), isValue);
  const score = [matches, +isSplit, +fits, Math.round(regularity * 5), -Math.max(0, headerAt), evenness, values, width];
  return { dialect, rows, headerAt, data, width, score };
}

function fieldNames(name: string, reading: Reading, options: ReadOptions, columns?: readonly Column[]): string[] {
  const { rows, headerAt, data } = reading;
  const dataWidth = commonestWidth(data);
  const regular = data.filter(({ cells }) => cells.length === dataWidth);
  const isUsed = (index: number): boolean => regular.some(({ cells }) => (cells[index] ?? '').trim() !== '');
  const header = rows[headerAt];
  let names: string[];
  if (options.columns) names = [...options.columns];
  else if (header)
    names = header.cells.map((cell, index) => cell?.trim() || (isUsed(index) ? `column_${index + 1}` : ''));
  else if (columns) names = columns.map((column) => column.name);
  else names = Array.from({ length: dataWidth }, (_, index) => `column_${index + 1}`);

  if (
    !header &&
    !columns &&
    !options.columns &&
    !isUsed(dataWidth - 1) &&
    regular.every(({ cells }) => cells.at(-1) !== null)
  )
    names[dataWidth - 1] = '';
  if (
    header &&
    !columns &&
    options.header === undefined &&
    header.cells.some((cell, index) => index > 0 && !cell?.trim() && isUsed(index))
  )
    throw refusedAt(
      name,
      header.line,
      'this row may be a header with a name missing, or data; say which with --header or --no-header',
    );
  while (names.at(-1) === '' && names.length > dataWidth && dataWidth > 0) names.pop();
  while (names.length < dataWidth && !isUsed(names.length)) names.push('');
  if (!header && data.length > 1 && share(data, ({ cells }) => cells.length === names.length) === 0) {
    throw refusedAt(
      name,
      regular[0]!.line,
      `rows have ${counted(dataWidth, 'field')} for ${counted(names.filter(Boolean).length, 'column')}, and no header names them; list the fields' columns with --columns, or give --separator`,
    );
  }
  return names;
}

/** With a table, a row of units is a bad row. Without one, it would quietly make text of the numbers below it. */
function refuseUnits(name: string, { headerAt, data: [first, ...others] }: Reading): void {
  if (headerAt < 0 || !first || others.length < 2 || filledCells(first).some(isValue)) return;
  const isUnit = (cell: string | null, index: number): boolean =>
    Boolean(cell?.trim()) &&
    !NULL_LIKE.test(cell!.trim()) &&
    others.every(({ cells }) => isValue(cells[index]?.trim() ?? '\\N'));
  if (!first.cells.some(isUnit)) return;
  throw refusedAt(
    name,
    first.line,
    `this looks like a row of units; leave it out with --skip-lines ${first.line} --columns NAMES, or load it with --header`,
  );
}

/** `table` is left out when the table is to be made from the file. */
export function detectLayout(sample: Sample, options: ReadOptions, table?: readonly Column[]): Layout {
  const find = nameFinder(table ?? []);
  const unknown = (name: string): Column => ({ name, type: { kind: 'string' }, isRequired: false, defaultText: null });
  const columns = table && (options.columns?.map((name) => find(name) ?? unknown(name)) ?? table);
  const readings = (options.separator ? [options.separator] : SEPARATORS).map((separator) =>
    readWith(sample, separator, options, columns),
  );
  const likelier = (a: Reading, b: Reading): number =>
    a.score.map((part, index) => b.score[index]! - part).find((difference) => difference !== 0) ?? 0;
  const best = readings.sort(likelier)[0]!;
  if (!table && options.header === undefined) refuseUnits(sample.name, best);
  return {
    dialect: best.dialect,
    header: best.rows[best.headerAt],
    titleRows: Math.max(0, best.headerAt),
    firstRow: best.data[0],
    names: fieldNames(sample.name, best, options, columns),
  };
}
