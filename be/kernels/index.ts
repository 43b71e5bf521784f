/**
 * The engine's kernels, in AssemblyScript. `be/src/engine/kernels.ts` declares them for TypeScript.
 *
 * Kernels never allocate: the caller passes every buffer, each with 256 spare bytes at its end for SIMD. A `nulls`
 * argument has one byte per row (1 for NULL), or is 0 when no row is NULL. A kernel that returns `needsReference`
 * has met a case that it leaves to the function's definition in `shared/src/functions`.
 */
export * from './aggregate';
export * from './arithmetic';
export * from './arrow';
export * from './bitmaps';
export * from './choices';
export * from './crc';
export * from './csv';
export * from './date-text';
export * from './dates';
export * from './dense-keys';
export * from './hash';
export * from './hll';
export * from './join';
export * from './json';
export * from './json-values';
export * from './key-table';
export * from './md5';
export * from './members';
export * from './number-text';
export * from './numbers';
export * from './parse';
export * from './range-join';
export * from './regexp';
export * from './repeats';
export * from './row-keys';
export * from './slot-order';
export * from './sort';
export * from './text';
export * from './text-editing';
export * from './text-hashes';
export * from './text-search';
export * from './vectors';

export function allocate(bytes: usize): usize {
  return heap.alloc(bytes);
}

export function reallocate(pointer: usize, bytes: usize): usize {
  return heap.realloc(pointer, bytes);
}

export function release(pointer: usize): void {
  heap.free(pointer);
}

// A call to one of these costs less than making a typed array for it.
export function intAt(pointer: usize): i32 {
  return load<i32>(pointer);
}

export function fillBytes(pointer: usize, byte: i32, length: usize): void {
  memory.fill(pointer, <u8>byte, length);
}

export function copyBytes(to: usize, from: usize, length: usize): void {
  memory.copy(to, from, length);
}
