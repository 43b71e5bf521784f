/** What every kind of write has in common: from the values that it gives to a whole row of the table. */
import { ColoError, refused } from '#shared/errors';
import { type Column, type Expr, isVolatile, type Literal, literal } from '#shared/plan/expr';
import { DELETE_SIGN, HIDDEN_SEQUENCE } from '#shared/plan/hidden-columns';
import type { TableSink } from '#shared/plan/load';
import type { PlanNode } from '#shared/plan/nodes';
import { BOOLEAN, isText, type SqlType, STRING, type Value } from '#shared/types';
import { writeSettings } from '#shared/values/convert';
import { projectOf } from '../logical/builders.ts';
import { castTo, FALSE, makeCall } from '../logical/expressions.ts';
import type { ScanScope } from '../logical/prune-tablets.ts';
import { columnsNamedIn, defaultScale, valueOfText } from '../schema/columns.ts';
import { sequenceOf } from '../schema/hidden-columns.ts';
import type { PartialUpdate, Partition, Table, TableColumn } from '../schema/model.ts';
import { parseExpression } from '../syntax/parse-expression.ts';
import { parseFragment } from '../syntax/parse-statement.ts';
import { bindExpression } from './bind-expression.ts';
import { walk } from './bind-sources.ts';
import type { Context } from './environment.ts';
import { Scope } from './scope.ts';
import { currentTime } from './session-functions.ts';

/** Rows, and the table that they go to. */
export interface BoundWrite {
  readonly rows: PlanNode;
  readonly table: Table;
  readonly partitions: readonly Partition[];
  /** The partition key of every row, where the statement itself has them all. */
  readonly partitionKeys?: readonly (readonly Value[])[];
  /** Whether a row that has no partition gets a new one. */
  readonly makesPartitions?: boolean;
  /** The column of `rows` for each of the table's, and then for those of its hidden columns that are written. */
  readonly sources: readonly Column[];
  /** The column with each row's number, for error messages. */
  readonly lineColumn?: Column;
  /** Whether a value that does not fit its column is made to, rather than being a bad row. */
  readonly isLenient?: boolean;
  /** For a table with RANDOM distribution: whether one tablet of each partition takes all the rows. */
  readonly isToSingleTablet?: boolean;
  readonly partial?: PartialUpdate;
  readonly rejection?: TableSink['rejection'];
  /** Set for a DELETE whose rows come from the very tablets that they replace. */
  readonly rewrite?: { readonly scope: ScanScope; readonly dropFlag: Column };
}

/** What a write says of a row. */
export interface GivenRow {
  /** By the position of the table's column, in any type. Undefined where the write leaves the column out. */
  readonly values: readonly (Expr | undefined)[];
  readonly deleteSign?: Expr;
  readonly hiddenSequence?: Expr;
}

/** Whether a write may leave the column out. A backend numbers the NULLs of an AUTO_INCREMENT column. */
export const isOptional = (column: TableColumn): boolean =>
  column.isNullable ||
  column.default !== undefined ||
  column.generatedBy !== undefined ||
  column.autoIncrementFrom !== undefined;

/** What a column gets when a write leaves it out. */
export function defaultOf(column: TableColumn, { environment }: Context): Literal {
  const { type, name, default: fallback } = column;
  if (fallback?.kind === 'now') return castTo(currentTime(environment.nowMs, defaultScale(column)), type) as Literal;
  if (!isOptional(column))
    throw new ColoError('nullNotAllowed', `Column '${name}' is NOT NULL and has no default, so it needs a value`);
  return literal(fallback ? valueOfText(fallback.text, column, 'The default') : null, type);
}

export const generatedValueError = ({ name }: TableColumn, table: Table): ColoError =>
  refused(`Column ${name} of ${table.name} is generated, so a write cannot give it a value`);

/** A written value in its column's type, or NULL if it has no such form. */
export const asStored = (value: Expr, type: SqlType, { environment }: Context): Expr =>
  castTo(value, type, '$try_cast', { ...writeSettings(environment.settings), cutsFractions: true });

/** `row` has an expression for each of the table's columns, in the column's type. */
function bindGenerated({ name, generatedBy }: TableColumn, table: Table, row: readonly Expr[], context: Context): Expr {
  const expression = parseFragment(generatedBy!, parseExpression, { onGap: context.environment.onGap });
  walk(expression, ({ kind }) => {
    if (kind === 'variable') throw refused(`The generated column ${name} cannot read a variable`);
  });
  const scope = new Scope(table.columns.map((column, position) => ({ name: column.name, expr: row[position]! })));
  return bindExpression(expression, { name: `generated column ${name}`, context, scope });
}

