/** `colo drill`: what a dead backend, and then a new one, do to a running join. */
import { setTimeout as delay } from 'node:timers/promises';
import { IncompleteCounters, joinStrategies, SqlClient } from '#client/connection/sql-client';
import { DEFAULT_BACKEND_COUNT, type LocalCluster, withThrowawayCluster } from '#client/launcher/launcher';
import { sumOf } from '#shared/collections';
import { refused } from '#shared/errors';
import { formatBytes } from '#shared/values/format';
import { ClickData, clickSchema, JOIN_QUERY, loadCsv } from '../demo/click-data.ts';

export interface DrillOptions {
  readonly rows: number;
  readonly json?: boolean;
}

interface Moment {
  readonly seconds: number;
  readonly event: string;
  readonly isStable: boolean;
  readonly errorMsg: string;
  readonly strategy: string;
  readonly shuffleBytes: number;
  readonly copiedBytes: number;
}

const DATABASE = 'drill';
const RELOCATE_DELAY_SECONDS = 3;
const SAMPLE_INTERVAL_MS = 50;
const PHASE_MS = 1000;
const RECOVERY_TIMEOUT_MS = 300_000;

const timelineRow = (...cells: string[]): string =>
  `${cells[0]!.padStart(7)}  ${cells[1]!.padEnd(9)}${cells[2]!.padEnd(16)}${cells[3]!.padStart(9)}${cells[4]!.padStart(10)}  ${cells[5]}`.trimEnd();

/** Runs the join again and again, checks each answer, and notes every change. */
class Observer {
  readonly timeline: Moment[] = [];
  checkedAnswers = 0;
  expected: [count: number, points: number];
  readonly #client: SqlClient;
  readonly #onMoment: (moment: Moment) => void;
  readonly #startMs = performance.now();

  constructor(client: SqlClient, expected: [number, number], onMoment: (moment: Moment) => void) {
    this.#client = client;
    this.expected = expected;
    this.#onMoment = onMoment;
  }

  /** Notes `event`, and watches for at least a moment and until `isDone`. */
  async watch(event: string, isDone: (moment: Moment) => boolean = () => true): Promise<void> {
    const startMs = performance.now();
    for (let pending = event; ; await delay(SAMPLE_INTERVAL_MS)) {
      const moment = await this.#sample(pending);
      if (!moment) continue;
      const last = this.timeline.at(-1);
      if (
        pending !== '' ||
        last?.isStable !== moment.isStable ||
        last.errorMsg !== moment.errorMsg ||
        last.copiedBytes !== moment.copiedBytes
      ) {
        this.timeline.push(moment);
        this.#onMoment(moment);
      }
      pending = '';
      if (performance.now() - startMs > PHASE_MS && isDone(moment)) return;
      if (performance.now() - startMs > RECOVERY_TIMEOUT_MS)
        throw refused(`The group did not recover: ${moment.errorMsg}`);
    }
  }

  /** Undefined if a backend was lost or the group's stability changed meanwhile: the figures would mislead. */
  async #sample(event: string): Promise<Moment | undefined> {
    const client = this.#client;
    const readGroup = async () => (await client.query("SHOW PROC '/colocation_group'"))[0]!;
    const before = await readGroup();
    const strategy = joinStrategies(await client.explain(JOIN_QUERY)).join();
    const answer = Object.values((await client.query(JOIN_QUERY))[0]!);
    if (answer.join() !== this.expected.join())
      throw refused(`Wrong answer: ${answer.join(', ')}, not ${this.expected.join(', ')}`);
    this.checkedAnswers++;
    const counters = await client.counters().catch((error) => {
      if (!(error instanceof IncompleteCounters)) throw error;
    });
    if (!counters) return undefined;
    const shuffleBytes = counters.shuffle_bytes!;
    const copiedBytes = sumOf(
      await client.query('SHOW BACKENDS'),
      (backend) => (JSON.parse(backend.Status!) as { copiedBytes: number }).copiedBytes,
    );
    const { IsStable, ErrorMsg } = await readGroup();
    const seconds = Math.round((performance.now() - this.#startMs) / 100) / 10;
    return IsStable === before.IsStable
      ? { seconds, event, isStable: IsStable === 'true', errorMsg: ErrorMsg!, strategy, shuffleBytes, copiedBytes }
      : undefined;
  }
}

async function rehearse(cluster: LocalCluster, client: SqlClient, { rows, json }: DrillOptions): Promise<void> {
  const { endpoint } = cluster;
  const data = new ClickData(rows);
  for (const sql of [`CREATE DATABASE ${DATABASE}`, `USE ${DATABASE}`, ...clickSchema(DEFAULT_BACKEND_COUNT)])
    await client.query(sql);
  await loadCsv(endpoint, DATABASE, 'user_live', data.users());
  await loadCsv(endpoint, DATABASE, 'click', data.clicks());

  const say = (line: string): void => (json ? undefined : console.log(line));
  say(`${JOIN_QUERY}\n\n${timelineRow('time', 'IsStable', 'join', 'shuffled', 'copied', '')}`);
  const observer = new Observer(
    client,
    [rows, data.totalPoints()],
    ({ seconds, isStable, strategy, shuffleBytes, copiedBytes, event, errorMsg }) => {
      say(
        timelineRow(
          `${seconds.toFixed(1)} s`,
          String(isStable),
          strategy,
          formatBytes(shuffleBytes),
          formatBytes(copiedBytes),
          event,
        ),
      );
      if (errorMsg !== '') say(`${' '.repeat(9)}ErrorMsg: ${errorMsg}`);
    },
  );
  await observer.watch('three backends, three replicas');

  const victimId = cluster.backends[0]!.id;
  await cluster.stopBackend(victimId, 'SIGKILL');
  await observer.watch(`backend ${victimId} is killed; the others have every bucket`);

  await client.query("INSERT INTO user_live VALUES (0, 'oslo', 'newcomer', 1)");
  await client.query("INSERT INTO click VALUES (0, '2022-06-01', 'oslo', '/')");
  observer.expected = [observer.expected[0] + 1, observer.expected[1] + 1];
  await observer.watch('a write misses the dead replica', (moment) => moment.errorMsg.includes('add a backend'));

  const { id } = await cluster.addBackend();
  await observer.watch(`backend ${id} is added`, (moment) => moment.isStable && moment.errorMsg === '');
  say(
    `\nAll ${observer.checkedAnswers} answers were right. A dead backend kept its buckets for ${RELOCATE_DELAY_SECONDS} s here; in Doris that is 30 minutes.`,
  );
  if (json)
    console.log(
      JSON.stringify({ query: JOIN_QUERY, checkedAnswers: observer.checkedAnswers, timeline: observer.timeline }),
    );
}

export async function drill(options: DrillOptions): Promise<void> {
  console.error(`Starting one FE and ${DEFAULT_BACKEND_COUNT} BEs, and loading ${options.rows} clicks`);
  const config = [['colocate_group_relocate_delay_second', String(RELOCATE_DELAY_SECONDS)] as const];
  await withThrowawayCluster({ config }, async (cluster) => {
    const client = await SqlClient.connect(cluster.endpoint);
    await rehearse(cluster, client, options).finally(() => client.close());
  });
}
