/**
 * Edits to a CREATE TABLE that keep the rest of the user's text: its comments, line breaks, case and quoting.
 *
 * Each function takes the text that was parsed and gives edits at offsets in it. `applyEdits` then makes any number of
 * them at once, from one statement or from several. Two edits of one PROPERTIES clause must come from one call.
 */

import MagicString from 'magic-string';
import { assert } from '#shared/errors';
import { quoteName, quoteString } from '#shared/values/format';
import type { Span, TableName } from './ast.ts';
import type {
  DistributionClause,
  DistributionSpans,
  PropertySpans,
  TableDefinition,
  TableSpans,
} from './ast-definitions.ts';
import { nextToken, type Token } from './lexer.ts';

export interface TextEdit extends Span {
  readonly text: string;
}

interface WrittenTable {
  readonly definition: TableDefinition;
  readonly spans: TableSpans;
}

const textOf = (sql: string, { start, end }: Span): string => sql.slice(start, end);
const replacing = ({ start, end }: Span, text: string): TextEdit => ({ start, end, text });
const inserting = (at: number, text: string): TextEdit => ({ start: at, end: at, text });

/** Gives the part `within` after the edits. Insertions at one offset keep their order. */
export function applyEdits(
  sql: string,
  edits: readonly TextEdit[],
  within: Span = { start: 0, end: sql.length },
): string {
  const edited = new MagicString(sql);
  for (const { start, end, text } of edits) {
    assert(start >= within.start && end <= within.end, 'edits lie inside the text');
    if (start === end) edited.appendLeft(start, text);
    else edited.update(start, end, text);
  }
  const result = edited.toString();
  return result.slice(within.start, result.length - (sql.length - within.end));
}

/** What goes before a new clause: a line break if the statement has any. */
const clauseSeparator = (sql: string, statement: Span): string => /\r?\n/.exec(textOf(sql, statement))?.[0] ?? ' ';

function tokensIn(sql: string, { start, end }: Span): Token[] {
  const tokens: Token[] = [];
  for (let at = start; at < end; at = tokens.at(-1)!.end) tokens.push(nextToken(sql, at));
  return tokens;
}

/** Takes out each token with the white space before it. Comments stay, with the line break that ends one. */
function removing(sql: string, previousEnd: number, tokens: readonly Span[]): TextEdit[] {
  return tokens.map(({ start, end }, index) => {
    const gapStart = tokens[index - 1]?.end ?? previousEnd;
    return replacing({ start: sql.slice(gapStart, start).trim() === '' ? gapStart : start, end }, '');
  });
}

export function renameTable(
  { spans }: { readonly spans: Pick<TableSpans, 'name'> },
  { database, name }: TableName,
): TextEdit[] {
  return [replacing(spans.name, [...(database === undefined ? [] : [database]), name].map(quoteName).join('.'))];
}

const methodSql = (columns: readonly string[], spell: (name: string) => string): string =>
  columns.length > 0 ? `HASH(${columns.map(spell).join(', ')})` : 'RANDOM';

/** Changes only the parts that differ, in a clause such as that of ADD PARTITION. Without a clause, it does nothing. */
export function setClauseDistribution(
  { distribution, spans }: { readonly distribution?: DistributionClause; readonly spans?: DistributionSpans },
  columns: readonly string[],
  bucketCount: number | 'auto',
  spell: (name: string) => string = quoteName,
): TextEdit[] {
  if (!distribution || !spans) return [];
  const count = String(bucketCount).toUpperCase();
  const edits: TextEdit[] = [];
  if (distribution.columns.join('\0').toLowerCase() !== columns.join('\0').toLowerCase())
    edits.push(replacing(spans.method, methodSql(columns, spell)));
  if (distribution.buckets !== bucketCount)
    edits.push(
      spans.bucketCount ? replacing(spans.bucketCount, count) : inserting(spans.method.end, ` BUCKETS ${count}`),
    );
  return edits;
}

