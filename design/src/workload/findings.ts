/** Places in the user's files, and what the tools have to say about them. */
import { SqlSyntaxError } from '#compiler/syntax/lexer';
import { groupBy } from '#shared/collections';
import { type ColoError, messageOf, refused } from '#shared/errors';
import { counted } from '#shared/values/format';

export interface Place {
  readonly file: string;
  readonly line: number;
}

export interface Finding extends Place {
  readonly severity: 'error' | 'warning';
  readonly message: string;
}

export const placeText = ({ file, line }: Place): string => `${file}:${line}`;

export const warningAt = ({ file, line }: Place, message: string): Finding => ({
  severity: 'warning',
  file,
  line,
  message,
});

export const errorAt = ({ file, line }: Place, message: string): Finding => ({
  severity: 'error',
  file,
  line,
  message,
});

/** What went wrong with the statement at `place`. A syntax error knows its own line in the file. */
export const failureAt = (place: Place, error: unknown): Finding =>
  error instanceof SqlSyntaxError
    ? errorAt({ file: place.file, line: error.line }, `Syntax error: ${error.problem}`)
    : errorAt(place, messageOf(error));

/** What went wrong with a query from a log, all of which is on one line. */
export const skippedAt = (place: Place, error: unknown): Finding =>
  warningAt(place, `the logged query is skipped: ${failureAt(place, error).message}`);

/** An error that ends the run. */
export const refusedAt = ({ file, line }: Place, message: string): ColoError =>
  refused(`${file}, line ${line}: ${message}`);

export function abortAt(place: Place, error: unknown): never {
  const failure = failureAt(place, error);
  throw refusedAt(failure, failure.message);
}

/** One finding for each message, at the first of its places. */
export function folded(findings: readonly Finding[]): Finding[] {
  return [...groupBy(findings, ({ message }) => message).values()].map(([first, ...others]) =>
    others.length === 0
      ? first!
      : { ...first!, message: `${first!.message} (and in ${counted(others.length, 'more place')})` },
  );
}
