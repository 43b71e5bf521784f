/** Turns plan nodes into running operators: each is an async generator of batches that pulls from its inputs. */
import type {
  FilterNode,
  LimitNode,
  NumbersNode,
  PlanNode,
  ProjectNode,
  RepeatNode,
  UnionNode,
  ValuesNode,
} from '#shared/plan/nodes';
import { BIGINT } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import { writeValues } from '../engine/values.ts';
import { BATCH_ROWS, vectorOf } from '../engine/vector.ts';
import { aggregate } from './aggregate.ts';
import { type Batches, type DriverContext, Operation } from './context.ts';
import { generate } from './generate.ts';
import { join } from './join.ts';
import { loadBody } from './load-body.ts';
import { receive } from './receive.ts';
import { recurse, storedBatches } from './recursion.ts';
import { scan } from './scan.ts';
import { sort } from './sort.ts';
import { window } from './window.ts';

/** In place of a slot number: all the slots that this driver can claim. */
export const EVERY_SLOT = -1;

async function* values(node: ValuesNode, { arena }: Operation): Batches {
  for (let start = 0; start < node.rows.length; start += BATCH_ROWS) {
    arena.reset();
    const rows = node.rows.slice(start, start + BATCH_ROWS);
    yield Batch.of(rows.length, node.output, (index) =>
      writeValues(
        arena,
        node.output[index]!.type,
        rows.map((row) => row[index]!),
      ),
    );
  }
}

async function* numbers({ rowCount, constant, output }: NumbersNode, { arena }: Operation): Batches {
  for (let start = 0; start < rowCount; start += BATCH_ROWS) {
    arena.reset();
    const count = Math.min(BATCH_ROWS, rowCount - start);
    yield Batch.of(count, output, () => {
      const pointer = arena.allocate(count * 8);
      const longs = arena.memory.longs(pointer, count);
      for (let row = 0; row < count; row++) longs[row] = constant ?? BigInt(start + row);
      return vectorOf(BIGINT, pointer);
    });
  }
}

async function* filter(node: FilterNode, { context, arena, open }: Operation): Batches {
  for await (const batch of open(node.input)) {
    arena.reset();
    yield context.evaluator.filter(arena, node.predicates, batch);
  }
}

async function* project(node: ProjectNode, { context, arena, open }: Operation): Batches {
  for await (const batch of open(node.input)) {
    arena.reset();
    yield Batch.of(batch.count, node.output, (index) => context.evaluator.evaluate(arena, node.exprs[index]!, batch));
  }
}

async function* repeat({ input, added, sets }: RepeatNode, { context, arena, open }: Operation): Batches {
  for await (const batch of open(input)) {
    for (const set of sets) {
      arena.reset();
      yield new Batch(batch.count, (column) => {
        const expr = set[added.findIndex(({ id }) => id === column.id)] ?? column;
        return context.evaluator.evaluate(arena, expr, batch);
      });
    }
  }
}

async function* limit(node: LimitNode, { open }: Operation): Batches {
  let [toSkip, toEmit] = [node.offset, node.count];
  if (toEmit === 0) return;
  for await (const batch of open(node.input)) {
    const start = Math.min(toSkip, batch.count);
    const count = Math.min(toEmit, batch.count - start);
    yield batch.slice(start, count);
    toSkip -= start;
    toEmit -= count;
    if (toEmit === 0) return;
  }
}

async function* union(node: UnionNode, { slot, open }: Operation): Batches {
  let inputSlot = slot;
  for (const [index, input] of node.inputs.entries()) {
    const slotCount = node.slotCounts?.[index];
    if (slotCount === undefined || (inputSlot >= 0 && inputSlot < slotCount)) {
      for await (const batch of open(input, inputSlot)) {
        yield Batch.of(batch.count, node.output, (column) => batch.column(node.sources[index]![column]!));
      }
    }
    inputSlot -= slotCount ?? 0;
  }
}

function start(node: PlanNode, operation: Operation): Batches {
  const kept = operation.context.keptRows.get(node.id!);
  if (kept) return storedBatches(kept, node.kind === 'previousRound' ? node.columns : node.output);
  switch (node.kind) {
    case 'scan':
      return scan(node, operation);
    case 'values':
      return values(node, operation);
    case 'numbers':
      return numbers(node, operation);
    case 'load':
      return loadBody(node, operation);
    case 'receive':
    case 'sharedRead':
      return receive(node, operation);
    case 'filter':
      return filter(node, operation);
    case 'project':
      return project(node, operation);
    case 'repeat':
      return repeat(node, operation);
    case 'generate':
      return generate(node, operation);
    case 'join':
      return join(node, operation);
    case 'aggregate':
      return aggregate(node, operation);
    case 'sort':
      return sort(node, operation);
    case 'limit':
      return limit(node, operation);
    case 'window':
      return window(node, operation);
    case 'union':
      return node.recursion ? recurse(node, node.recursion, operation) : union(node, operation);
    case 'previousRound':
      throw new Error('a previous round is read outside its recursion');
    case 'external':
      throw new Error(`a node of kind ${node.kind} can only be planned`);
    case 'exchange':
    case 'shared':
    case 'with':
      throw new Error(`a node of kind ${node.kind} was left in a fragment`);
  }
}

/**
 * Whether a node at the top of a fragment may take all slots as one input. A sort or limit there is either a first
 * step that the next fragment completes, or runs in a fragment of one slot. A top-N of each slot's own groups must not
 * see those of another.
 */
function spansSlots(node: PlanNode): boolean {
  if (node.kind === 'aggregate') return node.phase === 'partial';
  if (node.kind === 'sort') return node.localSlotCount === undefined;
  return ['project', 'filter', 'repeat', 'generate', 'limit'].includes(node.kind);
}

/** Runs a node for one slot, or for `EVERY_SLOT`. No batch that comes out is empty. */
export async function* run(node: PlanNode, context: DriverContext, slot: number): Batches {
  if (slot === EVERY_SLOT && !spansSlots(node)) {
    const { slots, nextSlot } = context.task;
    for (let index = Atomics.add(nextSlot, 0, 1); index < slots.length; index = Atomics.add(nextSlot, 0, 1)) {
      yield* run(node, context, slots[index]!);
    }
    return;
  }

  const profile = context.profileOf(node);
  const operation = new Operation(context, slot, (input, inputSlot) => run(input, context, inputSlot));
  let consumer = context.chargeTo(profile);
  try {
    for await (const batch of start(node, operation)) {
      await context.checkpoint();
      if (batch.count === 0) continue;
      // Loaded here, the columns cost this operator's time and not its consumer's.
      batch.columns(node.output);
      profile.rows += batch.count;
      context.chargeTo(consumer);
      yield batch;
      consumer = context.chargeTo(profile);
    }
  } finally {
    operation.scope.dispose();
    context.chargeTo(consumer);
  }
}
