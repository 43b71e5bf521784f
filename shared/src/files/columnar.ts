/** What the readers of Parquet and Arrow have in common. */
import type { FileHandle } from 'node:fs/promises';
import { decimalType, MAX_DECIMAL_DIGITS, type SqlType, STRING } from '../types.ts';
import { formatBytes } from '../values/format.ts';
import type { Cell } from './cell-text.ts';

const MAX_COLUMN_BYTES = 1024 ** 3;

/** A column is decompressed whole, so the size that its file declares is checked first. */
export function checkColumnBytes(bytes: number): void {
  if (bytes > MAX_COLUMN_BYTES)
    throw new Error(
      `a column takes more than the limit of ${formatBytes(MAX_COLUMN_BYTES)} once decompressed; write smaller row groups or batches`,
    );
}

export interface FileColumn {
  readonly name: string;
  /** The type that holds its values. */
  readonly type: SqlType;
  /** Its cells are numbers, booleans or JSON, whose spelling is fixed. */
  readonly isLiteral: boolean;
  /** The format's name for a type that SQL here lacks, such as a list or a time of day. */
  readonly foreignType?: string;
}

export type CellReader = (row: number) => Cell;

/** A row group or a record batch. */
export interface FilePart {
  readonly rowCount: number;
  /** Roughly its share of the file. */
  readonly bytes: number;
  /** One per picked column; undefined where the pick was. */
  readonly columns: readonly (CellReader | undefined)[];
}

export interface PartOptions {
  /** Chooses the columns to read. Arrow streams may follow each other, so it can be asked again with others. */
  readonly pick: <T extends FileColumn>(columns: readonly T[]) => readonly (T | undefined)[];
  /** The format lets an Arrow stream simply stop, but then one that was cut between batches looks whole. */
  readonly needsEndMarker: boolean;
}

/** The file stays the caller's to close. */
export interface ColumnarReader {
  readColumns(file: FileHandle): Promise<readonly FileColumn[]>;
  readParts(file: FileHandle, options: PartOptions): AsyncIterable<FilePart>;
}

/** Imported on demand, so that only a load of their format pays for their libraries. */
export const columnarReader = (format: 'parquet' | 'arrow'): Promise<ColumnarReader> =>
  format === 'parquet' ? import('./parquet-file.ts') : import('./arrow-file.ts');

export const decimalOrString = (precision: number, scale: number): SqlType =>
  precision <= MAX_DECIMAL_DIGITS && scale >= 0 ? decimalType(precision, scale) : STRING;
