/** The rows that the server refused, told by the user's own files and lines. */
import { messageOf } from '#shared/errors';
import type { LoadBody, Origin } from './body.ts';
import { describeFault, lineWordOf } from './source.ts';

/** `errorUrl` is the reply's ErrorURL. What cannot be traced is given in the server's words. */
export async function listBadRows(errorUrl: string, body: LoadBody): Promise<string[]> {
  let log: string;
  try {
    log = await (await fetch(errorUrl)).text();
  } catch (error) {
    return [`The bad rows are listed at ${errorUrl}, which cannot be read: ${messageOf(error)}`];
  }
  const untraced: string[] = [];
  const wanted: { bodyLine: number; rest: string }[] = [];
  for (const entry of log.split('\n').filter(Boolean)) {
    const match = /^line (\d+)(.*)$/s.exec(entry);
    if (match) wanted.push({ bodyLine: Number(match[1]), rest: match[2]! });
    else untraced.push(entry);
  }
  wanted.sort((a, b) => b.bodyLine - a.bodyLine);

  const traced: string[] = [];
  const trace = ({ bodyLine, count, source, line, fault }: Origin): void => {
    while (wanted.length > 0 && wanted.at(-1)!.bodyLine < bodyLine + count) {
      const entry = wanted.pop()!;
      const place = `${lineWordOf(source)} ${line + entry.bodyLine - bodyLine}`;
      traced.push(fault ? describeFault(source, fault) : `${source.name}, ${place}${entry.rest}`);
    }
  };
  for await (const _ of body.read(() => {}, trace)) if (wanted.length === 0) break;
  return [...traced, ...untraced];
}
