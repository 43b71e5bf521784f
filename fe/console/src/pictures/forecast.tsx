/** A forecast: what adding or losing backends moves, how long each group is unstable, and what the queries cost meanwhile. */
import type { VNode } from 'preact';
import type { BackendChangePicture, ForecastPicture, GroupMove, QueryThroughChange } from '#fe/console/design/protocol';
import { range } from '#shared/collections';
import { formatCount, percent, plural } from '../common/format.ts';
import { Badge, Card, Notice } from '../common/parts.tsx';
import { Amount, BasisLabel, ByteBar, Lines, TableCard, Tile, usePaged } from './parts.tsx';

const MAX_DRAWN_BACKENDS = 256;

function Backends({
  change: { backendsBefore, addedCount, decommissioned, lost },
}: {
  change: BackendChangePicture;
}): VNode | null {
  const count = backendsBefore + addedCount;
  if (count > MAX_DRAWN_BACKENDS) return null;
  const stateOf = (number: number): [tone: string, word: string] => {
    if (lost.includes(number)) return ['bad', 'dies'];
    if (decommissioned.includes(number)) return ['warn', 'leaves'];
    return number > backendsBefore ? ['good', 'new'] : ['faint', 'stays'];
  };
  return (
    <ul class="backend-boxes" aria-label="Backends">
      {range(1, count + 1).map((number) => (
        <li key={number} class={stateOf(number)[0]}>
          <b>{number}</b>
          <small>{stateOf(number)[1]}</small>
        </li>
      ))}
    </ul>
  );
}

function Groups({ groups }: { groups: readonly GroupMove[] }): VNode {
  const [shown, more] = usePaged(groups, 8);
  const most = Math.max(...groups.map(({ mostSeconds }) => mostSeconds));
  return (
    <>
      <h3>How long each group is unstable</h3>
      <small>
        No join of an unstable group is colocated. The solid part of a bar holds if the group is copied first, and all
        of it if last.
      </small>
      <ul class="entries">
        {shown.map(({ name, bytes, leastSeconds, mostSeconds, duration, reason }, index) => (
          <li key={index} class="query-row">
            <span class="what">
              <b>{name}</b>
              <small>
                copies <Amount of={bytes} />
              </small>
            </span>
            {reason === undefined ? (
              <span class="byte-bar warn">
                <span class="track">
                  <i style={{ width: percent(leastSeconds, most) }} />
                  {mostSeconds > leastSeconds && (
                    <i class="at-most" style={{ width: percent(mostSeconds - leastSeconds, most) }} />
                  )}
                </span>
                <Amount of={bytes} text={duration} />
              </span>
            ) : (
              <span>
                <Badge tone="bad">does not recover</Badge> {reason}
              </span>
            )}
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

function QueriesMeanwhile({ queries }: { queries: readonly QueryThroughChange[] }): VNode {
  const [shown, more] = usePaged(queries, 6);
  const most = Math.max(
    ...shown.flatMap(({ now, meanwhile, afterwards }) =>
      [now, meanwhile, afterwards].map((one) => one?.bytes.value ?? 0),
    ),
  );
  return (
    <Card title="Queries during the change">
      <ul class="entries">
        {shown.map(({ place, now, meanwhile, afterwards, failsFor }, index) => (
          <li key={index} class="query-row" aria-label={place}>
            <span class="what">
              <b>{place}</b>
              <small>
                colocated: {now.colocated} now{meanwhile && `, ${meanwhile.colocated} meanwhile`}
                {afterwards && `, ${afterwards.colocated} afterwards`}
              </small>
            </span>
            <span class="byte-bars">
              <ByteBar label="now" bytes={now.bytes} most={most} tone="faint" />
              {failsFor ? (
                <span>
                  <Badge tone="bad">fails</Badge> for lack of a replica of {failsFor.join(', ')}
                </span>
              ) : (
                <>
                  <ByteBar label="meanwhile" bytes={meanwhile?.bytes} most={most} tone="warn" />
                  <ByteBar label="afterwards" bytes={afterwards?.bytes} most={most} tone="plain" />
                </>
              )}
            </span>
          </li>
        ))}
      </ul>
      {more}
    </Card>
  );
}

function ChangeView({ change }: { change: BackendChangePicture }): VNode {
  const { title, bytes, duration, bucketsMoved, copyMbps, groups, risks, notes, queries } = change;
  return (
    <>
      <Card title={title}>
        <Backends change={change} />
        {risks.map((risk) => (
          <Notice key={risk} tone="bad">
            {risk}
          </Notice>
        ))}
        <dl class="tiles">
          <Tile title="Copied between backends">
            <Amount of={bytes} />
          </Tile>
          <Tile title="Time to copy">
            <Amount of={bytes} text={duration} />
            <small>at {formatCount(copyMbps)} Mbit/s for each backend</small>
          </Tile>
          <Tile title="Bucket replicas that move">
            <span class="amount">
              <b>{formatCount(bucketsMoved)}</b> <BasisLabel {...bytes} />
            </span>
            <small>it touches {plural(groups.length, 'group')}</small>
          </Tile>
        </dl>
        {groups.length > 0 && <Groups groups={groups} />}
        {notes.length > 0 && <Lines lines={notes} />}
      </Card>
      {queries.length > 0 && <QueriesMeanwhile queries={queries} />}
    </>
  );
}

export function ForecastView({ forecast: { summary, change, queries, tables } }: { forecast: ForecastPicture }): VNode {
  const note = change && `Before the change, on ${plural(change.backendsBefore, 'backend')}`;
  return (
    <>
      <Card title="Forecast">
        <Lines lines={summary} />
      </Card>
      {change && <ChangeView change={change} />}
      {queries.rows.length > 0 && <TableCard title="Queries at full size" note={note} table={queries} />}
      <TableCard title="Tables and tablets" note={note} table={tables} />
    </>
  );
}
