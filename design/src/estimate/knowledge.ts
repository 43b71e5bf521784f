/** What is known of a table at its full size, and how. */
import type { Table } from '#compiler/schema/model';
import type { ColumnFigures, TableStatistics } from '#compiler/statistics/statistics';
import type { ScanNode } from '#shared/plan/nodes';

export interface ColumnKnowledge extends ColumnFigures {
  readonly isGuessed?: boolean;
}

export interface TableKnowledge extends TableStatistics {
  readonly columns: readonly (ColumnKnowledge | undefined)[];
  /** Set when nothing states or counts the rows. */
  readonly isGuessed?: boolean;
  /** How many rows are loaded. They stand for all `rows`. */
  readonly sampleRows?: number;
}

/** What the loaded rows of a table say of one scan's predicates. */
export interface ScanCounts {
  readonly rows: number;
  /** By position, for the columns that the query joins or groups by. */
  readonly columns: ReadonlyMap<number, ColumnFigures>;
}

/** One column of one scan. */
export interface ScannedColumn {
  readonly table: Table;
  readonly scan: ScanNode;
  readonly position: number;
}

export interface Knowledge {
  readonly of: (table: Table) => TableKnowledge;
  readonly sample?: CountedSample;
}

/** Each gives nothing for what has not been counted. */
export interface CountedSample {
  scanCounts(table: Table, scan: ScanNode): ScanCounts | undefined;
  /** How many combinations of these columns the loaded rows have that pass the scan. */
  combinations(table: Table, scan: ScanNode, positions: readonly number[]): number | undefined;
  /** How many of all loaded rows of one table refer to a row that passes the scan of another. */
  referringRows(reference: ScannedColumn, key: ScannedColumn): number | undefined;
}

/** Whether only a part of the table is loaded, or more than it is said to have. */
export const isScaled = ({ rows, sampleRows }: TableKnowledge): boolean => sampleRows !== rows;
