import type { CsvFormat } from '#shared/plan/load';
import { Arena, type Scope } from '../engine/memory.ts';
import type { Scanner } from './record-reader.ts';

const WRONG_FIELD_COUNT = 1;
const UNCLOSED_QUOTE = 2;

export function csvScanner(scope: Scope, format: CsvFormat, fieldCount: number): Scanner {
  const constants = new Arena(scope);
  const viewOf = (bytes: Uint8Array): number => {
    const view = constants.allocate(16);
    scope.kernels.textFromArrow(constants.copyInInts([0, bytes.length]), constants.copyIn(bytes), 1, view);
    return view;
  };
  const [separator, delimiter] = [viewOf(format.columnSeparator), viewOf(format.lineDelimiter)];
  const separatorText = JSON.stringify(Buffer.from(format.columnSeparator).toString());
  return {
    skippedRecords: format.skipLines,
    scan: (scan, limit) =>
      scope.kernels.scanCsv(
        scan,
        limit,
        separator,
        delimiter,
        format.enclose ?? -1,
        format.escape ?? -1,
        format.trimDoubleQuotes,
      ),
    describeFault: (fault, fieldsFound) => {
      if (fault === WRONG_FIELD_COUNT)
        return `expected ${fieldCount} columns separated by ${separatorText}, found ${fieldsFound}`;
      return fault === UNCLOSED_QUOTE ? 'a quoted field is never closed' : 'text follows a closing quote';
    },
  };
}
