/** Binds one SELECT, in SQL's order: FROM, WHERE, GROUP BY, HAVING, windows, QUALIFY, the items, DISTINCT, ORDER BY. */
import { ColoError, refused } from '#shared/errors';
import { type Column, columnsOf, type Expr, idsOf } from '#shared/plan/expr';
import type { PlanNode } from '#shared/plan/nodes';
import { BOOLEAN, isInteger } from '#shared/types';
import { aggregateOf, ComputedColumns, distinctColumns, filterOf, ONE_ROW, projectOf } from '../logical/builders.ts';
import { castTo } from '../logical/expressions.ts';
import { sameName } from '../schema/names.ts';
import type { Expression, OrderItem, Query, Select, SelectItem } from '../syntax/ast.ts';
import { AggregateCollector, isAggregateName } from './aggregates.ts';
import { bindExpression, type Clause } from './bind-expression.ts';
import { checkKeys } from './bind-nested.ts';
import { type BoundRelation, bindRelation } from './bind-relation.ts';
import type { Context } from './environment.ts';
import { bindGroups, type Change, readingOnly } from './grouping.ts';
import { inHintedOrder } from './leading.ts';
import { bindOperand } from './row-values.ts';
import { Scope } from './scope.ts';
import { type Item, SelectNames } from './select-names.ts';
import { allowsUngrouped } from './sql-mode.ts';
import { Subqueries } from './subqueries.ts';
import { WindowCollector } from './windows.ts';

const MAX_RESULT_COLUMNS = 16_384;

export function bindWhere(
  input: PlanNode,
  where: Expression | undefined,
  clause: Clause & { subqueries: Subqueries },
): PlanNode {
  const conjunctsOf = (expression: Expression): Expression[] =>
    expression.kind === 'call' && expression.name === '$and' ? expression.args.flatMap(conjunctsOf) : [expression];
  let plan = input;
  const predicates = (where ? conjunctsOf(where) : []).map((conjunct) => {
    const isNegated = conjunct.kind === 'call' && conjunct.name === '$not';
    const test = isNegated ? conjunct.args[0]! : conjunct;
    if (test.kind !== 'exists' && test.kind !== 'inQuery') return castTo(bindExpression(conjunct, clause), BOOLEAN);
    const operand = test.kind === 'inQuery' ? bindOperand(test.operand, clause) : undefined;
    const [joined, rest] = clause.subqueries.filter(plan, test.query, operand, isNegated, clause);
    plan = joined;
    return rest;
  });
  return filterOf(clause.subqueries.attach(plan, predicates), predicates);
}

function bindItems(items: readonly SelectItem[], clause: Clause): Item[] {
  const bindItem = (item: SelectItem): Item[] => {
    if (item.kind === 'expression') {
      const { expression, alias, text } = item;
      const written = expression.kind === 'name' ? expression.parts.at(-1)! : text;
      return [{ name: alias ?? written, expr: bindExpression(expression, clause), isAliased: alias !== undefined }];
    }
    const fields = clause.scope.under(item.qualifier).filter(({ isHidden, isMerged }) => !isHidden && !isMerged);
    if (fields.length === 0)
      throw new ColoError(
        'tableMissingOnDrop',
        item.qualifier.length > 0 ? `Unknown table '${item.qualifier.join('.')}'` : 'SELECT * needs a FROM clause',
      );
    const replaced =
      item.replace?.map(({ alias, expression }) => ({ name: alias!, expr: bindExpression(expression, clause) })) ?? [];
    const checkKnown = (names: readonly string[], word: string): void => {
      const unknown = names.find((name) => !fields.some((field) => sameName(field.name, name)));
      if (unknown) throw new ColoError('unknownColumn', `Unknown column '${unknown}' in '${word}'`);
    };
    checkKnown(item.except, 'EXCEPT');
    checkKnown(
      replaced.map(({ name }) => name),
      'REPLACE',
    );
    const changed = [...item.except, ...replaced.map(({ name }) => name)];
    const twice = replaced.find(({ name }) => changed.filter((other) => sameName(name, other)).length > 1);
    if (twice) throw refused(`Column '${twice.name}' cannot be replaced twice, or both replaced and left out`);
    const ambiguous = replaced.find(({ name }) => fields.filter((field) => sameName(field.name, name)).length > 1);
    if (ambiguous) throw new ColoError('ambiguousColumn', `Column '${ambiguous.name}' in REPLACE is ambiguous`);
    const kept = fields.filter((field) => !item.except.some((name) => sameName(field.name, name)));
    if (kept.length === 0) throw refused('* EXCEPT cannot leave out every column');
    return kept.map((field) => replaced.find(({ name }) => sameName(field.name, name)) ?? field);
  };
  const bound: Item[] = [];
  for (const item of items) {
    if (bound.push(...bindItem(item).slice(0, MAX_RESULT_COLUMNS + 1)) > MAX_RESULT_COLUMNS)
      throw refused(`A select list cannot have more than the limit of ${MAX_RESULT_COLUMNS} columns`);
  }
  return bound;
}

