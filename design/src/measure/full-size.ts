/** From the figures of a sample to those of the table that it stands for. */
import type { ColumnFigures } from '#compiler/statistics/statistics';
import { isText, type SqlType, type Value } from '#shared/types';
import { formatValue, quoteName, quoteString } from '#shared/values/format';
import type { TableKnowledge } from '../estimate/knowledge.ts';
import { type TableFacts, tableSql } from '../workload/tables.ts';

export interface SampleFigures extends ColumnFigures {
  readonly distinct: number;
  /** How many values occur once. */
  readonly singles: number;
}

/**
 * The estimator of Haas and Stokes, which Doris's ANALYZE uses too. Values that occur once stand for others that were
 * missed. It needs rows that were chosen one by one: in a sample by key, each value of the key has all its rows.
 */
export function distinctAtFullSize(distinct: number, singles: number, sampleRows: number, rows: number): number {
  if (rows <= sampleRows || distinct === 0) return Math.min(distinct, rows);
  return (sampleRows * distinct) / (sampleRows - singles * (1 - sampleRows / rows));
}

export function figuresAtFullSize(
  figures: SampleFigures,
  sampleRows: number,
  rows: number,
  isSampledBy: boolean,
): ColumnFigures {
  const factor = rows / sampleRows;
  const { distinct, singles, nulls = 0, bytes, min, max, hotValues } = figures;
  const filledRows = sampleRows - nulls;
  return {
    ...{ min, max, hotValues, nulls: Math.round(nulls * factor), bytes: bytes && Math.round(bytes * factor) },
    distinct: Math.round(
      isSampledBy ? distinct * factor : distinctAtFullSize(distinct, singles, filledRows, filledRows * factor),
    ),
  };
}

/** The statements that make a cluster plan for the table's full size. */
export function setStatisticsSql(table: TableFacts, { rows, columns }: TableKnowledge): string[] {
  const bound = (value: Value | undefined, type: SqlType): string | undefined =>
    value === undefined || value === null ? undefined : formatValue(value, type);
  const statement = (column: string, figures: Record<string, string | number | undefined>): string => {
    const stated = Object.entries({ row_count: rows, ...figures }).filter(([, value]) => value !== undefined);
    const list = stated.map(([key, value]) => `'${key}' = ${quoteString(String(value))}`).join(', ');
    return `ALTER TABLE ${tableSql(table)} ${column}SET STATS (${list})`;
  };
  const ofColumns = table.columns.flatMap(({ name, type }, position) => {
    const figures = columns[position];
    if (figures?.distinct === undefined) return [];
    return statement(`MODIFY COLUMN ${quoteName(name)} `, {
      ...{ ndv: figures.distinct, num_nulls: figures.nulls, data_size: isText(type) ? figures.bytes : undefined },
      ...{ min_value: bound(figures.min, type), max_value: bound(figures.max, type) },
    });
  });
  return [statement('', {}), ...ofColumns];
}
