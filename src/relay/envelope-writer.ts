import { isUtf8 } from 'node:buffer';

const BACKSLASH = 0x5c;
const LETTER_U = 0x75;
const SUFFIX = Buffer.from('"}\n');
/** A control byte grows the most, to `\u00XX`. */
const MAX_GROWTH = 6;

/** For each byte, the letter that follows the backslash in its JSON escape, or 0 when it needs none. */
const ESCAPES = new Uint8Array(256).fill(LETTER_U, 0, 0x20);
for (const char of '"\\\b\f\n\r\t') ESCAPES[char.charCodeAt(0)] = JSON.stringify(char).charCodeAt(2);

/** Whether four bytes are all ASCII that needs no escape. A byte's top bit is set here if it is low, `"`, `\` or high. */
const arePlain = (bytes: number) =>
  (((bytes - 0x20202020) |
    ((bytes ^ 0x22222222) - 0x01010101) |
    ((bytes ^ 0x5c5c5c5c) - 0x01010101) |
    bytes) &
    0x80808080) ===
  0;

const viewOf = ({ buffer, byteOffset, length }: Buffer) => new DataView(buffer, byteOffset, length);

/** The bytes that open every envelope from one address. */
export function envelopePrefix(address: string): Buffer {
  return Buffer.from(`{"remote_addr": ${JSON.stringify(address)}, "content": "`);
}

export type LineRefusal = 'too_long' | 'bad_encoding';

/** Builds envelopes end to end in one reused buffer, byte by byte, so that no line is ever decoded. */
export class EnvelopeWriter {
  length = 0;
  #buffer = Buffer.allocUnsafeSlow(256 * 1024);
  #view = viewOf(this.#buffer);
  /** The latest source and its view, since one source holds many lines. */
  #input = { source: this.#buffer as Buffer, view: this.#view };

  /** Appends the envelope of `source[start, end)`, or appends nothing and says why. */
  wrap(
    prefix: Buffer,
    source: Buffer,
    start: number,
    end: number,
    maxBytes: number,
  ): LineRefusal | undefined {
    if (end - start > maxBytes) return 'too_long';
    const out = this.#reserve(prefix.length + (end - start) * MAX_GROWTH + SUFFIX.length);
    out.set(prefix, this.length);
    let at = this.length + prefix.length;
    let bits = 0;
    if (source !== this.#input.source) this.#input = { source, view: viewOf(source) };
    const [from, to] = [this.#input.view, this.#view];
    for (let index = start; index < end; index++) {
      for (; index + 4 < end && arePlain(from.getInt32(index, true)); index += 4, at += 4)
        to.setInt32(at, from.getInt32(index, true), true);
      const byte = source[index] as number;
      const letter = ESCAPES[byte] as number;
      bits |= byte;
      if (letter === 0) {
        out[at++] = byte;
        continue;
      }
      out[at++] = BACKSLASH;
      out[at++] = letter;
      if (letter === LETTER_U) at += out.write(byte.toString(16).padStart(4, '0'), at, 'latin1');
    }
    for (let index = 0; index < SUFFIX.length; index++) out[at++] = SUFFIX[index] as number;
    if (at - this.length > maxBytes) return 'too_long';
    if (bits >= 0x80 && !isUtf8(source.subarray(start, end))) return 'bad_encoding';
    this.length = at;
    return undefined;
  }

  fits(prefix: Buffer, line: Buffer, maxBytes: number): boolean {
    const { length } = this;
    const refusal = this.wrap(prefix, line, 0, line.length, maxBytes);
    this.length = length;
    return refusal === undefined;
  }

  /** A copy of all that was written; the writer starts again from empty. */
  take(): Buffer {
    const bytes = Buffer.allocUnsafe(this.length);
    this.#buffer.copy(bytes, 0, 0, this.length);
    this.length = 0;
    return bytes;
  }

  #reserve(bytes: number): Buffer {
    if (this.length + bytes > this.#buffer.length) {
      const larger = Buffer.allocUnsafeSlow(2 * (this.length + bytes));
      this.#buffer.copy(larger, 0, 0, this.length);
      this.#buffer = larger;
      this.#view = viewOf(larger);
    }
    return this.#buffer;
  }
}
