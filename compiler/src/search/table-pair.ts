import { comparisonType } from '#shared/functions/definition';
import { type Column, columnsOf, type Expr, isCall } from '#shared/plan/expr';
import type { Fix, JoinKey, PlanNode } from '#shared/plan/nodes';
import { inputsOf, nodesOf } from '#shared/plan/tree';
import { sameType, typeName } from '#shared/types';
import { canShareGroup } from '#shared/values/bucket-hash';
import { allTablets, type Group, replicaBackends, type Table } from '../schema/model.ts';
import type { Origin } from '../statistics/estimates.ts';
import type { Candidate } from './candidates.ts';
import { type ColumnPair, layoutFix } from './layout-fix.ts';
import type { Planning } from './planning.ts';

/** From the most basic obstacle to the slightest. Of several pairs of tables, the one that gets furthest is named. */
export const CAUSES = [
  'random',
  'no-group',
  'different-groups',
  'missing-column',
  'crosswise',
  'expression',
  'unstable',
  'padded',
  'moved',
] as const;

interface Obstacle {
  readonly cause: (typeof CAUSES)[number];
  readonly message: string;
  /** Left out when a change of layout is the cure. */
  readonly advice?: () => string;
}

export type Side = Pick<Origin, 'table' | 'scan'>;

export const advise = (advice: string): Fix => ({ advice, statements: [] });
export const nameOf = ({ table, position }: Pick<Origin, 'table' | 'position'>): string =>
  `${table.name}.${table.columns[position]!.name}`;

/** Where another of `sides` reads a table of the same name, the alias tells them apart, or else the side's place. */
export function nameAmong(sides: readonly Side[], origin: Origin): string {
  const { table, scan, position } = origin;
  const aliasOf = (side: Side): string => side.scan.alias ?? side.table.name;
  const namesakes = sides.filter((side) => side.table.name === table.name);
  if (namesakes.length < 2) return nameOf(origin);
  const column = table.columns[position]!.name;
  if (new Set(namesakes.map(aliasOf)).size === namesakes.length) return `${aliasOf(origin)}.${column}`;
  return `${table.name}.${column} (use ${1 + namesakes.findIndex((side) => side.scan.columns === scan.columns)} of the table)`;
}

/** A group is also unstable with every backend alive, such as while a new member's buckets move into place. */
function stabilityAdvice({ catalog, isAlive }: Planning, group: Group): string {
  const holdsReplica = (id: number): boolean =>
    group.sequence.some((backendIds) => backendIds.includes(id)) ||
    allTablets(catalog.membersOf(group)).some((tablet) => replicaBackends(tablet).includes(id));
  const deadIds = catalog.knownBackends().flatMap(({ id }) => (!isAlive(id) && holdsReplica(id) ? [id] : []));
  const waiting = `wait until SHOW PROC '/colocation_group' shows IsStable true for ${group.name}`;
  return deadIds.length === 0 ? waiting : `restart backend ${deadIds.join(' and backend ')}, and ${waiting}`;
}

function groupObstacle({ catalog }: Planning, a: Table, b: Table): Obstacle | undefined {
  const random = [a, b].find((table) => table.bucketColumns.length === 0);
  if (random) return { cause: 'random', message: `${random.name} has RANDOM distribution` };
  const [first, second] = [catalog.groupOf(a), catalog.groupOf(b)];
  if (first && second) {
    return first === second
      ? undefined
      : {
          cause: 'different-groups',
          message: `the tables are in different groups: ${a.name} in ${first.name}, ${b.name} in ${second.name}`,
        };
  }
  if (a === b) return undefined;
  const message =
    first || second
      ? `${first ? b.name : a.name} is in no colocation group`
      : `${a.name} and ${b.name} are in no colocation group`;
  return { cause: 'no-group', message };
}

