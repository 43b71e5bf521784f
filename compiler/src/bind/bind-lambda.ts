/** Calls with a lambda. Each becomes `array_map`, and then a plain function of the mapped array. */
import { uniqueBy } from '#shared/collections';
import { refused, unsupported } from '#shared/errors';
import { asArray } from '#shared/functions/nested';
import { type Column, columnsOf, type Expr, hasOpaqueCall, lambdaSlot, literal } from '#shared/plan/expr';
import { arrayType, BIGINT, DATETIME, INT, isOpaque, isTemporal, typeName, UNKNOWN_TYPE } from '#shared/types';
import { folded } from '../logical/evaluate.ts';
import { castTo, makeCall, makeCallOf, substitute } from '../logical/expressions.ts';
import { hasOpaqueType, opaqueCall } from '../logical/opaque-calls.ts';
import { sameName } from '../schema/names.ts';
import type { CallExpression, Expression } from '../syntax/ast.ts';
import { bindExpression, type Clause } from './bind-expression.ts';
import { memberOf } from './doris-functions.ts';

type Finish = (mapped: Expr, array: Expr) => Expr;

const ofMapped = (name: string): [string, Finish] => [name, (mapped) => makeCall(name, mapped)];
const withMapped = (name: string): [string, Finish] => [name, (mapped, array) => makeCall(name, array, mapped)];
const keptAt =
  (position: bigint): Finish =>
  (mapped, array) =>
    makeCall('element_at', makeCall('array_filter', array, mapped), literal(position, BIGINT));

const TAKES_LAMBDA = new Map<string, Finish>([
  ['array_map', (mapped) => mapped],
  ['array_first', keptAt(1n)],
  ['array_last', keptAt(-1n)],
  ...['array_exists', 'array_count', 'array_first_index', 'array_last_index', 'array_match_all', 'array_match_any'].map(
    ofMapped,
  ),
  ...['array_filter', 'array_sortby', 'array_split', 'array_reverse_split'].map(withMapped),
]);

export const LAMBDA_NAMES: readonly string[] = [...TAKES_LAMBDA.keys()];

/** The columns that the body reads besides its parameters become arguments, so that no rule need look inside it. */
function mapOver(arrays: readonly Expr[], parameters: readonly Column[], body: Expr): Expr {
  const captured = uniqueBy(columnsOf([body]), ({ id }) => id).filter(
    ({ id }) => !parameters.some((one) => one.id === id),
  );
  const slots = new Map([...parameters, ...captured].map((column, index) => [column.id, lambdaSlot(index, column)]));
  const args = [...arrays, ...captured];
  const lambda = { arrayCount: arrays.length, body: substitute(body, slots) };
  const type = isOpaque(body.type) ? UNKNOWN_TYPE : arrayType(body.type);
  if (hasOpaqueCall(body) || args.some(hasOpaqueType)) return { ...opaqueCall('array_map', args, type), lambda };
  return folded({ kind: 'call', name: 'array_map', args, type, lambda });
}

function arrayArgument(name: string, arg: Expr): Expr {
  const type = isOpaque(arg.type) ? arg.type : asArray(arg.type);
  if (!type) throw refused(`The lambda of ${name} must be followed by arrays, and not by ${typeName(arg.type)}`);
  return castTo(arg, type);
}

function bindMapping(
  name: string,
  lambda: Expression & { kind: 'lambda' },
  arrays: readonly Expr[],
  clause: Clause,
): Expr {
  if (lambda.parameters.length !== arrays.length)
    throw refused(
      `The lambda of ${name} must have one parameter for each array, and has ${lambda.parameters.length} for ${arrays.length}`,
    );
  const { columns } = clause.context.environment;
  const parameters = lambda.parameters.map((one, index) => columns.create(one, memberOf(arrays[index]!.type)));
  const alias: Clause['alias'] = (sought, isInAggregate) => {
    const parameter = parameters.find((one) => sameName(one.name, sought));
    if (parameter && isInAggregate && !clause.isInAggregate)
      throw refused(`An aggregate cannot read ${sought}, which is a lambda's parameter`);
    return parameter ?? clause.alias?.(sought, isInAggregate);
  };
  const inner = { ...clause, name: 'lambda', alias, windows: undefined, subqueries: undefined };
  return mapOver(arrays, parameters, bindExpression(lambda.body, inner));
}

/** Undefined unless the first argument is a lambda. */
export function bindLambdaCall({ name, args: [lambda, ...rest] }: CallExpression, clause: Clause): Expr | undefined {
  if (lambda?.kind !== 'lambda') {
    if (name === 'array_map' || name === 'array_first' || name === 'array_last')
      throw refused(`The first argument of ${name} must be a lambda`);
    return undefined;
  }
  const arrays = rest.map((arg) => arrayArgument(name, bindExpression(arg, clause)));
  if (name === 'array_sort' && arrays.length === 1) {
    clause.context.environment.onGap(unsupported('array_sort with a lambda; array_sortby takes one'));
    return opaqueCall(name, arrays, arrays[0]!.type);
  }
  const finish = TAKES_LAMBDA.get(name);
  if (!finish) throw refused(`The function ${name} cannot take a lambda`);
  return finish(bindMapping(name, lambda, arrays, clause), arrays[0]!);
}

/** Between two times it goes by days, unless an INTERVAL is given. Undefined for a call of another function. */
export function bindRange({ name, args }: CallExpression, clause: Clause): Expr | undefined {
  if (name !== 'array_range' && name !== 'sequence') return undefined;
  const interval = args[2]?.kind === 'interval' ? args[2] : undefined;
  const bound = args.map((arg) => bindExpression(arg === interval ? interval.amount : arg, clause));
  const [from, to, stride = literal(1n, INT)] = bound;
  if (!from || !to || args.length > 3 || !(interval || isTemporal(from.type))) return makeCallOf(name, bound);
  const type = from.type.kind === 'datetime' ? from.type : DATETIME;
  const [start, end, unit] = [castTo(from, type), castTo(to, type), interval?.unit ?? 'day'];
  const zero = literal(0n, INT);
  const offsets = makeCall(
    'array_range',
    zero,
    makeCall('greatest', makeCall(`${unit}s_diff`, end, start), zero),
    stride,
  );
  const offset = clause.context.environment.columns.create('offset', INT);
  return mapOver([offsets], [offset], makeCall(`${unit}s_add`, start, offset));
}
