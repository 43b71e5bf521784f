/** Functions whose value the session fixes before a query runs. */
import { type Literal, literal } from '#shared/plan/expr';
import { BIGINT, DATE, powerOfTen, STRING } from '#shared/types';
import { daysOfMicros, timeOfDay } from '#shared/values/calendar';
import type { Context } from './environment.ts';

/** What Doris reports, so that clients enable the same features. */
export const MYSQL_VERSION = '5.7.99';

export function currentTime(nowMs: number, scale: number): Literal {
  const unit = powerOfTen(6 - scale);
  return literal(((BigInt(nowMs) * 1000n) / unit) * unit, { kind: 'datetime', scale });
}

type SessionFunction = (context: Context, scale: number) => Literal;

/** The date and time, the date and the time of day, by one of a session's two clocks. */
function clockFunctions(clock: 'nowMs' | 'utcNowMs'): [SessionFunction, SessionFunction, SessionFunction] {
  const micros = ({ environment }: Context, scale: number): bigint =>
    currentTime(environment[clock], scale).value as bigint;
  return [
    ({ environment }, scale) => currentTime(environment[clock], scale),
    (context) => literal(daysOfMicros(micros(context, 0)), DATE),
    (context, scale) => literal(timeOfDay(micros(context, scale)), { kind: 'time', scale }),
  ];
}

const [now, today, time] = clockFunctions('nowMs');
const [utcNow, utcToday, utcTime] = clockFunctions('utcNowMs');
const database: SessionFunction = (context) => literal(context.database ?? null, STRING);
const user: SessionFunction = ({ environment }) => literal(`'${environment.user}'@'%'`, STRING);

export const SESSION_FUNCTIONS: ReadonlyMap<string, SessionFunction> = new Map<string, SessionFunction>([
  ...['now', 'current_timestamp', 'localtimestamp', 'localtime'].map((name) => [name, now] as const),
  ...['curdate', 'current_date'].map((name) => [name, today] as const),
  ...['curtime', 'current_time'].map((name) => [name, time] as const),
  ['utc_timestamp', utcNow],
  ['utc_date', utcToday],
  ['utc_time', utcTime],
  ['current_catalog', () => literal('internal', STRING)],
  ...['database', 'schema'].map((name) => [name, database] as const),
  ...['user', 'current_user', 'session_user'].map((name) => [name, user] as const),
  ['version', () => literal(MYSQL_VERSION, STRING)],
  ['connection_id', ({ environment }) => literal(BigInt(environment.connectionId), BIGINT)],
]);

export const takesScale = (name: string): boolean =>
  [now, time, utcNow, utcTime].includes(SESSION_FUNCTIONS.get(name)!);
