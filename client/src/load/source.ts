/** What the reader of each format gives to the rest of `colo load`. */
import { type ColoError, refused } from '#shared/errors';
import { type BadRow, describeBadRow } from '#shared/plan/load';
import type { SqlType } from '#shared/types';

/** A value whose format fixes its spelling, such as a JSON number: no local convention applies to it. */
export interface Literal {
  readonly text: string;
  /** What a number column gets instead, such as a duration's count without its unit. */
  readonly number?: string;
  /** Why no column can take it. A row in which it is left out still loads. */
  readonly fault?: string;
}

/** Undefined is a key that a JSON object lacks. */
export type Cell = string | Literal | null | undefined;

export interface Row {
  readonly line: number;
  readonly cells: readonly Cell[];
  /** Why the row cannot be read. */
  readonly fault?: string;
}

/** Whole lines, one row each, that Stream Load reads correctly as they are. */
export interface PlainLines {
  readonly line: number;
  readonly count: number;
  readonly text: string;
}

export interface Field {
  /** Empty for a field that must hold nothing, such as the one after a trailing separator. */
  readonly name: string;
  /** Where the format declares one. */
  readonly type?: SqlType;
  /** Why it can only be left out. */
  readonly refusal?: ColoError;
}

export type OnBytes = (count: number) => void;

/** One file. It can be read any number of times, a batch at a time. */
export interface Source {
  readonly name: string;
  readonly kind: 'csv' | 'json' | 'columnar';
  readonly bytes: number;
  /** What was detected, in words. */
  readonly description: string;
  /** Those of a JSON file are complete only once it has been read through. */
  readonly fields: readonly Field[];
  readonly separator?: string;
  /** Set for a format that Stream Load also reads. */
  readonly stored?: { readonly format: string; chunks(): AsyncIterable<Uint8Array> };
  /** The line of a first row that was taken for data without a flag saying so. */
  readonly guessedFirstLine?: number;
  /** `plainRow` is a sticky pattern for a line that needs no parsing; a reader is free to ignore it. */
  read(onBytes: OnBytes, plainRow?: RegExp): AsyncIterable<readonly (Row | PlainLines)[]>;
}

export const lineWordOf = ({ kind }: Partial<Source>): string => (kind === 'columnar' ? 'row' : 'line');

export function describeFault(source: Pick<Source, 'name'> & Partial<Source>, fault: BadRow): string {
  const place = describeBadRow(fault, lineWordOf(source));
  return `${source.name}${fault.line === undefined ? ':' : ','} ${place}`;
}

export function refusedAt(name: string, line: number | undefined, cause: string): ColoError {
  return refused(describeFault({ name }, { line, cause }));
}

export function countLineFeeds(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

/** A longer record is almost surely a quote or bracket that never closes, and would have to be held in memory. */
export const MAX_RECORD_LENGTH = 32 * 1024 * 1024;
export const RECORD_TOO_LONG = `the record is longer than the limit of ${MAX_RECORD_LENGTH} characters`;

const LONG_RECORD_LENGTH = 1024 * 1024;

/** An unfinished record is scanned from its start, so a long one waits until there is twice as much of it. */
export const rescanLength = (unfinishedLength: number): number =>
  unfinishedLength < LONG_RECORD_LENGTH ? 0 : Math.min(2 * unfinishedLength, MAX_RECORD_LENGTH);

export const textOf = (cell: string | Literal): string => (typeof cell === 'string' ? cell : cell.text);
