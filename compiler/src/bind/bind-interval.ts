/** The calls that take an INTERVAL or the bare name of a unit. Each becomes the function of that unit. */
import { refused } from '#shared/errors';
import { INTERVAL_UNITS } from '#shared/functions/dates';
import { findFunction } from '#shared/functions/registry';
import type { CallExpression, Expression } from '../syntax/ast.ts';

const OPERATIONS: ReadonlyMap<string, string> = new Map([
  ...['+', 'date_add', 'adddate', 'days_add', 'dateadd'].map((name) => [name, 'add'] as const),
  ...['-', 'date_sub', 'subdate', 'days_sub'].map((name) => [name, 'sub'] as const),
  ['datediff', 'diff'],
  ['date_floor', 'floor'],
  ['date_ceil', 'ceil'],
]);

const isRounding = (operation: string): boolean => operation === 'floor' || operation === 'ceil';

function callOf(operation: string, unit: string, ...args: Expression[]): CallExpression {
  const name =
    INTERVAL_UNITS.includes(unit) && !isRounding(operation) ? `${unit}s_${operation}` : `${unit}_${operation}`;
  if (!findFunction(name)) throw refused(`date_${operation} cannot take the unit ${unit.toUpperCase()}`);
  return { kind: 'call', name, args };
}

/** Undefined for any other call. */
export function callOfUnit({ name, args }: CallExpression): CallExpression | undefined {
  const operation = OPERATIONS.get(name);
  const [first, second, third] = args;
  if (!operation || !first || !second || args.length > 3) return undefined;
  if (third) {
    const unit = first.kind === 'name' ? first.parts.join('.').toLowerCase() : '';
    return INTERVAL_UNITS.includes(unit) ? callOf(operation, unit, third, second) : undefined;
  }
  if (second.kind === 'interval' && operation !== 'diff') return callOf(operation, second.unit, first, second.amount);
  if (first.kind === 'interval' && name === '+') return callOf(operation, first.unit, second, first.amount);
  return isRounding(operation) ? callOf(operation, 'second', first, second) : undefined;
}
