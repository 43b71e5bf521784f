/**
 * Chooses the order of inner joins, together with their strategies.
 *
 * A tree of inner, semi and anti joins is flattened into relations and conditions. Equal columns form classes, so two
 * tables that are equal only by way of a third can still meet first. Small problems are searched completely, by
 * dynamic programming over sets of relations; large ones greedily.
 */
import { getOrCreate, minBy, split } from '#shared/collections';
import { type Column, columnsOf, type Expr, isVolatile } from '#shared/plan/expr';
import type { JoinNode, PlanNode } from '#shared/plan/nodes';
import { filterOf } from '../logical/builders.ts';
import { makeCall } from '../logical/expressions.ts';
import { equalColumns, equalityClasses } from '../logical/predicates.ts';
import { type Candidate, shortlist } from './candidates.ts';
import { type JoinSpec, joinCandidates, withKeys } from './join-strategies.ts';
import type { Planning } from './planning.ts';

const MAX_SEARCHED_RELATIONS = 10;
const MAX_SEARCHED_SPLITS = 1000;
/** Up to here the greedy search costs every pair, which takes time in the cube of their number. */
const MAX_PAIRED_RELATIONS = 24;
const MAX_PARTNERS = 3;

interface Relation {
  readonly plan: PlanNode;
  /** Set for the right side of a semi or anti join, which joins alone and only once `filters` has its columns. */
  readonly filters?: JoinNode;
}

/** Some relations, joined. Bit i of `members` stands for relation i. */
interface Part {
  readonly members: bigint;
  /** The relations that it may have a condition with. */
  readonly reach: bigint;
  readonly candidates: readonly Candidate[];
  readonly filters?: JoinNode;
}

const mayLink = (a: Part, b: Part): boolean => (a.reach & b.members) !== 0n || (b.reach & a.members) !== 0n;
const reachOf = (a: Part, b: Part): bigint => (a.filters ? 0n : a.reach) | (b.filters ? 0n : b.reach);

const isFiltering = (node: JoinNode): boolean => node.joinKind === 'leftSemi' || node.joinKind === 'leftAnti';

export function isReorderable(node: PlanNode, { settings }: Planning): node is JoinNode {
  if (node.kind !== 'join' || node.hint !== undefined || settings.keepsJoinOrder || node.conditions.some(isVolatile))
    return false;
  return node.joinKind === 'inner' || isFiltering(node);
}

class JoinGraph {
  readonly #planning: Planning;
  readonly #classes: readonly (readonly Column[])[];
  /** The relations of each class. */
  readonly #spans: readonly bigint[];
  readonly #conditions: readonly { readonly expr: Expr; readonly needs: bigint }[];
  readonly #owners = new Map<number, bigint>();
  readonly leaves: readonly Part[];

