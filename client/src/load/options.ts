import type { Endpoint } from '../connection/sql-client.ts';

export type Format = 'csv' | 'json' | 'parquet' | 'arrow';
export type DecimalMark = 'point' | 'comma';
export type DateOrder = 'dmy' | 'mdy';

/** The flags that say how to read a file. What is left out is detected. */
export interface ReadOptions {
  readonly format?: Format;
  readonly encoding?: string;
  readonly separator?: string;
  /** Empty for none. */
  readonly quote?: string;
  readonly escape?: string;
  readonly header?: boolean;
  readonly skipLines?: number;
  readonly skipFooter?: number;
  readonly trim?: boolean;
  readonly columns?: readonly string[];
  readonly ignoreExtraColumns?: boolean;
  readonly null?: readonly string[];
  readonly decimal?: DecimalMark;
  readonly dateOrder?: DateOrder;
}

export interface CreateOptions {
  readonly distributedBy?: readonly string[];
  readonly buckets?: number;
  readonly colocateWith?: string;
  readonly replicas?: number;
  /** Column names and their SQL types. */
  readonly type?: readonly (readonly [string, string])[];
}

export interface LoadOptions extends Endpoint, ReadOptions, CreateOptions {
  readonly create?: boolean;
  /** Whether files without the table's sequence are loaded all the same, for when only the count of keys matters. */
  readonly mayLackSequence?: boolean;
  readonly maxFilterRatio: number;
  readonly label?: string;
}

export interface TableName {
  readonly database: string;
  readonly table: string;
}

/** Undefined unless the text is DB.TABLE. Either name may be in backticks. */
export function qualifiedTable(text: string): TableName | undefined {
  const match = /^(?:`([^`]+)`|([^.`]+))\.(?:`([^`]+)`|([^.`]+))$/.exec(text);
  return match ? { database: match[1] ?? match[2]!, table: match[3] ?? match[4]! } : undefined;
}
