/** What stands beside the graph: the joins that move the most, or all about one edge or table. */
import type { ComponentChildren, VNode } from 'preact';
import type { Edge, Figure, JoinCase, LayoutPicture, TablePicture } from '#fe/console/design/protocol';
import { formatCount } from '../common/format.ts';
import { Badge } from '../common/parts.tsx';
import { edgeName, type Selection } from './graph.tsx';
import { HistogramView } from './histograms.tsx';
import { Amount, Disclosure, layoutText, toneOf, usePaged } from './parts.tsx';

const MAX_PLACES = 4;
const INDIRECT = 'It joins a result, such as that of a UNION or a WITH query, which is drawn as its largest table.';

type OnSelect = (selection: Selection) => void;

function ReasonAndFix({ join: { reason, fix, verdict } }: { join: JoinCase }): VNode | null {
  if (reason === undefined) return null;
  return (
    <dl class="facts">
      <dt>Reason</dt>
      <dd>{reason}</dd>
      <dt>Fix</dt>
      <dd>{verdict === 'small' ? 'none is needed: so small a broadcast is fine' : fix?.advice}</dd>
    </dl>
  );
}

function CaseView({ join }: { join: JoinCase }): VNode {
  const { strategy, kind, condition, bytes, places, isDirect, fix } = join;
  const more = places.length > MAX_PLACES ? ` and ${formatCount(places.length - MAX_PLACES)} more` : '';
  return (
    <li>
      <div class="heading">
        <Badge tone={toneOf(join)}>{strategy}</Badge>
        <Amount of={bytes} />
      </div>
      <code>{condition ? `${kind} ON ${condition}` : kind}</code>
      <small>
        In {places.slice(0, MAX_PLACES).join(', ')}
        {more}.{!isDirect && ` ${INDIRECT}`}
      </small>
      <ReasonAndFix join={join} />
      {fix?.rewrites && (
        <p>
          The fix rewrites <Amount of={fix.rewrites} /> once.
        </p>
      )}
      {fix?.sql && <Disclosure summary="The statements of the fix">{() => <pre>{fix.sql}</pre>}</Disclosure>}
    </li>
  );
}

interface EdgeProps {
  readonly edge: Edge;
  readonly bytesBefore?: Figure;
  readonly layout: LayoutPicture;
  readonly onSelect: OnSelect;
}

export function EdgeDetails({ edge, bytesBefore, layout, onSelect }: EdgeProps): VNode {
  const [cases, more] = usePaged(edge.cases, 5);
  const tables = layout.tables.filter(({ id }) => edge.ends.some((end) => end.id === id));
  return (
    <>
      <p>
        These joins move <Amount of={edge.bytes} /> in a run of the workload
        {bytesBefore && bytesBefore.value !== edge.bytes.value && (
          <>
            , against <Amount of={bytesBefore} /> in the other layout
          </>
        )}
        .
      </p>
      <ul class="lines">
        {tables.map((table) => (
          <li key={table.id}>
            <button type="button" class="link" onClick={() => onSelect({ kind: 'table', id: table.id })}>
              {table.name}
            </button>{' '}
            <small>{layoutText(table)}</small>
          </li>
        ))}
      </ul>
      <ul class="entries">
        {cases.map((join, index) => (
          <CaseView key={index} join={join} />
        ))}
      </ul>
      {more}
    </>
  );
}

export function EdgeList({ edges, onSelect }: { edges: readonly Edge[]; onSelect: OnSelect }): VNode {
  const [shown, more] = usePaged(edges, 6);
  return (
    <>
      <ul class="entries">
        {shown.map((edge) => (
          <li key={edge.id}>
            <button type="button" class="link" onClick={() => onSelect({ kind: 'edge', id: edge.id })}>
              {edgeName(edge)}
            </button>
            <div class="heading">
              <Badge tone={toneOf(edge.cases[0]!)}>{edge.cases[0]!.strategy}</Badge>
              <Amount of={edge.bytes} />
            </div>
            {edge.cases.length > 1 && <small>Those are the bytes of all its joins. This one moves the most.</small>}
            {!edge.cases[0]!.isDirect && <small>{INDIRECT}</small>}
            <ReasonAndFix join={edge.cases[0]!} />
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

/** `children` take the place of the layout's text, for a page that can change it. */
export function TableDetails({ table, children }: { table: TablePicture; children?: ComponentChildren }): VNode {
  return (
    <>
      {children ?? <code>{layoutText(table)}</code>}
      <HistogramView table={table} />
      <dl class="facts">
        <dt>Rows</dt>
        <dd>
          <Amount of={table.rows} text={formatCount(table.rows.value)} />
        </dd>
        <dt>Stored</dt>
        <dd>
          <Amount of={table.bytes} />
        </dd>
        <dt>Tablet</dt>
        <dd>
          <Amount of={table.tabletBytes} />
        </dd>
      </dl>
    </>
  );
}
