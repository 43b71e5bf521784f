/**
 * `npm run chaos`: kills, pauses and restarts real processes, and mixes up their folders, under writers and readers.
 *
 * A writer retries each batch under one label until it is acknowledged. Every answer that a reader gets must then
 * hold each batch whole and once, and every batch that was acknowledged before the query began. `chaos-ledger.ts` does
 * the same for the statements that change rows, and `chaos-days.ts` for those that change definitions.
 */
import { setTimeout as delay } from 'node:timers/promises';
import { Command } from 'commander';
import { wholeNumber } from '#cli/flags/options';
import { type Endpoint, SqlClient, type TextRow } from '#client/connection/sql-client';
import { streamLoad } from '#client/connection/stream-load';
import { LocalCluster, stopOnSignals } from '#client/launcher/launcher';
import { range, seededRandom } from '#shared/collections';
import { messageOf } from '#shared/errors';
import { STRATEGY_SETTINGS } from '#shared/plan/strategies';
import { DAYS_QUERY, Days, daysSql } from './chaos-days.ts';
import { type Clients, Faults } from './chaos-faults.ts';
import { LEDGER_QUERY, Ledger, ledgerSql } from './chaos-ledger.ts';

const DATABASE = 'chaos';
const KEYS = range(40);
const BACKEND_COUNT = 4;
const SETTLE_TIMEOUT_MS = 120_000;
const LAYOUT = 'DISTRIBUTED BY HASH(k) BUCKETS 6 PROPERTIES ("replication_num" = "3", "colocate_with" = "g")';
const QUERY =
  'SELECT e.batch, count(*) AS n, sum(w.weight) AS total FROM events e JOIN weights w ON e.k = w.k GROUP BY e.batch';
const WHOLE_BATCH = `${KEYS.length} ${KEYS.reduce((total, k) => total + k * k, 0)}`;
const CONFIG = {
  colocate_group_relocate_delay_second: 2,
  heartbeat_interval_second: 0.2,
  tablet_checker_interval_ms: 200,
};

async function until(what: string, isTrue: () => boolean | Promise<boolean>): Promise<void> {
  const deadlineMs = Date.now() + SETTLE_TIMEOUT_MS;
  while (!(await isTrue())) {
    if (Date.now() > deadlineMs) throw new Error(`gave up waiting until ${what}`);
    await delay(50);
  }
}

