import cliProgress from 'cli-progress';
import type { Progress } from '#client/load/job';

/** A bar on stderr. Where that is no terminal, it prints a line now and then and one at the end. */
export function progressBar(label: string, total: number, describe: (amount: number) => string): Progress {
  const bar = new cliProgress.SingleBar(
    {
      stream: process.stderr,
      noTTYOutput: true,
      notTTYSchedule: 10_000,
      barsize: 30,
      format: `  ${label} {bar} {percentage}%  {value}`,
      formatValue: (value, _, kind) => (kind === 'value' ? describe(value) : String(value).padStart(3)),
    },
    cliProgress.Presets.shades_classic,
  );
  bar.start(Math.max(1, total), 0);
  return { add: (amount) => bar.increment(amount), stop: () => bar.stop() };
}
