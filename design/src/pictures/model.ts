/**
 * What the Design page and the HTML reports draw, as plain JSON. No number that is drawn comes without its basis.
 * The drawing itself is in `fe/console/src/pictures`.
 */
import type { Basis } from '../estimate/basis.ts';

export type { Basis };

export interface Figure {
  readonly value: number;
  readonly basis: Basis;
  /** For a guess: the statistics that would settle it. */
  readonly missing?: string;
}

export interface TableLayout {
  /** Empty for RANDOM. */
  readonly columns: readonly string[];
  readonly buckets: number;
  readonly group?: string;
}

export interface Histogram {
  readonly basis: Basis;
  /** Rows by bucket number. With many buckets, a bar is the largest of `bucketsPerBar`. */
  readonly bars: readonly number[];
  readonly bucketsPerBar: number;
  readonly mean: number;
  /** A forecast's is that of a partition, with what chance adds, so it may be above every bar. */
  readonly largestOverMean: number;
  readonly isSkewed: boolean;
  /** The empty buckets and the hottest keys. */
  readonly remarks: readonly string[];
}

export interface NamedTable {
  readonly id: string;
  /** With its database, if the schema has several. */
  readonly name: string;
}

export interface TablePicture extends NamedTable {
  readonly database: string;
  readonly layout: TableLayout;
  /** The DISTRIBUTED BY clause, without the group. */
  readonly distribution: string;
  /** The same for the tables of one group. */
  readonly groupId?: string;
  /** Those that it may be bucketed by. */
  readonly keyColumns: readonly { readonly name: string; readonly type: string }[];
  readonly rows: Figure;
  /** Of one replica. */
  readonly bytes: Figure;
  readonly tabletBytes: Figure;
  /** Or why there is none. */
  readonly histogram: Histogram | string;
  readonly warnings: readonly string[];
}

/** A small broadcast moves too little to be worth a change. */
export type JoinVerdict = 'colocated' | 'small' | 'moves';

export interface JoinPicture {
  readonly kind: string;
  /** In the words of Doris's EXPLAIN, or NESTED_LOOP. */
  readonly strategy: string;
  readonly condition: string;
  readonly verdict: JoinVerdict;
  readonly bytes: Figure;
}

/** The joins of two tables that have the same condition, strategy and reason. Their bytes are weighted and summed. */
export interface JoinCase extends JoinPicture {
  /** The places of the queries, the dearest first. The fix is that of the first. */
  readonly places: readonly string[];
  readonly isDirect: boolean;
  readonly reason?: string;
  readonly fix?: { readonly advice: string; readonly sql: string; readonly rewrites?: Figure };
}

/** All joins between two tables, or of a table with itself. */
export interface Edge {
  readonly id: string;
  readonly ends: readonly [NamedTable, NamedTable];
  /** The summed weights of its joins. */
  readonly weight: number;
  readonly bytes: Figure;
  /** The worst first, so the first speaks for the edge. */
  readonly cases: readonly JoinCase[];
}

export interface QueryPicture {
  readonly place: string;
  readonly sql: string;
  readonly weight: number;
  /** Of one run, at full size. Left out if it has no plan. */
  readonly bytes?: Figure;
  readonly joins: readonly JoinPicture[];
  /** The tables of which it reads only some buckets. */
  readonly prunedTables: readonly string[];
  readonly remarks: readonly string[];
  readonly errors: readonly string[];
}

export interface FindingPicture {
  readonly severity: 'error' | 'warning';
  readonly place: string;
  readonly message: string;
}

export interface LayoutPicture {
  readonly backends: number;
  readonly planner: string;
  /** How much of the workload has a plan. */
  readonly coverage: string;
  /** Weighted. */
  readonly bytes: Figure;
  readonly tables: readonly TablePicture[];
  readonly edges: readonly Edge[];
  readonly queries: readonly QueryPicture[];
  readonly findings: readonly FindingPicture[];
}

export type QueryVerdict = 'gains' | 'loses' | 'mixed' | 'same';

