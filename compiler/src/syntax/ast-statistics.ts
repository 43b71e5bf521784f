/** Statements that collect, state or drop statistics, as written. A list that is left out means all. */
import type { Properties, TableName } from './ast.ts';

export type StatisticsStatement =
  | {
      readonly kind: 'analyze';
      readonly target:
        | { readonly kind: 'database'; readonly name: string }
        | {
            readonly kind: 'table';
            readonly table: TableName;
            readonly partitions?: readonly string[];
            readonly columns?: readonly string[];
          };
      /** The WITH clauses by their words in lower case, such as `sync` or `sample rows`, each with its value or ''. */
      readonly options: Properties;
      readonly properties: Properties;
    }
  | {
      readonly kind: 'setStatistics';
      readonly table: TableName;
      /** Left out for the table's own figures. */
      readonly column?: string;
      /** The rollup or materialized view that the column is in, if not the table itself. */
      readonly index?: string;
      readonly partitions?: readonly string[];
      readonly properties: Properties;
    }
  | {
      readonly kind: 'dropStatistics';
      readonly table: TableName;
      readonly columns?: readonly string[];
      readonly partitions?: readonly string[];
    };
