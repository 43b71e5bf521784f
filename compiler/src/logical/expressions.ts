/** Builds typed expressions: resolves functions, inserts casts and folds constants. */
import { uniqueBy } from '#shared/collections';
import { ColoError, refused } from '#shared/errors';
import { needsNumberKeys } from '#shared/functions/definition';
import { findFunction } from '#shared/functions/registry';
import {
  type Call,
  type ColumnId,
  type Expr,
  exprKey,
  isCall,
  isVolatile,
  type Literal,
  literal,
} from '#shared/plan/expr';
import { BOOLEAN, isNumeric, isOpaque, isTemporal, isText, type SqlType, sameType, typeName } from '#shared/types';
import type { SessionSettings } from '#shared/values/convert';
import { canConvertComplex } from '#shared/values/convert-complex';
import { adapted, withQuotedNumbers, withQuotedTimes } from './adapt-literals.ts';
import { castCanFail } from './cast-rules.ts';
import { folded } from './evaluate.ts';
import { callOnOpaque, hasOpaqueType, opaqueCall, opaqueCast, opaqueComparison } from './opaque-calls.ts';

export const TRUE = literal(true, BOOLEAN);
export const FALSE = literal(false, BOOLEAN);

const MIRRORED: Readonly<Record<string, string>> = {
  '=': '=',
  '!=': '!=',
  '<=>': '<=>',
  '<': '>',
  '<=': '>=',
  '>': '<',
  '>=': '<=',
};
const NEGATED: Readonly<Record<string, string>> = { '=': '!=', '!=': '=', '<': '>=', '<=': '>', '>': '<=', '>=': '<' };
const TAKES_QUOTED_NUMBERS = ['+', '-', '*', '%', 'mod', 'greatest', 'least'];

export const isComparison = (expr: Expr): expr is Call => expr.kind === 'call' && expr.name in MIRRORED;
const isLiteral = (expr: Expr): expr is Literal => expr.kind === 'literal';

/** A number that is too large for a DECIMAL is an overflow, unless the statement itself asks for the cast. */
function implicitCastName(from: SqlType, to: SqlType, settings?: SessionSettings): string {
  const mustConvert = settings?.isStrictCast || (isNumeric(from) && to.kind === 'decimal');
  return mustConvert && castCanFail(from, to) ? '$exact_cast' : '$cast';
}

/** Text needs no cast to become other text, which keeps a key a plain column. */
export function castTo(expr: Expr, type: SqlType, name?: string, settings?: SessionSettings): Expr {
  if (sameType(expr.type, type) || (isText(expr.type) && isText(type))) return expr;
  if (isOpaque(type) || hasOpaqueType(expr)) return opaqueCast(expr, type);
  if (!canConvertComplex(expr.type, type))
    throw refused(`A value of ${typeName(expr.type).toUpperCase()} cannot become ${typeName(type).toUpperCase()}`);
  const readsSession = settings && !isNumeric(expr.type) && !isTemporal(expr.type);
  return folded({
    kind: 'call',
    name: name ?? implicitCastName(expr.type, type, settings),
    args: [expr],
    type,
    ...(readsSession && { settings }),
  });
}

function resolved(name: string, args: readonly Expr[], settings?: SessionSettings): Expr {
  const entry = findFunction(name);
  if (!entry) throw new ColoError('unknownFunction', `Colo does not support the function ${name}`);
  if (args.some(hasOpaqueType)) return callOnOpaque(entry, args);
  const signature = entry.resolve(
    args.map((arg) => arg.type),
    args.map((arg) => (isLiteral(arg) ? arg.value : undefined)),
  );
  if (!signature)
    throw refused(`The function ${name} cannot take (${args.map((arg) => typeName(arg.type)).join(', ')})`);
  return folded({
    kind: 'call',
    name: entry.names[0]!,
    args: args.map((arg, index) => castTo(arg, signature.args[index]!, undefined, settings)),
    type: signature.result,
    ...(entry.readsSession && { settings }),
  });
}

function compared(name: string, args: readonly Expr[], settings?: SessionSettings): Expr {
  const byKeys = needsNumberKeys(args.map((arg) => arg.type));
  return resolved(name, byKeys ? args.map((arg) => resolved('$number_key', [arg])) : args, settings);
}

