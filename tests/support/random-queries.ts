// Random join queries. Where the dialects differ, the text has both as «Colo's¦DuckDB's»; `inDialect` picks one.
import { KEY_TYPES } from './random-tables.ts';

const INTEGER = KEY_TYPES[0];
const KEYS = ['a', 'b', 'c'];

export function inDialect(sql, dialect) {
  const picked = sql.replace(/«([^«»¦]*)¦([^«»¦]*)»/g, dialect === 'colo' ? '$1' : '$2');
  return picked === sql ? sql : inDialect(picked, dialect);
}

export class QueryMaker {
  #aliasCount = 0;

  constructor(dice, tables) {
    Object.assign(this, { dice, tables });
  }

  /** Every source has the columns a, b, c, p and v. */
  #source(depth) {
    const { dice } = this;
    const alias = `x${this.#aliasCount++}`;
    const { name, types } = dice.pick(this.tables);
    const plain = { alias: name, types };
    const other = dice.pick(this.tables);
    const derived = [
      () => `SELECT * FROM ${name} WHERE ${this.#predicate([plain], 0)}`,
      () => `SELECT a, b, max(c) AS c, min(p) AS p, sum(v) AS v FROM ${name} GROUP BY a, b`,
      () => `SELECT a, min(b) AS b, max(c) AS c, count(DISTINCT p) AS p, count(*) AS v FROM ${name} GROUP BY a`,
      () => `SELECT c AS a, b, a AS c, p, v FROM ${name}`,
      () =>
        `SELECT * FROM ${name} ${dice.pick(['UNION ALL', 'UNION ALL', 'UNION', 'EXCEPT', 'INTERSECT'])} SELECT ${dice.pick(['a, b, c', 'a, b, c', 'c, b, a'])}, p, v FROM ${other.name}`,
      () =>
        `SELECT * FROM ${name} ORDER BY ${['v', 'p', ...KEYS].map((column) => `${column} ${dice.pick(['ASC', 'DESC'])} NULLS ${dice.pick(['FIRST', 'LAST'])}`)} LIMIT ${dice.between(0, 9)} OFFSET ${dice.between(0, 2)}`,
      () =>
        `SELECT a, b, c, p, ${dice.pick(['rank()', 'dense_rank()', 'sum(v)', 'count(v)', 'max(v)', 'count(DISTINCT v)', '«group_bit_or¦bit_or»(v)'])} OVER (PARTITION BY ${dice.pick(['a', 'a, b', 'c'])} ORDER BY p NULLS FIRST) AS v FROM ${name}`,
      () => {
        const { sql, visible } = this.#joins(depth - 1, 2);
        return `SELECT ${[...KEYS, 'p', 'v'].map((column) => `${dice.pick(visible).alias}.${column}`)} FROM ${sql}`;
      },
    ];
    return { alias, types, sql: `${depth > 0 && dice.chance(0.3) ? `(${dice.pick(derived)()})` : name} ${alias}` };
  }

  #equalities(left, right) {
    const { dice } = this;
    const partners = (column) => KEYS.filter((other) => right.types[other].family === left.types[column].family);
    const columns = dice.pick([['a'], ['a'], ['a', 'b'], ['a', 'b'], ['b', 'a', 'p'], ['c'], ['a', 'c'], ['b']]);
    return columns.map((column) => {
      const other = column === 'p' || dice.chance(0.8) ? column : dice.pick(partners(column));
      const shifted = column !== 'p' && left.types[column].family === 'number' && dice.chance(0.06) ? ' + 1' : '';
      const [x, y] = dice.shuffled([`${left.alias}.${column}${shifted}`, `${right.alias}.${other}`]);
      return dice.chance(0.15) ? `(${x} «<=>¦IS NOT DISTINCT FROM» ${y})` : `${x} = ${y}`;
    });
  }

  #predicate(visible, depth) {
    const { dice } = this;
    const { alias, types } = dice.pick(visible);
    const name = dice.pick([...KEYS, 'a', 'p', 'v']);
    const [column, type] = [`${alias}.${name}`, types[name] ?? INTEGER];
    const simple = [
      () => `${column} ${dice.pick(['=', '=', '<>', '<', '<=', '>', '>='])} ${type.value(dice)}`,
      () =>
        `${column} ${dice.pick(['IN', 'IN', 'NOT IN'])} (${dice.times(1, 4, () => (dice.chance(0.08) ? 'NULL' : type.value(dice)))})`,
      () => `${column} IS ${dice.pick(['', 'NOT '])}NULL`,
      () => `${alias}.v ${dice.pick(['<', '>=', '<>'])} ${dice.pick(visible).alias}.v`,
      () => `coalesce(${alias}.v, 0) < ${dice.between(0, 20)}`,
      () => `${alias}.p BETWEEN ${dice.between(0, 2)} AND ${dice.between(1, 3)}`,
    ];
    const inner = () => this.#predicate(visible, depth - 1);
    const compound = [
      () => `(${inner()} OR ${inner()})`,
      () => `((${inner()} AND ${inner()}) OR ${inner()})`,
      () => `NOT (${inner()})`,
    ];
    return dice.pick(depth > 0 && dice.chance(0.35) ? compound : simple)();
  }

  #subquery(visible, asValue) {
    const { dice } = this;
    const [outer, inner] = [dice.pick(visible), this.#source(dice.chance(0.3) ? 1 : 0)];
    const conditions = [
      ...(dice.chance(0.65) ? this.#equalities(outer, inner) : []),
      ...(dice.chance(0.2) ? [`${inner.alias}.v > ${outer.alias}.v`] : []),
      ...(dice.chance(0.4) ? [this.#predicate([inner], 0)] : []),
    ];
    const body = `FROM ${inner.sql} WHERE ${conditions.join(' AND ') || 'TRUE'}`;
    const aggregate = `(SELECT ${dice.pick(['count(*)', `count(${inner.alias}.v) + 1`, `max(${inner.alias}.v)`, `sum(${inner.alias}.p)`])} ${body})`;
    const column = dice.pick(['a', 'a', 'c', 'v']);
    const not = dice.pick(['', 'NOT ']);
    return dice.pick([
      `${not}EXISTS (SELECT 1 ${body})`,
      `${outer.alias}.${column} ${not}IN (SELECT ${inner.alias}.${column} ${body})`,
      asValue ? aggregate : `${outer.alias}.p ${dice.pick(['<', '=', '>='])} ${aggregate}`,
    ]);
  }

  #joins(depth, mostSources) {
    const { dice } = this;
    const first = this.#source(depth);
    let [sql, visible] = [first.sql, [first]];
    for (let count = dice.between(2, mostSources); count > 1; count--) {
      const right = this.#source(depth);
      const kind = dice.pick([
        'INNER',
        'INNER',
        'INNER',
        'LEFT',
        'LEFT',
        'RIGHT',
        'FULL',
        'LEFT SEMI',
        'LEFT ANTI',
        'RIGHT SEMI',
        'RIGHT ANTI',
      ]);
      const keys = () => this.#equalities(dice.pick(visible), right);
      const alternative = () => (dice.chance(0.8) ? keys()[0] : [...keys(), this.#predicate([right], 0)].join(' AND '));
      const equalities = dice.chance(0.85)
        ? keys()
        : dice.chance(0.5)
          ? [`(${dice.times(2, 3, alternative).join(' OR ')})`]
          : [];
      const on = [
        ...equalities,
        ...(equalities.length === 0 || dice.chance(0.3) ? [this.#predicate([...visible, right], 1)] : []),
      ].join(' AND ');
      const hint = dice.chance(0.05) ? `«[${dice.pick(['broadcast', 'shuffle'])}]¦»` : '';
      const [side, filtering] = kind.split(' ');
      const asWritten = `${sql} ${kind} JOIN ${hint} ${right.sql} ON ${on}`;
      const swapped = `${right.sql} ${filtering} JOIN ${sql !== first.sql ? `(${sql})` : sql} ON ${on}`;
      sql = !filtering
        ? asWritten
        : `«${asWritten}¦${side === 'LEFT' ? `${sql} ${filtering} JOIN ${right.sql} ON ${on}` : swapped}»`;
      visible = !filtering ? [...visible, right] : side === 'LEFT' ? visible : [right];
    }
    return { sql, visible };
  }

  /** One of those that keep a state of their own, or a count that another way must agree with. */
  #registeredAggregate(column) {
    const [x, y, any] = [column(['v', 'p']), column(['v', 'p']), column()];
    const direction = this.dice.pick(['ASC', 'DESC']);
    return this.dice.pick([
      `«group_concat(${x}, '/' ORDER BY ${y} ${direction} NULLS LAST, ${x})¦string_agg(${x}, '/' ORDER BY ${y} ${direction} NULLS LAST, ${x})»`,
      `«group_concat(DISTINCT ${x} ORDER BY ${x} ${direction})¦string_agg(DISTINCT ${x}, ',' ORDER BY ${x} ${direction})»`,
      `median(${x})`,
      `«percentile¦quantile_cont»(${x}, 0.25)`,
      `«max_by¦arg_max»(${x} % 7, ${x})`,
      `«group_bit_xor¦bit_xor»(${x})`,
      `bool_${this.dice.pick(['and', 'or'])}(${x} > ${y})`,
      `«size(collect_set(${any}))¦count(DISTINCT ${any})»`,
      `«array_sum(collect_list(${x}))¦sum(${x})»`,
      `«bitmap_union_count(to_bitmap(${x} + 9))¦count(DISTINCT ${x})»`,
      `«count(DISTINCT ${any}, ${x})¦count(DISTINCT CASE WHEN ${any} IS NOT NULL AND ${x} IS NOT NULL THEN (${any}, ${x}) END)»`,
      `«multi_distinct_sum0(${x})¦coalesce(sum(DISTINCT ${x}), 0)»`,
      `round(covar_pop(${x}, ${y}) + 1000.0001234, 3)`,
    ]);
  }

  make() {
    const { dice } = this;
    this.#aliasCount = 0;
    const { sql, visible } = this.#joins(1, dice.pick([2, 2, 3, 3, 4]));
    const column = (names = [...KEYS, 'a', 'p', 'v']) => `${dice.pick(visible).alias}.${dice.pick(names)}`;
    const subquery = () =>
      dice.chance(0.3) ? `(${this.#subquery(visible)} OR ${this.#predicate(visible, 0)})` : this.#subquery(visible);
    const conditions = [
      ...(dice.chance(0.35) ? [this.#predicate(visible, 1)] : []),
      ...(dice.chance(0.2) ? [subquery()] : []),
    ];
    const from = `FROM ${sql}${conditions.length > 0 ? ` WHERE ${conditions.join(' AND ')}` : ''}`;
    const aggregates = () =>
      dice.times(1, 3, () =>
        dice.pick([
          'count(*)',
          `count(${column()})`,
          `count(DISTINCT ${column()})`,
          `sum(${column(['v', 'p'])})`,
          `min(${column()})`,
          `max(${column()})`,
          this.#registeredAggregate(column),
        ]),
      );
    const groups = [...new Set(dice.times(1, 2, () => column(['a', 'a', 'b', 'c', 'p'])))];
    return dice.pick([
      () =>
        `SELECT ${dice.times(1, 5, () => column())}${dice.chance(0.2) ? `, ${this.#subquery(visible, true)}` : ''} ${from}`,
      () => `SELECT ${visible.map(({ alias }) => `${alias}.*`)} ${from}`,
      () => `SELECT DISTINCT ${groups} ${from}`,
      () => `SELECT ${aggregates()} ${from}`,
      () =>
        `SELECT ${groups}, ${aggregates()} ${from} GROUP BY ${groups}${dice.chance(0.2) ? ' HAVING count(*) > 1' : ''}`,
      () => {
        const order = dice.shuffled(groups).map((group) => `${group} ${dice.pick(['ASC', 'DESC'])} NULLS LAST`);
        return `SELECT ${groups}, ${aggregates()} ${from} GROUP BY ${groups} ORDER BY ${order} LIMIT ${dice.between(1, 2)}`;
      },
    ])();
  }
}
