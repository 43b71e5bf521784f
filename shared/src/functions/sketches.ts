/** The scalar functions of BITMAP and HLL. Those that make a sketch of a value make an empty one of NULL. */
import { LRUCache } from 'lru-cache';
import { ColoError } from '../errors.ts';
import { arrayType, BIGINT, BITMAP, BOOLEAN, HLL, type SqlType, STRING, type Value } from '../types.ts';
import {
  bitmapSize,
  combineSets,
  DIFFERENCE,
  decodeBitmap,
  encodeBitmap,
  hasMember,
  INTERSECTION,
  MAX_BITMAP_MEMBER,
  type SetOperation,
  SYMMETRIC_DIFFERENCE,
  sortDistinct,
  UNION,
} from '../values/bitmap.ts';
import { readDorisBitmap, writeDorisBitmap } from '../values/doris-bitmap.ts';
import { excerpt } from '../values/format.ts';
import { HyperLogLog, hllHash, isHll } from '../values/hll.ts';
import { prefersBigintToText, type Resolver, type ScalarFunction, takes, takesMany } from './definition.ts';
import { DORIS_MURMUR_SEED, murmur32, murmur64 } from './murmur.ts';
import { nested, packed } from './nested.ts';
import { reserveResult } from './text-limits.ts';
import { spend } from './work.ts';

const UNITS_PER_BYTE = 8;

function membersOf(value: string): BigUint64Array {
  spend(value.length * UNITS_PER_BYTE);
  return decodeBitmap(value);
}

/** A shorter bitmap is decoded as fast as it is looked up. */
const LEAST_KEPT_LENGTH = 64;
const MAX_KEPT_BYTES = 32 * 1024 * 1024;
/** One of any size is kept, since the largest gain the most. */
const searched = new LRUCache<string, BigUint64Array>({
  max: 64,
  maxSize: MAX_KEPT_BYTES,
  sizeCalculation: ({ byteLength }) => Math.min(byteLength, MAX_KEPT_BYTES),
});

/** A filter asks the same few bitmaps about one row after another. */
function searchedMembersOf(value: string): BigUint64Array {
  if (value.length < LEAST_KEPT_LENGTH) return membersOf(value);
  const kept = searched.get(value);
  if (kept) return kept;
  const members = membersOf(value);
  searched.set(value, members);
  return members;
}

function memberOf(value: bigint | string): bigint | undefined {
  const number = typeof value === 'bigint' ? value : /^\s*\+?\d{1,30}\s*$/.test(value) ? BigInt(value) : -1n;
  return number >= 0n && number <= MAX_BITMAP_MEMBER ? number : undefined;
}

/** NULL unless all are members. */
function bitmapOfAll(values: Iterable<bigint | string | null>, most: number): Value {
  const members = new BigUint64Array(most);
  let count = 0;
  for (const value of values) {
    spend(UNITS_PER_BYTE);
    const member = value === null ? undefined : memberOf(value);
    if (member === undefined) return null;
    members[count++] = member;
  }
  return encodeBitmap(sortDistinct(members.subarray(0, count)));
}

function* listedIn(text: string): Iterable<string> {
  for (const [item] of text.matchAll(/[^,]+/g)) yield item;
}

/** Only text can hold the numbers above the largest BIGINT, which a LARGEINT or a whole DECIMAL may have. */
function takesNumber([type, ...rest]: readonly SqlType[]): ReturnType<Resolver> {
  if (!type || rest.length > 0) return undefined;
  const mayBeLarger = type.kind === 'largeint' || (type.kind === 'decimal' && type.scale === 0);
  return { args: [prefersBigintToText(type) && !mayBeLarger ? BIGINT : STRING], result: BITMAP };
}

function ofNumber(name: string, onBadValue: (value: bigint | string) => string): ScalarFunction {
  return {
    names: [name],
    resolve: takesNumber,
    seesNulls: true,
    evaluate: ([value]: [bigint | string | null]) => {
      if (value === null) return '';
      const member = memberOf(value);
      return member === undefined ? onBadValue(value) : encodeBitmap([member]);
    },
  };
}

