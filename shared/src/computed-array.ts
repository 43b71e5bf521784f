/** An array that holds nothing, for the tens of millions of tablets that a schema without a cluster may have. */

const indexOf = (key: string | symbol): number => (typeof key === 'string' ? Number(key) : NaN);

class Elements<T> implements ProxyHandler<T[]> {
  readonly #length: number;
  readonly #elementAt: (index: number) => T;

  constructor(length: number, elementAt: (index: number) => T) {
    this.#length = length;
    this.#elementAt = elementAt;
  }

  get(empty: T[], key: string | symbol): unknown {
    if (key === 'length') return this.#length;
    return this.#isElement(key) ? this.#elementAt(indexOf(key)) : Reflect.get(empty, key);
  }

  has(empty: T[], key: string | symbol): boolean {
    return this.#isElement(key) || key in empty;
  }

  #isElement(key: string | symbol): boolean {
    const index = indexOf(key);
    return Number.isInteger(index) && index >= 0 && index < this.#length;
  }
}

/**
 * Reads as an array does, but makes an element each time that one is read. So its length is cheap, a pass over it is
 * slow, and its elements cannot be told apart by identity.
 */
export const computedArray = <T>(length: number, elementAt: (index: number) => T): readonly T[] =>
  new Proxy([], new Elements(length, elementAt));
