/** Skew: the rows in each bucket of a table. */
import type { VNode } from 'preact';
import type { Histogram, TablePicture } from '#fe/console/design/protocol';
import { formatCount, plural } from '../common/format.ts';
import { Badge, Card } from '../common/parts.tsx';
import { BasisLabel, Lines, layoutText, usePaged } from './parts.tsx';

const HEIGHT = 100;
/** An even table fills this share of the height, so that its bars do not look like a skewed one's largest. */
const EVEN_SHARE = 0.5;
const ONE_BUCKET = 'It has one bucket, so the rows of a partition are not spread at all.';

function Bars({ histogram: { bars, bucketsPerBar, mean, largestOverMean, basis } }: { histogram: Histogram }): VNode {
  const largest = mean * largestOverMean;
  const yOf = (rows: number): number => HEIGHT * (1 - rows / (Math.max(largest * 1.04, mean / EVEN_SHARE) || 1));
  const bucketsOf = (bar: number): string =>
    bucketsPerBar === 1 ? `Bucket ${bar}` : `The largest of ${bucketsPerBar} buckets from ${bar * bucketsPerBar}`;
  return (
    <svg
      viewBox={`0 0 ${bars.length} ${HEIGHT}`}
      preserveAspectRatio="none"
      role="img"
      aria-label="Rows in each bucket"
    >
      {bars.map((rows, bar) => (
        <rect key={bar} x={bar + 0.08} width={0.84} y={yOf(rows)} height={HEIGHT - yOf(rows)}>
          <title>{`${bucketsOf(bar)}: ${plural(rows, 'row')} (${basis})`}</title>
        </rect>
      ))}
      <line class="mean" x2={bars.length} y1={yOf(mean)} y2={yOf(mean)} />
      {largest > Math.max(...bars) * 1.05 && (
        <line class="largest" x2={bars.length} y1={yOf(largest)} y2={yOf(largest)} />
      )}
    </svg>
  );
}

export function HistogramView({ table: { histogram: given, warnings } }: { table: TablePicture }): VNode {
  // One bucket is as large as the mean, which would pass for an even spread.
  const histogram = typeof given !== 'string' && given.bars.length === 1 ? ONE_BUCKET : given;
  const isKnown = typeof histogram !== 'string';
  return (
    <figure class={`histogram ${isKnown ? histogram.basis : ''} ${isKnown && histogram.isSkewed ? 'warn' : 'plain'}`}>
      {isKnown && <Bars histogram={histogram} />}
      <figcaption>
        {isKnown ? (
          <>
            {histogram.isSkewed && <Badge tone="warn">Skewed</Badge>} The largest bucket is{' '}
            <span class="amount">
              <b>{histogram.largestOverMean.toFixed(2)} times</b> the mean <BasisLabel basis={histogram.basis} />
            </span>
            {histogram.remarks.length > 0 && <small>{histogram.remarks.join('; ')}</small>}
          </>
        ) : (
          <span class="muted">{histogram}</span>
        )}
      </figcaption>
      {warnings.map((warning) => (
        <p key={warning} class="caution">
          {warning}
        </p>
      ))}
    </figure>
  );
}

/** The tables that need a look come first. Those of which nothing is known get a line and no picture. */
export function Skew({ tables }: { tables: readonly TablePicture[] }): VNode {
  const concern = ({ histogram, warnings }: TablePicture): number =>
    (typeof histogram !== 'string' && histogram.isSkewed ? histogram.largestOverMean : 0) + warnings.length;
  const sorted = tables.toSorted((a, b) => concern(b) - concern(a) || b.rows.value - a.rows.value);
  const isDrawn = ({ histogram, warnings }: TablePicture): boolean =>
    typeof histogram !== 'string' || warnings.length > 0;
  const [shown, more] = usePaged(sorted.filter(isDrawn), 12);
  const unknown = sorted.filter((table) => !isDrawn(table));
  return (
    <Card title="Skew">
      {shown.length > 0 && (
        <small>
          Each bar is a bucket, and the line is the mean. A forecast knows the buckets of hot values only, and draws the
          other rows as even; where it expects a larger bucket than it can place, a dashed line shows how large.
        </small>
      )}
      {shown.length > 0 && (
        <ul class="histograms">
          {shown.map((table) => (
            <li key={table.id} aria-label={table.name}>
              <h3>{table.name}</h3>
              <small>{layoutText(table)}</small>
              <HistogramView table={table} />
            </li>
          ))}
        </ul>
      )}
      {more}
      {unknown.length > 0 && (
        <>
          <h3>
            No histogram for {formatCount(unknown.length)} of {plural(tables.length, 'table')}
          </h3>
          <Lines lines={unknown.map(({ name, histogram }) => `${name}: ${histogram}`)} pageSize={5} />
        </>
      )}
    </Card>
  );
}
