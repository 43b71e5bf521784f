/** Checks what a client has sent against the types of `requests.ts`. */

import { refused } from '#shared/errors';
import { MAX_PLANNED_BACKENDS } from '#shared/plan/limits';
import { formatCount } from '#shared/values/format';
import type { TableLayout } from '../pictures/model.ts';
import type { BackendChange, DesignEdits, DesignSource, TextFile } from './requests.ts';

const MAX_BUCKETS = 4096;

function objectOf(value: unknown, what: string): Readonly<Record<string, unknown>> {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) throw refused(`${what} must be an object`);
  return value as Record<string, unknown>;
}

function listOf<T>(value: unknown, what: string, itemOf: (item: unknown) => T): T[] {
  if (!Array.isArray(value) || value.length === 0) throw refused(`${what} must be a list that is not empty`);
  return value.map(itemOf);
}

function textOf(value: unknown, what: string): string {
  if (typeof value !== 'string') throw refused(`${what} must be a string`);
  return value;
}

function wholeNumberOf(value: unknown, what: string, least: number, most: number): number {
  if (typeof value !== 'number' || !Number.isInteger(value) || value < least || value > most)
    throw refused(`${what} must be a whole number from ${least} to ${formatCount(most)}`);
  return value;
}

const recordOf = <T>(value: unknown, what: string, itemOf: (item: unknown) => T): Record<string, T> =>
  Object.fromEntries(Object.entries(objectOf(value ?? {}, what)).map(([id, item]) => [id, itemOf(item)]));

export const backendsOf = (value: unknown): number | undefined =>
  value === undefined ? undefined : wholeNumberOf(value, 'The number of backends', 1, MAX_PLANNED_BACKENDS);

function fileOf(value: unknown): TextFile {
  const { name, text } = objectOf(value, 'A file');
  return { name: textOf(name, "A file's name"), text: textOf(text, "A file's text") };
}

export function sourceOf(value: unknown): DesignSource {
  const { schema, queries, backends, storedBuckets } = objectOf(value, 'The source');
  const rowsOf = (rows: unknown): number => wholeNumberOf(rows, "A bucket's rows", 0, Number.MAX_SAFE_INTEGER);
  return {
    schema: listOf(schema, 'The schema', fileOf),
    queries: listOf(queries, 'The queries', fileOf),
    backends: backendsOf(backends),
    storedBuckets: recordOf(storedBuckets, 'The stored buckets', (rows) => listOf(rows, "A table's buckets", rowsOf)),
  };
}

function layoutOf(value: unknown): TableLayout {
  const { columns, buckets, group } = objectOf(value, 'A layout');
  if (!Array.isArray(columns)) throw refused('A key must be a list of columns');
  return {
    columns: columns.map((name) => textOf(name, "A column's name")),
    buckets: wholeNumberOf(buckets, 'The number of buckets', 1, MAX_BUCKETS),
    group: group === undefined ? undefined : textOf(group, "A group's name") || undefined,
  };
}

export function editsOf(value: unknown): DesignEdits {
  const { layouts, backends } = objectOf(value ?? {}, 'The edits');
  return { layouts: recordOf(layouts, 'The layouts', layoutOf), backends: backendsOf(backends) };
}

export function backendChangeOf(value: unknown): BackendChange {
  const change = objectOf(value, 'The change');
  const toBackends = wholeNumberOf(change.toBackends, 'The number of backends', 1, MAX_PLANNED_BACKENDS);
  return {
    toBackends,
    lose: wholeNumberOf(change.lose, 'The number of backends that die', 0, toBackends - 1),
    copyMbps: wholeNumberOf(change.copyMbps, 'The speed of copying', 1, 1_000_000),
  };
}
