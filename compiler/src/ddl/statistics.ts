/** SET STATS and DROP STATS, and what ANALYZE leaves in the catalog. */
import { refused, unsupported } from '#shared/errors';
import { typeName } from '#shared/types';
import { rollupsOf } from '../schema/index-ddl.ts';
import type { ColumnShape, RecordedColumn, Rollup, Table, TableColumn } from '../schema/model.ts';
import { idsOfNames, positionsOf, sameName } from '../schema/names.ts';
import { type Edit, put } from '../schema/state.ts';
import { parseHotValues } from '../statistics/hot-values.ts';
import { analyzedColumns, boundOf, dataVersionOf } from '../statistics/recorded.ts';
import type { Properties, StatementOf } from '../syntax/ast.ts';
import { type DefinitionContext, tableOf } from './context.ts';
import { syncViewShape } from './sync-views.ts';

/** Doris takes `avg_size` and `max_size`, and plans with neither. */
const COLUMN_KEYS = 'row_count ndv num_nulls min_value max_value data_size avg_size max_size hot_values'.split(' ');
const TABLE_KEYS = ['row_count', 'data_size'];

function countIn(properties: Properties, key: string): number | undefined {
  const text = properties.get(key);
  if (text === undefined) return undefined;
  if (!/^\s*(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?\s*$/i.test(text))
    throw refused(`The statistic ${key} must be a number of at least 0, not '${text}'`);
  return Number(text);
}

function boundIn(properties: Properties, key: string, column: TableColumn): string | undefined {
  const text = properties.get(key);
  if (text === undefined || text.toUpperCase() === 'NULL') return undefined;
  if (column.type.kind !== 'opaque' && boundOf(text, column) === undefined)
    throw refused(
      `The ${key} '${text}' is not a valid ${typeName(column.type).toUpperCase()} for column ${column.name}`,
    );
  return text;
}

/** As in Doris, the `row_count` that was stated last is the table's. */
export function setStatistics(context: DefinitionContext, statement: StatementOf<'setStatistics'>): Edit[] {
  const table = tableOf(context, statement.table);
  const properties = new Map([...statement.properties].map(([key, value]) => [key.toLowerCase(), value]));
  const keys = statement.column === undefined ? TABLE_KEYS : COLUMN_KEYS;
  const unknown = [...properties.keys()].find((key) => !keys.includes(key));
  if (unknown) throw refused(`${unknown} is not a statistic; SET STATS takes ${keys.join(', ')}`);
  const rows = countIn(properties, 'row_count');
  if (rows === undefined) throw refused("SET STATS must set row_count, as in 'row_count' = '5'");
  if (statement.partitions || statement.index !== undefined) {
    context.onGap(unsupported('statistics by partition or by index'));
    return [];
  }

  const isNamed = ({ name }: ColumnShape): boolean => sameName(name, statement.column ?? '');
  const isOfView = ({ query }: Rollup): boolean =>
    query !== undefined && syncViewShape(table, query, context.bindingContext()).columns.some(isNamed);
  if (statement.column !== undefined && !table.columns.some(isNamed) && rollupsOf(table).some(isOfView)) {
    context.warn(
      `Column ${statement.column} is a materialized view's, which no plan reads, so its statistics are not kept`,
    );
    return [];
  }

  const columns = new Map(table.injected?.columns);
  if (statement.column !== undefined) {
    const column = table.columns[positionsOf(table.columns, [statement.column], 'SET STATS')[0]!]!;
    columns.set(column.id, {
      rows,
      distinct: countIn(properties, 'ndv') ?? 0,
      nulls: countIn(properties, 'num_nulls') ?? 0,
      min: boundIn(properties, 'min_value', column),
      max: boundIn(properties, 'max_value', column),
      bytes: countIn(properties, 'data_size'),
      hotValues: parseHotValues(properties.get('hot_values') ?? ''),
      atMs: context.nowMs,
    });
  }
  return [put({ ...table, injected: { rows, columns } })];
}

/** `found` is by column id. */
export const withAnalyzed = (table: Table, found: Iterable<readonly [number, RecordedColumn | null]>): Table => ({
  ...table,
  analyzed: { dataVersion: dataVersionOf(table), columns: new Map([...analyzedColumns(table), ...found]) },
});

export function dropStatistics(context: DefinitionContext, statement: StatementOf<'dropStatistics'>): Edit[] {
  const table = tableOf(context, statement.table);
  if (statement.partitions) {
    context.onGap(unsupported('statistics by partition'));
    return [];
  }
  const ids = statement.columns
    ? idsOfNames(table.columns, statement.columns, 'DROP STATS')
    : table.columns.map(({ id }) => id);
  const injected = statement.columns &&
    table.injected && {
      ...table.injected,
      columns: new Map([...table.injected.columns].filter(([id]) => !ids.includes(id))),
    };
  return [
    put(
      withAnalyzed(
        { ...table, injected },
        ids.map((id) => [id, null]),
      ),
    ),
  ];
}
