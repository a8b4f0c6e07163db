/** A slot is three 32-bit integers: the two halves of the key, then the value. */
const SLOT_LENGTH = 3;
const VALUE_OFFSET = 2;
const MIN_CAPACITY_BITS = 10;
const MAX_LOAD_FACTOR = 0.6;
/** Odd multipliers with well-mixed bits, from MurmurHash3 and Fibonacci hashing. */
const [MURMUR_MULTIPLIER, FIBONACCI_MULTIPLIER] = [0x85ebca6b, 0x9e3779b1];

/**
 * A hash map from pairs of 32-bit integers to positive integers, with linear probing. It replaces `Map`, which is
 * limited to about 16 million keys.
 */
export class PairTable {
  /** A value of 0 marks an empty slot. */
  #slots: Int32Array;
  #capacityBits: number;
  #size = 0;

  /** The table holds `expectedSize` keys without resizing. */
  constructor(expectedSize = 0) {
    this.#capacityBits = Math.max(MIN_CAPACITY_BITS, Math.ceil(Math.log2(expectedSize / MAX_LOAD_FACTOR)));
    this.#slots = new Int32Array(SLOT_LENGTH * 2 ** this.#capacityBits);
  }

  /** Returns the offset of the key's slot, or of the empty slot where it would be inserted. */
  #findSlot(first: number, second: number): number {
    const slots = this.#slots;
    const hash = Math.imul(Math.imul(first, MURMUR_MULTIPLIER) ^ second, FIBONACCI_MULTIPLIER);
    let offset = SLOT_LENGTH * (hash >>> (32 - this.#capacityBits));
    while (slots[offset + VALUE_OFFSET] !== 0 && (slots[offset] !== first || slots[offset + 1] !== second)) {
      offset += SLOT_LENGTH;
      if (offset === slots.length) offset = 0;
    }
    return offset;
  }

  /** Returns 0 for a missing key. */
  get(first: number, second: number): number {
    return this.#slots[this.#findSlot(first, second) + VALUE_OFFSET];
  }

  /** Adds `increment`, which must be positive, to the key's value. */
  add(first: number, second: number, increment: number): void {
    const slots = this.#slots;
    const offset = this.#findSlot(first, second);
    const isNew = slots[offset + VALUE_OFFSET] === 0;
    slots[offset] = first;
    slots[offset + 1] = second;
    slots[offset + VALUE_OFFSET] += increment;
    if (isNew && ++this.#size > MAX_LOAD_FACTOR * (1 << this.#capacityBits)) this.#doubleCapacity();
  }

  forEachEntry(callback: (first: number, second: number, value: number) => void): void {
    const slots = this.#slots;
    for (let offset = 0; offset < slots.length; offset += SLOT_LENGTH) {
      const value = slots[offset + VALUE_OFFSET];
      if (value !== 0) callback(slots[offset], slots[offset + 1], value);
    }
  }

  #doubleCapacity(): void {
    // `#size` has just exceeded the maximum load, so this is the next power of two.
    const resized = new PairTable(this.#size);
    this.forEachEntry((first, second, value) => resized.add(first, second, value));
    this.#slots = resized.#slots;
    this.#capacityBits = resized.#capacityBits;
  }
}
