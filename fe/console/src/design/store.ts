/** All that the Design page holds. It outlasts a change of page, and its text and edits outlast a reload of the tab. */
import { useLayoutEffect, useReducer } from 'preact/hooks';
import type { BackendChange, DesignEdits, DesignSource } from '#fe/console/design/protocol';
import { Job } from './job.ts';

const STORAGE_KEY = 'colo.design';
/** Long enough for the next digit of a number, and for the FE to hear that the last request is off. */
const EDIT_DELAY_MS = 120;
const MAX_REPLACED = 10;
const NO_EDITS: DesignEdits = { layouts: {} };
const BLANK: DesignSource = {
  schema: [{ name: 'schema.sql', text: '' }],
  queries: [{ name: 'queries.sql', text: '' }],
};

export type View = 'layout' | 'skew' | 'advice' | 'forecast';

interface Snapshot {
  readonly draft: DesignSource;
  readonly edits: DesignEdits;
}

interface Saved extends Snapshot {
  readonly isDrawn: boolean;
  readonly replaced?: readonly Snapshot[];
}

class DesignStore {
  /** What the editors hold. */
  draft = BLANK;
  /** The draft as it was when it was last drawn. All results are of this. */
  source?: DesignSource;
  /** What files, databases and the example have taken the place of, the latest first. */
  replaced: readonly Snapshot[] = [];
  notes: readonly string[] = [];
  isEditingText = true;
  view: View = 'layout';
  /** They outlast what is typed into the schema, and go with a schema that another takes the place of. */
  edits = NO_EDITS;
  /** The edits before each change, and what that change was about. */
  readonly earlierEdits: { readonly edits: DesignEdits; readonly subject?: string }[] = [];
  /** Without `toBackends`, one more than there are. */
  change: Partial<BackendChange> = {};
  readonly listeners = new Set<() => void>();
  readonly #notify = (): void => {
    for (const listener of this.listeners) listener();
  };
  readonly taking = new Job('take', this.#notify);
  readonly layout = new Job('layout', this.#notify);
  readonly advice = new Job('advice', this.#notify);
  readonly forecast = new Job('forecast', this.#notify);

  constructor() {
    const saved: Saved | null = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? 'null');
    if (saved) this.#restore(saved);
    this.replaced = saved?.replaced ?? [];
    if (saved?.isDrawn) this.draw();
    addEventListener('pagehide', () => this.#save());
  }

  set(changes: Partial<Pick<DesignStore, 'isEditingText' | 'view' | 'change'>>): void {
    Object.assign(this, changes);
    this.#notify();
  }

  /** The rows that a cluster has counted hold only for the schema that it gave. */
  write(changes: Partial<DesignSource>): void {
    this.draft = { ...this.draft, ...(changes.schema && { storedBuckets: undefined }), ...changes };
    // The latest word on the backends counts.
    if ('backends' in changes && this.edits.backends !== undefined) this.edits = { layouts: this.edits.layouts };
    this.#notify();
  }

  replace(changes: Partial<DesignSource>, notes: readonly string[] = []): void {
    const { draft } = this;
    const isLost = (['schema', 'queries'] as const).some(
      (part) => changes[part] && draft[part].some(({ text }) => text.trim() !== ''),
    );
    if (isLost) this.replaced = [this.#snapshot(), ...this.replaced].slice(0, MAX_REPLACED);
    this.notes = notes;
    if (changes.schema) {
      [this.edits, this.change] = [NO_EDITS, {}];
      this.earlierEdits.length = 0;
    }
    this.write(changes);
  }

  /** What is there now goes to the end of the line, so it can be brought back in its turn. */
  bringBack(): void {
    const [latest, ...older] = this.replaced;
    this.replaced = [...older, this.#snapshot()];
    this.#restore(latest!);
    Object.assign(this, { source: undefined, notes: [], isEditingText: true });
    this.earlierEdits.length = 0;
    for (const job of [this.layout, this.advice, this.forecast]) job.clear();
  }

  async take(database: string): Promise<void> {
    const taken = await this.taking.start({ database });
    if (!taken) return;
    this.replace(taken.source, taken.notes);
    this.draw();
  }

  draw(): void {
    this.source = this.draft;
    this.view = 'layout';
    for (const job of [this.layout, this.advice, this.forecast]) job.clear();
    const fold = (): void => {
      if (this.layout.answer || !this.layout.step) this.listeners.delete(fold);
      if (this.layout.answer && this.draft === this.source) this.set({ isEditingText: false });
    };
    this.plan();
    this.listeners.add(fold);
  }

  plan(delayMs = 0): void {
    void this.layout.start({ source: this.source!, edits: this.edits }, delayMs);
  }

  /** Changes in a row that have the same `subject`, such as the digits of a number, are undone together. */
  edit(edits: DesignEdits, subject?: string): void {
    if (subject === undefined || this.earlierEdits.at(-1)?.subject !== subject)
      this.earlierEdits.push({ edits: this.edits, subject });
    this.edits = edits;
    this.plan(EDIT_DELAY_MS);
  }

  undo(): void {
    this.edits = this.earlierEdits.pop()!.edits;
    this.plan(EDIT_DELAY_MS);
  }

  reset(): void {
    this.edit(NO_EDITS);
  }

  get hasEdits(): boolean {
    return this.edits.backends !== undefined || Object.keys(this.edits.layouts).length > 0;
  }

  #snapshot(): Snapshot {
    return { draft: this.draft, edits: this.edits };
  }

  #restore({ draft, edits }: Snapshot): void {
    [this.draft, this.edits] = [draft, edits];
  }

  #save(): void {
    const saved: Saved = { ...this.#snapshot(), isDrawn: this.layout.answer?.input.source === this.draft };
    // A text beyond the browser's quota is kept only in the page, and an older one must not come back in its place.
    sessionStorage.removeItem(STORAGE_KEY);
    try {
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify(saved));
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ ...saved, replaced: this.replaced }));
    } catch {
      // What fitted stays.
    }
  }
}

export type { DesignStore };

let store: DesignStore | undefined;

/** The component is drawn again at each change. */
export function useDesignStore(): DesignStore {
  store ??= new DesignStore();
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useLayoutEffect(() => {
    const listener = (): void => redraw();
    store!.listeners.add(listener);
    return () => void store!.listeners.delete(listener);
  }, []);
  return store;
}
