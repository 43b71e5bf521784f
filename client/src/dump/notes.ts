/** The comments that `colo dump` and `colo capture` write above a table, for the design tools and for `colo restore`. */
import { quoteName } from '#shared/values/format';
import type { LeftOut } from './server-definitions.ts';
import type { TableSize } from './server-sizes.ts';

/** What could end a comment, or start another note within it. */
const MARKS = /[\p{Cc}\p{Zl}\p{Zp}#*:=]|--+/gu;

/** A comment that stays one line of prose, whatever names and messages it quotes. */
export const remark = (text: string): string => `-- ${text.replace(MARKS, ' ').replace(/ +/g, ' ')}`;

export const leftOutRemark = ({ name, reason }: LeftOut): string => remark(`Left out ${name} (${reason})`);

/** Undefined if a note cannot hold the name. A parenthesis starts a remark in one. */
function nameInNote(name: string): string | undefined {
  if (/^\w+$/.test(name)) return name;
  return name.search(MARKS) < 0 && !/[(`]/.test(name) ? quoteName(name) : undefined;
}

export function sizeNotes({ rows, bytes, partitions }: TableSize): string[] {
  const ofPartitions = partitions.flatMap((partition) => {
    const name = nameInNote(partition.name);
    if (name === undefined || partition.rows === undefined) return [];
    const size = partition.bytes === undefined ? '' : ` ${partition.bytes} bytes`;
    return `-- partition-size: ${name} ${partition.rows} rows${size}`;
  });
  return [
    ...(rows === undefined ? [] : [`-- rows: ${rows}`]),
    ...(bytes === undefined ? [] : [`-- bytes: ${bytes}`]),
    ...ofPartitions,
  ];
}

export function sampledByNotes(columns: readonly string[]): string[] {
  const names = columns.map(nameInNote);
  return names.length > 0 && names.every(Boolean) ? [`-- sampled-by: ${names.join(', ')}`] : [];
}

/** Where the table's file has fewer rows than `-- rows:` says. It must be the last note. */
export const dumpedRowsNote = (rows: number): string => `-- dumped-rows: ${rows}`;

/** What the line above a CREATE TABLE says of the table's file. */
export function fileNoteIn(line: string): { dumpedRows?: number; needsFile: boolean } {
  const [, name, rows] = /^-- (rows|dumped-rows): (\d+)\s*$/.exec(line) ?? [];
  return {
    dumpedRows: rows === undefined ? undefined : Number(rows),
    needsFile: name !== 'dumped-rows' || rows !== '0',
  };
}
