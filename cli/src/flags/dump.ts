import { type Command, InvalidArgumentError, Option } from 'commander';
import { asClient, names, wholeNumber, withExample } from './options.ts';

/** Long enough for weekly jobs. */
const DEFAULT_DAYS = 7;
/** Well under the 10 GB at which older Doris releases cap a load. */
const DEFAULT_LOAD_MB = 4096;

function share(text: string): number {
  const [, digits, percent] = /^(\d*\.?\d+(?:e-\d+)?) ?(%?)$/.exec(text.trim()) ?? [];
  const value = Number(digits) / (percent ? 100 : 1);
  if (!percent && value >= 1)
    throw new InvalidArgumentError(
      `It could be a percentage, a share or a count of rows: write ${digits}% for a percentage.`,
    );
  if (!(value > 0 && value <= 1))
    throw new InvalidArgumentError('It must be above 0 and at most 100%, as in 1% or 0.01.');
  return value;
}

function checkSampleFlags(command: Command): void {
  const { sample, sampleBy, foreignKeys } = command.opts();
  if (sample === undefined && (sampleBy || foreignKeys))
    command.error(`error: ${sampleBy ? '--sample-by' : '--foreign-keys'} needs --sample`);
}

export function addDumpCommands(program: Command): void {
  withExample(asClient(program.command('capture')), 'colo capture shop ./shop-facts --host doris.example.com --days 30')
    .description("write a database's schema, sizes, statistics and recent queries to a folder, and copy no rows")
    .argument('<db>', 'the database to read, on Colo or Doris')
    .argument('<dir>', 'the folder, which is made if need be; no file in it is ever replaced')
    .option('--tables <names>', 'only these tables and views', names)
    .option('--days <n>', 'how many days of the audit log to read; 0 for none', wholeNumber(0, 3650), DEFAULT_DAYS)
    .action(async (database, dir, options) => (await import('../commands/capture.ts')).capture(database, dir, options));

  withExample(
    asClient(program.command('dump')),
    'colo dump shop ./shop-dump',
    'colo dump shop ./shop-dump --host doris.example.com --tables users,orders',
    'colo dump shop ./shop-sample --sample 1% --foreign-keys orders.item_id=items.id',
  )
    .description('write a database of Colo or Doris to a folder: schema.sql and a data file per table')
    .argument('<db>', 'the database to read')
    .argument('<dir>', 'the folder, which is made if need be; no file in it is ever replaced')
    .option('--tables <names>', 'only these tables and views', names)
    .addOption(new Option('--schema-only', 'write only schema.sql, with the sizes of the tables').conflicts('sample'))
    .option(
      '--sample <share>',
      'take this share of each large table, as in 1% or 0.01, by key so that joins survive',
      share,
    )
    .option('--sample-by <table.column,...>', 'the keys to sample these tables by', names)
    .option(
      '--foreign-keys <child.column=parent.column,...>',
      'joins that must survive, besides the declared ones',
      names,
    )
    .hook('preAction', checkSampleFlags)
    .action(async (database, dir, options) => (await import('../commands/dump.ts')).dump(database, dir, options));

  withExample(
    asClient(program.command('restore')),
    'colo restore shop ./shop-dump',
    'colo restore shop_copy ./shop-dump --host doris.example.com --replicas 1',
  )
    .description("make a dump's tables and views in a database of Colo or Doris, and load them")
    .argument('<db>', 'the database, which is made if need be; no table in it is ever replaced')
    .argument('<dir>', 'a folder written by `colo dump`')
    .option('--replicas <n>', 'the replica count (default: as in schema.sql)', wholeNumber(1, 32_767))
    .option(
      '--load-size <mb>',
      "the megabytes of a table's file that go in one load",
      wholeNumber(1, 1_000_000),
      DEFAULT_LOAD_MB,
    )
    .action(async (database, dir, options) => (await import('../commands/restore.ts')).restore(database, dir, options));
}
