/** What a bare name means in the clauses after the select list, where it may be an item or a column of FROM. */
import { ColoError } from '#shared/errors';
import { type Column, columnsOf, type Expr } from '#shared/plan/expr';
import { distinctExprs } from '../logical/expressions.ts';
import { sameName } from '../schema/names.ts';
import { dorisWouldRefuse } from '../syntax/doris-refusals.ts';
import type { AggregateCollector } from './aggregates.ts';
import { isUndeclared, type Scope } from './scope.ts';

export interface Item {
  readonly name: string;
  readonly expr: Expr;
  /** Set when the name is written after the expression. */
  readonly isAliased?: boolean;
}

/** Each rule gives undefined to leave the name to the columns of FROM, and then to the outer query. */
export class SelectNames {
  readonly #items: readonly Item[];
  readonly #scope: Scope;
  readonly #aggregates: AggregateCollector;
  readonly #warnings: string[];
  /** Set once GROUP BY is bound. */
  groupKeys: readonly Expr[] = [];

  constructor(items: readonly Item[], scope: Scope, aggregates: AggregateCollector, warnings: string[]) {
    this.#warnings = warnings;
    this.#items = items;
    this.#scope = scope;
    this.#aggregates = aggregates;
  }

  /** A column, unless there is none or several. */
  inGroupBy(name: string): Expr | undefined {
    return this.#isColumn(name) ? undefined : this.#onlyItem(name, 'group statement');
  }

  /** A grouped column before an item, and within an aggregate any column before an item. */
  inHaving(name: string, isInAggregate: boolean): Expr | undefined {
    if (isInAggregate) return this.#isColumn(name) ? undefined : this.#onlyItem(name, 'having clause');
    if (!this.#isAggregated) return this.#onlyItem(name, 'having clause');
    return this.#groupedColumn(name) ?? this.#named(name)[0]?.expr;
  }

  inQualify(name: string, isInAggregate: boolean): Expr | undefined {
    if (this.#isAggregated) return this.inHaving(name, isInAggregate);
    return this.#isColumn(name) ? undefined : this.#onlyItem(name, 'qualify clause');
  }

  /** An item before a column. In a key that has an aggregate, an item that has one too comes last. */
  inOrderBy(name: string, isInAggregate: boolean, keyHasAggregate: boolean): Expr | undefined {
    const first = this.#preferred(name)[0]?.expr;
    if (!keyHasAggregate) return first;
    const plain = this.#isAggregated ? this.#named(name).find(({ expr }) => !this.#hasAggregate(expr)) : undefined;
    if (plain) return plain.expr;
    if (isInAggregate) return this.#isColumn(name) ? undefined : first;
    const column = this.#groupedColumn(name);
    if (!column && first && this.#hasAggregate(first))
      this.#warnings.push(
        dorisWouldRefuse(`a key of ORDER BY that has an aggregate cannot name the item ${name}, which has one too`),
      );
    return column ?? first;
  }

  get #isAggregated(): boolean {
    return this.groupKeys.length > 0 || this.#items.some(({ expr }) => this.#hasAggregate(expr));
  }

  #hasAggregate(expr: Expr): boolean {
    const { aggregates } = this.#aggregates;
    return columnsOf([expr]).some(({ id }) => aggregates.some(({ column }) => column.id === id));
  }

  #isColumn(name: string): boolean {
    const [field, another] = this.#scope.matching([name]);
    return field !== undefined && !another && !isUndeclared(field.expr);
  }

  #groupedColumn(name: string): Column | undefined {
    const isNamed = (key: Expr): boolean =>
      this.#scope.fields.some((field) => field.expr === key && sameName(field.name, name));
    return this.groupKeys.find((key): key is Column => key.kind === 'column' && isNamed(key));
  }

  #named(name: string): Item[] {
    return this.#items.filter((item) => sameName(item.name, name));
  }

  /** Among items of one name, those with an alias hide the others. */
  #preferred(name: string): Item[] {
    const named = this.#named(name);
    return named.some((item) => item.isAliased) ? named.filter((item) => item.isAliased) : named;
  }

  #onlyItem(name: string, clause: string): Expr | undefined {
    const [first, second] = distinctExprs(this.#named(name).map((item) => item.expr));
    if (second) throw new ColoError('ambiguousColumn', `Column '${name}' in ${clause} is ambiguous`);
    return first;
  }
}
