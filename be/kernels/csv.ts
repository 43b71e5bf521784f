/** Splits CSV into fields without copying them. See `records.ts` for the calling convention. */
import { CARRIAGE_RETURN, LINE_FEED, QUOTE } from './ascii';
import { compareBytes, getInt, setInt, textData, textLength } from './lanes';
import {
  CAPACITY,
  END,
  FIELD_COUNT,
  IS_LAST,
  KEEPS_BLANK_LINES,
  LINE,
  POSITION,
  pointerAt,
  SPARE,
  storeField,
  storeRecord,
} from './records';

const WRONG_FIELD_COUNT = 1;
const UNCLOSED_QUOTE = 2;
const TEXT_AFTER_QUOTE = 3;

/** `\N`, read as one 16-bit number. */
const NULL_MARK: u16 = 0x4e5c;

function startsWith(position: usize, end: usize, view: usize): bool {
  if (load<u8>(position) != load<u8>(view, 4) || position + <usize>textLength(view) > end) return false;
  return textLength(view) == 1 || compareBytes(position, textData(view), textLength(view)) == 0;
}

/** The next separator or line delimiter, or `end`. */
function findBoundary(from: usize, end: usize, separator: usize, delimiter: usize): usize {
  const separatorStart = v128.load8_splat(separator + 4);
  const delimiterStart = v128.load8_splat(delimiter + 4);
  for (let block = from; block < end; block += 16) {
    const bytes = v128.load(block);
    for (
      let bits = i8x16.bitmask(v128.or(i8x16.eq(bytes, separatorStart), i8x16.eq(bytes, delimiterStart)));
      bits != 0;
      bits &= bits - 1
    ) {
      const position = block + <usize>ctz(bits);
      if (position >= end) return end;
      if (startsWith(position, end, separator) || startsWith(position, end, delimiter)) return position;
    }
  }
  return end;
}

/** `separator` and `delimiter` are text views. `enclose` and `escaper` are bytes, or -1 for none. */
export function scanCsv(
  scan: usize,
  limit: i32,
  separator: usize,
  delimiter: usize,
  enclose: i32,
  escaper: i32,
  trimsQuotes: bool,
): i32 {
  const end = pointerAt(scan, END);
  const isLast = getInt(scan, IS_LAST) != 0;
  const fieldCount = getInt(scan, FIELD_COUNT);
  const dropsReturn = textLength(delimiter) == 1 && load<u8>(delimiter, 4) == LINE_FEED;
  let spare = pointerAt(scan, SPARE);
  let records = 0;

  while (records < min(limit, getInt(scan, CAPACITY)) && pointerAt(scan, POSITION) < end) {
    const start = pointerAt(scan, POSITION);
    let position = start;
    let fields = 0;
    let fault = 0;
    let innerLines = 0;
    let contentEnd = start;
    for (let isLineEnd = false; !isLineEnd; fields++) {
      const isEnclosed = position < end && <i32>load<u8>(position) == enclose;
      let data = position;
      if (isEnclosed) {
        data = spare;
        for (position++; position < end; position++) {
          const byte = <i32>load<u8>(position);
          const next = position + 1 < end ? <i32>load<u8>(position, 1) : -2;
          if (byte == enclose && next != enclose) break;
          if (byte == enclose || (byte == escaper && (next == enclose || next == escaper))) position++;
          innerLines += <i32>(byte == LINE_FEED);
          store<u8>(spare++, load<u8>(position));
        }
        if (position == end) fault = UNCLOSED_QUOTE;
        else position++;
      }

      const boundary = findBoundary(position, end, separator, delimiter);
      // A separator or delimiter may itself be cut short, so the last few bytes settle nothing yet.
      if (!isLast && boundary + <usize>max(textLength(separator), textLength(delimiter)) > end) return records;
      isLineEnd = boundary == end || startsWith(boundary, end, delimiter);
      contentEnd =
        boundary -
        <usize>(isLineEnd && dropsReturn && boundary > position && load<u8>(boundary - 1) == CARRIAGE_RETURN);
      if (isEnclosed && contentEnd > position) fault = TEXT_AFTER_QUOTE;

      let length = <i32>((isEnclosed ? spare : contentEnd) - data);
      const isNull = !isEnclosed && length == 2 && load<u16>(data) == NULL_MARK;
      if (trimsQuotes && !isEnclosed && length >= 2 && load<u8>(data) == QUOTE && load<u8>(contentEnd - 1) == QUOTE) {
        data++;
        length -= 2;
      }
      if (fields < fieldCount) storeField(scan, records, fields, data, length, isNull);
      position = min(end, boundary + <usize>textLength(isLineEnd ? delimiter : separator));
    }

    const line = getInt(scan, LINE);
    setInt(scan, POSITION, <i32>position);
    setInt(scan, LINE, line + innerLines + 1);
    if (contentEnd == start && getInt(scan, KEEPS_BLANK_LINES) == 0) continue;
    for (let field = fields; field < fieldCount; field++) storeField(scan, records, field, start, 0, true);
    storeRecord(
      scan,
      records++,
      line,
      start,
      contentEnd,
      fields,
      fault == 0 && fields != fieldCount ? WRONG_FIELD_COUNT : fault,
    );
  }
  return records;
}
