/**
 * The part of the chaos run that changes rows. One writer takes a UNIQUE table through numbered steps, each by another
 * kind of statement, and repeats a step until it is acknowledged. A reader must find the table as one step left it.
 */
import type { Endpoint, TextRow } from '#client/connection/sql-client';
import { streamLoad } from '#client/connection/stream-load';
import { basicAuthorization } from '#shared/net/access';
import { hostPort } from '#shared/net/listen';

const KINDS = ['overwrite', 'update', 'partialInsert', 'twoPhaseLoad', 'deleteUsing', 'merge'] as const;
const CHANGED_COLUMNS = ['step', 'tags', 'attrs', 'info', 'doc', 'bits'];

export const ledgerSql = (layout: string): string =>
  `CREATE TABLE ledger (k INT, id BIGINT NOT NULL AUTO_INCREMENT, weight INT, twice INT AS (2 * step), step INT,
    tags ARRAY<INT>, attrs MAP<STRING, INT>, info STRUCT<k: INT, step: INT>, doc JSON, bits BITMAP)
  UNIQUE KEY(k) ${layout.replace('PROPERTIES (', 'PROPERTIES ("function_column.sequence_col" = "step", ')}`;

export const LEDGER_QUERY = `SELECT step, count(*) AS n, count(DISTINCT id) AS ids,
    sum(l.weight = w.weight AND twice = 2 * step AND tags[1] = l.k AND tags[2] = step AND attrs['step'] = step
      AND struct_element(info, 'step') = step AND json_extract_int(doc, '$.step') = step AND bitmap_contains(bits, step)) AS whole
  FROM ledger l JOIN weights w ON l.k = w.k GROUP BY step`;

/** For `CHANGED_COLUMNS`, of the key `k`. */
const valuesAt = (step: number, k: string): string[] => [
  `${step}`,
  `array(${k}, ${step})`,
  `map('step', ${step})`,
  `named_struct('k', ${k}, 'step', ${step})`,
  `json_object('step', ${step})`,
  `to_bitmap(${step})`,
];

export class Ledger {
  /** The latest step that was acknowledged. */
  acknowledged = -1;
  readonly #endpoint: Endpoint;
  readonly #database: string;
  readonly #keys: readonly number[];
  readonly #execute: (sql: string) => Promise<unknown>;

  constructor(
    endpoint: Endpoint,
    database: string,
    keys: readonly number[],
    execute: (sql: string) => Promise<unknown>,
  ) {
    this.#endpoint = endpoint;
    this.#database = database;
    this.#keys = keys;
    this.#execute = execute;
  }

  /** Throws if the step may not have been taken. Taking it twice does no harm. */
  async take(step: number): Promise<true> {
    const [columns, values] = [CHANGED_COLUMNS.join(), valuesAt(step, 'w.k')];
    const assignments = CHANGED_COLUMNS.map((name, index) => `${name} = ${values[index]}`).join();
    const statements = {
      overwrite: `INSERT OVERWRITE TABLE ledger (k, weight, ${columns}) SELECT k, weight, ${values} FROM weights w`,
      update: `UPDATE ledger l SET ${assignments} FROM weights w WHERE l.k = w.k`,
      partialInsert: `INSERT /*+ SET_VAR(enable_unique_key_partial_update = true) */ INTO ledger (k, ${columns})
        SELECT k, ${values} FROM weights w`,
      deleteUsing: 'DELETE FROM ledger l USING weights w WHERE l.k = w.k AND w.weight % 2 = 1',
      merge: `MERGE INTO ledger l USING weights w ON l.k = w.k WHEN MATCHED THEN UPDATE SET ${assignments}
        WHEN NOT MATCHED THEN INSERT (k, weight, ${columns}) VALUES (w.k, w.weight, ${values})`,
    };
    const kind = KINDS[step % KINDS.length]!;
    await (kind === 'twoPhaseLoad' ? this.#load(step) : this.#execute(statements[kind]));
    return true;
  }

  /** What is wrong with an answer to `LEDGER_QUERY` that was asked after step `least` was acknowledged. */
  problemIn(rows: readonly TextRow[], least: number): string | undefined {
    const [row, other] = rows;
    if (!row) return least < 0 ? undefined : 'the ledger is empty';
    const isHalved = Number(row.n) === this.#keys.length / 2;
    const step = Number(row.step) + Number(isHalved);
    const isWhole = isHalved ? KINDS[step % KINDS.length] === 'deleteUsing' : Number(row.n) === this.#keys.length;
    if (other || !isWhole || row.ids !== row.n || row.whole !== row.n)
      return `no step leaves the ledger so: ${JSON.stringify(rows)}`;
    return step < least ? `the ledger is at step ${step}, but step ${least} was acknowledged` : undefined;
  }

  async #load(step: number): Promise<void> {
    const { host, httpPort, user } = this.#endpoint;
    const label = `step_${step}`;
    const derived = valuesAt(step, 'cast(k AS INT)').map((value, index) => `${CHANGED_COLUMNS[index]} = ${value}`);
    const headers = { label, two_phase_commit: 'true', partial_columns: 'true', columns: `k, ${derived}` };
    const reply = await streamLoad(this.#endpoint, this.#database, 'ledger', headers, [this.#keys.join('\n')]);
    if (reply.Status === 'Fail') throw new Error(reply.Message);
    const response = await fetch(`http://${hostPort(host, httpPort)}/api/${this.#database}/_stream_load_2pc`, {
      method: 'PUT',
      headers: { label, txn_operation: 'commit', authorization: basicAuthorization(user) },
    });
    const { status, msg } = (await response.json()) as { status: string; msg: string };
    if (status !== 'Success' && !msg.includes('already visible')) throw new Error(msg);
  }
}
