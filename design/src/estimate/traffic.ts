/** What a finished plan is expected to move between backends, to read, and to ask of the busiest of them. */
import { scannedTabletCount } from '#compiler/logical/prune-tablets';
import type { CatalogState } from '#compiler/schema/state';
import { groupBy, sumOf } from '#shared/collections';
import { type Column, columnsOf } from '#shared/plan/expr';
import {
  type AggregateNode,
  argsOf,
  type ExchangeNode,
  type JoinNode,
  type PlanNode,
  type ScanNode,
} from '#shared/plan/nodes';
import { inputsOf, nodesOf } from '#shared/plan/tree';
import { isText } from '#shared/types';
import type { Guess } from './basis.ts';
import { matchedShare } from './joins.ts';
import type { Knowledge } from './knowledge.ts';
import {
  guessAbout,
  guessesAt,
  hasVaryingWidth,
  hottestShare,
  type Relation,
  type Values,
  valuesOf,
  withRows,
} from './relation.ts';
import { RowEstimates } from './rows.ts';
import { partitionShare } from './scans.ts';

// These follow the engine: `exchange/frames.ts` of the BE, and its batch collector, runtime filters and aggregate.
const OFFSET_BYTES = 4;
const CODE_BYTES = 2;
const MAX_CODED_VALUES = 4096;
const MIN_ROWS_PER_CODED_VALUE = 4;
const LEAST_CODED_SHARE = 1 / 8;
const FRAME_BYTES = { fixed: 120, perColumn: 52 };
const MAX_EXACT_FILTER_KEYS = 1024;
const BLOOM_FALSE_SHARE = 0.01;
const USELESS_FILTER_SHARE = 0.75;
const MAX_PARTIAL_GROUPS = 256 * 1024;
/** What a hash table adds to each row that it holds: a slot, a link and a hash, at the usual load. */
const HASH_ENTRY_BYTES = 16;
/** As many values of 8 bytes as take the room of Doris's sketch, which has 16 KB. */
const SKETCH_VALUES = 2048;

export interface Move {
  readonly node: ExchangeNode;
  /** Those that go to another backend. */
  readonly rows: number;
  readonly bytes: number;
  /** If the guesses at filters and joins were all too low. */
  readonly mostBytes: number;
  readonly guesses: readonly Guess[];
}

export interface Traffic {
  readonly moves: readonly Move[];
  /** Of the columns that are read, in the partitions that are read, uncompressed. */
  readonly scannedBytes: number;
  /** The busiest backend's part of the rows that are read and received. */
  readonly busiestShare: number;
  /** Of hash tables, sorts and shared results on that backend, if all were held at once. */
  readonly peakMemoryBytes: number;
  /** Of the result, or of what is written. */
  readonly resultRows: number;
  /** Those that the last three rest on. */
  readonly guesses: readonly Guess[];
}

/** A node's rows after runtime filters, and where they are. */
interface Flow {
  readonly relation: Relation;
  /** How many backends have a part. */
  readonly hosts: number;
  readonly busiestShare: number;
  /** The scan whose text still has the codes that it is stored with. */
  readonly codedScan?: ScanNode;
}

/** The keys of each join above, by the id of its runtime filter. */
type Filters = ReadonlyMap<number, Values>;

/** Slots are dealt to the backends in turn, and the hottest key lies on one that has the most of them. */
export function busiestShareOf(slotCount: number, backendCount: number, hottest: number): number {
  const even = Math.ceil(slotCount / backendCount) / slotCount;
  return hottest + (1 - hottest) * even;
}

class TrafficModel {
  readonly moves: Move[] = [];
  readonly guesses: Guess[] = [];
  readonly work = { rows: 0, onBusiest: 0 };
  scannedBytes = 0;
  memoryBytes = 0;
  readonly #rows: RowEstimates;
  readonly #catalog: CatalogState;
  readonly #knowledge: Knowledge;
  readonly #backendCount: number;
  readonly #shared = new Map<number, Flow>();

