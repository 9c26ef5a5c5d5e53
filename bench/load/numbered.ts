import type { RelayDialect } from './dialects.ts';

const MESSAGE_BYTES = 200;

/** The byte of "@". No JSON encoder escapes it, so a message's number can be read without parsing. */
const MARK = 0x40;
const DIGITS = 9;
const ZERO = 0x30;

export function contentOf(number: number): string {
  const head = `{"id":"@${String(number).padStart(DIGITS, '0')}","kind":"load","to":null,"text":"`;
  return `${head.padEnd(MESSAGE_BYTES - 2, 'lorem ipsum dolor ')}"}`;
}

/** Writes and reads numbered messages as bytes, since the load must cost less than the relay that it loads. */
export class Numbered {
  readonly #template: Buffer;
  readonly #lastDigit: number;
  #markAt = 0;

  constructor(dialect: RelayDialect) {
    this.#template = Buffer.from(dialect.frame(contentOf(0)));
    this.#lastDigit = this.#template.indexOf(MARK) + DIGITS;
  }

  write(first: number, count: number): Buffer {
    const { length } = this.#template;
    const batch = Buffer.allocUnsafe(count * length).fill(this.#template);
    for (let index = 0; index < count; index++) {
      let at = index * length + this.#lastDigit;
      for (let rest = first + index; rest > 0; rest = Math.floor(rest / 10)) batch[at--] = ZERO + (rest % 10);
    }
    return batch;
  }

  /** The number in the line `bytes[start, end)`, or -1 if it is no message of ours. */
  read(bytes: Buffer, start: number, end: number): number {
    if (end - start < MESSAGE_BYTES) return -1;
    if (bytes[start + this.#markAt] !== MARK) {
      const found = bytes.subarray(start, end).indexOf(MARK);
      if (found === -1) return -1;
      this.#markAt = found;
    }
    let number = 0;
    for (let at = start + this.#markAt + 1, stop = at + DIGITS; at < stop; at++)
      number = number * 10 + (bytes[at] as number) - ZERO;
    return number;
  }
}
