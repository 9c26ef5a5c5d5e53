import { defaultLimits } from '../base/limits.ts';

const NEWLINE = 0x0a;

export interface FrameSink {
  /** One line, without its LF. */
  line(text: string): void;
  /** A line that could not be read was skipped. */
  skipped(reason: 'too_long' | 'bad_encoding'): void;
}

/** Turns a byte stream into lines of text, however it is split, in bounded memory. */
export class LineReader {
  readonly #decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
  readonly #sink: FrameSink;
  readonly #maxBytes: number;
  #pieces: Uint8Array[] = [];
  #bytes = 0;

  constructor(sink: FrameSink, maxBytes = defaultLimits.lineBytes) {
    this.#sink = sink;
    this.#maxBytes = maxBytes;
  }

  /** Keeps a view of the end of `chunk`, so the caller must not reuse it. */
  push(chunk: Uint8Array): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      this.#hold(chunk.subarray(start, end));
      this.#finishLine();
      start = end + 1;
    }
    if (start < chunk.length) this.#hold(chunk.subarray(start));
  }

  /** The stream is over. A last line needs no LF. */
  end(): void {
    if (this.#bytes > 0) this.#finishLine();
  }

  #hold(piece: Uint8Array): void {
    this.#bytes += piece.length;
    if (this.#bytes <= this.#maxBytes) this.#pieces.push(piece);
  }

  #finishLine(): void {
    const pieces = this.#pieces;
    const bytes = this.#bytes;
    this.#pieces = [];
    this.#bytes = 0;
    const text = bytes > this.#maxBytes ? undefined : this.#decode(pieces, bytes);
    if (text !== undefined) this.#sink.line(text);
    else this.#sink.skipped(bytes > this.#maxBytes ? 'too_long' : 'bad_encoding');
  }

  #decode(pieces: Uint8Array[], bytes: number): string | undefined {
    try {
      return this.#decoder.decode(pieces.length === 1 ? pieces[0] : concat(pieces, bytes));
    } catch {
      return undefined;
    }
  }
}

function concat(pieces: Uint8Array[], bytes: number): Uint8Array {
  const whole = new Uint8Array(bytes);
  let at = 0;
  for (const piece of pieces) {
    whole.set(piece, at);
    at += piece.length;
  }
  return whole;
}

/** The line that a relay delivers when the peer at `address` sends `content`. */
export function relayLine(address: string, content: string): string {
  return JSON.stringify({ remote_addr: address, content });
}

/** The bytes of that line, LF included, from the relay that escapes most: Summoner's Python one. */
export function relayedBytes(address: string, content: string): number {
  const escaped = JSON.stringify(content);
  let bytes = '{"remote_addr": "", "content": }\n'.length + address.length + escaped.length;
  for (let at = 0; at < escaped.length; at++)
    if (escaped.charCodeAt(at) > 0x7e) bytes += '\\u0000'.length - 1;
  return bytes;
}
