/** `colo check`, `colo advise` and `colo forecast`. */
import { accessSync, constants, existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { ComparedResult } from '#design/check/baseline';
import { checkStudy } from '#design/check/check';
import type { MeasuringCluster } from '#design/measure/cluster';
import { COUNTING_BACKENDS, type Study, study } from '#design/measure/study';
import type { Report } from '#design/pictures/model';
import { checkText } from '#design/report/check-text';
import { checkJunit, failureJunit } from '#design/report/junit';
import { messageOf, refused } from '#shared/errors';
import { type DesignOptions, isWithin, loadInputs, readSource } from '../design/files.ts';
import type { ServerOptions } from '../design/server.ts';

/** Without data there is no cluster, and none of its code is loaded. */
async function withCluster<T>(
  { data }: DesignOptions,
  backendCount: number,
  work: (cluster?: MeasuringCluster) => Promise<T>,
): Promise<T> {
  return data === undefined
    ? work()
    : (await import('../design/cluster.ts')).withMeasuringCluster(backendCount, data, work);
}

/** Before the work, so that none of it is lost to a bad path. */
function prepareOutput(file: string | undefined, ...inputs: (string | undefined)[]): void {
  if (file === undefined) return;
  try {
    if (inputs.some((input) => input !== undefined && resolve(input) === resolve(file)))
      throw refused('it is one of the inputs, or another output');
    mkdirSync(dirname(file), { recursive: true });
    if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) throw refused('it is a folder');
    accessSync(existsSync(file) ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw refused(`Cannot write ${file}: ${messageOf(error)}`);
  }
}

const markdownReports = (): Promise<typeof import('#design/report/markdown')> => import('#design/report/markdown');

const htmlReports = (): Promise<typeof import('../design/html.ts')> => import('../design/html.ts');

async function writeHtml(
  file: string,
  text: string,
  reportOf: (reports: typeof import('#design/pictures/reports')) => Promise<Report>,
): Promise<void> {
  const report = await reportOf(await import('#design/pictures/reports'));
  writeFileSync(file, (await htmlReports()).reportHtml(report, text));
}

/** A run that fails says so in its summary and its report too, so that those of an earlier run do not pass for its own. */
async function withSummary(
  command: string,
  { markdown, html }: DesignOptions,
  work: () => Promise<void>,
): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (markdown !== undefined)
      writeFileSync(markdown, (await markdownReports()).failureMarkdown(command, messageOf(error)));
    if (html !== undefined) writeFileSync(html, (await htmlReports()).failureHtml(command, messageOf(error)));
    throw error;
  }
}

export interface CheckFlags extends DesignOptions, Partial<ServerOptions> {
  readonly junit?: string;
  readonly baseline?: string;
  readonly maxSkew?: number;
}

/** It reads the baseline at once, so that a bad one does not cost a whole run. */
async function comparerFor(baseline: string): Promise<(result: ComparedResult) => ComparedResult> {
  const { parseBaseline, compareWithBaseline } = await import('#design/check/baseline');
  const earlier = parseBaseline(baseline, readSource(baseline).text);
  return (result) => compareWithBaseline(result, baseline, earlier);
}

async function checkInputs(options: CheckFlags): Promise<{ studied: Study; result: ComparedResult }> {
  const { against, user = 'root', clearPassword, database, baseline, maxSkew } = options;
  const compare = baseline === undefined ? undefined : await comparerFor(baseline);
  const server =
    against && (await (await import('../design/server.ts')).connectServer({ against, user, clearPassword, database }));
  const serverBackends = options.data === undefined && server?.backendCount ? server.backendCount : undefined;
  const { workload } = await loadInputs({ ...options, backends: options.backends ?? serverBackends });
  return withCluster(options, workload.backendCount, async (cluster) => {
    const studied = await study(workload, { cluster });
    const result = await checkStudy(studied, { server, maxSkew });
    return { studied, result: compare?.(result) ?? result };
  });
}

