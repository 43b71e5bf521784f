/**
 * The user's schema with other layouts, and otherwise to the letter.
 *
 * A layout is written into the table's CREATE TABLE, and into the later statements that would contradict it. Some
 * histories do not allow that, such as one that alters a group that would no longer exist. So the result is applied and
 * compared with the schema, and if anything else differs, the text stays as it is and gets a migration at its end.
 */
import { type LayoutChange, migrationStatements, needsRebuild } from '#compiler/schema/migration';
import { livePartitions, type Table } from '#compiler/schema/model';
import { positionsOf } from '#compiler/schema/names';
import { AUTO_BUCKET_PROPERTIES, DYNAMIC_BUCKETS } from '#compiler/schema/properties';
import { createTableSql, tableScript } from '#compiler/schema/table-sql';
import { parseStatements } from '#compiler/syntax/parse-statement';
import {
  applyEdits,
  editPropertyList,
  setClauseDistribution,
  setDistribution,
  setProperties,
  type TextEdit,
} from '#compiler/syntax/table-edits';
import { groupBy } from '#shared/collections';
import { assert, ColoError } from '#shared/errors';
import { type Alteration, Schema, type TableSource, type Written } from './schema.ts';
import { joinedFiles, lineBreakOf, type SourceFile, withLineFeeds, withStatementsAdded } from './script.ts';
import type { Layout, TableKey } from './tables.ts';

type FileEdit = TextEdit & { readonly file: string };

/** The layout with the names that its columns had when the table was as `then`. */
function layoutThen({ table, bucketColumns, bucketCount, group }: LayoutChange, then: Table): Layout {
  const columns = bucketColumns.map((position) => {
    const column = table.columns[position]!;
    return (then.columns.find(({ id }) => id === column.id) ?? column).name;
  });
  return { columns, buckets: bucketCount, group };
}

function definitionEdits(sql: string, written: Written, { columns, buckets, group }: Layout): TextEdit[] {
  const hasDynamicCount = written.definition.properties.has(DYNAMIC_BUCKETS);
  return [
    ...setDistribution(sql, written, columns, buckets),
    ...setProperties(sql, written, {
      colocate_with: group,
      ...(hasDynamicCount && { [DYNAMIC_BUCKETS]: String(buckets) }),
      ...Object.fromEntries(AUTO_BUCKET_PROPERTIES.map((key) => [key, undefined])),
    }),
  ];
}

/** A later ALTER TABLE must not undo the layout, or contradict it. */
function alterationEdits(sql: string, { changes }: Alteration['statement'], layout: Layout): TextEdit[] {
  const values = { colocate_with: layout.group ?? '', [DYNAMIC_BUCKETS]: String(layout.buckets) };
  return changes.flatMap((change) => {
    if (change.kind === 'setProperties' && change.spans) {
      const stated = Object.entries(values).filter(([name]) => change.properties.has(name));
      return editPropertyList(sql, change.spans, Object.fromEntries(stated));
    }
    return 'distribution' in change ? setClauseDistribution(change, layout.columns, layout.buckets) : [];
  });
}

class Rewriter {
  readonly #schema: Schema;
  /** By table id. */
  readonly #changes: ReadonlyMap<number, LayoutChange>;
  /** By file name: the text as the parser saw it. */
  readonly #texts: ReadonlyMap<string, string>;

