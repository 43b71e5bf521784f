/** Evaluates expressions a batch at a time. */
import { getOrCreate } from '#shared/collections';
import { ColoError } from '#shared/errors';
import { type Call, type Column, columnsOf, type Expr, isCall, isVolatile, type Literal } from '#shared/plan/expr';
import { BOOLEAN, isExact, isText, LANE_BYTES } from '#shared/types';
import { Batch } from './batch.ts';
import { castVector } from './casts.ts';
import { FUNCTION_KERNELS } from './function-kernels.ts';
import type { Pointer } from './kernels.ts';
import { KeyTable } from './key-table.ts';
import { evaluateLambda } from './lambdas.ts';
import { Arena, type Scope } from './memory.ts';
import { ResultMemo } from './result-memo.ts';
import { writeValues } from './values.ts';
import {
  allRows,
  blend,
  bothFlags,
  composeSelections,
  eitherFlag,
  flagsExcept,
  gather,
  invertFlags,
  nullVector,
  type Selection,
  scatter,
  selectFlagged,
  type Vector,
  vectorOf,
  withoutIdleMask,
} from './vector.ts';

const ONE_ROW = Batch.of(1, [], () => {
  throw new Error('a constant has read a column');
});

/** Flags the rows that are TRUE, not merely set under a NULL. */
const truthOf = (arena: Arena, vector: Vector, count: number): Pointer =>
  flagsExcept(arena, vector.values, vector.nulls, count);

/** Such a test cannot fail, and running it on rows already ruled out is cheaper than taking those out first. */
const isPlainComparison = (expr: Expr): boolean =>
  isCall(expr, '=', '!=', '<', '<=', '>', '>=') && expr.args.every((arg) => arg.kind !== 'call' && !isText(arg.type));
/** It cannot fail and costs little, so it may be computed for rows that do not take it. */
const isPlainValue = (expr: Expr): boolean =>
  expr.kind !== 'call' ||
  (isCall(expr, '$cast') && expr.args[0]!.kind === 'column' && isExact(expr.args[0]!.type) && isExact(expr.type));
/** Unless fewer than one row in this many is left. */
const SPARSE_RATIO = 16;

/** What a call's result depends on: nothing, one text column, or more than that. */
function dependenceOf(call: Call): 'nothing' | Column | 'more' {
  if (isVolatile(call)) return 'more';
  const [first, ...others] = columnsOf([call]);
  if (!first) return 'nothing';
  return isText(first.type) && others.every(({ id }) => id === first.id) ? first : 'more';
}

/** Results live in the arena passed in. The evaluator itself keeps only constants, IN lists and results that repeat. */
export class Evaluator {
  readonly #scope: Scope;
  readonly #constants: Arena;
  readonly #scalars = new Map<Literal | Call, Vector>();
  readonly #dependences = new Map<Call, ReturnType<typeof dependenceOf>>();
  readonly #memos = new Map<Call, ResultMemo>();
  readonly #lists = new Map<Call, { readonly table: KeyTable; readonly hasNull: boolean }>();

  constructor(scope: Scope) {
    this.#scope = scope;
    this.#constants = new Arena(scope);
  }