export async function check(options: CheckFlags): Promise<void> {
  const { schema, queries, baseline, junit, markdown, html, json, verbose } = options;
  prepareOutput(junit, schema, queries, baseline);
  prepareOutput(markdown, schema, queries, baseline, junit);
  prepareOutput(html, schema, queries, baseline, junit, markdown);
  await withSummary('check', options, async () => {
    const { studied, result } = await checkInputs(options).catch((error) => {
      if (junit !== undefined) writeFileSync(junit, failureJunit(schema, messageOf(error)));
      throw error;
    });
    if (junit !== undefined) writeFileSync(junit, checkJunit(result));
    if (markdown !== undefined) writeFileSync(markdown, (await markdownReports()).checkMarkdown(result));
    if (html !== undefined) await writeHtml(html, checkText(result), ({ checkReport }) => checkReport(studied, result));
    console.log(json ? JSON.stringify(result) : checkText(result, verbose));
    if (!result.ok) process.exitCode = 1;
  });
}

export async function advise(
  options: DesignOptions & { readonly out?: string; readonly migration?: string },
): Promise<void> {
  const { schema, queries, out, migration, markdown, html, json, verbose } = options;
  // The schema may be replaced in place, even if it holds the queries.
  prepareOutput(out, resolve(queries) === resolve(schema) ? undefined : queries);
  // It may become the next file of a folder of migrations, but must not take the place of an earlier one.
  const isInput =
    migration !== undefined && existsSync(migration) && [schema, queries].some((input) => isWithin(migration, input));
  prepareOutput(migration, isInput ? migration : undefined, out);
  prepareOutput(markdown, schema, queries, out, migration);
  prepareOutput(html, schema, queries, out, migration, markdown);
  await withSummary('advise', options, async () => {
    const { workload, hasByteOrderMark } = await loadInputs(options, out);
    const [advisor, { adviceFrom }, { adviceText, migrationText }] = await Promise.all([
      import('#design/advise/advisor'),
      import('#design/advise/advice'),
      import('#design/report/advice-text'),
    ]);
    // During a long search, a cluster must still be stopped by Ctrl-C.
    const outcome = await withCluster(options, workload.backendCount, (cluster) =>
      advisor.advise(workload, {
        cluster,
        profilesAll: html !== undefined,
        onProgress: console.error,
        pause: cluster && (() => setImmediate()),
      }),
    );
    const advice = adviceFrom(outcome);
    console.log(json ? JSON.stringify(advice) : adviceText(advice, verbose));
    if (markdown !== undefined) writeFileSync(markdown, (await markdownReports()).adviceMarkdown(advice));
    if (html !== undefined)
      await writeHtml(html, adviceText(advice), ({ adviceReport }) => adviceReport(outcome, advice));
    if (out !== undefined) {
      writeFileSync(out, (hasByteOrderMark ? '\uFEFF' : '') + outcome.after.workload.schema.source.text);
      console.error(`Wrote ${out}${advice.changed ? '' : ', the same as the schema'}`);
    }
    if (migration !== undefined) {
      writeFileSync(migration, migrationText(advice));
      console.error(`Wrote ${migration}${advice.changed ? '' : ', which has nothing to do'}`);
    }
    if (advice.changed && out === undefined && migration === undefined)
      console.error('Add --out FILE to write the new schema, or --migration FILE for tables that exist.');
  });
}

export interface ForecastFlags extends DesignOptions {
  readonly toBackends?: number;
  readonly lose?: number;
  readonly copyMbps: number;
}

export async function forecast(options: ForecastFlags): Promise<void> {
  const { schema, queries, toBackends, lose, copyMbps, markdown, html, json, verbose } = options;
  prepareOutput(markdown, schema, queries);
  prepareOutput(html, schema, queries, markdown);
  await withSummary('forecast', options, async () => {
    const { workload } = await loadInputs(options);
    const [{ forecastStudy, studyForForecast }, { forecastText }] = await Promise.all([
      import('#design/forecast/forecast'),
      import('#design/report/forecast-text'),
    ]);
    const change = toBackends === undefined && lose === undefined ? undefined : { toBackends, lose, copyMbps };
    const { studied, result } = await withCluster(options, COUNTING_BACKENDS, async (cluster) => {
      const studied = await studyForForecast(workload, cluster);
      return { studied, result: await forecastStudy(studied, change) };
    });
    console.log(json ? JSON.stringify(result) : forecastText(result, verbose));
    if (markdown !== undefined) writeFileSync(markdown, (await markdownReports()).forecastMarkdown(result));
    if (html !== undefined)
      await writeHtml(html, forecastText(result), ({ forecastReport }) => forecastReport(studied, result));
  });
}
