/** How long work tells a caller how far it is. */

export interface Step {
  readonly name: string;
  readonly done?: number;
  /** Left out where it is not known beforehand. */
  readonly total?: number;
}

/** Awaited between two pieces of work. The caller can see to other things meanwhile, and stops the work by throwing. */
export type OnStep = (step: Step) => Promise<void>;

export async function mapInSteps<T, Result>(
  name: string,
  items: readonly T[],
  onStep: OnStep | undefined,
  work: (item: T, index: number) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const [done, item] of items.entries()) {
    await onStep?.({ name, done, total: items.length });
    results.push(work(item, done));
  }
  return results;
}
