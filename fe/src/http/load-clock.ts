export type LoadPhase = 'begin' | 'plan' | 'write' | 'commit';

/** Splits a load's wall time among its phases, so that one which fails has its time counted too. */
export class LoadClock {
  readonly #spentMs: Record<LoadPhase, number> = { begin: 0, plan: 0, write: 0, commit: 0 };
  readonly #startMs = performance.now();
  #enteredMs = this.#startMs;
  #phase: LoadPhase = 'begin';

  enter(phase: LoadPhase): void {
    const nowMs = performance.now();
    this.#spentMs[this.#phase] += nowMs - this.#enteredMs;
    this.#enteredMs = nowMs;
    this.#phase = phase;
  }

  /** The times so far, under the names of Doris's reply. */
  times(): Record<string, number> {
    this.enter(this.#phase);
    const { begin, plan, write, commit } = this.#spentMs;
    return {
      LoadTimeMs: Math.round(this.#enteredMs - this.#startMs),
      BeginTxnTimeMs: Math.round(begin),
      StreamLoadPutTimeMs: Math.round(plan),
      WriteDataTimeMs: Math.round(write),
      CommitAndPublishTimeMs: Math.round(commit),
    };
  }
}
