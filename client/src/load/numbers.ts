/** Numbers as people write them. Everything stays text, so no digit is lost. */
import type { DecimalMark } from './options.ts';

const PLAIN = /^-?\d+(?:\.\d+)?$/;
const WRITTEN: Readonly<Record<DecimalMark, RegExp>> = {
  // Commas may also group as in India: 12,34,567.
  point: /^([+-]?)(\d*|[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?([eE][+-]?\d{1,3})?$/,
  comma: /^([+-]?)(\d*|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,(\d*))?([eE][+-]?\d{1,3})?$/,
};

/** The number with a decimal point and no grouping, or undefined if `text` is none under this mark. */
export function readNumber(text: string, mark: DecimalMark): string | undefined {
  if (mark === 'point' && PLAIN.test(text)) return text;
  // NFKC turns full-width digits and no-break spaces into ASCII, but would also turn 10² into 102.
  const ascii = text.replace(/[\uff01-\uff5e\u00a0\u2009\u202f]/g, (character) => character.normalize('NFKC'));
  const signed = ascii.replace('\u2212', '-').replace(/^\((\d.*)\)$|^(\d.*)-$/, '-$1$2');
  const [, sign, whole = '', fraction = '', exponent = ''] = WRITTEN[mark].exec(signed) ?? [];
  if (whole === '' && fraction === '') return undefined;
  return `${sign === '-' ? '-' : ''}${whole.replace(/\D/g, '') || '0'}${fraction && `.${fraction}`}${exponent}`;
}

/** The mark that a number proves: `either` if it has two readings, `any` if they are the same. */
export function markShownBy(text: string): DecimalMark | 'either' | 'any' | undefined {
  if (PLAIN.test(text)) {
    if (!text.includes('.')) return 'any';
    if (text[text.length - 4] !== '.') return 'point';
  }
  const [point, comma] = [readNumber(text, 'point'), readNumber(text, 'comma')];
  if (point === undefined) return comma === undefined ? undefined : 'comma';
  if (comma === undefined) return 'point';
  return point === comma ? 'any' : 'either';
}
