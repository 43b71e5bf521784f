/** The session variables that steer Doris's planner alone. */
export interface DorisSettings {
  /** `enable_nereids_distribute_planner`: either side of a join may stay in its buckets, whatever the join's kind. */
  readonly usesDistributePlanner: boolean;
  /** `enable_stats`. */
  readonly usesColumnStatistics: boolean;
  /** `parallel_pipeline_task_num`, or what it comes to on a backend of 16 cores. */
  readonly parallelism: number;
  /** `be_number_for_test`. */
  readonly testBackends?: number;
  readonly maxBroadcastRows: number;
  readonly maxBroadcastBytes: number;
  readonly broadcastScale: number;
  /** Up to this many inner-joined inputs, every shape of join tree is tried. */
  readonly maxBushyInputs: number;
  /** Beyond this many joins in a row, a cheaper search fixes their order first. */
  readonly maxExploredJoins: number;
  readonly maxMemoSize: number;
  /** A WITH query with more uses than this is computed once. */
  readonly maxInlinedUses: number;
  /** `multi_distinct_strategy`: whether DISTINCT aggregates of different values keep sets in one aggregation, or are split. */
  readonly distinctStrategy: 'auto' | 'sets' | 'split';
  /** Up to this LIMIT, an aggregation in the order of its groups keeps only the leading ones. */
  readonly maxLeadingGroups: number;
  /** `disable_nereids_rules`, in capitals. */
  readonly disabledRules: ReadonlySet<string>;
}
