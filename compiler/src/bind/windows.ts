/** Window calls, reduced to the few primitives that the backends have. */
import { getOrCreate } from '#shared/collections';
import { refused, unsupported } from '#shared/errors';
import { type Call, type Column, type Expr, literal } from '#shared/plan/expr';
import type { PlanNode, SortKey, WindowCall, WindowFrame } from '#shared/plan/nodes';
import { BIGINT, BOOLEAN, DOUBLE, isInteger, isText, type SqlType } from '#shared/types';
import { type ResolvedAggregate, resolveAggregate } from '../logical/aggregate-calls.ts';
import { type Columns, ComputedColumns, distinctColumns } from '../logical/builders.ts';
import { castTo, makeCall } from '../logical/expressions.ts';
import type { CallExpression, Expression, WindowSpec } from '../syntax/ast.ts';
import { expandAggregate, isAggregateName } from './aggregates.ts';

export const WINDOW_NAMES: readonly string[] = [
  'row_number',
  'rank',
  'dense_rank',
  'percent_rank',
  'cume_dist',
  'ntile',
  'lag',
  'lead',
  'first_value',
  'last_value',
  'nth_value',
];

const ARGUMENT_COUNTS: Readonly<Record<string, readonly [least: number, most: number]>> = {
  ntile: [1, 1],
  lag: [1, 3],
  lead: [1, 3],
  first_value: [1, 2],
  last_value: [1, 2],
  nth_value: [2, 2],
};

const WHOLE_PARTITION: WindowFrame = { unit: 'rows', start: null, end: null };
const UP_TO_PEERS: WindowFrame = { unit: 'range', start: null, end: 0 };
const MAX_OFFSET = 2n ** 30n;

interface Window {
  readonly partitionBy: readonly Column[];
  readonly orderBy: readonly SortKey[];
  readonly calls: WindowCall[];
}

type Bind = (expression: Expression) => Expr;
type Primitive = (
  name: WindowCall['name'],
  arg: Expr | undefined,
  type: SqlType,
  options?: Partial<WindowCall>,
) => Column;

const number = (value: bigint): Expr => literal(value, BIGINT);

function wholeNumberArg(name: string, arg: Expr, least: bigint): bigint {
  if (arg.kind !== 'literal' || !isInteger(arg.type) || typeof arg.value !== 'bigint' || arg.value < least) {
    throw refused(`${name} needs a constant whole number of at least ${least}`);
  }
  return arg.value < MAX_OFFSET ? arg.value : MAX_OFFSET;
}

function isSet(name: string, flag: Expr): boolean {
  const truth = castTo(flag, BOOLEAN);
  if (truth.kind !== 'literal' || truth.value === null)
    throw refused(`The second argument of ${name} must be TRUE or FALSE`);
  return truth.value === true;
}

/** The first `rows % tiles` tiles have one row more than the others. */
function tileOf(tiles: Expr, primitive: Primitive): Expr {
  const index = makeCall('-', primitive('row_number', undefined, BIGINT), number(1n));
  const rows = primitive('count', undefined, BIGINT, { frame: WHOLE_PARTITION });
  const [size, larger] = [makeCall('$div', rows, tiles), makeCall('%', rows, tiles)];
  const inLarger = makeCall('$div', index, makeCall('+', size, number(1n)));
  const inSmaller = makeCall('$div', makeCall('-', index, larger), size);
  return makeCall('+', makeCall('if', makeCall('<', inLarger, larger), inLarger, inSmaller), number(1n));
}

