/** The user's schema file: which statements define which table, and the same text with other layouts. */
import { type TableFacts, tableId } from '#shared/design';
import { refused } from '#shared/errors';
import {
  clauseAt,
  findProperty,
  propertiesIn,
  removeProperty,
  setDistribution,
  setProperty,
  type TableStatement,
  tableAt,
  tableProperties,
} from './clauses.ts';
import { type Note, noteValue } from './notes.ts';
import { after, type Edit, edited, parseScript, type Statement, startsWith, unquoted } from './script.ts';

const DEFAULT_REPLICAS = 'tag.location.default:3';

export interface TableText {
  readonly database: string;
  readonly create: TableStatement;
  /** For CREATE TABLE ... LIKE, the statement that has the clauses. Otherwise `create`. */
  readonly definition: TableStatement;
  readonly alterations: TableStatement[];
  readonly notedRows?: number;
}

export interface Layout {
  /** Empty for RANDOM. */
  readonly columns: readonly string[];
  readonly buckets: number;
  readonly group?: string;
}

export const layoutOf = ({ columns, bucketColumns, bucketCount, group }: TableFacts): Layout => ({
  columns: bucketColumns.map((position) => columns[position]!.name),
  buckets: bucketCount,
  group,
});

/** The statement with its table, if it starts with `verb`. */
export function asTableStatement(statement: Statement, verb: string): TableStatement | undefined {
  const { tokens } = statement;
  const at = after(tokens, `${verb} IF NOT EXISTS`) ?? after(tokens, `${verb} IF EXISTS`) ?? after(tokens, verb);
  const table = at === undefined ? undefined : tableAt(tokens, at);
  return table && { ...statement, table };
}

/** Each different replica allocation that a CREATE TABLE asks for, in one spelling. A group allows only one. */
export function replicaAllocations(statement: TableStatement): string[] {
  const all = propertiesIn(statement.tokens).filter(({ key }) => /replication_(num|allocation)$/.test(unquoted(key)));
  const hasOwn = tableProperties(statement).some(({ key }) => unquoted(key).startsWith('replication_'));
  const written = all.map(({ value }) =>
    unquoted(value).replace(/\s/g, '').replace(/^\d+$/, 'tag.location.default:$&'),
  );
  return [...new Set(hasOwn ? written : [DEFAULT_REPLICAS, ...written])];
}

export function layoutEdits(create: TableStatement, { columns, buckets, group }: Layout): Edit[] {
  const dynamicCount = 'dynamic_partition.buckets';
  return [
    ...setDistribution(create, columns, buckets),
    ...(findProperty(create, dynamicCount) ? [setProperty(create, dynamicCount, String(buckets))] : []),
    ...(group ? [setProperty(create, 'colocate_with', group)] : removeProperty(create, 'colocate_with')),
  ];
}

function alterationEdits(alteration: TableStatement, { columns, buckets, group = '' }: Layout): Edit[] {
  if (clauseAt(alteration, 'DISTRIBUTED') !== undefined) return setDistribution(alteration, columns, buckets);
  return findProperty(alteration, 'colocate_with') ? [setProperty(alteration, 'colocate_with', group)] : [];
}

export const asCreateDatabase = (statement: Statement): TableStatement | undefined =>
  asTableStatement(statement, 'CREATE DATABASE') ?? asTableStatement(statement, 'CREATE SCHEMA');

export const asCreateView = (statement: Statement): TableStatement | undefined =>
  asTableStatement(statement, 'CREATE VIEW') ?? asTableStatement(statement, 'CREATE OR REPLACE VIEW');

export class Schema {
  readonly file: string;
  readonly text: string;
  readonly statements: readonly Statement[];
  /** Where the script starts, and so where its tables are if it names no database. */
  readonly firstDatabase: string;
  /** By `tableId`. */
  readonly tables = new Map<string, TableText>();
  /** Those that it uses, whether or not it makes them. */
  readonly databases = new Set<string>();
  /** The last one that it names in USE. */
  usedDatabase: string | undefined;
  /** Their statements are kept, because RECOVER can bring them back. */
  readonly #droppedIds = new Set<string>();

