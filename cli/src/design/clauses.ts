/** Finds and edits the clauses of CREATE TABLE and ALTER TABLE in the user's own text. */
import { quoteName, quoteString } from '#shared/values/format';
import { after, type Edit, type Statement, type Token, unquoted } from './script.ts';

export interface TableReference {
  readonly database?: string;
  readonly name: string;
  /** The index of the token after it. */
  readonly next: number;
}

/** A statement about one table. */
export interface TableStatement extends Statement {
  readonly table: TableReference;
}

export interface Property {
  readonly key: Token;
  readonly value: Token;
}

export function tableAt(tokens: readonly Token[], at: number): TableReference | undefined {
  const [first, dot, second, secondDot] = tokens.slice(at, at + 4);
  if (!first) return undefined;
  // The cluster judges a catalog's name.
  if (dot?.key === '.' && secondDot?.key === '.') return tableAt(tokens, at + 2);
  return dot?.key === '.' && second
    ? { database: unquoted(first), name: unquoted(second), next: at + 3 }
    : { name: unquoted(first), next: at + 1 };
}

/** The index of the first of `keys` outside all brackets. The query of CREATE TABLE ... AS is not looked into. */
export function clauseAt({ tokens, table }: TableStatement, ...keys: string[]): number | undefined {
  const at = tokens.findIndex(
    ({ key, depth }, index) => index >= table.next && depth === 0 && [...keys, 'AS', 'SELECT'].includes(key),
  );
  return keys.includes(tokens[at]?.key ?? '') ? at : undefined;
}

/** The index of the bracket that closes the one at `open`. */
export const closing = (tokens: readonly Token[], open: number): number =>
  tokens.findIndex(({ depth }, index) => index > open && depth === tokens[open]!.depth);

/** Every `"key" = "value"` of a statement, with those of its partitions and indexes. */
export function propertiesIn(tokens: readonly Token[]): Property[] {
  return tokens.flatMap((key, at) =>
    /^["']/.test(key.text) && tokens[at + 1]?.key === '=' && tokens[at + 2] ? [{ key, value: tokens[at + 2]! }] : [],
  );
}

export function tableProperties(statement: TableStatement): Property[] {
  const at = clauseAt(statement, 'PROPERTIES', 'SET');
  const { tokens } = statement;
  return at === undefined ? [] : propertiesIn(tokens.slice(at, closing(tokens, at + 1)));
}

export const findProperty = (statement: TableStatement, name: string): Property | undefined =>
  tableProperties(statement).find(({ key }) => unquoted(key) === name);

const replacing = (first: Token, last: Token, text: string): Edit => ({ start: first.start, end: last.end, text });
const following = ({ end }: Token, text: string): Edit => ({ start: end, end, text });

/** The line break and indentation before a token, or a space if it does not start a line. */
function spaceBefore({ sql, tokens }: Statement, { start }: Token): string {
  return /\r?\n[ \t]*$/.exec(sql.slice(0, start - tokens[0]!.start))?.[0] ?? ' ';
}

/** Adds a clause before the first of `laterClauses`, or else at the end. */
function addClause(statement: TableStatement, text: string, ...laterClauses: string[]): Edit {
  const at = clauseAt(statement, ...laterClauses, 'AS', 'SELECT') ?? statement.tokens.length;
  return following(statement.tokens[at - 1]!, (/\r?\n/.exec(statement.sql)?.[0] ?? ' ') + text);
}

export function setProperty(statement: TableStatement, name: string, value: string): Edit {
  const existing = findProperty(statement, name);
  const last = existing ?? tableProperties(statement).at(-1);
  const quoted = (text: string): string => quoteString(text, last?.key.text[0] ?? '"');
  if (existing) return replacing(existing.value, existing.value, quoted(value));
  const pair = `${quoted(name)} = ${quoted(value)}`;
  return last
    ? following(last.value, `,${spaceBefore(statement, last.key)}${pair}`)
    : addClause(statement, `PROPERTIES (${pair})`);
}

/** Comments stay. */
export function removeProperty(statement: TableStatement, name: string): Edit[] {
  const { tokens, sql } = statement;
  const property = findProperty(statement, name);
  if (!property) return [];
  const at = tokens.indexOf(property.key);
  const [first, last] =
    tableProperties(statement).length === 1
      ? [at - 2, closing(tokens, at - 1)]
      : tokens[at + 3]?.key === ','
        ? [at, at + 3]
        : [at - 1, at + 2];
  return tokens.slice(first, last + 1).map((token, index) => {
    const previous = tokens[first + index - 1]!;
    const gap = sql.slice(previous.end - tokens[0]!.start, token.start - tokens[0]!.start);
    return { start: gap.trim() === '' ? previous.end : token.start, end: token.end, text: '' };
  });
}

/** As the column's definition writes it, which keeps the user's style of quoting. */
function columnSql({ tokens }: Statement, name: string): string {
  const isDefinition = (token: Token, at: number): boolean =>
    token.depth === 1 &&
    ['(', ','].includes(tokens[at - 1]!.key) &&
    !/^["']/.test(token.text) &&
    unquoted(token) === name;
  return tokens.find(isDefinition)?.text ?? quoteName(name);
}

/** Changes only the parts that differ. No columns means RANDOM. */
export function setDistribution(statement: TableStatement, columns: readonly string[], bucketCount: number): Edit[] {
  const { tokens } = statement;
  const method =
    columns.length > 0 ? `HASH(${columns.map((name) => columnSql(statement, name)).join(', ')})` : 'RANDOM';
  const at = clauseAt(statement, 'DISTRIBUTED');
  if (at === undefined)
    return [addClause(statement, `DISTRIBUTED BY ${method} BUCKETS ${bucketCount}`, 'ROLLUP', 'PROPERTIES')];
  const last = tokens[at + 2]!.key === 'HASH' ? closing(tokens, at + 3) : at + 2;
  const written = tokens.slice(at + 4, last).filter(({ key }) => key !== ',');
  const isSame = written.map(unquoted).join().toLowerCase() === columns.join().toLowerCase();
  const count = tokens[after(tokens, 'BUCKETS', last + 1) ?? -1];
  return [
    ...(isSame ? [] : [replacing(tokens[at + 2]!, tokens[last]!, method)]),
    count ? replacing(count, count, String(bucketCount)) : following(tokens[last]!, ` BUCKETS ${bucketCount}`),
  ];
}