function connect(name: '$and' | '$or', operands: readonly Expr[]): Expr {
  const decisive = name === '$or';
  const flat = operands.flatMap((operand) => (isCall(operand, name) ? operand.args : [castTo(operand, BOOLEAN)]));
  if (flat.some((arg) => isLiteral(arg) && arg.value === decisive)) return literal(decisive, BOOLEAN);
  const args = flat.filter((arg) => !isLiteral(arg) || arg.value === null);
  return args.length <= 1
    ? (args[0] ?? literal(!decisive, BOOLEAN))
    : folded({ kind: 'call', name, args, type: BOOLEAN });
}

function listTest([subject, ...items]: readonly Expr[], settings?: SessionSettings): Expr {
  const constants = items
    .filter(isLiteral)
    .map((item) => (isLiteral(subject!) ? item : adapted(item, subject!.type, settings)));
  const listed = constants.length > 1 ? compared('$in', [subject!, ...constants], settings) : undefined;
  // The backends look values up in a table of literals; anything else is compared one by one.
  const isTable = listed !== undefined && (listed.kind !== 'call' || listed.args.slice(1).every(isLiteral));
  const others = isTable ? items.filter((item) => !isLiteral(item)) : items;
  return connect('$or', [
    ...(isTable ? [listed] : []),
    ...others.map((item) => makeCallOf('=', [subject!, item], settings)),
  ]);
}

export function makeCall(name: string, ...args: Expr[]): Expr {
  return makeCallOf(name, args);
}

/** Comparisons come out with their literal on the right, and AND and OR flat. */
export function makeCallOf(name: string, args: readonly Expr[], settings?: SessionSettings): Expr {
  if (name === '$and' || name === '$or') return connect(name, args);
  if (name === '$in') return args.some(hasOpaqueType) ? opaqueCall(name, args, BOOLEAN) : listTest(args, settings);
  const [first, second] = args;
  if (name === '$not' && first?.kind === 'call') {
    if (first.name === '$not') return first.args[0]!;
    if (first.name in NEGATED) return { ...first, name: NEGATED[first.name]! };
  }
  if (Object.hasOwn(MIRRORED, name) && first && second) {
    if (args.some(hasOpaqueType)) return opaqueComparison(name, first, second);
    if (isLiteral(first) === isLiteral(second)) return compared(name, args, settings);
    return isLiteral(second)
      ? compared(name, [first, adapted(second, first.type, settings)], settings)
      : makeCallOf(MIRRORED[name]!, [second, first], settings);
  }
  if (!TAKES_QUOTED_NUMBERS.includes(name) || args.some(hasOpaqueType)) return resolved(name, args, settings);
  const isExtreme = name === 'greatest' || name === 'least';
  return resolved(name, withQuotedNumbers(isExtreme ? withQuotedTimes(args, settings) : args), settings);
}

export const allOf = (operands: readonly Expr[]): Expr => connect('$and', operands);
export const anyOf = (operands: readonly Expr[]): Expr => connect('$or', operands);

export function conjunctsOf(expr: Expr): Expr[] {
  if (isCall(expr, '$and')) return expr.args.flatMap(conjunctsOf);
  return isLiteral(expr) && expr.value === true ? [] : [expr];
}

export const distinctExprs = (exprs: readonly Expr[]): Expr[] =>
  uniqueBy(exprs, (expr) => (isVolatile(expr) ? expr : exprKey(expr)));

/** Replaces the outermost parts for which `replacement` gives an expression of the same type. */
export function rewrite(expr: Expr, replacement: (part: Expr) => Expr | undefined): Expr {
  const replaced = replacement(expr);
  if (replaced || expr.kind !== 'call') return replaced ?? expr;
  const args = expr.args.map((arg) => rewrite(arg, replacement));
  if (args.every((arg, index) => arg === expr.args[index])) return expr;
  return isComparison(expr) || isCall(expr, '$and', '$or')
    ? makeCallOf(expr.name, args)
    : folded({ ...(expr as Call), args });
}

export function substitute(expr: Expr, definitions: ReadonlyMap<ColumnId, Expr>): Expr {
  return rewrite(expr, (part) => (part.kind === 'column' ? definitions.get(part.id) : undefined));
}
