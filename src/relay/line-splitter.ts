export const NEWLINE = 0x0a;

export function countLines(bytes: Buffer): number {
  let count = 0;
  for (let at = bytes.indexOf(NEWLINE); at !== -1; at = bytes.indexOf(NEWLINE, at + 1)) count++;
  return count;
}

/** Tells which lines hold a text, with one search for a whole chunk in which none does. */
export class LineSearch {
  readonly #head: Buffer;
  readonly #tail: Buffer;
  #chunk: Buffer | undefined;
  #foundAt = -1;

  /** Only the last `tailLength` bytes of the text are searched for, which is ten times as quick if the first is rare. */
  constructor(text: string, tailLength: number) {
    this.#head = Buffer.from(text).subarray(0, -tailLength);
    this.#tail = Buffer.from(text).subarray(-tailLength);
  }

  /** The lines of one chunk must be given in order. A buffer may be filled again, for a line that starts at 0. */
  finds(bytes: Buffer, start: number, end: number): boolean {
    if (bytes !== this.#chunk || start === 0 || (this.#foundAt !== -1 && this.#foundAt < start)) {
      this.#chunk = bytes;
      this.#foundAt = this.#next(bytes, start);
    }
    return this.#foundAt !== -1 && this.#foundAt < end;
  }

  #next(bytes: Buffer, start: number): number {
    const { length } = this.#head;
    let at = bytes.indexOf(this.#tail, start + length);
    while (at !== -1 && this.#head.compare(bytes, at - length, at) !== 0)
      at = bytes.indexOf(this.#tail, at + 1);
    return at === -1 ? -1 : at - length;
  }
}

export interface LineSink {
  /** `bytes[start, end)` is one line without its LF. It is only valid during the call. */
  line(bytes: Buffer, start: number, end: number): void;
  /** A line passed the limit. `head` is how it began; the rest is skipped as it arrives. */
  overflow(head: Buffer): void;
}

/** Splits a byte stream into lines in bounded memory. Only a line that spans chunks is copied. */
export class LineSplitter {
  readonly #limits: { lineBytes: number };
  readonly #sink: LineSink;
  #partial = Buffer.alloc(0);
  #held = 0;
  #skipping = false;

  /** `limits` is read for each line, so it may change. */
  constructor(limits: { lineBytes: number }, sink: LineSink) {
    this.#limits = limits;
    this.#sink = sink;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      if (this.#held === 0 && !this.#skipping && end - start <= this.#limits.lineBytes) {
        this.#sink.line(chunk, start, end);
      } else {
        this.#hold(chunk.subarray(start, end));
        this.end();
      }
      start = end + 1;
    }
    if (start < chunk.length) this.#hold(chunk.subarray(start));
  }

  /** Ends the line in progress, if there is one, as an LF would. */
  end(): void {
    const held = this.#held;
    this.#held = 0;
    this.#skipping = false;
    if (held > 0) this.#sink.line(this.#partial, 0, held);
  }

  #hold(piece: Buffer): void {
    if (this.#skipping) return;
    const total = this.#held + piece.length;
    if (total > this.#limits.lineBytes) {
      const head = this.#held > 0 ? Buffer.concat([this.#partial.subarray(0, this.#held), piece]) : piece;
      this.#held = 0;
      this.#skipping = true;
      this.#sink.overflow(head);
      return;
    }
    if (total > this.#partial.length) {
      const size = Math.min(2 * total, this.#limits.lineBytes);
      this.#partial = Buffer.concat([this.#partial.subarray(0, this.#held)], size);
    }
    this.#held += piece.copy(this.#partial, this.#held);
  }
}
