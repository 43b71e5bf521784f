/**
 * The hash join, for every kind and strategy: by the time it runs, the rows that can match are in the same slot.
 *
 * It builds a table of the right input, then for each left batch: looks up the keys, expands them into pairs of row
 * numbers (at most a batch at a time), tests the other conditions on the pairs, and notes which rows matched.
 * A right input that does not fit in memory takes several such passes; see `join-pass.ts`.
 */
import { idsOf } from '#shared/plan/expr';
import { emitsLeft, emitsRight, keepsUnmatchedLeft, tracksBuildRows } from '#shared/plan/join-kinds';
import type { JoinNode } from '#shared/plan/nodes';
import { BOOLEAN } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import type { Pointer } from '../engine/kernels.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import {
  BATCH_ROWS,
  chunksOf,
  composeSelections,
  eitherFlag,
  flagsExcept,
  gather,
  nullVector,
  type Selection,
  selectFlagged,
  vectorOf,
} from '../engine/vector.ts';
import type { Batches, Operation } from './context.ts';
import { JoinPass } from './join-pass.ts';
import type { JoinTable } from './join-table.ts';

/** A broadcast's table serves all the driver's slots, if it holds the whole build side. */
async function tableFor(node: JoinNode, pass: JoinPass, { context }: Operation, passScope: Scope): Promise<JoinTable> {
  if (!pass.isFirst) return pass.buildTable(passScope);
  const existing = context.broadcastTables.get(node.id!);
  if (existing) return existing;
  const isBroadcast = node.right.kind === 'receive' && node.right.routing.kind === 'broadcast';
  const table = await pass.buildTable((isBroadcast ? context.scope : passScope).child());
  if (pass.isLast) {
    if (isBroadcast) context.broadcastTables.set(node.id!, table);
    context.filters.offer(node, table);
  } else {
    passScope.onDispose(() => table.scope.dispose());
    context.filters.withhold(node);
  }
  return table;
}

export async function* join(node: JoinNode, operation: Operation): Batches {
  const passes = [new JoinPass(node, operation)];
  for (let pass = passes.pop(); pass; pass = passes.pop()) {
    const scope = operation.scope.child();
    const table = await tableFor(node, pass, operation, scope);
    // A left row that a semi join matched in an earlier pass comes out in its last one, however empty that is.
    const needsLeftRows = keepsUnmatchedLeft(node.joinKind) || (node.joinKind === 'leftSemi' && !pass.isFirst);
    if (table.rowCount > 0 || needsLeftRows) {
      const probe = new Probe(node, table, pass, operation, scope);
      for await (const batch of pass.leftRows()) yield* probe.join(batch);
      yield* probe.remainingBuildRows();
    } else {
      pass.skipLeftRows();
    }
    scope.dispose();
    passes.push(...pass.nextPasses());
  }
}

class Probe {
  readonly #node: JoinNode;
  readonly #table: JoinTable;
  readonly #pass: JoinPass;
  readonly #operation: Operation;
  /** For one batch of pairs; the operation's own arena lasts for a whole left batch. */
  readonly #pairArena: Arena;
  readonly #leftIds: ReadonlySet<number>;
  readonly #emitsPairs: boolean;
  readonly #matchedBuildRows: Pointer;

  constructor(node: JoinNode, table: JoinTable, pass: JoinPass, operation: Operation, scope: Scope) {
    this.#node = node;
    this.#table = table;
    this.#pass = pass;
    this.#operation = operation;
    this.#pairArena = new Arena(scope);
    this.#leftIds = idsOf(node.left.output);
    this.#emitsPairs = emitsLeft(node.joinKind) && emitsRight(node.joinKind);
    this.#matchedBuildRows = tracksBuildRows(node.joinKind) ? scope.zeroed(table.rowCount) : 0;
  }

