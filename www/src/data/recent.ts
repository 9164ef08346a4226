// The values that were used last, within a number of bytes.

export class Recent<Key, Value> {
  /** Least recently used first. */
  readonly #values = new Map<Key, { value: Value; bytes: number }>();
  #bytes = 0;

  constructor(
    readonly maxBytes: number,
    readonly release: (value: Value) => void = () => {},
  ) {}

  has(key: Key): boolean {
    return this.#values.has(key);
  }

  get(key: Key): Value | undefined {
    const found = this.#values.get(key);
    if (found && this.#values.delete(key)) this.#values.set(key, found);
    return found?.value;
  }

  set(key: Key, value: Value, bytes: number): void {
    this.#delete(key);
    this.#values.set(key, { value, bytes });
    this.#bytes += bytes;
    for (const oldest of this.#values.keys()) {
      if (this.#bytes <= this.maxBytes) break;
      this.#delete(oldest);
    }
  }

  clear(): void {
    for (const key of this.#values.keys()) this.#delete(key);
  }

  #delete(key: Key): void {
    const found = this.#values.get(key);
    if (!found) return;
    this.#values.delete(key);
    this.#bytes -= found.bytes;
    this.release(found.value);
  }
}
