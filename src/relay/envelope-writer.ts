import { isUtf8 } from 'node:buffer';

const BACKSLASH = 0x5c;
const LETTER_U = 0x75;
const SUFFIX = Buffer.from('"}\n');
/** A control byte grows the most, to `\u00XX`. */
const MAX_GROWTH = 6;

/** For each byte, the letter that follows the backslash in its JSON escape, or 0 when it needs none. */
const ESCAPES = new Uint8Array(256).fill(LETTER_U, 0, 0x20);
for (const char of '"\\\b\f\n\r\t') ESCAPES[char.charCodeAt(0)] = JSON.stringify(char).charCodeAt(2);

const ENVELOPE_OPENING = '{"remote_addr": "';

/** The bytes that open every envelope from one address. */
export function envelopePrefix(address: string): Buffer {
  return Buffer.from(`${ENVELOPE_OPENING}${JSON.stringify(address).slice(1)}, "content": "`);
}

export type LineRefusal = 'too_long' | 'bad_encoding';

/** Builds envelopes end to end in one reused buffer, byte by byte, so that no line is ever decoded. */
export class EnvelopeWriter {
  length = 0;
  #buffer = Buffer.allocUnsafeSlow(256 * 1024);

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
    for (let index = start; index < end; index++) {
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
    }
    return this.#buffer;
  }
}
