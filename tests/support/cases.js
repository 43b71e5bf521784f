// Reads tests/cases/*.slt; tests/cases/README.md gives their format.
import { readdirSync, readFileSync } from 'node:fs';

const folder = new URL('../cases/', import.meta.url);

export const CASE_FILES = readdirSync(folder).filter((name) => name.endsWith('.slt'));

export function recordsOf(name) {
  return readFileSync(new URL(name, folder), 'utf8')
    .split(/\n\s*\n/)
    .map((block) => block.split('\n').filter((line) => line !== '' && !line.startsWith('#')))
    .filter((lines) => lines.length > 0)
    .map(([head, ...lines]) => {
      const end = lines.includes('----') ? lines.indexOf('----') : lines.length;
      return { words: head.split(' '), sql: lines.slice(0, end).join('\n'), rows: lines.slice(end + 1) };
    });
}