class Workload implements Clients {
  readonly acknowledged = new Set<number>();
  readonly counts = { answers: 0, failedQueries: 0, retriedWrites: 0 };
  readonly violations: string[] = [];
  readonly ledger: Ledger;
  readonly days = new Days(KEYS.length);
  isStopping = false;
  readonly #endpoint: Endpoint;
  #nextBatch = 0;
  #isPaused = false;
  #writingCount = 0;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.ledger = new Ledger(endpoint, DATABASE, KEYS, (sql) => this.execute(sql));
  }

  async withClient<T>(use: (client: SqlClient) => Promise<T>): Promise<T> {
    const client = await SqlClient.connect(this.#endpoint, DATABASE);
    return use(client).finally(() => client.close());
  }

  execute(sql: string): Promise<unknown> {
    return this.withClient((client) => client.query(sql));
  }

  violation(text: string): void {
    this.violations.push(text);
  }

  untilWritten(): Promise<void> {
    const batch = this.#nextBatch;
    return until('a write is acknowledged', () => this.acknowledged.has(batch));
  }

  untilStable(): Promise<void> {
    return until('the group is stable', async () => {
      const [group] = await this.withClient((client) => client.query("SHOW PROC '/colocation_group'"));
      return group!.IsStable === 'true';
    });
  }

  async paused(work: () => Promise<void>): Promise<void> {
    this.#isPaused = true;
    await until('the writers pause', () => this.#writingCount === 0);
    await work();
    this.#isPaused = false;
  }

  async write(isStreamLoad: boolean): Promise<void> {
    while (!this.isStopping) {
      const batch = this.#nextBatch++;
      await this.#untilAcknowledged(() => (isStreamLoad ? this.#load(batch) : this.#insert(batch)));
      this.acknowledged.add(batch);
      await delay(30);
    }
  }

  change(): Promise<void> {
    return this.#takeSteps(this.ledger, (step) => this.ledger.take(step));
  }

  redefine(): Promise<void> {
    return this.#takeSteps(this.days, (step) => this.withClient((client) => this.days.take(step, client)));
  }

  async read(): Promise<void> {
    for (let turn = 0; !this.isStopping; turn++) {
      if (
        !(await this.check(STRATEGY_SETTINGS[turn % STRATEGY_SETTINGS.length]!).catch((error) => this.#tolerate(error)))
      )
        this.counts.failedQueries++;
    }
  }

  async check(strategy: string): Promise<true> {
    const expected = [...this.acknowledged];
    const ask = (sql: string): Promise<TextRow[]> =>
      this.withClient((client) =>
        client.query(sql.replace('SELECT', `SELECT /*+ SET_VAR(colo_join_strategy = '${strategy}') */`)),
      );
    const rows = await ask(QUERY);
    const found = new Set(rows.map((row) => Number(row.batch)));
    const broken = rows.find((row) => `${row.n} ${row.total}` !== WHOLE_BATCH);
    const lost = expected.find((batch) => !found.has(batch));
    if (broken || found.size < rows.length)
      this.violations.push(`by ${strategy}, a batch is partial or doubled: ${JSON.stringify(broken)}`);
    if (lost !== undefined) this.violations.push(`by ${strategy}, the acknowledged batch ${lost} is missing`);
    for (const [writer, sql] of [
      [this.ledger, LEDGER_QUERY],
      [this.days, DAYS_QUERY],
    ] as const) {
      const step = writer.acknowledged;
      const problem = writer.problemIn(await ask(sql), step);
      if (problem) this.violations.push(`by ${strategy}, ${problem}`);
    }
    this.counts.answers++;
    return true;
  }

  async #takeSteps(writer: { acknowledged: number }, take: (step: number) => Promise<true>): Promise<void> {
    for (let step = 0; !this.isStopping; step++) {
      await this.#untilAcknowledged(() => take(step));
      writer.acknowledged = step;
      await delay(30);
    }
  }

  async #untilAcknowledged(write: () => Promise<boolean>): Promise<void> {
    for (;;) {
      while (this.#isPaused) await delay(20);
      this.#writingCount++;
      const writing = write().catch((error) => this.#tolerate(error));
      if (await writing.finally(() => this.#writingCount--)) return;
      this.counts.retriedWrites++;
    }
  }

  async #load(batch: number): Promise<boolean> {
    const reply = await streamLoad(
      this.#endpoint,
      DATABASE,
      'events',
      { label: `batch_${batch}` },
      KEYS.map((k) => `${k}\t${batch}\n`),
    );
    if (reply.Status === 'Success' || Reflect.get(reply, 'ExistingJobStatus') === 'FINISHED') return true;
    throw new Error(reply.Message);
  }

  async #insert(batch: number): Promise<boolean> {
    try {
      await this.withClient((client) =>
        client.query(`INSERT INTO events WITH LABEL batch_${batch} VALUES ${KEYS.map((k) => `(${k}, ${batch})`)}`),
      );
      return true;
    } catch (error) {
      // Only Stream Load tells a finished label from a running one.
      if (messageOf(error).includes('already been used')) return this.#load(batch);
      throw error;
    }
  }

  /** A clear failure is allowed while nodes are down; a crash of the code is not. */
  async #tolerate(error: unknown): Promise<false> {
    if (messageOf(error).includes('Internal error')) this.violations.push(messageOf(error));
    await delay(50);
    return false;
  }
}

async function chaos({ faults, seed }: { faults: number; seed: number }): Promise<void> {
  const cluster = new LocalCluster({
    backends: BACKEND_COUNT,
    // An FE on an old folder logs an error, as it should.
    logLevel: 'fatal',
    config: Object.entries(CONFIG).map(([key, value]) => [key, String(value)]),
  });
  stopOnSignals(cluster, () => 1);
  await cluster.start();
  const { endpoint } = cluster;
  const workload = new Workload(endpoint);
  const injector = new Faults(cluster, workload, seededRandom(seed));
  try {
    const client = await SqlClient.connect(endpoint);
    const tables = [
      `CREATE TABLE events (k INT, batch INT) ${LAYOUT}`,
      `CREATE TABLE weights (k INT, weight INT) UNIQUE KEY(k) ${LAYOUT}`,
      ledgerSql(LAYOUT),
      daysSql(LAYOUT),
    ];
    for (const sql of [
      `CREATE DATABASE ${DATABASE}`,
      `USE ${DATABASE}`,
      ...tables,
      `INSERT INTO weights VALUES ${KEYS.map((k) => `(${k}, ${k * k})`)}`,
    ])
      await client.query(sql);
    client.close();

    const workers = Promise.all([
      workload.write(true),
      workload.write(false),
      workload.change(),
      workload.redefine(),
      workload.read(),
      workload.read(),
    ]);
    await injector.inject(faults);
    workload.isStopping = true;
    const settle = async (): Promise<void> => {
      await workers;
      await workload.untilStable();
      for (const strategy of STRATEGY_SETTINGS) await workload.check(strategy);
    };
    await Promise.race([
      settle(),
      delay(SETTLE_TIMEOUT_MS, undefined, { ref: false }).then(() =>
        workload.violations.push('the cluster did not settle'),
      ),
    ]);
  } catch (error) {
    workload.violation(messageOf(error));
  } finally {
    await cluster.stop();
  }
  console.log(
    JSON.stringify({
      faults,
      seed,
      batches: workload.acknowledged.size,
      steps: workload.ledger.acknowledged + 1,
      definitionSteps: workload.days.acknowledged + 1,
      ...workload.counts,
      injected: injector.counts,
      violations: workload.violations.slice(0, 20),
    }),
  );
  process.exit(workload.violations.length > 0 ? 1 : 0);
}

await new Command('npm run chaos --')
  .option('--faults <n>', 'how many kills, pauses, restarts and slips with folders', wholeNumber(1, 100_000), 200)
  .option('--seed <n>', 'chooses the faults', wholeNumber(0, 2 ** 31), 1)
  .action(chaos)
  .parseAsync();
