import type { VNode } from 'preact';
import type { JoinVerdict } from '#fe/console/protocol';
import { Strategies } from '../common/parts.tsx';
import type { Draft } from './draft.ts';

/** Each join's strategy and, if it is not colocated, the reason and the fix. */
export function Verdicts({ joins, draft }: { joins: readonly JoinVerdict[]; draft: Draft }): VNode | null {
  if (joins.length === 0) return null;
  return (
    <ul class="verdicts" aria-label="Joins">
      {joins.map(({ tables, strategy, refusal }, index) => (
        <li key={index} class={strategy}>
          <div class="spread">
            <strong>{tables}</strong>
            <Strategies strategies={[strategy]} />
          </div>
          {refusal ? (
            <dl>
              <dt>Why it is not colocated</dt>
              <dd>{refusal.reason}</dd>
              <dt>Fix</dt>
              <dd>{refusal.advice}</dd>
            </dl>
          ) : (
            <p class="muted">Matching rows are already on the same backend, so this join moves none.</p>
          )}
          {refusal && refusal.statements.length > 0 && (
            <details>
              <summary>The fix as SQL</summary>
              <pre>{refusal.statements.join('\n')}</pre>
              <button type="button" onClick={() => draft.open(`${refusal.statements.join('\n')}\n\n${draft.sql}`)}>
                Add to the editor
              </button>
            </details>
          )}
        </li>
      ))}
    </ul>
  );
}
