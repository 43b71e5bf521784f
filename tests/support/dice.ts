import { seededRandom } from '#shared/collections';

export class Dice {
  constructor(seed) {
    this.next = seededRandom(seed);
  }

  /** From `least` to `most`, both included. */
  between(least, most) {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  chance(share) {
    return this.next() < share;
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  shuffled(items) {
    return items
      .map((item) => [this.next(), item])
      .sort((a, b) => a[0] - b[0])
      .map(([, item]) => item);
  }

  times(least, most, make) {
    return Array.from({ length: this.between(least, most) }, (_, index) => make(index));
  }
}
