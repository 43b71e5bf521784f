/** The operator that reads the body of a Stream Load request. */
import type { Column } from '#shared/plan/expr';
import type { JsonFormat } from '#shared/plan/load';
import type { LoadNode } from '#shared/plan/nodes';
import { readValues } from '../engine/values.ts';
import { csvScanner } from '../load/csv-scanner.ts';
import { checkDeleteSigns } from '../load/hidden-fields.ts';
import { JsonRows } from '../load/json-rows.ts';
import { jsonScanner, usesPaths } from '../load/json-scanner.ts';
import { RecordReader } from '../load/record-reader.ts';
import type { Batches, DriverContext, Operation } from './context.ts';
import { readColumnar } from './load-columnar.ts';

async function* readRecords(context: DriverContext, { bodyId, maxBytes }: LoadNode, reader: RecordReader): Batches {
  let next = context.host.call('readBody', { bodyId, maxBytes });
  for (let isDone = false; !isDone; ) {
    const chunk = await context.wait(next);
    isDone = chunk === null;
    if (!isDone) next = context.host.call('readBody', { bodyId, maxBytes });
    // Nobody awaits the part that was asked for ahead if this one ends the load.
    next.catch(() => {});
    yield* reader.read(chunk);
  }
}

async function* readByPaths(node: LoadNode, { context, scope, arena }: Operation, format: JsonFormat): Batches {
  // Any two columns of these types will do.
  const [line, text] = node.output as [Column, Column];
  const reader = new RecordReader(scope, [line, text], jsonScanner(scope, format, [''], [null], true), context.badRows);
  const rows = new JsonRows(node, format, context.badRows);
  for await (const objects of readRecords(context, node, reader)) {
    const [lines, texts] = objects
      .columns([line, text])
      .map((vector) => readValues(scope.memory, vector, objects.count));
    yield* rows.batchesOf(arena, lines as bigint[], texts as string[]);
  }
}

async function* readBody(node: LoadNode, operation: Operation): Batches {
  const { context, scope } = operation;
  const { format, bodyId, maxBytes, output, missing, hasNamedFields } = node;
  const names = output.slice(1).map((column) => column.name);
  if (format.kind === 'json' && usesPaths(format)) return yield* readByPaths(node, operation, format);
  if (format.kind === 'csv' || format.kind === 'json') {
    const scanner =
      format.kind === 'csv'
        ? csvScanner(scope, format, names)
        : jsonScanner(scope, format, names, missing, hasNamedFields);
    return yield* readRecords(context, node, new RecordReader(scope, output, scanner, context.badRows));
  }
  const path = await context.wait(context.host.call('spoolBody', { bodyId, maxBytes }));
  yield* readColumnar(node, operation, format.kind, path);
}

export async function* loadBody(node: LoadNode, operation: Operation): Batches {
  for await (const batch of readBody(node, operation)) {
    if (node.deleteSign) checkDeleteSigns(operation.scope.memory, batch, node.deleteSign, node.output[0]!);
    yield batch;
  }
}
