/** Functions whose value the session fixes before a query runs. Times are in UTC. */
import { type Literal, literal } from '#shared/plan/expr';
import { BIGINT, DATE, powerOfTen, STRING } from '#shared/types';
import { daysOfMicros } from '#shared/values/calendar';
import type { Context } from './environment.ts';

/** What Doris reports, so that clients enable the same features. */
export const MYSQL_VERSION = '5.7.99';

export function currentTime(nowMs: number, scale: number): Literal {
  const unit = powerOfTen(6 - scale);
  return literal(((BigInt(nowMs) * 1000n) / unit) * unit, { kind: 'datetime', scale });
}

type SessionFunction = (context: Context, scale: number) => Literal;

const now: SessionFunction = ({ environment }, scale) => currentTime(environment.nowMs, scale);
const today: SessionFunction = ({ environment }) => literal(daysOfMicros(BigInt(environment.nowMs) * 1000n), DATE);
const database: SessionFunction = (context) => literal(context.database ?? null, STRING);
const user: SessionFunction = ({ environment }) => literal(`'${environment.user}'@'%'`, STRING);

export const SESSION_FUNCTIONS: ReadonlyMap<string, SessionFunction> = new Map<string, SessionFunction>([
  ...['now', 'current_timestamp', 'localtimestamp', 'localtime', 'utc_timestamp'].map((name) => [name, now] as const),
  ...['curdate', 'current_date'].map((name) => [name, today] as const),
  ...['database', 'schema'].map((name) => [name, database] as const),
  ...['user', 'current_user', 'session_user'].map((name) => [name, user] as const),
  ['version', () => literal(MYSQL_VERSION, STRING)],
  ['connection_id', ({ environment }) => literal(BigInt(environment.connectionId), BIGINT)],
]);

export const takesScale = (name: string): boolean => SESSION_FUNCTIONS.get(name) === now;
