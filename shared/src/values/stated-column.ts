/** A column's statistics as a server shows them and SET STATS takes them, with every value as text. */
export interface StatedColumn {
  readonly name: string;
  /** The table's rows when the figures were collected. */
  readonly rows: number;
  readonly distinct?: number;
  readonly nulls?: number;
  readonly bytes?: number;
  readonly min?: string;
  readonly max?: string;
  readonly hotValues: readonly { readonly value: string; readonly share: number }[];
}