function ofHash(name: string, hash: (bytes: Buffer) => bigint): ScalarFunction {
  return {
    names: [name],
    resolve: takes([STRING], BITMAP),
    seesNulls: true,
    evaluate: ([text]: [string | null]) => (text === null ? '' : encodeBitmap([hash(Buffer.from(text))])),
  };
}

const combined = (values: readonly string[], operation: SetOperation): BigUint64Array =>
  values.map(membersOf).reduce((left, right) => combineSets(left, right, operation));

/** The operation, and the count of its result, which is 0 where that is NULL. Only a union passes over NULL. */
function operating(
  stems: string[],
  operation: SetOperation,
  resolver: (result: SqlType) => Resolver,
): ScalarFunction[] {
  const compute = (args: readonly (string | null)[]): BigUint64Array | undefined => {
    const values = args.filter((arg) => arg !== null);
    return values.length >= (operation === UNION ? 1 : args.length) ? combined(values, operation) : undefined;
  };
  return [
    {
      names: stems.map((stem) => `bitmap_${stem}`),
      resolve: resolver(BITMAP),
      seesNulls: true,
      evaluate: (args: (string | null)[]) => {
        const members = compute(args);
        return members ? encodeBitmap(members) : null;
      },
    },
    {
      names: stems.map((stem) => `bitmap_${stem}_count`),
      resolve: resolver(BIGINT),
      seesNulls: true,
      evaluate: (args: (string | null)[]) => BigInt(compute(args)?.length ?? 0),
    },
  ];
}

const several = (result: SqlType): Resolver => takesMany(BITMAP, result, 2);
const two = (result: SqlType): Resolver => takes([BITMAP, BITMAP], result);

function subset(
  name: string,
  pick: (members: BigUint64Array, a: bigint, b: bigint) => BigUint64Array | undefined,
): ScalarFunction {
  return {
    names: [name],
    resolve: takes([BITMAP, BIGINT, BIGINT], BITMAP),
    evaluate: ([value, a, b]: [string, bigint, bigint]) => {
      const picked = pick(membersOf(value), a, b);
      return picked ? encodeBitmap(picked) : null;
    },
  };
}

function ofBitmap(name: string, result: SqlType, read: (members: BigUint64Array) => Value): ScalarFunction {
  return { names: [name], resolve: takes([BITMAP], result), evaluate: ([value]: [string]) => read(membersOf(value)) };
}

/** As in Doris, a member above the largest BIGINT comes out negative. */
export const signed = (member: bigint): bigint => BigInt.asIntN(64, member);

