/** Why a join that Colo's own planner could keep local is not colocated in Doris, and what would mend it. */
import { type Column, exprKey } from '#shared/plan/expr';
import type { Fix, JoinKey, PlanNode, Refusal, SharedReadNode } from '#shared/plan/nodes';
import { inputsOf, nodesOf } from '#shared/plan/tree';
import { definitionsOf, exprsOf, hasColumn, writtenKeys } from '../../logical/builders.ts';
import { CONSTANT_KEY_RULE } from '../../logical/doris/rules.ts';
import { constantIn } from '../../logical/doris/traits.ts';
import type { Origin } from '../../statistics/estimates.ts';
import type { Candidate } from '../candidates.ts';
import { areAligned } from '../distribution.ts';
import type { JoinSpec } from '../join-strategies.ts';
import type { Planning } from '../planning.ts';
import { explainRefusal, LazyRefusal } from '../refusals.ts';
import { advise, nameAmong, nameOf } from '../table-pair.ts';
import type { Search } from './group.ts';
import { strayKey } from './join-placement.ts';
import { leadingHint } from './leading-hint.ts';
import { isHashed, meets, type Placement } from './placement.ts';

/** An input of a join before any exchange, and where Doris believes its rows to be. */
export interface JoinInput {
  readonly candidate: Candidate;
  readonly placement: Placement;
}

export const DISTINCT_AGGREGATES_CAUSE = 'distinct-aggregates';

type Stored = Pick<Origin, 'table' | 'scan'>;

const refusal = (cause: string, message: string, fix: () => Fix): Refusal =>
  new LazyRefusal(cause, message, () => [fix()]);

function tablesIn({ catalog }: Planning, plan: PlanNode): Stored[] {
  return nodesOf(plan).flatMap((scan) =>
    scan.kind === 'scan' ? { scan, table: catalog.tables.get(scan.tableId)! } : [],
  );
}

const bucketKey = ({ table, scan }: Stored): Column[] => table.bucketColumns.map((position) => scan.columns[position]!);

/** Two tables of one group whose bucket columns are all either joined or fixed to one constant, and those that are fixed. */
function constantKeys(planning: Planning, { keys }: JoinSpec, left: PlanNode, right: PlanNode): string[] {
  const idOf = (key: JoinKey['left']): number | undefined => {
    const origin = key.kind === 'column' ? planning.estimator.originOf(key) : undefined;
    return origin?.scan.columns[origin.position]?.id;
  };
  for (const a of tablesIn(planning, left)) {
    for (const b of tablesIn(planning, right)) {
      if (a.table.groupId === undefined || a.table.groupId !== b.table.groupId) continue;
      const pairs = bucketKey(a).map((column, at) => [column, bucketKey(b)[at]!, a.table.bucketColumns[at]!] as const);
      const lacking = pairs.filter(
        ([x, y]) => !keys.some((key) => idOf(key.left) === x.id && idOf(key.right) === y.id),
      );
      const isFixed = lacking.every(([x, y]) => {
        const [one, other] = [constantIn(a.scan.predicates, x), constantIn(b.scan.predicates, y)];
        return one && other && exprKey(one) === exprKey(other);
      });
      if (isFixed && lacking.length > 0) return lacking.map(([, , position]) => nameOf({ table: a.table, position }));
    }
  }
  return [];
}

function constantKeyRefusal(planning: Planning, spec: JoinSpec, left: PlanNode, right: PlanNode): Refusal | undefined {
  const { disabledRules } = planning.settings.doris;
  const mayDrop =
    (spec.joinKind === 'inner' || spec.joinKind.endsWith('Semi')) && !disabledRules.has(CONSTANT_KEY_RULE);
  const names = mayDrop ? constantKeys(planning, spec, left, right) : [];
  if (names.length === 0) return undefined;
  const message = `a filter fixes ${names.join(' and ')} on both sides, so Doris drops that equality, and what is left does not cover the bucket columns`;
  return refusal('constant-key', message, () => ({
    advice: `switch off Doris's rule ${CONSTANT_KEY_RULE} for this query, or take the filtered column out of the bucket key`,
    statements: [`SET disable_nereids_rules = '${[...disabledRules, CONSTANT_KEY_RULE].filter(Boolean).join(',')}';`],
  }));
}

