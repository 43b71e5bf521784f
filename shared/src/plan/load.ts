/** How rows get into a table: the format of a load's body, the sink that stores rows, and what it reports. */
import type { SqlType, Value } from '../types.ts';
import type { SessionSettings } from '../values/convert.ts';
import type { JsonPath } from '../values/json-path.ts';
import type { Column } from './expr.ts';
import type { Aggregate } from './nodes.ts';

export interface CsvFormat {
  readonly kind: 'csv';
  readonly columnSeparator: Uint8Array;
  readonly lineDelimiter: Uint8Array;
  readonly enclose?: number;
  readonly escape?: number;
  readonly trimDoubleQuotes: boolean;
  readonly skipLines: number;
  /**
   * Set when the skipped lines are a header, which blank lines may precede. A checked header must not name the
   * fields in another order, since they are read by position.
   */
  readonly header?: 'checked' | 'ignored';
}

export interface JsonFormat {
  readonly kind: 'json';
  /** One object on each line, objects with any space around and inside them, or objects inside an array. */
  readonly layout: 'lines' | 'objects' | 'array';
  /** Where in each object the rows are: one, or with `isArray` an array of them. */
  readonly root?: { readonly path: JsonPath; readonly isArray: boolean };
  /** Where in a row each field is, in the fields' order. Without them, a field is the key of its name. */
  readonly paths?: readonly JsonPath[];
}

export type LoadFormat = CsvFormat | JsonFormat | { readonly kind: 'parquet' | 'arrow' };

/** A RANGE partition holds keys from `lower` up to, not including, `upper`. A bound may be a prefix of the key. */
export type PartitionBounds =
  | { readonly kind: 'all' }
  | { readonly kind: 'range'; readonly lower: readonly RangeBound[]; readonly upper: readonly RangeBound[] }
  | { readonly kind: 'list'; readonly keys: readonly (readonly Value[])[] };

/** NULL is the lowest value, so it also stands for an open lower end. */
export type RangeBound = Value | { readonly isMax: true };

export interface TargetColumn {
  /** The column's id in its table. */
  readonly id: number;
  readonly name: string;
  readonly type: SqlType;
  readonly isNullable: boolean;
  /** Hidden columns come last, and their ids are negative. */
  readonly isHidden?: boolean;
}

export interface TargetTablet {
  readonly id: number;
  readonly backendIds: readonly number[];
}

export interface TargetPartition {
  readonly bounds: PartitionBounds;
  readonly tablets: readonly TargetTablet[];
}

export interface TableSink {
  readonly kind: 'table';
  readonly tableId: number;
  readonly columns: readonly TargetColumn[];
  /** The input column for each of `columns`, before conversion. */
  readonly sources: readonly Column[];
  /** The input column with each row's line or row number, if it has one. */
  readonly lineColumn?: Column;
  /** For a rewrite: a BOOLEAN input column, never NULL. Rows that have it set are counted, and not stored. */
  readonly dropFlag?: Column;
  /** A BOOLEAN input column, never NULL, that makes a row bad. */
  readonly rejection?: { readonly flag: Column; readonly cause: string };
  /** The position of the column whose NULLs are replaced by the table's next numbers. */
  readonly autoIncrementColumn?: number;
  readonly keyCount: number;
  /** Set for a UNIQUE table: of rows with one key, the last is stored. */
  readonly keepsLastPerKey: boolean;
  /** Set for new rows of an AGGREGATE table. For each value column, what makes one row of those with one key. */
  readonly folds?: readonly Aggregate[];
  /** Set for new rows of a DUPLICATE table. As in Doris, those with equal keys are stored latest first. */
  readonly storesLatestFirst?: boolean;
  /** The position of the column that orders the rows of one key, before their arrival does. */
  readonly sequenceColumn?: number;
  readonly partitionColumns: readonly number[];
  /** Empty for RANDOM distribution. */
  readonly bucketColumns: readonly number[];
  readonly partitions: readonly TargetPartition[];
  /** Set where the FE gives a partition to each key that has none. */
  readonly makesPartitions?: boolean;
  /** Whether a value that does not convert makes a bad row rather than a NULL, and long text is not cut to fit. */
  readonly isStrict: boolean;
  /** Of the session or load, for the conversions. A time that is written with a zone is stored as a time of its zone. */
  readonly settings?: SessionSettings;
}

/** One immutable, sorted Arrow file. Every replica of a tablet holds the same bytes. */
export interface RowsetFile {
  readonly id: string;
  readonly rows: number;
  readonly bytes: number;
  readonly checksum: number;
}

export interface WrittenRowset extends RowsetFile {
  readonly tabletId: number;
  /** The backends that have synced it. */
  readonly holders: readonly number[];
  /** Why the other replicas have not. */
  readonly failures: readonly string[];
}

export interface BadRow {
  readonly line?: number;
  readonly column?: string;
  readonly value?: string;
  readonly cause: string;
}

/** How many bad rows of a load are described; the others are only counted. */
export const MAX_LISTED_BAD_ROWS = 1000;

export function describeBadRow({ line, column, value, cause }: BadRow, lineWord = 'line'): string {
  const place = [line !== undefined && `${lineWord} ${line}`, column !== undefined && `column \`${column}\``];
  const where = [...place, value !== undefined && `value ${JSON.stringify(value)}`].filter(Boolean).join(', ');
  return where === '' ? cause : `${where}: ${cause}`;
}

const MAX_QUOTED_BAD_ROWS = 3;

export function summarizeBadRows({ badRows, badRowCount }: WriteReport, lineWord: string): string {
  const quoted = badRows.slice(0, MAX_QUOTED_BAD_ROWS).map((row) => describeBadRow(row, lineWord));
  return [...quoted, ...(badRowCount > quoted.length ? [`and ${badRowCount - quoted.length} more`] : [])].join('; ');
}

/** What the planner knows of a stored column. Parts from several loads are merged. */
export interface ColumnStatistics {
  readonly min: Value;
  readonly max: Value;
  readonly nulls: number;
  /** Of the values' text, for string columns. */
  readonly bytes: number;
  /** HyperLogLog registers over the values' hashes. */
  readonly sketch: Uint8Array;
}

export const SKETCH_REGISTERS = 512;

export interface WriteReport {
  readonly rowsets: readonly WrittenRowset[];
  /** Rows that a load's body held, bad ones included. */
  readonly readRows: number;
  readonly acceptedRows: number;
  readonly deletedRows: number;
  readonly badRowCount: number;
  readonly badRows: readonly BadRow[];
  readonly statistics: readonly ColumnStatistics[];
}
