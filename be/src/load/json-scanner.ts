import { refused } from '#shared/errors';
import type { JsonFormat } from '#shared/plan/load';
import { STRING } from '#shared/types';
import { Arena, type Scope } from '../engine/memory.ts';
import { writeValues } from '../engine/values.ts';
import { checkHiddenKeys, mayHoldHiddenKey } from './hidden-fields.ts';
import type { Scanner } from './record-reader.ts';

/** The numbers are those of `be/kernels/json.ts`. */
const FIRST_PLACES: Readonly<Record<JsonFormat['layout'], number>> = { lines: 0, objects: 1, array: 2 };

function faultTexts({ layout }: JsonFormat, names: readonly string[]): readonly string[] {
  return [
    'the JSON is malformed',
    'the JSON is cut short',
    'expected a JSON object',
    `expected a JSON object, found an array${layout === 'array' ? '' : '; set strip_outer_array:true to load its elements'}`,
    'expected a JSON array, because strip_outer_array is true',
    `the object has none of the keys ${names.join(', ')}`,
    'the object has two keys for one column',
    'a \\u escape is half of a surrogate pair',
  ];
}

/** The scanner then gives each object's text as its one field. */
export const usesPaths = ({ root, paths }: JsonFormat): boolean => root !== undefined || paths !== undefined;

/** `missing` has the text of each field for an object that lacks its key. */
export function jsonScanner(
  scope: Scope,
  format: JsonFormat,
  names: readonly string[],
  missing: readonly (string | null)[],
  hasNamedFields = false,
): Scanner {
  const constants = new Arena(scope);
  const lowerNames = names.map((name) => name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()));
  const fallbacks = writeValues(constants, STRING, missing);
  const json = constants.copyInInts([
    FIRST_PLACES[format.layout],
    0,
    0,
    writeValues(constants, STRING, lowerNames).values,
    fallbacks.values,
    fallbacks.nulls,
    constants.allocate(names.length),
    Number(usesPaths(format)),
  ]);
  const texts = faultTexts(format, names);
  const describeFault = (fault: number): string => texts[fault - 1]!;
  return {
    skippedRecords: 0,
    describeFault,
    checkFor: (batch) =>
      !hasNamedFields && mayHoldHiddenKey(batch)
        ? (record, line) => checkHiddenKeys(new Map(Object.entries(JSON.parse(record.toString()))), names, line)
        : undefined,
    scan: (scan, limit) => {
      const count = scope.kernels.scanJson(scan, limit, json);
      const [, failure, line] = scope.memory.ints(json, 3);
      if (failure) throw refused(`The body cannot be read at line ${line}: ${describeFault(failure)}`);
      return count;
    },
  };
}
