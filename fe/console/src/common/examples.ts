import type { DatabaseSchema, Example } from '#fe/console/protocol';

export interface JoinExample extends Example {
  readonly database: string;
}

/** Those of all databases. A join of tables with rows comes first, since one of an empty table shows nothing. */
export const joinExamplesOf = (databases: readonly DatabaseSchema[]): JoinExample[] =>
  databases
    .flatMap(({ name, examples }) => examples.filter(({ isJoin }) => isJoin).map((one) => ({ ...one, database: name })))
    .sort((a, b) => (a.emptyTables?.length ?? 0) - (b.emptyTables?.length ?? 0));
