/** The tables of the demo, the drill and the benchmark, and seeded rows for them. */

import type { Endpoint } from '#client/connection/sql-client';
import { streamLoad } from '#client/connection/stream-load';
import { seededRandom } from '#shared/collections';
import { refused } from '#shared/errors';
import { formatDate } from '#shared/values/calendar';

const CLICKS_PER_USER = 10;
export const JOIN_CLAUSE = 'FROM click c JOIN user_live u ON c.user_id = u.user_id AND c.city = u.city';
export const JOIN_QUERY = `SELECT count(*), sum(u.points) ${JOIN_CLAUSE}`;

const CITY_COUNT = 300;
const CITY_STEMS = ['beijing', 'shanghai', 'oslo', 'lagos', 'lima', 'osaka', 'toronto', 'cairo', 'sydney', 'madrid'];
const CITIES = Array.from(
  { length: CITY_COUNT },
  (_, index) => `${CITY_STEMS[index % CITY_STEMS.length]}-${Math.floor(index / CITY_STEMS.length)}`,
);
/** Every day of 2021 and 2022. */
const DAYS = Array.from({ length: 730 }, (_, index) => formatDate(18_628 + index));
const ROWS_PER_CHUNK = 10_000;

export function clickSchema(replicaCount: number, bucketCount = 8): string[] {
  const layout = `DISTRIBUTED BY HASH(user_id, city) BUCKETS ${bucketCount}
    PROPERTIES ('replication_num' = '${replicaCount}', 'colocate_with' = 'group1')`;
  return [
    `CREATE TABLE click (user_id BIGINT, click_date DATE, city VARCHAR(32), url VARCHAR(512))
    PARTITION BY RANGE(click_date) (
      PARTITION p1 VALUES LESS THAN ('2022-01-01'),
      PARTITION p2 VALUES LESS THAN ('2023-01-01'))
    ${layout}`,
    `CREATE TABLE user_live (user_id BIGINT, city VARCHAR(32), name VARCHAR(32), points INT)
    UNIQUE KEY(user_id, city) ${layout}`,
  ];
}

/** Multiplying by an odd number permutes 63-bit numbers, so ids are sparse and never repeat. */
const userId = (user: number): bigint => BigInt.asUintN(63, BigInt(user + 1) * 0x5851f42d4c957f2dn);
const cityOf = (user: number): string => CITIES[user % CITY_COUNT]!;
const pointsOf = (user: number): number => (user * 7919) % 1000;

function* chunks(count: number, lineOf: (row: number) => string, onRows: (rows: number) => void): Generator<string> {
  for (let start = 0; start < count; start += ROWS_PER_CHUNK) {
    const end = Math.min(count, start + ROWS_PER_CHUNK);
    let text = '';
    for (let row = start; row < end; row++) text += lineOf(row);
    yield text;
    onRows(end - start);
  }
}

export class ClickData {
  readonly clickCount: number;
  readonly userCount: number;

  constructor(clickCount: number) {
    this.clickCount = clickCount;
    this.userCount = Math.ceil(clickCount / CLICKS_PER_USER);
  }

  /** CSV. */
  users(onRows: (rows: number) => void = () => {}): Generator<string> {
    return chunks(this.userCount, (user) => `${userId(user)},${cityOf(user)},user ${user},${pointsOf(user)}\n`, onRows);
  }

  /** CSV, in no order. Every click has a user. */
  clicks(onRows: (rows: number) => void = () => {}): Generator<string> {
    const [nextUser, random] = [this.#clickingUsers(), seededRandom(2)];
    const pick = (count: number): number => Math.floor(random() * count);
    const lineOf = (user: number): string =>
      `${userId(user)},${DAYS[pick(DAYS.length)]},${cityOf(user)},/item/${pick(100_000)}\n`;
    return chunks(this.clickCount, () => lineOf(nextUser()), onRows);
  }

  /** The sum in `JOIN_QUERY`, worked out without a database. */
  totalPoints(): number {
    const nextUser = this.#clickingUsers();
    let total = 0;
    for (let click = 0; click < this.clickCount; click++) total += pointsOf(nextUser());
    return total;
  }

  #clickingUsers(): () => number {
    const random = seededRandom(1);
    return () => Math.floor(random() * this.userCount);
  }
}

export async function loadCsv(
  endpoint: Endpoint,
  database: string,
  table: string,
  body: Parameters<typeof streamLoad>[4],
): Promise<void> {
  const reply = await streamLoad(endpoint, database, table, { column_separator: ',', strict_mode: 'true' }, body);
  if (reply.Status !== 'Success') throw refused(`The load of ${table} failed: ${reply.Message}`);
}
