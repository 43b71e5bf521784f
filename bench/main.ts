/** `npm run bench -- SUITE`. docs/performance.md describes the suites. */

import { Command } from 'commander';
import { wholeNumber } from '#cli/options';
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

await program.parseAsync();
