/** What one plan is expected to do at the tables' full size. */
import { sumOf } from '#shared/collections';
import type { JoinNode, PlanNode } from '#shared/plan/nodes';
import { type Label, labelOf } from '../estimate/basis.ts';
import type { Move } from '../estimate/traffic.ts';
import type { PlanReader } from './plan-reader.ts';

/** An exchange that moves less than this share of what its query reads is lost in the time that the reading takes. */
const TRIFLING_SHARE = 0.01;
/** Whatever the query reads, a backend needs a good part of a second to receive and hash more. */
const MAX_TRIFLING_BYTES_PER_BACKEND = 64 * 2 ** 20;

export interface JoinForecast extends Label {
  /** Those of the exchanges that bring its inputs together. */
  readonly bytes: number;
  /** Set for a broadcast that no layout would be worth changing for, even if a guess at a filter is wrong. */
  readonly isSmallBroadcast: boolean;
}

export interface PlanForecast {
  /** As `Last_query_shuffle_bytes` counts them, with those of `writeBytes`. */
  readonly shuffleBytes: number;
  readonly shuffleRows: number;
  /** Of the exchange that takes written rows to their buckets. */
  readonly writeBytes: number;
  /** By exchange. */
  readonly moveBytes: readonly number[];
  /** What one exchange may move without slowing the query. */
  readonly triflingBytes: number;
  readonly label: Label;
  readonly scannedBytes: number;
  readonly busiestShare: number;
  readonly peakMemoryBytes: number;
  /** That of the last three. */
  readonly loadLabel: Label;
  /** In the order in which they run. */
  readonly joins: readonly JoinForecast[];
}

const belowProjections = (node: PlanNode): PlanNode => (node.kind === 'project' ? belowProjections(node.input) : node);
const bytesOf = (moves: readonly Move[]): number => Math.round(sumOf(moves, ({ bytes }) => bytes));
const labelFor = (moves: readonly Move[]): Label => labelOf(moves.flatMap(({ guesses }) => guesses));

export function forecastOf(reader: PlanReader): PlanForecast {
  const { moves, scannedBytes, busiestShare, peakMemoryBytes, guesses } = reader.traffic();
  const trifle = Math.min(scannedBytes * TRIFLING_SHARE, MAX_TRIFLING_BYTES_PER_BACKEND * reader.backendCount);
  const joinForecast = (join: JoinNode): JoinForecast => {
    const own = moves.filter(
      ({ node }) => node === belowProjections(join.left) || node === belowProjections(join.right),
    );
    const isSmallBroadcast = join.strategy === 'broadcast' && sumOf(own, ({ mostBytes }) => mostBytes) <= trifle;
    return { bytes: bytesOf(own), isSmallBroadcast, ...labelFor(own) };
  };
  return {
    shuffleBytes: bytesOf(moves),
    shuffleRows: Math.round(sumOf(moves, ({ rows }) => rows)),
    writeBytes: bytesOf(moves.filter(({ node }) => node === reader.writeExchange)),
    moveBytes: moves.map(({ bytes }) => bytes),
    triflingBytes: trifle,
    label: labelFor(moves),
    scannedBytes: Math.round(scannedBytes),
    busiestShare,
    peakMemoryBytes: Math.round(peakMemoryBytes),
    loadLabel: labelOf(guesses),
    joins: reader.nodes.filter((node) => node.kind === 'join').map(joinForecast),
  };
}
