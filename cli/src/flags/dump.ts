import type { Command } from 'commander';
import { asClient, names, wholeNumber, withExample } from './options.ts';

export function addDumpCommands(program: Command): void {
  withExample(
    asClient(program.command('dump')),
    'colo dump shop ./shop-dump',
    'colo dump shop ./shop-dump --host doris.example.com --tables users,orders',
  )
    .description('write a database of Colo or Doris to a folder: schema.sql and a data file per table')
    .argument('<db>', 'the database to read')
    .argument('<dir>', 'the folder, which is made if need be; no file in it is ever replaced')
    .option('--tables <names>', 'only these tables and views', names)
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
    .action(async (database, dir, options) => (await import('../commands/restore.ts')).restore(database, dir, options));
}
