/** Lists of properties, with the place of each entry in the text. */
import type { Properties, Span } from './ast.ts';
import type { PropertySpans } from './ast-definitions.ts';
import type { Parser } from './parser.ts';

export const NO_PROPERTIES: Properties = new Map();

export interface PropertyList {
  readonly properties: Properties;
  readonly spans: PropertySpans;
}

function parseWord(parser: Parser): { text: string; span: Span } {
  const { start } = parser.peek();
  const sign = parser.peek(1).kind === 'number' ? (parser.skip('-') ?? '') : '';
  const isWord = ['string', 'number', 'word', 'name'].includes(parser.peek().kind);
  return { text: sign + (isWord ? parser.advance().text : parser.string()), span: parser.spanFrom(start) };
}

/** `("key" = "value", ...)`. `start` is that of the word before the bracket, if there is one. */
export function parseProperties(parser: Parser, start = parser.peek().start): PropertyList {
  const properties = new Map<string, string>();
  const entry = (): PropertySpans['entries'][number] => {
    const key = parseWord(parser);
    parser.expect('=');
    const [name, value] = [key.text.toLowerCase(), parseWord(parser)];
    properties.set(name, value.text);
    return { name, key: key.span, value: value.span };
  };
  const entries = parser.parenthesized(() => (parser.at(')') ? [] : parser.list(entry)));
  if (entries.length === 0) parser.dorisRefuses('a list of properties cannot be empty', start);
  return { properties, spans: { clause: parser.spanFrom(start), entries } };
}

/** `PROPERTIES (...)`, if it comes next. */
export function parsePropertyClause(parser: Parser): PropertyList | undefined {
  const { start } = parser.peek();
  return parser.accept('PROPERTIES') && parseProperties(parser, start);
}

export const optionalProperties = (parser: Parser): Properties =>
  parsePropertyClause(parser)?.properties ?? NO_PROPERTIES;

const VOLUME_UNITS = ['', 'K', 'M', 'G', 'T', 'P'];

/** Reads a size such as `10G` or `512MB`. */
export function volumeBytes(text: string): number | undefined {
  const [, number, unit] = /^(\d{1,19})([KMGTP]?)B?$/i.exec(text) ?? [];
  return number === undefined ? undefined : Number(number) * 1024 ** VOLUME_UNITS.indexOf(unit!.toUpperCase());
}
