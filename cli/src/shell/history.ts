/** The shell's history: whole statements, one to a line, the latest first. */
import { readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { tokensOf } from '#client/connection/statements';

export const HISTORY_LENGTH = 1000;
const SECRET = /\b(?:IDENTIFIED|PASSWORD)\b/i;

const historyPath = (): string => join(homedir(), '.colo_history');

/** With the same meaning: comments between lines go, and a line break in a string becomes its escape. */
function onOneLine(sql: string): string {
  let [line, end] = ['', 0];
  for (const { text, start } of tokensOf(sql)) {
    const gap = sql.slice(end, start);
    line += (gap.includes('\n') ? ' ' : gap) + text.replaceAll('\n', text.startsWith('/*') ? ' ' : '\\n');
    end = start + text.length;
  }
  return line.trim();
}

const withEntry = (entry: string, entries: readonly string[]): string[] =>
  [entry, ...entries.filter((other) => other !== entry)].slice(0, HISTORY_LENGTH);

function readSaved(): string[] {
  try {
    return readFileSync(historyPath(), 'utf8').split('\n').filter(Boolean);
  } catch {
    return [];
  }
}

export class History {
  entries = readSaved();

  add(sql: string): void {
    const entry = onOneLine(sql);
    this.entries = withEntry(entry, this.entries);
    if (SECRET.test(entry)) return;
    try {
      // Read again, since another shell may have added to it.
      writeFileSync(historyPath(), withEntry(entry, readSaved()).join('\n'), { mode: 0o600 });
    } catch {
      // Without a writable home, the history lasts as long as the shell.
    }
  }
}
