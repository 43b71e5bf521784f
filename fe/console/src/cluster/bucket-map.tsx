/** A group's or a partition's buckets across, and the backends down. A cell is a replica, shaded by the bucket's rows. */
import { Fragment, type VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { BackendState, BucketState, ReplicaState } from '#fe/console/protocol';
import { range, sumOf } from '#shared/collections';
import { capitalized, formatBytes, formatCompact, percent, plural } from '../common/format.ts';
import { useWidth } from '../common/hooks.ts';
import { type Move, useMoves } from './moves.ts';

/** More buckets than this, or than fit, continue in another band below. */
const MAX_BAND_BUCKETS = 128;
/** In pixels, what a bucket's column needs: to be seen, for wide gaps, for its number, and for its rows in figures. */
const LEAST_COLUMN = { seen: 5, gaps: 22, tick: 24, figures: 46 };
/** In pixels, the columns of the backends' names and of their totals. */
const SIDES = { names: 68, totals: 104 };
const MAX_ROOMY_BACKENDS = 8;
/** The grid's first rows are the bars and the bucket numbers, and its first column the backends' names. */
const FIRST_ROW = 3;
const FIRST_COLUMN = 2;
const KEY_STEPS: Readonly<Record<string, number>> = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageUp: -16,
  PageDown: 16,
  Home: -Infinity,
  End: Infinity,
};
const REPLICA_NOTES: Readonly<Record<ReplicaState['state'], string>> = {
  complete: '',
  incomplete: ' (incomplete)',
  leaving: ' (leaving)',
};

type Row = Pick<BackendState, 'id' | 'state'>;

interface BandProps {
  readonly buckets: readonly BucketState[];
  readonly first: number;
  /** In buckets. */
  readonly width: number;
  readonly columnPixels: number;
  readonly rows: readonly Row[];
  readonly moves: readonly Move[];
  readonly mostRows: number;
  readonly darkestRows: number;
  readonly chosen: number | undefined;
  readonly onChoose: (bucket: number) => void;
}

function Band(props: BandProps): VNode {
  const { buckets, first, width, columnPixels, rows, moves, mostRows, darkestRows, chosen, onChoose } = props;
  const own = buckets.slice(first, first + width);
  const rowOf = new Map(rows.map(({ id }, index) => [id, index]));
  const tickStep =
    [1, 2, 4].find((step) => step * columnPixels >= LEAST_COLUMN.tick * (buckets.length > 100 ? 1.5 : 1)) ?? 8;
  const ownMoves = moves.filter(
    ({ bucket, from, to }) => bucket >= first && bucket < first + width && rowOf.has(from) && rowOf.has(to),
  );

  const cell = (bucket: BucketState, offset: number, { backendId, state }: ReplicaState): VNode => {
    const row = rowOf.get(backendId)!;
    const shade = darkestRows > 0 ? bucket.rows / darkestRows : 0;
    const move = ownMoves.find((move) => move.bucket === first + offset && move.to === backendId);
    const marks = [state, rows[row]!.state === 'dead' && 'down', shade > 0.7 && 'strong', move && 'arriving'];
    return (
      <div
        key={backendId}
        class={`cell ${marks.filter(Boolean).join(' ')}`}
        style={{
          gridArea: `${FIRST_ROW + row} / ${FIRST_COLUMN + offset}`,
          '--shade': String(shade),
          '--rows-away': String(move ? rowOf.get(move.from)! - row : 0),
        }}
      >
        {columnPixels >= LEAST_COLUMN.figures && formatCompact(bucket.rows)}
      </div>
    );
  };

  return (
    <div
      class={`band ${columnPixels < LEAST_COLUMN.gaps ? 'narrow' : ''} ${rows.length > MAX_ROOMY_BACKENDS ? 'low' : ''}`}
      style={{
        '--buckets': String(width),
        '--backends': String(rows.length),
        '--names': `${SIDES.names}px`,
        '--totals': `${SIDES.totals}px`,
      }}
    >
      <div class="axis bars-name">rows</div>
      <div class="axis ticks-name">bucket</div>
      <div class="axis totals" style={{ gridRow: '2' }}>
        <span>buckets</span>
        <span>rows</span>
      </div>
      {rows.map(({ id, state }, index) => {
        const held = own.filter(({ replicas }) =>
          replicas.some((replica) => replica.backendId === id && replica.state !== 'leaving'),
        );
        const style = { gridRow: String(FIRST_ROW + index) };
        return (
          <Fragment key={id}>
            <div class={`backend-name ${state}`} style={style}>
              BE {id}
            </div>
            <div class="track" style={style} />
            <div class="axis totals" style={style}>
              <span>{held.length}</span>
              <span>{formatCompact(sumOf(held, (bucket) => bucket.rows))}</span>
            </div>
          </Fragment>
        );
      })}
      {own.map((bucket, offset) => {
        const gridColumn = String(FIRST_COLUMN + offset);
        return (
          <Fragment key={offset}>
            <div class="bar" style={{ gridColumn, height: percent(bucket.rows, mostRows) }} />
            {offset % tickStep === 0 && (
              <div class="axis tick" style={{ gridColumn }}>
                {first + offset}
              </div>
            )}
            {bucket.replicas.map((replica) => cell(bucket, offset, replica))}
            <div
              class={`column ${chosen === first + offset ? 'chosen' : ''}`}
              style={{ gridColumn }}
              onPointerEnter={() => onChoose(first + offset)}
            />
          </Fragment>
        );
      })}
      {ownMoves.map(({ bucket, from, to }) => {
        const [start, end] = [rowOf.get(from)!, rowOf.get(to)!];
        const gridRow = `${FIRST_ROW + Math.min(start, end)} / ${FIRST_ROW + Math.max(start, end) + 1}`;
        return (
          <div
            key={`${bucket} ${to}`}
            class={`move ${end < start ? 'up' : ''}`}
            style={{ gridRow, gridColumn: String(FIRST_COLUMN + bucket - first) }}
          />
        );
      })}
    </div>
  );
}