  constructor(file: string, text: string, firstDatabase: string) {
    this.file = file;
    this.text = text;
    this.firstDatabase = firstDatabase;
    this.statements = parseScript(file, text);
    // A note above DROP TABLE IF EXISTS is meant for the CREATE TABLE below it.
    let notes: Note[] = [];
    for (const statement of this.statements) {
      notes.push(...statement.notes);
      const create = asTableStatement(statement, 'CREATE TABLE');
      if (create) this.#create(create, noteValue(notes, 'rows'));
      else this.#follow(statement);
      if (create) notes = [];
    }
    if (this.tables.size === 0) throw refused(`${file} has no CREATE TABLE`);
  }

  /** The same text, changed only in the distribution and the group of the tables in `changes`. */
  withLayouts(changes: ReadonlyMap<string, Layout>, tables: readonly TableFacts[]): Schema {
    const changedDefinitions = new Set([...changes.keys()].map((id) => this.tables.get(id)!.create));
    const edits = [...this.tables].flatMap(([id, { create, definition, alterations }]): Edit[] => {
      if (!changes.has(id) && !changedDefinitions.has(definition)) return [];
      const layout = changes.get(id) ?? layoutOf(tables.find((table) => table.id === id)!);
      const own = layoutEdits(definition, layout);
      const altered = alterations.flatMap((alteration) => alterationEdits(alteration, layout));
      if (create === definition) return [...own, ...altered];
      // LIKE would copy the other table's layout, so the definition is written out.
      const start = definition.tokens[definition.table.next]!.start;
      const text = edited(this.text.slice(start, definition.tokens.at(-1)!.end), own, start);
      return [{ start: create.tokens[create.table.next]!.start, end: create.tokens.at(-1)!.end, text }, ...altered];
    });
    return new Schema(this.file, edited(this.text, edits), this.firstDatabase);
  }

  #databaseOf({ database = this.usedDatabase ?? this.firstDatabase }: { database?: string }): string {
    this.databases.add(database);
    return database;
  }

  #idOf(table: { database?: string; name: string }): string {
    return tableId(this.#databaseOf(table), table.name);
  }

  #create(create: TableStatement, notedRows: number | undefined): void {
    const id = this.#idOf(create.table);
    const source = tableAt(create.tokens, after(create.tokens, 'LIKE', create.table.next) ?? Infinity);
    const definition = (source && this.tables.get(this.#idOf(source))?.definition) ?? create;
    const database = this.#databaseOf(create.table);
    if (this.#droppedIds.delete(id) || !this.tables.has(id))
      this.tables.set(id, { database, create, definition, alterations: [], notedRows });
  }

  #follow(statement: Statement): void {
    const { tokens } = statement;
    if (startsWith(statement, 'USE') && tokens[1])
      this.usedDatabase = this.#databaseOf({ database: unquoted(tokens[1]) });
    const dropped = asTableStatement(statement, 'DROP TABLE');
    if (dropped) this.#droppedIds.add(this.#idOf(dropped.table));

    const altered = asTableStatement(statement, 'ALTER TABLE') ?? asTableStatement(statement, 'RENAME TABLE');
    const table = altered && this.tables.get(this.#idOf(altered.table));
    if (!altered || !table) return;
    const isRenamed = ['RENAME', 'TO'].includes(tokens[altered.table.next]?.key ?? '');
    if (!isRenamed || after(tokens, 'RENAME PARTITION', altered.table.next)) {
      table.alterations.push(altered);
      return;
    }
    this.tables.delete(this.#idOf(altered.table));
    this.tables.set(tableId(table.database, unquoted(tokens.at(-1)!)), table);
  }
}
