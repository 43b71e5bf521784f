/** The partitions that one driver writes to. Those of a table with automatic partitions grow as its rows arrive. */

import { range, uniqueBy } from '#shared/collections';
import type { TableSink, TargetColumn, TargetPartition, TargetTablet } from '#shared/plan/load';
import { listKey } from '#shared/plan/partitions';
import type { Value } from '#shared/types';
import type { Pointer } from '../engine/kernels.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { rowReader } from '../engine/values.ts';
import type { Vector } from '../engine/vector.ts';
import { type PartitionFinder, partitionFinder } from './partition-finder.ts';

type Request = (keys: readonly (readonly Value[])[]) => Promise<TargetPartition[]>;

export class TargetPartitions {
  /** Of all partitions, one after another. New ones only ever follow, so positions stay valid. */
  readonly tablets: TargetTablet[] = [];
  /** The position in `tablets` of each partition's first, and then their count. Valid until the next `find`. */
  firstTablets!: Pointer;
  readonly #parent: Scope;
  readonly #keyColumns: readonly TargetColumn[];
  readonly #request: Request | undefined;
  readonly #partitions: TargetPartition[] = [];
  #scope: Scope | undefined;
  #finder!: PartitionFinder;

  constructor(scope: Scope, sink: TableSink, request: Request) {
    this.#parent = scope;
    this.#keyColumns = sink.partitionColumns.map((position) => sink.columns[position]!);
    this.#request = sink.makesPartitions ? request : undefined;
    this.#add(sink.partitions);
  }

  /** Gives each row the position of its partition, or -1. A row that is flagged in `bad` gets no new partition. */
  async find(arena: Arena, keys: readonly Vector[], count: number, bad: Pointer): Promise<Pointer> {
    const positions = this.#finder(arena, keys, count);
    if (!this.#request || !arena.memory.ints(positions, count).includes(-1)) return positions;
    const readers = keys.map((key) => rowReader(arena.memory, key, count));
    const homeless = range(count).filter(
      (row) => arena.memory.ints(positions, count)[row] === -1 && !(bad && arena.memory.bytes[bad + row]),
    );
    if (homeless.length === 0) return positions;
    const homelessKeys = homeless.map((row) => readers.map((read) => read(row)));
    this.#add(await this.#request(uniqueBy(homelessKeys, listKey)));
    return this.#finder(arena, keys, count);
  }

  #add(added: readonly TargetPartition[]): void {
    for (const partition of added) {
      this.#partitions.push(partition);
      this.tablets.push(...partition.tablets);
    }
    const firstTablets = [0];
    for (const { tablets } of this.#partitions) firstTablets.push(firstTablets.at(-1)! + tablets.length);
    this.#scope?.dispose();
    this.#scope = this.#parent.child();
    this.firstTablets = new Arena(this.#scope).copyInInts(firstTablets);
    this.#finder = partitionFinder(
      this.#scope,
      this.#partitions.map(({ bounds }) => bounds),
      this.#keyColumns.map(({ type }) => type),
    );
  }
}