function expand(call: CallExpression, args: readonly Expr[], primitive: Primitive): Expr {
  const { name } = call;
  const [least, most] = ARGUMENT_COUNTS[name] ?? [0, 0];
  if (call.isDistinct || call.orderBy) throw refused(`The window function ${name} cannot take DISTINCT or ORDER BY`);
  if (args.length < least || args.length > most)
    throw refused(`The window function ${name} cannot take ${args.length} arguments`);

  const [first, second, fallback] = args as [Expr, Expr?, Expr?];
  const partitionRows = (): Expr => primitive('count', undefined, BIGINT, { frame: WHOLE_PARTITION });
  switch (name) {
    case 'lag':
    case 'lead': {
      const offset = Number(second ? wholeNumberArg(name, second, 0n) : 1n) * (name === 'lag' ? -1 : 1);
      const frame: WindowFrame = { unit: 'rows', start: offset, end: offset };
      const value = primitive('first_value', first, first.type, { frame });
      const otherwise =
        fallback && isText(fallback.type) && first.type.kind !== 'null' ? castTo(fallback, first.type) : fallback;
      return otherwise
        ? makeCall('if', makeCall('>', primitive('count', undefined, BIGINT, { frame }), number(0n)), value, otherwise)
        : value;
    }
    case 'first_value':
    case 'last_value':
      return primitive(name, first, first.type, { skipsNulls: second && isSet(name, second) });
    case 'nth_value':
      return primitive('first_value', first, first.type, { offset: Number(wholeNumberArg(name, second!, 1n)) - 1 });
    case 'ntile':
      return tileOf(number(wholeNumberArg(name, first, 1n)), primitive);
    case 'percent_rank': {
      const share = makeCall(
        '/',
        makeCall('-', primitive('rank', undefined, BIGINT), number(1n)),
        makeCall('-', partitionRows(), number(1n)),
      );
      return makeCall('coalesce', share, literal(0, DOUBLE));
    }
    case 'cume_dist':
      return makeCall('/', primitive('count', undefined, BIGINT, { frame: UP_TO_PEERS }), partitionRows());
    default:
      return primitive(name as WindowCall['name'], undefined, BIGINT);
  }
}

/** Collects the window calls of one SELECT while its clauses are bound. */
export class WindowCollector {
  /** What the windows read. Each is computed anew, because after GROUP BY it may stand for a group's column. */
  readonly inputs: ComputedColumns;
  readonly #columns: Columns;
  readonly #windows = new Map<string, Window>();

  constructor(columns: Columns) {
    this.inputs = new ComputedColumns(columns);
    this.#columns = columns;
  }

  get results(): Column[] {
    return [...this.#windows.values()].flatMap((window) => window.calls.map((call) => call.column));
  }

  add(written: CallExpression, args: readonly Expr[], spec: WindowSpec, bind: Bind): Expr {
    const calls = this.#callsOver(spec, bind);
    const frame = spec.frame ?? UP_TO_PEERS;
    const primitive: Primitive = (name, arg, type, options) => {
      const column = this.#columns.create(name, type);
      calls.push({ column, name, arg: arg && this.#inputFor(arg), frame, ...options });
      return column;
    };
    if (!isAggregateName(written.name)) return expand(written, args, primitive);

    const registered = ({ call, inputs: [arg, ...others] }: ResolvedAggregate): Column =>
      primitive('registered', arg, call.result, { call, moreArgs: others.map((expr) => this.#inputFor(expr)) });
    return expandAggregate(written, args, {
      registered,
      primitive: (isDistinct) => (name, arg, type) => {
        if (isDistinct && name === 'm2') throw unsupported(`DISTINCT in the window function ${written.name}`);
        if (isDistinct && arg && (name === 'count' || name === 'sum'))
          return registered(resolveAggregate(`$${name}`, [name === 'sum' ? castTo(arg, type) : arg], true));
        return primitive(name === 'any' ? 'max' : name, arg, type);
      },
    });
  }

  /** A window call that the engine lacks. */
  addOpaque({ name, args, type }: Call, spec: WindowSpec, bind: Bind): Column {
    const [arg, ...moreArgs] = args.map((expr) => this.#inputFor(expr));
    const column = this.#columns.create(name, type);
    this.#callsOver(spec, bind).push({
      column,
      name: 'opaque',
      opaqueName: name,
      arg,
      moreArgs,
      frame: spec.frame ?? UP_TO_PEERS,
    });
    return column;
  }

  #inputFor(expr: Expr): Column {
    return this.inputs.columnFor(expr, () => false);
  }

  #callsOver(spec: WindowSpec, bind: Bind): WindowCall[] {
    const partitionBy = distinctColumns(spec.partitionBy.map((expression) => this.#inputFor(bind(expression))));
    const orderBy = spec.orderBy.map(({ expression, ...direction }) => ({
      column: this.#inputFor(bind(expression)),
      ...direction,
    }));
    const key = JSON.stringify([
      partitionBy.map((column) => column.id),
      orderBy.map(({ column, ...direction }) => [column.id, direction]),
    ]);
    return getOrCreate(this.#windows, key, () => ({ partitionBy, orderBy, calls: [] })).calls;
  }

  /** `change` is applied to what the windows read. */
  addTo(input: PlanNode, change: (expr: Expr) => Expr): PlanNode {
    let plan = this.inputs.addTo(input, change);
    for (const window of this.#windows.values()) {
      plan = {
        kind: 'window',
        input: plan,
        ...window,
        output: [...plan.output, ...window.calls.map((call) => call.column)],
      };
    }
    return plan;
  }
}
