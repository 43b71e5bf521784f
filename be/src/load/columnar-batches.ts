/** Cuts a Parquet or Arrow file into batches. A column that cannot be packed goes as text, which the sink converts. */
import { open } from 'node:fs/promises';
import { range, sumOf } from '#shared/collections';
import { ColoError, refused } from '#shared/errors';
import { NOT_UTF8, NOT_UTF8_CAUSE, withoutNanoseconds } from '#shared/files/cell-text';
import {
  type ColumnarFormat,
  columnarReader,
  describeReadError,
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
import type { SqlType } from '#shared/types';
import { formatBytes } from '#shared/values/format';
import { checkHeadersFit } from './mislabelled-body.ts';
import { type PackedColumn, packColumn } from './packed-column.ts';

export interface DecodeRequest {
  readonly format: ColumnarFormat;
  readonly path: string;
  readonly names: readonly string[];
  /** As in `LoadNode`. */
  readonly missing: readonly (string | null)[];
  readonly storedAs: readonly (SqlType | undefined)[];
  readonly hasNamedFields: boolean;
  readonly batchRows: number;
  readonly maxRowBytes: number;
}

/** A row's line number is its position in the file, from 1. */
export interface DecodedBatch {
  readonly firstLine: number;
  readonly rowCount: number;
  /** By field, then by row. A packed column may go on past the batch's rows. */
  readonly fields: readonly (PackedColumn | (string | null)[])[];
  readonly badRows: readonly (BadRow & { readonly line: number })[];
}

/** A dictionary can make long rows of a small file, so a batch also ends at this many characters. */
const MAX_BATCH_LENGTH = 8 * 1024 * 1024;
/** More than the text of any number or time that is packed. */
const MAX_NUMBER_LENGTH = 64;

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

function packFields(
  { names, storedAs }: DecodeRequest,
  part: FilePart,
  rows: readonly [number, number],
): (PackedColumn | undefined)[] {
  let spareBytes = MAX_BATCH_LENGTH;
  return names.map((_, field) => {
    const stored = part.stored[field];
    const packed = stored && packColumn(stored, rows, storedAs[field], spareBytes);
    if (packed?.offsets) spareBytes -= packed.values.length;
    return packed;
  });
}

/** The part's columns are the fields, and then perhaps a delete sign. */
function batchAt(request: DecodeRequest, part: FilePart, start: number, firstLine: number): DecodedBatch {
  const { names, missing, batchRows, maxRowBytes } = request;
  const readSign = part.columns[names.length];
  const isTimestamp = part.picked.map((column) => column?.type.kind === 'datetime');
  const end = Math.min(part.rowCount, start + batchRows);
  const packed = packFields(request, part, [start, end]);
  const packedLength = sumOf(packed, (one) => (one?.offsets ? one.values.length : one ? MAX_NUMBER_LENGTH : 0));
  const textFields = range(names.length).filter((field) => !packed[field]);
  const texts = names.map((): (string | null)[] => []);
  const badRows: DecodedBatch['badRows'][number][] = [];
  let row = textFields.length === 0 && !readSign && packedLength <= maxRowBytes ? end : start;
  for (let batchLength = 0; row < end && batchLength < MAX_BATCH_LENGTH; row++) {
    const line = firstLine + row - start;
    const sign = readSign?.(row) ?? null;
    if (sign === NOT_UTF8 || !keepsRow(sign)) throw deleteSignError(`line ${line}`);
    let rowLength = 0;
    for (const field of textFields) {
      const read = part.columns[field];
      let cell = read ? read(row) : missing[field]!;
      if (cell === NOT_UTF8) {
        if (badRows.at(-1)?.line !== line) badRows.push({ line, column: names[field], cause: NOT_UTF8_CAUSE });
        cell = null;
      }
      texts[field]!.push(cell !== null && isTimestamp[field] ? withoutNanoseconds(cell) : cell);
      rowLength += cell?.length ?? 0;
    }
    if (rowLength + packedLength > maxRowBytes) {
      // Only its text tells how long the row is.
      if (textFields.length < names.length) return batchAt(request, { ...part, stored: [] }, start, firstLine);
      throw refused(`The record at line ${line} is longer than the limit of ${formatBytes(maxRowBytes)}`);
    }
    batchLength += rowLength;
  }
  return { firstLine, rowCount: row - start, fields: texts.map((own, field) => packed[field] ?? own), badRows };
}

export async function* readBatches(request: DecodeRequest): AsyncGenerator<DecodedBatch, undefined> {
  const { format, names } = request;
  const pick: PartOptions['pick'] = (columns) => [
    ...matchColumns(format, names, columns),
    request.hasNamedFields ? undefined : strayDeleteSign(names, columns),
  ];
  const reader = await columnarReader(format);
  const file = await open(request.path);
  try {
    await checkHeadersFit(file, format);
    let line = 1;
    for await (const part of reader.readParts(file, { pick, needsEndMarker: true, wantsStored: true })) {
      for (let start = 0; start < part.rowCount; ) {
        const batch = batchAt(request, part, start, line);
        start += batch.rowCount;
        line += batch.rowCount;
        yield batch;
      }
    }
  } catch (error) {
    if (error instanceof ColoError) throw error;
    throw refused(`The body cannot be read as ${format}: ${describeReadError(error)}`);
  } finally {
    await file.close();
  }
}