/** A whole number stands for that item of the select list. As in Doris, one that is out of range is a constant. */
function bindItemOrExpression(expression: Expression, items: readonly Item[], clause: Clause): Expr {
  if (expression.kind !== 'literal' || !isInteger(expression.type)) return bindExpression(expression, clause);
  const item = items[Number(expression.value) - 1];
  if (!item)
    clause.context.environment.notes.warnings.push(
      `The select list has no item ${expression.value}, so in the ${clause.name} that is a constant`,
    );
  return item?.expr ?? bindExpression(expression, clause);
}

function hasAggregateCall(expression: Expression): boolean {
  if (expression.kind === 'cast') return hasAggregateCall(expression.operand);
  if (expression.kind !== 'call') return false;
  return (isAggregateName(expression.name) && !expression.over) || expression.args.some(hasAggregateCall);
}

const readsWindow = (expr: Expr, { results }: WindowCollector): boolean =>
  columnsOf([expr]).some((column) => results.includes(column));

/** Sorts by expressions over `input`, limits, and keeps `output`. */
function orderedAndLimited(
  input: PlanNode,
  output: readonly Column[],
  order: readonly (OrderItem & { expr: Expr })[],
  limit: Query['limit'],
  context: Context,
): PlanNode {
  const computed = new ComputedColumns(context.environment.columns);
  const keys = order.map(({ expr, descending, nullsFirst }) => ({
    column: computed.columnFor(expr),
    descending,
    nullsFirst,
  }));
  let plan = computed.addTo(input);
  checkKeys(
    keys.map(({ column }) => column),
    'ORDER BY',
  );
  if (keys.length > 0) plan = { kind: 'sort', input: plan, keys, output: plan.output };
  if (limit) plan = { kind: 'limit', input: plan, ...limit, output: plan.output };
  return plan === input && input.output === output ? plan : projectOf(plan, output, output);
}

function bindFrom({ from, hints = [] }: Select, context: Context): BoundRelation {
  if (!from) return { plan: ONE_ROW, fields: [] };
  const { plan, fields } = bindRelation(from, context);
  return { plan: inHintedOrder(from, plan, hints, context.environment.notes), fields };
}

