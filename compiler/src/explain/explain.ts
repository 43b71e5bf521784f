/** EXPLAIN in Doris's layout. With a profile, EXPLAIN ANALYZE adds what each operator and exchange really did. */
import { groupBy, sumOf } from '#shared/collections';
import { type Expr, exprKey, isVolatile } from '#shared/plan/expr';
import { FRONTEND_ID, type Fragment, type QueryReport, RESULT_EXCHANGE, type Traffic } from '#shared/plan/fragments';
import {
  type AggregateNode,
  argsOf,
  type JoinKind,
  type JoinNode,
  type PlanNode,
  type Reduction,
  type Refusal,
  type Routing,
  type ScanNode,
  type SortKey,
  type WindowNode,
} from '#shared/plan/nodes';
import { STRATEGY_NAMES } from '#shared/plan/strategies';
import { inputsOf, nodesOf } from '#shared/plan/tree';
import { formatCount } from '#shared/values/format';
import { partitionsIn } from '../logical/prune-tablets.ts';
import { livePartitions } from '../schema/model.ts';
import type { CatalogState } from '../schema/state.ts';
import { abbreviated, describeColumn, describeExpr } from './describe-expr.ts';

export const JOIN_NAMES: Readonly<Record<JoinKind, string>> = {
  inner: 'INNER JOIN',
  left: 'LEFT OUTER JOIN',
  right: 'RIGHT OUTER JOIN',
  full: 'FULL OUTER JOIN',
  leftSemi: 'LEFT SEMI JOIN',
  leftAnti: 'LEFT ANTI JOIN',
  rightSemi: 'RIGHT SEMI JOIN',
  rightAnti: 'RIGHT ANTI JOIN',
  mark: 'LEFT SEMI JOIN',
};
const AGGREGATE_STEPS: Readonly<Record<AggregateNode['phase'], string>> = {
  complete: 'update finalize',
  partial: 'update serialize',
  merge: 'merge finalize',
};

const list = (exprs: readonly Expr[]): string => exprs.map(describeExpr).join(', ');
const labelled = (label: string, text: string): string[] => (text === '' ? [] : [`${label}: ${text}`]);
const conjunction = (exprs: readonly Expr[]): string => exprs.map(describeExpr).join(' AND ');
const exchangeName = (id: number): string => String(id).padStart(2, '0');
const filterName = (id: number): string => `RF${String(id).padStart(3, '0')}[in_or_bloom]`;
const sortKeys = (keys: readonly SortKey[]): string =>
  keys.map((key) => `${describeColumn(key.column)} ${key.descending ? 'DESC' : 'ASC'}`).join(', ');

function callText(call: Reduction & { name: string; isDistinct?: boolean }): string {
  const args = call.name === 'count' && !call.arg ? '*' : list(argsOf(call));
  const { name, isDistinct } = call.call ?? call;
  return `${call.opaqueName ?? name}(${isDistinct ? 'DISTINCT ' : ''}${args})[#${call.column.id}]`;
}

function describeRouting(routing: Routing): string {
  if (!('keys' in routing)) return 'UNPARTITIONED';
  if (routing.keys.some(isVolatile)) return 'RANDOM';
  // The misspelling is Doris's.
  return `${routing.kind === 'bucket' ? 'BUCKET_SHFFULE_HASH_PARTITIONED' : 'HASH_PARTITIONED'}: ${list(routing.keys)}`;
}

function describeRefusal(refusal: Refusal): string[] {
  const { advice, statements } = refusal.fix();
  return [`not colocated: ${refusal.message}`, `fix: ${advice}`, ...statements.map((sql) => `fix sql: ${sql}`)];
}

export function joinName({ joinKind, keys, conditions, isNullAware }: JoinNode): string {
  const isCross = joinKind === 'inner' && keys.length + conditions.length === 0;
  return `${isNullAware ? 'NULL AWARE ' : ''}${isCross ? 'CROSS JOIN' : JOIN_NAMES[joinKind]}`;
}

function describeJoin(node: JoinNode): string[] {
  const { keys, conditions, strategy, refusal, unmetStrategy, mark } = node;
  const name = joinName(node);
  return [
    keys.length > 0 ? 'VHASH JOIN' : 'VNESTED LOOP JOIN',
    keys.length > 0
      ? `join op: ${name}(${STRATEGY_NAMES[strategy!]}${strategy === 'colocate' ? '[]' : ''})[]`
      : `join op: ${name}()`,
    ...keys.map(
      (key) =>
        `equal join conjunct: (${describeExpr(key.left)} ${key.nullSafe ? '<=>' : '='} ${describeExpr(key.right)})`,
    ),
    ...labelled(keys.length > 0 ? 'other join predicates' : 'join conjuncts', conjunction(conditions)),
    ...labelled('mark', mark ? describeColumn(mark) : ''),
    ...labelled(
      'runtime filters',
      (node.runtimeFilters ?? []).map(({ id, key }) => `${filterName(id)} <- ${describeExpr(key)}`).join(', '),
    ),
    ...(refusal ? describeRefusal(refusal) : []),
    ...labelled('in Doris', node.dorisNote ?? ''),
    ...labelled('fallback', unmetStrategy ? `'${unmetStrategy}' was asked for, but is not valid for this join` : ''),
  ];
}

