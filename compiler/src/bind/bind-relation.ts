/** Binds FROM: tables, views, CTEs, derived tables and joins. */
import { ColoError, refused, unsupported } from '#shared/errors';
import { type Column, columnsOf, type Expr, idsOf } from '#shared/plan/expr';
import { emitsLeft, emitsRight } from '#shared/plan/join-kinds';
import type { Aggregate, PlanNode, ScanNode } from '#shared/plan/nodes';
import { BOOLEAN } from '#shared/types';
import { quoteName } from '#shared/values/format';
import { resolveAggregate } from '../logical/aggregate-calls.ts';
import {
  aggregateOf,
  type Columns,
  filterOf,
  freeColumns,
  hasColumn,
  joinOf,
  projectOf,
  sharedOf,
} from '../logical/builders.ts';
import { castTo, makeCallOf, TRUE } from '../logical/expressions.ts';
import { sequenceOf } from '../schema/hidden-columns.ts';
import { findRollup } from '../schema/index-ddl.ts';
import type { Table, View } from '../schema/model.ts';
import { sameName } from '../schema/names.ts';
import { findPartitions } from '../schema/partition-ddl.ts';
import type { CatalogState } from '../schema/state.ts';
import type { CountedQuery, JoinClause, Relation, TableName, TableReference } from '../syntax/ast.ts';
import { parseCountedQuery } from '../syntax/parse-query.ts';
import { parseFragment } from '../syntax/parse-statement.ts';
import { checkTokenCount } from '../syntax/parser.ts';
import { bindExpression } from './bind-expression.ts';
import { bindLateralView } from './bind-lateral-view.ts';
import { bindQuery } from './bind-query.ts';
import { rollupRows, syncViewRows } from './bind-rollup.ts';
import { bindRecursive, bindTableFunction, bindUndeclared, readsItself } from './bind-sources.ts';
import { type Context, rootContext } from './environment.ts';
import { revealHidden } from './hidden-fields.ts';
import { type Field, Scope } from './scope.ts';
import { Subqueries } from './subqueries.ts';

const MAX_RELATIONS = 1024;

export interface BoundRelation {
  readonly plan: PlanNode;
  readonly fields: readonly Field[];
}

export function databaseNameOf(name: Pick<TableName, 'database'>, current: string | undefined): string {
  const database = name.database ?? current;
  if (database === undefined) throw new ColoError('noDatabaseSelected', 'No database selected');
  return database;
}

export function resolveRelation(catalog: CatalogState, name: TableName, current: string | undefined): Table | View {
  const database = catalog.database(databaseNameOf(name, current));
  const relation = catalog.findRelation(database.id, name.name);
  if (!relation) throw new ColoError('unknownTable', `Table '${database.name}.${name.name}' doesn't exist`);
  return relation;
}

export function resolveTable(catalog: CatalogState, name: TableName, current: string | undefined): Table {
  const relation = resolveRelation(catalog, name, current);
  if (relation.kind === 'view') throw refused(`${name.name} is a view, not a table`);
  return relation;
}

/** The engine holds no quantile or generic state, so for those only the shape of the plan matters. */
const FOLDS = {
  sum: 'sum',
  min: 'min',
  max: 'max',
  replace: 'last',
  replace_if_not_null: 'any',
  quantile_union: 'any',
  generic: 'any',
} as const;

/** The rows of a table as they are stored: those of an AGGREGATE table are not yet folded. */
export function scanOf(
  table: Table,
  columns: Columns,
  partitionIds: readonly number[],
  tabletIds?: readonly number[],
): ScanNode {
  const output = table.columns.map(({ name, type }) => columns.create(name, type));
  const uniqueKeyCount = table.model === 'unique' ? table.keyCount : undefined;
  const notNullIds = output.filter((_, position) => !table.columns[position]!.isNullable).map(({ id }) => id);
  return {
    kind: 'scan',
    tableId: table.id,
    columns: output,
    stored: table.columns.map(({ id, fill }) => (fill === undefined ? { id } : { id, fill })),
    output,
    notNullIds,
    predicates: [],
    uniqueKeyCount,
    sequence: sequenceOf(table),
    partitionIds,
    tabletIds,
  };
}

/** The rows of a table as its model defines them. */
export function foldedRows(table: Table, scan: ScanNode, columns: Columns): PlanNode {
  if (table.model !== 'aggregate') return scan;
  const keys = scan.columns.slice(0, table.keyCount);
  const values = scan.columns.slice(table.keyCount);
  const aggregates = values.map((arg, index): Aggregate => {
    const aggregation = table.columns[table.keyCount + index]!.aggregation!;
    const fold = { column: columns.create(arg.name, arg.type), arg, foldedTable: table.name };
    return aggregation === 'bitmap_union' || aggregation === 'hll_union'
      ? { ...fold, name: 'registered', call: resolveAggregate(aggregation, [arg]).call }
      : { ...fold, name: FOLDS[aggregation] };
  });
  return aggregateOf(scan, keys, aggregates);
}

