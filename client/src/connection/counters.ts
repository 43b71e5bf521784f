/** Bytes are those written to sockets, framing included. */
export interface Counters {
  /** From BE to BE, by hash, bucket and broadcast exchanges. */
  readonly shuffleBytes: number;
  readonly shuffleRows: number;
  /** To the root fragment, and from there to the FE. */
  readonly gatherBytes: number;
  /** Plans, runtime filters, flow control and reports. */
  readonly controlBytes: number;
  readonly timeMs: number;
}

/** What `SqlClient.counters` gives, as the library and the demo's JSON name it. */
export function namedCounters(counters: Record<string, number>): Counters {
  return {
    timeMs: counters.time_ms!,
    shuffleBytes: counters.shuffle_bytes!,
    shuffleRows: counters.shuffle_rows!,
    gatherBytes: counters.gather_bytes!,
    controlBytes: counters.control_bytes!,
  };
}
