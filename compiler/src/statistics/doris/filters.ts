/** The rows that a predicate leaves, and what is then known of the columns that it reads (Doris's FilterEstimation). */
import { type Call, columnsOf, type Expr, isCall } from '#shared/plan/expr';
import { distinctExprs } from '../../logical/expressions.ts';
import {
  areUnknown,
  type ColumnEstimate,
  capped,
  type Estimate,
  hasBounds,
  isScalable,
  withColumns,
} from './estimate.ts';
import { estimateExpr } from './expressions.ts';
import { boundsOfOr } from './or-bounds.ts';
import { intersection, shareWithin, union } from './ranges.ts';

const DEFAULT_SHARE = 0.5;
const MIN_RANGE_SHARE = 0.0016;
const IN_SHARE = 1 / 3;
const LIKE_SHARE = 0.2;
const NULL_SHARE = 0.005;

const keeping = (input: Estimate, share: number): Estimate => ({ ...input, rows: input.rows * Math.min(1, share) });

function notNullShare({ nulls, distinct }: ColumnEstimate, rows: number): number {
  return rows <= 1 ? 1 : 1 - Math.max(0, Math.min(nulls, rows - distinct)) / rows;
}

/** Keeps a share of the rows in which the subject is not NULL. */
function narrowed(input: Estimate, subject: Expr, share: number, after: ColumnEstimate): Estimate {
  const kept = keeping(input, share * notNullShare(estimateExpr(subject, input), input.rows));
  return withColumns(kept, [[subject, after]]);
}

function equalToConstant(input: Estimate, subject: Expr, constant: ColumnEstimate): Estimate {
  const { min, max, distinct } = estimateExpr(subject, input);
  const isOutside = !constant.isUnknown && (constant.max > max || constant.max < min);
  const share = isOutside ? 0 : distinct >= 1 ? 1 / distinct : DEFAULT_SHARE;
  return capped(narrowed(input, subject, share, constant), input.rows);
}

function beyondConstant(input: Estimate, subject: Expr, operator: string, bound: number): Estimate {
  const before = estimateExpr(subject, input);
  const [isUpper, isInclusive] = [operator.startsWith('<'), operator.endsWith('=')];
  // How far the bound lies inside the column's values, from the end that is kept and from the other.
  const [fromKept, fromDropped] = isUpper
    ? [bound - before.min, before.max - bound]
    : [before.max - bound, bound - before.min];
  const keepsNone = isInclusive ? fromKept < 0 : fromKept <= 0;
  const keepsAll = isInclusive ? fromDropped <= 0 : fromDropped < 0;
  const isMeasurable = isScalable(subject.type) && hasBounds(before);
  const part = fromKept === 0 ? 1 / before.distinct : fromKept / (before.max - before.min);
  const share = keepsNone ? 0 : keepsAll ? 1 : isMeasurable ? part : DEFAULT_SHARE;
  const bounds = keepsAll ? {} : isUpper ? { max: bound } : { min: bound };
  const after = { ...before, ...bounds, distinct: before.distinct * share, nulls: 0 };
  return capped(narrowed(input, subject, share > 0 ? Math.max(share, MIN_RANGE_SHARE) : 0, after), input.rows);
}

/** The share of pairs of rows in which two columns are equal. */
export const equalShare = (a: ColumnEstimate, b: ColumnEstimate): number =>
  Math.min(1, 1 / (Math.max(a.distinct, b.distinct) || 1));

function equalColumns(input: Estimate, [left, right]: readonly [Expr, Expr], keepsNulls: boolean): Estimate {
  const [a, b] = [estimateExpr(left, input), estimateExpr(right, input)];
  const range =
    isScalable(left.type) && hasBounds(a) && hasBounds(b)
      ? intersection(a, b)
      : { distinct: Math.min(a.distinct, b.distinct) };
  const nulls = keepsNulls ? Math.min(a.nulls, b.nulls) : 0;
  const after = { ...a, ...range, nulls };
  return withColumns({ ...input, rows: input.rows * equalShare(a, b) + nulls }, [
    [left, after],
    [right, { ...after, bytes: b.bytes }],
  ]);
}

