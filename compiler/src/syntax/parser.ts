/** The cursor that the recursive-descent parser moves over tokens. It remembers what it tried, for error messages. */
import { type ColoError, refused, unsupported } from '#shared/errors';
import type { Assignment, Expression, OtherStatement, Span, TableName } from './ast.ts';
import { type DorisRefusal, dorisWouldRefuse, RESERVED_IN_DORIS } from './doris-refusals.ts';
import { type GapHandler, refuseGap } from './gaps.ts';
import { nextToken, syntaxError, type Token } from './lexer.ts';
import { unsupportedAt } from './unsupported.ts';

/** Later stages recurse over the tree, so its depth is bounded here. */
const MAX_NESTING_DEPTH = 400;
/** A token takes about 150 bytes of the FE's memory until its statement ends. */
const MAX_TOKENS = 10_000_000;
const MAX_LISTED_EXPECTATIONS = 14;

/** Words that cannot be a bare name or alias. */
const RESERVED = new Set(
  `ALL AND ANTI AS ASC BETWEEN BY CASE CREATE CROSS DEFAULT DELETE DESC DISTINCT DISTRIBUTED DIV DROP ELSE EXCEPT EXISTS
  FALSE FOR FROM FULL GROUP HAVING IN INNER INTERSECT INTERVAL INTO IS JOIN LATERAL LEFT LIKE LIMIT MINUS NATURAL NOT
  NULL ON OR ORDER OUTER OVER PARTITION REGEXP RIGHT SELECT SEMI SET TABLE TABLESAMPLE TABLET THEN TRUE UNION UPDATE
  USING VALUES WHEN WHERE WITH XOR $$`.split(/\s+/),
);
/** What may come right after an alias, and cannot start an operand or go on with a clause. */
const AFTER_ALIAS = new Set(', ) ; FROM WHERE ON USING GROUP HAVING ORDER LIMIT UNION EXCEPT INTERSECT SET'.split(' '));

export function checkTokenCount(count: number): void {
  if (count > MAX_TOKENS)
    throw refused(
      `The statement has more than the limit of ${MAX_TOKENS} tokens, counting each use of a view, a CTE or the subject of BETWEEN, IN and CASE`,
    );
}

export interface ParserOptions {
  /** Gives the value of each `?` in turn; only a prepared statement has it. */
  readonly nextParameter?: () => Expression;
  /** Without it, the first gap is thrown. */
  readonly onGap?: GapHandler;
}

export class Parser {
  readonly sql: string;
  /** Filled by the hints of the current statement. */
  hintedVariables: Assignment[] = [];
  keepsJoinOrder = false;
  /** Those of the current statement. */
  dorisRefusals: DorisRefusal[] = [];
  /** Those taken so far. */
  tokenCount = 0;
  /** Those of the FROM clause being read. */
  joinedTables = 0;
  readonly nextParameter: ParserOptions['nextParameter'];
  readonly onGap: GapHandler;
  readonly #ahead: Token[] = [];
  /** The first of `#ahead` that has not been taken. */
  #next = 0;
  #previousEnd = 0;
  /** The hint comments that nothing has taken yet, by where the token after them starts. */
  readonly #hints = new Map<number, Token[]>();
  #tried: string[] = [];
  #depth = 0;

  constructor(sql: string, { nextParameter, onGap = refuseGap }: ParserOptions = {}, offset = 0) {
    this.sql = sql;
    this.nextParameter = nextParameter;
    this.onGap = onGap;
    this.#previousEnd = offset;
  }

  peek(distance = 0): Token {
    while (this.#ahead.length <= this.#next + distance) {
      checkTokenCount(this.tokenCount + distance);
      const token = nextToken(this.sql, this.#ahead.at(-1)?.end ?? this.#previousEnd);
      this.#ahead.push(token.kind === 'hint' ? this.#setHintsAside(token) : token);
    }
    return this.#ahead[this.#next + distance]!;
  }

  /** A hint is a comment to the grammar, so it may stand anywhere. Returns the token after the hints. */
  #setHintsAside(first: Token): Token {
    const hints: Token[] = [];
    let token = first;
    for (; token.kind === 'hint'; token = nextToken(this.sql, token.end)) hints.push(token);
    this.countAgain(hints.length);
    this.#hints.set(token.start, hints);
    return token;
  }

  /** The hint comments just before the next token. */
  takeHints(): readonly Token[] {
    const { start } = this.peek();
    const hints = this.#hints.get(start) ?? [];
    this.#hints.delete(start);
    return hints;
  }

