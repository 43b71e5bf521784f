/**
 * Decides which joins hand a runtime filter to which scans.
 *
 * A scan in the join's own fragment gets a local filter, which costs no traffic and is dropped at run time if it does
 * not help. A scan behind an exchange must wait for the FE to merge a global one, so that is planned only when the
 * estimates say that it pays.
 */
import type { Column } from '#shared/plan/expr';
import { emitsLeft, emitsRight, keepsUnmatchedLeft } from '#shared/plan/join-kinds';
import type { JoinNode, PlanNode, RuntimeFilterSource } from '#shared/plan/nodes';
import { mapInputs } from '#shared/plan/tree';
import { definitionsOf, hasColumn } from '../logical/builders.ts';
import type { Planning } from '../search/planning.ts';

const MAX_KEPT_SHARE = 0.5;
const BLOOM_BYTES_PER_KEY = 2;
const MIN_BLOOM_BYTES = 16 * 1024;
const MAX_BLOOM_BYTES = 2 * 1024 * 1024;

interface Offer {
  readonly id: number;
  readonly mayBeGlobal: boolean;
  readonly takers: Set<'local' | 'global'>;
}

/** Offers a filter on `column` to the scans that the column's values come from. */
function offerBelow(node: PlanNode, column: Column, offer: Offer, isGlobal: boolean): PlanNode {
  const has = (input: PlanNode): boolean => hasColumn(input, column);
  const passOn = (): PlanNode =>
    mapInputs(node, (input) => (has(input) ? offerBelow(input, column, offer, isGlobal) : input));
  switch (node.kind) {
    case 'scan':
      offer.takers.add(isGlobal ? 'global' : 'local');
      return { ...node, runtimeFilters: [...(node.runtimeFilters ?? []), { id: offer.id, column, isGlobal }] };
    case 'exchange':
      return offer.mayBeGlobal ? { ...node, input: offerBelow(node.input, column, offer, true) } : node;
    case 'project': {
      const source = definitionsOf(node).get(column.id);
      return source?.kind === 'column' ? { ...node, input: offerBelow(node.input, source, offer, isGlobal) } : node;
    }
    case 'union': {
      if (node.recursion) return node;
      const position = node.output.findIndex(({ id }) => id === column.id);
      return {
        ...node,
        inputs: node.inputs.map((input, index) => offerBelow(input, node.sources[index]![position]!, offer, isGlobal)),
      };
    }
    case 'join': {
      // Across an inner join, the column that this one must equal can be filtered too.
      const into = (side: 'left' | 'right', other: 'left' | 'right'): PlanNode => {
        const isColumn = (key: JoinNode['keys'][number]): boolean =>
          key[other].kind === 'column' && key[other].id === column.id;
        const equal = node.joinKind === 'inner' ? node.keys.find(isColumn)?.[side] : undefined;
        const target = has(node[side]) ? column : equal;
        const isShown = (side === 'left' ? emitsLeft : emitsRight)(node.joinKind);
        return target?.kind === 'column' && isShown ? offerBelow(node[side], target, offer, isGlobal) : node[side];
      };
      return { ...node, left: into('left', 'right'), right: into('right', 'left') };
    }
    case 'aggregate':
      return node.groups.some(({ id }) => id === column.id) ? passOn() : node;
    case 'filter':
    case 'generate':
    case 'repeat':
      return passOn();
    default:
      return node;
  }
}

export function addRuntimeFilters(root: PlanNode, { settings, estimator }: Planning): PlanNode {
  let nextId = 0;
  const addTo = (join: JoinNode): JoinNode => {
    let { left, right } = join;
    const sources: RuntimeFilterSource[] = [];
    join.keys.forEach((key, keyIndex) => {
      if (key.nullSafe || key.left.kind !== 'column') return;
      const buildKeys = Math.min(right.estimatedRows ?? 1, estimator.distinct(key.right));
      const bloomBytes = 2 ** Math.ceil(Math.log2(Math.max(MIN_BLOOM_BYTES, buildKeys * BLOOM_BYTES_PER_KEY)));
      const pays = buildKeys <= estimator.distinct(key.left) * MAX_KEPT_SHARE && bloomBytes <= MAX_BLOOM_BYTES;
      // A gather waits for its reader, which would be waiting for the filter.
      const canBeMerged = right.kind === 'exchange' && right.routing.kind !== 'gather';
      const offer: Offer = {
        id: nextId,
        mayBeGlobal: settings.runtimeFilters === 'global' && canBeMerged && pays,
        takers: new Set(),
      };
      left = offerBelow(left, key.left, offer, false);
      if (offer.takers.size === 0) return;
      sources.push({ id: nextId++, key: key.right, keyIndex });
      if (offer.takers.has('global') && right.kind === 'exchange') {
        right = { ...right, runtimeFilters: [...(right.runtimeFilters ?? []), { ...sources.at(-1)!, bloomBytes }] };
      }
    });
    return { ...join, left, right, runtimeFilters: sources };
  };
  const visit = (node: PlanNode): PlanNode => {
    const visited = mapInputs(node, visit);
    return visited.kind === 'join' && !keepsUnmatchedLeft(visited.joinKind) ? addTo(visited) : visited;
  };
  return settings.runtimeFilters === 'off' ? root : visit(root);
}
