/** One tree of joins: the orders that Doris would explore for it, and a group for each set of its inputs. */
import { getOrCreate, minBy, sumOf } from '#shared/collections';
import { type Column, type ColumnId, columnsOf, type Expr, idsOf, isCall, isVolatile } from '#shared/plan/expr';
import { emitsLeft, emitsRight } from '#shared/plan/join-kinds';
import type { JoinKey, JoinNode, PlanNode } from '#shared/plan/nodes';
import { exprsOf, MIRRORED_KINDS } from '../../logical/builders.ts';
import { areUnknown, type Estimate, onlyColumns } from '../../statistics/doris/estimate.ts';
import { estimateJoin } from '../../statistics/doris/joins.ts';
import type { JoinSpec } from '../join-strategies.ts';
import { joinedGreedily } from './greedy-order.ts';
import { Group, type Search, type Way } from './group.ts';
import {
  type Condition,
  commuted,
  type InputSet,
  JOIN_RULES,
  type Join,
  type Joined,
  type JoinRule,
  type Operator,
  type Proposal,
} from './join-rules.ts';
import { joinWays } from './join-ways.ts';
import { placementKey } from './placement.ts';

/** Before it explores, Doris turns a join round if the left has under this share of the right's rows (InitJoinOrder). */
const TURNING_SHARE = 0.1;
/** A join stands in Doris's memo as a logical and a physical expression, and shares a projection with its mirror. */
const EXPRESSIONS_PER_JOIN = 3;

interface Entry extends Joined {
  readonly group: Group;
  readonly joins: Join[];
  isExplored: boolean;
}

/** A part of the tree as it is written. */
interface Written {
  readonly inputs: InputSet;
  enter(): Entry;
  /** Set for a tree of inner joins that may be reordered. */
  readonly cluster?: { readonly parts: readonly Written[]; readonly conditions: readonly Condition[] };
}

function clusterOf({ joinKind, isFixed, conditions }: Operator, ...sides: Written[]): Written['cluster'] {
  if (joinKind !== 'inner' || isFixed || conditions.length === 0) return undefined;
  return {
    parts: sides.flatMap((side) => side.cluster?.parts ?? side),
    conditions: [...sides.flatMap((side) => side.cluster?.conditions ?? []), ...conditions],
  };
}

const inputsOf = (input: Joined | Join): InputSet =>
  'inputs' in input ? input.inputs : input.left.inputs | input.right.inputs;

/** Equalities between the two sides are keys. */
function specOf({ operator, left, right }: Join): JoinSpec {
  const keys: JoinKey[] = [...operator.keys];
  const conditions: Expr[] = [];
  for (const { expr, reads, equality } of operator.conditions) {
    if (equality && (reads & left.inputs) !== 0n && (reads & right.inputs) !== 0n) {
      const [first, second] = equality.columns;
      const isInOrder = (equality.firstInput & left.inputs) !== 0n;
      const sides = isInOrder ? { left: first, right: second } : { left: second, right: first, isReversed: true };
      keys.push({ ...sides, nullSafe: isCall(expr, '<=>') });
    } else {
      conditions.push(expr);
    }
  }
  const { joinKind, mark, isNullAware, hint } = operator;
  return { joinKind, keys, conditions, mark, isNullAware, hint };
}

export class JoinMemo {
  readonly root: Group;
  readonly #search: Search;
  readonly #entries = new Map<InputSet, Entry>();
  readonly #owners = new Map<ColumnId, InputSet>();
  /** For each column, the inputs of every join that reads it. */
  readonly #readers = new Map<ColumnId, InputSet>();
  readonly #wanted: ReadonlySet<ColumnId>;
  readonly #written: Entry;
  readonly #isReadUnreliably: boolean;

