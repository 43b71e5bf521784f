/** The names of the columns that a UNIQUE table has besides those it lists. A rowset stores only those that it needs. */

/** Set in a row that deletes its key. */
export const DELETE_SIGN = '__DORIS_DELETE_SIGN__';
/** The version of its partition that a row first appeared in. */
export const VERSION_COLUMN = '__DORIS_VERSION_COL__';
/** Of the rows of one key, that with the highest sequence counts. */
export const HIDDEN_SEQUENCE = '__DORIS_SEQUENCE_COL__';
