// A package's public surface is written as lines of text, one fact a line, so that an addition only adds lines.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { start } from '../../support/processes.ts';

export const RELEASE_DIR = fileURLToPath(new URL('../../fixtures/release-0.1.0', import.meta.url));
export const PACKAGE_DIR = process.env.COLO_RECORD_RELEASE ?? fileURLToPath(new URL('../../..', import.meta.url));
export const MANIFEST = JSON.parse(readFileSync(join(PACKAGE_DIR, 'package.json'), 'utf8'));

/** The command as package.json names it. */
export const startBin = (args, options) =>
  start(process.execPath, [join(PACKAGE_DIR, MANIFEST.bin.colo), ...args], options);
export const runBin = (args, options) => startBin(args, options).ended;

/** The path and type of each leaf: `{ a: [{ b: 1 }] }` gives `NAME .a[].b: number`. */
export function shapeOf(name, value, path = '') {
  if (Array.isArray(value))
    return [`${name} ${path}: array`, ...value.flatMap((item) => shapeOf(name, item, `${path}[]`))];
  if (value === null || typeof value !== 'object')
    return [`${name} ${path}: ${value === null ? 'null' : typeof value}`];
  return Object.entries(value).flatMap(([key, field]) => shapeOf(name, field, `${path}.${key}`));
}