function describeScan(node: ScanNode, catalog: CatalogState): string[] {
  const table = catalog.tables.get(node.tableId)!;
  const partitions = partitionsIn(table, node);
  const tabletIds = node.slotTablets!.flat().sort((a, b) => a - b);
  return [
    'VOlapScanNode',
    `TABLE: ${catalog.databases.get(table.databaseId)!.name}.${table.name}(${table.name}), PREAGGREGATION: ${table.model === 'aggregate' ? 'OFF' : 'ON'}`,
    ...labelled('PREDICATES', conjunction(node.predicates)),
    ...labelled(
      'runtime filters',
      (node.runtimeFilters ?? []).map(({ id, column }) => `${filterName(id)} -> ${describeColumn(column)}`).join(', '),
    ),
    `partitions=${partitions.length}/${livePartitions(table).length} (${abbreviated(
      partitions.map((partition) => partition.name),
      ',',
    )})`,
    `tablets=${tabletIds.length}/${sumOf(partitions, (partition) => partition.tablets.length)}, tabletList=${abbreviated(tabletIds, ',', 3)}`,
  ];
}

function describeWindow({ calls, partitionBy, orderBy }: WindowNode): string[] {
  return [
    'VANALYTIC',
    `functions: ${calls.map(callText).join(', ')}`,
    ...labelled('partition by', list(partitionBy)),
    ...labelled('order by', sortKeys(orderBy)),
  ];
}

/** The node's title, then its details. */
export function describeNode(node: PlanNode, catalog: CatalogState): string[] {
  switch (node.kind) {
    case 'scan':
      return describeScan(node, catalog);
    case 'join':
      return describeJoin(node);
    case 'window':
      return describeWindow(node);
    case 'aggregate':
      return [
        `VAGGREGATE (${AGGREGATE_STEPS[node.phase]})`,
        ...labelled('output', node.aggregates.map(callText).join(', ')),
        `group by: ${list(node.groups)}`,
      ];
    case 'sort':
      return [node.limit === undefined ? 'VSORT' : 'VTOP-N', `order by: ${sortKeys(node.keys)}`];
    case 'filter':
      return ['VSELECT', `predicates: ${conjunction(node.predicates)}`];
    case 'values':
      return ['VUNION', `constant rows: ${node.rows.length}`];
    case 'union':
      return [node.recursion ? 'VRECURSIVE CTE' : 'VUNION'];
    case 'repeat':
      return [
        'VREPEAT_NODE',
        `repeat: ${abbreviated(
          node.sets.map((set) => `(${list(set)})`),
          ', ',
        )}`,
        `output slots: ${list(node.added)}`,
      ];
    case 'generate':
      return ['VTABLE FUNCTION NODE', `table function: ${node.generator}(${node.args.map(describeExpr).join(', ')})`];
    case 'sharedRead':
      return ['VSHARED SCAN', `shared result: ${exchangeName(node.sharedId)} (${node.name})`];
    case 'numbers':
      return ['VDataGenScanNode', `numbers: ${node.rowCount}`];
    case 'previousRound':
      return ['VRECURSIVE CTE SCAN', `source: ${node.recursion.name}`];
    case 'external':
      return ['VEXTERNAL SCAN', `source: ${node.name}`];
    default:
      return ['VEXCHANGE'];
  }
}

const spilledLines = (label: string, bytes: number): string[] => (bytes > 0 ? [`${label}: bytes=${bytes}`] : []);

class Explainer {
  readonly #catalog: CatalogState;
  readonly #report: QueryReport | undefined;

  constructor(catalog: CatalogState, report: QueryReport | undefined) {
    this.#catalog = catalog;
    this.#report = report;
  }

