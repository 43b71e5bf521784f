import { columnsOf, type Expr } from '#shared/plan/expr';
import { emitsLeft, keepsUnmatchedRight } from '#shared/plan/join-kinds';
import type { JoinNode, PlanNode } from '#shared/plan/nodes';
import { exprsOf, type FromItem, filterOf, joinOf, MIRRORED_KINDS } from '../logical/builders.ts';
import type { LeadingItem, Relation, Select } from '../syntax/ast.ts';
import type { Notes } from './environment.ts';

/** Bit i stands for relation i of the FROM. */
type RelationSet = bigint;

/** Relations that must all be joined before any of them meets another, with the conditions of their inner joins. */
interface Block {
  members: RelationSet;
  readonly conditions: Expr[];
}

interface OuterJoin {
  /** Turned so that its closed side is the right. */
  readonly node: JoinNode;
  readonly closed: RelationSet;
  /** What the other side must have. */
  readonly needs: RelationSet;
}

interface Joined {
  readonly plan: PlanNode;
  readonly members: RelationSet;
}

class CannotFollow extends Error {}

const within = (part: RelationSet, whole: RelationSet): boolean => (part & ~whole) === 0n;
const nameOf = (relation: Relation): string | undefined =>
  relation.kind === 'table'
    ? (relation.alias ?? relation.table.name)
    : 'alias' in relation
      ? relation.alias
      : undefined;

class FromClause {
  readonly leaves: (Joined & { readonly name?: string })[] = [];
  readonly #blocks: Block[] = [];
  readonly #outerJoins: OuterJoin[] = [];

  constructor(relation: Relation, plan: PlanNode) {
    this.#readBlock(relation, plan);
  }

  #readBlock(relation: Relation, plan: PlanNode): RelationSet {
    const block: Block = { members: 0n, conditions: [] };
    block.members = this.#read(relation, plan, block);
    this.#blocks.push(block);
    return block.members;
  }

  #read(relation: Relation, plan: PlanNode, block: Block): RelationSet {
    if (relation.kind !== 'join') {
      this.leaves.push({ name: nameOf(relation), plan, members: 1n << BigInt(this.leaves.length) });
      return this.leaves.at(-1)!.members;
    }
    if (plan.kind !== 'join') throw new CannotFollow('an ON clause has a subquery');
    const { joinKind } = plan;
    const isTurned = joinKind === 'right' || !emitsLeft(joinKind);
    const read = (side: 'left' | 'right', isClosed: boolean): RelationSet =>
      isClosed ? this.#readBlock(relation[side], plan[side]) : this.#read(relation[side], plan[side], block);
    const left = read('left', isTurned || joinKind === 'full');
    const right = read('right', joinKind !== 'inner' && !isTurned);
    if (joinKind === 'inner') {
      block.conditions.push(...plan.conditions);
    } else {
      const [open, closed] = isTurned ? [right, left] : [left, right];
      const needs = joinKind === 'full' ? open : this.#readBy(exprsOf(plan)) & open || open;
      this.#outerJoins.push({
        node: isTurned ? { ...plan, joinKind: MIRRORED_KINDS[joinKind]! } : plan,
        closed,
        needs,
      });
    }
    return left | right;
  }

  #readBy(exprs: readonly Expr[]): RelationSet {
    const ids = new Set(columnsOf(exprs).map(({ id }) => id));
    return this.leaves.reduce(
      (all, { plan, members }) => (plan.output.some(({ id }) => ids.has(id)) ? all | members : all),
      0n,
    );
  }

  join(a: Joined, b: Joined, hint: JoinNode['hint']): Joined {
    const members = a.members | b.members;
    const fits = ({ closed, needs, node }: OuterJoin, open: Joined, other: Joined): boolean =>
      closed === other.members &&
      (keepsUnmatchedRight(node.joinKind) ? needs === open.members : within(needs, open.members));
    const asWritten = this.#outerJoins.find((outer) => fits(outer, a, b));
    const outer = asWritten ?? this.#outerJoins.find((one) => fits(one, b, a));
    const own = outer ? [outer.closed, outer.node.joinKind === 'full' && outer.needs] : [];
    const isOpenedEarly = ({ members: block }: Block): boolean =>
      !within(members, block) && !own.includes(block) && [a, b].some((side) => within(side.members, block));
    if (this.#blocks.some(isOpenedEarly))
      throw new CannotFollow('that order would change the answer of an outer, semi or anti join');
    const kind = !outer ? 'inner' : asWritten ? outer.node.joinKind : MIRRORED_KINDS[outer.node.joinKind]!;
    const plan = { ...joinOf(kind, a.plan, b.plan, outer?.node.conditions ?? []), hint: hint ?? outer?.node.hint };
    return { members, plan: filterOf(plan, this.#blocks.find((block) => block.members === members)?.conditions ?? []) };
  }
}

function inLeadingOrder(relation: Relation, plan: PlanNode, items: readonly LeadingItem[]): PlanNode {
  const from = new FromClause(relation, plan);
  const waiting = new Set(from.leaves);
  const take = (name: string): Joined => {
    const leaf = [...waiting].find((one) => one.name === name);
    if (!leaf)
      throw new CannotFollow(
        `${name} is ${from.leaves.some((one) => one.name === name) ? 'listed twice' : 'not in FROM'}`,
      );
    waiting.delete(leaf);
    return leaf;
  };
  const joinAll = ([first, ...others]: readonly LeadingItem[]): Joined => {
    if (!first) throw new CannotFollow('it has an empty list');
    const planOf = (item: LeadingItem): Joined => (item.kind === 'table' ? take(item.name) : joinAll(item.items));
    return others.reduce((left, item) => from.join(left, planOf(item), item.hint), planOf(first));
  };
  const listed = joinAll(items);
  if (waiting.size > 0) throw new CannotFollow(`it leaves out ${[...waiting].map(({ name }) => name).join(', ')}`);
  return listed.plan;
}

function innerItems(relation: Relation, plan: PlanNode): FromItem[] | undefined {
  if (relation.kind !== 'join') {
    const name = nameOf(relation);
    return name === undefined ? undefined : [{ name, plan }];
  }
  if (plan.kind !== 'join' || plan.joinKind !== 'inner') return undefined;
  const [left, right] = [innerItems(relation.left, plan.left), innerItems(relation.right, plan.right)];
  return left && right && [...left, ...right];
}

/** Like Doris, this plans a query without a hint that it cannot follow. Unlike Doris, it warns. */
export function inHintedOrder(
  relation: Relation,
  plan: PlanNode,
  hints: NonNullable<Select['hints']>,
  notes: Notes,
): PlanNode {
  const items = innerItems(relation, plan);
  if (items) notes.fromLists.push(items);
  const [leading, another] = hints.filter((hint) => hint.kind === 'leading');
  if (!leading) return plan;
  try {
    if (another) throw new CannotFollow('the SELECT has two of them');
    const ordered = inLeadingOrder(relation, plan, leading.items);
    notes.followsLeading = true;
    return ordered;
  } catch (error) {
    if (!(error instanceof CannotFollow)) throw error;
    notes.warnings.push(`The hint LEADING is not followed, as in Doris: ${error.message}`);
    return plan;
  }
}
