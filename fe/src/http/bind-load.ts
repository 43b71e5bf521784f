/** From the headers of a Stream Load to a write: which fields the body has, and how they become a table's rows. */
import { bindExpression } from '#compiler/bind/bind-expression';
import type { Context } from '#compiler/bind/environment';
import { type Field, Scope } from '#compiler/bind/scope';
import {
  asPartial,
  asStored,
  type BoundWrite,
  checkSequenceIsGiven,
  defaultOf,
  type GivenRow,
  writtenRows,
} from '#compiler/bind/written-rows';
import { filterOf } from '#compiler/logical/builders';
import { anyOf, castTo, makeCall } from '#compiler/logical/expressions';
import { makesPartitions } from '#compiler/schema/automatic-partitions';
import { hiddenColumnsOf, mergesOnWrite, sequenceOf } from '#compiler/schema/hidden-columns';
import type { Table, TableColumn } from '#compiler/schema/model';
import { checkDistinctNames, sameName } from '#compiler/schema/names';
import { findPartitions } from '#compiler/schema/partition-ddl';
import type { Expression } from '#compiler/syntax/ast';
import { groupBy } from '#shared/collections';
import { refused } from '#shared/errors';
import { hiddenColumnError, isDeleteSign, isHiddenName } from '#shared/files/hidden-columns';
import { type Column, columnsOf, type Expr, literal } from '#shared/plan/expr';
import { DELETE_SIGN, HIDDEN_SEQUENCE } from '#shared/plan/hidden-columns';
import type { LoadNode, PlanNode } from '#shared/plan/nodes';
import { BOOLEAN, INT, isSketch, STRING } from '#shared/types';
import type { LoadOptions } from './load-options.ts';

export type BodySource = Pick<LoadNode, 'bodyId' | 'maxBytes'>;

const findNamed = <Item extends { readonly name: string }>(items: readonly Item[], name: string): Item | undefined =>
  items.find((item) => sameName(item.name, name));

const writableHidden = (table: Table): TableColumn[] =>
  hiddenColumnsOf(table).filter(({ name }) => name === DELETE_SIGN || name === HIDDEN_SEQUENCE);

/** A key that a JSON object or a Parquet file lacks gets the column's default. */
function missingText(column: TableColumn | undefined, context: Context): string | null {
  const fallback = column?.default && !isSketch(column.type) ? castTo(defaultOf(column, context), STRING) : undefined;
  return fallback?.kind === 'literal' ? (fallback.value as string) : null;
}

function bindBody(table: Table, options: LoadOptions, source: BodySource, context: Context): LoadNode {
  const { columns } = context.environment;
  const { columns: mappings = [], format } = options;
  const [writable, stored] = [writableHidden(table), [...table.columns, ...hiddenColumnsOf(table)]];
  const named = mappings.filter(({ expression }) => !expression).map(({ name }) => name);
  // With derived columns only, the file has the table's columns, as in Doris.
  const names =
    named.length > 0
      ? named
      : [
          ...table.columns.map(({ name }) => name),
          ...options.hiddenColumns.filter((name) => findNamed(writable, name)),
        ];
  checkDistinctNames(names);
  if (
    mappings.length > 0 &&
    ![...names, ...mappings.map(({ name }) => name)].some((name) => findNamed(table.columns, name))
  )
    throw refused(`The header columns names no column of the table \`${table.name}\``);

  // Only the backend can tell whether a delete sign that the table cannot take is ever set.
  const strays = mappings.filter(({ name }) => isHiddenName(name) && !findNamed(stored, name));
  const stray = strays.find(({ name, expression }) => expression || !isDeleteSign(name));
  if (stray && !(sequenceOf(table) && sameName(stray.name, HIDDEN_SEQUENCE)))
    throw hiddenColumnError(stray.name, 'the header columns');
  const fields = names.map((name) => columns.create(name, STRING));
  return {
    kind: 'load',
    ...source,
    format,
    missing: names.map((name) => missingText(findNamed(table.columns, name), context)),
    hasNamedFields: named.length > 0,
    deleteSign: fields.find(({ name }) => isDeleteSign(name) && findNamed(strays, name)),
    output: [columns.create('line', INT), ...fields],
  };
}

/** The fields and what is derived from them. A derived name hides a field's, from the next entry on. */
function bindFields(body: LoadNode, options: LoadOptions, context: Context): Field[] {
  const isEmptyNull = options.isEmptyNull && body.format.kind === 'csv';
  let fields: Field[] = body.output
    .slice(1)
    .map((field) => ({ name: field.name, expr: isEmptyNull ? makeCall('nullif', field, literal('', STRING)) : field }));
  const derived = options.columns?.filter(({ expression }) => expression) ?? [];
  checkDistinctNames(derived.map(({ name }) => name));
  for (const { name, expression } of derived) {
    const expr = bindExpression(expression!, { name: 'columns header', context, scope: new Scope(fields) });
    fields = [...fields.filter((field) => !sameName(field.name, name)), { name, expr }];
  }
  return fields;
}

