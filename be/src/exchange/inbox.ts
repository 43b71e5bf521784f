import { freeBuffer } from '#shared/buffers';
import { type Deferred, deferred, getOrCreate, sumOf } from '#shared/collections';
import type { ExchangeRoute } from '#shared/plan/fragments';
import { type Extent, SpillFile } from '../spill/spill-file.ts';
import type { WaitingRoom } from './waiting-room.ts';

interface Frame {
  readonly length: number;
  /** The bytes, or where they are on disk. */
  readonly content: Uint8Array | Promise<Extent>;
  /** Set if the sender gets its credit only when the frame is taken. */
  readonly acknowledge?: (bytes: number) => void;
}

interface Slot {
  readonly frames: Frame[];
  bytes: number;
  reader: 'none' | 'reading' | 'gone';
}

export interface TakenFrames {
  readonly frames: readonly Uint8Array[];
  readonly isLast: boolean;
}

const MAX_FRAMES_PER_TAKE = 8;
/** Waking a reader costs more than a small frame does, so it sleeps until this much has come, or all. A gather's does not. */
const MIN_BYTES_PER_TAKE = 256 * 1024;
/** A reader with more than this before it is not keeping up. */
const MAX_BACKLOG_BYTES = 4 * 1024 * 1024;

/**
 * The frames that one exchange has brought to this backend, by slot.
 *
 * A gather has one reader, so credit is granted as it reads and a slow reader slows the senders. So it is for a slot of
 * a shuffle whose reader has fallen behind. But slots are worked off one after another, and frames for those that nobody
 * reads yet must be accepted as they come, or a sender blocked on a later slot would starve the current one. They wait
 * in memory while there is room, and on disk otherwise.
 */
export class Inbox {
  spilledBytes = 0;
  readonly #kind: ExchangeRoute['kind'];
  /** A broadcast's frames stay for the other drivers, and a shared result's for the other readers. */
  readonly #keepsFrames: boolean;
  readonly #room: WaitingRoom;
  readonly #file: SpillFile;
  readonly #slots = new Map<number, Slot>();
  #openSenders: number;
  #changed: Deferred<void> = deferred();

  constructor(route: ExchangeRoute, room: WaitingRoom, spillDir: string) {
    this.#kind = route.kind;
    this.#keepsFrames = route.kind === 'broadcast' || route.kind === 'keep';
    this.#room = room;
    this.#file = new SpillFile(spillDir, (bytes) => {
      this.spilledBytes += bytes;
    });
    this.#openSenders = route.kind === 'keep' ? 1 : route.senders.length;
  }

  /** The frame is in line at once. Resolves when it is stored, so that the disk's speed slows the sender too. */
  async put(slotNumber: number, bytes: Uint8Array, acknowledge: (bytes: number) => void): Promise<void> {
    const [slot, { length }] = [this.#slot(slotNumber), bytes];
    if (slot.reader === 'gone') return acknowledge(length);
    const holdsCredit = this.#kind === 'gather' || (slot.reader === 'reading' && slot.bytes > MAX_BACKLOG_BYTES);
    const content = this.#room.tryEnter(length) ? bytes : this.#file.append(bytes);
    slot.frames.push({ length, content, acknowledge: holdsCredit ? acknowledge : undefined });
    slot.bytes += length;
    this.#wake();
    if (content instanceof Promise) {
      await content;
      // A broadcast's frame may still be on its way to other backends.
      if (this.#kind !== 'broadcast') freeBuffer(bytes);
    }
    if (!holdsCredit) acknowledge(length);
  }

  endSender(): void {
    this.#openSenders--;
    this.#wake();
  }

  async take(slotNumber: number, taken: number): Promise<TakenFrames> {
    const slot = this.#slot(slotNumber);
    const { frames } = slot;
    const start = this.#keepsFrames ? taken : 0;
    if (!this.#keepsFrames) slot.reader = 'reading';
    const leastBytes = this.#kind === 'gather' ? 1 : MIN_BYTES_PER_TAKE;
    const hasEnough = (): boolean =>
      frames.length >= start + MAX_FRAMES_PER_TAKE || sumOf(frames.slice(start), ({ length }) => length) >= leastBytes;
    while (this.#openSenders > 0 && !hasEnough()) await this.#changed.promise;
    const isLast = this.#openSenders === 0 && frames.length <= start + MAX_FRAMES_PER_TAKE;
    const reads = this.#keepsFrames
      ? frames.slice(start, start + MAX_FRAMES_PER_TAKE).map((frame) => this.#copy(frame))
      : frames.splice(0, MAX_FRAMES_PER_TAKE).map((frame) => this.#hand(slot, frame));
    return { frames: await Promise.all(reads), isLast };
  }

  /** A reader has stopped early. The senders of a shuffle must go on for the other slots; a gather's may stay blocked. */
  abandon(slotNumber: number): void {
    if (this.#keepsFrames || this.#kind === 'gather') return;
    const slot = this.#slot(slotNumber);
    slot.reader = 'gone';
    for (const frame of slot.frames.splice(0)) this.#remove(slot, frame);
  }

  /** Nothing is put or taken afterwards. */
  close(): void {
    for (const slot of this.#slots.values())
      for (const { content, length } of slot.frames.splice(0))
        if (content instanceof Uint8Array) this.#room.leave(length);
    this.#file.dispose();
  }

  async #copy({ content }: Frame): Promise<Uint8Array> {
    return content instanceof Uint8Array ? new Uint8Array(content) : this.#file.read(await content);
  }

  async #hand(slot: Slot, frame: Frame): Promise<Uint8Array> {
    const { content } = frame;
    const bytes = content instanceof Uint8Array ? content : await this.#file.read(await content);
    this.#remove(slot, frame);
    return bytes;
  }

  #remove(slot: Slot, { length, content, acknowledge }: Frame): void {
    slot.bytes -= length;
    if (content instanceof Uint8Array) this.#room.leave(length);
    else this.#file.release();
    acknowledge?.(length);
  }

  #slot(slotNumber: number): Slot {
    const newSlot = (): Slot => ({ frames: [], bytes: 0, reader: 'none' });
    return getOrCreate(this.#slots, this.#kind === 'broadcast' ? 0 : slotNumber, newSlot);
  }

  #wake(): void {
    this.#changed.resolve();
    this.#changed = deferred();
  }
}
