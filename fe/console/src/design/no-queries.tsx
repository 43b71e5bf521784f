import type { VNode } from 'preact';
import { Notice } from '../common/parts.tsx';
import type { DesignStore } from './store.ts';

export function NoQueries({ store }: { store: DesignStore }): VNode {
  return (
    <Notice tone="plain">
      <strong>There are no queries, so there are no joins to draw or to advise on.</strong>
      <div>
        Paste some beside the schema or open their files. You can also run them on this cluster, and then take the
        database with its History.{' '}
        {!store.isEditingText && (
          <button type="button" class="link" onClick={() => store.set({ isEditingText: true })}>
            Add queries
          </button>
        )}
      </div>
    </Notice>
  );
}