  /** Reports the hints before the next token, if no clause has taken them. */
  checkNoHints(): void {
    if (this.#hints.size > 0 && this.takeHints().length > 0)
      this.lacks('a hint other than after SELECT, INSERT or JOIN');
  }

  advance(): Token {
    const token = this.peek();
    this.checkNoHints();
    if (++this.#next === this.#ahead.length) this.#next = this.#ahead.length = 0;
    this.#previousEnd = token.end;
    this.#tried = [];
    this.tokenCount++;
    return token;
  }

  /** For a part that the tree holds more than once. Nested, such parts would double with each level. */
  countAgain(tokenCount: number): void {
    this.tokenCount += tokenCount;
    checkTokenCount(this.tokenCount);
  }

  /** The source from `start` to the end of the last token taken. */
  textFrom(start: number): string {
    return this.sql.slice(start, this.#previousEnd);
  }

  /** From `start` to the end of the last token taken. */
  spanFrom(start: number): Span {
    return { start, end: this.#previousEnd };
  }

  atStatementEnd(): boolean {
    return this.peek().kind === 'end' || this.peek().key === ';';
  }

  /** For a word that is a keyword or an alias: whether what follows it shows it to be an alias. */
  atLastWordOfItem(): boolean {
    return this.peek(1).kind === 'end' || AFTER_ALIAS.has(this.peek(1).key);
  }

  /** Whether the next tokens are these keywords and symbols, separated by spaces. */
  at(phrase: string): boolean {
    const { key } = this.peek();
    if (key === '' || !phrase.startsWith(key)) return false;
    return phrase === key || phrase.split(' ').every((word, index) => this.peek(index).key === word);
  }

  /** Takes the first of the phrases that comes next. */
  accept<Phrase extends string>(...phrases: Phrase[]): Phrase | undefined {
    const found = this.skip(...phrases);
    if (found === undefined) this.#tried.push(...phrases);
    return found;
  }

  /** As `accept`, for phrases not worth suggesting in an error. */
  skip<Phrase extends string>(...phrases: Phrase[]): Phrase | undefined {
    const found = phrases.find((phrase) => this.at(phrase));
    if (found === this.peek().key) this.advance();
    else if (found) for (const _ of found.split(' ')) this.advance();
    return found;
  }

  expect<Phrase extends string>(...phrases: Phrase[]): Phrase {
    const found = this.accept(...phrases);
    if (found !== undefined) return found;
    // Point at the word of a phrase that is wrong, not at its first.
    const started = phrases.filter((phrase) => phrase.startsWith(`${this.peek().key} `));
    if (started.length === 0) throw this.fail();
    this.advance();
    return this.expect(...started.map((phrase) => phrase.slice(phrase.indexOf(' ') + 1))) as Phrase;
  }

  /** Notes something that is read here and that the engine cannot run. */
  lacks(what: string): void {
    this.onGap(unsupported(what));
  }

  /** Notes something that is read here and that Doris's grammar lacks. */
  dorisRefuses(problem: string, offset = this.peek().start): void {
    this.dorisRefusals.push({ offset, message: dorisWouldRefuse(problem) });
  }

  /** As `dorisRefuses`, for a part of a query. */
  dorisRefusesQuery(problem: string): void {
    this.dorisRefusals.push({ offset: this.peek().start, message: dorisWouldRefuse(problem), isOfQuery: true });
  }

  /** Passes over what is left of the statement, up to its semicolon. */
  skipStatement(): void {
    for (this.takeHints(); !this.atStatementEnd(); this.takeHints()) this.advance();
  }

  /** Reports a statement that bears on no plan as a gap, and passes over the rest of it. */
  otherStatement(name: string, what = name): OtherStatement {
    this.lacks(what);
    this.skipStatement();
    return { kind: 'other', name };
  }

  /** As `otherStatement`, for one that is named by `verb` and the word that comes next. */
  otherStatementAfter(verb: string): OtherStatement {
    if (this.peek().kind !== 'word') throw this.fail();
    return this.otherStatement(`${verb} ${this.peek().key}`);
  }

  /** Refuses, by name, syntax that other databases have and Doris does not. */
  refuse(...phrases: string[]): void {
    const found = phrases.find((phrase) => this.at(phrase));
    if (found) throw unsupported(found);
  }

  /** Refuses a statement by its first words, when what follows `verb` is a word that Colo does not know there. */
  refuseRest(verb: string): never {
    throw this.peek().kind === 'word' ? unsupported(`${verb} ${this.peek().key}`) : this.fail();
  }

  fail(expected?: string): ColoError {
    const token = this.peek();
    const construct = unsupportedAt(this.sql, token.start);
    if (construct) return unsupported(construct);
    const tried = [...new Set(this.#tried)].map((phrase) => (/^\w/.test(phrase) ? phrase : `'${phrase}'`));
    const options = [...tried, ...(expected ? [expected] : [])].slice(-MAX_LISTED_EXPECTATIONS);
    const list = options.length > 1 ? `${options.slice(0, -1).join(', ')} or ${options.at(-1)}` : options[0];
    const found =
      token.kind === 'end'
        ? 'the end of the statement'
        : `'${this.sql.slice(token.start, Math.min(token.end, token.start + 40))}'`;
    return syntaxError(this.sql, token.start, `expected ${list}, found ${found}`);
  }

  /** Runs `parse` one level deeper. `deepen` adds a level within it, for a chain of operators or joins. */
  nested<T>(parse: (deepen: () => void) => T): T {
    const outer = this.#depth;
    const deepen = (): void => {
      if (++this.#depth > MAX_NESTING_DEPTH)
        throw refused(`The statement is nested deeper than the limit of ${MAX_NESTING_DEPTH} levels`);
    };
    deepen();
    const result = parse(deepen);
    this.#depth = outer;
    return result;
  }

  atName(distance = 0): boolean {
    const { kind, key } = this.peek(distance);
    return kind === 'name' || (kind === 'word' && !RESERVED.has(key));
  }

  name(what = 'a name'): string {
    if (!this.atName()) throw this.fail(what);
    return this.#takeName();
  }

  #takeName(): string {
    const { key, text } = this.peek();
    // Within a query or an expression, such a word may be read as a name here and as a keyword by Doris.
    if (this.#depth === 0 && RESERVED_IN_DORIS.has(key))
      this.dorisRefuses(`${text} is a reserved word, so as a name it needs backticks`);
    return this.advance().text;
  }

  /** A name where no keyword could be meant, as after a dot. */
  anyName(what = 'a name'): string {
    return this.peek().kind === 'word' ? this.#takeName() : this.name(what);
  }

  databaseName(): string {
    const first = this.name('a database name');
    if (!this.skip('.')) return first;
    if (first === 'internal') return this.anyName('a database name');
    this.lacks(`the external catalog ${first}`);
    return `${first}.${this.anyName('a database name')}`;
  }

  tableName(): TableName {
    const parts = [this.name('a table name')];
    while (this.skip('.')) parts.push(this.anyName());
    const name = parts.pop()!;
    if (parts.length < 2 || (parts.length === 2 && parts[0] === 'internal')) return { database: parts.at(-1), name };
    this.lacks(`the external catalog ${parts[0]}`);
    return { catalog: parts[0], database: parts.join('.'), name };
  }

  string(what = 'a quoted string'): string {
    if (this.peek().kind !== 'string') throw this.fail(what);
    return this.advance().text;
  }

  wholeNumber(): number {
    if (this.nextParameter && this.skip('?')) {
      const parameter = this.nextParameter();
      const text = parameter.kind === 'literal' ? String(parameter.value ?? 0) : '';
      if (!/^\d+$/.test(text)) throw refused(`A parameter must be a whole number here, not '${text}'`);
      return Math.min(Number(text), Number.MAX_SAFE_INTEGER);
    }
    if (this.peek().kind !== 'number' || !/^\d+$/.test(this.peek().text)) throw this.fail('a whole number');
    return Math.min(Number(this.advance().text), Number.MAX_SAFE_INTEGER);
  }

  list<T>(item: () => T): T[] {
    const items = [item()];
    while (this.accept(',')) items.push(item());
    return items;
  }

  parenthesized<T>(inside: () => T): T {
    this.expect('(');
    const result = inside();
    this.expect(')');
    return result;
  }

  /** Takes a `>`, which may be the first half of the `>>` that ends nested types. */
  closeAngleBracket(): void {
    const token = this.peek();
    if (token.key !== '>>') this.expect('>');
    else this.#ahead[this.#next] = { ...token, text: '>', key: '>', start: token.start + 1 };
  }

  nameList(): string[] {
    return this.parenthesized(() => this.list(() => this.name()));
  }

  /** `PARTITION p` or `PARTITION[S] (p, q)`, if it comes next. */
  partitionNames(): string[] | undefined {
    if (!this.at('PARTITIONS (') && !this.at('PARTITION')) return undefined;
    this.advance();
    return this.at('(') ? this.nameList() : [this.name()];
  }
}
