/**
 * The body of the one Stream Load that carries all the files: UTF-8 CSV in the first file's own layout, so that the
 * lines of a clean file pass through unparsed.
 *
 * A row that cannot be read is sent as a line with too many fields. The server thus counts every bad row, and applies
 * `max_filter_ratio` before it commits.
 */
import { refused } from '#shared/errors';
import { deleteSignError, keepsRow } from '#shared/files/hidden-columns';
import type { BadRow } from '#shared/plan/load';
import { STRING } from '#shared/types';
import { quoteName, quoteString } from '#shared/values/format';
import { type CellWriter, cellWriter, hexEscape, NULL_FIELD, plainFieldPattern } from './cells.ts';
import type { Column, Target } from './columns.ts';
import { isNestedFamily, sketchMappings } from './complex-columns.ts';
import type { Convention } from './conventions.ts';
import { type HiddenColumns, sequenceHeader } from './hidden-columns.ts';
import type { LoadOptions } from './options.ts';
import { countLineFeeds, describeFault, lineWordOf, type OnBytes, type Row, type Source, textOf } from './source.ts';

/** A file, and for each of its fields where it goes and how it is written. */
export interface PlannedFile {
  readonly source: Source;
  readonly targets: readonly Target[];
  readonly conventions: readonly Convention[];
}

/** `count` rows of the body, one to a line if there are several, and where they came from. */
export interface Origin {
  readonly bodyLine: number;
  readonly count: number;
  readonly source: Source;
  readonly line: number;
  readonly fault?: BadRow;
  /** As it is sent. */
  readonly text: string;
}

