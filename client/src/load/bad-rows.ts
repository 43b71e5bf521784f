/** The rows that the server refused, told by the user's own files and lines. */
import { messageOf } from '#shared/errors';
import type { LoadBody, Origin } from './body.ts';
import { describeFault, lineWordOf } from './source.ts';

interface Traced {
  readonly traced: string[];
  readonly untraced: string[];
}

/** An entry of Doris's log, which has no line numbers. */
interface Reason {
  readonly entry: string;
  readonly cause: string;
  matches(row: string, fields: readonly (string | null)[]): boolean;
}

const describeAt = ({ source, line, fault }: Origin, offset: number, rest: string): string =>
  fault ? describeFault(source, fault) : `${source.name}, ${lineWordOf(source)} ${line + offset}${rest}`;

async function traceByNumber(log: string, body: LoadBody): Promise<Traced> {
  const untraced: string[] = [];
  const wanted: { bodyLine: number; rest: string }[] = [];
  for (const entry of log.split('\n').filter(Boolean)) {
    const match = /^line (\d+)(.*)$/s.exec(entry);
    if (match) wanted.push({ bodyLine: Number(match[1]), rest: match[2]! });
    else untraced.push(entry);
  }
  wanted.sort((a, b) => b.bodyLine - a.bodyLine);

  const traced: string[] = [];
  const trace = (origin: Origin): void => {
    while (wanted.length > 0 && wanted.at(-1)!.bodyLine < origin.bodyLine + origin.count) {
      const { bodyLine, rest } = wanted.pop()!;
      traced.push(describeAt(origin, bodyLine - origin.bodyLine, rest));
    }
  };
  for await (const _ of body.read(() => {}, trace)) if (wanted.length === 0) break;
  return { traced, untraced };
}

/** Doris quotes a row as it came, or as its values with spaces between. Of text that is too long it gives only the start. */
function reasonOf(entry: string): Reason {
  const [, cause = entry, quoted = ''] = /^Reason: (.*?)\.? src line \[(.*)\];$/s.exec(entry) ?? [];
  const [, start, bytes] = /input str: \[(.*)\] schema length: \d+; actual length: (\d+)/s.exec(cause) ?? [];
  const isTooLong = (field: string | null): boolean =>
    field !== null && Buffer.byteLength(field) === Number(bytes) && field.startsWith(start!.replace(/\ufffd+$/, ''));
  const matches: Reason['matches'] = (row, fields) =>
    quoted === ''
      ? start !== undefined && fields.some(isTooLong)
      : row === quoted || ['NULL', '\\N'].some((text) => fields.map((field) => field ?? text).join(' ') === quoted);
  return { entry, cause: cause.trim(), matches };
}

/** Rows with the same text are equally bad, so each entry goes to the first such row that has none yet. */
async function traceByText(log: string, body: LoadBody): Promise<Traced> {
  const wanted = log.split(/^(?=Reason: )/m).map((entry) => reasonOf(entry.trim()));
  const traced: string[] = [];
  const trace = (origin: Origin): void => {
    const text = origin.text.replace(/\r?\n$/, '');
    for (const [offset, row] of (origin.count > 1 ? text.split(/\r?\n/) : [text]).entries()) {
      const fields = body.fieldsIn(row);
      const at = wanted.findIndex(({ matches }) => matches(row, fields));
      if (at >= 0) traced.push(describeAt(origin, offset, `: ${wanted.splice(at, 1)[0]!.cause}`));
    }
  };
  for await (const _ of body.read(() => {}, trace)) if (wanted.length === 0) break;
  return { traced, untraced: wanted.map(({ entry }) => entry) };
}

/** `errorUrl` is the reply's ErrorURL. What cannot be traced is given in the server's words. */
export async function listBadRows(errorUrl: string, body: LoadBody): Promise<string[]> {
  let log: string;
  try {
    log = await (await fetch(errorUrl)).text();
  } catch (error) {
    return [`The bad rows are listed at ${errorUrl}, which cannot be read: ${messageOf(error)}`];
  }
  const { traced, untraced } = await (log.startsWith('Reason: ') ? traceByText : traceByNumber)(log, body);
  return [...traced, ...untraced];
}
