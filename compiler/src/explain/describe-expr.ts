/** Expressions as EXPLAIN prints them. */
import { type Column, type Expr, slotIndex } from '#shared/plan/expr';
import { isTemporal, isText, typeName } from '#shared/types';
import { formatValue, quoteString } from '#shared/values/format';

const MAX_LISTED_ITEMS = 20;
const INFIX: Readonly<Record<string, string>> = { $and: 'AND', $or: 'OR', $div: 'DIV', like: 'like' };

export const describeColumn = (column: Column): string => `${column.name}[#${column.id}]`;

export function abbreviated(items: readonly (string | number)[], separator: string, most = MAX_LISTED_ITEMS): string {
  return items.slice(0, most).join(separator) + (items.length > most ? ' ...' : '');
}

export function describeExpr(expr: Expr): string {
  return describeExprWith(expr, describeColumn);
}

export function describeExprWith(expr: Expr, nameOf: (column: Column) => string): string {
  if (expr.kind === 'column') return nameOf(expr);
  if (expr.kind === 'literal') {
    if (expr.value === null || typeof expr.value === 'boolean') return String(expr.value).toUpperCase();
    const text = formatValue(expr.value, expr.type);
    return isText(expr.type) || isTemporal(expr.type) || expr.type.kind === 'time' ? quoteString(text) : text;
  }
  const { name, type } = expr;
  const args = expr.args.map((arg) => describeExprWith(arg, nameOf));
  if (expr.lambda) {
    const { arrayCount, body } = expr.lambda;
    const slotName = (slot: Column): string => (slotIndex(slot) < arrayCount ? slot.name : args[slotIndex(slot)]!);
    return `${name}(${describeExprWith(body, slotName)} FOR EACH OF ${args.slice(0, arrayCount).join(', ')})`;
  }
  if (name.endsWith('cast')) return `CAST(${args[0]} AS ${typeName(type)})`;
  if (name === '$in') return `${args[0]} IN (${abbreviated(args.slice(1), ', ')})`;
  if (name === '$not') return `NOT ${args[0]}`;
  if (name === 'isnull') return `${args[0]} IS NULL`;
  if (name === '$case')
    return `CASE ${args.map((arg, index) => `${index === args.length - 1 ? 'ELSE' : index % 2 ? 'THEN' : 'WHEN'} ${arg}`).join(' ')} END`;
  if (Object.hasOwn(INFIX, name) || !/^[\w$]/.test(name)) return `(${args.join(` ${INFIX[name] ?? name} `)})`;
  return `${name.replace('$', '')}(${args.join(', ')})`;
}
