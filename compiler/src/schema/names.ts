/** The names of tables, columns and partitions. */
import { ColoError, refused } from '#shared/errors';

const MAX_NAME_LENGTH = 256;
/** For the name of a table, a database or a partition. */
export const MAX_DORIS_NAME_LENGTH = 64;

export const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

export function checkName(name: string, what: string): void {
  if (name === '' || name.length > MAX_NAME_LENGTH || /\p{Cc}/u.test(name)) {
    throw refused(
      `A ${what} name must have from 1 to the limit of ${MAX_NAME_LENGTH} characters, none of them a control character`,
    );
  }
}

export function checkDistinctNames(names: readonly string[]): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name.toLowerCase())) throw new ColoError('duplicateColumn', `Duplicate column name '${name}'`);
    seen.add(name.toLowerCase());
  }
}

export function positionsOf(
  columns: readonly { readonly name: string }[],
  names: readonly string[],
  clause: string,
): number[] {
  checkDistinctNames(names);
  return names.map((name) => {
    const position = columns.findIndex((column) => sameName(column.name, name));
    if (position < 0) throw new ColoError('unknownColumn', `Unknown column '${name}' in '${clause}'`);
    return position;
  });
}

export const idsOfNames = (
  columns: readonly { readonly id: number; readonly name: string }[],
  names: readonly string[],
  clause: string,
): number[] => positionsOf(columns, names, clause).map((position) => columns[position]!.id);

/** `stem` and `suffix`, with a number if that is taken. The stem is cut to a length that Doris takes. */
export function freeName(stem: string, suffix: string, isTaken: (name: string) => boolean): string {
  for (let number = 1; ; number++) {
    const ending = number === 1 ? suffix : `${suffix}${number}`;
    // Half of a character that takes two code units would not be text.
    const name = stem.slice(0, MAX_DORIS_NAME_LENGTH - ending.length).replace(/[\ud800-\udbff]$/, '') + ending;
    if (!isTaken(name)) return name;
  }
}
