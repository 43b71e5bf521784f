/** Syntax that other databases have and Doris does not, so that a statement that stops there is told more than "syntax error". */

/** Each is tried at the token where parsing failed. Without a name, the words that matched are the name. */
const CONSTRUCTS: readonly (readonly [pattern: string, name?: string])[] = [
  ['::', 'the cast operator ::'],
  [String.raw`(NOT\s+)?(ILIKE|SOUNDS\s+LIKE)\b`],
  [String.raw`(?<=\bBY\s+)ALL\b`, 'GROUP BY ALL and ORDER BY ALL'],
  [String.raw`(?<=\bIS\s+(NOT\s+)?)UNKNOWN\b`, 'IS UNKNOWN'],
  [String.raw`(?<=\b(USE|FORCE|IGNORE)\s+)(INDEX|KEY)\b`, 'index hints'],
  [String.raw`(DEFAULT\s+)?(CHARACTER\s+SET|CHARSET|COLLATE)\b`],
  [String.raw`(YEAR|DAY|HOUR|MINUTE|SECOND)_(MONTH|HOUR|MINUTE|SECOND|MICROSECOND)\b`],
  [String.raw`((TINY|MEDIUM|LONG)(TEXT|BLOB)|BLOB|MEDIUMINT|ENUM)\b`],
];

export function unsupportedAt(sql: string, offset: number): string | undefined {
  for (const [source, name] of CONSTRUCTS) {
    const pattern = new RegExp(source, 'iy');
    pattern.lastIndex = offset;
    const [words] = pattern.exec(sql) ?? [];
    if (words) return name ?? words.toUpperCase().replace(/\s+/g, ' ');
  }
  return undefined;
}
