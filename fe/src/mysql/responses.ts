/** The server's packets. */

import type { ResultColumn } from '#compiler/bind/environment';
import type { ColoError } from '#shared/errors';
import { isComplex, isSketch, isText, type SqlType, type Value } from '#shared/types';
import { formatValue } from '#shared/values/format';
import { type FrameColumn, readFrame } from '../coordinator/frame-values.ts';
import type { ResultWriter, Session } from '../statements/session.ts';
import { writeBinaryValue, writeColumnDefinition } from './column-types.ts';
import type { PacketWriter } from './packets.ts';

const STATUS_IN_TRANSACTION = 0x0001;
export const STATUS_AUTOCOMMIT = 0x0002;
export const STATUS_MORE_RESULTS = 0x0008;
const NULL_CELL = 0xfb;
const FLUSH_BYTES = 256 * 1024;
/** The codes whose messages Doris prefixes. */
const PREFIXED_CODES = [1105, 5063];

/** Drivers read these flags to decide whether a COMMIT, a ROLLBACK or a SET autocommit is worth sending. */
export const statusOf = (session: Session): number =>
  (session.variable('autocommit') ? STATUS_AUTOCOMMIT : 0) | (session.transaction ? STATUS_IN_TRANSACTION : 0);

export function writeDefinitions(out: PacketWriter, columns: readonly ResultColumn[], status: number): void {
  for (const column of columns) writeColumnDefinition(out, column).end();
  if (columns.length > 0) writeEof(out, status);
}

export function writeOk(out: PacketWriter, status: number, affectedRows = 0, warnings = 0): void {
  out
    .begin()
    .uint(0, 1)
    .lengthEncoded(affectedRows)
    .lengthEncoded(0)
    .uint(status, 2)
    .uint(Math.min(warnings, 0xffff), 2)
    .end();
}

export function writeEof(out: PacketWriter, status: number, warnings = 0): void {
  out.begin().uint(0xfe, 1).uint(Math.min(warnings, 0xffff), 2).uint(status, 2).end();
}

export function writeError(out: PacketWriter, { mysqlCode, sqlState, message }: ColoError): void {
  const prefix = PREFIXED_CODES.includes(mysqlCode) ? 'errCode = 2, detailMessage = ' : '';
  out.begin().uint(0xff, 1).uint(mysqlCode, 2).text(`#${sqlState}${prefix}${message}`).end();
}

/** Writes a result set, as text or in the binary protocol, and waits for `flush` whenever much has piled up. */
export class ResultSet implements ResultWriter {
  hasBegun = false;
  readonly #out: PacketWriter;
  readonly #isBinary: boolean;
  readonly #status: number;
  readonly #flush: () => Promise<void>;
  #types: readonly SqlType[] = [];
  #isAbandoned = false;

  constructor(out: PacketWriter, isBinary: boolean, status: number, flush: () => Promise<void>) {
    this.#out = out;
    this.#isBinary = isBinary;
    this.#status = status;
    this.#flush = flush;
  }

  begin(columns: readonly ResultColumn[]): void {
    this.hasBegun = true;
    this.#types = columns.map((column) => column.type);
    this.#out.begin().lengthEncoded(columns.length).end();
    writeDefinitions(this.#out, columns, this.#status);
  }

  /** No row may follow the error that has ended the statement. */
  abandon(): void {
    this.#isAbandoned = true;
  }

  rows(rows: readonly (readonly Value[])[]): Promise<void> {
    const columns = this.#types.map(
      (_, index): FrameColumn => ({ isNull: (row) => rows[row]![index] === null, value: (row) => rows[row]![index]! }),
    );
    return this.#write(rows.length, columns, new Uint8Array());
  }

  frame(frame: Uint8Array): Promise<void> {
    const { rows, columns } = readFrame(frame, this.#types);
    // Doris shows a BITMAP or an HLL as NULL.
    const shown = columns.map((column, index) =>
      isSketch(this.#types[index]!) ? { ...column, isNull: () => true } : column,
    );
    return this.#write(rows, shown, frame);
  }

  async #write(count: number, columns: readonly FrameColumn[], frame: Uint8Array): Promise<void> {
    const out = this.#out;
    for (let row = 0; row < count && !this.#isAbandoned; row++) {
      out.begin();
      if (this.#isBinary) this.#writeBinaryRow(columns, row);
      else this.#writeTextRow(columns, row, frame);
      out.end();
      if (out.length >= FLUSH_BYTES) await this.#flush();
    }
  }

  #writeTextRow(columns: readonly FrameColumn[], row: number, frame: Uint8Array): void {
    const out = this.#out;
    for (let index = 0; index < columns.length; index++) {
      const { isNull, value, textStart } = columns[index]!;
      const type = this.#types[index]!;
      if (isNull(row)) out.uint(NULL_CELL, 1);
      else if (textStart)
        out.lengthEncoded(textStart(row + 1) - textStart(row)).bytes(frame, textStart(row), textStart(row + 1));
      else if (type.kind === 'varbinary') writeBinaryValue(out, value(row), type);
      else if (isText(type) || isComplex(type)) out.lengthPrefixed(formatValue(value(row), type));
      else out.shortAscii(formatValue(value(row), type));
    }
  }

  #writeBinaryRow(columns: readonly FrameColumn[], row: number): void {
    // A zero byte, then a bitmap of NULLs that starts at its third bit.
    const header = new Uint8Array(1 + ((columns.length + 9) >> 3));
    for (const [index, column] of columns.entries())
      if (column.isNull(row)) header[1 + ((index + 2) >> 3)]! |= 1 << ((index + 2) & 7);
    this.#out.bytes(header);
    for (const [index, column] of columns.entries())
      if (!column.isNull(row)) writeBinaryValue(this.#out, column.value(row), this.#types[index]!);
  }
}
