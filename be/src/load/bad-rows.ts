import { type BadRow, MAX_LISTED_BAD_ROWS } from '#shared/plan/load';

const MAX_QUOTED_LENGTH = 200;

/** Counts the rows of one load, and describes the first of those that were refused. */
export class BadRowLog {
  readRows = 0;
  count = 0;
  readonly listed: BadRow[] = [];

  add(describe: () => BadRow): void {
    this.count++;
    if (this.listed.length >= MAX_LISTED_BAD_ROWS) return;
    const { value, ...rest } = describe();
    const isLong = value !== undefined && value.length > MAX_QUOTED_LENGTH;
    // Copied, because a slice keeps all of its text alive.
    this.listed.push({ ...rest, value: isLong ? `${structuredClone(value.slice(0, MAX_QUOTED_LENGTH))}…` : value });
  }
}
