/** The queries with their bytes, and against another layout, which of them gain and which lose. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type {
  JoinVerdict,
  LayoutComparison,
  LayoutPicture,
  QueryChange,
  QueryPicture,
  QueryVerdict,
} from '#fe/console/design/protocol';
import { Badge, Card, Choice, type Tone } from '../common/parts.tsx';
import { Amount, ByteBar, Disclosure, toneOf, usePaged } from './parts.tsx';

/** In the order of the list: a loss must not be hidden below many gains. */
const VERDICTS: Readonly<Record<QueryVerdict, readonly [Tone, string]>> = {
  loses: ['bad', 'loses'],
  mixed: ['warn', 'gains and loses'],
  gains: ['good', 'gains'],
  same: ['plain', 'the same'],
};
const ORDER = Object.keys(VERDICTS) as QueryVerdict[];

interface Row {
  readonly index: number;
  readonly query: QueryPicture;
  readonly change?: QueryChange;
}

export const colocatedText = (joins: readonly JoinVerdict[]): string =>
  `${joins.filter((verdict) => verdict === 'colocated').length} of ${joins.length}`;

export function rowsOf({ queries }: LayoutPicture, comparison?: LayoutComparison): Row[] {
  const rank = ({ query, change }: Row): number =>
    change ? ORDER.indexOf(change.verdict) : Number(query.errors.length === 0);
  const stake = ({ query: { weight, bytes }, change }: Row): number =>
    weight *
    Math.abs((bytes?.value ?? 0) - (change && change.verdict !== 'same' ? (change.bytesBefore?.value ?? 0) : 0));
  return queries
    .map((query, index) => ({ index, query, change: comparison?.queries[index] }))
    .sort((a, b) => rank(a) - rank(b) || stake(b) - stake(a));
}

export function VerdictBadge({ verdict }: { verdict: QueryVerdict }): VNode {
  return <Badge tone={VERDICTS[verdict][0]}>{VERDICTS[verdict][1]}</Badge>;
}

function QueryDetails({ query: { sql, joins } }: { query: QueryPicture }): VNode {
  return (
    <div class="stack query-details">
      <pre>{sql}</pre>
      <ul class="lines">
        {joins.map((join, index) => (
          <li key={index}>
            <Badge tone={toneOf(join)}>{join.strategy}</Badge>{' '}
            <code>{join.condition ? `${join.kind} ON ${join.condition}` : join.kind}</code> <Amount of={join.bytes} />
          </li>
        ))}
      </ul>
    </div>
  );
}

function QueryRow({ row: { query, change }, most }: { row: Row; most: number }): VNode {
  const { place, sql, weight, bytes, joins, errors } = query;
  const isChanged = change !== undefined && change.verdict !== 'same';
  const summary = (
    <span class="query-row">
      <span class="what">
        <span>
          <b>{place}</b> {change && <VerdictBadge verdict={change.verdict} />}{' '}
          {errors.length > 0 && <Badge tone="bad">{bytes ? 'fails its check' : 'has no plan'}</Badge>}{' '}
          <small>
            weight {weight}
            {joins.length > 0 && `, ${colocatedText(joins.map(({ verdict }) => verdict))} colocated`}
          </small>
        </span>
        <code>{sql.slice(0, 200)}</code>
        {[...(change?.remarks ?? []), ...query.remarks, ...errors].map((remark, index) => (
          <small key={index}>{remark}</small>
        ))}
      </span>
      <span class="byte-bars">
        {isChanged && <ByteBar label="before" bytes={change.bytesBefore} most={most} tone="faint" />}
        <ByteBar
          label={change && (isChanged ? 'after' : 'now')}
          bytes={bytes}
          most={most}
          tone={change ? VERDICTS[change.verdict][0] : 'plain'}
        />
      </span>
    </span>
  );
  return (
    <li aria-label={place}>
      <Disclosure summary={summary}>{() => <QueryDetails query={query} />}</Disclosure>
    </li>
  );
}

export function Queries({ layout, comparison }: { layout: LayoutPicture; comparison?: LayoutComparison }): VNode {
  const [wanted, setWanted] = useState<QueryVerdict>();
  const all = rowsOf(layout, comparison);
  const countOf = (verdict: QueryVerdict): number => all.filter(({ change }) => change?.verdict === verdict).length;
  const [rows, more] = usePaged(
    all.filter(({ change }) => !wanted || !change || change.verdict === wanted),
    10,
  );
  const most = Math.max(
    0,
    ...rows.flatMap(({ query, change }) => [query.bytes?.value ?? 0, change?.bytesBefore?.value ?? 0]),
  );
  const filter = comparison && (
    <span class="end">
      <Choice
        label="List"
        value={wanted}
        options={[
          [undefined, `all (${all.length})`],
          ...ORDER.map((verdict) => [verdict, `${VERDICTS[verdict][1]} (${countOf(verdict)})`] as const),
        ]}
        onChange={setWanted}
      />
    </span>
  );
  return (
    <Card title="Queries" aside={filter}>
      <small>
        {layout.coverage}. The bytes are all that one run of a query moves between backends, and the order counts its
        weight too.
        {comparison && ' Gains and losses are in bytes moved and buckets read, not in time.'}
      </small>
      <ul class="entries">
        {rows.map((row) => (
          <QueryRow key={row.index} row={row} most={most} />
        ))}
      </ul>
      {more}
    </Card>
  );
}