/** The shared result or UNION that a key of the join comes out of, if any does. */
function sourceOfKeys({ keys }: JoinSpec, left: PlanNode, right: PlanNode): PlanNode | undefined {
  const sourceOf = (node: PlanNode, key: Column): PlanNode | undefined => {
    if (node.kind === 'sharedRead' || node.kind === 'union') return node;
    const below = node.kind === 'project' ? definitionsOf(node).get(key.id) : key;
    const input = below?.kind === 'column' ? inputsOf(node).find((one) => hasColumn(one, below)) : undefined;
    return input && sourceOf(input, below as Column);
  };
  return keys.flatMap((key) => sourceOf(left, key.left as Column) ?? sourceOf(right, key.right as Column) ?? [])[0];
}

const orRefusal = (): Refusal =>
  refusal(
    'no-equality',
    'for a join on an OR of equalities, Doris computes both sides once and sends them to one join for each equality',
    () => advise('join on the bucket columns outside any OR, or run a query for each equality'),
  );

function distinctRefusal(cause: string, message: string): Refusal {
  return refusal(cause, message, () => ({
    advice:
      'have Doris use one aggregation, which it can unless a count is of several columns; measure both, since that takes more memory',
    statements: ['SET multi_distinct_strategy = 1;'],
  }));
}

/** Whether the join only puts together the parts of one aggregation, and so is none that the statement has. */
function joinsDistinctAggregates(inputs: readonly PlanNode[]): boolean {
  const [first, ...others] = inputs.flatMap(nodesOf).filter((node) => inputsOf(node).length === 0);
  if (first?.kind !== 'sharedRead' || first.madeFor !== 'distinct') return false;
  return others.every((leaf) => leaf.kind === 'sharedRead' && leaf.sharedId === first.sharedId);
}

function sharedRefusal(planning: Planning, read: SharedReadNode): Refusal {
  if (read.madeFor === 'or') return orRefusal();
  if (read.madeFor === 'distinct')
    return distinctRefusal(
      'shared',
      'a join key comes out of several DISTINCT aggregates, whose input Doris computes once and sends to each',
    );
  const message = `${read.name} has several readers, so it is computed once and its rows are sent to each`;
  return refusal('shared', message, () =>
    planning.settings.doris.maxInlinedUses === Infinity
      ? advise('store its rows in a table of the same group: two evaluations of it could give different rows')
      : {
          advice: 'have Doris compute each use of a WITH query by itself',
          statements: ['SET enable_cte_materialize = false;'],
        },
  );
}

