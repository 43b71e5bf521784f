import { ColoError } from '#shared/errors';
import type { Expr } from '#shared/plan/expr';
import { sameName } from '../catalog/table-schema.ts';

/** A name that FROM brings into view. */
export interface Field {
  readonly name: string;
  readonly table?: string;
  readonly database?: string;
  readonly expr: Expr;
  /** Set for the two columns behind a USING column, which only a qualified name reaches. */
  readonly isMerged?: boolean;
}

/** The names of one query, and behind them those of the queries around it. */
export class Scope {
  readonly fields: readonly Field[];
  readonly outer: Scope | undefined;

  constructor(fields: readonly Field[], outer?: Scope) {
    this.fields = fields;
    this.outer = outer;
  }

  /** The fields that `qualifier.*` stands for. Table names are case-sensitive, as in Doris. */
  under(qualifier: readonly string[]): Field[] {
    const [table, database] = qualifier.toReversed();
    if (table === undefined) return this.fields.filter((field) => !field.isMerged);
    return this.fields.filter(
      (field) => field.table === table && (database === undefined || field.database === database),
    );
  }

  findOwn(parts: readonly string[], clause: string): Field | undefined {
    const [first, second] = this.under(parts.slice(0, -1)).filter((field) => sameName(field.name, parts.at(-1)!));
    if (second) throw new ColoError('ambiguousColumn', `Column '${parts.join('.')}' in ${clause} is ambiguous`);
    return first;
  }

  resolve(parts: readonly string[], clause: string): Expr {
    const expr = this.findOwn(parts, clause)?.expr ?? this.outer?.resolve(parts, clause);
    if (!expr) throw new ColoError('unknownColumn', `Unknown column '${parts.join('.')}' in '${clause}'`);
    return expr;
  }
}
