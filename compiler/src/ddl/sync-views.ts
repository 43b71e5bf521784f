/** Synchronous materialized views: the queries that Doris takes for one, and the columns that it would give it. */

import { range } from '#shared/collections';
import { refused } from '#shared/errors';
import type { PlanNode } from '#shared/plan/nodes';
import { nodesOf } from '#shared/plan/tree';
import { isComplex, isFloating, isSketch, sameType, typeName } from '#shared/types';
import { quoteName } from '#shared/values/format';
import { isAggregateName } from '../bind/aggregates.ts';
import { bindQuery } from '../bind/bind-query.ts';
import type { Context } from '../bind/environment.ts';
import { hasVolatile } from '../logical/builders.ts';
import { withJob } from '../schema/alter-jobs.ts';
import { columnsNamedIn } from '../schema/columns.ts';
import { refuseAsDoris } from '../schema/doris-rules.ts';
import { rollupsOf, withRollup } from '../schema/index-ddl.ts';
import type { Aggregation, ColumnShape, Table, TableColumn, TableModel } from '../schema/model.ts';
import { sameName } from '../schema/names.ts';
import { type Edit, put } from '../schema/state.ts';
import { defaultKeyCount } from '../schema/table-schema.ts';
import type { StatementOf } from '../syntax/ast.ts';
import type { CallExpression, Expression, Query, Select } from '../syntax/ast-query.ts';
import { parseQuery } from '../syntax/parse-query.ts';
import { parseFragment } from '../syntax/parse-statement.ts';
import type { DefinitionContext } from './context.ts';
import { storedNames } from './query-columns.ts';

export interface ViewColumn extends ColumnShape {
  readonly isKey: boolean;
  /** The expression over the table's columns that each row contributes. */
  readonly definition: string;
}

export interface ViewShape {
  readonly model: TableModel;
  readonly columns: readonly ViewColumn[];
  readonly where?: string;
}

/** How the stored results of an aggregate merge. Any other is kept as a state. */
const MERGES: Readonly<Record<string, Aggregation>> = {
  sum: 'sum',
  count: 'sum',
  min: 'min',
  max: 'max',
  bitmap_union: 'bitmap_union',
  hll_union: 'hll_union',
};
const CLOCK_FUNCTIONS =
  /^(now|cur(date|time)|current_(date|time|timestamp)|localtime(stamp)?|utc_(date|time|timestamp))$/;

function partsOf(expression: Expression): Expression[] {
  if (expression.kind === 'call') return [expression, ...expression.args.flatMap(partsOf)];
  if (expression.kind === 'interval') return [expression, ...partsOf(expression.amount)];
  return [expression, ...('operand' in expression ? partsOf(expression.operand) : [])];
}

/** Equal for two spellings of one expression. */
const formOf = (expression: Expression): string =>
  JSON.stringify(expression, (key, value) => {
    if (key === 'parts') return value.at(-1).toLowerCase();
    return key === 'span' ? undefined : typeof value === 'bigint' ? String(value) : value;
  });

const isAggregate = (expression: Expression): expression is CallExpression =>
  expression.kind === 'call' && isAggregateName(expression.name);
const aggregationOf = (expression: Expression): Aggregation | undefined =>
  isAggregate(expression) ? (MERGES[expression.name] ?? 'generic') : undefined;

function columnsIn(table: Table, expression: Expression): TableColumn[] {
  const names = partsOf(expression).flatMap((part) => (part.kind === 'name' ? [part.parts.at(-1)!] : []));
  return table.columns.filter((column) => names.some((name) => sameName(name, column.name)));
}

const expressionsOf = (table: Table, { items }: Select): Expression[] =>
  items.flatMap((item): Expression[] =>
    item.kind === 'star' ? table.columns.map(({ name }) => ({ kind: 'name', parts: [name] })) : [item.expression],
  );

function itemProblem(table: Table, expression: Expression): string | undefined {
  const read = columnsIn(table, expression);
  const values = read.filter((column) => table.columns.indexOf(column) >= table.keyCount);
  if (read.some(({ autoIncrementFrom }) => autoIncrementFrom !== undefined)) return 'read an AUTO_INCREMENT column';
  if (!isAggregate(expression)) {
    if (partsOf(expression).some(isAggregate)) return 'compute anything from an aggregate';
    if (read.length === 0) return 'have a constant column';
    return table.model === 'aggregate' && values.length > 0
      ? 'group by a value column of an AGGREGATE table'
      : undefined;
  }
  if (expression.isDistinct) return 'have an aggregate with DISTINCT';
  if (table.model !== 'aggregate') return undefined;
  const [argument] = expression.args;
  const mergesAlike = argument?.kind === 'name' && values[0]?.aggregation === aggregationOf(expression);
  return mergesAlike || read.length === 0
    ? undefined
    : "aggregate other than an AGGREGATE table's value columns, each in its own way";
}

