/** A flat column of a Parquet or Arrow file as the numbers or bytes that it stores, without an object for each value. */

export interface TextEntries {
  /** Not checked: they may be other than UTF-8, and in a damaged file an entry may lie outside them. */
  readonly bytes: Uint8Array;
  readonly starts: Int32Array;
  readonly ends: Int32Array;
}

export type NumberEntries = Int32Array | BigInt64Array | Float32Array | Float64Array;

export type NumberMeaning =
  /** Integers that count units of 10^-`scale`. */
  | { readonly kind: 'exact'; readonly scale: number }
  /** Integers that count units of 10^-`digits` seconds since 1970. */
  | { readonly kind: 'timestamp'; readonly digits: number }
  /** A date counts days since 1970, and a boolean is 0 or 1. */
  | { readonly kind: 'date' | 'boolean' | 'floating' };

export type Meaning = NumberMeaning | { readonly kind: 'text' };

export type StoredEntries =
  (NumberMeaning & { readonly entries: NumberEntries }) | { readonly kind: 'text'; readonly entries: TextEntries };

export const NULL_CODE = -1;

/** `codes` has the position of each row's entry, or `NULL_CODE`. */
export type StoredColumn = StoredEntries & { readonly codes: Int32Array };
