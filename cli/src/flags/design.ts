/** The flags of `colo check` and `colo advise`. This is loaded by every command, so it imports none of their code. */
import type { Command } from 'commander';
import { plannerOption, serverAddress, wholeNumber, withExample } from './options.ts';

const MAX_PLANNED_BACKENDS = 10_000;
/** With data, each backend is a process on this machine. */
export const MAX_STARTED_BACKENDS = 64;

function checkBackends(command: Command): void {
  const { data, backends = 0 } = command.opts<{ data?: string; backends?: number }>();
  if (data !== undefined && backends > MAX_STARTED_BACKENDS)
    command.error(
      `error: with --data each backend is a process, so --backends can be at most ${MAX_STARTED_BACKENDS}. Leave out --data to plan for ${backends}.`,
    );
}

function withInputs(command: Command): Command {
  return command
    .requiredOption('--schema <file-or-dir>', 'Doris DDL, or a folder of migrations')
    .requiredOption(
      '--queries <file-or-dir>',
      "a file of queries, Doris's audit log or an export of it, or a folder of those",
    )
    .option('--data <dir>', 'files named after their tables, in any format that `colo load` reads')
    .option(
      '--backends <n>',
      'how many BEs (default: 3, or more if the schema has more replicas)',
      wholeNumber(1, MAX_PLANNED_BACKENDS),
    )
    .addOption(plannerOption('doris'))
    .option('--json', 'print the result as one line of JSON')
    .hook('preAction', checkBackends);
}

export function addDesignCommands(program: Command): void {
  const check = withInputs(program.command('check'))
    .description('say which joins are colocated, why not, and how skewed the tables are; made for CI')
    .option('--junit <file>', 'also write the result as JUnit XML')
    .option('--against <host[:port]>', "fail where a plan differs from that server's own EXPLAIN", serverAddress)
    .option('--user <user>', 'the user on that server; the password is COLO_PASSWORD', 'root')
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
    .description('find the bucket keys, bucket counts and groups that move the fewest bytes, and measure them')
    .option('--out <file>', 'write the schema, changed only in distribution and groups')
    .addHelpText(
      'after',
      `
Notes:
  -- weight: 10     above a query: how often it runs, against the others (default: 1)
  -- rows: 2000000  above a table: its size when there is no --data`,
    )
    .action(async (options) => (await import('../commands/design.ts')).advise(options));
  withExample(advise, 'colo advise --schema schema.sql --queries queries/ --data sample/ --out advised.sql');
}
