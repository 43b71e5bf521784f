/** `npm run bench -- SUITE`. docs/performance.md describes the suites. */
import { Command } from 'commander';
import { DEFAULT_HTTP_PORT, DEFAULT_QUERY_PORT } from '#cli/commands/default-address';
import { configEntry, port, wholeNumber } from '#cli/flags/options';
import { catalog } from './catalog.ts';
import { compaction } from './compaction.ts';
import { functions } from './functions/suite.ts';
import { joins } from './joins.ts';
import { load } from './load.ts';
import { peers } from './peers.ts';
import { publish, type Report } from './report.ts';
import { results } from './results.ts';
import { scale } from './scale.ts';
import { spill } from './spill.ts';
import { startup } from './startup.ts';
import { tpcds } from './tpcds.ts';
import { tpch } from './tpch.ts';
import { warehouse } from './warehouse.ts';

const program = new Command('npm run bench --');
const count = wholeNumber(1, 1e9);
const ONLY = [
  '--only <pattern>',
  'run only the cases whose names match',
  (text: string) => new RegExp(text, 'i'),
] as const;

function suite(name: string, description: string, rounds: number, run: (command: Command) => Promise<Report>): Command {
  const command = program
    .command(name, { isDefault: name === 'peers' })
    .description(description)
    .option('--rounds <n>', 'timed runs of each contestant', count, rounds)
    .option('--config <key=value>', 'a setting of the FE; may be repeated', configEntry)
    .option('--out <dir>', 'where the table, the JSON and the chart go', 'bench-results');
  return command.action(async () => publish(name, command.opts().out, await run(command)));
}

suite('peers', 'joins by each strategy, against DuckDB', 9, (command) => peers(command.opts()))
  .option('--rows <n>', 'of the larger table', count, 10_000_000)
  .option(...ONLY);

suite('joins', 'the four strategies by rows, BEs, buckets, width, skew and link speed', 5, (command) => {
  const { host, queryPort, httpPort, user } = command.opts();
  return joins({
    ...command.opts<Parameters<typeof joins>[0]>(),
    endpoint: host && { host, queryPort, httpPort, user },
  });
})
  .option('--rows <n>', 'of the larger table in the base case', count, 4_000_000)
  .option(...ONLY)
  .option('--host <host>', 'run on this server, which may be Doris, in a database of its own')
  .option('--query-port <port>', 'its MySQL port', port, DEFAULT_QUERY_PORT)
  .option('--http-port <port>', 'its HTTP port', port, DEFAULT_HTTP_PORT)
  .option('--user <user>', 'its user; the password is COLO_PASSWORD', 'root');

suite('tpch', 'the 22 TPC-H queries, against DuckDB', 7, (command) => tpch(command.args[0]!, command.opts()))
  .argument('<dir>', 'a folder made by scripts/generate-tpch')
  .option(...ONLY);

suite('tpcds', 'the 99 TPC-DS queries, against DuckDB', 3, (command) => tpcds(command.args[0]!, command.opts()))
  .argument('<dir>', 'a folder with schema.sql, data/TABLE.parquet and queries/NAME.sql')
  .option(...ONLY);

suite('functions', 'every function, aggregate and window, against DuckDB', 3, (command) => functions(command.opts()))
  .option('--rows <n>', 'of the table', count, 2_000_000)
  .option('--everyday', 'run only the everyday cases')
  .option(...ONLY);

suite('scale', "a colocated join's time and memory at two sizes", 7, (command) => scale(command.opts())).option(
  '--rows <n>',
  'clicks at the smaller size',
  count,
  5_000_000,
);

suite('spill', 'a join, a GROUP BY, a sort and a rebuild under a tenth of their memory', 5, (command) =>
  spill(command.opts()),
)
  .option('--rows <n>', 'of the table', count, 4_000_000)
  .option(...ONLY);

suite('results', "the FE's memory while a large result goes out", 1, (command) => results(command.opts())).option(
  '--rows <n>',
  'of the middle-sized result',
  count,
  1_000_000,
);

suite('startup', '`colo up` until the first answer, and idle memory', 9, (command) => startup(command.opts()));

suite('load', 'loading the clicks as CSV, Parquet and Arrow, against DuckDB', 3, (command) => load(command.opts()))
  .option('--rows <n>', 'how many clicks; CSV is also loaded at a tenth of this', count, 10_000_000)
  .option(...ONLY);

suite('compaction', 'a scan after many single-row inserts, against the same rows loaded at once', 51, (command) =>
  compaction(command.opts()),
).option('--rows <n>', 'how many inserts', count, 2000);

suite('catalog', "the FE's processor time with many tablets: to repair, idle, and for an insert", 200, (command) =>
  catalog(command.opts()),
)
  .option('--tablets <n>', 'of the large table', wholeNumber(1, 1e6), 256_000)
  .option('--repaired-tablets <n>', 'of the larger repair', wholeNumber(1000, 400_000), 4000)
  .option('--idle-seconds <n>', 'how long the idle FE is watched', count, 10)
  .option(...ONLY);

suite('warehouse', 'the design tools on a thousand tables with daily partitions', 1, (command) =>
  warehouse(command.opts()),
)
  .option('--tables <n>', 'how many tables, and how many queries', wholeNumber(3, 1e5), 1000)
  .option('--backends <n>', 'how many BEs to plan for', wholeNumber(6, 5000), 200)
  .option(...ONLY);

// Exiting removes the scratch files, and a cluster never outlives its launcher.
process.once('SIGINT', () => process.exit(1));
await program.parseAsync();
