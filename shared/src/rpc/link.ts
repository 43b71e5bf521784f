/** A simulated network card: holds back what one process sends, so that loopback behaves like a slower network. */

export interface LinkSettings {
  /** 0 for no limit. */
  readonly mbps: number;
  readonly latencyMs: number;
}

/** A timer cannot wait for less. What goes early is still charged to the link, so the rate holds. */
const TIMER_SLACK_MS = 0.5;

/** Messages leave one after another at the link's rate, whatever socket they are for, and arrive its latency later. */
export class Link {
  settings: LinkSettings = { mbps: 0, latencyMs: 0 };
  readonly #waiting: { readonly dueMs: number; readonly write: () => void }[] = [];
  #freeAtMs = 0;

  /** Whether a message may skip the link without overtaking another. */
  get isOff(): boolean {
    return this.settings.mbps === 0 && this.settings.latencyMs === 0 && this.#waiting.length === 0;
  }

  send(bytes: number, write: () => void): void {
    const { mbps, latencyMs } = this.settings;
    this.#freeAtMs = Math.max(this.#freeAtMs, performance.now()) + (mbps === 0 ? 0 : (bytes * 8) / (mbps * 1000));
    if (this.#waiting.push({ dueMs: this.#freeAtMs + latencyMs, write }) === 1) this.#writeDue();
  }

  #writeDue(): void {
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      const waitMs = next.dueMs - performance.now();
      if (waitMs > TIMER_SLACK_MS) {
        setTimeout(() => this.#writeDue(), Math.ceil(waitMs));
        return;
      }
      this.#waiting.shift();
      next.write();
    }
  }
}
