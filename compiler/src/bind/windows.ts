/** Window calls, reduced to the few primitives that the backends have. */
import { getOrCreate } from '#shared/collections';
import { refused } from '#shared/errors';
import { type Call, type Column, type Expr, literal } from '#shared/plan/expr';
import type { PlanNode, SortKey, WindowCall, WindowFrame } from '#shared/plan/nodes';
import { BIGINT, DOUBLE, isInteger, type SqlType } from '#shared/types';
import { type Columns, ComputedColumns, distinctColumns } from '../logical/builders.ts';
import { makeCall } from '../logical/expressions.ts';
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
];

const WHOLE_PARTITION: WindowFrame = { unit: 'rows', start: null, end: null };
const UP_TO_PEERS: WindowFrame = { unit: 'range', start: null, end: 0 };
const MAX_OFFSET = 2n ** 30n;

interface Window {
  readonly partitionBy: readonly Column[];
  readonly orderBy: readonly SortKey[];
  readonly calls: WindowCall[];
}

type Bind = (expression: Expression) => Expr;
type Primitive = (name: WindowCall['name'], arg: Expr | undefined, type: SqlType, frame?: WindowFrame) => Column;

/** Whether the engine has a window function for a call with this many arguments. */
export function isOwnWindow(name: string, argCount: number): boolean {
  // Doris's second argument says whether to pass over NULLs.
  const takesNullsOption = (name === 'first_value' || name === 'last_value') && argCount === 2;
  return isAggregateName(name) || (WINDOW_NAMES.includes(name) && !takesNullsOption);
}

const number = (value: bigint): Expr => literal(value, BIGINT);

function wholeNumberArg(name: string, arg: Expr, least: bigint): bigint {
  if (arg.kind !== 'literal' || !isInteger(arg.type) || typeof arg.value !== 'bigint' || arg.value < least) {
    throw refused(`${name} needs a constant whole number of at least ${least}`);
  }
  return arg.value < MAX_OFFSET ? arg.value : MAX_OFFSET;
}

/** The first `rows % tiles` tiles have one row more than the others. */
function tileOf(tiles: Expr, primitive: Primitive): Expr {
  const index = makeCall('-', primitive('row_number', undefined, BIGINT), number(1n));
  const rows = primitive('count', undefined, BIGINT, WHOLE_PARTITION);
  const [size, larger] = [makeCall('$div', rows, tiles), makeCall('%', rows, tiles)];
  const inLarger = makeCall('$div', index, makeCall('+', size, number(1n)));
  const inSmaller = makeCall('$div', makeCall('-', index, larger), size);
  return makeCall('+', makeCall('if', makeCall('<', inLarger, larger), inLarger, inSmaller), number(1n));
}

function expand(call: CallExpression, args: readonly Expr[], primitive: Primitive): Expr {
  const { name } = call;
  if (isAggregateName(name))
    return expandAggregate(call, args, (kind, arg, type) => primitive(kind === 'any' ? 'max' : kind, arg, type));
  const isShift = name === 'lag' || name === 'lead';
  const least = isShift || name === 'ntile' || name.endsWith('_value') ? 1 : 0;
  if (args.length < least || args.length > (isShift ? 3 : least))
    throw refused(`The window function ${name} cannot take ${args.length} arguments`);

  const [first, second, fallback] = args as [Expr, Expr?, Expr?];
  const partitionRows = (): Expr => primitive('count', undefined, BIGINT, WHOLE_PARTITION);
  switch (name) {
    case 'lag':
    case 'lead': {
      const offset = Number(second ? wholeNumberArg(name, second, 0n) : 1n) * (name === 'lag' ? -1 : 1);
      const frame: WindowFrame = { unit: 'rows', start: offset, end: offset };
      const value = primitive('first_value', first, first.type, frame);
      return fallback
        ? makeCall('if', makeCall('>', primitive('count', undefined, BIGINT, frame), number(0n)), value, fallback)
        : value;
    }
    case 'first_value':
    case 'last_value':
      return primitive(name, first, first.type);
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
      return makeCall('/', primitive('count', undefined, BIGINT, UP_TO_PEERS), partitionRows());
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

  add(call: CallExpression, spec: WindowSpec, bind: Bind): Expr {
    const calls = this.#callsOver(spec, bind);
    return expand(call, call.args.map(bind), (name, arg, type, frame = spec.frame ?? UP_TO_PEERS) => {
      const column = this.#columns.create(name, type);
      calls.push({ column, name, arg: arg && this.#inputFor(arg), frame });
      return column;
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
