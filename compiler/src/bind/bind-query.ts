/** The binder's entry point: a query's AST to a logical plan, whose output columns carry the result's names. */
import { ColoError, refused } from '#shared/errors';
import { commonTypeOf } from '#shared/functions/definition';
import type { PlanNode } from '#shared/plan/nodes';
import { aggregateOf, joinOf, projectOf } from '../logical/builders.ts';
import { castTo, makeCall } from '../logical/expressions.ts';
import type { CommonTable, Query, QueryBody, Select, SetOperation, Values } from '../syntax/ast.ts';
import { fieldsOf } from './bind-relation.ts';
import { bindSelect } from './bind-select.ts';
import type { Context } from './environment.ts';

const SELECT_ALL: Select = {
  kind: 'select',
  isDistinct: false,
  items: [{ kind: 'star', qualifier: [], except: [] }],
  groupBy: [],
};

/** The parser bounds the depth of one text, but views and CTEs stack texts on one another. */
const MAX_QUERY_DEPTH = 512;

export function bindQuery(query: Query, context: Context): PlanNode {
  const { expanded } = context.environment;
  if (++expanded.depth > MAX_QUERY_DEPTH)
    throw refused(`With its views and CTEs, the statement nests more than the limit of ${MAX_QUERY_DEPTH} queries`);
  const plan = bindClauses(query, context.root ? context : { ...context, root: query });
  expanded.depth--;
  return plan;
}

export function withCommonTables(outerContext: Context, definitions: readonly CommonTable[]): Context {
  let context = outerContext;
  const names = new Set<string>();
  for (const definition of definitions) {
    if (names.has(definition.name))
      throw new ColoError('duplicateAlias', `Not unique table/alias: '${definition.name}'`);
    names.add(definition.name);
    context = { ...context, commonTable: { definition, context, sharedId: context.environment.columns.sharedId() } };
  }
  return context;
}

function bindClauses(query: Query, outerContext: Context): PlanNode {
  const context = withCommonTables(outerContext, query.with);
  const { body, orderBy, limit } = query;
  if (body.kind === 'select') return bindSelect(body, orderBy, limit, context);
  const plan = bindBody(body, context);
  return orderBy.length === 0 && !limit
    ? plan
    : bindSelect(SELECT_ALL, orderBy, limit, context, fieldsOf(plan, undefined));
}

export function bindBody(body: QueryBody, context: Context): PlanNode {
  if (body.kind === 'select') return bindSelect(body, [], undefined, context);
  if (body.kind === 'values') return bindInlineTable(body, context);
  return body.kind === 'query' ? bindQuery(body, context) : bindSetOperation(body, context);
}

/** VALUES as a query: a UNION ALL of its rows. */
function bindInlineTable({ rows, names = [] }: Values, context: Context): PlanNode {
  const inputs = rows.map(
    (row): Select => ({
      ...SELECT_ALL,
      items: row.map((expression, index) => ({
        kind: 'expression',
        expression,
        text: '',
        alias: names[index] ?? `col${index + 1}`,
      })),
    }),
  );
  return bindSetOperation({ kind: 'setOperation', operator: 'union all', inputs }, context);
}

function bindSetOperation({ operator, inputs }: SetOperation, context: Context): PlanNode {
  const { columns } = context.environment;
  const plans = inputs.map((input) => bindBody(input, context));
  const shape = plans[0]!.output;
  const odd = plans.find((plan) => plan.output.length !== shape.length);
  if (odd)
    throw refused(
      `The parts of ${operator.toUpperCase()} have different numbers of columns: ${shape.length} and ${odd.output.length}`,
    );

  const types = shape.map((_, index) => commonTypeOf(plans.map((plan) => plan.output[index]!.type)));
  const newColumns = () => shape.map(({ name }, index) => columns.create(name, types[index]!));
  const aligned = plans.map((plan) =>
    projectOf(
      plan,
      newColumns(),
      plan.output.map((column, index) => castTo(column, types[index]!)),
    ),
  );
  let plan: PlanNode;
  if (operator === 'union' || operator === 'union all') {
    plan = { kind: 'union', inputs: aligned, sources: aligned.map((input) => input.output), output: newColumns() };
  } else {
    const [left, right] = [aligned[0]!, aligned[1]!];
    const equalRows = left.output.map((column, index) => makeCall('<=>', column, right.output[index]!));
    plan = {
      ...joinOf(operator === 'intersect' ? 'leftSemi' : 'leftAnti', left, right, equalRows),
      setOperator: operator,
    };
  }
  return operator === 'union all' ? plan : aggregateOf(plan, plan.output, []);
}
