/** Keeps the text that stands in for a column, such as a JSON one, from being taken for the real thing. */
import { getOrCreate } from '#shared/collections';
import type { PlanSummary, TableFacts } from '#shared/design';
import { refused } from '#shared/errors';
import { type TextColumn, textColumnsOf } from './column-stand-ins.ts';
import { asCreateView, asTableStatement, type Schema } from './schema.ts';
import { type Statement, startsWith, unquoted } from './script.ts';

export class TextGuard {
  readonly #schema: Schema;
  /** By table id. */
  readonly #textColumns = new Map<string, TextColumn[]>();
  /** Tables with such columns, and views that read them. */
  readonly #namesWithText = new Set<string>();

  constructor(schema: Schema) {
    this.#schema = schema;
  }

  /** Text does not compare, sort or add up as the real type does. */
  misreadingIn({ scans }: PlanSummary): { error: string } | undefined {
    for (const { table, computed } of scans) {
      const column = this.#textColumnsOf(table).find(({ name }) => computed.includes(name));
      if (column)
        return {
          error: `Colo does not support ${column.kind} columns such as ${column.name}: here a query can only select one as it is, and not from an AGGREGATE table`,
        };
    }
    return undefined;
  }

  #textColumnsOf(id: string): TextColumn[] {
    return getOrCreate(this.#textColumns, id, () => textColumnsOf(this.#schema.tables.get(id)!.definition));
  }

  withoutTextKeys(table: TableFacts): TableFacts {
    const names = this.#textColumnsOf(table.id).map(({ name }) => name);
    const columns = table.columns.map((one) => ({ ...one, canBucket: one.canBucket && !names.includes(one.name) }));
    return { ...table, columns };
  }

  /** Takes the schema's statements in order. In a table that is filled from such text, nothing would mark it. */
  follow(statement: Statement): void {
    const names = statement.tokens.map(unquoted);
    const select = statement.tokens.findIndex(({ key }) => key === 'SELECT');
    const source = select < 0 ? undefined : names.slice(select).find((name) => this.#namesWithText.has(name));
    if (source !== undefined && startsWith(statement, 'CREATE TABLE', 'INSERT'))
      throw refused(`No table can be filled from ${source}, because it has columns that Colo does not support`);
    const made = asTableStatement(statement, 'CREATE TABLE') ?? asCreateView(statement);
    if (made && (source !== undefined || textColumnsOf(made).length > 0)) this.#namesWithText.add(made.table.name);
  }
}
