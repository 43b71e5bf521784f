import { freeBuffer } from '#shared/buffers';
import type { ReceiveNode, SharedReadNode } from '#shared/plan/nodes';
import { Batch } from '../engine/batch.ts';
import { BATCH_ROWS, sliceVector } from '../engine/vector.ts';
import { decodeFrame } from '../exchange/frames.ts';
import type { TakenFrames } from '../exchange/inbox.ts';
import type { Batches, Operation } from './context.ts';

/** The rows that an exchange brings for one slot, or that a shared result has there. */
export async function* receive(node: ReceiveNode | SharedReadNode, { context, arena, slot }: Operation): Batches {
  const [exchangeId, columns] = node.kind === 'receive' ? [node.id!, node.output] : [node.sharedId, node.columns];
  const types = columns.map((column) => column.type);
  let taken = 0;
  const take = (): Promise<TakenFrames> => context.host.call('takeFrames', { exchangeId, slot, taken });

  let next: Promise<TakenFrames> | undefined = take();
  try {
    while (next) {
      const { frames, isLast }: TakenFrames = await context.wait(next);
      taken += frames.length;
      next = isLast ? undefined : take();
      for (const frame of frames) {
        arena.reset();
        const { rows, vectors } = decodeFrame(arena, frame, types);
        freeBuffer(frame);
        for (let start = 0; start < rows; start += BATCH_ROWS) {
          yield Batch.of(Math.min(BATCH_ROWS, rows - start), columns, (index) => sliceVector(vectors[index]!, start));
        }
      }
    }
  } finally {
    if (next) context.host.notify('abandonFrames', { exchangeId, slot });
  }
}
