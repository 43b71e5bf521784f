/** The rows that a join gives. Each side's keys count as drawn by chance from the values that the two can share. */
import { partitionPredicates } from '#compiler/logical/prune-tablets';
import { groupBy } from '#shared/collections';
import { type ColumnId, type Expr, exprKey } from '#shared/plan/expr';
import { emitsLeft, emitsRight, keepsUnmatchedLeft, keepsUnmatchedRight } from '#shared/plan/join-kinds';
import type { JoinKey, JoinNode } from '#shared/plan/nodes';
import { allOf } from './filters.ts';
import { isScaled, type Knowledge } from './knowledge.ts';
import { guessesAt, type Relation, type Values, valuesOf, withRows, withValues } from './relation.ts';
import { scanned, wholeTable } from './scans.ts';

/** Some rows find no partner, however well the statistics fit. */
const LEAST_UNMATCHED_SHARE = 0.05;

/** Added to a count and to what was expected of it, so that a handful of rows changes little. */
const PRIOR_ROWS = 3;

/** Counts of distinct values are estimates, so a key's may be a little under its table's rows. */
export const UNIQUE_SHARE = 0.9;

/** How two columns meet. */
interface Meeting {
  /** For each side, the share of its rows, and of its values, that lies where the other has values too. */
  readonly shares: readonly [number, number];
  /** How many values there are in that range. */
  readonly domain: number;
}

function overlapShare(own: Values, other: Values): number {
  const [min, max] = [Math.max(own.min!, other.min!), Math.min(own.max!, other.max!)];
  if (Number.isNaN(min + max)) return 1;
  if (max < min) return own.hasExactBounds && other.hasExactBounds ? 0 : 1;
  return Math.max(1 / Math.max(1, own.domain), own.max! > own.min! ? (max - min) / (own.max! - own.min!) : 1);
}

/** A predicate as it would read on any table with columns of these names. */
const wordingOf = (expr: Expr): string =>
  expr.kind === 'call'
    ? `${expr.name}(${expr.args.map(wordingOf)})`
    : expr.kind === 'column'
      ? expr.name.toLowerCase()
      : exprKey(expr);

/**
 * An order's items have its day. So if the key is unique in one table and both have the same filter on their partition
 * columns, the two sides draw their keys from that share of the values.
 */
function sameSliceShare({ origin: a }: Values, { origin: b }: Values, knowledge: Knowledge): number {
  if (!a || !b || [a, b].some(({ table, scan }) => table.partitionColumns.length * scan.predicates.length === 0))
    return 1;
  const [owner, other] = knowledge.of(a.table).rows <= knowledge.of(b.table).rows ? [a, b] : [b, a];
  const { table, scan, position } = owner;
  const known = knowledge.of(table);
  if (owner.isGuessed || known.columns[position]!.distinct! < known.rows * UNIQUE_SHARE) return 1;
  const theirs = new Set(other.scan.predicates.map(wordingOf));
  const shared = partitionPredicates(table, scan).filter((one) => theirs.has(wordingOf(one)));
  return shared.length > 0 ? allOf(shared, wholeTable(scan, table, known)).share : 1;
}

function meetingOf(a: Values, b: Values, knowledge: Knowledge): Meeting {
  const overlaps = [overlapShare(a, b), overlapShare(b, a)] as const;
  // A calendar has far more days than the facts, and a filter that leaves few of them asks for days that have facts.
  const shareOf = (values: Values, overlap: number): number =>
    (!values.hasExactBounds && values.distinct <= values.domain * overlap ? 1 : overlap) * (1 - values.nullShare);
  return {
    shares: [shareOf(a, overlaps[0]), shareOf(b, overlaps[1])],
    domain: Math.max(1, Math.max(a.domain * overlaps[0], b.domain * overlaps[1]) * sameSliceShare(a, b, knowledge)),
  };
}

/**
 * Facts are not spread evenly over a dimension: November has more sales than May. This is how many more rows of a sample
 * refer to what a filter leaves of the dimension than its share of the keys would suggest.
 */
