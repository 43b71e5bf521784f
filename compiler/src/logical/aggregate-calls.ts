/** Calls of the registry's aggregates: resolves their types, and sets their constants apart. */
import type { AggregateCall } from '#shared/aggregates/definition';
import { Reducer } from '#shared/aggregates/reducer';
import { findAggregate } from '#shared/aggregates/registry';
import { refused } from '#shared/errors';
import type { Expr } from '#shared/plan/expr';
import type { Aggregate } from '#shared/plan/nodes';
import { typeName, type Value } from '#shared/types';
import { castTo } from './expressions.ts';

export interface ResolvedAggregate {
  readonly call: AggregateCall;
  /** What it reads from each row. */
  readonly inputs: readonly Expr[];
}

const constantOf = (expr: Expr): Value | undefined => (expr.kind === 'literal' ? expr.value : undefined);

export function resolveAggregate(name: string, written: readonly Expr[], isDistinct = false): ResolvedAggregate {
  const entry = findAggregate(name)!;
  const types = written.map((arg) => arg.type);
  const signature = entry.resolve(types, written.map(constantOf));
  if (!signature) throw refused(`The aggregate ${name} cannot take (${types.map(typeName).join(', ')})`);
  const args = written.map((arg, index) => castTo(arg, signature.args[index]!));
  const varying = entry.constantArgs?.find((position) => args[position] && args[position].kind !== 'literal');
  if (varying !== undefined) throw refused(`Argument ${varying + 1} of the aggregate ${name} must be a constant`);
  const call = { ...signature, name: entry.names[0]!, constants: args.map(constantOf), isDistinct };
  entry.check?.(call);
  return { call, inputs: args.filter((arg) => arg.kind !== 'literal') };
}

/** What an aggregate gives for no rows. */
export function emptyResult({ name, call }: Aggregate): Value {
  if (!call) return name === 'count' ? 0n : null;
  const reducer = new Reducer(call);
  return reducer.finish(reducer.create());
}
