/** Counts the runs of each distinct query of a log. It keeps one example of each, and nothing of any other entry. */
import { SqlSyntaxError } from '#compiler/syntax/lexer';
import type { Place } from '../findings.ts';
import type { LoggedQuery, Omission, QueryLog } from '../query-log.ts';
import { type AuditEntry, type AuditRecord, planSettingsOf } from './entry.ts';
import { type Fingerprint, fingerprintOf } from './fingerprint.ts';
import { bareStatement, isTruncated, withLineEnds, withParameters } from './logged-text.ts';

const OMISSIONS: Readonly<Record<Exclude<Fingerprint['kind'], 'planned'>, Omission>> = {
  other: 'unplanned',
  parameters: 'prepared',
  garbled: 'unreadable',
};
const DAY_LENGTH = 'yyyy-mm-dd'.length;

/** In V8, a part of a string keeps all of it alive, and here that is a block of the log. */
const detached = (text: string): string => structuredClone(text);

function omissionOf({ state, is_internal: internal = '', catalog, stmt_type: type }: AuditEntry): Omission | undefined {
  if (state === 'ERR') return 'failed';
  if (Number(internal) === 1 || internal.toLowerCase() === 'true') return 'internal';
  if (catalog && catalog !== 'internal') return 'elsewhere';
  return type === 'PREPARE' ? 'prepared' : undefined;
}

export class QueryTally {
  readonly #name: string;
  readonly #queries = new Map<string, { example: Omit<LoggedQuery, 'count'>; day: string; count: number }>();
  readonly #omitted = new Map<Omission, number>();

  /** `name` is what messages call the whole log. */
  constructor(name: string) {
    this.#name = name;
  }

  add(file: string, { line, entry }: AuditRecord): void {
    const omission = entry?.stmt ? (omissionOf(entry) ?? this.#count({ file, line }, entry, entry.stmt)) : 'unreadable';
    if (omission) this.#omitted.set(omission, (this.#omitted.get(omission) ?? 0) + 1);
  }

  /** The most frequent query comes first. */
  get log(): QueryLog {
    const queries = [...this.#queries.values()].map(({ example, count }) => ({ ...example, count }));
    return { name: this.#name, queries: queries.sort((a, b) => b.count - a.count), omitted: this.#omitted };
  }

  #count(place: Place, entry: AuditEntry, stmt: string): Omission | undefined {
    const isCut = isTruncated(stmt);
    try {
      const sql = withLineEnds(withParameters(stmt));
      const fingerprint = fingerprintOf(sql);
      if (fingerprint.kind !== 'planned') return OMISSIONS[fingerprint.kind];
      if (isCut) return 'truncated';
      this.#countQuery(place, entry, sql, fingerprint.text);
      return undefined;
    } catch (error) {
      if (!(error instanceof SqlSyntaxError)) throw error;
      return isCut ? 'truncated' : 'unreadable';
    }
  }

  #countQuery(place: Place, entry: AuditEntry, sql: string, fingerprint: string): void {
    const database = (entry.db ?? '').replace(/^default_cluster:/, '');
    const settings = planSettingsOf(entry);
    const key = `${database}\0${settings}\0${fingerprint}`;
    const day = entry.time?.slice(0, DAY_LENGTH) ?? '';
    const known = this.#queries.get(key);
    // An old example may ask for partitions that have been dropped since, and would then be planned as reading nothing.
    if (known && day <= known.day) {
      known.count++;
      return;
    }
    this.#queries.set(detached(key), {
      example: {
        ...place,
        sql: detached(bareStatement(sql)),
        database: detached(database),
        settings: detached(settings),
      },
      day: detached(day),
      count: (known?.count ?? 0) + 1,
    });
  }
}