  /** `readBy` are the expressions of the projection above the tree, if there is one. */
  constructor(search: Search, root: JoinNode, groupOf: (node: PlanNode) => Group, readBy: readonly Expr[] = []) {
    this.#search = search;
    this.#wanted = idsOf(root.output);
    const operators: Operator[] = [];
    let inputCount = 0n;
    // Which columns a join hands on depends on the joins above it, so its entry is made in a second pass.
    const read = (node: PlanNode): Written => {
      if (node.kind !== 'join' || node.setOperator) {
        const leaf = this.#leaf(1n << inputCount++, groupOf(node));
        return { inputs: leaf.inputs, enter: () => leaf };
      }
      const [left, right] = [read(node.left), read(node.right)];
      const operator = this.#operatorOf(node, left.inputs, right.inputs);
      operators.push(operator);
      const cluster = search.isBeyondRules ? clusterOf(operator, left, right) : undefined;
      const enter = (): Entry => {
        if (!cluster)
          return this.#entryOf(this.#turned({ operator, left: left.enter(), right: right.enter(), origins: [] }));
        return joinedGreedily(
          cluster.parts.map((part) => part.enter()),
          cluster.conditions,
          {
            rowsOf: (join) => this.#estimateOf(join).rows,
            enter: (join) => this.#entryOf(join),
          },
        );
      };
      return { inputs: left.inputs | right.inputs, enter, cluster };
    };
    this.#written = read(root).enter();
    this.root = this.#written.group;
    this.#isReadUnreliably = readBy.some((expr) => areUnknown(this.root.estimate, columnsOf([expr])));
    const innerInputs = 1 + sumOf(operators, ({ joinKind }) => Number(joinKind === 'inner'));
    search.mostInnerInputs = Math.max(search.mostInnerInputs, innerInputs);
  }