  constructor(root: PlanNode, catalog: CatalogState, knowledge: Knowledge, backendCount: number) {
    this.#rows = new RowEstimates(catalog, knowledge);
    this.#rows.of(root);
    this.#catalog = catalog;
    this.#knowledge = knowledge;
    this.#backendCount = backendCount;
  }

  flowOf(node: PlanNode, filters: Filters): Flow {
    if (node.kind === 'join') return this.#join(node, filters);
    if (node.kind === 'exchange') return this.#exchange(node, this.flowOf(node.input, filters), 1);
    if (node.kind === 'scan') return this.#scan(node, this.#filtered(node, filters));
    if (node.kind === 'sharedRead') return { ...this.#shared.get(node.sharedId)!, relation: this.#rows.of(node) };
    if (node.kind === 'with') {
      const producer = this.flowOf(node.producer, new Map());
      this.#shared.set(node.sharedId, this.#hold(producer, node.producer.output, 0));
      return this.flowOf(node.input, filters);
    }
    const inputs = inputsOf(node).map((input) => this.flowOf(input, filters));
    const [input = { hosts: 1, busiestShare: 1, relation: this.#rows.of(node) }] = inputs;
    if (node.kind === 'union') {
      const rows = sumOf(inputs, ({ relation }) => relation.rows);
      const hosts = node.slotCounts ? sumOf(inputs, (one) => one.hosts) : Math.max(...inputs.map((one) => one.hosts));
      const busiestShare = sumOf(inputs, (one) => one.busiestShare * one.relation.rows) / rows || 1;
      return {
        relation: withRows(this.#rows.of(node), rows),
        hosts: Math.min(this.#backendCount, hosts),
        busiestShare,
      };
    }
    if (node.kind === 'aggregate') this.#holdDistinctValues(node, input);
    if (node.kind === 'aggregate' && node.phase === 'partial') return this.#partialAggregate(node, input);
    const flow = { ...input, relation: this.#filtered(node, filters) };
    if (node.kind === 'aggregate') return this.#hold(flow, node.output, HASH_ENTRY_BYTES);
    if (node.kind === 'sort' || node.kind === 'window') return this.#hold(flow, node.output, 0);
    // A projection hands on whatever it gets, which may be several copies of each partial group.
    return node.kind === 'project' ? { ...flow, relation: withRows(this.#rows.of(node), input.relation.rows) } : flow;
  }

  #partialAggregate(node: AggregateNode, input: Flow): Flow {
    const groupsBy = (keys: readonly Column[]): number =>
      this.#rows.groupsIn({ ...node, groups: keys }, input.relation.rows, input.hosts);
    const { sketched } = node;
    const most = sketched ? groupsBy(node.groups.filter(({ id }) => id !== sketched.id)) * SKETCH_VALUES : Infinity;
    const groups = Math.min(most, groupsBy(node.groups));
    const held = withRows(this.#rows.of(node), Math.min(groups, MAX_PARTIAL_GROUPS));
    this.#hold({ relation: held, hosts: 1, busiestShare: 1 }, node.output, HASH_ENTRY_BYTES);
    return { ...input, relation: withRows(this.#rows.of(node), groups * input.hosts), codedScan: undefined };
  }

  /** Each DISTINCT aggregate has a hash table of the values that every group has seen. */
  #holdDistinctValues(node: AggregateNode, input: Flow): void {
    for (const aggregate of node.aggregates.filter(({ isDistinct }) => isDistinct)) {
      const args = argsOf(aggregate);
      const count = this.#rows.groupsIn({ ...node, groups: [...node.groups, ...args] }, input.relation.rows);
      this.#hold({ ...input, relation: withRows(input.relation, count) }, args, HASH_ENTRY_BYTES);
      this.guesses.push(...args.flatMap((arg) => guessesAt(valuesOf(arg, input.relation), 'ndv')));
    }
  }

  /** Filters on one column mostly follow from one another, so only the strictest counts. */
  #filtered(node: PlanNode, filters: Filters): Relation {
    const relation = this.#rows.of(node);
    if (filters.size === 0) return relation;
    const all = [...relation.columns.values()];
    const uses = nodesOf(node).flatMap((scan) =>
      scan.kind === 'scan'
        ? (scan.runtimeFilters ?? []).flatMap((use) => (filters.has(use.id) ? { ...use, scan } : []))
        : [],
    );
    const shares = [...groupBy(uses, ({ id }) => id)].map(([id, [use]]) => {
      const { column, scan } = use as (typeof uses)[number];
      const isSame = ({ origin }: Values): boolean => origin?.scan.columns[origin.position]?.id === column.id;
      const keys = filters.get(id)!;
      const matched = matchedShare(all.find(isSame) ?? valuesOf(column, this.#rows.of(scan)), keys, this.#knowledge);
      const share = matched + (keys.distinct > MAX_EXACT_FILTER_KEYS ? BLOOM_FALSE_SHARE : 0);
      return { column, share: share > USELESS_FILTER_SHARE ? 1 : share };
    });
    const byColumn = [...groupBy(shares, ({ column }) => column.id).values()];
    const kept = byColumn.reduce((share, own) => share * Math.min(...own.map((one) => one.share)), 1);
    return kept < 1 ? withRows(relation, relation.rows * kept) : relation;
  }

  #scan(scan: ScanNode, relation: Relation): Flow {
    const table = this.#catalog.tables.get(scan.tableId)!;
    const known = this.#knowledge.of(table);
    const rows = known.rows * partitionShare(scan, table, known);
    const read = new Set(columnsOf([...scan.output, ...scan.predicates]));
    this.scannedBytes +=
      rows *
      Math.max(
        1,
        sumOf([...read], (column) => valuesOf(column, relation).bytes),
      );
    const [tabletCount, partitionCount] = [scannedTabletCount(table, scan), Math.max(1, scan.partitionIds.length)];
    // Outside a group, each partition has a hot key on another backend.
    const placeCount = scan.bucketSlotCount === undefined ? partitionCount : 1;
    const slotCount = Math.max(1, Math.ceil((tabletCount * placeCount) / partitionCount));
    const hottest = table.bucketColumns.reduce((share, position) => {
      const { distinct = Infinity, nulls = 0, hotValues = [], isGuessed } = known.columns[position] ?? {};
      return isGuessed
        ? 0
        : share * Math.min(1, Math.max(1 / distinct, nulls / known.rows || 0, ...hotValues.map((hot) => hot.share)));
    }, Math.sign(table.bucketColumns.length));
    this.guesses.push(...relation.guesses);
    const flow = this.#spread(relation, rows, slotCount, hottest / Math.min(placeCount, this.#backendCount));
    return relation.rows >= rows * LEAST_CODED_SHARE ? { ...flow, codedScan: scan } : flow;
  }

  #spread(relation: Relation, rows: number, slotCount: number, hottest: number): Flow {
    const busiestShare = busiestShareOf(slotCount, this.#backendCount, hottest);
    this.work.rows += rows;
    this.work.onBusiest += rows * busiestShare;
    return { relation, hosts: Math.min(slotCount, this.#backendCount), busiestShare };
  }

  #join(node: JoinNode, filters: Filters): Flow {
    const broadcast =
      node.right.kind === 'exchange' && node.right.routing.kind === 'broadcast' ? node.right : undefined;
    const right = this.flowOf(broadcast?.input ?? node.right, filters);
    const own = (node.runtimeFilters ?? []).map(({ id, key }) => [id, valuesOf(key, right.relation)] as const);
    const movesBefore = this.moves.length;
    const left = this.flowOf(node.left, new Map([...filters, ...own]));
    // What the filters leave of the left side rests on the right side's guesses too.
    for (const [index, move] of this.moves.entries())
      if (index >= movesBefore && own.some(([id]) => usesFilter(move.node, id)))
        this.moves[index] = { ...move, guesses: [...move.guesses, ...right.relation.guesses] };
    this.#hold(broadcast ? this.#exchange(broadcast, right, left.hosts) : right, node.right.output, HASH_ENTRY_BYTES);
    return { ...left, relation: this.#filtered(node, filters) };
  }

  /** `receivers` counts for a broadcast alone. */
  #exchange(node: ExchangeNode, { relation, hosts, codedScan }: Flow, receivers: number): Flow {
    const { routing, output } = node;
    const isRouted = 'keys' in routing;
    if (routing.kind === 'gather') return { relation, hosts: 1, busiestShare: 1 };
    const frames = Math.min(relation.rows, hosts * (isRouted ? routing.slotCount : 1));
    const rowBytes = sumOf(output, (column) =>
      sentBytes(column, valuesOf(column, relation), relation.rows / (frames || 1), codedScan),
    );
    const inputBytes = relation.rows * rowBytes + frames * (FRAME_BYTES.fixed + FRAME_BYTES.perColumn * output.length);
    // Of the copies that a row has, one in every `backendCount` stays where it is.
    const copies = receivers * (1 - 1 / this.#backendCount);
    const widths = output.flatMap((column) => {
      const { origin } = valuesOf(column, relation);
      return origin?.isWidthGuessed ? guessAbout(origin, 'data_size') : [];
    });
    const guesses = [...relation.guesses, ...widths];
    const bytes = inputBytes * copies;
    const mostBytes = relation.guesses.length === 0 ? bytes : this.#mostRows(node) * rowBytes * copies;
    this.moves.push({ node, rows: relation.rows * copies, bytes, mostBytes, guesses });
    if (!isRouted) return { relation, hosts: receivers, busiestShare: 1 };
    const keys = routing.keys.map((key) => valuesOf(key, relation));
    return { ...this.#spread(relation, relation.rows, routing.slotCount, hottestShare(keys)), codedScan };
  }

  #mostRows(root: PlanNode): number {
    const counts = nodesOf(root).map((node) => {
      if (node.kind !== 'scan') return ['external', 'previousRound', 'sharedRead'].includes(node.kind) ? Infinity : 0;
      const { rows, isGuessed } = this.#knowledge.of(this.#catalog.tables.get(node.tableId)!);
      return isGuessed ? Infinity : rows;
    });
    return Math.max(...counts);
  }

  #hold(flow: Flow, columns: readonly Column[], entryBytes: number): Flow {
    const { relation, busiestShare } = flow;
    const rowBytes = sumOf(columns, (one) => valuesOf(one, relation).bytes + (isText(one.type) ? OFFSET_BYTES : 0));
    this.memoryBytes += relation.rows * busiestShare * (rowBytes + entryBytes);
    this.guesses.push(...relation.guesses);
    return { ...flow, codedScan: undefined };
  }
}

const usesFilter = (root: PlanNode, id: number): boolean =>
  nodesOf(root).some((node) => node.kind === 'scan' && node.runtimeFilters?.some((use) => use.id === id));

/** Text with few values travels as codes, with its dictionary in each frame. */
function sentBytes(
  { type }: Column,
  { bytes, domain: distinct, nullShare, origin }: Values,
  frameRows: number,
  codedScan?: ScanNode,
): number {
  const validity = nullShare > 0 ? 1 / 8 : 0;
  if (!hasVaryingWidth(type)) return bytes + validity;
  const isCoded =
    origin?.isGuessed === false &&
    origin.scan === codedScan &&
    distinct <= MAX_CODED_VALUES &&
    frameRows >= distinct * MIN_ROWS_PER_CODED_VALUE;
  const plain = bytes + OFFSET_BYTES;
  return validity + (isCoded ? CODE_BYTES + (plain * distinct) / frameRows : plain);
}

export function trafficOf(root: PlanNode, catalog: CatalogState, knowledge: Knowledge, backendCount: number): Traffic {
  const model = new TrafficModel(root, catalog, knowledge, backendCount);
  const { relation } = model.flowOf(root, new Map());
  const { moves, scannedBytes, memoryBytes, work, guesses } = model;
  return {
    ...{ moves, scannedBytes, guesses },
    busiestShare: work.rows > 0 ? work.onBusiest / work.rows : 1 / backendCount,
    peakMemoryBytes: memoryBytes,
    resultRows: relation.rows,
  };
}