/** These cannot be part of a number or a date, which are never quoted. */
const SAFE_SEPARATOR = /^[^\w .:+\-"\\]$/;

export class LoadBody {
  /** For each column, how many values of the latest reading had more digits than it keeps. */
  readonly rounded = new Map<Column, number>();
  readonly #files: readonly PlannedFile[];
  readonly #options: LoadOptions;
  readonly #separator: string;
  readonly #fields: readonly Target[];

  constructor(files: readonly PlannedFile[], options: LoadOptions) {
    this.#files = files;
    this.#options = options;
    const { source, targets } = files[0]!;
    this.#separator = SAFE_SEPARATOR.test(source.separator ?? '') ? source.separator! : ',';
    const others = files
      .flatMap((file) => file.targets)
      .filter((one) => typeof one !== 'string' && !targets.includes(one));
    this.#fields = [...targets, ...new Set(others)];
  }

  headers(table: readonly Column[], hidden: HiddenColumns): Record<string, string> {
    const { maxFilterRatio, label, mayLackSequence } = this.#options;
    const names = this.#fields.map((field, index) =>
      typeof field === 'string' ? `unused_field__${index}` : quoteName(field.name),
    );
    const lacking = [...table, ...(hidden.sequence ? [hidden.sequence] : [])].filter(
      (one) => !this.#fields.includes(one),
    );
    // The server would read its clock in the load's time zone, and not in its own.
    const filled = lacking.filter(
      ({ name, defaultsToNow }) =>
        defaultsToNow || (mayLackSequence && name.toLowerCase() === hidden.sequenceName?.toLowerCase()),
    );
    const mappings = [
      ...sketchMappings(this.#fields.filter((field) => typeof field !== 'string')),
      ...filled.map(
        ({ name, defaultText }) => `${quoteName(name)}=${defaultText === null ? 'NULL' : quoteString(defaultText)}`,
      ),
    ];
    // The names of a very wide table would not fit in a header.
    const isTableOrder = sameItems(this.#fields, table);
    return {
      format: 'csv',
      column_separator: hexEscape(this.#separator),
      enclose: '"',
      escape: '\\',
      trim_double_quotes: 'true',
      strict_mode: 'true',
      // A time with `Z` is sent without it, and one with an offset must come to the same.
      timezone: '+00:00',
      ...sequenceHeader(hidden),
      max_filter_ratio: String(maxFilterRatio),
      ...(names.length === 0 || (isTableOrder && mappings.length === 0)
        ? {}
        : { columns: [...names, ...mappings].join(',') }),
      ...(label === undefined ? {} : { label }),
    };
  }

  /** Every reading gives the same lines, so a second one can trace the server's line numbers to the files. */
  async *read(onBytes: OnBytes, onOrigin?: (origin: Origin) => void): AsyncGenerator<string> {
    this.rounded.clear();
    const badLine = `${'?'.padEnd(this.#fields.length + 2, this.#separator)}?\n`;
    let bodyLine = 1;
    for (const file of this.#files) {
      const { source } = file;
      const writeRow = this.#rowWriter(file);
      for await (const rows of source.read(onBytes, this.#plainRow(file))) {
        let chunk = '';
        for (const row of rows) {
          const written = 'cells' in row ? writeRow(row) : row.text;
          const fault = typeof written === 'string' ? undefined : written;
          if (fault && this.#options.maxFilterRatio === 0 && !onOrigin) throw refusedRow(source, fault);
          const text = typeof written === 'string' ? written : badLine;
          chunk += text;
          if (!onOrigin) continue;
          onOrigin({ bodyLine, count: 'count' in row ? row.count : 1, source, line: row.line, fault, text });
          bodyLine += countLineFeeds(text);
        }
        if (chunk !== '') yield chunk;
      }
    }
  }

  /** The values in one row of the body, with null for NULL. */
  fieldsIn(row: string): (string | null)[] {
    const separator = hexEscape(this.#separator);
    const field = new RegExp(`(?:^|${separator})(?:"((?:[^"\\\\]|\\\\.)*)"|([^${separator}]*))`, 'gs');
    // The pattern's `^` would otherwise match nothing before a first separator, and skip it.
    const padded = row.startsWith(this.#separator) ? `""${row}` : row;
    return [...padded.matchAll(field)].map(([, quoted, bare]) =>
      quoted === undefined ? (bare === NULL_FIELD ? null : bare!) : quoted.replace(/\\(.)/gs, '$1'),
    );
  }

  #plainRow({ source, targets, conventions }: PlannedFile): RegExp | undefined {
    if (source.separator !== this.#separator || this.#options.null || !sameItems(targets, this.#fields))
      return undefined;
    if (targets.some((target) => typeof target !== 'string' && target.family)) return undefined;
    const separator = hexEscape(this.#separator);
    const fields = targets.map((target, index) => {
      if (target === 'empty') return '';
      if (target === 'deleteSign') return '0';
      return plainFieldPattern(target === 'ignored' ? STRING : target.type, conventions[index]!, this.#separator);
    });
    const notBlank = `(?!(?:[^\\S\\n]|["${separator}])*\\n)`;
    return new RegExp(`${notBlank}${fields.join(separator)}\\r?\\n`, 'y');
  }

  #rowWriter({ source, targets, conventions }: PlannedFile): (row: Row) => string | BadRow {
    const nulls = this.#options.null;
    const separator = this.#separator;
    const mustBeEmpty = targets.flatMap((target, index) => (target === 'empty' ? [index] : []));
    const signIndex = targets.indexOf('deleteSign');
    const slots = this.#fields.map((column) => {
      if (typeof column === 'string') return undefined;
      const index = targets.indexOf(column);
      const onRounded = (): void => void this.rounded.set(column, (this.rounded.get(column) ?? 0) + 1);
      const write: CellWriter = cellWriter(column.type, conventions[index] ?? {}, separator, onRounded);
      const fallback = column.defaultText === null ? null : { text: column.defaultText };
      // As with a number, an empty field can only mean NULL.
      const isBlankNull = column.family === 'json' || isNestedFamily(column.family);
      const writeUnlessBlank: CellWriter = (cell) => (textOf(cell).trim() === '' ? NULL_FIELD : write(cell));
      return { column: column.name, index, write: isBlankNull ? writeUnlessBlank : write, fallback };
    });
    return ({ line, cells, fault }) => {
      if (fault) return { line, cause: fault };
      if (signIndex >= 0 && !keepsRow(textOf(cells[signIndex] ?? '')))
        throw deleteSignError(`${source.name}, ${lineWordOf(source)} ${line}`);
      for (const index of mustBeEmpty) {
        const value = textOf(cells[index] ?? '');
        if (value.trim() !== '')
          return { line, value, cause: `field ${index + 1} has no column; name the fields with --columns` };
      }
      let text = '';
      for (let position = 0; position < slots.length; position++) {
        if (position > 0) text += separator;
        const slot = slots[position];
        if (!slot) continue;
        const given = slot.index < 0 ? undefined : cells[slot.index];
        const cell = given === undefined ? slot.fallback : given;
        if (typeof given === 'object' && given?.fault) return { line, column: slot.column, cause: given.fault };
        const field = cell === null || nulls?.includes(textOf(cell).trim()) ? NULL_FIELD : slot.write(cell);
        if (typeof field !== 'string')
          return { line, column: slot.column, value: textOf(cell!).slice(0, 200), cause: field.cause };
        text += field;
      }
      return `${text}\n`;
    };
  }
}

const sameItems = <T>(a: readonly T[], b: readonly T[]): boolean =>
  a.length === b.length && a.every((item, index) => item === b[index]);

export const FILTER_HINT = 'Nothing was loaded. To skip bad rows, use --max-filter-ratio';

function refusedRow(source: Source, fault: BadRow): Error {
  const hint =
    fault.line === source.guessedFirstLine
      ? '\nIf that line is a header, use --header with --columns; if a title, --skip-lines.'
      : '';
  return refused(`${describeFault(source, fault)}${hint}\n${FILTER_HINT}.`);
}
