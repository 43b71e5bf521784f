/** Routes a fragment's rows to their slots and sends them as Arrow frames. */
import { sumOf } from '#shared/collections';
import { ColoError } from '#shared/errors';
import type { Column } from '#shared/plan/expr';
import type { Routing, RuntimeFilterSource } from '#shared/plan/nodes';
import { Lane } from '#shared/types';
import { formatBytes } from '#shared/values/format';
import type { Batch } from '../engine/batch.ts';
import { crcRows, hashRows } from '../engine/hashing.ts';
import { Arena } from '../engine/memory.ts';
import { oncePerRun } from '../engine/repeats.ts';
import { allRows, BATCH_ROWS, chunksOf, type Selection, splitByDestination, type Vector } from '../engine/vector.ts';
import { FrameBuffers } from '../exchange/frames.ts';
import type { LabelledFrames } from '../exchange/parcels.ts';
import type { Batches, DriverContext } from './context.ts';
import { FilterBuilder } from './runtime-filters.ts';
import type { DriverResult } from './task.ts';

/** A frame costs about the same to hand over whatever its size, so frames are large, within a bound on all slots. */
const FRAME_BYTES = 768 * 1024;
const BUFFERED_BYTES = 16 * 1024 * 1024;
const MAX_FRAME_ROWS = 8 * BATCH_ROWS;
/** The driver goes on working while this many frames await their credit. */
const FRAMES_IN_FLIGHT = 8;
/** Copying and sending a frame cannot be stopped, so a batch with more text than this goes in pieces. */
const PIECE_TEXT_BYTES = 8 * 1024 * 1024;
/** A batch may end up in one frame all the same, if one row has all its text, and a message holds 1 GB. */
const MAX_BATCH_TEXT_BYTES = 1000 * 1024 * 1024;

/** How many rows of a batch may be added to a frame at once. */
function rowsPerPiece({ kernels }: Arena, vectors: readonly Vector[], count: number): number {
  const bytes = sumOf(vectors, (vector) =>
    vector.lane === Lane.text ? kernels.longTextBytes(vector.values, count) : 0,
  );
  if (bytes > MAX_BATCH_TEXT_BYTES)
    throw new ColoError(
      'memoryLimit',
      `MEM_LIMIT_EXCEEDED: a batch of ${count} rows has ${formatBytes(bytes)} of text, and 1 GB can be sent, whatever exec_mem_limit says`,
    );
  return bytes <= PIECE_TEXT_BYTES ? count : Math.ceil((count * PIECE_TEXT_BYTES) / bytes);
}

function route(context: DriverContext, arena: Arena, routing: Routing, batch: Batch): [number, Selection | number][] {
  if (!('keys' in routing)) return [[0, batch.count]];
  const keys = routing.keys.map((key) => context.evaluator.evaluate(arena, key, batch));
  const slots = oncePerRun(arena, keys, batch.count, (distinct, count) => {
    const hashes =
      routing.kind === 'bucket' ? crcRows(arena, distinct, count) : hashRows(arena, distinct, count).hashes;
    if (routing.kind === 'bucket') arena.kernels.crcsToBuckets(hashes, count, routing.slotCount);
    else arena.kernels.spreadHashes(hashes, count, routing.slotCount);
    return hashes;
  });
  return splitByDestination(arena, slots, batch.count, routing.slotCount);
}

function encoded(buffers: FrameBuffers, slots: readonly number[]): LabelledFrames {
  const labels = slots.map((slot) => ({ slot, rows: buffers.store(slot).count }));
  return { labels, frames: slots.map((slot) => buffers.encode(slot)) };
}

/** Returns this driver's last frames, and its part of each global runtime filter. */
export async function sendFrames(
  context: DriverContext,
  input: Batches,
  columns: readonly Column[],
  routing: Routing,
  filterSources: readonly RuntimeFilterSource[],
): Promise<DriverResult> {
  const { scope, host, evaluator, task } = context;
  const arena = new Arena(scope);
  const slotCount = 'slotCount' in routing ? routing.slotCount : 1;
  const frameBytes = Math.min(FRAME_BYTES, Math.min(BUFFERED_BYTES, scope.budget.capacityBytes / 16) / slotCount);
  const filters = filterSources.map((source) => ({
    source,
    builder: new FilterBuilder(scope, source.bloomBytes!, true),
  }));
  const types = columns.map((column) => column.type);
  const inFlight: Promise<void>[] = [];
  let buffers: FrameBuffers | undefined;

  const flush = async (from: FrameBuffers, slots: readonly number[]): Promise<void> => {
    if (slots.length === 0) return;
    inFlight.push(host.call('sendFrames', { exchangeId: task.exchangeId, ...encoded(from, slots) }));
    if (inFlight.length > FRAMES_IN_FLIGHT) await inFlight.shift();
  };

  for await (const batch of input) {
    arena.reset();
    for (const { source, builder } of filters)
      builder.add(arena, evaluator.evaluate(arena, source.key, batch), batch.count);
    // The FE reads no dictionaries.
    buffers ??= new FrameBuffers(scope, types, routing.kind === 'gather' ? [] : batch.columns(columns));
    const vectors = buffers.code(arena, batch.columns(columns), batch.count);
    const pieceRows = rowsPerPiece(arena, vectors, batch.count);
    const piecesOf = (rows: Selection | number): Iterable<Selection | number> =>
      pieceRows === batch.count ? [rows] : chunksOf(typeof rows === 'number' ? allRows(arena, rows) : rows, pieceRows);
    for (const [slot, rows] of route(context, arena, routing, batch)) {
      const store = buffers.store(slot);
      for (const piece of piecesOf(rows)) {
        store.append(vectors, piece);
        if (store.usedBytes >= frameBytes || store.count >= MAX_FRAME_ROWS) await flush(buffers, [slot]);
      }
    }
    if (buffers.isOutgrown) {
      await flush(buffers, buffers.filledSlots);
      buffers.dispose();
      buffers = new FrameBuffers(scope, types, []);
    }
  }
  return {
    ...(buffers ? encoded(buffers, buffers.filledSlots) : { labels: [], frames: [] }),
    filters: new Map(filters.map(({ source, builder }) => [source.id, builder.toData()])),
  };
}
