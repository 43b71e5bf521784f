/**
 * The best estimate of each plan node's rows, before runtime filters.
 *
 * The planner has estimates of its own. Those of Doris's profile repeat Doris's mistakes, since they decide its plans.
 * These decide nothing, and use all that is known.
 */
import type { CatalogState } from '#compiler/schema/state';
import { getOrCreate, groupBy, sumOf } from '#shared/collections';
import type { Column, ColumnId } from '#shared/plan/expr';
import {
  type AggregateNode,
  isRank,
  type PlanNode,
  type RepeatNode,
  type UnionNode,
  type WindowNode,
} from '#shared/plan/nodes';
import { filtered } from './filters.ts';
import { joined, UNIQUE_SHARE } from './joins.ts';
import { isScaled, type Knowledge } from './knowledge.ts';
import {
  expectedDistinct,
  guessesAt,
  newValues,
  type Relation,
  type Values,
  valuesOf,
  withRows,
  withValues,
} from './relation.ts';
import { scanned } from './scans.ts';

const UNKNOWN_EXTERNAL_ROWS = 1000;
/** The usual exponential backoff. */
const DAMPING = 0.5;
const GENERATED_ROWS = 5;
/** A sample with this many rows for each combination has met nearly all of them. */
const ROWS_PER_COMBINATION = 4;

export class RowEstimates {
  readonly #catalog: CatalogState;
  readonly #knowledge: Knowledge;
  readonly #relations = new Map<PlanNode, Relation>();
  readonly #producers = new Map<number, PlanNode>();
  /** The columns that a grouping set may leave out, with what each set has in their place. */
  readonly #repeats = new Map<ColumnId, RepeatNode>();

  constructor(catalog: CatalogState, knowledge: Knowledge) {
    this.#catalog = catalog;
    this.#knowledge = knowledge;
  }

