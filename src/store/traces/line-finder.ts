import { crc32 } from 'node:zlib';
import { lineIdentity } from '../../model/asking/wire.ts';
import type { MessageRows } from '../messages/rows.ts';

/** `heard` is a line as peers got it. `written` is what its sender wrote, which differs if a rule edited it. */
type Version = 'heard' | 'written';

export interface LineQuery {
  version: Version;
  address: string;
  content: string;
  /** Message ids, both inclusive. `last` must not be past the newest message. */
  first: number;
  last: number;
  newestFirst?: boolean;
}

/** The checksums of `CHUNK` consecutive messages, of which the first `length` have been read. */
type Chunk = Record<Version, Uint32Array> & { length: number };

const CHUNK = 256;
/** This many chunks cover a quarter of a million messages in 2 MB. */
const KEPT_CHUNKS = 1024;

const checksumOf = (address: string, content: string) => crc32(content, crc32(address));

/**
 * Finds recorded messages by sender and text. It reads each message once and keeps its checksum, since an
 * agent that lags makes every search span thousands of messages. An index in the database would instead slow
 * the recording of all messages, traced or not.
 */
export class LineFinder {
  readonly #chunks = new Map<number, Chunk>();
  readonly #messages: MessageRows;

  constructor(messages: MessageRows) {
    this.#messages = messages;
  }

  /** Yields the ids whose checksum matches. Checksums can collide, so the caller must compare the text. */
  *candidates({ version, address, content, first, last, newestFirst }: LineQuery): Generator<number> {
    const wanted = checksumOf(address, version === 'written' ? lineIdentity(content) : content);
    while (first <= last) {
      const start = Math.floor((newestFirst ? last : first) / CHUNK) * CHUNK;
      const [from, to] = [Math.max(first, start), Math.min(last, start + CHUNK - 1)];
      const checksums = this.#chunk(start, to)[version].subarray(from - start, to - start + 1);
      const found = newestFirst ? checksums.lastIndexOf(wanted) : checksums.indexOf(wanted);
      if (found !== -1) yield from + found;
      if (newestFirst) last = (found === -1 ? from : from + found) - 1;
      else first = (found === -1 ? to : from + found) + 1;
    }
  }

  #chunk(start: number, through: number): Chunk {
    let chunk = this.#chunks.get(start);
    if (!chunk) {
      chunk = { heard: new Uint32Array(CHUNK), written: new Uint32Array(CHUNK), length: 0 };
      const [oldest = start] = this.#chunks.keys();
      if (this.#chunks.size >= KEPT_CHUNKS) this.#chunks.delete(oldest);
      this.#chunks.set(start, chunk);
    }
    if (start + chunk.length > through) return chunk;
    for (const { id, address, content, original } of this.#messages.between(start + chunk.length, through)) {
      const heard = checksumOf(address, content);
      chunk.heard[id - start] = heard;
      const written = lineIdentity(original ?? content);
      chunk.written[id - start] = written === content ? heard : checksumOf(address, written);
    }
    chunk.length = through - start + 1;
    return chunk;
  }
}