  #leaf(inputs: InputSet, group: Group): Entry {
    for (const { id } of group.output) this.#owners.set(id, inputs);
    const entry = { inputs, rows: group.estimate.rows, group, joins: [], isExplored: true };
    this.#entries.set(inputs, entry);
    return entry;
  }

  #inputsRead(exprs: readonly Expr[]): InputSet {
    return columnsOf(exprs).reduce((inputs, { id }) => inputs | (this.#owners.get(id) ?? 0n), 0n);
  }

  #operatorOf(node: JoinNode, left: InputSet, right: InputSet): Operator {
    const { joinKind, keys, mark, isNullAware, hint } = node;
    const conditions = node.conditions.map((expr): Condition => {
      const [first, second] = isCall(expr, '=', '<=>') ? expr.args : [];
      const isEquality = first?.kind === 'column' && second?.kind === 'column';
      const equality = isEquality
        ? { columns: [first, second] as const, firstInput: this.#inputsRead([first]) }
        : undefined;
      return { expr, reads: this.#inputsRead([expr]), equality };
    });
    // A mark belongs to the input that it tells of, and so keeps what reads it above that input's join.
    if (mark) this.#owners.set(mark.id, right);
    const isAcross = ({ reads }: Condition): boolean => (reads & left) !== 0n && (reads & right) !== 0n;
    const reads = this.#inputsRead(exprsOf(node)) | (joinKind === 'inner' ? 0n : right);
    const scopes = joinKind === 'inner' ? conditions : exprsOf(node).map((expr) => ({ expr, reads: left | right }));
    for (const scope of scopes) {
      const needed = (scope.reads & left) === 0n || (scope.reads & right) === 0n ? left | right : scope.reads & reads;
      for (const { id } of columnsOf([scope.expr])) this.#readers.set(id, (this.#readers.get(id) ?? 0n) | needed);
    }
    const isFixed =
      hint !== undefined ||
      this.#search.keepsJoinOrder ||
      node.conditions.some(isVolatile) ||
      (joinKind === 'inner' ? !conditions.every(isAcross) : (reads & left) === 0n);
    return { joinKind, keys, conditions, mark, isNullAware, hint, reads, isFixed };
  }

  #turned(join: Join): Join {
    const { operator, left, right } = join;
    const isSmall = left.rows > 0 && left.rows < right.rows * TURNING_SHARE;
    const isOuterOrInner = emitsLeft(operator.joinKind) && emitsRight(operator.joinKind);
    if (!isSmall || !isOuterOrInner || operator.isFixed) return join;
    return {
      ...join,
      operator: { ...operator, joinKind: MIRRORED_KINDS[operator.joinKind]! },
      left: right,
      right: left,
    };
  }

  #groupOf({ inputs }: Joined): Group {
    return this.#entries.get(inputs)!.group;
  }

  #estimateOf(join: Join): Estimate {
    return estimateJoin(this.#groupOf(join.left).estimate, this.#groupOf(join.right).estimate, specOf(join));
  }

  /** Of the joins that give one result, the first to be found is the one that it is estimated by. */
  #entryOf(join: Join): Entry {
    const inputs = inputsOf(join);
    return getOrCreate(this.#entries, inputs, () => {
      const { joinKind, mark } = join.operator;
      const isRead = ({ id }: Column): boolean =>
        this.#wanted.has(id) || ((this.#readers.get(id) ?? 0n) & ~inputs) !== 0n;
      const output = [
        ...(emitsLeft(joinKind) ? this.#groupOf(join.left).output : []),
        ...(emitsRight(joinKind) ? this.#groupOf(join.right).output : []),
        ...(mark ? [mark] : []),
      ].filter(isRead);
      const estimate = onlyColumns(this.#estimateOf(join), output);
      let ways: readonly Way[] | undefined;
      const group = new Group(this.#search, { output, estimate, ways: () => (ways ??= this.#waysOf(entry)) });
      const entry: Entry = { inputs, rows: estimate.rows, group, joins: [join], isExplored: false };
      return entry;
    });
  }

  /** The cheapest for each placement. */
  #waysOf(entry: Entry): Way[] {
    this.#explore(entry);
    const cheapest = new Map<string, Way>();
    for (const join of entry.joins) {
      for (const way of joinWays(
        this.#search,
        specOf(join),
        this.#groupOf(join.left),
        this.#groupOf(join.right),
        entry.rows,
      )) {
        const key = placementKey(way.placement);
        cheapest.set(key, minBy([cheapest.get(key) ?? way, way], ({ cost }) => cost)!);
      }
    }
    return [...cheapest.values()];
  }

  #explore(joined: Joined): void {
    const entry = this.#entries.get(joined.inputs)!;
    if (entry.isExplored) return;
    entry.isExplored = true;
    this.#exploreFrom(entry, entry.joins[0]!);
  }

  #exploreFrom(entry: Entry, join: Join): void {
    this.#explore(join.left);
    this.#explore(join.right);
    const mirror = this.#mirrorOf(join);
    const forms = mirror && this.#add(entry, mirror) ? [join, mirror] : [join];
    for (const rule of this.#rulesFor(entry)) {
      const added = forms.flatMap(rule).flatMap((proposal) => this.#add(entry, proposal) ?? []);
      for (const other of added.reverse()) {
        this.#lowerDistinctCounts(entry.group, other);
        this.#exploreFrom(entry, other);
      }
    }
  }

  #add(entry: Entry, proposal: Proposal): Join | undefined {
    const leftInputs = inputsOf(proposal.left);
    const isFull = this.#search.memoSize > this.#search.planning.settings.doris.maxMemoSize;
    if (isFull || entry.joins.some(({ left }) => left.inputs === leftInputs)) return undefined;
    const entered = (input: Joined | Join): Joined => ('inputs' in input ? input : this.#entryOf(input));
    const join = { ...proposal, left: entered(proposal.left), right: entered(proposal.right) };
    entry.joins.push(join);
    this.#search.memoSize += EXPRESSIONS_PER_JOIN;
    return join;
  }

  /** Statistics.updateNdv. */
  #lowerDistinctCounts(group: Group, join: Join): void {
    const other = this.#estimateOf(join).columns;
    const columns = new Map(group.estimate.columns);
    for (const [key, column] of columns) {
      const distinct = other.get(key)?.distinct ?? Infinity;
      if (distinct < column.distinct) columns.set(key, { ...column, distinct });
    }
    group.estimate = { ...group.estimate, columns };
  }

  get #shape(): 'bushy' | 'zigzag' | 'fixed' {
    const { isBeyondRules, mostInnerInputs, planning } = this.#search;
    if (isBeyondRules) return 'fixed';
    return mostInnerInputs > planning.settings.doris.maxBushyInputs ? 'zigzag' : 'bushy';
  }

  /** OptimizeGroupExpressionJob.getJoinRules. */
  #rulesFor(entry: Entry): readonly JoinRule[] {
    const shape = this.#shape;
    if (shape === 'fixed') return [];
    const { estimate, output } = entry.group;
    const isUnreliable =
      (entry === this.#written && this.#isReadUnreliably) || output.some((column) => areUnknown(estimate, [column]));
    return JOIN_RULES[isUnreliable ? 'cautious' : shape];
  }

  #mirrorOf(join: Join): Join | undefined {
    const { operator, left, right } = join;
    const [a, b] = [this.#groupOf(left).estimate, this.#groupOf(right).estimate];
    const isNestedLoop = specOf(join).keys.length === 0;
    // A nested loop that keeps its right side's rows would have to run in one place.
    if (isNestedLoop && operator.joinKind !== 'inner' && operator.joinKind !== 'right') return undefined;
    const isUnknown = ({ id }: Column): boolean => (a.columns.get(id) ?? b.columns.get(id))?.isUnknown === true;
    const isUnreliable = operator.conditions.some(({ expr }) => columnsOf([expr]).every(isUnknown));
    if (isUnreliable && this.#shape !== 'fixed')
      return left.rows <= right.rows && Math.min(a.joinWidth, b.joinWidth) === 1 ? commuted(join) : undefined;
    return this.#shape === 'zigzag' && Math.max(a.joinWidth, b.joinWidth) > 1
      ? commuted(join, 'zigzag')
      : commuted(join);
  }
}