function popularityOf({ origin: reference }: Values, { origin: key }: Values, knowledge: Knowledge): number {
  if (!reference || !key || !knowledge.sample || key.scan.predicates.length === 0) return 1;
  const [facts, dimension] = [knowledge.of(reference.table), knowledge.of(key.table)];
  const isKey = dimension.columns[key.position]?.distinct === dimension.rows;
  if (!facts.sampleRows || isScaled(dimension) || !isKey || facts.rows <= dimension.rows) return 1;
  const counted = knowledge.sample.referringRows(reference, key);
  if (counted === undefined) return 1;
  const all = valuesOf(reference.scan.columns[reference.position]!, wholeTable(reference.scan, reference.table, facts));
  const kept = valuesOf(key.scan.columns[key.position]!, scanned(key.scan, key.table, knowledge));
  return (counted + PRIOR_ROWS) / (facts.sampleRows * evenShare(all, kept, knowledge) + PRIOR_ROWS);
}

/** The share of the rows with `probe`'s values that find theirs among `build`'s. */
export const matchedShare = (probe: Values, build: Values, knowledge: Knowledge): number =>
  Math.min(1, evenShare(probe, build, knowledge) * popularityOf(probe, build, knowledge));

function evenShare(probe: Values, build: Values, knowledge: Knowledge): number {
  const { shares, domain } = meetingOf(probe, build, knowledge);
  return shares[0] * Math.min(1, (build.distinct * shares[1]) / domain);
}

interface KeyPair {
  readonly key: JoinKey;
  readonly left: Values;
  readonly right: Values;
  readonly meeting: Meeting;
}

/** The share of a stored column's values that filters on that column have left. */
function keptShare({ origin, domain }: Values, knowledge: Knowledge): number {
  const known = origin && knowledge.of(origin.table);
  const stored = known && Math.min(known.rows, known.columns[origin.position]?.distinct ?? 0);
  return stored && origin.scan.predicates.length > 0 ? Math.min(1, domain / stored) : 1;
}

/** The share of all pairs of rows whose keys match. Several keys between the same two tables act as one. */
function pairShare(pairs: readonly KeyPair[], knowledge: Knowledge): number {
  const scans = groupBy(pairs, (pair) => {
    const [left, right] = [pair.left.origin, pair.right.origin];
    return left && right ? `${left.scan.columns[0]!.id} ${right.scan.columns[0]!.id}` : pair;
  });
  return [...scans.values()].reduce((share, own) => {
    const { left, right } = own[0]!;
    const tableRows = [left, right].map(({ origin }) => (origin ? knowledge.of(origin.table).rows : Infinity));
    const domains = own.map(({ meeting }) => meeting.domain);
    const combinations = domains.reduce((a, b) => a * b);
    const owned = ownerRows(own, tableRows);
    // Two tables that are joined on several columns share far fewer combinations than the columns could make.
    const whole = Math.max(...domains, Math.min(combinations, owned));
    // If both are cut down to one day of a key (id, day), so are those combinations.
    const kept = own.reduce(
      (part, pair) => part * Math.max(keptShare(pair.left, knowledge), keptShare(pair.right, knowledge)),
      1,
    );
    const domain = own.length > 1 ? Math.min(whole, Math.max(1, Math.max(...domains, owned) * kept)) : whole;
    const popularity = own.length > 1 ? 1 : popularityOf(left, right, knowledge) * popularityOf(right, left, knowledge);
    return (
      (share * popularity * own.reduce((part, { meeting }) => part * meeting.shares[0] * meeting.shares[1], 1)) / domain
    );
  }, 1);
}

/** The rows of the table whose key the columns are. That is the smaller one, unless it lacks values that the larger has. */
function ownerRows(pairs: readonly KeyPair[], [leftRows, rightRows]: readonly number[]): number {
  const isLeftSmaller = leftRows! <= rightRows!;
  const lacksValues = pairs.some(({ left, right }) =>
    isLeftSmaller ? left.domain < right.domain * 0.9 : right.domain < left.domain * 0.9,
  );
  return (lacksValues ? Math.max : Math.min)(leftRows!, rightRows!);
}

