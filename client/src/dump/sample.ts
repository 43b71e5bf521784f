/** Decides which rows of each table a sample takes, so that joins keep their matches, and says which joins do. */
import { groupBy, mergeClasses } from '#shared/collections';
import { refused } from '#shared/errors';
import { counted, quoteName } from '#shared/values/format';
import type { SqlClient } from '../connection/sql-client.ts';
import type { Definition } from './definitions.ts';
import {
  candidateKeys,
  type ForeignKey,
  givenForeignKey,
  givenKeys,
  isSameKey,
  type Key,
  keyAcross,
  resolvedForeignKey,
  type SourceTable,
  sourceTableOf,
  spellingOf,
} from './sample-keys.ts';
import { probeKey } from './sample-probe.ts';
import { hashIn, matchSql, pickSql } from './sample-sql.ts';
import { readConstraints } from './server-constraints.ts';

export interface SampleOptions {
  readonly share: number;
  readonly sampleBy?: readonly string[];
  readonly foreignKeys?: readonly string[];
}

export interface TableSample {
  readonly fullRows: number;
  /** Undefined for a table that is taken whole. */
  readonly condition?: string;
  /** The columns of which the sample has every row of a value or none, hot values aside. */
  readonly sampledBy: Key;
  /** How the rows were picked, in words. */
  readonly method: string;
}

const MAX_WHOLE_ROWS = 100_000;

/** An empty key picks rows one by one. */
interface Selection {
  readonly table: SourceTable;
  readonly key: Key;
  readonly hot: readonly number[];
}

const keyText = (table: string, key: Key): string => `${table}(${key.join(', ')})`;

async function chooseSelections(
  client: SqlClient,
  tables: readonly SourceTable[],
  foreignKeys: readonly ForeignKey[],
  { share, sampleBy = [] }: SampleOptions,
  note: (text: string) => void,
): Promise<Map<string, Selection>> {
  const given = givenKeys(tables, sampleBy);
  const sampled = tables
    .filter(({ name, rows }) => share < 1 && (rows > MAX_WHOLE_ROWS || given.has(name)))
    .sort((a, b) => b.rows - a.rows);
  // The tables that have no choice go first, and the others follow them.
  const rank = ({ name, group }: SourceTable): number => (given.has(name) ? 0 : group === undefined ? 2 : 1);
  const selections = new Map<string, Selection>();
  for (const table of sampled.toSorted((a, b) => rank(a) - rank(b))) {
    const chosen = new Map([...selections].map(([name, { key }]) => [name, key]));
    const own = given.get(table.name);
    selections.set(table.name, { table, key: [], hot: [] });
    for (const key of own ? [own] : candidateKeys(table, sampled, chosen, foreignKeys)) {
      const probe = await probeKey(client, table, key, share);
      if (probe.flaw === undefined) {
        selections.set(table.name, { table, key, hot: probe.hot });
        break;
      }
      const unfit = `${keyText(table.name, key)} is no key to sample by: ${probe.flaw}`;
      if (own) throw refused(`${unfit}; give --sample-by another`);
      note(unfit);
    }
  }
  return selections;
}

export class Sample {
  readonly #tables: readonly SourceTable[];
  readonly #share: number;
  readonly #selections: ReadonlyMap<string, Selection>;
  /** Sets of tables whose keys hold the same values. */
  readonly #families: readonly (readonly Selection[])[];
  /** The foreign keys whose parent rows the hash alone would not take. */
  readonly #followed: ForeignKey[] = [];
  /** Those that cannot be followed, since they lead back to their own table. */
  readonly #circular: ForeignKey[] = [];

