/**
 * The part of the chaos run that changes definitions. For one day after another, a writer adds and fills a partition,
 * takes a column through its life, rebuilds the table and drops an old partition. A reader must find each day whole.
 */
import type { SqlClient, TextRow } from '#client/connection/sql-client';
import { groupBy } from '#shared/collections';

const KEPT_DAYS = 2;
const ADDED_VALUE = '7';

export const daysSql = (layout: string): string =>
  `CREATE TABLE days (k INT, day INT NOT NULL, weight INT) DUPLICATE KEY(k, day) PARTITION BY LIST(day) () ${layout}`;

export const DAYS_QUERY = 'SELECT d.*, w.weight AS expected FROM days d JOIN weights w ON d.k = w.k';

/** The statements that a step still needs, given the types of the table's columns. So taking it twice does no harm. */
type Step = (day: number, types: ReadonlyMap<string, string>) => readonly string[];

const alterIf = (isNeeded: boolean, change: string): string[] => (isNeeded ? [`ALTER TABLE days ${change}`] : []);

const STEPS: readonly Step[] = [
  (day) => [
    `ALTER TABLE days ADD PARTITION IF NOT EXISTS p${day} VALUES IN (${day})`,
    `INSERT OVERWRITE TABLE days PARTITION (p${day}) SELECT k, ${day}, weight FROM weights`,
  ],
  (_, types) => alterIf(!types.has('added'), `ADD COLUMN added INT DEFAULT '${ADDED_VALUE}'`),
  (_, types) => alterIf(types.get('added') === 'int', `MODIFY COLUMN added BIGINT DEFAULT '${ADDED_VALUE}'`),
  (_, types) => alterIf(types.has('added'), 'RENAME COLUMN added renamed'),
  () => [
    'DROP TABLE IF EXISTS days_new FORCE',
    'CREATE TABLE days_new LIKE days',
    'INSERT INTO days_new SELECT * FROM days',
    "ALTER TABLE days REPLACE WITH TABLE days_new PROPERTIES ('swap' = 'false')",
  ],
  (_, types) => alterIf(types.has('renamed'), 'DROP COLUMN renamed'),
  (day) => alterIf(day >= KEPT_DAYS, `DROP PARTITION IF EXISTS p${day - KEPT_DAYS}`),
];

const dayOf = (step: number): number => Math.floor(step / STEPS.length);

export class Days {
  /** The latest step that was acknowledged. */
  acknowledged = -1;
  readonly #keyCount: number;

  constructor(keyCount: number) {
    this.#keyCount = keyCount;
  }

  /** Throws if the step may not have been taken. */
  async take(step: number, client: SqlClient): Promise<true> {
    const types = new Map((await client.query('DESC days')).map(({ Field, Type }) => [Field!, Type!]));
    // An FE on an old folder describes the table as it once was, and says so.
    const [warning] = await client.query('SHOW WARNINGS');
    if (warning) throw new Error(warning.Message!);
    for (const sql of STEPS[step % STEPS.length]!(dayOf(step), types)) await client.query(sql);
    return true;
  }

  /** What is wrong with an answer to `DAYS_QUERY` that was asked after step `least` was acknowledged. */
  problemIn(rows: readonly TextRow[], least: number): string | undefined {
    const changed = rows.find(
      ({ weight, expected, added = ADDED_VALUE, renamed = ADDED_VALUE }) =>
        weight !== expected || added !== ADDED_VALUE || renamed !== ADDED_VALUE,
    );
    if (changed) return `a row of days has changed: ${JSON.stringify(changed)}`;
    const days = groupBy(rows, ({ day }) => Number(day));
    for (const [day, own] of days) if (own.length !== this.#keyCount) return `day ${day} has ${own.length} rows`;
    const latest = Math.max(-1, ...days.keys());
    if (latest < dayOf(least)) return `the acknowledged day ${dayOf(least)} is missing`;
    return latest > 0 && !days.has(latest - 1) ? `day ${latest - 1} is gone before its time` : undefined;
  }
}