  of(node: PlanNode): Relation {
    return getOrCreate(this.#relations, node, () => this.#estimate(node));
  }

  producerOf(sharedId: number): PlanNode {
    return this.#producers.get(sharedId)!;
  }

  /** How many groups one of `parts` equal parts of the aggregate's input has, if the input has so many rows. */
  groupsIn(node: AggregateNode, rows: number, parts = 1): number {
    const input = this.of(node.input);
    if (node.groups.length === 0) return 1;
    const repeat = node.groups.map(({ id }) => this.#repeats.get(id)).find((one) => one !== undefined);
    if (!repeat || node.phase === 'merge') return this.#groups(node.groups, input, rows, parts);
    return sumOf(repeat.sets, (set) => {
      const exprs = node.groups.map((column) => set[repeat.added.findIndex(({ id }) => id === column.id)] ?? column);
      const columns = exprs.filter((expr) => expr.kind === 'column');
      return this.#groups(columns, this.of(repeat.input), rows / repeat.sets.length, parts);
    });
  }

  #groups(columns: readonly Column[], input: Relation, rows: number, parts: number): number {
    const bySource = groupBy(columns, (column) => valuesOf(column, input).sourceId ?? column.id);
    // A day, its month and its year have no more combinations than there are days.
    const all = [...bySource].flatMap(([id, own]) => {
      const [values, source] = [own.map((column) => valuesOf(column, input)), input.columns.get(id)];
      if (own.length === 1 || !source) return values;
      const product = values.reduce((count, { distinct }) => count * distinct, 1);
      const most = Math.max(source.distinct, ...values.map(({ distinct }) => distinct));
      const periods = Math.max(...values.map((one) => one.periods ?? Infinity));
      return [{ ...source, distinct: Math.min(product, most, periods) }];
    });
    const largest = Math.min(
      rows,
      Math.max(1, ...all.map(({ distinct }) => distinct)) * Math.min(1, rows / (input.rows || 1)),
    );
    const groups = Math.max(largest, expectedDistinct(this.#combinations(all, input), rows));
    return groups * (1 - (1 - 1 / parts) ** (rows / (groups || 1)));
  }

  /** Columns of one table cannot have more combinations than it has rows that get this far. */
  #combinations(all: readonly Values[], input: Relation): number {
    const byScan = groupBy(all, (values) => values.origin?.scan ?? values);
    return [...byScan.values()].reduce((count, own) => {
      const product = own.reduce(
        (part, { distinct, nullShare }) => part * (Math.max(1, distinct) + Math.ceil(nullShare)),
        1,
      );
      const { table, scan } = own[0]!.origin ?? {};
      if (!table || !scan || own.length === 1) return count * product;
      const known = this.#knowledge.of(table);
      const siblings = [...input.columns.values()].filter(({ origin }) => origin?.scan === scan);
      const key = siblings.find(
        ({ origin }) => (known.columns[origin!.position]?.distinct ?? 0) > known.rows * UNIQUE_SHARE,
      );
      const positions = own.map(({ origin }) => origin!.position).sort((a, b) => a - b);
      const counted = known.sampleRows ? this.#knowledge.sample?.combinations(table, scan, positions) : undefined;
      const isReliable =
        !isScaled(known) || counted! * ROWS_PER_COMBINATION <= (known.sampleRows! * this.of(scan).rows) / known.rows;
      // Columns of one table mostly depend on one another, as a brand does on its category, so each further one adds less.
      const damped = own
        .map(({ distinct }) => Math.max(1, distinct))
        .sort((a, b) => b - a)
        .reduce((part, distinct, index) => part * distinct ** (DAMPING ** index), 1);
      const most = Math.min(
        isReliable && counted ? product : damped,
        this.of(scan).rows,
        (isReliable && counted) || Infinity,
      );
      return count * Math.min(most, key?.distinct ?? Infinity);
    }, 1);
  }

  #estimate(node: PlanNode): Relation {
    const made = (columns: readonly Column[], rows: number): [ColumnId, Values][] =>
      columns.map(({ id, type }) => [id, newValues(Math.max(1, rows), type)]);
    switch (node.kind) {
      case 'scan':
        return scanned(node, this.#catalog.tables.get(node.tableId)!, this.#knowledge);
      case 'values':
        return { rows: node.rows.length, columns: new Map(made(node.output, node.rows.length)), guesses: [] };
      case 'numbers':
        return { rows: node.rowCount, columns: new Map(made(node.output, node.rowCount)), guesses: [] };
      case 'previousRound':
      case 'external': {
        const table = node.kind === 'external' ? node.name : node.recursion.name;
        const guesses = [{ statistic: 'row_count', table } as const];
        return { rows: UNKNOWN_EXTERNAL_ROWS, columns: new Map(made(node.output, UNKNOWN_EXTERNAL_ROWS)), guesses };
      }
      case 'filter':
        return filtered(this.of(node.input), node.predicates);
      case 'project': {
        const input = this.of(node.input);
        return withValues(
          input,
          node.output.map(({ id }, index) => [id, valuesOf(node.exprs[index]!, input)]),
        );
      }
      case 'join':
        return joined(node, this.of(node.left), this.of(node.right), this.#knowledge);
      case 'aggregate':
        return this.#aggregated(node);
      case 'repeat':
        return this.#repeated(node);
      case 'generate':
        return withRows(this.of(node.input), this.of(node.input).rows * GENERATED_ROWS);
      case 'sort':
      case 'limit': {
        const input = this.of(node.input);
        const most = node.kind === 'sort' ? (node.limit ?? Infinity) * (node.localSlotCount ?? 1) : node.count;
        return withRows(input, Math.min(input.rows, most));
      }
      case 'union':
        return this.#united(node);
      case 'with':
        this.#producers.set(node.sharedId, node.producer);
        return this.of(node.input);
      case 'sharedRead': {
        const producer = this.producerOf(node.sharedId);
        const made = this.of(producer);
        const columns = new Map(node.columns.map(({ id }, at) => [id, valuesOf(producer.output[at]!, made)]));
        return { ...made, columns };
      }
      case 'window':
        return this.#ranked(node);
      case 'shared':
      case 'exchange':
        return this.of(node.input);
      case 'load':
      case 'receive':
        return { rows: 0, columns: new Map(), guesses: [] };
    }
  }

  /** A partial step is given the groups of the whole, as it is only the number of its copies that differs. */
  #aggregated(node: AggregateNode): Relation {
    const input = this.of(node.input);
    const isMerge = node.phase === 'merge';
    const rows = isMerge ? input.rows : this.groupsIn(node, input.rows);
    const groups = node.groups.map(({ id }, index): [ColumnId, Values] => {
      const values = valuesOf(node.groups[index]!, input);
      return [id, { ...values, distinct: Math.min(rows, values.distinct), hotValues: undefined }];
    });
    const results = node.aggregates.map(({ name, column, arg }): [ColumnId, Values] => {
      const isSameValue = arg && ['min', 'max', 'last', 'any'].includes(name);
      const bytes = isSameValue ? valuesOf(arg, input).bytes : newValues(1, column.type).bytes;
      return [column.id, { ...newValues(Math.max(1, rows), column.type), bytes }];
    });
    const guesses = isMerge ? [] : groups.flatMap(([, values]) => guessesAt(values, 'ndv'));
    // Without GROUP BY there is one row, whatever the input is guessed to be.
    const inherited = node.groups.length === 0 ? [] : input.guesses;
    return { rows, columns: new Map([...groups, ...results]), guesses: [...inherited, ...guesses] };
  }

  /** Ranks run from 1 to the size of a partition, which tells what a filter on them keeps. */
  #ranked({ input: below, partitionBy, calls, localSlotCount = 1 }: WindowNode): Relation {
    const input = this.of(below);
    const partitions = partitionBy.length > 0 ? this.#groups(partitionBy, input, input.rows, 1) : 1;
    const size = Math.max(1, input.rows / (partitions || 1) / localSlotCount);
    const ranks = calls.filter(isRank);
    const guesses = ranks.length > 0 ? partitionBy.flatMap((key) => guessesAt(valuesOf(key, input), 'ndv')) : [];
    return withValues(
      withRows(input, input.rows, guesses),
      ranks.map(({ column }) => [column.id, { ...newValues(size, column.type), min: 1, max: size }]),
    );
  }

  #repeated(node: RepeatNode): Relation {
    const input = this.of(node.input);
    const added = node.added.map(({ id, type }, index): [ColumnId, Values] => {
      this.#repeats.set(id, node);
      const source = node.sets.map((set) => set[index]!).find((expr) => expr.kind === 'column');
      if (!source) return [id, newValues(node.sets.length, type)];
      return [id, valuesOf(source, input)];
    });
    return withValues(withRows(input, input.rows * node.sets.length), added);
  }

  /** Branches are taken to draw on the same values. */
  #united({ inputs, output, sources }: UnionNode): Relation {
    const branches = inputs.map((input) => this.of(input));
    const rows = sumOf(branches, (branch) => branch.rows);
    const columns = output.map(({ id }, position): [ColumnId, Values] => {
      const all = branches.map((branch, index) => valuesOf(sources[index]![position]!, branch));
      const widest = all.reduce((a, b) => (b.domain > a.domain ? b : a));
      const isStored = all.every(({ origin }) => origin !== undefined);
      const domain = isStored ? widest.domain : sumOf(all, (values) => values.domain);
      const distinct =
        domain * (1 - all.reduce((none, one) => none * (1 - Math.min(1, one.distinct / (domain || 1))), 1));
      const bytes =
        sumOf([...all.entries()], ([index, one]) => one.bytes * branches[index]!.rows) / rows || widest.bytes;
      const isOneTable = all.every(({ origin }) => origin?.table === widest.origin?.table);
      return [
        id,
        { ...widest, distinct, domain, bytes, hotValues: undefined, origin: isOneTable ? widest.origin : undefined },
      ];
    });
    return { rows, columns: new Map(columns), guesses: branches.flatMap(({ guesses }) => guesses) };
  }
}
