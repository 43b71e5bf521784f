/** `colo check` and `colo advise`. */
import { accessSync, constants, existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf, refused } from '#shared/errors';
import { adviceFrom, adviceText } from '../design/advice.ts';
import { Advisor } from '../design/advisor.ts';
import { type CheckResult, runCheck } from '../design/check.ts';
import { checkJunit, checkText, failureJunit } from '../design/check-report.ts';
import { type DesignOptions, readInputs } from '../design/inputs.ts';
import { withSandbox } from '../design/sandbox.ts';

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

export async function check(options: DesignOptions & { readonly junit?: string }): Promise<void> {
  const { junit, json } = options;
  prepareOutput(junit, options.schema, options.queries);
  let result: CheckResult;
  try {
    const inputs = readInputs(options);
    result = await withSandbox(inputs, options.backends, (sandbox) => runCheck(sandbox, inputs));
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
  const inputs = readInputs(options, out);
  // The schema may be replaced in place, even if it holds the queries.
  prepareOutput(out, ...(resolve(options.queries) === resolve(options.schema) ? [] : [options.queries]));
  const { outcome, backends } = await withSandbox(inputs, options.backends, async (sandbox) => ({
    outcome: await new Advisor(sandbox, inputs).advise(),
    backends: sandbox.backendCount,
  }));
  const advice = adviceFrom(outcome, inputs.queries, backends);
  console.log(json ? JSON.stringify(advice) : adviceText(advice));

  if (out !== undefined) {
    writeFileSync(out, (inputs.hasByteOrderMark ? '\uFEFF' : '') + outcome.after.schema.text);
    console.error(`Wrote ${out}${advice.changed ? '' : ', the same as the schema'}`);
  } else if (advice.changed) {
    console.error('Add --out FILE to write the new schema.');
  }
}
