/** `npm run bench -- SUITE`. docs/performance.md describes the suites. */

import { Command } from 'commander';
import { wholeNumber } from '#cli/options';
import { compaction } from './compaction.ts';
import { load } from './load.ts';
import { describeMachine } from './measure.ts';
import { peers } from './peers.ts';
import { tpch } from './tpch.ts';

const program = new Command('npm run bench --').hook('preAction', () => console.log(describeMachine()));
const count = wholeNumber(1, 1e9);

program
  .command('peers', { isDefault: true })
  .description('the click join by each strategy, against DuckDB')
  .option('--rows <n>', 'how many clicks', count, 10_000_000)
  .option('--rounds <n>', 'timed runs of each', count, 7)
  .action(({ rows, rounds }) => peers(rows, rounds));

program
  .command('tpch')
  .description('the 22 TPC-H queries, against DuckDB')
  .argument('<dir>', 'a folder made by scripts/generate-tpch')
  .option('--rounds <n>', 'timed runs of each', count, 5)
  .action((dir, { rounds }) => tpch(dir, rounds));

program
  .command('load')
  .description('loading the click CSV, against DuckDB, at two sizes')
  .option('--rows <n>', 'how many clicks in the larger file', count, 10_000_000)
  .option('--rounds <n>', 'timed runs of each', count, 3)
  .action(({ rows, rounds }) => load(rows, rounds));

program
  .command('compaction')
  .description('a scan after many single-row inserts, against the same rows loaded at once')
  .option('--rows <n>', 'how many inserts', count, 2000)
  .option('--rounds <n>', 'timed runs of each', count, 51)
  .action(({ rows, rounds }) => compaction(rows, rounds));

await program.parseAsync();