export const SKETCHES: readonly ScalarFunction[] = [
  { names: ['bitmap_empty'], resolve: takes([], BITMAP), evaluate: () => '' },
  ofHash('bitmap_hash', (bytes) => BigInt(murmur32(bytes, DORIS_MURMUR_SEED))),
  ofHash('bitmap_hash64', (bytes) => murmur64(bytes, 0n)),
  ofNumber('to_bitmap', () => ''),
  ofNumber('to_bitmap_with_check', (value) => {
    throw new ColoError(
      'badValue',
      `A bitmap holds numbers from 0 to ${MAX_BITMAP_MEMBER}, and not '${excerpt(String(value))}'`,
    );
  }),
  {
    names: ['bitmap_from_string'],
    resolve: takes([STRING], BITMAP),
    evaluate: ([text]: [string]) => bitmapOfAll(listedIn(text), Math.ceil(text.length / 2)),
  },
  nested({
    names: ['bitmap_from_array'],
    resolve: takes([arrayType(BIGINT)], BITMAP),
    evaluate: ([items]: [(bigint | null)[]]) => bitmapOfAll(items, items.length),
  }),
  {
    names: ['bitmap_from_base64'],
    resolve: takes([STRING], BITMAP),
    evaluate: ([text]: [string]) => readDorisBitmap(Buffer.from(text, 'base64')) ?? null,
  },
  {
    names: ['bitmap_to_base64'],
    resolve: takes([BITMAP], STRING),
    evaluate: ([value]: [string]) => writeDorisBitmap(value).toString('base64'),
  },
  ofBitmap('bitmap_to_string', STRING, (members) => {
    reserveResult(members.length * String(members.at(members.length >> 1)).length);
    return members.join(',');
  }),
  ofBitmap('bitmap_to_array', arrayType(BIGINT), (members) => {
    reserveResult(members.length * BigUint64Array.BYTES_PER_ELEMENT);
    return packed(Array.from(members, signed), arrayType(BIGINT));
  }),
  ofBitmap('bitmap_min', BIGINT, (members) => (members.length > 0 ? signed(members[0]!) : null)),
  ofBitmap('bitmap_max', BIGINT, (members) => (members.length > 0 ? signed(members.at(-1)!) : null)),
  {
    names: ['bitmap_count'],
    resolve: takes([BITMAP], BIGINT),
    seesNulls: true,
    evaluate: ([value]: [string | null]) => BigInt(bitmapSize(value ?? '')),
  },
  ...operating(['or'], UNION, several),
  ...operating(['and'], INTERSECTION, several),
  ...operating(['xor'], SYMMETRIC_DIFFERENCE, several),
  ...operating(['and_not', 'andnot'], DIFFERENCE, two),
  {
    names: ['bitmap_not'],
    resolve: two(BITMAP),
    evaluate: (args: string[]) => encodeBitmap(combined(args, DIFFERENCE)),
  },
  {
    names: ['bitmap_has_any'],
    resolve: two(BOOLEAN),
    evaluate: (args: string[]) => combined(args, INTERSECTION).length > 0,
  },
  {
    names: ['bitmap_has_all'],
    resolve: two(BOOLEAN),
    evaluate: (args: string[]) => combined(args.toReversed(), DIFFERENCE).length === 0,
  },
  {
    names: ['bitmap_contains'],
    resolve: takes([BITMAP, BIGINT], BOOLEAN),
    evaluate: ([value, member]: [string, bigint]) => hasMember(searchedMembersOf(value), BigInt.asUintN(64, member)),
  },
  {
    names: ['bitmap_remove'],
    resolve: takes([BITMAP, BIGINT], BITMAP),
    evaluate: ([value, member]: [string, bigint]) =>
      encodeBitmap(membersOf(value).filter((one) => signed(one) !== member)),
  },
  subset('sub_bitmap', (members, offset, limit) =>
    limit > 0n && offset < members.length && -offset <= members.length
      ? members.subarray(Number(offset)).subarray(0, Number(limit))
      : undefined,
  ),
  subset('bitmap_subset_limit', (members, start, limit) =>
    start >= 0n && limit >= 0n ? members.filter((member) => member >= start).subarray(0, Number(limit)) : undefined,
  ),
  subset('bitmap_subset_in_range', (members, start, end) =>
    start >= 0n && start < end ? members.filter((member) => member >= start && member < end) : undefined,
  ),

  { names: ['hll_empty'], resolve: takes([], HLL), evaluate: () => '' },
  {
    names: ['hll_hash'],
    resolve: takes([STRING], HLL),
    seesNulls: true,
    evaluate: ([text]: [string | null]) =>
      text === null ? '' : new HyperLogLog().add(hllHash(Buffer.from(text))).encode(),
  },
  {
    names: ['hll_cardinality'],
    resolve: takes([HLL], BIGINT),
    seesNulls: true,
    evaluate: ([value]: [string | null]) => BigInt(HyperLogLog.of(value ?? '').estimate()),
  },
  {
    names: ['hll_to_base64'],
    resolve: takes([HLL], STRING),
    evaluate: ([value]: [string]) => Buffer.from(value || '\0', 'latin1').toString('base64'),
  },
  {
    names: ['hll_from_base64'],
    resolve: takes([STRING], HLL),
    evaluate: ([text]: [string]) => {
      const bytes = Buffer.from(text, 'base64');
      return isHll(bytes) ? HyperLogLog.of(bytes.toString('latin1')).encode() : null;
    },
  },
];
