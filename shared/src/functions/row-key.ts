/** Several values as one, for COUNT(DISTINCT a, b). Two rows have the same key exactly when their values are equal. */
import { isPacked, LANE_BYTES, Lane, laneOf, type SqlType, VARBINARY, type Value } from '../types.ts';
import { bytesOfText } from '../values/packed.ts';
import type { ScalarFunction } from './definition.ts';

/** The bytes of the value's lane, least first. Text has its length in four bytes, and then its own. */
function keyOf(value: NonNullable<Value>, type: SqlType): string {
  const [lane, bytes] = [laneOf(type), Buffer.alloc(16)];
  if (typeof value === 'string') {
    const own = isPacked(type) ? value : bytesOfText(value);
    bytes.writeInt32LE(own.length);
    return bytes.toString('latin1', 0, 4) + own;
  }
  if (lane === Lane.float64) {
    bytes.writeDoubleLE((value as number) + 0);
  } else {
    bytes.writeBigUInt64LE(BigInt.asUintN(64, BigInt(value)));
    bytes.writeBigInt64LE(BigInt(value) >> 64n, 8);
  }
  return bytes.toString('latin1', 0, LANE_BYTES[lane]);
}

export const ROW_KEY: ScalarFunction = {
  names: ['$row_key'],
  resolve: (types) => (types.length > 0 ? { args: types, result: VARBINARY } : undefined),
  evaluate: (values: NonNullable<Value>[], { args }) =>
    values.map((value, index) => keyOf(value, args[index]!)).join(''),
};
