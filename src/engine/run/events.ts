import type { RunEvent } from '../../model/engine/runs.ts';

const isFleeting = ({ type }: RunEvent) => type === 'delta' || type === 'rate';

interface Reader {
  queue: RunEvent[];
  wake(): void;
}

/** A run's events. Writing never waits for a reader; one that falls behind gets its deltas joined. */
export class EventLog implements AsyncIterable<RunEvent> {
  /** Everything but deltas and rates. */
  readonly kept: RunEvent[] = [];

  readonly #readers = new Set<Reader>();
  #closed = false;

  push(event: RunEvent): void {
    if (!isFleeting(event)) this.kept.push(event);
    for (const { queue, wake } of this.#readers) {
      const last = queue.at(-1);
      const joins = event.type === 'delta' && last?.type === 'delta';
      if (joins && last.kind === event.kind && last.turnId === event.turnId)
        queue[queue.length - 1] = { ...last, text: last.text + event.text };
      else queue.push(event);
      wake();
    }
  }

  close(): void {
    this.#closed = true;
    for (const reader of this.#readers) reader.wake();
  }

  /** Starts with what has been kept, so a late reader misses only deltas. */
  [Symbol.asyncIterator](): AsyncIterator<RunEvent> {
    const reader: Reader = { queue: [...this.kept], wake() {} };
    this.#readers.add(reader);
    return this.#read(reader);
  }

  async *#read(reader: Reader): AsyncGenerator<RunEvent> {
    try {
      while (reader.queue.length > 0 || !this.#closed) {
        if (reader.queue.length === 0) await new Promise<void>((wake) => Object.assign(reader, { wake }));
        yield* reader.queue.splice(0);
      }
    } finally {
      this.#readers.delete(reader);
    }
  }
}
