/**
 * The file that makes the catalog durable: a snapshot record, then one synced record per commit.
 *
 * A record is three little-endian 32-bit numbers (the payload's length, the CRC-32 of that length, the CRC-32 of the
 * payload) and the payload, a msgpackr array of edits. A new snapshot replaces the whole file in one rename.
 */
import { closeSync, fdatasyncSync, openSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import type { Edit } from '#compiler/schema/state';
import { messageOf, refused } from '#shared/errors';
import { isDiskFull, replaceFile } from '#shared/process/durable-files';
import { decode, encode } from '#shared/rpc/codec';
import { Reserve } from './reserve.ts';

const HEADER_BYTES = 12;
const MIN_BYTES_BETWEEN_SNAPSHOTS = 4 * 1024 * 1024;

function encodeRecord(edits: readonly Edit[]): Buffer {
  const payload = encode(edits);
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt32LE(payload.length, 0);
  header.writeUInt32LE(crc32(header.subarray(0, 4)), 4);
  header.writeUInt32LE(crc32(payload), 8);
  return Buffer.concat([header, payload]);
}

function payloadAt(file: Buffer, offset: number): Buffer | undefined {
  if (offset + HEADER_BYTES > file.length) return undefined;
  const end = offset + HEADER_BYTES + file.readUInt32LE(offset);
  if (end > file.length || file.readUInt32LE(offset + 4) !== crc32(file.subarray(offset, offset + 4))) return undefined;
  const payload = file.subarray(offset + HEADER_BYTES, end);
  return crc32(payload) === file.readUInt32LE(offset + 8) ? payload : undefined;
}

interface JournalContents {
  readonly records: Edit[][];
  /** Of the first record. */
  readonly snapshotBytes: number;
  readonly validBytes: number;
  readonly tornBytes: number;
}

/** Late enough that writing snapshots costs no more than the appends between them. */
const nextSnapshotAt = (snapshotBytes: number): number => 2 * snapshotBytes + MIN_BYTES_BETWEEN_SNAPSHOTS;

/** A crash can tear only the last record. A bad record with a good one after it is damage, and so is a bad snapshot. */
export function readJournal(path: string): JournalContents {
  const file = readFileSync(path);
  const records: Edit[][] = [];
  let offset = 0;
  for (let payload = payloadAt(file, 0); payload; payload = payloadAt(file, offset)) {
    records.push(decode(payload) as Edit[]);
    offset += HEADER_BYTES + payload.length;
  }
  let isDamaged = records.length === 0;
  for (let later = offset + 1; later < file.length && !isDamaged; later++)
    isDamaged = payloadAt(file, later) !== undefined;
  if (isDamaged)
    throw refused(
      `The journal ${path} is damaged at byte ${offset}. Nothing was changed; restore the folder from a copy`,
    );
  return {
    records,
    snapshotBytes: HEADER_BYTES + file.readUInt32LE(0),
    validBytes: offset,
    tornBytes: file.length - offset,
  };
}

export class Journal {
  readonly #path: string;
  readonly #reserve: Reserve;
  #descriptor: number | undefined;
  #bytes: number;
  #snapshotAtBytes: number;
  #mayHaveTornTail = true;

  /** Appends after the first `validBytes` of an existing file. */
  constructor(path: string, validBytes: number, snapshotBytes: number) {
    this.#path = path;
    this.#reserve = new Reserve(`${path}.reserve`);
    this.#descriptor = openSync(path, 'a');
    this.#bytes = validBytes;
    this.#snapshotAtBytes = nextSnapshotAt(snapshotBytes);
  }

  static create(path: string, snapshot: readonly Edit[]): void {
    replaceFile(path, encodeRecord(snapshot));
  }

  get wantsSnapshot(): boolean {
    return this.#bytes > this.#snapshotAtBytes;
  }

  /** Synchronous, so that checking a change and committing it cannot be interleaved with another. */
  append(edits: readonly Edit[], mayUseReserve = false): void {
    const record = encodeRecord(edits);
    let error = this.#tryAppend(record);
    if (mayUseReserve && isDiskFull(error)) {
      this.#reserve.release(record.length);
      error = this.#tryAppend(record);
    }
    if (error) throw refused(`The FE's journal could not be written, so nothing was changed: ${messageOf(error)}`);
    // No record that drops something is larger than all that the journal holds.
    this.#reserve.fill(this.#bytes);
  }

  replaceWith(snapshot: readonly Edit[]): void {
    const record = encodeRecord(snapshot);
    // If this fails, the old journal serves on and the next attempt waits.
    this.#snapshotAtBytes = this.#bytes + MIN_BYTES_BETWEEN_SNAPSHOTS;
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
    replaceFile(this.#path, record, () => {
      this.#bytes = record.length;
      this.#snapshotAtBytes = nextSnapshotAt(record.length);
    });
  }

  /** Returns what went wrong, if anything did. */
  #tryAppend(record: Buffer): unknown {
    try {
      this.#dropTornTail();
      this.#descriptor ??= openSync(this.#path, 'a');
      this.#mayHaveTornTail = true;
      writeFileSync(this.#descriptor, record);
      fdatasyncSync(this.#descriptor);
      this.#bytes += record.length;
      this.#mayHaveTornTail = false;
      return undefined;
    } catch (error) {
      try {
        this.#dropTornTail();
      } catch {
        // The next append tries again before it writes.
      }
      return error;
    }
  }

  /** By path, since Windows does not truncate through a descriptor that appends. */
  #dropTornTail(): void {
    if (this.#mayHaveTornTail) truncateSync(this.#path, this.#bytes);
    this.#mayHaveTornTail = false;
  }
}