  *join(batch: Batch): Generator<Batch> {
    const { arena, context } = this.#operation;
    const { joinKind, conditions } = this.#node;
    const table = this.#table;
    arena.reset();
    const { ids, nullKeys } = table.lookUp(arena, context.evaluator, batch);
    const matched = keepsUnmatchedLeft(joinKind) || joinKind === 'leftSemi' ? arena.filled(batch.count, 0) : 0;

    if (this.#emitsPairs || conditions.length > 0) yield* this.#matchPairs(batch, ids, matched);
    else if (matched) arena.kernels.flagFoundIds(ids, batch.count, matched);
    else arena.kernels.flagChains(ids, batch.count, table.heads, table.next, this.#matchedBuildRows);

    const matchedSoFar = matched && eitherFlag(arena, matched, this.#pass.earlierMatches(batch), batch.count);
    if (!this.#pass.isLast) this.#pass.defer(batch, matchedSoFar);
    else if (matched) yield this.#leftRows(batch, matchedSoFar, nullKeys);
  }

  *remainingBuildRows(): Generator<Batch> {
    if (!this.#matchedBuildRows) return;
    const { arena } = this.#operation;
    arena.reset();
    const wanted = this.#node.joinKind === 'rightSemi' ? 1 : 0;
    for (const rows of chunksOf(selectFlagged(arena, this.#matchedBuildRows, this.#table.rowCount, wanted))) {
      this.#pairArena.reset();
      yield this.#sideBySide(rows.count, undefined, this.#table.rows(this.#pairArena, rows));
    }
  }

  *#matchPairs(batch: Batch, ids: Pointer, matched: Pointer): Generator<Batch> {
    const { kernels } = this.#operation.arena;
    const { conditions } = this.#node;
    const { heads, next, hasUniqueKeys } = this.#table;
    const arena = this.#pairArena;
    // As along a foreign key, each row has one match: the batch goes on as it is.
    const isLookUp =
      this.#emitsPairs && hasUniqueKeys && conditions.length === 0 && !matched && !this.#matchedBuildRows;
    if (isLookUp && kernels.areAllFound(ids, batch.count)) {
      arena.reset();
      yield this.#sideBySide(batch.count, batch, this.#table.rows(arena, { rows: ids, count: batch.count }));
      return;
    }
    const cursor = this.#operation.arena.filled(8, 0);
    const nextIndexed = this.#table.index?.candidates(this.#operation.arena, this.#operation.context.evaluator, batch);
    for (let hasMore = true; hasMore; ) {
      arena.reset();
      const [probeRows, buildRows] = [arena.allocate(BATCH_ROWS * 4), arena.allocate(BATCH_ROWS * 4)];
      const count = hasUniqueKeys
        ? kernels.pairUniqueRows(ids, batch.count, probeRows, buildRows)
        : (nextIndexed?.(probeRows, buildRows) ??
          kernels.pairRows(ids, batch.count, heads, next, cursor, BATCH_ROWS, probeRows, buildRows));
      hasMore = !hasUniqueKeys && count === BATCH_ROWS;

      let left: Selection = { rows: probeRows, count };
      let right: Selection = { rows: buildRows, count };
      if (conditions.length > 0 && count > 0) {
        const kept = this.#operation.context.evaluator.select(arena, conditions, this.#pairs(batch, left, right));
        [left, right] = [composeSelections(arena, left, kept), composeSelections(arena, right, kept)];
      }
      if (matched) kernels.flagRows(left.rows, left.count, matched);
      if (this.#matchedBuildRows) kernels.flagRows(right.rows, right.count, this.#matchedBuildRows);
      // An empty batch goes nowhere, but lets the driver reach its checkpoint.
      yield this.#emitsPairs ? this.#pairs(batch, left, right) : this.#sideBySide(0, undefined, undefined);
    }
  }

  #pairs(batch: Batch, left: Selection, right: Selection): Batch {
    const arena = this.#pairArena;
    const leftRows = this.#table.hasUniqueKeys
      ? batch.select(arena, left)
      : new Batch(left.count, (column) => gather(arena, batch.column(column), left));
    return this.#sideBySide(left.count, leftRows, this.#table.rows(arena, right));
  }

  /** A missing side is padded with NULLs. */
  #sideBySide(count: number, left: Batch | undefined, right: Batch | undefined): Batch {
    return new Batch(
      count,
      (column) =>
        (this.#leftIds.has(column.id) ? left : right)?.column(column) ??
        nullVector(this.#pairArena, column.type, count),
    );
  }

  /** What a left batch adds to the answer apart from its pairs. */
  #leftRows(batch: Batch, matched: Pointer, nullKeys: Pointer): Batch {
    const { arena } = this.#operation;
    const { joinKind, mark, isNullAware } = this.#node;
    const { count } = batch;
    this.#pairArena.reset();
    // `x IN (...)` without a match is unknown when x or any listed value is NULL, unless nothing is listed.
    let unknown = 0;
    if (isNullAware && (this.#table.rowCount > 0 || !this.#pass.isFirst))
      unknown = this.#table.hasNullKey || this.#pass.hasNullKey ? arena.filled(count, 1) : nullKeys;

    if (joinKind === 'mark') {
      const marks = vectorOf(BOOLEAN, matched, flagsExcept(arena, unknown, matched, count));
      return new Batch(count, (column) => (column.id === mark!.id ? marks : batch.column(column)));
    }
    const rows = selectFlagged(
      arena,
      eitherFlag(arena, matched, unknown, count),
      count,
      joinKind === 'leftSemi' ? 1 : 0,
    );
    return this.#sideBySide(rows.count, batch.select(arena, rows), undefined);
  }
}
