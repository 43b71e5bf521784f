/** A case for every registered function, aggregate and window, so that a new one is timed without being listed. */
import { AGGREGATE_NAMES } from '#compiler/bind/aggregates';
import { WINDOW_NAMES } from '#compiler/bind/windows';
import { findAggregate } from '#shared/aggregates/registry';
import type { Resolver } from '#shared/functions/definition';
import { SCALAR_FUNCTIONS } from '#shared/functions/registry';
import {
  arrayType,
  BOOLEAN,
  DATETIME,
  DOUBLE,
  INT,
  isInteger,
  isNumeric,
  mapType,
  type SqlType,
  STRING,
} from '#shared/types';
import { EVERYDAY, EVERYDAY_AGGREGATES, EVERYDAY_WINDOWS, OTHER_CALLS, VALUES } from './written-calls.ts';

export type Kind = 'scalar' | 'aggregate' | 'window';

export interface Case {
  readonly kind: Kind;
  readonly name: string;
  /** Calls to try, of which the first that gives a value is timed. */
  readonly candidates: () => readonly string[];
  /** Set for an everyday case. */
  readonly peerSql?: string;
}

const TYPES = [INT, STRING, DATETIME, DOUBLE, BOOLEAN, arrayType(INT), mapType(INT, INT)];
/** The likeliest first. */
const ARITIES = [1, 2, 3, 4, 0];
const MAX_CANDIDATES_PER_ARITY = 150;

/** Every way to take one of each list, with those that keep to the lists' first members first. */
function combinations<T>(lists: readonly (readonly T[])[]): T[][] {
  const indexes = lists.reduce<number[][]>(
    (all, list) => all.flatMap((some) => list.map((_, at) => [...some, at])),
    [[]],
  );
  const rank = (some: number[]): number => some.reduce((sum, at) => sum + at, 0);
  return indexes.sort((a, b) => rank(a) - rank(b)).map((some) => some.map((at, list) => lists[list]![at]!));
}

function valuesOf(type: SqlType): readonly string[] {
  const kind = isInteger(type)
    ? 'integer'
    : isNumeric(type)
      ? 'number'
      : type.kind === 'datetime'
        ? 'moment'
        : type.kind;
  return VALUES[kind] ?? VALUES.text!;
}

/** From the types that the function resolves its parameters to. */
function callsOf(name: string, resolve: Resolver): string[] {
  return ARITIES.flatMap((arity) => {
    const signatures = combinations(Array<SqlType[]>(arity).fill(TYPES)).flatMap((types) => {
      const args = resolve(types, [])?.args;
      return args?.length === arity && args.every(Boolean) ? [args] : [];
    });
    const calls = new Set<string>();
    for (const args of signatures) {
      if (calls.size >= MAX_CANDIDATES_PER_ARITY) break;
      for (const values of combinations(args.map(valuesOf))) calls.add(`${name}(${values.join(', ')})`);
    }
    return [...calls].slice(0, MAX_CANDIDATES_PER_ARITY);
  });
}

function casesOf(
  kind: Kind,
  everyday: typeof EVERYDAY,
  entries: readonly { name: string; resolve?: Resolver }[],
): Case[] {
  const others = entries.filter(({ name }) => OTHER_CALLS[name] !== null && !everyday.some(([own]) => own === name));
  return [
    ...everyday.map(([name, sql, peerSql = sql]) => ({ kind, name, candidates: () => [sql], peerSql })),
    ...others.map(({ name, resolve }) => {
      const written = OTHER_CALLS[name];
      return {
        kind,
        name,
        candidates: () => (written ? [written] : resolve ? callsOf(name, resolve) : [`${name}(x)`]),
      };
    }),
  ];
}

export function allCases(): Case[] {
  const aggregates = AGGREGATE_NAMES.filter((name) => (findAggregate(name)?.names[0] ?? name) === name);
  return [
    ...casesOf(
      'scalar',
      EVERYDAY,
      SCALAR_FUNCTIONS.map(({ names, resolve }) => ({ name: names[0]!, resolve })),
    ),
    ...casesOf(
      'aggregate',
      EVERYDAY_AGGREGATES,
      aggregates.map((name) => ({ name, resolve: findAggregate(name)?.resolve })),
    ),
    ...casesOf(
      'window',
      EVERYDAY_WINDOWS,
      WINDOW_NAMES.map((name) => ({ name })),
    ),
  ];
}
