/** Tells a text file's encoding from all of its bytes, and decodes it without ever replacing a character. */
import { isAscii, isUtf8 } from 'node:buffer';
import iconv from 'iconv-lite';
import { unicodeEncodingOf } from '#shared/files/text-files';
import type { Input } from './input.ts';
import { countLineFeeds, type OnBytes, refusedAt } from './source.ts';

const HINT = 'name the encoding with --encoding, such as gbk, windows-1252, windows-1251 or shift_jis';

/** The file in pieces that end between two UTF-8 characters. */
async function* wholeCharacters(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    let end = bytes.length;
    while (end > 0 && end > bytes.length - 3 && (bytes[end - 1]! & 0xc0) === 0x80) end--;
    end = end > 0 && bytes[end - 1]! >= 0xc0 ? end - 1 : bytes.length;
    rest = Buffer.from(bytes.subarray(end));
    yield bytes.subarray(0, end);
  }
  yield rest;
}

async function isAllUtf8(input: Input): Promise<boolean> {
  for await (const bytes of wholeCharacters(input.reusedChunks())) if (!isUtf8(bytes)) return false;
  return true;
}

/** Unassigned in Windows-1252, or hardly ever used there, but common in Shift JIS and the DOS code pages. */
const UNLIKELY_WESTERN = /[\x81-\x83\x87\x88\x8d\x8f\x90\x9d]/;
/** Punctuation and the 3,755 everyday characters of GB 2312. */
const COMMON_CHINESE = /^[\xa1-\xa3\xb0-\xd7][\xa1-\xfe]$/;
/** Korean in EUC-KR looks like Chinese whose first bytes all stop here. */
const LAST_HANGUL_LEAD = '\xc8';

/**
 * Weighs the runs of non-ASCII bytes. Western text has one or two at a time, inside words; Chinese has longer runs
 * of pairs that are mostly everyday characters. What looks like neither is refused.
 */
async function legacyEncodingOf(input: Input): Promise<string> {
  const runs = { western: 0, other: 0, utf8: 0, notUtf8: 0 };
  const pairs = { all: 0, common: 0, distinct: new Set<string>() };
  let [line, firstBadLine] = [1, 0];
  for await (const bytes of wholeCharacters(input.reusedChunks())) {
    const text = bytes.toString('latin1');
    for (const { 0: run, index } of text.matchAll(/[\x80-\xff]+/g)) {
      const isValid = isUtf8(bytes.subarray(index, index + run.length));
      runs[isValid ? 'utf8' : 'notUtf8']++;
      if (!isValid) firstBadLine ||= line + countLineFeeds(text.slice(0, index));
      const isInWord = /[a-z]/i.test((text[index - 1] ?? '') + (text[index + run.length] ?? ''));
      const isShort = run.length === 1 || (run.length <= 3 && (isInWord || !COMMON_CHINESE.test(run.slice(0, 2))));
      runs[isShort && !UNLIKELY_WESTERN.test(run) ? 'western' : 'other']++;
      for (let at = 0; at < run.length; at += 2) {
        const pair = run.slice(at, at + 2);
        pairs.all++;
        if (!COMMON_CHINESE.test(pair)) continue;
        pairs.common++;
        if (pair >= '\xb0') pairs.distinct.add(pair);
      }
    }
    line += countLineFeeds(text);
  }
  const mayBeKorean = pairs.distinct.size >= 12 && [...pairs.distinct].every((pair) => pair[0]! <= LAST_HANGUL_LEAD);
  const isChinese = runs.other > 0 && pairs.common >= 0.66 * pairs.all && !mayBeKorean;
  // A few Chinese words are valid UTF-8 by chance; Western ones never are.
  if (isChinese && runs.utf8 <= runs.notUtf8) return 'gbk';
  if (runs.utf8 * 1000 < runs.notUtf8 && runs.other <= 0.05 * runs.western) return 'windows-1252';
  const cause =
    runs.utf8 > 0 && runs.utf8 * 2 >= runs.notUtf8
      ? 'this line is not UTF-8, though other text in the file is; repair it, or'
      : 'the text is not UTF-8, and not clearly GBK or Windows-1252;';
  throw refusedAt(input.name, firstBadLine, `${cause} ${HINT}`);
}

export async function detectEncoding(input: Input): Promise<string> {
  const marked = unicodeEncodingOf(await input.slice(0, 4096));
  return marked ?? ((await isAllUtf8(input)) ? 'utf-8' : legacyEncodingOf(input));
}

async function* decodeUtf8(chunks: AsyncIterable<Buffer>): AsyncGenerator<[text: string, isValid: boolean]> {
  for await (const bytes of wholeCharacters(chunks))
    yield isAscii(bytes) ? [bytes.toString('latin1'), true] : [bytes.toString(), isUtf8(bytes)];
}

/** Node's own decoder reads Windows-1252 as Latin-1, which loses the euro sign and curly quotes. */
async function* decodeOther(chunks: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<[string, boolean]> {
  const decoder = iconv.getDecoder(encoding === 'gbk' ? 'gb18030' : (encoding as 'utf8'));
  const isUtf16 = encoding.startsWith('utf-16');
  let bytes = 0;
  for await (const chunk of chunks) {
    const text = decoder.write(chunk);
    bytes += chunk.length;
    yield [text, isUtf16 || !text.includes('\ufffd')];
  }
  const last = decoder.end() ?? '';
  yield [last, isUtf16 ? bytes % 2 === 0 : !last.includes('\ufffd')];
}

/** A text file, without its byte order mark. */
export class TextFile {
  readonly input: Input;
  readonly encoding: string;

  constructor(input: Input, encoding: string) {
    this.input = input;
    this.encoding = encoding;
  }

  async *read(onBytes?: OnBytes): AsyncGenerator<string> {
    let index = 0;
    for await (const [text, isValid] of this.#decode(0, onBytes)) {
      if (!isValid) throw await this.#invalidText();
      yield index++ === 0 ? text.replace(/^\ufeff/, '') : text;
    }
  }

  /** At least `length` characters, if the file has them. */
  async head(length: number): Promise<string> {
    let head = '';
    for await (const text of this.read()) {
      head += text;
      if (head.length >= length) break;
    }
    return head;
  }

  /** Its first line may be garbled. */
  async tail(bytes: number): Promise<string> {
    const { size } = this.input;
    let tail = '';
    for await (const [text] of this.#decode(Math.max(0, size - (size % 2) - bytes))) tail += text;
    return tail;
  }

  #decode(start: number, onBytes?: OnBytes): AsyncGenerator<[string, boolean]> {
    const { input, encoding } = this;
    async function* chunks(): AsyncGenerator<Buffer> {
      for await (const chunk of input.reusedChunks(start)) {
        onBytes?.(chunk.length);
        yield chunk;
      }
    }
    return encoding === 'utf-8' ? decodeUtf8(chunks()) : decodeOther(chunks(), encoding);
  }

  /** Reads the file again, so that reading a valid one need not count lines. */
  async #invalidText(): Promise<Error> {
    let line = 1;
    for await (const [text, isValid] of this.#decode(0)) {
      line += countLineFeeds(isValid ? text : text.split('\ufffd')[0]!);
      if (!isValid) break;
    }
    return refusedAt(this.input.name, line, `the text is not valid ${this.encoding.toUpperCase()}; ${HINT}`);
  }
}
