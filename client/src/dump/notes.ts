/** The comments that `colo dump` and `colo capture` write above a table, for the design tools and for `colo restore`. */
import { nameInNote, remark } from '#shared/values/sql-notes';
import type { LeftOut } from './server-definitions.ts';

export { remark, sizeNotes } from '#shared/values/sql-notes';

export const leftOutRemark = ({ name, reason }: LeftOut): string => remark(`Left out ${name} (${reason})`);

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
