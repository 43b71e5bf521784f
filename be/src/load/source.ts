/** The operator that reads the body of a Stream Load request. */
import { unsupported } from '#shared/errors';
import type { LoadNode } from '#shared/plan/nodes';
import type { Batches, Operation } from '../exec/context.ts';
import { csvScanner } from './csv-scanner.ts';
import { RecordReader } from './record-reader.ts';

export async function* loadBody(node: LoadNode, { context, scope }: Operation): Batches {
  const { format, bodyId } = node;
  if (format.kind !== 'csv') throw unsupported(`the format ${format.kind}`);
  const reader = new RecordReader(
    scope,
    node.output,
    csvScanner(scope, format, node.output.length - 1),
    context.badRows,
  );
  let next = context.host.call('readBody', { bodyId });
  for (let isDone = false; !isDone; ) {
    const chunk = await context.wait(next);
    isDone = chunk === null;
    if (!isDone) next = context.host.call('readBody', { bodyId });
    yield* reader.read(chunk);
  }
}
