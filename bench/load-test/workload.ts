/** The load test's tables and statements. Every answer is worked out here, without a database. */
import { loadCsv } from '#cli/demo/click-data';
import { range, seededRandom, sumOf } from '#shared/collections';
import type { Bench, Rows } from '../bench.ts';

export interface Step {
  readonly kind: string;
  readonly sql: string;
  readonly expected: Rows;
  readonly mustStayLocal?: boolean;
}

const ORDERS_PER_USER = 10;
const REGIONS = 5;
const ROWS_PER_INSERT = 10;
const pointsOf = (user: number): number => (user * 7919) % 1000;
const answer = (...numbers: number[]): Rows => [numbers.map(String)];

export class Workload {
  readonly #userCount: number;
  /** The user of each order, by its id. */
  readonly #orders: readonly number[];
  /** For each user, the orders of all users before it, and their points. */
  readonly #before = [{ orders: 0, points: 0 }];
  readonly #regionPoints = range(REGIONS).map(() => 0);
  readonly #inserted = { rows: 0, userIds: 0 };
  #clientCount = 0;

  constructor(orderCount: number) {
    const random = seededRandom(1);
    this.#userCount = Math.ceil(orderCount / ORDERS_PER_USER);
    this.#orders = range(orderCount).map(() => Math.floor(random() * this.#userCount));
    const counts = new Int32Array(this.#userCount);
    for (const user of this.#orders) counts[user]!++;
    for (const [user, count] of counts.entries()) {
      const { orders, points } = this.#before[user]!;
      this.#before.push({ orders: orders + count, points: points + count * pointsOf(user) });
      this.#regionPoints[user % REGIONS]! += count * pointsOf(user);
    }
  }

  async load({ client, endpoint, database }: Bench): Promise<void> {
    const layout =
      "DISTRIBUTED BY HASH(user_id) BUCKETS 6 PROPERTIES ('replication_num' = '3', 'colocate_with' = 'by_user')";
    await client.query(`CREATE TABLE users (user_id INT, region VARCHAR(8), points INT) UNIQUE KEY(user_id) ${layout}`);
    await client.query(`CREATE TABLE orders (user_id INT, order_id INT) ${layout}`);
    await client.query(`CREATE TABLE visits (client INT, user_id INT) ${layout}`);
    const users = range(this.#userCount).map((user) => `${user},r${user % REGIONS},${pointsOf(user)}\n`);
    await loadCsv(endpoint, database, 'users', [users.join('')]);
    await loadCsv(endpoint, database, 'orders', [this.#orders.map((user, order) => `${user},${order}\n`).join('')]);
  }

  /** Once every client has ended: no acknowledged insert is lost, and none counts twice. */
  lastStep(): Step {
    const sql = 'SELECT count(*), coalesce(sum(user_id), 0) FROM visits';
    return { kind: 'all inserts', sql, expected: answer(this.#inserted.rows, this.#inserted.userIds) };
  }

  /** One client's statements, which must all be run. It must see every visit that it has inserted, and no other. */
  *steps(goesOn: () => boolean): Generator<Step, undefined> {
    const client = this.#clientCount++;
    const random = seededRandom(client + 2);
    const anyUser = (): number => Math.floor(random() * this.#userCount);
    const totals = (table: string, hint = ''): string =>
      `SELECT count(*), coalesce(sum(u.points), 0) FROM ${table} t JOIN ${hint} users u ON t.user_id = u.user_id`;
    const ofUsers = (hint?: string): Pick<Step, 'sql' | 'expected'> => {
      const [first, end] = [anyUser(), anyUser()].sort((a, b) => a - b) as [number, number];
      const [from, to] = [this.#before[first]!, this.#before[end]!];
      const sql = `${totals('orders', hint)} WHERE u.user_id >= ${first} AND u.user_id < ${end}`;
      return { sql, expected: answer(to.orders - from.orders, to.points - from.points) };
    };
    let [visits, points] = [0, 0];
    const makers: (() => Step)[] = [
      () => ({ kind: 'colocated join', mustStayLocal: true, ...ofUsers() }),
      () => ({ kind: 'broadcast join', ...ofUsers('[broadcast]') }),
      () => {
        const { sql, expected } = ofUsers('[shuffle]');
        const hint = '/*+ SET_VAR(disable_colocate_plan = true, enable_bucket_shuffle_join = false) */';
        return { kind: 'shuffled join', sql: sql.replace('SELECT', `SELECT ${hint}`), expected };
      },
      () => ({
        kind: 'grouped join',
        sql: 'SELECT region, sum(points) FROM orders JOIN users USING (user_id) GROUP BY region ORDER BY region',
        expected: this.#regionPoints.map((total, region) => [`r${region}`, String(total)]),
      }),
      () => {
        const users = range(ROWS_PER_INSERT).map(anyUser);
        visits += users.length;
        this.#inserted.rows += users.length;
        this.#inserted.userIds += sumOf(users, (user) => user);
        points += sumOf(users, pointsOf);
        return {
          kind: 'insert',
          sql: `INSERT INTO visits VALUES ${users.map((user) => `(${client}, ${user})`)}`,
          expected: [],
        };
      },
      () => ({
        kind: 'join of own inserts',
        mustStayLocal: true,
        sql: `${totals('visits')} WHERE t.client = ${client}`,
        expected: answer(visits, points),
      }),
    ];
    while (goesOn()) yield makers[Math.floor(random() * makers.length)]!();
  }
}
