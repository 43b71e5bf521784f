/**
 * The entry point of a design process, which works for the Design page, one task at a time. It keeps the last source
 * open, so that an edit costs only the plans that it changes.
 */
import { setImmediate } from 'node:timers/promises';
import { Explorer } from '#design/explore/explorer';
import { type DatabaseFacts, takeDatabase } from '#design/explore/take-database';
import { backendChangeOf, backendsOf, editsOf, sourceOf } from '#design/explore/validate';
import type { OnStep } from '#design/plan/progress';
import { inPageWords } from '#design/workload/flag-hints';
import { ColoError, toColoError } from '#shared/errors';
import { tuneV8 } from '#shared/process/v8-settings';
import type { FromWorker, Task, ToWorker } from './messages.ts';
import type { DesignEvent } from './protocol.ts';

/** How often it looks for a cancellation, and tells how far it is. */
const STEP_MS = 50;

let open: { readonly key: string; readonly explorer: Explorer } | undefined;
let isCancelled = false;

function send(event: DesignEvent): void {
  const message: FromWorker = { line: JSON.stringify(event), isLast: 'result' in event || 'error' in event };
  process.send!(message, undefined, undefined, (error) => error && process.exit(0));
}

function stepper(): OnStep {
  let last = { name: '', atMs: 0 };
  return async (step) => {
    if (step.name === last.name && performance.now() < last.atMs + STEP_MS) return;
    last = { name: step.name, atMs: performance.now() };
    send({ step });
    await setImmediate();
    if (isCancelled) throw new ColoError('interrupted', 'It was cancelled.');
  };
}

async function explorerFor(sent: unknown, onStep: OnStep): Promise<Explorer> {
  const source = sourceOf(sent);
  const key = JSON.stringify(source);
  if (open?.key !== key) {
    // The old one's memory is free before the new one needs any.
    open = undefined;
    open = { key, explorer: await Explorer.open(source, onStep) };
  }
  return open.explorer;
}

async function perform({ name, request }: Task, onStep: OnStep): Promise<unknown> {
  if (name === 'take') return takeDatabase(request as DatabaseFacts, onStep);
  const { source, edits, backends, change } = request as Record<string, unknown>;
  const explorer = await explorerFor(source, onStep);
  switch (name) {
    case 'layout':
      return explorer.layout(editsOf(edits), onStep, (draft) => send({ draft }));
    case 'advice':
      return explorer.advice(backendsOf(backends), onStep);
    case 'forecast':
      return explorer.forecast(editsOf(edits), backendChangeOf(change), onStep);
  }
}

tuneV8('design');
process.on('disconnect', () => process.exit(0));
process.on('message', (message: ToWorker) => {
  isCancelled = message === 'cancel';
  if (message === 'cancel') return;
  perform(message, stepper()).then(
    (result) => send({ result }),
    (error) => {
      if (!(error instanceof ColoError)) console.error(error);
      send({ error: inPageWords(toColoError(error).message) });
    },
  );
});
