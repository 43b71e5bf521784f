import type { VNode } from 'preact';
import type { JoinVerdict, Replay } from '#fe/console/protocol';
import type { Fix } from '#shared/plan/nodes';
import { formatBytes } from '../common/format.ts';
import { Strategies } from '../common/parts.tsx';
import type { Inputs } from './draft.ts';
import type { Script } from './script.ts';

/** The run that the verdicts are of, and what applies their fixes. */
interface Source {
  readonly replay: Replay;
  readonly inputs: Inputs;
  readonly script: Script;
}

function FixPreview({ fix, replay, inputs, script }: Source & { fix: Fix }): VNode {
  const apply = (): void => {
    script.applyFix(fix, replay, inputs);
    location.hash = '#query';
  };
  return (
    <details>
      <summary>Preview the fix</summary>
      <pre>{fix.statements.join('\n\n')}</pre>
      {fix.rebuilds && (
        <p class="muted">
          It copies whole tables. Pause writes to them first: one that arrives meanwhile can be missed. A new layout can
          also make other joins move rows.
        </p>
      )}
      {replay.sql === undefined ? (
        <p class="muted">The console cannot repeat this query, so run these statements from a client.</p>
      ) : (
        <button type="button" class="primary" aria-disabled={script.isRunning} onClick={apply}>
          {script.isFixing ? 'Applying…' : 'Apply the fix'}
        </button>
      )}
    </details>
  );
}

/** Each join's strategy and, if it is not colocated, the reason and the fix. */
export function Verdicts({ joins, ...source }: Source & { joins: readonly JoinVerdict[] }): VNode | null {
  if (joins.length === 0) return null;
  return (
    <ul class="verdicts" aria-label="Joins">
      {joins.map(({ tables, strategy, movedBytes, isTrifling, refusal }, index) => (
        <li key={index} class={strategy}>
          <div class="spread">
            <strong>{tables}</strong>
            <Strategies strategies={[strategy]} />
          </div>
          {refusal ? (
            <dl>
              <dt>Why it is not colocated</dt>
              <dd>{refusal.reason}</dd>
              {movedBytes !== undefined && (
                <>
                  <dt>Moved for this join</dt>
                  <dd>
                    {formatBytes(movedBytes)}
                    {isTrifling && ', at most 1% of what the query reads. '}
                    {isTrifling && refusal.rebuilds && <strong>A rebuild would gain little.</strong>}
                  </dd>
                </>
              )}
              <dt>Fix</dt>
              <dd>{refusal.advice}</dd>
            </dl>
          ) : (
            <p class="muted">Matching rows are already on the same backend, so this join moves none.</p>
          )}
          {refusal && refusal.statements.length > 0 && (
            <FixPreview key={refusal.statements.join()} fix={refusal} {...source} />
          )}
        </li>
      ))}
    </ul>
  );
}
