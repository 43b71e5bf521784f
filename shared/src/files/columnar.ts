/** What the readers of Parquet and Arrow have in common. */
import type { FileHandle } from 'node:fs/promises';
import { type ColoError, messageOf, unsupported } from '../errors.ts';
import { decimalType, MAX_DECIMAL_DIGITS, type SqlType, STRING } from '../types.ts';
import { formatBytes } from '../values/format.ts';
import type { Cell } from './cell-text.ts';
import type { StoredColumn } from './stored-column.ts';

/**
 * The first eight bytes, in hex, of an Arrow file, of a stream, and of a stream from before Arrow 0.15. That starts
 * with the length of its schema and a small offset into it, which is a control character in any text.
 */
export const ARROW_START = /^4152524f57310000|^ffffffff|^.{6}00[01][048c]000000/;

/** The magic, and the start of a page's header or of a footer. */
export const PARQUET_START = /^5041523115/;

const MAX_COLUMN_BYTES = 1024 ** 3;

/** A column is decompressed whole, so the size that its file declares is checked first. */
export function checkColumnBytes(bytes: number): void {
  if (bytes > MAX_COLUMN_BYTES)
    throw new Error(
      `a column takes more than the limit of ${formatBytes(MAX_COLUMN_BYTES)} once decompressed; write smaller row groups or batches`,
    );
}

/** The libraries trust a file, so damage often shows as a fault in their code, whose words would tell a user nothing. */
export const describeReadError = (error: unknown): string =>
  error instanceof TypeError || error instanceof RangeError ? 'it is damaged' : messageOf(error);

export interface FileColumn {
  readonly name: string;
  /** The type that holds its values. */
  readonly type: SqlType;
  /** Its cells are numbers, booleans or JSON, whose spelling is fixed. */
  readonly isLiteral: boolean;
  /** It is a list, a struct or a map, and its cells are JSON. */
  readonly isNested?: boolean;
  /** Its cells are a count and its unit, such as `1500 milliseconds`. */
  readonly isDuration?: boolean;
  /** The format's name for a type that SQL here lacks, such as a list or a time of day. */
  readonly foreignType?: string;
  /** Its `foreignType` has no exact text, so it must not be picked. */
  readonly isUnreadable?: boolean;
}

export type ColumnarFormat = 'parquet' | 'arrow';

export const formatTitle = (format: ColumnarFormat): string => (format === 'parquet' ? 'Parquet' : 'Arrow');

export const foreignTypeError = (format: ColumnarFormat, { name, foreignType }: FileColumn): ColoError =>
  unsupported(`the ${formatTitle(format)} type ${foreignType} of the column \`${name}\``);

export type CellReader = (row: number) => Cell;

/** A row group or a record batch. */
export interface FilePart {
  readonly rowCount: number;
  /** Roughly its share of the file. */
  readonly bytes: number;
  readonly picked: readonly (FileColumn | undefined)[];
  /** One per picked column; undefined where the pick was. */
  readonly columns: readonly (CellReader | undefined)[];
  /** With `wantsStored`, the same columns without text, where their type and encoding allow it. */
  readonly stored: readonly (StoredColumn | undefined)[];
}

export interface PartOptions {
  /** Chooses the columns to read. Arrow streams may follow each other, so it can be asked again with others. */
  readonly pick: <T extends FileColumn>(columns: readonly T[]) => readonly (T | undefined)[];
  /** The format lets an Arrow stream simply stop, but then one that was cut between batches looks whole. */
  readonly needsEndMarker: boolean;
  readonly wantsStored?: boolean;
}

/** The file stays the caller's to close. */
export interface ColumnarReader {
  readColumns(file: FileHandle): Promise<readonly FileColumn[]>;
  readParts(file: FileHandle, options: PartOptions): AsyncIterable<FilePart>;
}

/** Imported on demand, so that only a load of their format pays for their libraries. */
export const columnarReader = (format: ColumnarFormat): Promise<ColumnarReader> =>
  format === 'parquet' ? import('./parquet-file.ts') : import('./arrow-file.ts');

/** Arrow lets a scale be negative, or larger than the precision. */
export function decimalOrString(precision: number, scale: number): SqlType {
  const digits = Math.max(precision, scale, precision - scale);
  return digits <= MAX_DECIMAL_DIGITS ? decimalType(digits, Math.max(0, scale)) : STRING;
}
