/** What FROM may read and the engine cannot: table functions, external tables and recursive CTEs. */
import { refused } from '#shared/errors';
import type { Column } from '#shared/plan/expr';
import type { PlanNode } from '#shared/plan/nodes';
import { BIGINT, fitsExact, isOpaque, isText, sameType, typeName } from '#shared/types';
import { projectOf } from '../logical/builders.ts';
import { castTo } from '../logical/expressions.ts';
import type { CommonTable, Expression, JoinClause, QueryBody, Relation, TableFunction } from '../syntax/ast.ts';
import { bindBody, withCommonTables } from './bind-query.ts';
import { TABLE_FUNCTIONS } from './doris-functions.ts';
import type { Context } from './environment.ts';
import { isUndeclared, UNDECLARED_TYPE } from './scope.ts';

/** The name of a column that stands for all those of a source that the statement does not name. */
const OTHER_COLUMNS = '*';

/** Whether `*` has brought in columns whose number nobody knows. */
export const hasUnknownWidth = (columns: readonly Column[]): boolean =>
  columns.some((column) => isUndeclared(column) && column.name === OTHER_COLUMNS);

/** Visits every node of a syntax tree. */
export function walk(tree: unknown, visit: (node: Expression | Relation) => void): void {
  if (typeof tree !== 'object' || tree === null) return;
  if ('kind' in tree) visit(tree as Expression | Relation);
  for (const part of Object.values(tree)) walk(part, visit);
}

/** No schema gives the columns of such a source, so it is supposed to have each one that the statement names. */
export function bindUndeclared(name: string, { root, environment }: Context): PlanNode {
  const names = new Map([[OTHER_COLUMNS, OTHER_COLUMNS]]);
  const namesIn = (node: Expression | Relation): JoinClause['using'] =>
    node.kind === 'name' ? node.parts.slice(-1) : node.kind === 'join' ? node.using : [];
  walk(root, (node) => {
    for (const column of namesIn(node) ?? []) names.set(column.toLowerCase(), column);
  });
  return {
    kind: 'external',
    name,
    output: [...names.values()].map((column) => environment.columns.create(column, UNDECLARED_TYPE)),
  };
}

export function bindTableFunction({ name, properties }: TableFunction, context: Context): PlanNode {
  if (!TABLE_FUNCTIONS.includes(name)) throw refused(`Doris has no table function ${name}()`);
  if (name !== 'numbers') return bindUndeclared(`${name}()`, context);
  const [rowCount, constant] = ['number', 'const_value'].map((key) => {
    const text = properties.get(key);
    if (text === undefined && key !== 'number') return undefined;
    if (!/^[-+]?\d{1,19}$/.test(text ?? '') || !fitsExact(BigInt(text!), BIGINT))
      throw refused(`The table function numbers() needs a whole number as its "${key}"`);
    return BigInt(text!);
  });
  const output = [context.environment.columns.create('number', BIGINT)];
  return { kind: 'numbers', rowCount: Math.max(0, Number(rowCount)), constant, output };
}

export function readsItself({ name, query, mayRecurse }: CommonTable): boolean {
  let isRead = false;
  if (mayRecurse)
    walk(query, (node) => {
      isRead ||= node.kind === 'table' && node.table.database === undefined && node.table.name === name;
    });
  return isRead;
}

/** A UNION of a first part, which gives the columns their types, and a last one that reads the round before. */
export function bindRecursive(definition: CommonTable, outer: Context): PlanNode {
  const { name, query } = definition;
  const { columns } = outer.environment;
  const { body } = query;
  if (body.kind !== 'setOperation' || !body.operator.startsWith('union') || query.limit || query.orderBy.length > 0)
    throw refused(`The recursive CTE ${name} must be a UNION, without ORDER BY or LIMIT`);
  const context = withCommonTables(outer, query.with);
  const firstParts: QueryBody =
    body.inputs.length === 2 ? body.inputs[0]! : { ...body, inputs: body.inputs.slice(0, -1) };
  const anchor = bindBody(firstParts, context);
  const newOutput = (): Column[] => anchor.output.map((column) => columns.create(column.name, column.type));
  const maxRounds = Number(outer.environment.variable('session', 'cte_max_recursion_depth').value);
  const recursion = { id: columns.sharedId(), name, isDistinct: body.operator === 'union', maxRounds };
  let readCount = 0;
  const previousRound = (): PlanNode => {
    if (++readCount > 1) throw refused(`The recursive CTE ${name} can read itself only once`);
    const output = newOutput();
    return { kind: 'previousRound', recursion, columns: output, output };
  };
  const step = bindBody(body.inputs.at(-1)!, {
    ...context,
    commonTable: { definition, context, sharedId: columns.sharedId(), previousRound },
  });
  if (step.output.length !== anchor.output.length)
    throw refused(
      `The parts of ${name} have different numbers of columns: ${anchor.output.length} and ${step.output.length}`,
    );
  const converted = step.output.map((column, index) => {
    const { type } = anchor.output[index]!;
    const isKnown = !isOpaque(type) && !isOpaque(column.type);
    if (isKnown && !sameType(column.type, type) && !(isText(column.type) && isText(type)))
      throw refused(
        `Column ${index + 1} of ${name} is ${typeName(type)} at first and ${typeName(column.type)} in its recursive part; cast them to one type`,
      );
    return castTo(column, type);
  });
  const inputs = [anchor, projectOf(step, newOutput(), converted)];
  return {
    kind: 'union',
    recursion,
    inputs,
    sources: inputs.map((input) => input.output),
    output: newOutput(),
  };
}