export function BucketMap({
  buckets,
  backends,
}: {
  buckets: readonly BucketState[];
  backends: readonly BackendState[];
}): VNode {
  const map = useRef<HTMLDivElement>(null);
  const pixels = Math.max(8 * LEAST_COLUMN.seen, useWidth(map) - SIDES.names - SIDES.totals);
  const width = Math.min(buckets.length, MAX_BAND_BUCKETS, 2 ** Math.floor(Math.log2(pixels / LEAST_COLUMN.seen)));
  const [chosen, setChosen] = useState<number>();
  const moves = useMoves(buckets);
  // A dropped backend keeps its row for as long as buckets wait on it.
  const droppedIds = new Set(buckets.flatMap(({ replicas }) => replicas.map(({ backendId }) => backendId)));
  for (const { id } of backends) droppedIds.delete(id);
  const rows = [...backends, ...[...droppedIds].map((id): Row => ({ id, state: 'dead' }))];

  const meanRows = sumOf(buckets, (bucket) => bucket.rows) / buckets.length;
  const mostRows = Math.max(...buckets.map((bucket) => bucket.rows));
  // Even buckets get the middle shade, so that only skew is dark.
  const darkestRows = Math.max(mostRows, 2 * meanRows);

  const describe = (index: number): string => {
    const { rows, bytes, replicas } = buckets[index]!;
    const share = meanRows > 0 ? `, ${(rows / meanRows).toFixed(2)} × the mean` : '';
    const places = replicas.map(({ backendId, state }) => `${backendId}${REPLICA_NOTES[state]}`);
    return `bucket ${index}: ${plural(rows, 'row')}${share} · ${formatBytes(bytes)} · on ${places.join(', ')}`;
  };
  const fullest = buckets.findIndex((bucket) => bucket.rows === mostRows);
  const shown = chosen ?? fullest;

  return (
    <div class="bucket-map" ref={map}>
      <div
        class="bands"
        role="slider"
        tabIndex={0}
        aria-label="Bucket map"
        aria-valuemin={0}
        aria-valuemax={buckets.length - 1}
        aria-valuenow={shown}
        aria-valuetext={describe(shown)}
        onPointerLeave={() => setChosen(undefined)}
        onBlur={() => setChosen(undefined)}
        onKeyDown={(event) => {
          const step = KEY_STEPS[event.key];
          if (step === undefined) return;
          event.preventDefault();
          setChosen(Math.max(0, Math.min(buckets.length - 1, shown + step)));
        }}
      >
        {range(Math.ceil(buckets.length / width)).map((band) => (
          <Band
            key={band}
            first={band * width}
            width={width}
            columnPixels={pixels / width}
            onChoose={setChosen}
            {...{ buckets, rows, moves, mostRows, darkestRows, chosen }}
          />
        ))}
      </div>
      <div class="map-foot">
        <span class="reading">
          {chosen !== undefined
            ? capitalized(describe(chosen))
            : mostRows > 0
              ? `Fullest is ${describe(fullest)}`
              : 'No rows yet'}
        </span>
        <span class="legend">
          {mostRows > 0 && (
            <span>
              0 <i class="ramp" /> {formatCompact(darkestRows)} rows
            </span>
          )}
          <span>
            <i class="cell incomplete" /> incomplete
          </span>
          <span>
            <i class="cell leaving" /> leaving
          </span>
          <span>
            <i class="cell down" /> dead
          </span>
        </span>
      </div>
    </div>
  );
}
