import { createHash } from 'node:crypto';

const SLOT_COUNT = 65_536;

/**
 * The files whose checksum some thread of this process has tested, as 64-bit fingerprints in shared memory.
 * A fingerprint may push another out of its slot, and that file is then tested again.
 */
export class VerifiedFiles {
  readonly slots: BigUint64Array;

  constructor(slots: BigUint64Array = new BigUint64Array(new SharedArrayBuffer(SLOT_COUNT * 8))) {
    this.slots = slots;
  }

  /** Calls `verify`, which throws for a bad file, unless it has passed before. `version` changes with the file. */
  once(version: string, verify: () => void): void {
    const fingerprint = createHash('sha256').update(version).digest().readBigUInt64LE();
    const slot = Number(fingerprint % BigInt(this.slots.length));
    if (Atomics.load(this.slots, slot) === fingerprint) return;
    verify();
    Atomics.store(this.slots, slot, fingerprint);
  }
}
