/** The flags of `colo drill`. This is loaded by every command, so it imports none of its code. */
import { type Command, Option } from 'commander';
import { MAX_STARTED_BACKENDS } from './design.ts';
import { plannerOption, wholeNumber, withExample } from './options.ts';

const INPUTS = ['schema', 'queries', 'data'];

function checkInputs(command: Command): void {
  const isGiven = (name: string): boolean => command.getOptionValueSource(name) === 'cli';
  const given = [...INPUTS, 'backends', 'planner'].find(isGiven);
  const missing = INPUTS.filter((name) => !isGiven(name)).map((name) => `--${name}`);
  if (given && missing.length > 0)
    command.error(`error: --${given} is for a drill on your own tables, which also needs ${missing.join(' and ')}`);
}

export function addDrillCommand(program: Command): void {
  withExample(
    program.command('drill'),
    'colo drill',
    'colo drill --schema schema.sql --queries queries/ --data sample/',
  )
    .description('kill and add a BE under a running join, or under your own queries, on a throwaway cluster')
    .addOption(
      new Option('--rows <n>', 'how many clicks').argParser(wholeNumber(1, 1e9)).default(500_000).conflicts(INPUTS),
    )
    .option('--schema <file-or-dir>', 'your own tables, as Doris DDL or a folder of migrations')
    .option('--queries <file-or-dir>', 'your own queries, as for `colo check`')
    .option('--data <dir>', 'files named after their tables, in any format that `colo load` reads')
    .option(
      '--backends <n>',
      'how many BEs your tables start on (default: 3, or more if the schema has more replicas)',
      wholeNumber(2, MAX_STARTED_BACKENDS),
    )
    .addOption(plannerOption('doris'))
    .option('--json', 'print the timeline as one line of JSON')
    .hook('preAction', checkInputs)
    .action(async (options) =>
      options.schema === undefined
        ? (await import('../commands/drill.ts')).drill(options)
        : (await import('../commands/drill-workload.ts')).drillWorkload(options),
    );
}
