/** What EXPLAIN's fixes and the design tools agree on when they propose a layout. */

/** A key with fewer values cannot fill its buckets evenly. */
export const MIN_VALUES_PER_BUCKET = 2;

const MAX_GROUP_NAME_LENGTH = 48;

/** A name for a new group, such as `by_user_id`, that needs no quoting anywhere. */
export function groupNameFor(names: readonly string[]): string {
  const words = names.join('_').match(/[a-z\d]+/gi) ?? ['key'];
  return ['by', ...words].join('_').slice(0, MAX_GROUP_NAME_LENGTH);
}
