import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { FixOutcome } from '#fe/console/protocol';
import { Notice } from '../common/parts.tsx';

function Report({ outcome, hasRun }: { outcome: FixOutcome; hasRun: boolean }): VNode {
  if (outcome.kind === 'outdated')
    return (
      <Notice tone="warn">
        <strong>Nothing was changed.</strong> The fix was applied already, or the tables have changed since it was
        offered.
        {hasRun && ' This is how the query runs now.'}
      </Notice>
    );
  if (outcome.kind === 'failed') {
    const { error, statement, removed, changed, wasCancelled } = outcome;
    return (
      <Notice tone="bad">
        <strong>The fix {wasCancelled ? 'was cancelled' : 'failed'}.</strong>{' '}
        {changed.length > 0 ? `It had already changed ${changed.join(', ')}.` : 'Your tables are as they were.'}
        {removed.length > 0 && ` It has removed ${removed.join(', ')}, which it had made.`}
        <div>{error}</div>
        <code>{statement}</code>
      </Notice>
    );
  }
  const { advice, statements, needsQueryChange } = outcome.fix;
  const settings = statements.filter((sql) => /^SET (?!@)/.test(sql));
  return (
    <Notice tone="good">
      <strong>The fix was applied.</strong>{' '}
      {needsQueryChange
        ? 'The join stays as it is until you change the query, as the fix says:'
        : hasRun
          ? 'The query was run again, and no other statement of the editor.'
          : 'The statement was not run again.'}
      <div class="muted">{advice}</div>
      {settings.length > 0 && (
        <div>
          A SET lasts for one run, so other runs of the query need it too: <code>{settings.join(' ')}</code>
        </div>
      )}
    </Notice>
  );
}

/** It comes into view, since the button that asked for it may be far down a plan. */
export function FixReport(props: { outcome: FixOutcome; hasRun: boolean }): VNode {
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => element.current!.scrollIntoView({ block: 'nearest' }), [props.outcome]);
  return (
    <div ref={element}>
      <Report {...props} />
    </div>
  );
}
