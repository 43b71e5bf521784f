/** The sentences that name a flag of the commands and can reach the Design page, which has no flags. */

export const FLAG_HINTS = {
  estimates: {
    command: 'Without --data the figures are estimates, and only hot values that SET STATS gives count as skew.',
    page: 'No query was run, so the figures are estimates, and only hot values that SET STATS gives count as skew.',
  },
  oneBackend: {
    command: 'One backend shuffles nothing under any layout; give --backends 2 or more.',
    page: 'One backend shuffles nothing under any layout; set Backends to 2 or more.',
  },
  unknownSpread: {
    command: 'give its ndv and hot_values, or --data',
    page: 'give its ndv and hot_values with SET STATS',
  },
  tooFewBackends: {
    command: 'it cannot be created: give more with --backends',
    page: 'it cannot be created: raise Backends',
  },
  analyze: {
    command: 'ANALYZE is passed over: --data is always analyzed, and without it SET STATS gives the figures',
    page: 'ANALYZE is passed over, because the page loads no rows: SET STATS gives the figures',
  },
  insertedRows: {
    command: 'the rows that the schema inserts are loaded only with --data, which may name an empty folder',
    page: "the page does not load the rows that the schema inserts: give a table's size in a `-- rows:` note",
  },
} as const;

export const inPageWords = (text: string): string =>
  Object.values(FLAG_HINTS).reduce((reworded, { command, page }) => reworded.replaceAll(command, page), text);