export interface QueryChange {
  readonly verdict: QueryVerdict;
  readonly bytesBefore?: Figure;
  readonly joinsBefore: readonly JoinVerdict[];
  /** What it gains or loses besides bytes. */
  readonly remarks: readonly string[];
}

export interface TableChange {
  readonly before: TablePicture;
  readonly after: TablePicture;
}

/** Once, with all replicas. */
export interface ChangeCost {
  readonly rewritten: Figure;
  /** The most that joining groups can move. */
  readonly moved: Figure;
}

/** A layout against an earlier one with the same queries. */
export interface LayoutComparison {
  readonly backendsBefore: number;
  readonly bytesBefore: Figure;
  readonly edgesBefore: readonly Pick<Edge, 'id' | 'bytes'>[];
  /** In the order of the layout's queries. */
  readonly queries: readonly QueryChange[];
  readonly tables: readonly TableChange[];
  readonly cost: ChangeCost;
  /** What the change brings that the bytes do not show, such as skew. */
  readonly cautions: readonly string[];
  readonly migrationSql: string;
}

export interface TitledList {
  readonly title: string;
  readonly lines: readonly string[];
}

export interface AdvisedChangePicture {
  readonly tables: readonly (TableChange & { readonly reason?: string })[];
  readonly cost: ChangeCost;
  /** Weighted, in each run of the workload. It is below 0 if the queries move more. */
  readonly saved: Figure;
}

export interface AdvicePicture {
  /** The verdict is the last line. */
  readonly summary: readonly string[];
  readonly before: LayoutPicture;
  /** Left out if nothing better was found. */
  readonly advised?: {
    readonly layout: LayoutPicture;
    readonly comparison: LayoutComparison;
    readonly changes: readonly AdvisedChangePicture[];
    readonly schemaSql: string;
  };
  readonly lists: readonly TitledList[];
  readonly findings: readonly FindingPicture[];
}

export interface TextTable {
  readonly header: readonly string[];
  /** The names of the columns that are not numbers. */
  readonly texts: readonly string[];
  readonly rows: readonly (readonly string[])[];
}

export interface GroupMove {
  readonly name: string;
  readonly bytes: Figure;
  /** If its copies come first, and if they come last. */
  readonly leastSeconds: number;
  readonly mostSeconds: number;
  readonly duration: string;
  /** Why it never becomes stable. */
  readonly reason?: string;
}

export interface QueryPhase {
  readonly bytes: Figure;
  readonly colocated: string;
}

export interface QueryThroughChange {
  readonly place: string;
  readonly now: QueryPhase;
  readonly meanwhile?: QueryPhase;
  readonly afterwards?: QueryPhase;
  /** The tables that have lost rows. */
  readonly failsFor?: readonly string[];
}

export interface BackendChangePicture {
  readonly title: string;
  readonly backendsBefore: number;
  readonly addedCount: number;
  /** Backends are numbered from 1. */
  readonly decommissioned: readonly number[];
  readonly lost: readonly number[];
  readonly bytes: Figure;
  /** Its basis is that of `bytes`. */
  readonly duration: string;
  readonly bucketsMoved: number;
  readonly copyMbps: number;
  readonly groups: readonly GroupMove[];
  readonly risks: readonly string[];
  readonly notes: readonly string[];
  /** Those that suffer the most come first. */
  readonly queries: readonly QueryThroughChange[];
}

export interface ForecastPicture {
  readonly summary: readonly string[];
  readonly queries: TextTable;
  readonly tables: TextTable;
  readonly change?: BackendChangePicture;
}

/** The data of one `--html` file. */
export type Report =
  | {
      readonly command: 'check';
      readonly isOk: boolean;
      readonly summary: readonly string[];
      readonly layout: LayoutPicture;
    }
  | { readonly command: 'advise'; readonly advice: AdvicePicture }
  | { readonly command: 'forecast'; readonly forecast: ForecastPicture; readonly layout: LayoutPicture };
