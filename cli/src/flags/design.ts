/** The flags of the design tools. This is loaded by every command, so it imports none of their code. */

import type { Command } from 'commander';
import { MAX_PLANNED_BACKENDS } from '#shared/plan/limits';
import { clearPasswordOption, numberFrom, plannerOption, serverAddress, wholeNumber, withExample } from './options.ts';

/** With data, each backend is a process on this machine. */
export const MAX_STARTED_BACKENDS = 64;

function checkBackends(command: Command): void {
  const { data, backends = 0 } = command.opts<{ data?: string; backends?: number }>();
  if (data !== undefined && backends > MAX_STARTED_BACKENDS)
    command.error(
      `error: with --data each backend is a process, so --backends can be at most ${MAX_STARTED_BACKENDS}. Leave out --data to plan for ${backends}.`,
    );
}

/** The last of a repeated flag counts, and a check that passed without the other's queries would mislead. */
function lastPath(path: string, earlier?: string): string {
  if (earlier !== undefined)
    console.error(`colo: warning: ${earlier} is not read, because ${path} takes its place; put both in one folder`);
  return path;
}

function withInputs(command: Command): Command {
  return command
    .requiredOption('--schema <file-or-dir>', 'Doris DDL, or a folder of migrations', lastPath)
    .requiredOption(
      '--queries <file-or-dir>',
      "a file of queries, Doris's audit log or an export of it, or a folder of those",
      lastPath,
    )
    .option('--data <dir>', 'files named after their tables, in any format that `colo load` reads')
    .option(
      '--backends <n>',
      'how many BEs (default: 3, or more if the schema has more replicas)',
      wholeNumber(1, MAX_PLANNED_BACKENDS),
    )
    .addOption(plannerOption('doris'))
    .option('--json', 'print the result as one line of JSON')
    .option('--verbose', 'list everything, however long the report gets')
    .option('--markdown <file>', 'also write a short summary, for a pull request')
    .option('--html <file>', 'also write a report with pictures, as one file that needs no server');
}

export function addDesignCommands(program: Command): void {
  const check = withInputs(program.command('check'))
    .hook('preAction', checkBackends)
    .description('say which joins are colocated, why not, and how skewed the tables are; made for CI')
    .option('--junit <file>', 'also write the result as JUnit XML')
    .option('--baseline <report.json>', 'fail only on what is worse than in that earlier --json')
    .option('--max-skew <ratio>', "fail if a table's largest bucket is more than this over the mean", numberFrom(1))
    .option('--against <host[:port]>', "fail where a plan differs from that server's own EXPLAIN", serverAddress)
    .option('--user <user>', 'the user on that server; the password is COLO_PASSWORD', 'root')
    .addOption(clearPasswordOption())
    .option('--database <name>', "the database on that server, if it is not the schema's")
    .addHelpText(
      'after',
      `
Notes above a query, which fail the run with exit status 1:
  -- expect: colocate          if rows move for a join or a set operation
  -- max-shuffle-bytes: 10 MB  if it moves more; this needs --data`,
    )
    .action(async (options) => (await import('../commands/design.ts')).check(options));
  withExample(check, 'colo check --schema schema.sql --queries queries/ --data sample/ --junit colo.xml');

  const advise = withInputs(program.command('advise'))
    .hook('preAction', checkBackends)
    .description('find the bucket keys, bucket counts and groups that move the fewest bytes, and measure them')
    .option('--out <file>', 'write the schema, changed only in distribution and groups')
    .option('--migration <file>', 'write the statements that give existing tables the new layout')
    .addHelpText(
      'after',
      `
Notes:
  -- weight: 10     above a query: how often it runs, against the others (default: 1)
  -- rows: 2000000  above a table: its real size, which a sample in --data stands for`,
    )
    .action(async (options) => (await import('../commands/design.ts')).advise(options));
  withExample(advise, 'colo advise --schema schema.sql --queries queries/ --data sample/ --out advised.sql');

  const forecast = withInputs(program.command('forecast'))
    .description('say what the layout does at full size, and what adding or losing backends would move')
    .option(
      '--to-backends <n>',
      'add or decommission backends until there are this many',
      wholeNumber(1, MAX_PLANNED_BACKENDS),
    )
    .option('--lose <n>', 'let this many backends die', wholeNumber(0, MAX_PLANNED_BACKENDS))
    .option('--copy-mbps <rate>', 'how fast each backend copies tablets, in megabits a second', numberFrom(0.001), 1000)
    .action(async (options, command: Command) => {
      if (command.getOptionValueSource('copyMbps') === 'cli' && (options.toBackends ?? options.lose) === undefined)
        console.error('--copy-mbps changes nothing without --to-backends or --lose');
      await (await import('../commands/design.ts')).forecast(options);
    });
  withExample(forecast, 'colo forecast --schema schema.sql --queries queries/ --backends 20 --to-backends 24');
}