/** Adds the clause if there is none. No columns means RANDOM. A column is spelled as in its definition. */
export function setDistribution(
  sql: string,
  { definition, spans }: WrittenTable,
  columns: readonly string[],
  bucketCount: number | 'auto',
): TextEdit[] {
  const asDefined = (name: string): string => {
    const span =
      spans.columns[definition.columns.findIndex((column) => column.name.toLowerCase() === name.toLowerCase())];
    return span ? textOf(sql, span.name) : quoteName(name);
  };
  if (definition.distribution)
    return setClauseDistribution(
      { distribution: definition.distribution, spans: spans.distribution },
      columns,
      bucketCount,
      asDefined,
    );
  const clause = `DISTRIBUTED BY ${methodSql(columns, asDefined)} BUCKETS ${String(bucketCount).toUpperCase()}`;
  return [inserting(spans.beforeDistribution, clauseSeparator(sql, spans.statement) + clause)];
}

/** By name in lower case. A value of undefined removes the property. */
export type PropertyChanges = Readonly<Record<string, string | undefined>>;

function newPairs(changes: PropertyChanges, entries: PropertySpans['entries'], quote: string): string[] {
  return Object.entries(changes).flatMap(([name, value]) =>
    value === undefined || entries.some((entry) => entry.name === name)
      ? []
      : `${quoteString(name, quote)} = ${quoteString(value, quote)}`,
  );
}

/** Edits a list that is there, such as that of ALTER TABLE ... SET. It may be left empty. */
export function editPropertyList(
  sql: string,
  { clause, entries }: PropertySpans,
  changes: PropertyChanges,
): TextEdit[] {
  const quoteAt = (span: Span | undefined): string => (span && sql[span.start] === "'" ? "'" : '"');
  const isKept = ({ name }: { name: string }): boolean => !Object.hasOwn(changes, name) || changes[name] !== undefined;
  const tokens = tokensIn(sql, clause);
  const lastKept = entries.findLast(isKept);
  const edits = entries.flatMap((entry, index): TextEdit[] => {
    const value = Object.hasOwn(changes, entry.name) ? changes[entry.name] : undefined;
    if (isKept(entry))
      return value === undefined ? [] : [replacing(entry.value, quoteString(value, quoteAt(entry.key)))];
    // An entry goes with the comma after it, or with the one before it if no entry that stays comes later.
    const isTrailing = !lastKept || lastKept.key.start < entry.key.start;
    const first = tokens.findIndex(({ start }) => start === entry.key.start) - (isTrailing && index > 0 ? 1 : 0);
    const last = tokens.findIndex(({ end }) => end === entry.value.end) + (isTrailing ? 0 : 1);
    return removing(sql, tokens[first - 1]!.end, tokens.slice(first, last + 1));
  });

  const model = entries.at(-1)?.key;
  const pairs = newPairs(changes, entries, quoteAt(model));
  if (pairs.length === 0) return edits;
  const space = (model && /\r?\n[ \t]*$/.exec(sql.slice(clause.start, model.start))?.[0]) ?? ' ';
  const added = pairs.join(`,${space}`);
  return [
    ...edits,
    lastKept
      ? inserting(lastKept.value.end, `,${space}${added}`)
      : inserting(tokens[1]!.end, space === ' ' ? added : space + added),
  ];
}

/** Adds the PROPERTIES clause if there is none, and removes it with its last entry. */
export function setProperties(
  sql: string,
  { spans }: Pick<WrittenTable, 'spans'>,
  changes: PropertyChanges,
): TextEdit[] {
  const list = spans.properties;
  const pairs = newPairs(changes, list?.entries ?? [], '"');
  if (!list) {
    const clause = `${clauseSeparator(sql, spans.statement)}PROPERTIES (${pairs.join(', ')})`;
    return pairs.length === 0 ? [] : [inserting(spans.beforeProperties, clause)];
  }
  const isEmptied =
    pairs.length === 0 && list.entries.every(({ name }) => Object.hasOwn(changes, name) && changes[name] === undefined);
  return isEmptied
    ? removing(sql, spans.beforeProperties, tokensIn(sql, list.clause))
    : editPropertyList(sql, list, changes);
}
