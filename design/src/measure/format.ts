/** Shares and key values, as findings and reports print them. */

export const percent = (share: number): string => `${Number((100 * share).toPrecision(share < 0.1 ? 2 : 3))}%`;
export const keyText = (values: readonly (string | null)[]): string => {
  const cells = values.map((value) =>
    value === null ? 'NULL' : /^[\w.:-]+$/.test(value) ? value : JSON.stringify(value),
  );
  return cells.length > 1 ? `(${cells.join(', ')})` : cells[0]!;
};
