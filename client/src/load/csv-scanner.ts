/** Splits separated text into rows, however the text is cut into chunks. Rows that hold nothing are dropped. */
import { MAX_RECORD_LENGTH, type PlainLines, RECORD_TOO_LONG, type Row, refusedAt, rescanLength } from './source.ts';

export interface Dialect {
  readonly separator: string;
  /** Empty for none. */
  readonly quote: string;
  readonly escape?: string;
  /** Which spaces around an unquoted field are not part of it. */
  readonly trim: 'none' | 'leading' | 'both';
}

export interface TextRow extends Row {
  readonly cells: readonly (string | null)[];
}

const LINE_FEED = 10;
const CARRIAGE_RETURN = 13;
const SPACE = 32;
const QUOTE_HINT = 'if quotes are ordinary text here, use --quote none';
const TEXT_AFTER_QUOTE = `text follows a closing quote; ${QUOTE_HINT}, or for \\" use --escape '\\'`;

export const countLineBreaks = (text: string): number => text.match(/\r\n?|\n/g)?.length ?? 0;

export class CsvScanner {
  readonly #name: string;
  readonly #dialect: Dialect;
  readonly #plainRow: RegExp | undefined;
  readonly #pieces: string[] = [];
  #missingLength = 0;
  #text = '';
  #position = 0;
  #line: number;

  constructor(name: string, dialect: Dialect, firstLine = 1, plainRow?: RegExp) {
    this.#name = name;
    this.#dialect = dialect;
    this.#line = firstLine;
    this.#plainRow = plainRow;
  }

  /** The rows that `chunk` completes, added to `rows`. Null ends the text. */
  scan(chunk: string | null, rows: (TextRow | PlainLines)[] = []): (TextRow | PlainLines)[] {
    this.#pieces.push(chunk ?? '');
    this.#missingLength -= chunk?.length ?? Infinity;
    if (this.#missingLength > 0) return rows;
    // `join` gives a flat string; `+` would give a pair, which every match then has to look through.
    this.#text = [this.#text.slice(this.#position), ...this.#pieces.splice(0)].join('');
    this.#position = 0;
    do {
      if (this.#plainRow) this.#takePlainLines(this.#plainRow, rows);
    } while (this.#position < this.#text.length && this.#takeRow(chunk === null, rows));
    const unfinished = this.#text.length - this.#position;
    this.#missingLength = rescanLength(unfinished) - unfinished;
    if (unfinished > MAX_RECORD_LENGTH)
      throw refusedAt(this.#name, this.#line, `${RECORD_TOO_LONG}, or a quote never closes; ${QUOTE_HINT}`);
    return rows;
  }

  #takePlainLines(plainRow: RegExp, rows: (TextRow | PlainLines)[]): void {
    const text = this.#text;
    let [end, count] = [this.#position, 0];
    for (plainRow.lastIndex = end; plainRow.test(text); count++) end = plainRow.lastIndex;
    if (count === 0) return;
    rows.push({ line: this.#line, count, text: text.slice(this.#position, end) });
    this.#position = end;
    this.#line += count;
  }

  /** False if the row may go on in the next chunk. */
  #takeRow(isLast: boolean, rows: (TextRow | PlainLines)[]): boolean {
    const text = this.#text;
    const { trim } = this.#dialect;
    const separator = this.#dialect.separator.charCodeAt(0);
    const quote = this.#dialect.quote === '' ? -1 : this.#dialect.quote.charCodeAt(0);
    const cells: (string | null)[] = [];
    let at = this.#position;
    let innerLines = 0;
    let isBlank = true;
    let fault: string | undefined;
    let quoted: string | undefined;
    for (; ; at++) {
      if (trim !== 'none' && separator !== SPACE) while (text.charCodeAt(at) === SPACE) at++;
      quoted = undefined;
      if (text.charCodeAt(at) === quote) {
        const close = this.#closingQuote(at + 1);
        if (close < 0 && !isLast) return false;
        if (close < 0) throw refusedAt(this.#name, this.#line + innerLines, `a quote never closes; ${QUOTE_HINT}`);
        quoted = this.#unescape(text.slice(at + 1, close));
        innerLines += countLineBreaks(quoted);
        at = close + 1;
      }
      const start = at;
      for (; at < text.length; at++) {
        const code = text.charCodeAt(at);
        if (code === separator || code === LINE_FEED || code === CARRIAGE_RETURN) break;
      }
      const bare = trim === 'both' ? text.slice(start, at).trim() : text.slice(start, at);
      if (quoted !== undefined && bare.trim() !== '') fault = TEXT_AFTER_QUOTE;
      cells.push(quoted ?? (bare === '\\N' ? null : bare));
      isBlank &&= !quoted && bare.trim() === '';
      if (text.charCodeAt(at) !== separator) break;
    }
    const isReturn = text.charCodeAt(at) === CARRIAGE_RETURN;
    if (!isLast && at + Number(isReturn) >= text.length) return false;
    // A stray quote has swallowed other rows, so this cannot be skipped as one bad row.
    if (fault && innerLines > 0) throw refusedAt(this.#name, this.#line, fault);
    if (!isBlank || (cells.length === 1 && quoted !== undefined)) rows.push({ line: this.#line, cells, fault });
    this.#position = at + (isReturn && text.charCodeAt(at + 1) === LINE_FEED ? 2 : 1);
    this.#line += innerLines + 1;
    return true;
  }

  #closingQuote(from: number): number {
    const text = this.#text;
    const { quote, escape: escaper } = this.#dialect;
    for (let at = from; at < text.length; at++) {
      if (escaper === undefined) at = text.indexOf(quote, at);
      if (at < 0) break;
      if (text[at] === quote && text[at + 1] !== quote) return at;
      if (text[at] === quote || text[at] === escaper) at++;
    }
    return -1;
  }

  #unescape(text: string): string {
    const { quote, escape: escaper } = this.#dialect;
    if (escaper === undefined) return text.includes(quote) ? text.replaceAll(quote + quote, quote) : text;
    let plain = '';
    for (let at = 0; at < text.length; at++) {
      const isSpecial = (offset: number): boolean => text[at + offset] === quote || text[at + offset] === escaper;
      if (isSpecial(0) && isSpecial(1)) at++;
      plain += text[at];
    }
    return plain;
  }
}
