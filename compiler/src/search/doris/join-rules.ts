/**
 * The reorderings of joins that Doris explores, by the names of its rules. They never invent a condition, so two
 * tables that are equal only by way of a third are never joined first.
 */
import { split } from '#shared/collections';
import { type Column, type Expr, isCall } from '#shared/plan/expr';
import type { JoinKind } from '#shared/plan/nodes';
import { MIRRORED_KINDS } from '../../logical/builders.ts';
import type { JoinSpec } from '../join-strategies.ts';

/** Bit i stands for input i of a tree of joins. */
export type InputSet = bigint;

export interface Condition {
  readonly expr: Expr;
  readonly reads: InputSet;
  /** Set for an equality of two columns, with the input of the first. */
  readonly equality?: { readonly columns: readonly [Column, Column]; readonly firstInput: InputSet };
}

/** A join without its inputs. */
export interface Operator extends Omit<JoinSpec, 'conditions'> {
  readonly conditions: readonly Condition[];
  /** What its conditions and keys read. */
  readonly reads: InputSet;
  /** Set for one that no rule may move, such as a join with a hint. */
  readonly isFixed?: boolean;
}

/** The result of joining some inputs, and the joins that are known to give it. */
export interface Joined {
  readonly inputs: InputSet;
  readonly rows: number;
  readonly joins: readonly Join[];
}

/** The rule that made a join. Doris uses it to keep another rule from undoing or repeating that one's work. */
export type Origin = 'commute' | 'zigzag' | 'associate' | 'exchange' | 'swapRights';

export interface Join<Input = Joined> {
  readonly operator: Operator;
  readonly left: Input;
  readonly right: Input;
  readonly origins: readonly Origin[];
}

/** A join whose inputs may be new joins themselves. */
export type Proposal = Join<Joined | Join>;
export type JoinRule = (top: Join) => Proposal[];

const join = <Input>(operator: Operator, left: Input, right: Input, ...origins: Origin[]): Join<Input> => ({
  operator,
  left,
  right,
  origins,
});
export const innerOn = (conditions: readonly Condition[]): Operator => ({
  joinKind: 'inner',
  keys: [],
  conditions,
  reads: conditions.reduce((all, { reads }) => all | reads, 0n),
});

const is = ({ operator }: Join, ...kinds: JoinKind[]): boolean =>
  !operator.isFixed && kinds.includes(operator.joinKind);
/** A join without a condition is a cross join, which is only ever commuted. */
const isInner = (one: Join): boolean => is(one, 'inner') && one.operator.conditions.length > 0;
const isFiltering = (one: Join): boolean => is(one, 'leftSemi', 'leftAnti', 'mark');
const came = ({ origins }: Join, ...from: Origin[]): boolean => origins.some((origin) => from.includes(origin));
const reading = ({ operator }: Join, { inputs }: Joined): [Condition[], Condition[]] =>
  split(operator.conditions, ({ reads }) => (reads & inputs) !== 0n);
const reads = ({ operator }: Join, { inputs }: Joined): boolean => (operator.reads & inputs) !== 0n;
const mayAssociate = (top: Join): boolean => isInner(top) && !came(top, 'commute', 'associate', 'exchange');

/** JoinCommute. The mirror image of a mark join is a right semi join with a mark. */
export function commuted(top: Join, ...more: Origin[]): Join | undefined {
  const { operator, left, right, origins } = top;
  const markKind = operator.joinKind === 'mark' ? 'rightSemi' : 'mark';
  const joinKind = operator.mark ? markKind : MIRRORED_KINDS[operator.joinKind];
  if (!joinKind || operator.isFixed || operator.isNullAware || came(top, 'commute', 'exchange')) return undefined;
  return join({ ...operator, joinKind }, right, left, ...origins, 'commute', ...more);
}

/** A (B C) to (A B) C: InnerJoinLeftAssociateProject. */
const associateLeft: JoinRule = (top) =>
  (mayAssociate(top) ? top.right.joins.filter(isInner) : []).flatMap((bottom) => {
    const [above, below] = reading(top, bottom.right);
    if (below.length === 0) return [];
    const operator = innerOn([...above, ...bottom.operator.conditions]);
    return [join<Joined | Join>(operator, join(innerOn(below), top.left, bottom.left), bottom.right, 'associate')];
  });

/** (A B) C to A (B C): InnerJoinRightAssociateProject. */
const associateRight: JoinRule = (top) =>
  (mayAssociate(top) ? top.left.joins.filter(isInner) : []).flatMap((bottom) => {
    const [above, below] = reading(top, bottom.left);
    if (below.length === 0) return [];
    const operator = innerOn([...above, ...bottom.operator.conditions]);
    return [join<Joined | Join>(operator, bottom.left, join(innerOn(below), bottom.right, top.right), 'associate')];
  });

