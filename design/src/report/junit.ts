/** The result of `colo check` as JUnit XML. */
import type { CheckResult } from '../check/check.ts';
import { type Finding, type Place, placeText } from '../workload/findings.ts';
import { errorsIn, queryLines } from './check-text.ts';
import { findingText } from './lines.ts';

/** XML has no way at all to write most control characters. */
const escaped = (text: string): string =>
  text
    .replace(/[^\P{Cc}\t\n]|[\uFFFE\uFFFF]/gu, '\uFFFD')
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);

function testCase(place: Place, name: string, errors: readonly Finding[], output: readonly string[]): string {
  const file = escaped(place.file);
  return [
    `    <testcase classname="${file}" name="${escaped(name)}" file="${file}" line="${place.line}">`,
    ...errors
      .slice(0, 1)
      .map(
        ({ message }) =>
          `      <failure message="${escaped(message)}">${escaped(errors.map(findingText).join('\n'))}</failure>`,
      ),
    `      <system-out>${escaped(output.join('\n'))}</system-out>`,
    '    </testcase>',
  ].join('\n');
}

function junitDocument(cases: readonly string[], failures: number): string {
  const counts = `name="colo check" tests="${cases.length}" failures="${failures}" errors="0"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${counts}>`,
    `  <testsuite ${counts}>`,
    ...cases,
    '  </testsuite>',
    '</testsuites>\n',
  ].join('\n');
}

/** One test case for each query. The first also shows the warnings about the schema and its tables. */
export function checkJunit({ queries, findings }: CheckResult): string {
  const own = new Set(queries.flatMap((query) => query.findings));
  const general = findings.filter((finding) => !own.has(finding));
  const cases = queries.map((query, index) =>
    testCase(query, placeText(query), errorsIn(query.findings), [
      ...queryLines(query),
      ...[...query.findings, ...(index === 0 ? general : [])].map(findingText),
    ]),
  );
  return junitDocument(cases, queries.filter((query) => errorsIn(query.findings).length > 0).length);
}

/** For a run that could not check any query, so that CI does not show the report of an earlier one. */
export function failureJunit(file: string, message: string): string {
  const place = { file, line: 1 };
  return junitDocument([testCase(place, 'the inputs load', [{ ...place, severity: 'error', message }], [])], 1);
}
