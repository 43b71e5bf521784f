import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { BackendState, GroupState, LiveState, TableState } from '#fe/console/protocol';
import { minBy, sumOf } from '#shared/collections';
import { formatBytes, formatCompact, percent, plural } from '../common/format.ts';
import { useIsOffline } from '../common/live.ts';
import { Badge, Card, Choice, Empty, PageHead } from '../common/parts.tsx';
import type { Draft } from '../query/draft.ts';
import { NoTables } from '../query/no-tables.tsx';
import { BucketMap } from './bucket-map.tsx';
import { BackendBadge, groupTitle, Stability, StabilityReason } from './states.tsx';
import { TableBuckets } from './table-map.tsx';
import './cluster.css';

/** From this many on, the tiles shrink so that the first group stays in view. */
const MANY_BACKENDS = 7;

function Backends({ backends }: { backends: readonly BackendState[] }): VNode {
  const mostBytes = Math.max(...backends.map(({ bytes }) => bytes));
  return (
    <ul class={`backends ${backends.length >= MANY_BACKENDS ? 'many' : ''}`} aria-label="Backends">
      {backends.map((backend) => (
        <li key={backend.id} class={backend.state} title={backend.address}>
          <div class="spread">
            <strong>BE {backend.id}</strong>
            <BackendBadge backend={backend} />
          </div>
          <div class="spread">
            <span class="size">{formatBytes(backend.bytes)}</span>
            <span class="muted">
              {formatCompact(backend.rows)} rows<span class="extra"> in {plural(backend.tablets, 'tablet')}</span>
            </span>
          </div>
          <div class="meter">{backend.bytes > 0 && <i style={{ width: percent(backend.bytes, mostBytes) }} />}</div>
        </li>
      ))}
    </ul>
  );
}

function Tables({ tables }: { tables: readonly TableState[] }): VNode {
  return (
    <ul class="tables" aria-label="Tables">
      {tables.map(({ id, name, bucketColumns, rows, mayRepeatKeys, isDropped }) => (
        <li key={id}>
          {isDropped ? <s>{name}</s> : <strong>{name}</strong>}
          <span class="muted">
            {bucketColumns.length > 0 ? `by ${bucketColumns.join(', ')}` : 'random'} ·{' '}
            {plural(rows, mayRepeatKeys ? 'stored row' : 'row')}
          </span>
          {isDropped && <Badge tone="warn">dropped</Badge>}
        </li>
      ))}
    </ul>
  );
}

function Group({ group, backends }: { group: GroupState; backends: readonly BackendState[] }): VNode {
  const layout = `${plural(group.buckets.length, 'bucket')} × ${plural(group.replicaCount, 'replica')}`;
  const aside = (
    <>
      <Stability group={group} />
      <span class="muted end">
        {layout} · key ({group.bucketTypes.join(', ')})
      </span>
    </>
  );
  return (
    <Card title={groupTitle(group)} aside={aside}>
      <StabilityReason group={group} />
      <Tables tables={group.tables} />
      <BucketMap buckets={group.buckets} backends={backends} />
    </Card>
  );
}

function Ungrouped({ tables, backends }: { tables: readonly TableState[]; backends: readonly BackendState[] }): VNode {
  const [picked, setPicked] = useState<number>();
  const { id } = tables.find((table) => table.id === picked) ?? minBy(tables, ({ rows }) => -rows)!;
  return (
    <Card title="Tables in no group" aside={<span class="muted end">A join with another table moves rows</span>}>
      <Choice label="Map of" value={id} options={tables.map((table) => [table.id, table.name])} onChange={setPicked} />
      <TableBuckets key={id} tableId={id} backends={backends} />
      <Tables tables={tables} />
    </Card>
  );
}

export function ClusterPage({ state, draft }: { state: LiveState; draft: Draft }): VNode {
  const { backends, groups, ungroupedTables } = state.cluster;
  const isOffline = useIsOffline();
  const aliveCount = backends.filter((backend) => backend.state !== 'dead').length;
  const stableCount = groups.filter((group) => group.isStable).length;
  return (
    <>
      <PageHead title="Cluster">
        {isOffline && 'When last seen: '}
        {aliveCount} of {plural(backends.length, 'backend')} alive ·{' '}
        {groups.length > 0 && `${stableCount} of ${plural(groups.length, 'group')} stable · `}
        {formatBytes(sumOf(backends, ({ bytes }) => bytes))} stored
      </PageHead>
      {backends.length > 0 ? (
        <Backends backends={backends} />
      ) : (
        <Empty title="No backend has registered">
          <p>
            Start one with <code>colo be --fe HOST:RPC_PORT --data-dir DIR</code>, and it appears here.
          </p>
        </Empty>
      )}
      {groups.map((group) => (
        <Group key={group.id} group={group} backends={backends} />
      ))}
      {groups.length === 0 && backends.length > 0 && (
        <Empty title="No colocation groups yet">
          <NoTables draft={draft} />
        </Empty>
      )}
      {ungroupedTables.length > 0 && <Ungrouped tables={ungroupedTables} backends={backends} />}
    </>
  );
}
