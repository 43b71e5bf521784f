/** The rows of a join, as Doris's JoinEstimation has them. */
import { split } from '#shared/collections';
import { type ColumnId, columnsOf, type Expr } from '#shared/plan/expr';
import { emitsLeft, emitsRight } from '#shared/plan/join-kinds';
import type { JoinKey, JoinNode } from '#shared/plan/nodes';
import { type ColumnEstimate, capped, type Estimate, keyOf, UNKNOWN } from './estimate.ts';
import { estimateExpr } from './expressions.ts';
import { equalShare, estimateFilter } from './filters.ts';

/** A key that is this close to unique on either side gives a selectivity that Doris trusts. */
const NEARLY_UNIQUE = 0.9;
const UNTRUSTED_KEY_SHARE = 0.9;
const MIN_ANTI_SHARE = 0.3;
const MIN_UNKNOWN_SEMI_SHARE = 0.5;
const MIN_PADDED_SHARE = 0.1;

type Join = Pick<JoinNode, 'joinKind' | 'keys' | 'conditions' | 'mark'>;
type KeyPair = readonly [left: ColumnEstimate, right: ColumnEstimate];

function matchedRows(left: Estimate, right: Estimate, pairs: readonly KeyPair[]): number {
  const [leftRows, rightRows] = [left.rows || 1, right.rows || 1];
  const [trusted, others] = split(
    pairs,
    ([a, b]) => a.distinct / leftRows > NEARLY_UNIQUE || b.distinct / rightRows > NEARLY_UNIQUE,
  );
  if (trusted.length === 0) {
    const fanOuts = others.map(([a, b]) => {
      const shared = Math.min(a.distinct, b.distinct);
      return (Math.min(leftRows, rightRows) * shared) / ((a.distinct || 1) * (b.distinct || 1));
    });
    return Math.max(1, Math.max(left.rows, right.rows) * Math.min(...fanOuts));
  }
  // Keys are not independent: each further one counts for the square root of what the one before it would.
  const shares = trusted.map(([a, b]) => equalShare(a, b)).sort((a, b) => a - b);
  const share = shares.reduce((all, one, index) => all * one ** (1 / 2 ** index), 1);
  return Math.max(1, Math.max(1, left.rows) * Math.max(1, right.rows) * share) * UNTRUSTED_KEY_SHARE ** others.length;
}

/** A semi join keeps as many rows as the other side has kept of its own keys, however those compare. */
function filteredRows(own: Estimate, otherKeys: readonly ColumnEstimate[], isAnti: boolean): number {
  const shares = otherKeys.map(({ distinct, originalDistinct }) => {
    const matched = distinct / (originalDistinct || 1);
    return isAnti ? Math.max(1 - matched, MIN_ANTI_SHARE) : matched;
  });
  return Math.max(1, own.rows * Math.min(...shares));
}

export function estimateJoin(left: Estimate, right: Estimate, join: Join): Estimate {
  const { joinKind, keys, conditions } = join;
  const columns = new Map<ColumnId | string, ColumnEstimate>(left.columns);
  for (const [key, column] of right.columns) columns.set(key, column);
  const both = (rows: number): Estimate => ({ rows, columns, joinWidth: left.joinWidth + right.joinWidth });
  const pairs = keys.map((key): KeyPair => [estimateExpr(key.left, left), estimateExpr(key.right, right)]);
  const hasUnknownKey = columnsOf(keys.flatMap((key) => [key.left, key.right])).some(
    ({ id }) => (columns.get(id) ?? UNKNOWN).isUnknown,
  );

  const inner = (): Estimate => {
    if (hasUnknownKey) return both(Math.max(1, left.rows, right.rows));
    const rows = keys.length > 0 ? matchedRows(left, right, pairs) : Math.max(1, left.rows * right.rows);
    if (conditions.length === 0) return both(rows);
    const matched = estimateFilter(capped(both(rows)), conditions);
    return matched.rows > 0 ? matched : { ...matched, rows: 1 };
  };

  const semiOrAnti = (own: Estimate, other: 0 | 1): Estimate => {
    if (join.mark) return both(own.rows);
    if (hasUnknownKey) {
      const shares = pairs.map(([, { scannedRows }]) => (scannedRows > 0 ? right.rows / scannedRows : 1));
      return both(own.rows * Math.max(MIN_UNKNOWN_SEMI_SHARE, Math.min(1, ...shares)));
    }
    if (keys.length === 0) return both(Math.min(inner().rows, own.rows));
    const otherKeys = pairs.map((pair) => pair[other]);
    return both(filteredRows(own, otherKeys, joinKind.endsWith('Anti')));
  };

  const outer = (): Estimate => {
    const matched = inner().rows;
    const sides: [kept: Estimate, padded: Estimate][] = [];
    if (joinKind !== 'right') sides.push([left, right]);
    if (joinKind !== 'left') sides.push([right, left]);
    const rows = Math.max(matched, ...sides.map(([kept]) => kept.rows));
    for (const [kept, padded] of sides) {
      const padding = Math.max(kept.rows - matched, kept.rows * MIN_PADDED_SHARE);
      for (const [key, column] of padded.columns)
        columns.set(key, { ...column, nulls: padding + (column.nulls / (padded.rows || 1)) * rows });
    }
    return both(rows);
  };

  const isOuter = joinKind === 'left' || joinKind === 'right' || joinKind === 'full';
  const joined = capped(
    !emitsRight(joinKind)
      ? semiOrAnti(left, 1)
      : !emitsLeft(joinKind)
        ? semiOrAnti(right, 0)
        : isOuter
          ? outer()
          : inner(),
  );
  return joinKind === 'full' || join.mark ? joined : withMatchedKeys(joined, join);
}

/** The key of a side whose rows must match has no more values than its partner. */
function withMatchedKeys(joined: Estimate, { joinKind, keys }: Join): Estimate {
  const columns = new Map(joined.columns);
  const narrowsLeft = joinKind === 'inner' || joinKind === 'right' || !emitsRight(joinKind);
  const narrowsRight = joinKind === 'inner' || !narrowsLeft;
  const narrow = (expr: Expr, { left, right }: JoinKey): void => {
    const distinct = Math.min(estimateExpr(left, joined).distinct, estimateExpr(right, joined).distinct);
    columns.set(keyOf(expr), { ...estimateExpr(expr, joined), distinct });
  };
  for (const key of keys) {
    if (narrowsLeft) narrow(key.left, key);
    if (narrowsRight) narrow(key.right, key);
  }
  return { ...joined, columns };
}
