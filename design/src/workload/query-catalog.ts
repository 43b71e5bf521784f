/** The schema as the query files see it: with their views, and with the tables that they create as they go. */
import { applyDefinition } from '#compiler/ddl/apply-definition';
import { CatalogState } from '#compiler/schema/state';
import { bindingContext } from '#compiler/session/state';
import type { StatementOf, TableName } from '#compiler/syntax/ast';
import type { Definition } from '#compiler/syntax/ast-definitions';
import { nextToken } from '#compiler/syntax/lexer';
import { type Place, placeText, refusedAt } from './findings.ts';
import type { Creation } from './schema.ts';
import type { Session } from './session.ts';
import { tableKey } from './tables.ts';

export interface FileView extends Place {
  readonly statement: StatementOf<'createView'>;
  readonly sql: string;
  readonly session: Session;
}

/** Without its comments and spacing. */
function bodyOf({ statement: { columnNames, text } }: FileView): string {
  const words: string[] = [];
  for (let token = nextToken(text, 0); token.kind !== 'end'; token = nextToken(text, token.end)) words.push(token.text);
  return JSON.stringify([columnNames, words]);
}

export class QueryCatalog {
  /** Never changed once it has been handed out, since a query is planned in the catalog that it was bound in. */
  current: CatalogState;
  readonly #views = new Map<string, FileView>();

  constructor(schema: CatalogState) {
    this.current = schema;
  }

  /** Each once, in order. */
  get views(): FileView[] {
    return [...this.#views.values()];
  }

  /** Every query sees the same views, so one name cannot stand for two of them. */
  isRepeated(view: FileView): boolean {
    const namesake = this.#views.get(this.#keyOf(view));
    if (namesake && bodyOf(namesake) !== bodyOf(view))
      throw refusedAt(view, `${placeText(namesake)} has another view ${view.statement.table.name}; rename one of them`);
    return namesake !== undefined;
  }

  addView(view: FileView): void {
    this.current = this.#after(view.statement, view.session);
    this.#views.set(this.#keyOf(view), view);
  }

  /** A job drops its table before it makes it again, and DROP TABLE is passed over, so the new table takes the name. */
  addTable(statement: Creation, session: Session): void {
    this.current = this.#after(statement, session, statement.ifNotExists ? undefined : statement.table);
  }

  #keyOf({ statement: { table }, session }: FileView): string {
    return tableKey(table.database ?? session.database, table.name);
  }

  #after(statement: Definition, { database, variables }: Session, replaced?: TableName): CatalogState {
    const state = new CatalogState();
    state.commit(this.current.snapshot());
    const onGap = (): void => {};
    const context = {
      ...{ state, database, onGap },
      availableIds: [...state.backends.keys()],
      allowsMissingReplicas: true,
      leavesUnplaced: true,
      nowMs: Date.now(),
      warn: () => {},
      bindingContext: () => bindingContext({ schema: state, database, variables, onGap }),
    };
    if (replaced)
      state.commit(applyDefinition({ kind: 'dropTable', table: replaced, ifExists: true, isForced: true }, context));
    state.commit(applyDefinition(statement, context));
    return state;
  }
}