  constructor(
    tables: readonly SourceTable[],
    share: number,
    selections: ReadonlyMap<string, Selection>,
    foreignKeys: readonly ForeignKey[],
  ) {
    this.#tables = tables;
    this.#share = share;
    this.#selections = selections;
    const grouped = [...selections.values()].filter(({ table, key }) => table.group && isSameKey(key, table.bucketKey));
    const pairs = foreignKeys.map((foreignKey) => this.#alikeAcross(foreignKey));
    const families = [...groupBy(grouped, ({ table }) => table.group).values(), ...pairs];
    this.#families = mergeClasses(families, (selection) => selection).filter((family) => family.length > 1);

    // Rows that a table gains for its own children need their parents too, so this goes on until nothing is added.
    const waiting = new Set(foreignKeys.filter(({ parent }) => selections.has(parent.table)));
    for (let size = 0; size !== waiting.size; ) {
      size = waiting.size;
      for (const foreignKey of waiting) {
        if (this.#holdsByHash(foreignKey)) continue;
        waiting.delete(foreignKey);
        const isCircular = this.#dependsOn(foreignKey.child.table, foreignKey.parent.table);
        (isCircular ? this.#circular : this.#followed).push(foreignKey);
      }
    }
  }

  of(name: string): TableSample {
    const fullRows = this.#tables.find((table) => table.name === name)!.rows;
    const selection = this.#selections.get(name);
    if (!selection) return { fullRows, sampledBy: [], method: 'whole' };
    const followed = this.#followedInto(name);
    const children = [...new Set(followed.map(({ child }) => child.table))];
    const method = [
      selection.key.length > 0 ? `by ${selection.key.join(', ')}` : 'row by row',
      ...(selection.hot.length > 0 ? [`row by row for ${counted(selection.hot.length, 'hot value')}`] : []),
      ...(children.length > 0 ? [`and what the rows of ${children.join(', ')} refer to`] : []),
    ];
    const keepsValuesWhole = followed.every((foreignKey) => this.#childKeyOf(foreignKey));
    return {
      fullRows,
      condition: this.#conditionOf(name),
      sampledBy: keepsValuesWhole ? selection.key : [],
      method: method.join(', '),
    };
  }

  /** Which joins keep their matches, and which do not. */
  describeJoins(): string[] {
    const sideText = ({ table, columns }: ForeignKey['child']): string => keyText(table, columns);
    const linkText = ({ child, parent }: ForeignKey): string => `${sideText(child)} -> ${sideText(parent)}`;
    if (this.#selections.size === 0) return [];
    return [
      'Rows keep their matches in every table that is taken whole.',
      ...this.#families.map(
        (family) => `They keep them along ${family.map(({ table, key }) => keyText(table.name, key)).join(' = ')}.`,
      ),
      ...this.#followed.map((foreignKey) => `They keep them along ${linkText(foreignKey)}.`),
      ...(this.#followed.length > 0
        ? ['A row that is taken only because another refers to it keeps its own parents, and may lack its children.']
        : []),
      ...this.#circular.map((foreignKey) => `They lose most along ${linkText(foreignKey)}, which leads in a circle.`),
      'Any other join to a sampled table loses most matches, unless both are sampled by its columns; name such a join with --foreign-keys.',
    ];
  }

  /** Its two tables, if the foreign key makes their keys equal. */
  #alikeAcross({ child, parent }: ForeignKey): Selection[] {
    const [from, to] = [this.#selections.get(child.table), this.#selections.get(parent.table)];
    const isAlike =
      from &&
      to &&
      isSameKey(keyAcross(from.key, child, parent), to.key) &&
      spellingOf(from.table, from.key) === spellingOf(to.table, to.key);
    return isAlike ? [from, to] : [];
  }

  #holdsByHash(foreignKey: ForeignKey): boolean {
    const [child, parent] = this.#alikeAcross(foreignKey);
    return child !== undefined && parent?.hot.length === 0 && this.#followedInto(child.table.name).length === 0;
  }

  #followedInto(name: string): ForeignKey[] {
    return this.#followed.filter(({ parent }) => parent.table === name);
  }

  /** Whether the rows that `name` takes depend on those that `other` takes. */
  #dependsOn(name: string, other: string): boolean {
    return name === other || this.#followedInto(name).some(({ child }) => this.#dependsOn(child.table, other));
  }

  /** The child's columns that hold the parent's key, if the parent can take all the rows of each such value. */
  #childKeyOf({ child, parent }: ForeignKey): Key | undefined {
    const { key, hot } = this.#selections.get(parent.table)!;
    return hot.length === 0 ? keyAcross(key, parent, child) : undefined;
  }

  #conditionOf(name: string): string | undefined {
    const selection = this.#selections.get(name);
    if (!selection) return undefined;
    const { table, key, hot } = selection;
    // Some rows of another table's hot value are always taken, and they need their matches.
    const family = this.#families.find((members) => members.includes(selection)) ?? [];
    const hotElsewhere = [...new Set(family.flatMap((other) => other.hot))].filter((hash) => !hot.includes(hash));
    const referred = this.#followedInto(name).map((foreignKey) => {
      const { child, parent } = foreignKey;
      const childKey = this.#childKeyOf(foreignKey);
      return matchSql(
        childKey ? key : parent.columns,
        child.table,
        childKey ?? child.columns,
        this.#conditionOf(child.table),
      );
    });
    return [
      pickSql(table, key, hot, this.#share),
      ...(hotElsewhere.length > 0 ? [hashIn(key, hotElsewhere)] : []),
      ...referred,
    ].join(' OR ');
  }
}

export async function planSample(
  client: SqlClient,
  database: string,
  definitions: readonly Definition[],
  options: SampleOptions,
  note: (text: string) => void,
): Promise<Sample> {
  const [tables, declared]: [SourceTable[], ForeignKey[]] = [[], []];
  for (const definition of definitions) {
    const [rows] = await client.firstCells(`SELECT count(*) AS n FROM ${quoteName(definition.name)}`);
    tables.push(sourceTableOf(definition, Number(rows)));
    for (const { parent, ...child } of await readConstraints(client, database, definition.name))
      if (parent) declared.push({ child, parent });
  }
  const foreignKeys = [
    ...declared.flatMap((foreignKey) => resolvedForeignKey(tables, foreignKey) ?? []),
    ...(options.foreignKeys ?? []).map((text) => givenForeignKey(tables, text)),
  ];
  return new Sample(
    tables,
    options.share,
    await chooseSelections(client, tables, foreignKeys, options, note),
    foreignKeys,
  );
}
