// Valid inputs, and seeded ways to damage them. `random` gives numbers in [0, 1).
import { CASE_FILES, recordsOf } from '../support/cases.js';

const below = (random, count) => Math.floor(random() * count);
export const pick = (random, items) => items[below(random, items.length)];

/** Drops, replaces, inserts, repeats or cuts off some items, a few times over. */
function mutated(random, original, foreign) {
  let items = [...original];
  for (let edits = 1 + below(random, 1 + below(random, 5)); edits > 0; edits--) {
    const at = below(random, items.length + 1);
    const span = items.slice(at, at + 1 + below(random, 6));
    items = pick(random, [
      () => items.toSpliced(at, span.length),
      () => items.toSpliced(at, 1, ...foreign(items[at])),
      () => items.toSpliced(at, 1, ...foreign(items[at])),
      () => items.toSpliced(at, 0, ...foreign()),
      () => items.toSpliced(below(random, items.length), 0, ...span),
      () => items.toSpliced(at, 0, ...Array.from({ length: pick(random, [1, 2, 9, 600]) }, () => span).flat()),
      () => items.slice(0, at),
    ])();
  }
  return items;
}

/** Lengths, markers and quotes of the formats under test. */
const TELLING_BYTES = [
  ...['00', 'ff', 'ffffff', 'ffffff7f', 'feffffffffffffffff', 'fb', 'fc', 'fd', '80', 'c328', 'efbbbf', '1f8b'],
  ...['ddffffffff', 'dd01ffffff', 'dfffffffff', 'dbffffffff', 'c6ffffffff', 'c9ffffffff42', 'd47240', 'c1', '91', '40'],
].map((hex) => Buffer.from(hex, 'hex'));
const TELLING_TEXT = [...'"\\,\t\r\n {}[]:', '""', '\\N', '\\u', '\\ud800', '😀'].map((text) => Buffer.from(text));

export function mutatedBytes(random, bytes) {
  const foreign = () => pick(random, [pick(random, TELLING_BYTES), pick(random, TELLING_TEXT), [below(random, 256)]]);
  return Buffer.from(mutated(random, bytes, foreign));
}

/** Cuts bytes or text into chunks, as a network would. */
export function chunksOf(random, whole) {
  const chunks = [];
  const most = pick(random, [3, 50, whole.length]) + (whole.length >> 4);
  for (let at = 0; at < whole.length; at += chunks.at(-1).length)
    chunks.push(whole.slice(at, at + 1 + below(random, most)));
  return chunks;
}

const tokensOf = (sql) => sql.match(/'[^']*'|"[^"]*"|[\w.]+|<=>|[<>!]=|\S/g);
const kindOf = (token = '') => (/^['"\d]|^NULL$/.test(token) ? 'value' : /^[a-z]/.test(token) ? 'name' : 'other');

export const STATEMENTS = [
  ...CASE_FILES.flatMap((name) => recordsOf(name).map(({ sql }) => sql)),
  'SELECT /*+ SET_VAR(query_timeout = 5) ORDERED */ sum(k) OVER (PARTITION BY k ORDER BY k ROWS 2 PRECEDING) FROM t',
  "SELECT trim(BOTH 'x' FROM v), extract(DAY FROM d + INTERVAL 1 DAY), v LIKE 'a!%' ESCAPE '!', @@version, @a FROM t",
  "SHOW FULL TABLES FROM d LIKE 'a%'; SET NAMES utf8mb4, @a := 1; ADMIN SET FRONTEND CONFIG ('a' = 'b'); KILL QUERY 1",
];
const ODD_TOKENS = [
  ...`NULL 0 -1 1e999 1e-999 99999999999999999999999999999999999999999 9223372036854775807 0.00000000000000000000000000000000000001
  '' '0000-00-00' '9999-12-31' 'é😀' ' " \` \\ /* /*+ */ -- # ? @ @@ ; . $$ 0x \0 \ud800 constructor toString`.split(
    /\s+/,
  ),
];

/** `others` are the statements whose tokens may be mixed in. Half of the replacements keep the token's kind. */
export function sqlMutator(random, others) {
  const vocabulary = [...new Set([...others.flatMap(tokensOf), ...ODD_TOKENS])];
  const foreign = (replaced) => {
    const keepsKind = replaced !== undefined && random() < 0.5;
    for (;;) {
      const token = pick(random, random() < 0.3 ? ODD_TOKENS : vocabulary);
      if (!keepsKind || kindOf(token) === kindOf(replaced)) return [token];
    }
  };
  return (sql) => mutated(random, tokensOf(sql), foreign).join(' ');
}

const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

export const packet = (payload, sequence = 0) =>
  bytes([payload.length & 255, (payload.length >> 8) & 255, payload.length >> 16, sequence], payload);

export const LOGIN = bytes(
  [0x08, 0x82, 0x29, 0, 0, 0, 0, 1, 45],
  Buffer.alloc(23),
  'root\0',
  [0],
  '\0mysql_native_password\0',
);
export const PREPARED_SQL = 'SELECT ?, ?, ?, ?, ?, ? LIMIT ?';
/** Of statement 1: a BIGINT, a DOUBLE, a DATETIME, a DECIMAL, text, a NULL and a TINYINT. */
export const EXECUTE = bytes(
  [23, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0b100000, 1],
  [8, 0, 5, 0, 12, 0, 246, 0, 253, 0, 6, 0, 1, 0],
  [7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xf8, 0x3f],
  [11, 0xe8, 7, 2, 29, 1, 2, 3, 9, 0, 0, 0],
  '\x041.25\x02hi\x01',
);
export const COMMANDS = [
  EXECUTE,
  EXECUTE,
  bytes([3], "SELECT 1, 'a'; SHOW WARNINGS"),
  bytes([22], PREPARED_SQL),
  bytes([24, 1, 0, 0, 0, 4, 0], 'long'),
  bytes([26, 1, 0, 0, 0]),
  bytes([2], 'information_schema'),
  bytes([4], 'tables\0'),
  bytes([17], 'root\0\0\0'),
  bytes([27, 0, 0]),
];

export const ENVELOPES = [
  { id: 1, method: 'loadErrorLog', body: { id: 'none' } },
  {
    method: 'frames',
    body: { queryId: 'q', exchangeId: 1, slots: [0], lengths: [8], senderId: 10_001 },
    hasPayload: true,
  },
  {
    method: 'filterPart',
    body: { queryId: 'q', id: 2, data: { bits: new Uint8Array(40), keys: [2n ** 100n, 0.5, null] } },
  },
  { id: 2, method: 'streamLoad', body: { database: 'd', table: 't', headers: new Map([['label', 'é']]), bodyId: 1 } },
  { id: 3, method: 'readRowset', body: { tabletId: 1, rowset: { id: 'r', checksum: 7 } } },
  { id: 4, error: { kind: 'general', message: 'no' } },
];

export const CSV = Buffer.from(
  'k,name,note\r\n1,"a ""b"", \\"c\nd",\\N\n2,北京, padded \n\n3,,"a field of some length"',
);
export const JSON_LINES = Buffer.from(
  '{"k": 1, "name": "a\\"\\u00e9", "note": [1, {"b": null}]}\n{"k": -2.5e3, "NAME": true}\n',
);
