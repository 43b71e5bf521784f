/** The figures of a whole layout, and how they compare with another's. */
import type { VNode } from 'preact';
import type { ChangeCost, Figure, LayoutComparison, LayoutPicture, QueryVerdict } from '#fe/console/design/protocol';
import { formatCount, plural } from '../common/format.ts';
import { Amount, Lines, Tile } from './parts.tsx';
import { colocatedText } from './queries.tsx';

export function Cost({ cost: { rewritten, moved } }: { cost: ChangeCost }): VNode {
  return (
    <>
      {(rewritten.value > 0 || moved.value === 0) && (
        <span>
          rewrites <Amount of={rewritten} />
        </span>
      )}{' '}
      {moved.value > 0 && (
        <span>
          {rewritten.value > 0 && 'and '}moves up to <Amount of={moved} />
        </span>
      )}
    </>
  );
}

function TablesTile({ layout: { tables, backends } }: { layout: LayoutPicture }): VNode {
  return (
    <Tile title="Tables">
      <b>{formatCount(tables.length)}</b>
      <small>on {plural(backends, 'backend')}</small>
    </Tile>
  );
}

function CostTile({ comparison: { tables, cost } }: { comparison: LayoutComparison }): VNode {
  return (
    <Tile title="Cost of the new layout, once">
      {tables.length > 0 ? <Cost cost={cost} /> : <small>No table changes.</small>}
    </Tile>
  );
}

export function Totals({ layout, comparison }: { layout: LayoutPicture; comparison?: LayoutComparison }): VNode {
  const { bytes, queries, tables, backends } = layout;
  // Without queries, "0 B moved" would read as praise of the layout.
  if (queries.length === 0)
    return (
      <dl class="tiles">
        <TablesTile layout={layout} />
        <Tile title="Groups">
          <b>{formatCount(new Set(tables.flatMap(({ groupId }) => groupId ?? [])).size)}</b>
        </Tile>
        {comparison && <CostTile comparison={comparison} />}
      </dl>
    );
  const joins = queries.flatMap((query) => query.joins.map(({ verdict }) => verdict));
  const smallCount = joins.filter((verdict) => verdict === 'small').length;
  const unplannedCount = queries.filter((query) => !query.bytes).length;
  const countOf = (wanted: QueryVerdict): number =>
    comparison!.queries.filter(({ verdict }) => verdict === wanted).length;
  const verb = (verdict: 'gains' | 'loses'): string =>
    `${countOf(verdict)}\u00a0${countOf(verdict) === 1 ? verdict : verdict.slice(0, -1)}`;
  return (
    <dl class="tiles">
      <Tile title="Moved in a run of the workload">
        <Amount of={bytes} />
        {comparison && (
          <small>
            before: <Amount of={comparison.bytesBefore} />
          </small>
        )}
        {unplannedCount > 0 && (
          <small class="caution">without {unplannedCount} of the queries, for lack of a plan</small>
        )}
      </Tile>
      <Tile title="Colocated joins">
        <b>{colocatedText(joins)}</b>
        {comparison ? (
          <small>before: {colocatedText(comparison.queries.flatMap(({ joinsBefore }) => joinsBefore))}</small>
        ) : (
          smallCount > 0 && <small>and {plural(smallCount, 'small broadcast')}</small>
        )}
      </Tile>
      {comparison ? (
        <>
          <Tile title="Queries that gain and lose">
            <b>
              {verb('gains')}, {verb('loses')}
            </b>
            <small>
              {countOf('mixed') > 0 && `${countOf('mixed')} both, `}
              {countOf('same')} the same
              {comparison.backendsBefore !== backends &&
                `, on ${plural(backends, 'backend')} against ${comparison.backendsBefore}`}
            </small>
          </Tile>
          <CostTile comparison={comparison} />
        </>
      ) : (
        <>
          <Tile title="Queries">
            <b>{formatCount(queries.length)}</b>
            <small>under {layout.planner === 'doris' ? "Doris's" : "Colo's"} profile</small>
          </Tile>
          <TablesTile layout={layout} />
        </>
      )}
    </dl>
  );
}

/** What makes the totals less good than they look. `bytes` is left out where a summary has told of its guesses. */
export function Doubts({ bytes, cautions = [] }: { bytes?: Figure; cautions?: readonly string[] }): VNode | null {
  const guesses = bytes?.missing
    ? [`The bytes are guessed, and may be far off. To settle them, give ${bytes.missing}.`]
    : [];
  const lines = [...cautions, ...guesses];
  if (lines.length === 0) return null;
  return (
    <section class="doubts warn" aria-label="Cautions">
      <Lines lines={lines} pageSize={4} />
    </section>
  );
}
