import { groupBy } from '#shared/collections';
import { ColoError } from '#shared/errors';
import type { Expr } from '#shared/plan/expr';
import { opaqueType } from '#shared/types';

/** The type of a column that is only supposed to exist, in a source whose columns no schema gives. */
export const UNDECLARED_TYPE = opaqueType('unknown', 'undeclared');
export const isUndeclared = ({ type }: Expr): boolean => type === UNDECLARED_TYPE;

/** A name that FROM brings into view. */
export interface Field {
  readonly name: string;
  readonly table?: string;
  readonly database?: string;
  readonly expr: Expr;
  /** Set for the right column of a USING pair, which every `*` leaves out, and which the left one hides. */
  readonly isMerged?: boolean;
  /** Set for a hidden column of a table, which `*` leaves out. */
  readonly isHidden?: boolean;
}

/** The names of one query, and behind them those of the queries around it. */
export class Scope {
  readonly fields: readonly Field[];
  readonly outer: Scope | undefined;
  #byName: Map<string, Field[]> | undefined;

  constructor(fields: readonly Field[], outer?: Scope) {
    this.fields = fields;
    this.outer = outer;
  }

  /** The fields of the table that `qualifier` names, or all. Table names are case-sensitive, as in Doris. */
  under(qualifier: readonly string[], fields = this.fields): Field[] {
    const [table, database] = qualifier.toReversed();
    if (table === undefined) return [...fields];
    return fields.filter((field) => field.table === table && (database === undefined || field.database === database));
  }

  /** All that the name could mean. */
  matching(parts: readonly string[]): Field[] {
    this.#byName ??= groupBy(this.fields, (field) => field.name.toLowerCase());
    const found = this.under(parts.slice(0, -1), this.#byName.get(parts.at(-1)!.toLowerCase()) ?? []);
    const declared = found.filter((field) => !isUndeclared(field.expr));
    const candidates = declared.length > 0 ? declared : found;
    return candidates.every((field) => field.isMerged) ? candidates : candidates.filter((field) => !field.isMerged);
  }

  findOwn(parts: readonly string[], clause: string): Field | undefined {
    const [first, second] = this.matching(parts);
    if (second) throw new ColoError('ambiguousColumn', `Column '${parts.join('.')}' in ${clause} is ambiguous`);
    return first;
  }

  find(parts: readonly string[], clause: string): Expr | undefined {
    return this.findOwn(parts, clause)?.expr ?? this.outer?.find(parts, clause);
  }
}

export const unknownColumn = (parts: readonly string[], clause: string): ColoError =>
  new ColoError('unknownColumn', `Unknown column '${parts.join('.')}' in '${clause}'`);
