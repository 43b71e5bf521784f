/** A plan that has run, as one graph across its fragments. */

import { describeExpr } from '#compiler/explain/describe-expr';
import { describeNode, JOIN_NAMES } from '#compiler/explain/explain';
import type { DistributedPlan } from '#compiler/physical/planner';
import type { CatalogState } from '#compiler/schema/state';
import { groupBy, sumOf, uniqueBy } from '#shared/collections';
import { exchangeIdOf, RESULT_EXCHANGE, type Traffic } from '#shared/plan/fragments';
import type { JoinNode, PlanNode, Routing } from '#shared/plan/nodes';
import { inputsOf } from '#shared/plan/tree';
import type { Run } from '../statements/history.ts';
import type { Flow, Operator } from './protocol.ts';

const EXCHANGE_TITLES: Readonly<Record<Routing['kind'], string>> = {
  gather: 'Gather',
  broadcast: 'Broadcast',
  keep: 'Keep',
  hash: 'Shuffle by hash',
  bucket: 'Shuffle by bucket',
};
const AGGREGATE_TITLES = { complete: 'Aggregate', partial: 'Partial aggregate', merge: 'Merge aggregate' } as const;

export function flowsOf(traffic: readonly Traffic[]): Flow[] {
  return [...groupBy(traffic, ({ from, to }) => `${from} ${to}`).values()]
    .map((pair) => ({
      from: pair[0]!.from,
      to: pair[0]!.to,
      bytes: sumOf(pair, ({ bytes }) => bytes),
      rows: sumOf(pair, ({ rows }) => rows),
    }))
    .sort((a, b) => a.from - b.from || a.to - b.to);
}

/** A node's inputs, across exchanges too. */
export function sourcesOf({ fragments }: DistributedPlan, node: PlanNode): readonly PlanNode[] {
  if (node.kind !== 'receive' && node.kind !== 'sharedRead') return inputsOf(node);
  const exchangeId = node.kind === 'receive' ? node.id : node.sharedId;
  return fragments.filter((fragment) => exchangeIdOf(fragment) === exchangeId).map(({ root }) => root);
}

/** The exchange that a join reads, unless an aggregate or another join lies between them. */
function exchangeBelow(node: PlanNode): number[] {
  if (node.kind === 'receive') return [node.id!];
  return node.kind === 'project' || node.kind === 'filter' ? exchangeBelow(node.input) : [];
}

export const joinExchangeIds = (join: JoinNode): number[] => inputsOf(join).flatMap(exchangeBelow);

export const tableName = (catalog: CatalogState, tableId: number): string =>
  catalog.tables.get(tableId)?.name ?? 'dropped';
const withoutIds = (text: string): string => text.replace(/\[#\d+\]/g, '');
const names = (columns: readonly { readonly name: string }[]): string => columns.map(({ name }) => name).join(', ');

function captionOf(node: PlanNode, catalog: CatalogState): [title: string, subject: string] {
  switch (node.kind) {
    case 'scan':
      return ['Scan', tableName(catalog, node.tableId)];
    case 'join': {
      const name = JOIN_NAMES[node.joinKind].replace('OUTER ', '');
      return [name[0] + name.slice(1).toLowerCase(), node.keys.length > 0 ? '' : 'nested loop'];
    }
    case 'receive':
      return [
        EXCHANGE_TITLES[node.routing.kind],
        'keys' in node.routing ? node.routing.keys.map(describeExpr).join(', ') : '',
      ];
    case 'aggregate':
      return [AGGREGATE_TITLES[node.phase], node.groups.length > 0 ? `by ${names(node.groups)}` : ''];
    case 'sort':
      return [node.limit === undefined ? 'Sort' : `Top ${node.limit}`, names(node.keys.map(({ column }) => column))];
    case 'limit':
      return ['Limit', node.offset > 0 ? `${node.count} after ${node.offset}` : String(node.count)];
    case 'filter':
      return ['Filter', node.predicates.map(describeExpr).join(' AND ')];
    case 'project':
      return ['Compute', node.exprs.flatMap((expr) => (expr.kind === 'call' ? describeExpr(expr) : [])).join(', ')];
    case 'sharedRead':
      return ['Shared result', node.name];
    case 'repeat':
      return ['Repeat', `${node.sets.length} grouping sets`];
    case 'window':
      return ['Window', names(node.calls)];
    default:
      return [node.kind === 'union' ? 'Union' : 'Values', ''];
  }
}

/** The sink comes first. A projection that only picks columns is left out. */
export function operatorsOf({ plan, report }: Run, catalog: CatalogState): Operator[] {
  const profiles = groupBy(report.operators, ({ nodeId }) => nodeId);
  const total = (node: PlanNode, measure: 'rows' | 'timeMs'): number =>
    sumOf(profiles.get(node.id!) ?? [], (profile) => profile[measure]);
  const shown = (node: PlanNode): PlanNode =>
    node.kind === 'project' && node.exprs.every(({ kind }) => kind !== 'call') ? shown(node.input) : node;
  const sentBy = (isWanted: (traffic: Traffic) => boolean): Flow[] => flowsOf(report.traffic.filter(isWanted));

  const describe = (node: PlanNode): Operator[] => {
    const inputs = sourcesOf(plan, node).map(shown);
    const [title, subject] = captionOf(node, catalog);
    const isErased = node.kind === 'scan' && !catalog.tables.has(node.tableId);
    const operator: Operator = {
      id: node.id!,
      title,
      subject: withoutIds(subject),
      details: isErased ? [] : describeNode(node, catalog).slice(1).map(withoutIds),
      inputIds: inputs.map((input) => input.id!),
      rows: total(node, 'rows'),
      timeMs: total(node, 'timeMs'),
      strategy: node.kind === 'join' ? node.strategy : undefined,
      sent:
        node.kind === 'receive'
          ? { isShuffle: node.routing.kind !== 'gather', flows: sentBy(({ exchangeId }) => exchangeId === node.id) }
          : undefined,
    };
    return [operator, ...inputs.flatMap(describe)];
  };

  const { root, sink } = plan.fragments[0]!;
  const isWrite = sink.kind === 'table';
  const flows = sentBy(({ kind, exchangeId }) => (isWrite ? kind === 'write' : exchangeId === RESULT_EXCHANGE));
  const end: Operator = {
    id: RESULT_EXCHANGE,
    title: isWrite ? 'Write' : 'Result',
    subject: isWrite ? 'to the replicas' : 'to the FE',
    details: [],
    inputIds: [shown(root).id!],
    rows: total(root, 'rows'),
    sent: { isShuffle: false, flows },
  };
  // A shared result is reached through each of its readers.
  return [end, ...uniqueBy(describe(shown(root)), ({ id }) => id)];
}
