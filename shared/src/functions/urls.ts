/** The parts of a URL. As in Doris, they are found by their marks, and the URL need not be valid. */
import { refused } from '../errors.ts';
import { requireLibrary } from '../require-library.ts';
import { STRING, type Value } from '../types.ts';
import { excerpt } from '../values/format.ts';
import { decodedText } from './bytes.ts';
import { chunksOf } from './characters.ts';
import { ofText, type ScalarFunction, takes } from './definition.ts';
import { finderOf } from './search.ts';
import { TextBuilder } from './text-limits.ts';

/** Up to the first of the marks that the text has, in their order, or all of it. */
function before(text: string, ...marks: string[]): string {
  const mark = marks.find((one) => text.includes(one));
  return mark === undefined ? text : text.slice(0, text.indexOf(mark));
}

function after(text: string, mark: string): string | undefined {
  const at = finderOf(mark)(text, 0);
  return at < 0 ? undefined : text.slice(at + mark.length);
}

const mapped = (text: string | undefined, change: (text: string) => string): string | undefined =>
  text === undefined ? text : change(text);
const fromHost = (rest: string): string => after(rest, '@') ?? rest;
const fromPath = (rest: string): string => rest.slice(before(rest, '/').length);

/** `rest` is what follows `://`. */
const PARTS: ReadonlyMap<string, (rest: string, url: string) => string | undefined> = new Map(
  Object.entries({
    PROTOCOL: (_, url) => before(url, '://'),
    AUTHORITY: (rest) => before(rest, '/'),
    USERINFO: (rest) => (rest.includes('@') ? before(rest, '@') : undefined),
    HOST: (rest) => before(before(fromHost(rest), '?'), ':', '/'),
    PORT: (rest) => mapped(after(fromHost(rest), ':'), (port) => before(port, '/', '?')),
    PATH: (rest) => before(fromPath(rest), '?', '#'),
    FILE: (rest) => before(fromPath(rest), '#'),
    QUERY: (rest) => mapped(after(rest, '?'), (query) => before(query, '#')),
    REF: (rest) => after(rest, '#'),
  } satisfies Record<string, (rest: string, url: string) => string | undefined>),
);

function parameter(url: string, key: string): string | undefined {
  const query = after(before(url.trim(), '#'), '?');
  return mapped(query && after(`&${query}`, `&${key}=`), (value) => before(value, '&'));
}

function parseUrl([url, part, key]: [string, string, string?]): Value {
  const read = PARTS.get(part.toUpperCase());
  if (!read) throw refused(`parse_url takes one of ${[...PARTS.keys()].join(', ')}, not '${excerpt(part)}'`);
  if (key !== undefined) return read === PARTS.get('QUERY') ? (parameter(url, key) ?? null) : null;
  const rest = after(url.trim(), '://');
  return rest === undefined ? null : (read(rest, url.trim()) ?? null);
}

/** Empty unless it has a dot that is not its last character. */
function hostOf(url: string): string {
  const rest = url.replace(/^(?:.[A-Za-z\d.+-]{0,12}:)?\/\//, '');
  const end = rest.search(/[:/?#]/);
  const authority = end < 0 ? rest : rest.slice(0, end);
  if (/[ \t<>%{}|\\^~[\];=&]/.test(authority) || !authority.includes('.') || authority.endsWith('.')) return '';
  return authority.slice(authority.lastIndexOf('@') + 1);
}

const withoutWww = (url: string): string => hostOf(url).replace(/^www\./, '');

/** The last two labels of the host, or three if those two are a public suffix such as `co.uk`. */
function registeredDomain(url: string): string {
  const host = withoutWww(url);
  const dotBefore = (offset: number): number => (offset > 0 ? host.lastIndexOf('.', offset - 1) : -1);
  const secondDot = dotBefore(dotBefore(host.length));
  const lastTwo = host.slice(secondDot + 1);
  if (secondDot < 0) return lastTwo;
  const { getPublicSuffix }: typeof import('tldts') = requireLibrary('tldts');
  return getPublicSuffix(lastTwo, { allowPrivateDomains: true }) === lastTwo
    ? host.slice(dotBefore(secondDot) + 1)
    : lastTwo;
}

/** As a form is sent. */
function urlEncode(text: string): string {
  const result = new TextBuilder();
  for (const chunk of chunksOf(text)) result.add(new URLSearchParams({ '': chunk }).toString().slice(1));
  return result.toString();
}

function urlDecode(text: string): string {
  if (/%(?![\da-f]{2})/i.test(text))
    throw refused(`url_decode cannot read '${excerpt(text)}': a % needs two hexadecimal digits`);
  const byteOf = ([code]: RegExpExecArray): string =>
    code === '+' ? ' ' : String.fromCharCode(Number.parseInt(code.slice(1), 16));
  const bytes = new TextBuilder().addReplaced(Buffer.from(text).toString('latin1'), /\+|%../g, byteOf).toString();
  return decodedText(Buffer.from(bytes, 'latin1'), 'url_decode');
}

export const URLS: readonly ScalarFunction[] = [
  { names: ['parse_url'], resolve: takes([STRING, STRING, STRING], STRING, 1), evaluate: parseUrl },
  {
    names: ['extract_url_parameter'],
    resolve: takes([STRING, STRING], STRING),
    evaluate: ([url, key]: [string, string]) => (key && parameter(url, key)) || '',
  },
  ofText(['protocol'], (url) => /^[a-z][a-z\d+.-]*(?=:...)/is.exec(url)?.[0] ?? ''),
  ofText(['domain'], hostOf),
  ofText(['domain_without_www'], withoutWww),
  ofText(['top_level_domain'], (url) => {
    const host = hostOf(url);
    const last = host.slice(host.lastIndexOf('.') + 1);
    return /^\d/.test(last) ? '' : last;
  }),
  ofText(['first_significant_subdomain'], (url) => before(registeredDomain(url), '.')),
  ofText(['cut_to_first_significant_subdomain'], registeredDomain),
  ofText(['url_encode'], urlEncode),
  ofText(['url_decode'], urlDecode),
];
