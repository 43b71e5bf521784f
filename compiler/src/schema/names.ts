/** The names of tables, columns and partitions. */
import { ColoError, refused } from '#shared/errors';

const MAX_NAME_LENGTH = 256;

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