function negated(table: Table, values: GivenRow['values'], context: Context): GivenRow['values'] {
  const other = table.columns.slice(table.keyCount).find(({ aggregation }) => aggregation !== 'sum');
  if (other || table.model !== 'aggregate')
    throw refused('The header negative needs an AGGREGATE table whose value columns all have SUM');
  return values.map((value, position) => {
    if (!value || position < table.keyCount) return value;
    const { type } = table.columns[position]!;
    const [zero, converted] = [castTo(literal(0n, INT), type), asStored(value, type, context)];
    return makeCall('-', zero, converted);
  });
}

function givenRow(table: Table, fields: readonly Field[], options: LoadOptions, context: Context): GivenRow {
  const { deletes, sequenceField, isNegative } = options;
  const bind = (expression: Expression, header: string): Expr =>
    bindExpression(expression, { name: `${header} header`, context, scope: new Scope(fields) });
  if (deletes && table.model !== 'unique')
    throw refused(`Only a load into a UNIQUE table can delete rows, and ${table.name} is not one`);
  if (sequenceField && !sequenceOf(table)) throw refused(`Table ${table.name} has no sequence column`);

  const hidden = (name: string, stated: Expr | undefined): Expr | undefined =>
    findNamed(writableHidden(table), name) && (stated ?? findNamed(fields, name)?.expr);
  const values = table.columns.map(({ name }) => findNamed(fields, name)?.expr);
  const sequence =
    sequenceField === undefined
      ? undefined
      : bind({ kind: 'name', parts: [sequenceField] }, 'function_column.sequence_col');
  return {
    values: isNegative ? negated(table, values, context) : values,
    deleteSign: hidden(DELETE_SIGN, deletes && bind(deletes, 'delete')),
    hiddenSequence: hidden(HIDDEN_SEQUENCE, sequence),
  };
}

/** The header `where` sees the row as the table will have it. */
function selectedRows(
  { rows, sources }: Pick<BoundWrite, 'rows' | 'sources'>,
  table: Table,
  { where, isStrict }: LoadOptions,
  context: Context,
): PlanNode {
  if (!where) return rows;
  const typeOf = ({ name }: Column) => findNamed([...table.columns, ...hiddenColumnsOf(table)], name)!.type;
  const converted = sources.map((source) => ({ name: source.name, expr: asStored(source, typeOf(source), context) }));
  const condition = bindExpression(where, { name: 'where header', context, scope: new Scope(converted) });
  // In strict mode a value that does not convert is a bad row, and must not slip away as an unselected one.
  const isBad = converted.map(({ expr }, position) =>
    makeCall('$and', makeCall('isnull', expr), makeCall('$not', makeCall('isnull', sources[position]!))),
  );
  return filterOf(rows, [anyOf([castTo(condition, BOOLEAN), ...(isStrict ? isBad : [])])]);
}

function storedTypes(body: LoadNode, table: Table, row: GivenRow, { where }: LoadOptions): LoadNode['storedAs'] {
  // These read the whole row.
  if (where || table.columns.some(({ generatedBy }) => generatedBy !== undefined)) return undefined;
  const exprs = [...row.values, row.deleteSign, row.hiddenSequence].filter((expr) => expr !== undefined);
  const uses = groupBy(
    exprs.flatMap((expr) => columnsOf([expr])),
    ({ id }) => id,
  );
  return body.output
    .slice(1)
    .map((field) => (uses.get(field.id)?.length === 1 ? table.columns[row.values.indexOf(field)]?.type : undefined));
}

export function bindLoad(table: Table, options: LoadOptions, source: BodySource, context: Context): BoundWrite {
  if (options.partial && !mergesOnWrite(table))
    throw refused(`A partial update needs a UNIQUE table with merge-on-write, and ${table.name} is not one`);
  if (options.isToSingleTablet && table.bucketColumns.length > 0)
    throw refused('The header load_to_single_tablet needs a table that is DISTRIBUTED BY RANDOM');
  const body = bindBody(table, options, source, context);
  const given = givenRow(table, bindFields(body, options, context), options, context);
  const { row = given, partial } =
    (options.partial && asPartial(table, given, options.partial.refusesNewKeys, context)) ?? {};
  if (!partial || sequenceOf(table)?.position === undefined)
    checkSequenceIsGiven(table, given, 'name its field in the header function_column.sequence_col', context);

  const lineColumn = body.output[0]!;
  const written = writtenRows({ ...body, storedAs: storedTypes(body, table, row, options) }, table, row, context, [
    lineColumn,
  ]);
  const names = options.temporaryPartitions ?? options.partitions;
  return {
    rows: selectedRows(written, table, options, context),
    sources: written.sources,
    table,
    partitions: findPartitions(table, names, options.temporaryPartitions !== undefined),
    makesPartitions: makesPartitions(table, names),
    lineColumn,
    isLenient: !options.isStrict,
    isToSingleTablet: options.isToSingleTablet,
    partial,
  };
}
