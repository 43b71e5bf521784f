import type { VNode } from 'preact';
import type { Draft } from './draft.ts';

/** The way out of an empty cluster. */
export function NoTables({ draft }: { draft: Draft }): VNode {
  return (
    <>
      <p>
        Tables with the same <code>"colocate_with"</code> property form a group. Create some on the Query page, from a
        MySQL client or with <code>colo load --create</code>.
      </p>
      <button type="button" class="primary" onClick={() => draft.open(draft.sample)}>
        Start from an example
      </button>
    </>
  );
}
