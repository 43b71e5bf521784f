/**
 * HyperLogLog sketches with Doris's hash, registers, estimate and bytes, so that both count alike.
 *
 * A value of the type HLL is those bytes, or none for the empty sketch.
 */

const PRECISION = 14;
const REGISTERS = 2 ** PRECISION;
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

/** A little-endian number of up to four of the value's bytes. */
function numberAt(value: string, offset: number, length: number): number {
  let number = 0;
  for (let index = offset + length - 1; index >= offset; index--) number = number * 256 + value.charCodeAt(index);
  return number;
}

const trailingZeros = (word: number): number => 31 - Math.clz32(word & -word);
const INVERSE_POWERS = Float64Array.from({ length: 256 }, (_, rank) => 2 ** -rank);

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
    if (this.#registers) this.#raiseBy(Number(BigInt.asUintN(32, hash)), Number(hash >> 32n));
    else if (this.#hashes.add(hash).size > MAX_EXPLICIT) this.#useRegisters();
    return this;
  }

  /** By the halves of a hash: its lowest bits choose the register, and the zeros that follow give the rank. */
  #raiseBy(low: number, high: number): void {
    const rest = low >>> PRECISION;
    const zeros = rest !== 0 ? trailingZeros(rest) : 32 - PRECISION + (high !== 0 ? trailingZeros(high) : 32);
    this.#raise(low & (REGISTERS - 1), zeros + 1);
  }

  merge(value: string): this {
    const form = value.charCodeAt(0);
    if (form === Form.explicit) {
      for (let offset = 2; offset < value.length; offset += 8) {
        const [low, high] = [numberAt(value, offset, 4), numberAt(value, offset + 4, 4)];
        if (this.#registers) this.#raiseBy(low, high);
        else this.add((BigInt(high) << 32n) | BigInt(low));
      }
    }
    if (form === Form.sparse)
      for (let offset = 5; offset < value.length; offset += 3)
        this.#raise(numberAt(value, offset, 2), value.charCodeAt(offset + 2));
    if (form === Form.full)
      for (let index = 0; index < REGISTERS; index++) this.#raise(index, value.charCodeAt(index + 1));
    return this;
  }

  unite(other: HyperLogLog): void {
    for (const hash of other.#hashes) this.add(hash);
    const theirs = other.#registers;
    if (!theirs) return;
    const own = this.#useRegisters();
    for (let index = 0; index < REGISTERS; index++) own[index] = Math.max(own[index]!, theirs[index]!);
  }

  /** Doris sums in 32-bit floats, which shows in the last digits of a large count. */
  estimate(): number {
    if (!this.#registers) return this.#hashes.size;
    const { fround } = Math;
    let [sum, unused] = [0, 0];
    for (let index = 0; index < REGISTERS; index++) {
      const rank = this.#registers[index]!;
      sum = fround(sum + INVERSE_POWERS[rank]!);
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
    const used: number[] = [];
    for (let index = 0; index < REGISTERS; index++) if (registers[index] !== 0) used.push(index);
    if (used.length > MAX_SPARSE) return Buffer.concat([Buffer.of(Form.full), registers]).toString('latin1');
    const bytes = Buffer.alloc(5 + 3 * used.length, Form.sparse);
    bytes.writeUInt32LE(used.length, 1);
    for (const [position, index] of used.entries())
      bytes.writeUIntLE(index + (registers[index]! << 16), 5 + 3 * position, 3);
    return bytes.toString('latin1');
  }
}
