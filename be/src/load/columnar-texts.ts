/** Turns the typed columns of a Parquet or Arrow file into batches of text, which the sink converts like any other. */
import { open } from 'node:fs/promises';
import { ColoError, messageOf, refused } from '#shared/errors';
import { NOT_UTF8, NOT_UTF8_CAUSE, withoutNanoseconds } from '#shared/files/cell-text';
import {
  type ColumnarFormat,
  columnarReader,
  type FileColumn,
  type FilePart,
  foreignTypeError,
  type PartOptions,
} from '#shared/files/columnar';
import {
  deleteSignError,
  hiddenColumnError,
  isDeleteSign,
  keepsRow,
  strayHiddenNames,
} from '#shared/files/hidden-columns';
import type { BadRow } from '#shared/plan/load';
import { formatBytes } from '#shared/values/format';

export interface TextsRequest {
  readonly format: ColumnarFormat;
  readonly path: string;
  readonly names: readonly string[];
  /** As in `LoadNode`. */
  readonly missing: readonly (string | null)[];
  readonly hasNamedFields: boolean;
  readonly batchRows: number;
  readonly maxRowBytes: number;
}

/** A row's line number is its position in the file, from 1. */
export interface TextBatch {
  readonly firstLine: number;
  readonly rowCount: number;
  /** By field, then by row. */
  readonly texts: readonly (string | null)[][];
  readonly badRows: readonly (BadRow & { readonly line: number })[];
}

/** A dictionary can make long rows of a small file, so a batch also ends at this many characters. */
const MAX_BATCH_LENGTH = 8 * 1024 * 1024;

/** For each field, the file's column of that name in any letter case. */
function matchColumns<T extends FileColumn>(
  format: ColumnarFormat,
  names: readonly string[],
  columns: readonly T[],
): (T | undefined)[] {
  const matches = names.map((name) => {
    const [match, other] = columns.filter((column) => column.name.toLowerCase() === name.toLowerCase());
    if (other) throw refused(`The file has two columns for \`${name}\`: ${match!.name} and ${other.name}`);
    if (match?.foreignType && !match.isNested) throw foreignTypeError(format, match);
    return match;
  });
  if (matches.some(Boolean)) return matches;
  const found = columns.map((column) => column.name).join(', ');
  throw refused(`The file has none of the columns ${names.join(', ')}; it has ${found}`);
}

/** The file's delete sign, if it has one that is no field of the load. Any other hidden column is refused. */
function strayDeleteSign<T extends FileColumn>(names: readonly string[], columns: readonly T[]): T | undefined {
  const hidden = strayHiddenNames(
    columns.map((column) => column.name),
    names,
  );
  const other = hidden.find((name) => !isDeleteSign(name));
  if (other) throw hiddenColumnError(other, 'the file');
  return columns.find((column) => hidden.includes(column.name));
}

/** The part's columns are the fields, and then perhaps a delete sign. */
function batchAt(request: TextsRequest, part: FilePart, start: number, firstLine: number): TextBatch {
  const { names, missing, batchRows, maxRowBytes } = request;
  const readSign = part.columns[names.length];
  const isTimestamp = part.picked.map((column) => column?.type.kind === 'datetime');
  const texts = names.map((): (string | null)[] => []);
  const badRows: TextBatch['badRows'][number][] = [];
  const end = Math.min(part.rowCount, start + batchRows);
  let row = start;
  for (let batchLength = 0; row < end && batchLength < MAX_BATCH_LENGTH; row++) {
    const line = firstLine + row - start;
    const sign = readSign?.(row) ?? null;
    if (sign === NOT_UTF8 || !keepsRow(sign)) throw deleteSignError(`line ${line}`);
    let rowLength = 0;
    for (let field = 0; field < names.length; field++) {
      const read = part.columns[field];
      let cell = read ? read(row) : missing[field]!;
      if (cell === NOT_UTF8) {
        if (badRows.at(-1)?.line !== line) badRows.push({ line, column: names[field], cause: NOT_UTF8_CAUSE });
        cell = null;
      }
      texts[field]!.push(cell !== null && isTimestamp[field] ? withoutNanoseconds(cell) : cell);
      rowLength += cell?.length ?? 0;
    }
    if (rowLength > maxRowBytes)
      throw refused(`The record at line ${line} is longer than the limit of ${formatBytes(maxRowBytes)}`);
    batchLength += rowLength;
  }
  return { firstLine, rowCount: row - start, texts, badRows };
}

export async function* readTexts(request: TextsRequest): AsyncGenerator<TextBatch, undefined> {
  const { format, names } = request;
  const pick: PartOptions['pick'] = (columns) => [
    ...matchColumns(format, names, columns),
    request.hasNamedFields ? undefined : strayDeleteSign(names, columns),
  ];
  const reader = await columnarReader(format);
  const file = await open(request.path);
  try {
    let line = 1;
    for await (const part of reader.readParts(file, { pick, needsEndMarker: true })) {
      for (let start = 0; start < part.rowCount; ) {
        const batch = batchAt(request, part, start, line);
        start += batch.rowCount;
        line += batch.rowCount;
        yield batch;
      }
    }
  } catch (error) {
    if (error instanceof ColoError) throw error;
    throw refused(`The body cannot be read as ${format}: ${messageOf(error)}`);
  } finally {
    await file.close();
  }
}
