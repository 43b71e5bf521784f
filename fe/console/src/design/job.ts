/** One kind of design work that the FE does for the page, with how far it is and its latest result. */
import type { DesignApi, DesignEvent, Step } from '#fe/console/design/protocol';
import { messageOf } from '#shared/errors';
import { post } from '../common/api.ts';

type Input<Name extends keyof DesignApi> = Parameters<DesignApi[Name]>[0];
type Output<Name extends keyof DesignApi> = ReturnType<DesignApi[Name]>;

async function* eventsOf<Name extends keyof DesignApi>(
  name: Name,
  input: Input<Name>,
  signal: AbortSignal,
): AsyncGenerator<DesignEvent<Output<Name>>> {
  const response = await post(`design/${name}`, input, signal);
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ; ) {
    const { value } = await reader.read().catch(() => ({ value: undefined }));
    if (value === undefined) throw new Error('The FE went away before it had finished');
    const lines = (rest + value).split('\n');
    rest = lines.pop()!;
    for (const line of lines) yield JSON.parse(line);
  }
}

export class Job<Name extends keyof DesignApi> {
  /** The last one stays until there is a new one. `input` is what it answers. */
  answer?: { readonly input: Input<Name>; readonly value: Output<Name> };
  /** Set while it runs. */
  step?: Step;
  error?: string;
  wasCancelled = false;
  readonly #name: Name;
  readonly #onChange: () => void;
  #running?: AbortController;

  constructor(name: Name, onChange: () => void) {
    this.#name = name;
    this.#onChange = onChange;
  }

  /** Replaces whatever is still running. Gives the result, unless the work fails or is stopped. */
  async start(input: Input<Name>, delayMs = 0): Promise<Output<Name> | undefined> {
    this.#stop({ step: { name: 'Starting' } });
    this.#running = new AbortController();
    const { signal } = this.#running;
    try {
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      for await (const event of eventsOf(this.#name, input, signal)) {
        if (signal.aborted) break;
        if ('error' in event) throw new Error(event.error);
        if ('step' in event) this.step = event.step;
        else this.answer = { input, value: 'draft' in event ? event.draft : event.result };
        if ('result' in event) {
          this.#running = undefined;
          this.#stop({});
          return event.result;
        }
        this.#onChange();
      }
    } catch (error) {
      if (!signal.aborted) this.#stop({ error: messageOf(error) });
    }
    return undefined;
  }

  cancel(): void {
    this.#stop({ wasCancelled: true });
  }

  clear(): void {
    this.answer = undefined;
    this.#stop({});
  }

  #stop({ step, error, wasCancelled = false }: { step?: Step; error?: string; wasCancelled?: boolean }): void {
    this.#running?.abort();
    Object.assign(this, { step, error, wasCancelled });
    this.#onChange();
  }
}