/** (A B) (C D) to (A C) (B D): JoinExchangeBothProject. */
const exchange: JoinRule = (top) =>
  (mayAssociate(top) ? top.left.joins.filter(isInner) : []).flatMap((first) =>
    top.right.joins.filter(isInner).flatMap((second) => {
      const within = (a: Joined, b: Joined): Condition[] =>
        top.operator.conditions.filter((condition) => (condition.reads & ~(a.inputs | b.inputs)) === 0n);
      const [ofLefts, ofRights] = [within(first.left, second.left), within(first.right, second.right)];
      if (![ofLefts, ofRights].every((conditions) => conditions.some(({ equality }) => equality))) return [];
      const others = top.operator.conditions.filter((one) => !ofLefts.includes(one) && !ofRights.includes(one));
      const operator = innerOn([...first.operator.conditions, ...second.operator.conditions, ...others]);
      const lefts = join(innerOn(ofLefts), first.left, second.left);
      return [join(operator, lefts, join(innerOn(ofRights), first.right, second.right), 'exchange')];
    }),
  );

/** (A B) C to (A C) B: InnerJoinLAsscomProject. */
const swapInnerRights =
  (isWanted: (bottom: Join, top: Join) => boolean): JoinRule =>
  (top) =>
    (isInner(top) && !came(top, 'swapRights') ? top.left.joins : []).flatMap((bottom) => {
      if (!isInner(bottom) || came(bottom, 'zigzag') || !isWanted(bottom, top)) return [];
      const [above, below] = reading(top, bottom.right);
      if (below.length === 0) return [];
      const operator = innerOn([...above, ...bottom.operator.conditions]);
      const lower = join(innerOn(below), bottom.left, top.right);
      return [join<Joined | Join>(operator, lower, bottom.right, ...top.origins, 'swapRights')];
    });

/** The two joins change places, and each keeps its own right input and its conditions. */
const swapped = (top: Join, bottom: Join, ...origins: Origin[]): Proposal =>
  join<Joined | Join>(bottom.operator, join(top.operator, bottom.left, top.right), bottom.right, ...origins);

const mayMoveOuter = (top: Join, bottom: Join): boolean =>
  !came(top, 'swapRights', 'associate', 'exchange') && !came(bottom, 'commute');

/** OuterJoinLAsscomProject. */
const swapOuterRights: JoinRule = (top) =>
  top.left.joins
    .filter((bottom) => (is(top, 'left') ? is(bottom, 'left') || isInner(bottom) : isInner(top) && is(bottom, 'left')))
    .filter((bottom) => mayMoveOuter(top, bottom) && !reads(top, bottom.right))
    .map((bottom) => swapped(top, bottom, ...top.origins, 'swapRights'));

/** (A B) LEFT JOIN C to A (B LEFT JOIN C): OuterJoinAssocProject. A padded B must fail the condition with C. */
const associateOuter: JoinRule = (top) => {
  const rejectsPadding = top.operator.conditions.some(
    ({ expr, equality, reads }) => equality && isCall(expr, '=') && (reads & top.left.inputs) !== 0n,
  );
  return (is(top, 'left') ? top.left.joins : [])
    .filter((bottom) => isInner(bottom) || (is(bottom, 'left') && rejectsPadding))
    .filter((bottom) => mayMoveOuter(top, bottom) && !reads(top, bottom.left))
    .map((bottom) =>
      join<Joined | Join>(bottom.operator, bottom.left, join(top.operator, bottom.right, top.right), 'associate'),
    );
};

/** SemiJoinSemiJoinTransposeProject. */
const swapFilters: JoinRule = (top) =>
  (isFiltering(top) && !came(top, 'swapRights') ? top.left.joins : [])
    .filter((bottom) => isFiltering(bottom) && !reads(top, bottom.right))
    .map((bottom) => swapped(top, bottom, ...top.origins, 'swapRights'));

const mayLift = (top: Join, bottom: Join): boolean =>
  isFiltering(bottom) && !bottom.operator.isNullAware && !reads(top, bottom.right);

/** A semi or anti join is put off until after the join above it: LogicalJoinSemiJoinTransposeProject. */
const liftLeftFilter: JoinRule = (top) =>
  (isInner(top) || is(top, 'left') ? top.left.joins : [])
    .filter((bottom) => mayLift(top, bottom))
    .map((bottom) => swapped(top, bottom));

const liftRightFilter: JoinRule = (top) =>
  (isInner(top) || is(top, 'right') ? top.right.joins : [])
    .filter((bottom) => mayLift(top, bottom))
    .map((bottom) => join<Joined | Join>(bottom.operator, join(top.operator, top.left, bottom.left), bottom.right));

const OTHER_KINDS = [liftRightFilter, liftLeftFilter, swapFilters, swapOuterRights];

/** In the order in which Doris gets to them. That matters, since a result's first join gives it its estimate. */
export const JOIN_RULES = {
  bushy: [...OTHER_KINDS, associateOuter, exchange, associateRight, associateLeft],
  zigzag: [...OTHER_KINDS, swapInnerRights(() => true)],
  /** For rows with a column that has no statistics. */
  cautious: [...OTHER_KINDS, swapInnerRights((bottom, top) => bottom.right.rows < top.right.rows)],
} satisfies Record<string, readonly JoinRule[]>;
