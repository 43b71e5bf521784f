#!/usr/bin/env node
/** The `colo` command. Each command's code is loaded only when it runs, which keeps `colo up` quick. */
import { Command, CommanderError, Option } from 'commander';
import { messageOf, systemCodeOf } from '#shared/errors';
import { COLO_VERSION } from '#shared/process/version';
import { addDesignCommands } from './flags/design.ts';
import { addDrillCommand } from './flags/drill.ts';
import { addDumpCommands } from './flags/dump.ts';
import { withLoadFlags } from './flags/load.ts';
import { addNodeCommands } from './flags/nodes.ts';
import { asClient, port, wholeNumber, withExample } from './flags/options.ts';

const EXIT_FAILED = 1;
const EXIT_USAGE = 2;

const program = new Command('colo')
  .description("Apache Doris's Colocation Join as a real cluster that starts in a moment")
  .version(COLO_VERSION)
  .exitOverride()
  .showHelpAfterError('Add --help to see the flags.');

withExample(program, 'colo demo', 'colo up', 'colo sql --help');

withExample(program.command('demo'), 'colo demo --rows 5000000 --keep')
  .description('run one join by each strategy on a throwaway cluster, side by side')
  .option('--rows <n>', 'how many clicks; there is one user for every ten', wholeNumber(1, 1e9), 2_000_000)
  .option('--keep', 'leave the cluster running afterwards')
  .option('--json', 'print the results as one line of JSON')
  .option('--host <host>', 'use the running cluster at this address instead, and its database `demo`')
  .option('--query-port <port>', 'the MySQL port', port)
  .option('--http-port <port>', 'the HTTP port', port)
  .action(async (options) => (await import('./commands/demo.ts')).demo(options));

addDrillCommand(program);
addNodeCommands(program);

withExample(
  asClient(program.command('sql')),
  'colo sql -e "SHOW BACKENDS"',
  'colo sql -D shop -f report.sql --format csv > report.csv',
)
  .description('run SQL from -e, -f or stdin, or open a shell')
  .option('-e, --execute <sql>', 'statements to run')
  .option('-f, --file <file>', 'a script to run; it stops at the first error')
  .option('-D, --database <name>', 'the database to start in')
  .addOption(new Option('--format <format>', 'how to print results').choices(['table', 'csv', 'json']).default('table'))
  .action(async (options) => (await import('./commands/sql.ts')).sql(options));

withExample(
  withLoadFlags(asClient(program.command('load'))),
  'colo load shop.orders orders-*.csv.gz',
  'colo load shop.users users.parquet --create --distributed-by user_id --colocate-with by_user',
)
  .description('load files into a table, all or nothing')
  .action(async (table, files, options) => (await import('./commands/load.ts')).load(table, files, options));

addDesignCommands(program);
addDumpCommands(program);

// A reader such as `head` may stop early. That is no failure, and the job still ends with its own status.
for (const stream of [process.stdout, process.stderr])
  stream.on('error', (error) => systemCodeOf(error) === 'EPIPE' || process.exit(EXIT_FAILED));

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) console.error(`colo: ${messageOf(error)}`);
  process.exitCode = error instanceof CommanderError ? (error.exitCode === 0 ? 0 : EXIT_USAGE) : EXIT_FAILED;
}
