/**
 * HyperLogLog sketches with Doris's hash, registers, estimate and bytes, so that both count alike.
 *
 * A value of the type HLL is those bytes, or none for the empty sketch.
 */

const PRECISION = 14n;
const REGISTERS = 2 ** Number(PRECISION);
/** Up to this many hashes are kept as they are, and counted exactly. */
const MAX_EXPLICIT = 160;
/** Up to this many registers in use are written with their positions. */
const MAX_SPARSE = 4096;
const Form = { empty: 0, explicit: 1, sparse: 2, full: 3 } as const;

const [MURMUR_SEED, MURMUR_FACTOR] = [0xadc83b19n, 0xc6a4a7935bd1e995n];
const multiplied = (value: bigint): bigint => BigInt.asUintN(64, value * MURMUR_FACTOR);
const mixed = (value: bigint): bigint => value ^ (value >> 47n);

/** Austin Appleby's MurmurHash64A. */
export function hllHash(bytes: Buffer): bigint {
  const wholeBytes = bytes.length - (bytes.length % 8);
  let hash = MURMUR_SEED ^ multiplied(BigInt(bytes.length));
  for (let offset = 0; offset < wholeBytes; offset += 8)
    hash = multiplied(hash ^ multiplied(mixed(multiplied(bytes.readBigUInt64LE(offset)))));
  if (wholeBytes < bytes.length)
    hash = multiplied(hash ^ Buffer.concat([bytes.subarray(wholeBytes)], 8).readBigUInt64LE());
  return mixed(multiplied(mixed(hash)));
}

/** Whether bytes from outside are a sketch. */
export function isHll(bytes: Buffer): boolean {
  if (bytes[0] === Form.empty) return bytes.length === 1;
  if (bytes[0] === Form.explicit) return bytes.length === 2 + 8 * (bytes[1] ?? 0);
  if (bytes[0] === Form.full) return bytes.length === 1 + REGISTERS;
  return bytes[0] === Form.sparse && bytes.length >= 5 && bytes.length === 5 + 3 * bytes.readUInt32LE(1);
}

/** In percent, by powers of the raw estimate from the 0th on. It is Redis's fit for 16,384 registers. */
const BIAS = [83.3216, -5.2921e-3, 1.294e-7, -1.4253e-12, 5.9119e-18];
const MAX_BIASED_ESTIMATE = 72_000;

export class HyperLogLog {
  #hashes = new Set<bigint>();
  #registers: Uint8Array | undefined;

  static of(value: string): HyperLogLog {
    return new HyperLogLog().merge(value);
  }

  get heldBytes(): number {
    return this.#registers ? REGISTERS : this.#hashes.size * 40;
  }

  #useRegisters(): Uint8Array {
    if (!this.#registers) {
      this.#registers = new Uint8Array(REGISTERS);
      for (const hash of this.#hashes) this.add(hash);
      this.#hashes.clear();
    }
    return this.#registers;
  }

  #raise(register: number, rank: number): void {
    const registers = this.#useRegisters();
    if (rank > registers[register]!) registers[register] = rank;
  }

  add(hash: bigint): this {
    if (!this.#registers) {
      if (this.#hashes.add(hash).size > MAX_EXPLICIT) this.#useRegisters();
      return this;
    }
    const rest = (hash >> PRECISION) | (1n << (64n - PRECISION));
    this.#raise(Number(hash % BigInt(REGISTERS)), Math.round(Math.log2(Number(rest & -rest))) + 1);
    return this;
  }

  merge(value: string): this {
    const bytes = Buffer.from(value, 'latin1');
    if (bytes[0] === Form.explicit)
      for (let offset = 2; offset < bytes.length; offset += 8) this.add(bytes.readBigUInt64LE(offset));
    if (bytes[0] === Form.sparse)
      for (let offset = 5; offset < bytes.length; offset += 3)
        this.#raise(bytes.readUInt16LE(offset), bytes[offset + 2]!);
    if (bytes[0] === Form.full) for (let index = 0; index < REGISTERS; index++) this.#raise(index, bytes[index + 1]!);
    return this;
  }

  /** Doris sums in 32-bit floats, which shows in the last digits of a large count. */
  estimate(): number {
    if (!this.#registers) return this.#hashes.size;
    const { fround } = Math;
    let [sum, unused] = [0, 0];
    for (const rank of this.#registers) {
      sum = fround(sum + 2 ** -rank);
      if (rank === 0) unused++;
    }
    const alpha = fround(fround(0.7213) / fround(1 + fround(1.079) / REGISTERS));
    const raw = fround(alpha * REGISTERS * REGISTERS * fround(1 / sum));
    if (raw <= 2.5 * REGISTERS && unused > 0) return Math.round(REGISTERS * Math.log(REGISTERS / unused));
    const bias = raw < MAX_BIASED_ESTIMATE ? BIAS.reduceRight((total, factor) => total * raw + factor) : 0;
    return Math.round(raw * (1 - bias / 100));
  }

  encode(): string {
    const registers = this.#registers;
    if (!registers) {
      if (this.#hashes.size === 0) return '';
      const hashes = BigUint64Array.from(this.#hashes).sort();
      return Buffer.concat([Buffer.of(Form.explicit, hashes.length), Buffer.from(hashes.buffer)]).toString('latin1');
    }
    const used = [...registers.keys()].filter((index) => registers[index] !== 0);
    if (used.length > MAX_SPARSE) return Buffer.concat([Buffer.of(Form.full), registers]).toString('latin1');
    const bytes = Buffer.alloc(5 + 3 * used.length, Form.sparse);
    bytes.writeUInt32LE(used.length, 1);
    for (const [position, index] of used.entries())
      bytes.writeUIntLE(index + (registers[index]! << 16), 5 + 3 * position, 3);
    return bytes.toString('latin1');
  }
}
