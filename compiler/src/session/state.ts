/** What a connection's USE and SET statements leave behind, as plain data, and how a statement is bound in it. */
import { sumOf } from '#shared/collections';
import { type Literal, literal } from '#shared/plan/expr';
import { NULL_TYPE, textLength, type Value } from '#shared/types';
import { daysOfMicros } from '#shared/values/calendar';
import { timeZoneOf } from '#shared/values/time-zone';
import { bindExpression, constantClause } from '../bind/bind-expression.ts';
import { type Context, type Environment, nothingExpanded, rootContext } from '../bind/environment.ts';
import { Columns } from '../logical/builders.ts';
import { boundedEvaluator, checkConstantText, type Evaluate } from '../logical/evaluate.ts';
import type { CatalogState } from '../schema/state.ts';
import type { Assignment, Hints, VariableScope } from '../syntax/ast.ts';
import { type GapHandler, refuseGap } from '../syntax/gaps.ts';
import { isSystemDatabase, SYSTEM_DATABASE, systemRows } from './information-schema.ts';
import { findVariable, initialValue, readVariable, variableLiteral } from './variables.ts';

/** Only those that have been set. */
export interface Variables {
  readonly system: ReadonlyMap<string, Value>;
  readonly user: ReadonlyMap<string, Literal>;
}

export interface SessionState {
  readonly schema: CatalogState;
  readonly database?: string;
  /** Without them, those of a new connection. */
  readonly variables?: Variables;
  /** Without it, the first gap is thrown. */
  readonly onGap?: GapHandler;
  readonly connection?: { readonly id: number; readonly user: string };
  /** What `now()` gives. Without it, the time of the call. */
  readonly nowMs?: number;
}

export const initialVariables = (schema: CatalogState): Variables => ({
  system: new Map(schema.globalVariables),
  user: new Map(),
});

export function variableOf({ schema, variables }: SessionState, written: string, scope?: VariableScope): Value {
  const { name } = findVariable(written);
  const values = scope === 'global' || !variables ? schema.globalVariables : variables.system;
  return values.get(name) ?? initialValue(schema, name);
}

export const isSet = ({ schema, variables }: SessionState, name: string): boolean =>
  (variables?.system ?? schema.globalVariables).has(name);

/** The state with another time zone, as a load's `timezone` header asks. An unknown zone is an error. */
export function inTimeZone<State extends SessionState>(state: State, timeZone: string): State {
  const { system, user } = state.variables ?? initialVariables(state.schema);
  const value = readVariable('time_zone', variableLiteral(timeZone));
  return { ...state, variables: { system: new Map(system).set('time_zone', value), user } };
}

/** The current database after USE. */
export const usedDatabase = (schema: CatalogState, name: string): string =>
  isSystemDatabase(name) ? SYSTEM_DATABASE : schema.database(name).name;

/** A fresh context for binding one statement. */
export function bindingContext(state: SessionState): Context {
  const { schema, onGap = refuseGap, connection = { id: 0, user: 'root' }, nowMs = Date.now() } = state;
  const timeZone = variableOf(state, 'time_zone') as string;
  const localNow = timeZoneOf(timeZone).localTime(BigInt(Math.floor(nowMs)) * 1000n);
  const environment: Environment = {
    catalog: schema,
    columns: new Columns(),
    onGap,
    connectionId: connection.id,
    user: connection.user,
    nowMs: Number(localNow / 1000n),
    utcNowMs: nowMs,
    settings: {
      timeZone,
      isStrictCast: variableOf(state, 'enable_strict_cast') === true,
      locale: variableOf(state, 'lc_time_names') as string,
      today: daysOfMicros(localNow),
    },
    expanded: nothingExpanded(),
    notes: { warnings: [], fromLists: [], followsLeading: false },
    variable: (scope, name) =>
      scope === 'user'
        ? (state.variables?.user.get(name) ?? literal(null, NULL_TYPE))
        : variableLiteral(variableOf(state, name, scope)),
    systemTable: (database, name) => (isSystemDatabase(database) ? systemRows(name, context) : undefined),
  };
  const context = rootContext(environment, state.database);
  return context;
}

function assignedValue(state: SessionState, { scope, name, value, isUnset }: Assignment, evaluate: Evaluate): Literal {
  if (scope !== 'user' && value.kind === 'default')
    return variableLiteral(
      scope === 'global' || isUnset ? initialValue(state.schema, name) : variableOf(state, name, 'global'),
    );
  // A bare word is its own text, as in SET runtime_filter_mode = OFF.
  const expr =
    scope !== 'user' && value.kind === 'name'
      ? variableLiteral(value.parts.join('.'))
      : bindExpression(value, constantClause(bindingContext(state), 'SET statement'));
  const constant = literal(evaluate(expr), expr.type);
  return scope === 'user' ? constant : variableLiteral(readVariable(name, constant));
}

/** `max_execution_time` is `query_timeout` in milliseconds. */
function withTwins(name: string, value: Value): [string, Value][] {
  return name === 'max_execution_time'
    ? [
        [name, value],
        ['query_timeout', ((value as bigint) + 999n) / 1000n],
      ]
    : [[name, value]];
}

export interface Assigned {
  readonly variables: Variables;
  /** What SET GLOBAL has set, for the caller to keep in the schema. */
  readonly globals: ReadonlyMap<string, Value>;
  readonly warnings: readonly string[];
}

/** The outcome of a SET statement. If one of its assignments is wrong, this throws and none is made. */
export function assign(state: SessionState, assignments: readonly Assignment[], statement = 'SET'): Assigned {
  const before = state.variables ?? initialVariables(state.schema);
  const [system, user, globals] = [new Map(before.system), new Map(before.user), new Map<string, Value>()];
  const warnings: string[] = [];
  const evaluate = boundedEvaluator(statement);
  const spelledOut = (assignment: Assignment): Assignment[] => {
    if (!assignment.isUnset || assignment.name !== '*') return [assignment];
    const names =
      assignment.scope === 'global' ? [...system.keys(), ...state.schema.globalVariables.keys()] : [...system.keys()];
    return names.map((name) => ({ ...assignment, name }));
  };
  for (const assignment of assignments.flatMap(spelledOut)) {
    const constant = assignedValue(state, assignment, evaluate);
    if (assignment.scope === 'user') {
      // Copied, because a slice keeps all of its text alive.
      user.set(assignment.name, structuredClone(constant));
      continue;
    }
    const { name, isInert } = findVariable(assignment.name);
    for (const [changed, value] of withTwins(name, constant.value)) {
      system.set(changed, value);
      if (assignment.scope === 'global') globals.set(changed, value);
    }
    if (isInert && !assignment.isUnset) warnings.push(`${name} only tunes Doris, and has no effect in Colo`);
  }
  checkConstantText(
    sumOf([...user.values()], ({ value }) => textLength(value)),
    "The connection's user variables",
  );
  return { variables: { system, user }, globals, warnings };
}

/** The state in which a statement with SET_VAR hints runs. */
export const withHints = <State extends SessionState>(state: State, { variables }: Hints): State =>
  variables.length === 0 ? state : { ...state, variables: assign(state, variables, 'SET_VAR').variables };