export function fieldsOf(
  plan: PlanNode,
  table: string | undefined,
  database?: string,
  names?: readonly string[],
): BoundRelation {
  if (names && names.length > plan.output.length)
    throw refused(`${table} has ${plan.output.length} columns, but ${names.length} names are given`);
  return {
    plan,
    fields: plan.output.map((expr, index) => ({ name: names?.[index] ?? expr.name, table, database, expr })),
  };
}

function bindStoredTable(table: Table, reference: TableReference, database: string, context: Context): BoundRelation {
  const { partitions: names, tabletIds, alias = reference.table.name } = reference;
  const { columns } = context.environment;
  const { index = table.name } = reference;
  const rollup = index === table.name ? undefined : findRollup(table, index);
  if (rollup?.query !== undefined)
    return fieldsOf(syncViewRows(rollup.query, reference, database, context), alias, database);
  const partitions = findPartitions(table, names, reference.isTemporary);
  const partitionIds = partitions.map((partition) => partition.id);
  const scan = { ...scanOf(table, columns, partitionIds, tabletIds), ...(alias !== table.name && { alias }) };
  const unknown = tabletIds?.find(
    (id) => !partitions.some((partition) => partition.tablets.some((tablet) => tablet.id === id)),
  );
  if (unknown !== undefined) throw refused(`Table ${table.name} has no tablet ${unknown}`);
  const rows = foldedRows(table, scan, columns);
  if (rollup) return fieldsOf(rollupRows(table, rollup, rows), alias, database);
  const listed = fieldsOf(rows, alias, database);
  if (table.model !== 'unique') return listed;
  const hidden = revealHidden(scan, table, context);
  return {
    plan: hidden.scan,
    fields: [...listed.fields, ...hidden.fields.map((field) => ({ ...field, table: alias, database }))],
  };
}

function bindExpanded({ query, tokenCount }: CountedQuery, context: Context): PlanNode {
  const { expanded } = context.environment;
  expanded.tokens += tokenCount;
  checkTokenCount(expanded.tokens);
  return bindQuery(query, context);
}

function bindTable(reference: TableReference, context: Context): BoundRelation {
  const { environment } = context;
  const { table: name, alias = name.name } = reference;
  if (++environment.expanded.tables > MAX_RELATIONS)
    throw refused(`The statement reads more than the limit of ${MAX_RELATIONS} tables`);
  const checkWhole = (): void => {
    if (reference.partitions || reference.tabletIds || reference.index !== undefined)
      throw refused(`${name.name} is not a stored table, so it has no partitions or tablets, and no rollups`);
  };

  let common = name.database === undefined ? context.commonTable : undefined;
  while (common && common.definition.name !== name.name) common = common.context.commonTable;
  if (common) {
    checkWhole();
    const { definition, previousRound, sharedId } = common;
    if (previousRound) return fieldsOf(previousRound(), alias, undefined, definition.columnNames);
    const plan = (readsItself(definition) ? bindRecursive : bindExpanded)(definition, common.context);
    return fieldsOf(sharedOf(plan, sharedId, definition.name), alias, undefined, definition.columnNames);
  }
  if (name.catalog !== undefined)
    return fieldsOf(
      bindUndeclared(`${name.database}.${name.name}`, context),
      alias,
      name.database!.slice(name.catalog.length + 1),
    );
  const database = databaseNameOf(name, context.database);
  if (name.database === undefined) environment.onBareName?.(reference.nameSpan.start, context.viewIds.at(-1));
  const system = environment.systemTable(database, name.name);
  if (system) {
    checkWhole();
    const output = system.columns.map((column) => environment.columns.create(column.name, column.type));
    return fieldsOf({ kind: 'values', output, rows: system.rows }, alias, database);
  }

  const relation = resolveRelation(environment.catalog, name, context.database);
  if (relation.kind === 'table') return bindStoredTable(relation, reference, database, context);
  checkWhole();
  return fieldsOf(bindView(relation, context), alias, database, relation.columnNames);
}

/** The view's columns stay those that `*` stood for when it was made, wherever they have moved since. */
function withOriginalColumns(plan: PlanNode, { name: viewName, queryColumnNames }: View): PlanNode {
  const unused = [...plan.output];
  const output = queryColumnNames?.map((name) => {
    const position = unused.findIndex((column) => sameName(column.name, name));
    if (position < 0) throw new ColoError('unknownColumn', `Unknown column '${name}' in view '${viewName}'`);
    return unused.splice(position, 1)[0]!;
  });
  const isSame = !output || plan.output.every((column, position) => column === output[position]);
  return isSame ? plan : projectOf(plan, output, output);
}

export function bindView(view: View, { environment, viewIds }: Context): PlanNode {
  if (viewIds.includes(view.id)) throw refused(`The view ${view.name} reads itself`);
  const plan = bindExpanded(parseFragment(view.text, parseCountedQuery, { onGap: environment.onGap }), {
    ...rootContext(environment, view.defaultDatabase),
    viewIds: [...viewIds, view.id],
  });
  return withOriginalColumns(plan, view);
}

