import { spend } from '../functions/work.ts';

/** A range this short is sorted. So is one that unlucky pivots have failed to narrow, which bounds the work. */
const SORTED_LENGTH = 32;
const MAX_ROUNDS = 48;

/** The value that a sort would put at `rank`, by quickselect. No later value is then smaller than it. */
export function selectRank(values: Float64Array, rank: number): number {
  let [low, high] = [0, values.length - 1];
  for (let round = 0; high - low > SORTED_LENGTH && round < MAX_ROUNDS; round++) {
    spend(high - low);
    const [a, b, c] = [values[low]!, values[(low + high) >>> 1]!, values[high]!];
    const pivot = Math.max(Math.min(a, b), Math.min(Math.max(a, b), c));
    let [left, right] = [low, high];
    while (left <= right) {
      while (values[left]! < pivot) left++;
      while (values[right]! > pivot) right--;
      if (left > right) break;
      const moved = values[left]!;
      values[left++] = values[right]!;
      values[right--] = moved;
    }
    if (rank <= right) high = right;
    else if (rank >= left) low = left;
    else return pivot;
  }
  spend(high - low);
  values.subarray(low, high + 1).sort();
  return values[rank]!;
}
