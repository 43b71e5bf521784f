/** LATERAL VIEW: each row of a relation once for every row that a generator makes of it. */
import { refused } from '#shared/errors';
import { findGenerator, type GeneratorSignature } from '#shared/functions/generators';
import { numberedStruct } from '#shared/functions/maps';
import type { Expr } from '#shared/plan/expr';
import { INT, isOpaque, opaqueType, type SqlType, structType, typeName, UNKNOWN_TYPE } from '#shared/types';
import { castTo } from '../logical/expressions.ts';
import { hasOpaqueType } from '../logical/opaque-calls.ts';
import type { LateralView } from '../syntax/ast.ts';
import { bindExpression } from './bind-expression.ts';
import { missingFunction } from './bind-opaque.ts';
import type { BoundRelation } from './bind-relation.ts';
import { memberOf } from './doris-functions.ts';
import type { Context } from './environment.ts';
import { Scope } from './scope.ts';

/** The columns of a generator that is only planned, as far as its name and arguments tell. */
function plannedTypes(name: string, args: readonly SqlType[], count: number): SqlType[] {
  const members = args.map((type) => memberOf(type));
  const types = /^explode(_outer)?$/.test(name) ? members : name.startsWith('posexplode') ? [INT, ...members] : [];
  const fallback = name.startsWith('explode_variant_array') ? opaqueType('variant') : UNKNOWN_TYPE;
  return Array.from({ length: count }, (_, index) => (types.length === count ? types[index]! : fallback));
}

function signatureOf(name: string, args: readonly Expr[], nameCount: number, context: Context): GeneratorSignature {
  const types = args.map(({ type }) => type);
  const generator = findGenerator(name);
  if (!generator) context.environment.onGap(missingFunction(name, name.startsWith('explode_variant_array')));
  if (!generator || args.some(hasOpaqueType))
    return { args: types, columns: numberedStruct(plannedTypes(name, types, nameCount)).fields };
  const signature = generator.resolve(types);
  if (!signature) throw refused(`The function ${name} cannot take (${types.map(typeName).join(', ')})`);
  return signature;
}

export function bindLateralView(
  { generator: call, alias, columnNames }: LateralView,
  { plan, fields }: BoundRelation,
  context: Context,
): BoundRelation {
  const clause = { name: 'LATERAL VIEW', context, scope: new Scope(fields, context.outer) };
  const written = call.args.map((arg) => bindExpression(arg, clause));
  const signature = signatureOf(call.name, written, columnNames.length, context);
  const [first, ...others] = signature.columns;
  // One name takes several results as a struct, and several names take the fields of one struct.
  const whole = others.length > 0 ? structType(signature.columns) : first!.type;
  const parts = others.length > 0 || whole.kind !== 'struct' ? signature.columns : whole.fields;
  if (columnNames.length > 1 && columnNames.length < parts.length)
    throw refused(`The function ${call.name} gives ${parts.length} columns, and ${columnNames.length} are named`);
  const types = columnNames.length > 1 ? parts.map(({ type }) => type) : [whole];
  const added = types.map((type, index) => context.environment.columns.create(columnNames[index]!, type));
  const args = written.map((arg, index) => (isOpaque(arg.type) ? arg : castTo(arg, signature.args[index]!)));
  return {
    plan: { kind: 'generate', input: plan, generator: call.name, args, added, output: [...plan.output, ...added] },
    fields: [...fields, ...added.map((expr) => ({ name: expr.name, table: alias, expr }))],
  };
}