/** The nodes from `root` down to the scan. */
function pathTo(root: PlanNode, scan: Side['scan']): PlanNode[] {
  if (root.kind === 'scan') return root.columns === scan.columns ? [root] : [];
  const below = inputsOf(root).flatMap((input) => pathTo(input, scan));
  return below.length > 0 ? [root, ...below] : [];
}

/** What the first exchange above a table's scan is for, and how to do without it. */
function earlierExchange(input: PlanNode, { table, scan }: Side): { purpose: string; cure: string } | undefined {
  const path = pathTo(input, scan);
  const at = path.findLastIndex((node) => node.kind === 'exchange');
  if (at < 0) return undefined;
  const keys = table.bucketColumns.map((position) => table.columns[position]!.name).join(', ');
  const later = (what: string): string => `apply the ${what} after this join`;
  switch (path[at - 1]?.kind) {
    case 'join':
      return {
        purpose: 'another join',
        cure: `make this join the first one of ${table.name} (the hint ORDERED keeps the written order), or write the other as ${table.name} JOIN [broadcast] ...`,
      };
    case 'window':
      return { purpose: 'a window', cure: `add ${keys} to its PARTITION BY, or ${later('window')}` };
    case 'aggregate':
      return { purpose: 'an aggregate', cure: `add ${keys} to its GROUP BY, or ${later('aggregate')}` };
    default:
      return {
        purpose: 'ORDER BY or LIMIT',
        cure: `${later('ORDER BY or LIMIT')}, or leave it, since a LIMIT lets few rows move`,
      };
  }
}