function lessThanColumn(input: Estimate, lower: Expr, higher: Expr): Estimate {
  const [a, b] = [estimateExpr(lower, input), estimateExpr(higher, input)];
  if (!isScalable(lower.type) || !hasBounds(a) || !hasBounds(b)) {
    const halved = (column: ColumnEstimate): ColumnEstimate => ({
      ...column,
      nulls: 0,
      distinct: Math.max(1, column.distinct * DEFAULT_SHARE),
    });
    return withColumns(keeping(input, DEFAULT_SHARE), [
      [lower, halved(a)],
      [higher, halved(b)],
    ]);
  }
  if (a.max < b.min) return { ...input, rows: input.rows - Math.max(a.nulls, b.nulls) };
  const [overlapOfA, overlapOfB] = [shareWithin(a, b), shareWithin(b, a)];
  if (overlapOfA === 0) return keeping(input, 0);
  const alwaysLower = a.min < b.min ? shareWithin(a, { ...a, max: b.min }) : 0;
  const alwaysHigher = a.max < b.max ? shareWithin(b, { ...b, min: a.max }) : 0;
  return withColumns(keeping(input, alwaysLower + overlapOfA * (overlapOfB * DEFAULT_SHARE + alwaysHigher)), [
    [lower, { ...a, max: Math.min(a.max, b.max), distinct: a.distinct * (alwaysLower + overlapOfA), nulls: 0 }],
    [higher, { ...b, min: Math.max(a.min, b.min), distinct: b.distinct * (alwaysHigher + overlapOfB), nulls: 0 }],
  ]);
}

const isConstant = (expr: Expr): boolean => columnsOf([expr]).length === 0;

/** The binder has put a constant on the right. */
function compared(input: Estimate, { name, args }: Call): Estimate {
  const [left, right] = args as [Expr, Expr];
  const isEquality = name === '=' || name === '<=>';
  if (!isConstant(right)) {
    if (isEquality) return equalColumns(input, [left, right], name === '<=>');
    return name.startsWith('<') ? lessThanColumn(input, left, right) : lessThanColumn(input, right, left);
  }
  const constant = estimateExpr(right, input);
  if (estimateExpr(left, input).isUnknown) return keeping(input, DEFAULT_SHARE);
  if (isEquality) return equalToConstant(input, left, constant);
  return constant.isUnknown ? keeping(input, DEFAULT_SHARE) : beyondConstant(input, left, name, constant.max);
}

function amongOptions(input: Estimate, [subject, ...listed]: readonly Expr[]): Estimate {
  const options = distinctExprs(listed);
  const before = estimateExpr(subject!, input);
  if (before.isUnknown || (subject!.kind === 'call' && subject!.name !== '$cast')) return keeping(input, IN_SHARE);
  if (!hasBounds(before)) {
    const after = { ...before, nulls: 0, distinct: Math.min(options.length, before.originalDistinct) };
    return narrowed(input, subject!, Math.min(1, options.length / before.originalDistinct), after);
  }
  const literals = options.filter(({ kind }) => kind === 'literal');
  const inside = literals
    .map((option) => estimateExpr(option, input).max)
    .filter((position) => position >= before.min && position <= before.max)
    .sort((a, b) => a - b);
  const distinct = Math.min(before.distinct, inside.length + options.length - literals.length);
  const bounds = literals.length === options.length && inside.length > 0 && { min: inside[0], max: inside.at(-1) };
  return narrowed(input, subject!, distinct / (before.distinct || 1), { ...before, ...bounds, distinct, nulls: 0 });
}

function nullsOf(input: Estimate, subject: Expr): Estimate {
  const before = estimateExpr(subject, input);
  if (before.isUnknown) return keeping(input, NULL_SHARE);
  const counted = Math.min(before.nulls, input.rows);
  // A count of NULLs is trusted only for a column that nothing has filtered or joined yet.
  const isTrusted = subject.kind === 'column' && Math.abs(before.distinct - before.originalDistinct) < 0.01;
  const half = input.rows * DEFAULT_SHARE;
  const rows = isTrusted ? counted : Math.max(counted, half * NULL_SHARE, Math.min(1, half));
  return withColumns({ ...input, rows }, [
    [subject, { ...before, nulls: rows, distinct: 0, min: -Infinity, max: Infinity }],
  ]);
}