  evaluate(arena: Arena, expr: Expr, batch: Batch): Vector {
    if (expr.kind === 'column') return batch.column(expr);
    if (expr.kind === 'literal') return this.#repeat(arena, expr, batch.count);
    const dependence = getOrCreate(this.#dependences, expr, () => dependenceOf(expr));
    if (dependence === 'nothing' && batch.count > 0) return this.#repeat(arena, expr, batch.count);
    const derived = typeof dependence === 'object' ? this.#byDictionary(arena, expr, dependence, batch) : undefined;
    return derived ?? this.#compute(arena, expr, batch);
  }

  /** Computes a call once for each entry of its column's dictionary, in place of once for each row. */
  #byDictionary(arena: Arena, call: Call, column: Column, batch: Batch): Vector | undefined {
    const { coding } = batch.column(column);
    if (!coding || coding.dictionary.size > SPARSE_RATIO * batch.count) return undefined;
    const { entries, size } = coding.dictionary;
    const results = coding.dictionary.derive(call, (lasting) => {
      try {
        return this.#compute(
          lasting,
          call,
          new Batch(size, () => vectorOf(column.type, entries.values, entries.nulls)),
        );
      } catch (error) {
        // The entry at fault may belong to no row that is asked about.
        if (error instanceof ColoError) return undefined;
        throw error;
      }
    });
    return results && gather(arena, results, { rows: coding.codes, count: batch.count });
  }

  #compute(arena: Arena, expr: Call, batch: Batch): Vector {
    const { count } = batch;
    const first = (): Vector => this.evaluate(arena, expr.args[0]!, batch);
    if (expr.lambda) {
      const args = expr.args.map((arg) => this.evaluate(arena, arg, batch));
      return evaluateLambda(arena, expr, expr.lambda, args, count, (body, elements) =>
        this.evaluate(arena, body, elements),
      );
    }
    switch (expr.name) {
      case '$cast':
      case '$try_cast':
      case '$exact_cast':
        return castVector(arena, expr.name, first(), expr.type, count, expr.settings, (rest, rows) =>
          this.#byDefinition(arena, expr, [rest], rows),
        );
      case '$not': {
        const { values, nulls } = first();
        return vectorOf(BOOLEAN, invertFlags(arena, values, count), nulls);
      }
      case 'isnull':
        return vectorOf(BOOLEAN, first().nulls || arena.filled(count, 0));
      case '$and':
      case '$or':
        return this.#connect(arena, expr, batch);
      case '$in':
        return this.#isListed(arena, expr, first(), count);
      case '$case':
      case 'if':
      case 'coalesce':
        return this.#choose(arena, expr, batch);
      default:
        return this.#call(arena, expr, batch);
    }
  }

  /** The rows that satisfy every predicate. Each predicate sees only the rows that those before it kept. */
  select(arena: Arena, predicates: readonly Expr[], batch: Batch): Selection {
    let selection: Selection | undefined;
    let [rest, flags] = [batch, 0];
    for (const [index, predicate] of predicates.entries()) {
      const truth = truthOf(arena, this.evaluate(arena, predicate, rest), rest.count);
      flags = flags ? bothFlags(arena, flags, truth, rest.count) : truth;
      const next = predicates[index + 1];
      if (next && isPlainComparison(next) && arena.kernels.countFlags(flags, rest.count) * SPARSE_RATIO > rest.count)
        continue;
      const kept = selectFlagged(arena, flags, rest.count);
      selection = selection && rest !== batch ? composeSelections(arena, selection, kept) : kept;
      if (!next || selection.count === 0) break;
      [rest, flags] = [batch.select(arena, selection), 0];
    }
    return selection ?? allRows(arena, batch.count);
  }

  filter(arena: Arena, predicates: readonly Expr[], batch: Batch): Batch {
    return predicates.length === 0 ? batch : batch.select(arena, this.select(arena, predicates, batch));
  }

  /** A literal, or a call over constants that the FE has not folded, as a vector of one row. */
  #scalar(constant: Literal | Call): Vector {
    return getOrCreate(this.#scalars, constant, () =>
      constant.kind === 'literal'
        ? writeValues(this.#constants, constant.type, [constant.value])
        : withoutIdleMask(this.#constants, this.#compute(this.#constants, constant, ONE_ROW), 1),
    );
  }

  #repeat(arena: Arena, constant: Literal | Call, count: number): Vector {
    const scalar = this.#scalar(constant);
    if (scalar.nulls) return nullVector(arena, constant.type, count);
    const width = LANE_BYTES[scalar.lane];
    const values = arena.allocate(count * width);
    arena.memory.copy(scalar.values, width, values);
    arena.kernels.repeatFirst(width, values, count);
    return vectorOf(constant.type, values);
  }

  #call(arena: Arena, call: Call, batch: Batch): Vector {
    const { count } = batch;
    const evaluated: Vector[] = [];
    const arg = (index: number): Vector => {
      evaluated[index] ??= this.evaluate(arena, call.args[index]!, batch);
      return evaluated[index];
    };
    const scalar = (index: number): Vector | undefined => {
      const expr = call.args[index]!;
      return expr.kind === 'literal' ? this.#scalar(expr) : undefined;
    };
    const byDefinition = (first?: Vector): Vector => {
      const args = call.args.map(
        (expr, index) => (index === 0 && first) || (expr.kind === 'literal' ? expr : arg(index)),
      );
      return this.#byDefinition(arena, call, args, count);
    };
    return FUNCTION_KERNELS.get(call.name)?.({ call, arena, count, arg, scalar, byDefinition }) ?? byDefinition();
  }

  #byDefinition(arena: Arena, call: Call, args: readonly (Vector | Literal)[], count: number): Vector {
    return getOrCreate(this.#memos, call, () => new ResultMemo(this.#scope, call)).evaluate(arena, args, count);
  }

  /** One TRUE decides an OR and one FALSE an AND; failing that, a NULL makes the result NULL. */
  #connect(arena: Arena, call: Call, batch: Batch): Vector {
    const { count } = batch;
    const isAnd = call.name === '$and';
    let [decided, unknown] = [0, 0];
    for (const arg of call.args) {
      const { values, nulls } = this.evaluate(arena, arg, batch);
      const decides = flagsExcept(arena, isAnd ? invertFlags(arena, values, count) : values, nulls, count);
      decided = eitherFlag(arena, decided, decides, count);
      unknown = eitherFlag(arena, unknown, nulls, count);
    }
    return vectorOf(
      BOOLEAN,
      isAnd ? invertFlags(arena, decided, count) : decided,
      flagsExcept(arena, unknown, decided, count),
    );
  }

  #isListed(arena: Arena, call: Call, subject: Vector, count: number): Vector {
    const { table, hasNull } = getOrCreate(this.#lists, call, () => {
      const items = call.args.slice(1).map((item) => (item as Literal).value);
      const present = items.filter((item) => item !== null);
      const table = new KeyTable(this.#scope, [subject.type]);
      table.reserve(256);
      table.add(arena, [writeValues(arena, subject.type, present)], present.length);
      return { table, hasNull: present.length < items.length };
    });
    const found = arena.allocate(count);
    arena.kernels.flagFoundIds(table.find(arena, [subject], count), count, found);
    return vectorOf(BOOLEAN, found, hasNull ? invertFlags(arena, found, count) : subject.nulls);
  }

  /** CASE and COALESCE. A branch is evaluated only for its own rows, so it cannot fail on the others. */
  #choose(arena: Arena, call: Call, batch: Batch): Vector {
    const { name, args, type } = call;
    if (args.length === (name === 'coalesce' ? 2 : 3) && args.slice(1).every(isPlainValue)) {
      const [first, second, third] = args.map((arg) => this.evaluate(arena, arg, batch)) as [Vector, Vector, Vector?];
      if (third) return blend(arena, type, truthOf(arena, first, batch.count), second, third, batch.count);
      return first.nulls ? blend(arena, type, first.nulls, second, first, batch.count) : vectorOf(type, first.values);
    }
    const result = nullVector(arena, call.type, batch.count);
    let open = allRows(arena, batch.count);
    for (let index = 0; index < call.args.length && open.count > 0; index++) {
      const rest = batch.select(arena, open);
      const vector = this.evaluate(arena, call.args[index]!, rest);
      const isCondition = call.name !== 'coalesce' && index < call.args.length - 1;
      const passedOver = isCondition
        ? invertFlags(arena, truthOf(arena, vector, rest.count), rest.count)
        : vector.nulls;
      if (passedOver === 0) {
        scatter(arena, vector, open, result);
        break;
      }
      const taken = selectFlagged(arena, passedOver, rest.count, 0);
      if (isCondition) index++;
      if (taken.count > 0) {
        const values = isCondition
          ? this.evaluate(arena, call.args[index]!, rest.select(arena, taken))
          : gather(arena, vector, taken);
        scatter(arena, values, composeSelections(arena, open, taken), result);
      }
      open = composeSelections(arena, open, selectFlagged(arena, passedOver, rest.count));
    }
    return withoutIdleMask(arena, result, batch.count);
  }
}
