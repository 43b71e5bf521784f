/** `colo check` and `colo advise`. */
import { accessSync, constants, existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { type CheckResult, runCheck } from '#design/check/check';
import type { MeasuringCluster } from '#design/measure/cluster';
import { checkText } from '#design/report/check-text';
import { checkJunit, failureJunit } from '#design/report/junit';
import type { Workload } from '#design/workload/workload';
import { messageOf, refused } from '#shared/errors';
import { type DesignOptions, loadInputs } from '../design/files.ts';
import type { ServerOptions } from '../design/server.ts';

/** Without data there is no cluster, and none of its code is loaded. */
async function withCluster<T>(
  { data }: DesignOptions,
  { backendCount }: Workload,
  work: (cluster?: MeasuringCluster) => Promise<T>,
): Promise<T> {
  return data === undefined
    ? work()
    : (await import('../design/cluster.ts')).withMeasuringCluster(backendCount, data, work);
}

/** Before the work, so that none of it is lost to a bad path. */
function prepareOutput(file: string | undefined, ...inputs: string[]): void {
  if (file === undefined) return;
  try {
    if (inputs.some((input) => resolve(input) === resolve(file))) throw refused('it is one of the inputs');
    mkdirSync(dirname(file), { recursive: true });
    if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) throw refused('it is a folder');
    accessSync(existsSync(file) ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw refused(`Cannot write ${file}: ${messageOf(error)}`);
  }
}

export async function check(
  options: DesignOptions & Partial<ServerOptions> & { readonly junit?: string },
): Promise<void> {
  const { junit, json, against, user = 'root', database } = options;
  prepareOutput(junit, options.schema, options.queries);
  let result: CheckResult;
  try {
    const server = against && (await (await import('../design/server.ts')).connectServer({ against, user, database }));
    const serverBackends = options.data === undefined && server?.backendCount ? server.backendCount : undefined;
    const { workload } = await loadInputs({ ...options, backends: options.backends ?? serverBackends });
    result = await withCluster(options, workload, (cluster) => runCheck(workload, cluster, server));
  } catch (error) {
    if (junit !== undefined) writeFileSync(junit, failureJunit(options.schema, messageOf(error)));
    throw error;
  }
  if (junit !== undefined) writeFileSync(junit, checkJunit(result));
  console.log(json ? JSON.stringify(result) : checkText(result));
  if (!result.ok) process.exitCode = 1;
}

export async function advise(options: DesignOptions & { readonly out?: string }): Promise<void> {
  const { out, json } = options;
  const { workload, hasByteOrderMark } = await loadInputs(options, out);
  // The schema may be replaced in place, even if it holds the queries.
  prepareOutput(out, ...(resolve(options.queries) === resolve(options.schema) ? [] : [options.queries]));
  const [advisor, { adviceFrom }, { adviceText }] = await Promise.all([
    import('#design/advise/advisor'),
    import('#design/advise/advice'),
    import('#design/report/advice-text'),
  ]);
  // During a long search, a cluster must still be stopped by Ctrl-C.
  const outcome = await withCluster(options, workload, (cluster) =>
    advisor.advise(workload, { cluster, onProgress: console.error, pause: cluster && (() => setImmediate()) }),
  );
  const advice = adviceFrom(outcome);
  console.log(json ? JSON.stringify(advice) : adviceText(advice));

  if (out !== undefined) {
    writeFileSync(out, (hasByteOrderMark ? '\uFEFF' : '') + outcome.after.workload.schema.source.text);
    console.error(`Wrote ${out}${advice.changed ? '' : ', the same as the schema'}`);
  } else if (advice.changed) {
    console.error('Add --out FILE to write the new schema.');
  }
}
