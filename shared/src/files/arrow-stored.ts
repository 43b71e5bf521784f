/** The commonest kinds of Arrow column as their buffers have them. Any other, or a damaged one, is read as text. */
import { type Data, DataType, DateUnit, type Field, Precision } from 'apache-arrow';
import { NULL_CODE, type StoredColumn, type StoredEntries } from './stored-column.ts';

/** Of 128-bit integers, if they all fit 64 bits. */
function narrowed({ buffer, byteOffset, length }: Uint32Array): BigInt64Array | undefined {
  const words = new Int32Array(buffer, byteOffset, length);
  const out = new Int32Array((length >> 2) * 2);
  for (let at = 0; at < out.length; at += 2) {
    const sign = words[2 * at + 1]! >> 31;
    if (words[2 * at + 2] !== sign || words[2 * at + 3] !== sign) return undefined;
    out[at] = words[2 * at]!;
    out[at + 1] = words[2 * at + 1]!;
  }
  return new BigInt64Array(out.buffer);
}

/** One that does not fit becomes -1, which no text starts or ends at. */
const shortOffsets = (offsets: BigInt64Array): Int32Array =>
  Int32Array.from(offsets, (offset) => (offset >= 0n && offset < 2n ** 31n ? Number(offset) : -1));

function entriesOf({ type, values, valueOffsets, length }: Data): StoredEntries | undefined {
  if (DataType.isUtf8(type) || DataType.isLargeUtf8(type)) {
    const offsets: Int32Array = DataType.isUtf8(type) ? valueOffsets : shortOffsets(valueOffsets);
    return { kind: 'text', entries: { bytes: values, starts: offsets.subarray(0, -1), ends: offsets.subarray(1) } };
  }
  if (DataType.isInt(type) && (type.isSigned || type.bitWidth < 32))
    return { kind: 'exact', scale: 0, entries: type.bitWidth < 32 ? new Int32Array(values) : values };
  if (DataType.isDecimal(type) && type.bitWidth === 128) {
    const entries = narrowed(values);
    return entries && { kind: 'exact', scale: type.scale, entries };
  }
  if (DataType.isBool(type))
    return { kind: 'boolean', entries: new Int32Array(length).map((_, row) => (values[row >> 3] >> (row & 7)) & 1) };
  if (DataType.isFloat(type) && [Precision.SINGLE, Precision.DOUBLE].includes(type.precision))
    return { kind: 'floating', entries: values };
  if (DataType.isDate(type) && type.unit === DateUnit.DAY) return { kind: 'date', entries: values };
  if (DataType.isTimestamp(type)) return { kind: 'timestamp', digits: type.unit * 3, entries: values };
  return undefined;
}

/** For a column that `chunkReader` has accepted. */
export function storedColumn(data: Data, field: Field, rowCount: number): StoredColumn | undefined {
  const isCoded = DataType.isDictionary(data.type);
  const [source, later] = isCoded ? data.dictionary!.data : [data];
  if (!source || later || data.length < rowCount || data.offset !== 0 || source.offset !== 0) return undefined;
  // A dictionary serves many batches, so only one that can be used without a pass over it is.
  if (isCoded && (!DataType.isUtf8(source.type) || source.nullCount > 0)) return undefined;
  const stored = field.metadata.has('ARROW:extension:name') ? undefined : entriesOf(source);
  if (!stored) return undefined;

  const entryCount = Math.min(source.length, (stored.kind === 'text' ? stored.entries.ends : stored.entries).length);
  const codes = new Int32Array(rowCount);
  const hasNulls = data.nullCount > 0;
  for (let row = 0; row < rowCount; row++) {
    const code = isCoded ? Number(data.values[row]) : row;
    if (hasNulls && !data.getValid(row)) codes[row] = NULL_CODE;
    else if (code >= 0 && code < entryCount) codes[row] = code;
    else return undefined;
  }
  return { ...stored, codes };
}
