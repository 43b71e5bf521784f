/** Checksums, digests and hashes. */
import { createHash, hash as hashOnce } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { refused } from '../errors.ts';
import { requireLibrary } from '../require-library.ts';
import { BIGINT, INT, integerBits, type SqlType, STRING, type Value } from '../types.ts';
import { bucketHash } from '../values/bucket-hash.ts';
import { bytesOf, takesBytes, textOrBinary } from './bytes.ts';
import { type ScalarFunction, type Signature, takes } from './definition.ts';
import { DORIS_MURMUR_SEED, murmur32, murmur64, murmur128Low } from './murmur.ts';

const digest = (algorithm: string, parts: readonly string[], { args }: Signature): string =>
  parts.length === 1 && args[0]!.kind !== 'varbinary'
    ? hashOnce(algorithm, parts[0]!)
    : parts
        .reduce((hash, part, index) => hash.update(bytesOf(part, args[index]!)), createHash(algorithm))
        .digest('hex');

function digester(names: readonly string[], algorithm: string, most = 1): ScalarFunction {
  return {
    names,
    resolve: takesBytes(STRING, most),
    evaluate: (parts: string[], signature) => digest(algorithm, parts, signature),
  };
}

/** The hash of each argument is the seed for the next. */
function chained(
  names: readonly string[],
  result: SqlType,
  hash: (bytes: Buffer, seed: bigint) => bigint | number,
  firstSeed = 0n,
): ScalarFunction {
  return {
    names,
    resolve: takesBytes(result, Infinity),
    evaluate: (parts: string[], { args }) =>
      BigInt.asIntN(
        integerBits(result),
        parts.reduce((seed, part, index) => BigInt(hash(bytesOf(part, args[index]!), seed)), firstSeed),
      ),
  };
}

/** Loaded at its first use, because every thread of every process imports the functions. */
const xxhash = (): typeof import('@node-rs/xxhash') => requireLibrary('@node-rs/xxhash');

export const HASHES: readonly ScalarFunction[] = [
  digester(['md5'], 'md5'),
  digester(['md5sum'], 'md5', Infinity),
  digester(['sha1', 'sha'], 'sha1'),
  digester(['sm3'], 'sm3'),
  digester(['sm3sum'], 'sm3', Infinity),
  {
    names: ['sha2'],
    resolve: (types, constants) => takes([textOrBinary(types[0]), INT], STRING)(types, constants),
    evaluate: ([text, bits]: [string, bigint], signature) => {
      if (![224n, 256n, 384n, 512n].includes(bits)) throw refused(`sha2 takes 224, 256, 384 or 512 bits, not ${bits}`);
      return digest(`sha${bits}`, [text], signature);
    },
  },
  {
    // MySQL's hash of a password.
    names: ['password'],
    resolve: takes([STRING], STRING),
    evaluate: ([text]: [string]) =>
      text && `*${createHash('sha1').update(createHash('sha1').update(text).digest()).digest('hex').toUpperCase()}`,
  },
  { names: ['crc32'], resolve: takes([STRING], BIGINT), evaluate: ([text]: [string]) => BigInt(crc32(text)) },
  {
    names: ['crc32_internal'],
    resolve: (types) =>
      types.length > 0 && types.every((type) => !['float', 'double', 'time'].includes(type.kind))
        ? { args: types, result: BIGINT }
        : undefined,
    seesNulls: true,
    evaluate: (args: Value[], signature) => BigInt(bucketHash(args, signature.args)),
  },
  chained(['murmur_hash3_32'], INT, (bytes, seed) => murmur32(bytes, Number(seed)), BigInt(DORIS_MURMUR_SEED)),
  chained(['murmur_hash3_64'], BIGINT, murmur64),
  chained(['murmur_hash3_64_v2'], BIGINT, murmur128Low),
  chained(['xxhash_32'], INT, (bytes, seed) => xxhash().xxh32(bytes, Number(seed))),
  chained(['xxhash_64', 'xxhash3_64'], BIGINT, (bytes, seed) => xxhash().xxh3.xxh64(bytes, seed)),
];
