/** `npm run load-test`. It fails on a wrong answer, a lost write, an error, a shuffled byte in a colocated join or a leak; never on time. */
import { Command } from 'commander';
import { configEntry, names, wholeNumber } from '#cli/flags/options';
import { type Obstacle, outwait } from '#client/connection/waiting';
import { median, sumOf } from '#shared/collections';
import type { Heartbeat } from '#shared/rpc/api';
import { counted, formatBytes } from '#shared/values/format';
import { type Bench, type SuiteOptions, withBench } from '../bench.ts';
import { publish, type Result } from '../report.ts';
import { faultOf, runStage, type Stage } from './stage.ts';
import { Workload } from './workload.ts';

interface Options extends Pick<SuiteOptions, 'config'> {
  readonly clients: readonly number[];
  readonly seconds: number;
  readonly lastSeconds?: number;
  readonly killEvery?: number;
  readonly rows: number;
  readonly out: string;
}

const WARM_UP_SECONDS = 2;
const DRAIN_TIMEOUT_MS = 20_000;
/** From the middle third of a stage to its last. Heaps grow and shrink by less than this between collections. */
const MAX_MEMORY_GROWTH = 1.25;

function thirdOf({ residentSamples: samples }: Stage, third: number): number {
  return median(samples.slice(Math.floor((samples.length * third) / 3), Math.ceil((samples.length * (third + 1)) / 3)));
}

function resultsOf(clientCount: number, stage: Stage): Result[] {
  const kinds = [...stage.latenciesMs].sort(([a], [b]) => a.localeCompare(b));
  return [['all', kinds.flatMap(([, own]) => own)] as const, ...kinds].map(([contestant, latenciesMs], index) => {
    const sorted = latenciesMs.toSorted((a, b) => a - b);
    const at = (share: number): number | undefined => sorted[Math.ceil(sorted.length * share) - 1];
    const memory = index === 0 ? { middleThirdBytes: thirdOf(stage, 1), lastThirdBytes: thirdOf(stage, 2) } : {};
    const rates = { statements: sorted.length, perSecond: sorted.length / stage.seconds };
    const figures = { ...rates, p50Ms: at(0.5), p95Ms: at(0.95), p99Ms: at(0.99), ...memory };
    return { case: counted(clientCount, 'client'), contestant, figures };
  });
}

/** With no client left, every backend must come to hold nothing for any query. */
async function leftOnBackends({ client }: Bench): Promise<Obstacle> {
  const leaks = (await client.query('SHOW BACKENDS')).flatMap(({ BackendId, Status }) => {
    const { runningQueries, queryMemoryBytes }: Heartbeat = JSON.parse(Status!);
    return runningQueries + queryMemoryBytes === 0
      ? []
      : [`backend ${BackendId} still holds ${runningQueries} queries and ${queryMemoryBytes} bytes`];
  });
  return leaks.join('; ');
}

async function loadTest(
  bench: Bench,
  { clients, seconds, lastSeconds = seconds, killEvery, rows, out }: Options,
): Promise<string[]> {
  const workload = new Workload(rows);
  await workload.load(bench);
  const faults = [...(await runStage(bench, workload, Math.max(...clients), WARM_UP_SECONDS)).faults];
  const results: Result[] = [];
  let killCount = 0;
  for (const [index, clientCount] of clients.entries()) {
    const isLast = index === clients.length - 1;
    const stage = await runStage(bench, workload, clientCount, isLast ? lastSeconds : seconds, killEvery);
    killCount += stage.killCount;
    results.push(...resultsOf(clientCount, stage));
    faults.push(...stage.faults);
    const [middle, last] = [thirdOf(stage, 1), thirdOf(stage, 2)];
    if (isLast && last > middle * MAX_MEMORY_GROWTH)
      faults.push(`the cluster's memory grew from ${formatBytes(middle)} to ${formatBytes(last)}`);
  }
  const total = workload.lastStep();
  const loss = faults.length === 0 && (await faultOf(bench.client, total));
  if (loss) faults.push(`${total.sql} ${loss}`);
  const leak = await outwait(() => leftOnBackends(bench), DRAIN_TIMEOUT_MS);
  if (leak) faults.push(leak);

  const totals = results.filter(({ contestant }) => contestant === 'all').map(({ figures }) => figures!);
  const rates = totals.map(({ perSecond }) => Number(perSecond));
  const notes = [
    `Three BEs; ${rows} orders. Memory is the median resident size of the FE and ${killEvery ? 'the BE that is never killed' : 'the BEs'} together.`,
    ...(killEvery ? [`A backend was killed and restarted ${counted(killCount, 'time')}.`] : []),
    `The last stage ran at ${(rates.at(-1)! / Math.max(...rates)).toFixed(2)} × the best throughput.`,
    `${sumOf(totals, ({ statements }) => Number(statements))} statements were checked: ${faults.length} faults.`,
  ];
  await publish('load-test', out, {
    title: 'Mixed joins and inserts from many clients',
    results,
    notes,
    charted: 'perSecond',
  });
  return faults;
}

const duration = wholeNumber(1, 86_400);
const options = new Command('npm run load-test --')
  .option(
    '--clients <list>',
    'the client count of each stage',
    (text) => names(text).map(wholeNumber(1, 1000)),
    [1, 4, 16, 64],
  )
  .option('--seconds <n>', 'of each stage', duration, 20)
  .option('--last-seconds <n>', 'of the last stage, if it is to differ', duration)
  .option('--kill-every <n>', 'kill and restart a backend, this many seconds after the last was repaired', duration)
  .option('--rows <n>', 'how many orders', wholeNumber(1000, 20_000_000), 500_000)
  .option('--config <key=value>', 'a setting of the FE; may be repeated', configEntry)
  .option('--out <dir>', 'where the table, the JSON and the chart go', 'bench-results')
  .parse()
  .opts<Options>();

process.once('SIGINT', () => process.exit(1));
const faults = await withBench(options, (bench) => loadTest(bench, options));
for (const fault of faults) console.error(`FAULT: ${fault}`);
process.exitCode = faults.length === 0 ? 0 : 1;