export function joined(node: JoinNode, left: Relation, right: Relation, knowledge: Knowledge): Relation {
  const { joinKind, keys, conditions } = node;
  const pairs = keys.map((key): KeyPair => {
    const sides = [valuesOf(key.left, left), valuesOf(key.right, right)] as const;
    const [a, b] = key.nullSafe ? sides.map((values) => ({ ...values, nullShare: 0 })) : sides;
    return { key, left: a!, right: b!, meeting: meetingOf(a!, b!, knowledge) };
  });
  const both = { rows: left.rows * right.rows, columns: new Map([...left.columns, ...right.columns]), guesses: [] };
  const other = allOf(conditions, both);
  const pairRows = both.rows * pairShare(pairs, knowledge) * other.share;
  const matched = (own: 'left' | 'right', { rows }: Relation): number => {
    const shares = pairs.map((pair) => matchedShare(pair[own], pair[own === 'left' ? 'right' : 'left'], knowledge));
    return Math.min(pairRows, rows * Math.min(1, ...shares));
  };
  const [leftMatched, rightMatched] = [matched('left', left), matched('right', right)];
  const isAnti = joinKind.endsWith('Anti');
  const unmatched = ({ rows }: Relation, count: number): number =>
    Math.max(rows - count, isAnti ? rows * LEAST_UNMATCHED_SHARE : 0);
  const leftAlone = keepsUnmatchedLeft(joinKind) ? unmatched(left, leftMatched) : 0;
  const rightAlone = keepsUnmatchedRight(joinKind) ? unmatched(right, rightMatched) : 0;
  const leftKept = leftAlone + (isAnti ? 0 : leftMatched);
  const rightKept = rightAlone + (isAnti ? 0 : rightMatched);
  const rows = !emitsRight(joinKind) ? leftKept : !emitsLeft(joinKind) ? rightKept : pairRows + leftAlone + rightAlone;

  const guesses = [
    ...left.guesses,
    ...right.guesses,
    ...other.guesses,
    ...pairs.flatMap((pair) => [pair.left, pair.right].flatMap((values) => guessesAt(values, 'ndv'))),
  ];
  const columnsOf = (side: Relation, kept: number, paddedRows: number): [ColumnId, Values][] =>
    [...withRows(side, kept).columns].map(([id, values]) => [
      id,
      paddedRows > 0 && rows > 0
        ? { ...values, nullShare: values.nullShare + ((1 - values.nullShare) * paddedRows) / rows }
        : values,
    ]);
  const [leftColumns, rightColumns] = [columnsOf(left, leftKept, rightAlone), columnsOf(right, rightKept, leftAlone)];
  const result = { rows, columns: new Map([...leftColumns, ...rightColumns]), guesses };
  return leftAlone + rightAlone > 0
    ? result
    : withValues(
        result,
        pairs.flatMap((pair) => sharedValues(pair, rows, knowledge)),
      );
}

/** Both keys are left with the values that both had. */
function sharedValues(
  { key, left, right, meeting }: KeyPair,
  rows: number,
  knowledge: Knowledge,
): [ColumnId, Values][] {
  const distinct = Math.min(
    rows,
    left.distinct * evenShare(left, right, knowledge),
    right.distinct * evenShare(right, left, knowledge),
  );
  const [min, max] = [Math.max(left.min!, right.min!), Math.min(left.max!, right.max!)];
  const shared = { distinct, domain: meeting.domain, nullShare: 0, ...(min <= max && { min, max }) };
  return (['left', 'right'] as const).flatMap((side): [ColumnId, Values][] => {
    const expr = key[side];
    return expr.kind === 'column' ? [[expr.id, { ...(side === 'left' ? left : right), ...shared }]] : [];
  });
}
