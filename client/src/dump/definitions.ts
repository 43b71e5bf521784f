/** What dump and restore need to know of a CREATE statement. The rest of its text is the server's business. */
import { counted, unquoteName } from '#shared/values/format';
import { tokensOf } from '../connection/statements.ts';

export interface Definition {
  readonly kind: 'TABLE' | 'VIEW' | 'MATERIALIZED VIEW';
  readonly name: string;
  readonly sql: string;
}

/** Undefined for any statement but a CREATE TABLE or CREATE VIEW in the current database. */
export function definitionOf(sql: string): Definition | undefined {
  const tokens = tokensOf(sql).map(({ text }) => text);
  const [head, kind] =
    /^CREATE (TABLE|VIEW)(?: IF NOT EXISTS)? /.exec(tokens.slice(0, 6).join(' ').toUpperCase()) ?? [];
  if (!head) return undefined;
  const at = head.split(' ').length - 1;
  return tokens[at + 1] === '.'
    ? undefined
    : { kind: kind as Definition['kind'], name: unquoteName(tokens[at] ?? ''), sql };
}

const CLAUSE = /^(?:WITH|SELECT|FROM|WHERE|GROUP|HAVING|ORDER|LIMIT|UNION|INTERSECT|EXCEPT)$/;

interface DottedName {
  readonly parts: readonly { readonly name: string; readonly start: number }[];
  /** Whether it stands where a table may. */
  readonly isTable: boolean;
  /** Whether an earlier WITH query has its last name. */
  readonly isHidden: boolean;
}

function* dottedNames(sql: string): Generator<DottedName> {
  const tokens = tokensOf(sql).map(({ text, start }) => ({ word: text.toUpperCase(), name: unquoteName(text), start }));
  const withNames = new Set<string>();
  /** One for each open parenthesis. A WITH query's name does not count inside that query. */
  const levels: { clause?: string; withName?: string }[] = [{}];
  for (let at = 0; at < tokens.length; at++) {
    const [before = '', { word, name }] = [tokens[at - 1]?.word, tokens[at]!];
    const level = levels.at(-1) ?? {};
    const isTable = level.clause === 'FROM' && /^(?:FROM|JOIN|[,(\]]|\/\*\+.*)$/s.test(before);
    const parts = [tokens[at]!];
    for (; tokens[at + 1]?.word === '.' && tokens[at + 2]; at += 2) parts.push(tokens[at + 2]!);
    yield { parts, isTable, isHidden: withNames.has(parts.at(-1)!.name) };

    if (level.clause === 'WITH' && (before === 'WITH' || before === ',')) level.withName = name;
    else if (level.withName && (word === ',' || word === 'SELECT')) withNames.add(level.withName);
    if (word === '(') levels.push({ clause: isTable ? 'FROM' : undefined });
    else if (word === ')') levels.pop();
    else if (CLAUSE.test(word)) level.clause = word;
  }
}

/**
 * Doris prints a view with its catalog and database before every table and column. Left so, a copy restored under
 * another name would go on reading the original. Gives the text without them, the tables and views that it reads, and
 * those that must keep their database because a WITH query has their name.
 */
export function detachView(sql: string, database: string): { sql: string; reads: string[]; attached: string[] } {
  const [reads, attached]: [string[], string[]] = [[], []];
  let [detached, copiedTo] = ['', 0];
  for (const { parts, isTable, isHidden } of dottedNames(sql)) {
    const prefix = parts.slice(0, isTable ? -1 : -2).map(({ name }) => name);
    const isOwn = prefix.at(-1) === database && (prefix.length === 1 || prefix[0] === 'internal');
    const { name } = parts.at(-1)!;
    if (isTable && (isOwn || (prefix.length === 0 && !isHidden))) reads.push(name);
    if (isOwn && isTable && isHidden) {
      attached.push(name);
    } else if (isOwn) {
      detached += sql.slice(copiedTo, parts[0]!.start);
      copiedTo = parts[prefix.length]!.start;
    }
  }
  return { sql: detached + sql.slice(copiedTo), reads, attached };
}

/** Each view after those that it reads. */
export function portableViews(
  views: readonly Definition[],
  database: string,
  note: (text: string) => void,
): Definition[] {
  const waiting = new Map(views.map((view) => [view.name, view]));
  const ordered: Definition[] = [];
  const add = (name: string): void => {
    const view = waiting.get(name);
    if (!view) return;
    waiting.delete(name);
    const { sql, reads, attached } = detachView(view.sql, database);
    for (const table of new Set(attached))
      note(
        `View ${name} will read ${database}.${table} wherever it is restored, since a WITH query in it has that name too`,
      );
    reads.forEach(add);
    ordered.push({ ...view, sql });
  };
  for (const { name } of views) add(name);
  return ordered;
}

export function withReplicas(sql: string, count: number): string {
  return sql.replace(
    /(["'])((?:dynamic_partition\.)?replication_)(?:allocation|num)\1\s*=\s*(["'])[^"']*\3/g,
    `"$2allocation" = "tag.location.default: ${count}"`,
  );
}

export function describeContents(definitions: readonly Definition[], rowCount?: number): string {
  const viewCount = definitions.filter(({ kind }) => kind !== 'TABLE').length;
  const rows = rowCount === undefined ? '' : ` with ${counted(rowCount, 'row')}`;
  const tables = counted(definitions.length - viewCount, 'table') + rows;
  return viewCount === 0 ? tables : `${tables} and ${counted(viewCount, 'view')}`;
}