/** The view's query, with a database before each table that would otherwise seem to be in the view's own. */
export function qualifiedViewText(view: View, context: Context): string {
  const { text, defaultDatabase, databaseId } = view;
  const { environment } = context;
  if (defaultDatabase === undefined || environment.catalog.findDatabase(defaultDatabase)?.id === databaseId)
    return text;
  const starts = new Set<number>();
  const onBareName = (start: number, viewId?: number): void => void (viewId === view.id && starts.add(start));
  bindView(view, { ...context, environment: { ...environment, onBareName } });
  const cuts = [0, ...starts].sort((a, b) => a - b);
  return cuts.map((cut, index) => text.slice(cut, cuts[index + 1])).join(`${quoteName(defaultDatabase)}.`);
}

function checkDistinctTables(left: readonly Field[], right: readonly Field[]): void {
  const keyOf = ({ table, database }: Field): string => `${database}.${table}`;
  const leftKeys = new Set(left.map(keyOf));
  const repeated = right.find((field) => field.table !== undefined && leftKeys.has(keyOf(field)));
  if (repeated) throw new ColoError('duplicateAlias', `Not unique table/alias: '${repeated.table}'`);
}

type JoinCondition = Omit<JoinClause, 'kind' | 'left' | 'right'>;

/** The condition of USING, and the fields of the join. As in Doris, the left column stands for both, even in an outer join. */
function bindUsing(
  { using = [] }: JoinCondition,
  left: BoundRelation,
  right: BoundRelation,
  { environment }: Context,
): { conditions: Expr[]; fields: Field[] } {
  const pairs = using.map((name) => {
    const [a, b] = [left, right].map(({ fields }) => new Scope(fields).findOwn([name], 'USING'));
    if (!a || !b) throw new ColoError('unknownColumn', `Unknown column '${name}' in 'USING'`);
    return [a, b] as const;
  });
  const fields = [
    ...left.fields,
    ...right.fields.map((field) => (pairs.some(([, b]) => b === field) ? { ...field, isMerged: true } : field)),
  ];
  return { conditions: pairs.map(([a, b]) => makeCallOf('=', [a.expr, b.expr], environment.settings)), fields };
}

export function bindJoin(
  clause: JoinCondition,
  left: BoundRelation,
  right: BoundRelation,
  context: Context,
): BoundRelation {
  const { joinKind, on, hint, skew } = clause;
  if (skew) context.environment.notes.warnings.push('The join hint about skew has no effect in Colo');
  checkDistinctTables(left.fields, right.fields);
  const using = bindUsing(clause, left, right, context);
  const fields = !emitsRight(joinKind) ? left.fields : using.fields.slice(emitsLeft(joinKind) ? 0 : left.fields.length);

  const subqueries = new Subqueries(context.environment);
  const scope = new Scope([...left.fields, ...right.fields], context.outer);
  const condition = on ? castTo(bindExpression(on, { name: 'ON clause', context, scope, subqueries }), BOOLEAN) : TRUE;
  const reads = (plan: PlanNode, other: PlanNode): boolean => {
    const ids = idsOf(other.output);
    return freeColumns(plan).some((column: Column) => ids.has(column.id));
  };
  // Each subquery in ON is joined to one side if it reads only that side; else it can only filter an inner join.
  const sides: [PlanNode, PlanNode] = [left.plan, right.plan];
  for (const column of columnsOf([condition])) {
    if (sides.some((side) => hasColumn(side, column))) continue;
    const widened = subqueries.attach(sides[1], [column]);
    if (reads(widened, left.plan)) sides[0] = subqueries.attach(sides[0], [column]);
    else sides[1] = widened;
  }
  if (!reads(sides[0], right.plan))
    return { plan: { ...joinOf(joinKind, ...sides, [condition, ...using.conditions]), hint }, fields };
  if (joinKind !== 'inner')
    throw unsupported('a subquery that reads both sides in the ON clause of other than an inner join');
  return {
    plan: filterOf(subqueries.attach({ ...joinOf('inner', left.plan, right.plan, []), hint }, [condition]), [
      condition,
    ]),
    fields,
  };
}

export function bindRelation(relation: Relation, context: Context): BoundRelation {
  switch (relation.kind) {
    case 'table':
      return bindTable(relation, context);
    case 'join':
      return bindJoin(relation, bindRelation(relation.left, context), bindRelation(relation.right, context), context);
    case 'derived':
      return fieldsOf(bindQuery(relation.query, context), relation.alias, undefined, relation.columnNames);
    case 'tableFunction':
      return fieldsOf(bindTableFunction(relation, context), relation.alias);
    case 'lateralView':
      return bindLateralView(relation, bindRelation(relation.input, context), context);
  }
}