  constructor(root: JoinNode, planning: Planning, distribute: (node: PlanNode) => Candidate[]) {
    const relations: Relation[] = [];
    const conditions: Expr[] = [];
    const flatten = (node: PlanNode): void => {
      if (!isReorderable(node, planning)) {
        relations.push({ plan: node });
        return;
      }
      flatten(node.left);
      if (isFiltering(node)) {
        relations.push({ plan: node.right, filters: node });
      } else {
        flatten(node.right);
        conditions.push(...node.conditions);
      }
    };
    flatten(root);
    relations.forEach(({ plan, filters }, index) => {
      if (!filters) for (const { id } of plan.output) this.#owners.set(id, 1n << BigInt(index));
    });

    const [equalities, others] = split(conditions, (condition) => equalColumns(condition) !== undefined);
    this.#planning = planning;
    this.#classes = equalityClasses(equalities);
    this.#conditions = others.map((expr) => ({ expr, needs: this.#needs([expr]) }));
    this.#spans = this.#classes.map((columns) => this.#needs(columns));
    const links = [...this.#spans, ...this.#conditions.map(({ needs }) => needs)];
    this.leaves = relations.map(({ plan, filters }, index) => {
      const members = 1n << BigInt(index);
      // A class is joined by one column from each side, so within a relation its columns are equated here.
      const own = this.#classes.flatMap((columns) =>
        this.#within(columns, members).flatMap((column, at, [first]) =>
          at === 0 ? [] : [makeCall('=', first!, column)],
        ),
      );
      const local = this.#conditions
        .filter(({ needs }) => needs === members || (needs === 0n && index === 0))
        .map(({ expr }) => expr);
      const reach = filters ? -1n : links.reduce((all, link) => (link & members ? all | link : all), 0n);
      return { members, reach, candidates: distribute(filterOf(plan, [...own, ...local])), filters };
    });
  }

  #needs(exprs: readonly Expr[]): bigint {
    return columnsOf(exprs).reduce((members, { id }) => members | (this.#owners.get(id) ?? 0n), 0n);
  }

  #within(columns: readonly Column[], members: bigint): Column[] {
    return columns.filter(({ id }) => (this.#owners.get(id)! & members) !== 0n);
  }

  /** A column of each class. They come from one relation if they can, since the estimate takes those as one key. */
  #keyColumns(classes: readonly (readonly Column[])[], members: bigint): Column[] {
    const common = classes.length > 1 ? classes.reduce((all, columns) => all & this.#needs(columns), members) : 0n;
    const owners = common & -common || members;
    return classes.map((columns) => columns.find(({ id }) => this.#owners.get(id)! & owners)!);
  }

  /** How `a` and `b` join; undefined if they cannot, or, unless `allowsCross`, if no condition links them. */
  link(a: Part, b: Part, allowsCross: boolean): { spec: JoinSpec; left: Part; right: Part } | undefined {
    if (a.filters) return b.filters ? undefined : this.link(b, a, allowsCross);
    if (b.filters) {
      const needs = this.#needs([...b.filters.conditions, ...b.filters.keys.map((key) => key.left)]);
      return (needs & ~a.members) === 0n ? { spec: b.filters, left: a, right: b } : undefined;
    }
    const linking = this.#classes.filter(
      (_, index) => this.#spans[index]! & a.members && this.#spans[index]! & b.members,
    );
    const [lefts, rights] = [this.#keyColumns(linking, a.members), this.#keyColumns(linking, b.members)];
    const keys = lefts.map((left, index) => ({ left, right: rights[index]!, nullSafe: false }));
    const isNew = (needs: bigint): boolean =>
      (needs & ~(a.members | b.members)) === 0n && (needs & a.members) !== 0n && (needs & b.members) !== 0n;
    const conditions = this.#conditions.filter(({ needs }) => isNew(needs)).map(({ expr }) => expr);
    return keys.length + conditions.length > 0 || allowsCross
      ? { spec: { joinKind: 'inner', keys, conditions }, left: a, right: b }
      : undefined;
  }

  /** `known` is another way to join the same relations; all ways share its row estimate. */
  join(a: Part, b: Part, allowsCross: boolean, known?: Part): Part | undefined {
    const link = this.link(a, b, allowsCross);
    if (!link) return undefined;
    const candidates = joinAll(
      this.#planning,
      link.spec,
      link.left.candidates,
      link.right.candidates,
      known?.candidates[0]?.rows,
    );
    return {
      members: a.members | b.members,
      reach: reachOf(a, b),
      candidates: shortlist([...(known?.candidates ?? []), ...candidates]),
    };
  }
}

/** Joins each candidate of the left with each of the right. */
export function joinAll(
  planning: Planning,
  join: JoinSpec,
  lefts: readonly Candidate[],
  rights: readonly Candidate[],
  knownRows?: number,
): Candidate[] {
  const [left, right] = [lefts[0]!, rights[0]!];
  const spec = withKeys(join, left.node.output, right.node.output);
  const rows =
    knownRows ?? planning.estimator.joinRows(spec.joinKind, left.rows, right.rows, spec.keys, spec.conditions);
  return lefts.flatMap((one) => rights.flatMap((other) => joinCandidates(planning, spec, one, other, rows)));
}

/** Undefined when the graph is not connected, or too dense to search. */
function searchCompletely(graph: JoinGraph): Part | undefined {
  const setCount = 2 ** graph.leaves.length;
  const parts = new Map(graph.leaves.map((leaf) => [Number(leaf.members), leaf]));
  const splits: [number, number][] = [];
  for (let set = 1; set < setCount; set++) {
    // The left half holds the relation written first, so that a tie keeps the written order.
    for (let left = (set - 1) & set; left > 0; left = (left - 1) & set) {
      const [a, b] = [parts.get(left), parts.get(set ^ left)];
      if (!(left & set & -set) || !a || !b || !mayLink(a, b) || !graph.link(a, b, false)) continue;
      splits.push([left, set ^ left]);
      parts.set(set, { members: BigInt(set), reach: reachOf(a, b), candidates: [] });
    }
    if (splits.length > MAX_SEARCHED_SPLITS) return undefined;
  }
  if (!parts.has(setCount - 1)) return undefined;
  for (const [left, right] of splits) {
    const known = parts.get(left | right)!;
    parts.set(
      left | right,
      graph.join(parts.get(left)!, parts.get(right)!, false, known.candidates.length > 0 ? known : undefined)!,
    );
  }
  return parts.get(setCount - 1);
}

/** The pairs worth costing. In a large graph each part gets a few partners, those of its own layout first. */
function pairsOf(graph: JoinGraph, parts: readonly Part[], allowsCross: boolean): [Part, Part][] {
  const isLarge = graph.leaves.length > MAX_PAIRED_RELATIONS;
  const counts = new Map<Part, number>();
  const isFull = (part: Part): boolean => isLarge && counts.get(part) === MAX_PARTNERS;
  const layoutOf = (part: Part) => part.candidates[0]!.distribution.layout.id;
  const pairs: [Part, Part][] = [];
  const addPairs = (isWanted: (a: Part, b: Part) => boolean): void => {
    for (const [index, a] of parts.entries()) {
      for (let later = index + 1; later < parts.length && !isFull(a); later++) {
        const b = parts[later]!;
        if (!allowsCross && !mayLink(a, b)) continue;
        if (isFull(b) || !isWanted(a, b)) continue;
        if (!graph.link(a, b, allowsCross)) continue;
        pairs.push([a, b]);
        for (const part of [a, b]) counts.set(part, (counts.get(part) ?? 0) + 1);
      }
    }
  };
  const areAlike = (a: Part, b: Part): boolean => layoutOf(a) === layoutOf(b);
  if (isLarge) addPairs(areAlike);
  addPairs((a, b) => !isLarge || !areAlike(a, b));
  return pairs;
}

/** Joins next whichever two parts give a preferred strategy, and then the fewest rows. */
function searchGreedily(graph: JoinGraph): Part {
  let parts = [...graph.leaves];
  const tried = new Map<Part, Map<Part, Part>>();
  while (parts.length > 1) {
    const linked = pairsOf(graph, parts, false);
    const steps = (linked.length > 0 ? linked : pairsOf(graph, parts, true)).map(([a, b]) => {
      const joined = getOrCreate(
        getOrCreate(tried, a, () => new Map()),
        b,
        () => graph.join(a, b, true)!,
      );
      return {
        a,
        b,
        joined,
        gain: joined.candidates[0]!.preferredJoins - a.candidates[0]!.preferredJoins - b.candidates[0]!.preferredJoins,
      };
    });
    const gaining = steps.filter((step) => step.gain > 0);
    const { a, b, joined } = minBy(gaining.length > 0 ? gaining : steps, (step) => step.joined.candidates[0]!.rows)!;
    parts = parts.flatMap((part) => (part === a ? [joined] : part === b ? [] : [part]));
  }
  return parts[0]!;
}

export function orderJoins(
  root: JoinNode,
  planning: Planning,
  distribute: (node: PlanNode) => Candidate[],
): readonly Candidate[] {
  const graph = new JoinGraph(root, planning, distribute);
  return ((graph.leaves.length <= MAX_SEARCHED_RELATIONS && searchCompletely(graph)) || searchGreedily(graph))
    .candidates;
}
