// Runs the .plan files beside this one; README.md gives their format.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { PlanScript } from './script.ts';

const folder = new URL('./', import.meta.url);
const SEPARATOR = '\n----';

describe('plans', () => {
  test.each(readdirSync(folder).filter((name) => name.endsWith('.plan')))('%s', (name) => {
    const file = new URL(name, folder);
    const written = readFileSync(file, 'utf8').replaceAll('\r\n', '\n');
    const script = new PlanScript();
    const blocks = written
      .trim()
      .split(/\n{2,}/)
      .map((block) => {
        const [input] = block.split(SEPARATOR);
        const text = input.replace(/^#.*\n?/gm, '');
        if (block.includes(SEPARATOR)) return [input + SEPARATOR, ...script.plan(text)].join('\n');
        script.apply(text);
        return block;
      });
    const actual = `${blocks.join('\n\n')}\n`;
    expect(actual).toContain(SEPARATOR);
    if (process.env.COLO_REWRITE_PLANS) writeFileSync(file, actual);
    else expect(actual).toBe(written);
  });
});
