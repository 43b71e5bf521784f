/** The one table of scalar functions. The binder resolves calls with it; both FE and BE evaluate by it. */
import type { Value } from '../types.ts';
import { ARITHMETIC } from './arithmetic.ts';
import { DATES } from './dates.ts';
import type { ScalarFunction, Signature } from './definition.ts';
import { LOGIC } from './logic.ts';
import { TEXT } from './text.ts';

export const SCALAR_FUNCTIONS: readonly ScalarFunction[] = [...LOGIC, ...ARITHMETIC, ...TEXT, ...DATES];

const BY_NAME = new Map(SCALAR_FUNCTIONS.flatMap((entry) => entry.names.map((name) => [name, entry] as const)));

export function findFunction(name: string): ScalarFunction | undefined {
  return BY_NAME.get(name);
}

export function applyFunction(entry: ScalarFunction, args: readonly Value[], signature: Signature): Value {
  return !entry.seesNulls && args.includes(null) ? null : entry.evaluate(args as never, signature);
}