/** One table from each input of a join, and the join's keys between them. */
export class TablePair {
  readonly #planning: Planning;
  readonly #sides: readonly [Side, Side];
  readonly #inputs: readonly [Candidate, Candidate];
  /** The keys that read one column of each table. `isPlain` allows the cast that their types call for. */
  readonly #links: {
    readonly key: JoinKey;
    readonly left: Origin;
    readonly right: Origin;
    readonly isPlain: boolean;
  }[];

  constructor(
    planning: Planning,
    keys: readonly JoinKey[],
    sides: readonly [Side, Side],
    inputs: readonly [Candidate, Candidate],
  ) {
    this.#planning = planning;
    this.#sides = sides;
    this.#inputs = inputs;
    const originsIn = (expr: Expr, { scan }: Side): Origin[] =>
      columnsOf([expr]).flatMap((column) => {
        const origin = planning.estimator.originOf(column);
        return origin?.scan === scan ? [origin] : [];
      });
    this.#links = keys.flatMap((key) => {
      const [a, b] = [key.left, key.right].map((expr) =>
        isCall(expr, '$cast', '$exact_cast', '$number_key') ? expr.args[0]! : expr,
      ) as [Expr, Expr];
      const isPlain =
        a.kind === 'column' &&
        b.kind === 'column' &&
        ((a === key.left && b === key.right) ||
          isCall(key.left, '$number_key') ||
          sameType(key.left.type, comparisonType(a.type, b.type)));
      return originsIn(key.left, sides[0]).flatMap((left) =>
        originsIn(key.right, sides[1]).map((right) => ({ key, left, right, isPlain })),
      );
    });
  }

  obstacle(): Obstacle {
    const [a, b] = this.#sides;
    const ofGroups = groupObstacle(this.#planning, a.table, b.table);
    const ofTypes = this.#typeObstacle();
    if (ofTypes && ofGroups) return { ...ofGroups, message: `${ofGroups.message}, and ${ofTypes.message}` };
    return ofTypes ?? ofGroups ?? this.#keyObstacle() ?? this.#placeObstacle();
  }

  /** Changes of the query that a layout needs, then the layout's own. */
  layoutSteps({ cause }: Obstacle): Fix[] {
    const plain = this.#links.filter((link) => link.isPlain);
    const links = plain.length > 0 && cause !== 'expression' ? plain : this.#links;
    const wanted = links
      .filter((link) => !link.isPlain)
      .map(({ left, right }) => `${this.#nameOf(left)} = ${this.#nameOf(right)}`);
    const pairs = links.map(({ left, right }): ColumnPair => [left.position, right.position]);
    const rewrite = `join on the plain columns, ${wanted.join(' AND ')}; if the expression matters, store its result in the column`;
    const layout = layoutFix(this.#planning, [this.#sides[0].table, this.#sides[1].table], pairs);
    const lacking = cause === 'missing-column' ? this.#lackingEqualities() : undefined;
    const addition = `add ${lacking} to the condition, if the rows that you mean to pair agree on that too (other pairs drop out)`;
    return [
      ...(lacking ? [advise(addition)] : []),
      ...(wanted.length > 0 ? [{ ...advise(rewrite), needsQueryChange: true }] : []),
      lacking && wanted.length === 0 ? { ...layout, advice: `otherwise ${layout.advice}` } : layout,
    ];
  }

  #nameOf(origin: Origin): string {
    return nameAmong(this.#sides, origin);
  }

  #bucketName(side: Side, index: number): string {
    return this.#nameOf({ ...side, position: side.table.bucketColumns[index]! });
  }

  #bucketEquality(index: number): string {
    return this.#sides.map((side) => this.#bucketName(side, index)).join(' = ');
  }

  /** For a join on only some of the bucket columns, which may have forgotten the others. */
  #lackingEqualities(): string | undefined {
    const [a, b] = this.#sides.map(({ table }) => table.bucketColumns);
    const lacking = [...a!.keys()].filter((index) => !this.#bucketLinks(index, index).some((link) => link.isPlain));
    const isFree = (index: number): boolean =>
      !this.#links.some(({ left, right }) => left.position === a![index] || right.position === b![index]);
    return lacking.length < a!.length && lacking.every(isFree)
      ? lacking.map((index) => this.#bucketEquality(index)).join(' AND ')
      : undefined;
  }

  #typeObstacle(): Obstacle | undefined {
    const typeOf = ({ table, position }: Origin) => table.columns[position]!.type;
    const differing = this.#links.filter(({ left, right }) => !canShareGroup(typeOf(left), typeOf(right)));
    if (differing.length < this.#links.length) return undefined;
    const { left, right, key } = differing[0]!;
    const types = `${nameOf(left)} is ${typeName(typeOf(left))} and ${nameOf(right)} is ${typeName(typeOf(right))}`;
    const isCast = key.left.kind !== 'column' || key.right.kind !== 'column';
    return {
      cause: 'expression',
      message: `${isCast ? 'a cast or an expression hides the key' : 'one group cannot hold both types'}: ${types}`,
    };
  }

  #bucketLinks(leftIndex: number, rightIndex: number) {
    const [a, b] = this.#sides;
    return this.#links.filter(
      ({ left, right }) =>
        left.position === a.table.bucketColumns[leftIndex] && right.position === b.table.bucketColumns[rightIndex],
    );
  }

  #keyObstacle(): Obstacle | undefined {
    const [a, b] = this.#sides;
    const nameAt = (side: Side, index: number): string => this.#bucketName(side, index);
    const isAcrossColumns =
      a.table === b.table && this.#links.every(({ left, right }) => left.position !== right.position);
    for (const index of a.table.bucketColumns.keys()) {
      const wanted = this.#bucketEquality(index);
      const links = this.#bucketLinks(index, index);
      if (links.some(({ key }) => key.left.kind === 'column' && key.right.kind === 'column')) continue;
      if (links.length > 0)
        return {
          cause: 'expression',
          message: `a cast or an expression hides a bucket column; the condition needs a plain ${wanted}`,
        };
      const crossed = [...b.table.bucketColumns.keys()].find((other) => this.#bucketLinks(index, other).length > 0);
      if (crossed === undefined && isAcrossColumns) {
        const { left, right } = this.#links[0]!;
        return {
          cause: 'missing-column',
          message: `${a.table.name} is joined to itself on different columns, ${this.#nameOf(left)} = ${this.#nameOf(right)}, and one table has only one bucket key`,
        };
      }
      if (crossed === undefined)
        return {
          cause: 'missing-column',
          message: `the condition does not cover every bucket column: it lacks ${wanted}`,
        };
      return {
        cause: 'crosswise',
        message: `bucket columns are paired crosswise: ${nameAt(a, index)} meets ${nameAt(b, crossed)}, where its partner is ${nameAt(b, index)}`,
      };
    }
    return undefined;
  }

  /** The keys are right, so what is in the way is where the rows are. */
  #placeObstacle(): Obstacle {
    const { table } = this.#sides[0];
    const group = this.#planning.catalog.groupOf(table);
    if (!group)
      return {
        cause: 'no-group',
        message: `${table.name} is in no colocation group, and the two sides do not read the same single partition`,
      };
    const instability = this.#planning.instabilityOf(group);
    if (instability !== undefined)
      return {
        cause: 'unstable',
        message: `group ${group.name} is unstable: ${instability}`,
        advice: () => stabilityAdvice(this.#planning, group),
      };

    const keys = [...table.bucketColumns.keys()].map((index) => this.#bucketLinks(index, index)[0]!.key);
    const padded = this.#inputs.flatMap((input) => input.padded);
    const paddedKey = columnsOf(keys.flatMap((key) => [key.left, key.right])).find(({ id }) => padded.includes(id));
    if (paddedKey)
      return {
        cause: 'padded',
        message: `an outer join pads ${paddedKey.name} with NULLs in every bucket`,
        advice: () => this.#unpadding(keys, padded),
      };
    for (const [index, side] of this.#sides.entries()) {
      const exchange = earlierExchange(this.#inputs[index]!.node, side);
      if (exchange)
        return {
          cause: 'moved',
          message: `an earlier exchange has moved the rows of ${side.table.name} away from their buckets, for ${exchange.purpose}`,
          advice: () => exchange.cure,
        };
    }
    return {
      cause: 'moved',
      message: 'an earlier exchange has moved the rows away from their buckets',
      advice: () => `join ${table.name} to ${this.#sides[1].table.name} before anything else is done to either`,
    };
  }

  /** Where a padded key is not NULL it equals the key that its outer join kept, so that one can be asked for too. */
  #unpadding(keys: readonly JoinKey[], padded: readonly number[]): string {
    const originOf = (expr: Expr): Origin | undefined =>
      expr.kind === 'column' ? this.#planning.estimator.originOf(expr) : undefined;
    const keptFor = (column: Column, input: Candidate): Origin | undefined => {
      if (!padded.includes(column.id)) return originOf(column);
      const pairs = nodesOf(input.node).flatMap((node) => {
        if (node.kind !== 'join' || (node.joinKind !== 'left' && node.joinKind !== 'right')) return [];
        return node.keys.map(({ left, right }) => (node.joinKind === 'left' ? [left, right] : [right, left]));
      });
      const [kept] = pairs.find(([, other]) => originOf(other!) === originOf(column)) ?? [];
      return kept?.kind === 'column' && originOf(kept) !== originOf(column) ? keptFor(kept, input) : undefined;
    };
    const equalities = keys.map(({ left, right, nullSafe }) => {
      const [a, b] = [keptFor(left as Column, this.#inputs[0]), keptFor(right as Column, this.#inputs[1])];
      return a && b && !nullSafe ? `${nameAmong([a, b], a)} = ${nameAmong([a, b], b)}` : undefined;
    });
    const [a, b] = this.#sides.map(({ table }) => table.name);
    return equalities.includes(undefined)
      ? `join ${a} to ${b} before the outer join, if that gives the answer you need`
      : `add ${equalities.join(' AND ')} to the condition: the outer join keeps those columns, and the answer stays the same`;
  }
}
