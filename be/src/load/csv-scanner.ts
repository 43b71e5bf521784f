import { refused } from '#shared/errors';
import { hiddenColumnError, strayHiddenNames } from '#shared/files/hidden-columns';
import type { CsvFormat } from '#shared/plan/load';
import { Arena, type Scope } from '../engine/memory.ts';
import type { Scanner } from './record-reader.ts';

const WRONG_FIELD_COUNT = 1;
const UNCLOSED_QUOTE = 2;
const LINE_FEED = 10;

/** Fields are read by position, so a header with the same names in another order would load swapped columns. */
function checkHeader(header: string, separator: string, names: readonly string[]): void {
  const found = header.split(separator).map((name) => name.trim().replace(/^(["'])(.*)\1$/, '$2'));
  const [hidden] = strayHiddenNames(found, names);
  if (hidden) throw hiddenColumnError(hidden, "the file's header");
  const [actual, expected] = [found, names].map((list) => list.map((name) => name.toLowerCase())) as [
    string[],
    string[],
  ];
  if (actual.join() !== expected.join() && actual.sort().join() === expected.sort().join())
    throw refused(`The file names its columns in another order than the table: set columns:${found.join(',')}`);
}

export function csvScanner(scope: Scope, format: CsvFormat, names: readonly string[]): Scanner {
  const constants = new Arena(scope);
  const viewOf = (bytes: Uint8Array): number => {
    const view = constants.allocate(16);
    scope.kernels.textFromArrow(constants.copyInInts([0, bytes.length]), constants.copyIn(bytes), 1, view);
    return view;
  };
  const [separator, delimiter] = [viewOf(format.columnSeparator), viewOf(format.lineDelimiter)];
  const separatorText = Buffer.from(format.columnSeparator).toString();
  const endsWithLineFeed = format.lineDelimiter.at(-1) === LINE_FEED;
  return {
    skippedRecords: format.skipLines,
    skipsBlankLines: format.header === undefined,
    checkRecord: ({ bytes, line, fault, isSkipped }) => {
      // As one bad row, which max_filter_ratio may allow, it would take all the rows after it along.
      if (fault === UNCLOSED_QUOTE)
        throw refused(`The body cannot be read at line ${line}: a quoted field is never closed`);
      if (!isSkipped) return;
      const text = bytes.toString();
      if (endsWithLineFeed && text.includes('\r') && !text.includes('\n'))
        throw refused(`Line ${line} holds carriage returns: if they end the lines, set line_delimiter:\\r`);
      if (format.header === 'checked') checkHeader(text, separatorText, names);
    },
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
    describeFault: (fault, fieldsFound) =>
      fault === WRONG_FIELD_COUNT
        ? `expected ${names.length} columns separated by ${JSON.stringify(separatorText)}, found ${fieldsFound}`
        : 'text follows a closing quote',
  };
}