  /** As in Doris, projections and limits are details of the node below them. */
  #tree(node: PlanNode, fromAbove: readonly string[] = []): string[] {
    if (node.kind === 'project') {
      const computed = node.exprs.flatMap((expr, index) =>
        exprKey(expr) === exprKey(node.output[index]!)
          ? []
          : [`${describeExpr(expr)} AS ${describeColumn(node.output[index]!)}`],
      );
      const isComputing = node.exprs.some((expr) => expr.kind === 'call');
      return this.#tree(node.input, [
        ...labelled('projections', abbreviated(computed, ', ')),
        ...(isComputing ? this.#actual(node, 'projections took') : []),
        ...fromAbove,
      ]);
    }
    if (node.kind === 'limit')
      return this.#tree(node.input, [`limit: ${node.count}`, `offset: ${node.offset}`, ...fromAbove]);

    const [title, ...own] = describeNode(node, this.#catalog);
    const [first, ...others] = inputsOf(node);
    const estimate =
      node.estimatedRows === undefined ? [] : [`cardinality=${formatCount(Math.round(node.estimatedRows))}`];
    const details = [...own, ...estimate, ...this.#actual(node, 'actual'), ...fromAbove];
    const branches = others.flatMap((input) => [
      ...this.#tree(input).map((line, index) => (index === 0 ? '|----' : '|    ') + line),
      '|',
    ]);
    return [
      `${node.id}:${title}${node.kind === 'receive' ? '' : `(${node.id})`}`,
      ...details.map((line) => (first ? '|  ' : '   ') + line),
      ...(first ? ['|', ...branches, ...this.#tree(first)] : []),
    ];
  }

  #actual(node: PlanNode, label: string): string[] {
    const profiles = this.#report?.operators.filter((profile) => profile.nodeId === node.id);
    return profiles
      ? [
          `${label}: rows=${sumOf(profiles, (profile) => profile.rows)}, time=${sumOf(profiles, (profile) => profile.timeMs).toFixed(2)} ms`,
          ...spilledLines(
            'spilled',
            sumOf(profiles, (profile) => profile.spilledBytes ?? 0),
          ),
        ]
      : [];
  }

  #sent(isWanted: (traffic: Traffic) => boolean): string[] {
    const traffic = this.#report?.traffic.filter(isWanted).sort((a, b) => a.from - b.from || a.to - b.to);
    if (!traffic) return [];
    const totals = (entries: readonly Traffic[]): string =>
      `rows=${sumOf(entries, (entry) => entry.rows)}, bytes=${sumOf(entries, (entry) => entry.bytes)}`;
    const pairs = groupBy(traffic, ({ from, to }) => `BE ${from} -> ${to === FRONTEND_ID ? 'FE' : `BE ${to}`}`);
    return [`  sent: ${totals(traffic)}`, ...[...pairs].map(([pair, entries]) => `    ${pair}: ${totals(entries)}`)];
  }

  #sink({ sink }: Fragment): string[] {
    if (sink.kind === 'result')
      return ['VRESULT SINK', '   MYSQL_PROTOCOL', ...this.#sent((traffic) => traffic.exchangeId === RESULT_EXCHANGE)];
    if (sink.kind === 'table') return ['OLAP TABLE SINK', ...this.#sent((traffic) => traffic.kind === 'write')];
    const id = exchangeName(sink.exchangeId);
    const frames = this.#report?.spilledFrames?.filter(({ exchangeId }) => exchangeId === sink.exchangeId) ?? [];
    const spilled = spilledLines(
      '  spilled while waiting',
      sumOf(frames, ({ bytes }) => bytes),
    );
    if (sink.routing.kind === 'keep') return ['MultiCastDataSinks', `  shared result: ${id}`, ...spilled];
    return [
      'STREAM DATA SINK',
      `  EXCHANGE ID: ${id}`,
      `  ${describeRouting(sink.routing)}`,
      ...this.#sent((traffic) => traffic.exchangeId === sink.exchangeId),
      ...spilled,
    ];
  }

  /** A fragment is divided as its leftmost input is. */
  #partition(node: PlanNode): string {
    const [first] = inputsOf(node);
    if (first) return node.kind === 'union' && node.slotCounts ? 'RANDOM' : this.#partition(first);
    if (node.kind === 'external' || node.kind === 'numbers' || node.kind === 'sharedRead') return 'RANDOM';
    if (node.kind !== 'scan') return node.kind === 'receive' ? describeRouting(node.routing) : 'UNPARTITIONED';
    const { bucketColumns } = this.#catalog.tables.get(node.tableId)!;
    return bucketColumns.length === 0
      ? 'RANDOM'
      : `HASH_PARTITIONED: ${list(bucketColumns.map((position) => node.columns[position]!))}`;
  }

  fragment(fragment: Fragment): string[] {
    const { id, root, sink, sent } = fragment;
    const isLocal = (node: PlanNode): boolean =>
      node.kind === 'join'
        ? node.strategy === 'colocate'
        : node.kind === 'aggregate' &&
          node.phase === 'complete' &&
          this.#partition(node).startsWith('HASH') &&
          nodesOf(node).some(({ kind }) => kind === 'scan');
    const body = [
      ...(sink.kind === 'exchange' ? [] : ['OUTPUT EXPRS:', ...sent.map((column) => `  ${describeColumn(column)}`)]),
      `PARTITION: ${this.#partition(root)}`,
      '',
      `HAS_COLO_PLAN_NODE: ${nodesOf(root).some(isLocal)}`,
      '',
      ...this.#sink(fragment),
      '',
      ...this.#tree(root),
    ];
    return [`PLAN FRAGMENT ${id}`, ...body.map((line) => (line === '' ? '' : `  ${line}`)), ''];
  }
}

export function explainPlan(fragments: readonly Fragment[], catalog: CatalogState, report?: QueryReport): string[] {
  const explainer = new Explainer(catalog, report);
  return fragments.flatMap((fragment) => explainer.fragment(fragment)).slice(0, -1);
}
