/** What dump and restore need to know of a CREATE statement. The rest of its text is the server's business. */
import { tokensOf } from '../client/statements.ts';
import { counted } from '../load/source.ts';

export interface Definition {
  readonly kind: 'TABLE' | 'VIEW';
  readonly name: string;
  readonly sql: string;
}

const nameOf = (token = ''): string => (token[0] === '`' ? token.slice(1, -1).replaceAll('``', '`') : token);

/** Undefined for any statement but a CREATE TABLE or CREATE VIEW in the current database. */
export function definitionOf(sql: string): Definition | undefined {
  const tokens = tokensOf(sql).map(({ text }) => text);
  const [head, kind] =
    /^CREATE (TABLE|VIEW)(?: IF NOT EXISTS)? /.exec(tokens.slice(0, 6).join(' ').toUpperCase()) ?? [];
  if (!head) return undefined;
  const at = head.split(' ').length - 1;
  return tokens[at + 1] === '.' ? undefined : { kind: kind as Definition['kind'], name: nameOf(tokens[at]), sql };
}

const ENDS_FROM_CLAUSE = /^(?:SELECT|WITH|WHERE|GROUP|HAVING|ORDER|LIMIT|UNION|INTERSECT|EXCEPT)$/;

/**
 * Doris prints a view with its catalog and database before every table and column. Left so, a copy restored under
 * another name would go on reading the original. Gives the text without them, and the tables and views that it reads.
 */
export function detachView(sql: string, database: string): { sql: string; reads: string[] } {
  const tokens = tokensOf(sql);
  const reads: string[] = [];
  /** For each open parenthesis, whether a comma there is followed by a table. */
  const isInFrom = [false];
  let [detached, copiedTo, expectsTable] = ['', 0, false];
  for (let at = 0; at < tokens.length; at++) {
    const first = at;
    const word = tokens[at]!.text.toUpperCase();
    const parts = [nameOf(tokens[at]!.text)];
    for (; tokens[at + 1]?.text === '.'; at += 2) parts.push(nameOf(tokens[at + 2]?.text));
    const prefix = parts.slice(0, expectsTable ? -1 : -2);
    const isOwn = prefix.at(-1) === database && (prefix.length === 1 || prefix[0] === 'internal');
    if (isOwn) {
      detached += sql.slice(copiedTo, tokens[first]!.start);
      copiedTo = tokens[first + 2 * prefix.length]?.start ?? sql.length;
    }
    if (expectsTable && (isOwn || prefix.length === 0)) reads.push(parts.at(-1)!);

    if (word === '(') isInFrom.push(expectsTable);
    else if (word === ')') isInFrom.pop();
    else if (word === 'FROM' || ENDS_FROM_CLAUSE.test(word)) isInFrom.splice(-1, 1, word === 'FROM');
    const followsHint = word === ']' || word.startsWith('/*+');
    expectsTable = isInFrom.at(-1)! && (followsHint || ['FROM', 'JOIN', ',', '('].includes(word));
  }
  return { sql: detached + sql.slice(copiedTo), reads };
}

/** Each view after those that it reads. */
export function portableViews(views: readonly Definition[], database: string): Definition[] {
  const waiting = new Map(views.map((view) => [view.name, view]));
  const ordered: Definition[] = [];
  const add = (name: string): void => {
    const view = waiting.get(name);
    if (!view) return;
    waiting.delete(name);
    const { sql, reads } = detachView(view.sql, database);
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

export function describeContents(definitions: readonly Definition[], rowCount: number): string {
  const viewCount = definitions.filter(({ kind }) => kind === 'VIEW').length;
  const tables = `${counted(definitions.length - viewCount, 'table')} with ${counted(rowCount, 'row')}`;
  return viewCount === 0 ? tables : `${tables} and ${counted(viewCount, 'view')}`;
}
