/** What Doris makes of a query's columns when a table or a materialized view stores them. */
import type { Column } from '#shared/plan/expr';
import type { Expression, Query, QueryBody, Select } from '../syntax/ast-query.ts';

const OPERATOR_NAMES: Readonly<Record<string, string>> = {
  '+': 'add',
  '-': 'subtract',
  '*': 'multiply',
  '/': 'divide',
  '%': 'mod',
  '=': 'equal_to',
  '<': 'less_than',
  '>': 'greater_than',
  $case: 'case_when',
  isnull: 'is_null',
};

function kindName(expression: Expression): string {
  // Doris cuts text to the length that it is cast to.
  if (expression.kind === 'cast') return 'length' in expression.type ? 'substring' : 'cast';
  if (expression.kind !== 'call') return expression.kind === 'literal' ? 'literal' : 'expression';
  if (expression.over) return 'window_expression';
  return OPERATOR_NAMES[expression.name] ?? (expression.name.replace(/\W/g, '') || 'expression');
}

function firstSelect(body: QueryBody): Select | undefined {
  if (body.kind === 'query') return firstSelect(body.body);
  if (body.kind === 'setOperation') return firstSelect(body.inputs[0]!);
  return body.kind === 'select' ? body : undefined;
}

/** An expression without an alias is named after its kind and its position, as in `__sum_1`. */
export function storedNames(query: Query, output: readonly Column[]): string[] {
  const unnamed = (firstSelect(query)?.items ?? []).flatMap((item) =>
    item.kind === 'expression' && item.alias === undefined && item.expression.kind !== 'name' ? [item] : [],
  );
  return output.map(({ name }, position) => {
    const item = unnamed.find(
      ({ text, expression }) => text === name || (expression.kind === 'literal' && expression.value === name),
    );
    return item ? `__${kindName(item.expression)}_${position}` : name;
  });
}