/** What the view cannot do. */
function queryProblem(table: Table, query: Query, select: Select, plan: PlanNode): string | undefined {
  const expressions = expressionsOf(table, select);
  const parts = [...expressions, ...(select.where ? [select.where] : [])].flatMap(partsOf);
  const plainCount = expressions.filter((one) => !isAggregate(one)).length;
  const isGrouped = select.groupBy.length > 0 || select.isDistinct || plainCount < expressions.length;
  const readKeys = new Set(
    expressions.flatMap((one) => columnsIn(table, one)).map((one) => table.columns.indexOf(one)),
  );
  const isValue = (column: TableColumn): boolean => table.columns.indexOf(column) >= table.keyCount;
  const isSelected = (key: Expression): boolean =>
    key.kind === 'literal' ||
    expressions.some((one) => formOf(one) === formOf(key)) ||
    (key.kind === 'name' && plan.output.some(({ name }) => sameName(name, key.parts.at(-1)!)));
  const isWholeTable = expressions.every(
    (one, at) => one.kind === 'name' && columnsIn(table, one)[0] === table.columns[at],
  );
  const rules: [isBroken: unknown, problem: string][] = [
    [
      query.limit || select.having || select.qualify || select.groupingSets,
      'have LIMIT, HAVING, QUALIFY or grouping sets',
    ],
    [parts.some((part) => part.kind === 'call' && part.over), 'have a window function'],
    [parts.some((part) => 'query' in part), 'have a subquery'],
    [
      nodesOf(plan).some(hasVolatile) || parts.some((part) => part.kind === 'call' && CLOCK_FUNCTIONS.test(part.name)),
      'depend on chance or on the time',
    ],
    [plainCount === 0, 'have only aggregates'],
    [expressions.slice(0, plainCount).some(isAggregate), 'have an aggregate before another column'],
    [!select.groupBy.every(isSelected), 'group by what it does not select'],
    [table.model === 'aggregate' && !isGrouped, 'read an AGGREGATE table without GROUP BY'],
    [table.model === 'unique' && isGrouped, 'group the rows of a UNIQUE table'],
    [
      table.model === 'unique' && range(table.keyCount).some((key) => !readKeys.has(key)),
      'leave out a key column of a UNIQUE table',
    ],
    [
      table.model !== 'duplicate' && select.where && columnsIn(table, select.where).some(isValue),
      'filter on a value column of this table',
    ],
    [
      !isGrouped && !select.where && isWholeTable && expressions.length === table.columns.length,
      'be the same as its table',
    ],
    [
      plan.output.slice(0, isGrouped ? plainCount : 1).some(({ type }) => isFloating(type)),
      'have a FLOAT or DOUBLE key',
    ],
    [
      plan.output.slice(0, plainCount).some(({ type }) => isComplex(type)),
      'have a column of a nested, JSON or sketch type',
    ],
  ];
  return expressions.map((one) => itemProblem(table, one)).find(Boolean) ?? rules.find(([isBroken]) => isBroken)?.[1];
}

export function createSyncView(
  context: DefinitionContext,
  { table: { name }, ifNotExists, query, text }: StatementOf<'createSyncView'>,
): Edit[] {
  const plan = bindQuery(query, context.bindingContext());
  const [scan, ...others] = nodesOf(plan).filter((node) => node.kind === 'scan');
  const table = scan && context.state.tables.get(scan.tableId);
  if (!table || others.length > 0)
    throw refused(
      'A synchronous materialized view reads exactly one table. For an asynchronous one, add BUILD, REFRESH or DISTRIBUTED BY',
    );
  if (ifNotExists && rollupsOf(table).some((rollup) => rollup.name === name)) return [];
  const { body } = query;
  const isPlain = body.kind === 'select' && body.from?.kind === 'table' && body.from.table.name === table.name;
  const problem = isPlain ? queryProblem(table, query, body, plan) : 'read other than a table';
  refuseAsDoris(context, [problem && `the synchronous materialized view ${name} cannot ${problem}`]);
  const read =
    isPlain && body.items.some(({ kind }) => kind === 'star') ? table.columns : columnsNamedIn(text, table.columns);
  const changed = withRollup(context, table, { name, columnIds: read.map(({ id }) => id), query: text });
  return [put(withJob(context, changed, 'rollup', name))];
}

/** The table or its database may have been renamed since the view was made. */
export function syncViewShape(table: Table, text: string, context: Context): ViewShape {
  const written = parseFragment(text, parseQuery);
  const { body } = written;
  if (body.kind !== 'select' || body.from?.kind !== 'table') return { model: table.model, columns: [] };
  const database = context.environment.catalog.databases.get(table.databaseId)!.name;
  const from = { ...body.from, table: { database, name: table.name }, alias: body.from.alias ?? body.from.table.name };
  const query = { ...written, body: { ...body, from } };
  const plan = bindQuery(query, context);
  const [expressions, names] = [expressionsOf(table, body), storedNames(query, plan.output)];
  const sqlOf = (expression: Expression | undefined): string => {
    if (expression?.kind === 'name') return quoteName(expression.parts.at(-1)!);
    return expression?.span ? text.slice(expression.span.start, expression.span.end) : '1';
  };
  const isGrouped = body.groupBy.length > 0 || body.isDistinct;
  const shapes = plan.output.map(({ type }, at) => ({ name: names[at]!, type, isNullable: true }));
  const keyCount = query.orderBy.length || (isGrouped || table.model === 'unique' ? Infinity : defaultKeyCount(shapes));

  const columns = expressions.map((expression, at): ViewColumn => {
    const { name, type } = shapes[at]!;
    const read = columnsIn(table, expression);
    const isNullable = read.some((column) => column.isNullable) && !isSketch(type);
    if (!isAggregate(expression)) {
      const isKey = table.model === 'unique' ? table.columns.indexOf(read[0]!) < table.keyCount : at < keyCount;
      return { name, type, isNullable, isKey, definition: sqlOf(expression) };
    }
    const [aggregation, argument] = [aggregationOf(expression), sqlOf(expression.args[0])];
    const merged = { name, type, isNullable, isKey: false, aggregation };
    if (expression.name === 'count')
      return { ...merged, isNullable: false, definition: `CASE WHEN ${argument} IS NULL THEN 0 ELSE 1 END` };
    const isWidened = aggregation === 'sum' && expression.args[0]?.kind === 'name' && !sameType(read[0]!.type, type);
    return { ...merged, definition: isWidened ? `CAST(${argument} AS ${typeName(type)})` : argument };
  });
  return { model: isGrouped ? 'aggregate' : table.model, columns, where: body.where && sqlOf(body.where) };
}