  constructor(schema: Schema, changes: readonly LayoutChange[]) {
    this.#schema = schema;
    this.#changes = new Map(changes.map((change) => [change.table.id, change]));
    this.#texts = new Map(
      (schema.source.parts ?? [schema.source]).map(({ name, text }) => [name, withLineFeeds(text)]),
    );
  }

  rewritten(): SourceFile {
    const edits = groupBy(
      this.#schema.tableSources.flatMap((source) => this.#editsOf(source)),
      ({ file }) => file,
    );
    const edited = ({ name, text }: SourceFile): SourceFile => {
      const lineBreak = lineBreakOf(text);
      const own = (edits.get(name) ?? []).map((edit) => ({ ...edit, text: edit.text.replace(/\r?\n/g, lineBreak) }));
      return { name, text: applyEdits(text, own) };
    };
    const { source } = this.#schema;
    return source.parts ? joinedFiles(source.name, source.parts.map(edited)) : edited(source);
  }

  #editsOf(source: TableSource): FileEdit[] {
    const { file, create, created, alterations, model } = source;
    const change = this.#changes.get(created.id);
    if (!change && !(model && this.#changes.has(model.source.created.id))) return [];
    const layout = change && layoutThen(change, created);
    // LIKE would copy the other table's layout, so the definition is written out.
    const own =
      create.kind === 'createTableLike'
        ? [{ start: create.spans.name.end, end: create.spans.statement.end, text: this.#clausesOf(source, layout) }]
        : definitionEdits(this.#texts.get(file)!, create, layout!);
    const later = alterations.flatMap(({ file, statement, table }) =>
      change
        ? alterationEdits(this.#texts.get(file)!, statement, layoutThen(change, table)).map((edit) => ({
            ...edit,
            file,
          }))
        : [],
    );
    return [...own.map((edit) => ({ ...edit, file })), ...later];
  }

  /** What follows the name in a CREATE TABLE that makes what a LIKE made: the user's own words, if they still hold. */
  #clausesOf({ model, created, createdGroup }: TableSource, layout: Layout | undefined): string {
    const clauses = (sql: string, written: Written): string =>
      applyEdits(sql, layout ? definitionEdits(sql, written, layout) : [], {
        start: written.spans.name.end,
        end: written.spans.statement.end,
      });
    const { file, create } = model!.source;
    if (model!.isUnaltered && create.kind === 'createTable' && !create.definition.rollups)
      return clauses(this.#texts.get(file)!, create);
    const sql = createTableSql(created, createdGroup);
    const statement = parseStatements(sql, { onGap: () => {} })[0]?.statement;
    assert(statement?.kind === 'createTable', "a table's DDL is a CREATE TABLE");
    return clauses(sql, statement);
  }
}

/** All of a table, or all but its layout, as text. */
function describe(schema: Schema, key: TableKey, hasLayout: boolean): string {
  const table = schema.tableAt(key);
  const properties = [...table.properties].filter(
    ([name]) => name !== DYNAMIC_BUCKETS && !AUTO_BUCKET_PROPERTIES.includes(name),
  );
  const bare = {
    bucketColumns: [],
    bucketCount: 1,
    isAutoBucketed: false,
    groupId: undefined,
  };
  return [
    ...tableScript(schema.catalog, hasLayout ? table : { ...table, ...bare, properties: new Map(properties) }),
    ...(hasLayout ? livePartitions(table).map(({ tablets }) => tablets.length) : []),
  ].join();
}

function differsOnlyBy(before: Schema, after: Schema, changes: ReadonlyMap<TableKey, LayoutChange>): boolean {
  return before.tables.every(({ id }) => {
    const [change, table] = [changes.get(id), after.tableAt(id)];
    const hasLayout =
      !change || (!needsRebuild({ ...change, table }) && after.catalog.groupOf(table)?.name === change.group);
    return hasLayout && describe(before, id, !change) === describe(after, id, !change);
  });
}

function editedInPlace(schema: Schema, changes: ReadonlyMap<TableKey, LayoutChange>): Schema | undefined {
  try {
    const edited = new Schema(new Rewriter(schema, [...changes.values()]).rewritten(), schema.firstDatabase);
    return differsOnlyBy(schema, edited, changes) ? edited : undefined;
  } catch (error) {
    if (error instanceof ColoError) return undefined;
    throw error;
  }
}

/** Changes only the distribution and the group of the tables in `layouts`. */
export function schemaWithLayouts(schema: Schema, layouts: ReadonlyMap<TableKey, Layout>): Schema {
  const changes = new Map(
    schema.tables.flatMap(({ id, notedRows = 0 }) => {
      const [table, layout] = [schema.tableAt(id), layouts.get(id)];
      if (!layout) return [];
      const bucketColumns = positionsOf(table.columns, layout.columns, 'the bucket columns');
      return [
        [id, { table, bucketColumns, bucketCount: layout.buckets, group: layout.group, rows: notedRows }] as const,
      ];
    }),
  );
  const migrated = (): Schema => {
    const statements = migrationStatements(schema.catalog, [...changes.values()], schema.lastDatabase);
    return new Schema(withStatementsAdded(schema.source, statements), schema.firstDatabase);
  };
  return editedInPlace(schema, changes) ?? migrated();
}