function matching(input: Estimate, subject: Expr): Estimate {
  const before = estimateExpr(subject, input);
  const after = { ...before, distinct: before.distinct * LIKE_SHARE, nulls: 0 };
  return withColumns(keeping(input, LIKE_SHARE), subject.kind === 'column' ? [[subject, after]] : []);
}

function complement(input: Estimate, negated: Expr): Estimate {
  const read = columnsOf([negated]);
  if (areUnknown(input, read)) return input;
  const dropped = capped(filtered(input, negated));
  const subjects = isCall(negated, '=', '<=>', '$in', 'like', 'isnull')
    ? negated.args.filter(({ kind }) => kind === 'column')
    : [];
  const isNullTest = isCall(negated, 'isnull');
  const nulls = subjects.length === 1 && read.length === 1 && !isNullTest ? estimateExpr(read[0]!, input).nulls : 0;
  return withColumns(
    { ...input, rows: Math.max(1, input.rows - dropped.rows - nulls) },
    subjects.map((subject) => {
      const before = estimateExpr(subject, input);
      const distinct = Math.max(1, before.distinct - (isNullTest ? 0 : estimateExpr(subject, dropped).distinct));
      return [subject, { ...before, distinct, nulls: 0 }];
    }),
  );
}

/** The columns that a branch of an OR pins to values, as opposed to a range. */
const pinnedBy = (branch: Expr): Expr[] =>
  isCall(branch, '=', '<=>', '$in', 'like', 'isnull') ? branch.args.filter(({ kind }) => kind === 'column') : [];

function anyOf(input: Estimate, branches: readonly Expr[]): Estimate {
  const alone = (branch: Expr): Estimate => capped(filtered(input, branch), input.rows);
  const seen = new Set(columnsOf([branches[0]!]).map(({ id }) => id));
  let sofar = alone(branches[0]!);
  for (const branch of branches.slice(1)) {
    const next = alone(branch);
    const inBoth = Math.min(sofar.rows, filtered(sofar, branch).rows);
    const united = pinnedBy(branch)
      .filter((column) => column.kind === 'column' && seen.has(column.id))
      .map((column): [Expr, ColumnEstimate] => {
        const [a, b] = [estimateExpr(column, sofar), estimateExpr(column, next)];
        return [column, { ...estimateExpr(column, input), ...union(a, b), nulls: Math.max(a.nulls, b.nulls) }];
      });
    sofar = withColumns({ ...input, rows: sofar.rows + next.rows - inBoth }, united);
    for (const { id } of columnsOf([branch])) seen.add(id);
  }
  return sofar;
}

function filtered(input: Estimate, predicate: Expr): Estimate {
  if (predicate.kind !== 'call') return keeping(input, DEFAULT_SHARE);
  const { name, args } = predicate;
  switch (name) {
    case '$and':
      return estimateFilter(input, args);
    case '$or':
      return anyOf(input, args);
    case '$not':
      return complement(input, args[0]!);
    case '!=':
      return complement(input, { ...predicate, name: '=' });
    case '=':
    case '<=>':
    case '<':
    case '<=':
    case '>':
    case '>=':
      return compared(input, predicate);
    case '$in':
      return amongOptions(input, args);
    case 'isnull':
      return nullsOf(input, args[0]!);
    case 'like':
      return matching(input, args[0]!);
    default:
      return keeping(input, DEFAULT_SHARE);
  }
}

/** Each conjunct is applied to what those before it have left. */
export const estimateFilter = (input: Estimate, conjuncts: readonly Expr[]): Estimate =>
  [...conjuncts.flatMap(boundsOfOr), ...conjuncts].reduce(
    (before, conjunct) => capped(filtered(before, conjunct)),
    input,
  );