/** The rows lie right, and Doris does not know it or does not use it. */
function unknownPlacement(
  planning: Planning,
  { keys }: JoinSpec,
  [left, right]: readonly JoinInput[],
): Refusal | undefined {
  const tables = [left!, right!].flatMap(({ candidate }) => tablesIn(planning, candidate.node));
  const textOf = (key: JoinKey['left']): string => {
    const origin = key.kind === 'column' ? planning.estimator.originOf(key) : undefined;
    return origin ? nameAmong(tables, origin) : (key as Column).name;
  };
  const [leftKeys, rightKeys] = [keys.map((key) => key.left as Column), keys.map((key) => key.right as Column)];
  const [a, b] = [left!.placement, right!.placement];
  if (!isHashed(a) || !isHashed(b)) {
    const lost = (isHashed(a) ? rightKeys : leftKeys).map(textOf).join(', ');
    return refusal(
      'projection',
      `a select list renames ${lost} and also computes with it, after which Doris no longer knows where the rows are`,
      () => advise('select the bucket column under its own name, or compute the expression after the join'),
    );
  }
  if (!meets(a, leftKeys) || !meets(b, rightKeys)) {
    const wanted = a.columns.map((column, at) => `${textOf(column)} = ${textOf(b.columns[at]!)}`).join(' AND ');
    return refusal(
      'filter-equality',
      'a join key equals a bucket column only by a filter or another join, and Doris does not follow such an equality',
      () => advise(`join on ${wanted} in place of the equal column`),
    );
  }
  const stray = strayKey(a, b, keys);
  if (!stray) return undefined;
  const isOfLeft = a.equal.flat().includes((stray.left as Column).id);
  const [own, other] = (isOfLeft ? [stray.left, stray.right] : [stray.right, stray.left]) as [Column, Column];
  const partner = (isOfLeft ? b : a).columns[(isOfLeft ? a : b).equal.findLastIndex((ids) => ids.includes(own.id))]!;
  return refusal(
    'stray-equality',
    `a further equality pairs the bucket column ${textOf(own)} with ${textOf(other)}, and Doris allows it no partner but ${textOf(partner)}`,
    () => advise(`write that equality as ${textOf(other)} = ${textOf(partner)}, which pairs the same rows`),
  );
}

export function dorisRefusal(search: Search, spec: JoinSpec, inputs: readonly [JoinInput, JoinInput]): Refusal {
  const { planning } = search;
  const [left, right] = inputs.map(({ candidate }) => candidate) as [Candidate, Candidate];
  if (spec.setOperator) {
    const name = spec.setOperator.toUpperCase();
    const test = spec.setOperator === 'intersect' ? 'EXISTS' : 'NOT EXISTS';
    return refusal('set-operation', `Doris has no colocated ${name}: at most one branch stays in its buckets`, () =>
      advise(`write it as SELECT DISTINCT ... WHERE ${test}, with <=> between the columns that may be NULL`),
    );
  }
  if (joinsDistinctAggregates([left.node, right.node]))
    return distinctRefusal(
      DISTINCT_AGGREGATES_CAUSE,
      'Doris computes each of several DISTINCT aggregates by itself, and joins the results',
    );
  const source = spec.isNullAware ? undefined : sourceOfKeys(spec, left.node, right.node);
  if (source?.kind === 'sharedRead') return sharedRefusal(planning, source);
  if (source && nodesOf(source).some((node) => node.kind === 'sharedRead' && node.madeFor === 'or')) return orRefusal();
  if (source)
    return refusal(
      'set-operation',
      'a join key comes out of a UNION, of which at most one branch stays in its buckets',
      () => advise('store the branches in one table of the same group, or run a query for each'),
    );
  const general = explainRefusal(
    planning,
    { ...spec, keys: writtenKeys(spec.keys, left.node, right.node) },
    left,
    right,
  );
  if (general.cause === 'missing-column' || general.cause === 'no-equality')
    return constantKeyRefusal(planning, spec, left.node, right.node) ?? general;

  const isAligned =
    left.distribution.layout.kind === 'bucket' && areAligned(left.distribution, right.distribution, spec.keys);
  const isForbidden = general.cause === 'setting' && general.message !== '';
  if (isForbidden || (!isAligned && general.cause !== 'moved')) return general;
  const unknown = isAligned ? unknownPlacement(planning, spec, inputs) : undefined;
  const hint = unknown ? undefined : leadingHint(planning, spec.keys, search.nodes.flatMap(exprsOf));
  if (unknown || (!hint && !isAligned)) return unknown ?? general;
  return refusal(
    'cheaper-order',
    'these tables could be colocated, but Doris finds another order of joins cheaper',
    () =>
      advise(
        hint
          ? `force the order with the hint /*+ ${hint} */ after SELECT, and measure both: Doris's own may well be faster`
          : 'write the two tables first, with JOIN [shuffle] between them and the hint /*+ ORDERED */ after SELECT',
      ),
  );
}