/** Throws unless the expression of each generated column can be computed from a row alone. */
export function checkGeneratedExpressions(table: Table, context: Context): void {
  const row = table.columns.map(({ name, type }) => context.environment.columns.create(name, type));
  for (const column of table.columns) {
    if (column.generatedBy === undefined) continue;
    if (isVolatile(castTo(bindGenerated(column, table, row, context), column.type)))
      throw refused(`The generated column ${column.name} cannot depend on chance`);
  }
}

/** No sign, or an empty one, keeps the row. One that is no truth value stays NULL, and so makes a bad row. */
function asDeleteSign(sign: Expr): Expr {
  const isBlank = isText(sign.type)
    ? makeCall('=', makeCall('trim', makeCall('coalesce', sign, literal('', STRING))), literal('', STRING))
    : makeCall('isnull', sign);
  return makeCall('$case', isBlank, FALSE, castTo(sign, BOOLEAN, '$try_cast'));
}

/** Adds defaults and generated values. `carried` are columns of the input that the result has too. */
export function writtenRows(
  input: PlanNode,
  table: Table,
  { values, deleteSign, hiddenSequence }: GivenRow,
  context: Context,
  carried: readonly Column[] = [],
): Pick<BoundWrite, 'rows' | 'sources'> {
  const { columns } = context.environment;
  const named = table.columns.map((column, position) => ({
    name: column.name,
    expr: values[position] ?? defaultOf(column, context),
  }));
  if (deleteSign) named.push({ name: DELETE_SIGN, expr: asDeleteSign(deleteSign) });
  if (hiddenSequence) named.push({ name: HIDDEN_SEQUENCE, expr: hiddenSequence });
  let sources = named.map(({ name, expr }) => columns.create(name, expr.type));
  let rows = projectOf(input, [...sources, ...carried], [...named.map(({ expr }) => expr), ...carried]);

  for (const [position, column] of table.columns.entries()) {
    if (column.generatedBy === undefined) continue;
    const converted = table.columns.map(({ type }, index) => asStored(sources[index]!, type, context));
    const expr = bindGenerated(column, table, converted, context);
    const exprs = (sources as readonly Expr[]).with(position, expr);
    sources = sources.with(position, columns.create(column.name, expr.type));
    rows = projectOf(rows, [...sources, ...carried], [...exprs, ...carried]);
  }
  return { rows, sources };
}

/** A write of whole rows must give the table's sequence. Its plan is the same without. */
export function checkSequenceIsGiven(
  table: Table,
  { values, hiddenSequence }: GivenRow,
  advice: string,
  { environment }: Context,
): void {
  const sequence = sequenceOf(table);
  if (!sequence) return;
  const column = sequence.position === undefined ? undefined : table.columns[sequence.position]!;
  const isGiven = column
    ? values[sequence.position!] || column.default?.kind === 'now' || column.generatedBy !== undefined
    : hiddenSequence;
  if (!isGiven)
    environment.onGap(
      refused(
        `Table ${table.name} has a sequence column, which the write must give: ${column ? `add ${column.name}` : advice}`,
      ),
    );
}

/**
 * The row that a partial update stores until it is merged with the table's, with NULL in the columns that it leaves
 * as they are. Undefined where it is a plain write: it gives every column, or each of its keys is new.
 */
export function asPartial(
  table: Table,
  given: GivenRow,
  refusesNewKeys: boolean,
  context: Context,
): { row: GivenRow; partial: PartialUpdate } | undefined {
  const missing = table.columns.filter((column, at) => !given.values[at] && column.generatedBy === undefined);
  const missingKeys = missing.filter((column) => table.columns.indexOf(column) < table.keyCount);
  const missingKey = missingKeys.find(({ autoIncrementFrom }) => autoIncrementFrom === undefined);
  if (missingKey) throw refused(`A partial update needs every key column, and ${missingKey.name} is missing`);
  for (const { name, generatedBy } of table.columns) {
    const [source] = generatedBy === undefined ? [] : columnsNamedIn(generatedBy, missing);
    if (source) throw refused(`A partial update needs ${source.name}, which the generated column ${name} reads`);
  }
  if (missing.length === 0 || missingKeys.length > 0) return undefined;

  const kept = new Set(missing.filter(({ isSetOnUpdate }) => !isSetOnUpdate));
  const values = table.columns.map((column, position) =>
    kept.has(column) ? literal(null, column.type) : (given.values[position] ?? defaultOf(column, context)),
  );
  const columnIds = table.columns.filter((column) => !kept.has(column)).map(({ id }) => id);
  const partial = { columnIds, hasHiddenSequence: given.hiddenSequence !== undefined, refusesNewKeys };
  return { row: { ...given, values }, partial };
}
