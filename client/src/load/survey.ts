/** Reads a whole file to learn what each field holds, so that no conclusion rests on a sample. */
import { fractionDigits, orderShownBy, readDate } from './dates.ts';
import { markShownBy, readNumber } from './numbers.ts';
import type { DateOrder, DecimalMark, ReadOptions } from './options.ts';
import { type Cell, type OnBytes, type Source, textOf } from './source.ts';

export interface Example {
  readonly line: number;
  readonly value: string;
}

/** How many values prove each reading, or allow `either`, and the first that does. */
export class Evidence<Reading extends string> {
  readonly #seen = new Map<Reading | 'either', Example & { count: number }>();

  add(reading: Reading | 'either', line: number, value: string): void {
    const seen = this.#seen.get(reading);
    if (seen) seen.count++;
    else this.#seen.set(reading, { line, value, count: 1 });
  }

  of(reading: Reading | 'either'): (Example & { readonly count: number }) | undefined {
    return this.#seen.get(reading);
  }
}

/** The most digits before and after the decimal mark. */
export interface Digits {
  whole: number;
  fraction: number;
}

/** Numbers that would change on being stored as numbers: 007, +4930123, and a note such as (1). */
const CODE = /^(?:\+\d{7}|-?0\d|\(\d+\)$|\d+-$)/;
/** These two spare the commonest values, whole numbers and words, the slower patterns. */
const SMALL_INTEGER = /^[1-9]\d{0,17}$/;
const VALUE_START = /^(?:[^a-z/]{0,2}[\d\uff10-\uff19]|[a-z]{3,9}\.? \d)/i;
const COMPACT_DATE = /^(?:19|20)\d{6}$/;
const BOOLEAN_WORD = /^(?:true|false)$/i;

export class FieldProfile {
  readonly marks = new Evidence<DecimalMark>();
  readonly orders = new Evidence<DateOrder>();
  readonly digits: Record<DecimalMark, Digits> = { point: { whole: 0, fraction: 0 }, comma: { whole: 0, fraction: 0 } };
  /** Of the values that are neither NULL nor blank. A date such as 20220325 is also a number. */
  readonly counts = { values: 0, numbers: 0, literals: 0, dates: 0, booleans: 0 };
  maxBytes = 0;
  hasExponent = false;
  exceedsBigint = false;
  hasCode = false;
  /** Undefined while no date has a time. */
  secondDigits: number | undefined;
  /** The first value that is neither a number nor a date. */
  firstWord: Example | undefined;

  add(cell: NonNullable<Cell>, line: number): void {
    const isLiteral = typeof cell !== 'string';
    const whole = isLiteral ? cell.text : cell;
    if (whole.length * 3 > this.maxBytes) this.maxBytes = Math.max(this.maxBytes, Buffer.byteLength(whole));
    const text = whole.trim();
    if (text === '') return;
    this.counts.values++;
    if (isLiteral) this.counts.literals++;
    if (text.length !== 8 && SMALL_INTEGER.test(text)) {
      this.counts.numbers++;
      this.#addDigits(text, this.digits.point);
      this.#addDigits(text, this.digits.comma);
      return;
    }
    const mayBeValue = text.length < 400 && VALUE_START.test(text);
    const mark = mayBeValue ? markShownBy(text) : undefined;
    if (mark) {
      this.#addNumber(text, isLiteral || mark === 'any' ? undefined : mark, line);
      if (text.length === 8 && COMPACT_DATE.test(text) && readDate(text, 'dmy')) this.counts.dates++;
      return;
    }
    const order = mayBeValue ? orderShownBy(text) : undefined;
    if (order) this.#addDate(text, order, line);
    else if (BOOLEAN_WORD.test(text)) this.counts.booleans++;
    else this.firstWord ??= { line, value: text };
  }

  #addNumber(text: string, mark: DecimalMark | 'either' | undefined, line: number): void {
    this.counts.numbers++;
    this.hasCode ||= CODE.test(text);
    if (mark) this.marks.add(mark, line, text);
    const number = readNumber(text, mark === 'comma' ? 'comma' : 'point')!;
    this.hasExponent ||= number.includes('e') || number.includes('E');
    this.#addDigits(number, this.digits.point);
    this.#addDigits(mark === 'either' ? readNumber(text, 'comma')! : number, this.digits.comma);
  }

  #addDigits(number: string, digits: Digits): void {
    const point = number.indexOf('.');
    const whole = (point < 0 ? number.length : point) - Number(number[0] === '-');
    if (whole > digits.whole) digits.whole = whole;
    if (point >= 0) digits.fraction = Math.max(digits.fraction, number.length - point - 1);
    else if (whole > 18 && !this.hasExponent)
      this.exceedsBigint ||= BigInt.asIntN(64, BigInt(number)) !== BigInt(number);
  }

  #addDate(text: string, order: DateOrder | 'either' | 'any', line: number): void {
    this.counts.dates++;
    if (order !== 'any') this.orders.add(order, line, text);
    if (!text.includes(':') && !text.includes('T')) return;
    const date = readDate(text, order === 'mdy' ? 'mdy' : 'dmy')!;
    if (date.length > 10) this.secondDigits = Math.max(this.secondDigits ?? 0, fractionDigits(date));
  }
}

/** One profile for each of the source's fields. Rows that cannot be read are left for the load to report. */
export async function survey(source: Source, options: ReadOptions, onBytes: OnBytes): Promise<FieldProfile[]> {
  const profiles: FieldProfile[] = [];
  const nulls = options.null ?? [];
  for await (const rows of source.read(onBytes)) {
    while (profiles.length < source.fields.length) profiles.push(new FieldProfile());
    for (const row of rows) {
      if (!('cells' in row) || row.fault) continue;
      for (let index = 0; index < row.cells.length; index++) {
        const cell = row.cells[index];
        if (cell === null || cell === undefined) continue;
        if (nulls.length === 0 || !nulls.includes(textOf(cell).trim())) profiles[index]!.add(cell, row.line);
      }
    }
  }
  return source.fields.map((_, index) => profiles[index] ?? new FieldProfile());
}