export function bindSelect(
  select: Select,
  writtenOrder: readonly OrderItem[],
  limit: Query['limit'],
  context: Context,
  from?: BoundRelation,
): PlanNode {
  const { columns } = context.environment;
  const orderBy = writtenOrder.length > 0 ? writtenOrder : (select.groupOrder ?? []);
  for (const hint of select.hints ?? [])
    if (hint.kind === 'other') context.environment.notes.warnings.push(`The hint ${hint.name} has no effect in Colo`);
  const source = from ?? bindFrom(select, context);
  const scope = new Scope(source.fields, context.outer);
  const sourceIds = idsOf(source.plan.output);
  const subqueries = new Subqueries(context.environment);
  const aggregates = new AggregateCollector(columns, (column) => sourceIds.has(column.id));
  const windows = new WindowCollector(columns);
  const base = { context, scope, subqueries };
  let plan = bindWhere(source.plan, select.where, { ...base, name: 'where clause' });

  const items = bindItems(select.items, { ...base, name: 'field list', aggregates, windows });
  if (select.groupBy.length > 0 && select.items.some((item) => item.kind === 'star' && item.replace))
    throw refused('* REPLACE cannot be used with GROUP BY');
  const names = new SelectNames(items, scope, aggregates, context.environment.notes.warnings);
  const groupClause = { ...base, name: 'group statement', alias: (name: string) => names.inGroupBy(name) };
  let groupExprs = select.groupBy.map((expression) => bindItemOrExpression(expression, items, groupClause));
  names.groupKeys = groupExprs;
  const isPlain = groupExprs.length === 0 && aggregates.aggregates.length === 0;
  const havingClause = { ...base, name: 'having clause', aggregates, alias: names.inHaving.bind(names) };
  const having = select.having && castTo(bindExpression(select.having, havingClause), BOOLEAN);
  // As in Doris, an aggregate in HAVING alone is over the groups that DISTINCT makes.
  if (isPlain && select.isDistinct && aggregates.aggregates.length > 0 && windows.results.length === 0)
    groupExprs = items.map((item) => item.expr);
  const qualifyClause = { ...base, name: 'qualify clause', aggregates, windows, alias: names.inQualify.bind(names) };
  const qualify = select.qualify && castTo(bindExpression(select.qualify, qualifyClause), BOOLEAN);
  if (qualify && qualify.kind !== 'literal' && !readsWindow(qualify, windows))
    throw refused('QUALIFY needs a window function; use WHERE or HAVING');
  const orderExprs = orderBy.map(({ expression }) => {
    const alias: Clause['alias'] = (name, isInAggregate) =>
      names.inOrderBy(name, isInAggregate, hasAggregateCall(expression));
    return bindItemOrExpression(expression, items, { ...base, name: 'order clause', aggregates, windows, alias });
  });

  const grouped = bindGroups(plan, {
    columns,
    aggregates,
    subqueries,
    sourceIds,
    keys: groupExprs,
    sets: select.groupingSets,
    later: [
      ...items.map((item) => item.expr),
      ...orderExprs,
      ...windows.inputs.exprs,
      ...[having, qualify].filter((expr) => expr !== undefined),
    ],
    windowResults: windows.results,
    allowsUngrouped: allowsUngrouped(context),
  });
  const change: Change = grouped?.change ?? ((expr) => expr);
  plan = grouped?.plan ?? plan;
  /** Makes the expressions readable from `plan`, joining their subqueries to it. */
  const prepare = (exprs: readonly Expr[]): Expr[] => {
    const changed = exprs.map(change);
    plan = subqueries.attach(plan, changed, change);
    return changed;
  };

  // As in Doris, a HAVING without any grouping filters the select list's rows, so it comes after the windows.
  const afterWindows = [grouped ? undefined : having, qualify].filter((expr) => expr !== undefined);
  if (having && grouped) {
    if (readsWindow(having, windows)) throw refused('A window function is not allowed in the having clause');
    const predicates = prepare([having]);
    plan = filterOf(plan, predicates);
  }
  prepare(windows.inputs.exprs);
  plan = windows.addTo(plan, change);
  const lastPredicates = prepare(afterWindows);
  plan = filterOf(plan, lastPredicates);

  const output = items.map(({ name, expr }) => columns.create(name, expr.type));
  const [selected, sortedBy] = [prepare(items.map((item) => item.expr)), prepare(orderExprs)];
  const pairs = selected.map((expr, index) => [expr, output[index]!] as const);
  const hidden = select.isDistinct ? idsOf(plan.output) : new Set<number>();
  const fromOutput = readingOnly(pairs, hidden, ({ name }) =>
    refused(`With DISTINCT, ORDER BY can only use the select list, and '${name}' is not in it`),
  );
  const order = orderBy.map((item, index) => ({ ...item, expr: fromOutput(sortedBy[index]!) }));
  const available = idsOf(plan.output);
  const carried = distinctColumns(columnsOf(order.map((item) => item.expr))).filter((column) =>
    available.has(column.id),
  );
  plan =
    carried.length === 0
      ? projectOf(plan, output, selected)
      : projectOf(plan, [...output, ...carried], [...selected, ...carried]);
  if (select.isDistinct) checkKeys(output, 'DISTINCT');
  return orderedAndLimited(select.isDistinct ? aggregateOf(plan, output, []) : plan, output, order, limit, context);
}
